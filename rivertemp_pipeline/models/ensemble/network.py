"""The ensemble's nonlinear member: one small network for all stations, which steps the water day by day.

An encoder reads the issue day's state. Each step then sets the rates at which the water follows the air, so
the network starts out as a heat budget rather than having to discover one.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss, silu

from rivertemp_pipeline.models.ensemble.state import State, iciness
from rivertemp_pipeline.models.refit import LEADS, Weights
from rivertemp_pipeline.models.seasons import Array

ENCODER_WIDTH, MEMORY = 96, 32
DRIVERS = 4  # the inputs of a step, and the rates that it sets
EPOCHS, BATCH = 20, 256
FEWEST_STEPS = 300  # a small pool gets up to twice the epochs to reach this many
LEARNING_RATE, WARM_UP_STEPS, WEIGHT_DECAY, INPUT_NOISE = 0.01, 20, 0.2, 0.1
LEAD_WEIGHTS = np.array([3, 1.5, 1, 0.7, 0.6, 0.6, 0.6])  # later leads mostly repeat each other's errors
COLDEST_AIR_C = -15.0
BY_STATION = ("station_state", "station_rates")


def fit(
    states: Sequence[State], air: Sequence[Array], changes: Sequence[Array], errors: Array, seed: int
) -> dict[str, Array]:
    """`errors` is the typical error by (station, lead), which puts each on an equal footing."""
    random = np.random.default_rng(seed)
    station = np.repeat(np.arange(len(states)), [len(state.water) for state in states])
    change = np.concatenate(changes)
    # The score is a mean of RMSEs, whose gradient weights a standardized error by its scale.
    importance = ~np.isnan(change) * (errors / errors.mean(axis=0) * LEAD_WEIGHTS)[station]
    usable = np.flatnonzero(importance.any(axis=1))
    inputs = np.concatenate([_inputs(state) for state in states], dtype=np.float32)
    today = np.concatenate([state.water for state in states])
    arrays = [inputs, today, np.concatenate(air), np.nan_to_num(change), errors[station], importance]
    data = [torch.as_tensor(array, dtype=torch.float32) for array in arrays]
    start = _initial(random, inputs.shape[1], len(states))
    weights = {name: torch.tensor(w, dtype=torch.float32, requires_grad=True) for name, w in start.items()}

    optimizer = torch.optim.AdamW(weights.values(), weight_decay=WEIGHT_DECAY, fused=True)
    steps = EPOCHS * len(usable) // BATCH
    steps = max(steps, min(2 * steps, FEWEST_STEPS))
    with _one_thread():
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(
                (step + 1) / WARM_UP_STEPS, 1 - step / steps
            )
            rows = random.choice(usable, BATCH)
            x, water, ahead, target, scale, weight = (tensor[torch.from_numpy(rows)] for tensor in data)
            x = x + INPUT_NOISE * torch.from_numpy(random.standard_normal(x.shape, np.float32))
            own = {
                name: weights[name].index_select(0, torch.from_numpy(station[rows])) for name in BY_STATION
            }
            error = (_roll_out(weights | own, x, water, ahead) - target) / scale
            loss = (weight * huber_loss(error, torch.zeros_like(error), reduction="none", delta=2)).mean()
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def predict(state: State, weights: Weights, station: int, air: Array) -> Array:
    """The change by (day, lead). Double precision keeps a day's forecast apart from its batch's size."""
    own = {name: array[station] if name in BY_STATION else array for name, array in weights.items()}
    tensors = {name: torch.tensor(array, dtype=torch.float64) for name, array in own.items()}
    with _one_thread():
        return _roll_out(tensors, *map(torch.tensor, (_inputs(state), state.water, air))).numpy()


def _inputs(state: State) -> Array:
    """Each of order 1. The last change in water temperature comes first."""
    water, usual = state.water, state.usual_water
    return np.column_stack(
        [
            *(state.warming, (np.maximum(state.air, COLDEST_AIR_C) - water[:, None]) / 4),
            *(state.water_mean / 2, state.air_mean / 3),
            *(np.tanh(2 * state.rise[:, :3]), state.flow, state.surge),
            *((water - 12) / 7, iciness(water), state.water_anomaly / 2, state.air_anomaly[:, 0] / 4),
            *(usual[:, -1] - usual[:, 0], (usual[:, 0] - state.mean_water) / 5, state.season[:, :2]),
            *(state.unrest, state.weekday[:, :2] / 2),
        ]
    )


def _initial(random: np.random.Generator, inputs: int, stations: int) -> dict[str, Array]:
    layers = {
        "encoder": (inputs, ENCODER_WIDTH, 1.0),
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


def _roll_out(weights: dict[str, Tensor], x: Tensor, start: Tensor, air: Tensor) -> Tensor:
    def layer(name: str, values: Tensor) -> Tensor:
        return torch.addmm(weights[f"{name}_bias"], values, weights[name])

    encoded = silu(layer("encoder", x) + weights["station_state"])
    memory, context = layer("context", encoded).chunk(2, dim=1)
    memory, air = memory.tanh(), air.clamp(min=COLDEST_AIR_C)
    water, warming, changes = start, x[:, 0], []
    for lead in range(1, LEADS + 1):
        gap, jump = (air[:, lead] - water) / 4, (air[:, lead] - air[:, lead - 1]) / 4
        drivers = torch.stack([gap, jump, warming, 2 * torch.exp(-water.clamp(min=0) / 3)], dim=1)
        news, gate = layer("step", torch.cat([drivers, memory], dim=1)).chunk(2, dim=1)
        memory = torch.lerp(memory, (news + context).tanh(), gate.sigmoid())
        source, exchange, response, inertia = (layer("rates", memory) + weights["station_rates"]).unbind(1)
        warming = source + exchange * gap + response * jump + 0.3 * inertia * warming
        water = water + warming
        changes.append(water - start)
    return torch.stack(changes, dim=1)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then come out the same on any number of cores, and layers this small gain nothing from more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
