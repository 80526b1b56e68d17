"""The ensemble's nonlinear member: one small network for all stations, which steps the water day by day.

An encoder reads the issue day's state. Each step then sets the rates at which the water follows the air, so
the network starts out as a heat budget rather than having to discover one.
"""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from rivertemp_pipeline.models.ensemble.state import State, iciness
from rivertemp_pipeline.models.refit import LEADS, Weights
from rivertemp_pipeline.models.seasons import Array

ENCODER_WIDTH, MEMORY = 96, 32
DRIVERS = 4  # the inputs of a step, and the rates that it sets
COLDEST_AIR_C = -15.0
BY_STATION = ("station_state", "station_rates")

# The functions of torch that `roll_out` uses. With these a forecast need not wait for torch to load.
NUMPY: SimpleNamespace = SimpleNamespace(
    addmm=lambda bias, values, weights: bias + values @ weights,
    chunk=np.split,
    clamp_min=np.maximum,
    concatenate=np.concatenate,
    exp=np.exp,
    lerp=lambda start, end, share: start + share * (end - start),
    sigmoid=lambda values: (1 + np.tanh(values / 2)) / 2,
    silu=lambda values: values * NUMPY.sigmoid(values),
    stack=np.stack,
    tanh=np.tanh,
    unbind=lambda values, axis: np.moveaxis(values, axis, 0),
)


def predict(state: State, weights: Weights, station: int, air: Array) -> Array:
    """The change by (day, lead). Double precision keeps a day's forecast apart from its batch's size."""
    own = {name: array[station] if name in BY_STATION else array for name, array in weights.items()}
    own = {name: array.astype(np.float64) for name, array in own.items()}
    return np.asarray(roll_out(NUMPY, own, inputs(state), state.water, air))


def inputs(state: State) -> Array:
    """Each of order 1. The last change in water temperature comes first."""
    water, usual = state.water, state.usual_water
    return np.column_stack(
        [
            *(state.warming, (np.maximum(state.air, COLDEST_AIR_C) - water[:, None]) / 4),
            *(state.water_mean / 2, state.air_mean / 3),
            *(np.tanh(2 * state.rise[:, :3]), state.flow, state.surge),
            *((water - 12) / 7, iciness(water), state.water_anomaly / 2, state.air_anomaly[:, 0] / 4),
            *(usual[:, -1] - usual[:, 0], (usual[:, 0] - state.mean_water) / 5, state.season[:, :2]),
            *(state.volatility, state.weekday[:, :2] / 2),
        ]
    )


def initial(random: np.random.Generator, width: int, stations: int) -> dict[str, Array]:
    layers = {
        "encoder": (width, ENCODER_WIDTH, 1.0),
        "context": (ENCODER_WIDTH, 2 * MEMORY, 1.0),
        "step": (DRIVERS + MEMORY, 2 * MEMORY, 1.0),
        "rates": (MEMORY, DRIVERS, 0.1),
    }
    weights = {
        "station_state": random.normal(0, 0.1, (stations, ENCODER_WIDTH)),
        "station_rates": np.zeros((stations, DRIVERS)),
    }
    for name, (rows, columns, gain) in layers.items():
        weights[name] = random.uniform(-gain, gain, (rows, columns)) / np.sqrt(rows)
        weights[f"{name}_bias"] = np.zeros(columns)
    return weights


def roll_out(do: SimpleNamespace, weights: Mapping[str, Any], x: Any, start: Any, air: Any) -> Any:
    """The change by (day, lead), on arrays or on tensors: `do` has the functions for them."""

    def layer(name: str, values: Any) -> Any:
        return do.addmm(weights[f"{name}_bias"], values, weights[name])

    encoded = do.silu(layer("encoder", x) + weights["station_state"])
    memory, context = do.chunk(layer("context", encoded), 2, 1)
    memory, air = do.tanh(memory), do.clamp_min(air, COLDEST_AIR_C)
    water, warming, changes = start, x[:, 0], []
    for lead in range(1, LEADS + 1):
        gap, jump = (air[:, lead] - water) / 4, (air[:, lead] - air[:, lead - 1]) / 4
        drivers = do.stack([gap, jump, warming, 2 * do.exp(-do.clamp_min(water, 0) / 3)], 1)
        news, gate = do.chunk(layer("step", do.concatenate([drivers, memory], 1)), 2, 1)
        memory = do.lerp(memory, do.tanh(news + context), do.sigmoid(gate))
        source, exchange, response, inertia = do.unbind(layer("rates", memory) + weights["station_rates"], 1)
        warming = source + exchange * gap + response * jump + 0.3 * inertia * warming
        water = water + warming
        changes.append(water - start)
    return do.stack(changes, 1)
