"""Fit the ensemble's members, blend them, and put quantiles round the blend."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.models import features, seasons
from rivertemp_pipeline.models.ensemble import network, regression, spread
from rivertemp_pipeline.models.ensemble.state import State, describe, observed
from rivertemp_pipeline.models.refit import LEADS, Weights, named, within
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR

# The network's share of the blend on an endless record, and the days of record that earn half of it.
NETWORK_SHARE = {"past": 0.5, "weather": 0.8}
HALF_SHARE_DAYS = 600
TRUSTED_DAYS = 250  # past mode leans towards persistence on a shorter record
STALE_AIR_WIDENING = 0.05


def learn(records: Sequence[pd.DataFrame], seed: int) -> Weights:
    """A station is known by its place in `records` from here on."""
    from rivertemp_pipeline.models.ensemble import training

    described = [describe(days) for days in records]
    stations = [_examples(days, station) for days, station in zip(records, described, strict=True)]
    weights = named("station", {name: np.array([d[name] for d in described]) for name in described[0]})
    weights["days"] = np.array([np.isfinite(s.change).any(axis=1).sum() for s in stations])
    weights |= named("regression", regression.fit(stations))

    air, errors = [], []
    for i, s in enumerate(stations):
        air.append(
            regression.with_outlook(regression.expected_air(s.state, weights["regression/air"][i]), s.air)
        )
        errors.append(s.change - regression.predict(s.state, weights["regression/weather"][i], air[i]))
    scale = np.array([1.3 * spread.typical(error) for error in errors])  # as a standard deviation
    states, changes = [s.state for s in stations], [s.change for s in stations]
    weights |= named("network", training.fit(states, air, changes, scale, seed))

    for mode in NETWORK_SHARE:
        fitted = [_blend(weights, i, s.state, mode, s.air) for i, s in enumerate(stations)]
        errors = [s.change - forecasts.change for s, forecasts in zip(stations, fitted, strict=True)]
        weights |= named(f"spread/{mode}", spread.fit(mode, fitted, errors))
    return weights


def forecast(
    weights: Weights, station: int, days: pd.DataFrame, issued: pd.DatetimeIndex, air: Mapping[str, Array]
) -> dict[str, Array]:
    """For each mode of `air`, (issued, lead, column): the forecast, then its quantiles."""
    own = {name: array[station] for name, array in within("station", weights).items()}
    state, by_mode, offsets = State.of(days, own, issued), {}, {}
    for mode, foreseen in air.items():
        forecasts = _blend(weights, station, state, mode, foreseen)
        offsets[mode] = spread.offsets(forecasts, within(f"spread/{mode}", weights), station)
        # A hole in the outlook takes the interval towards that of a forecast with no outlook.
        blind = _blindness(foreseen)[..., None]
        quantiles = (1 - blind) * offsets[mode] + blind * offsets["past"]
        quantiles *= 1 + STALE_AIR_WIDENING * state.air_staleness[:, None, None]
        water = (state.water[:, None] + forecasts.change)[..., None]
        by_mode[mode] = np.maximum(np.concatenate([water, water + quantiles], axis=-1), own["freezing"])
    return by_mode


def _examples(days: pd.DataFrame, station: Weights) -> regression.Examples:
    issued = observed(days)
    rows = days.index.get_indexer(issued)
    air = features.following(seasons.column(days, AIR))[rows]
    return regression.Examples(State.of(days, station, issued), features.changes(days)[rows], air)


def _blend(weights: Weights, station: int, state: State, mode: str, foreseen: Array) -> spread.Forecasts:
    air = regression.expected_air(state, weights["regression/air"][station])
    air = regression.with_outlook(air, foreseen) if mode == "weather" else air
    linear = regression.predict(state, weights[f"regression/{mode}"][station], air)
    nonlinear = network.predict(state, within("network", weights), station, air)
    days = weights["days"][station]
    change = linear + NETWORK_SHARE[mode] * days / (days + HALF_SHARE_DAYS) * (nonlinear - linear)
    change *= min(1, days / TRUSTED_DAYS) if mode == "past" else 1
    return spread.Forecasts(
        state, air, np.maximum(change, weights["station/freezing"][station] - state.water[:, None])
    )


def _blindness(foreseen: Array) -> Array:
    """By (issued, lead), the share of the air up to the lead that is unknown. Later days count for more."""
    age = np.arange(LEADS) - np.arange(LEADS)[:, None]
    memory = np.triu(0.6 ** np.abs(age))
    return np.asarray(np.isnan(foreseen) @ (memory / memory.sum(axis=0)))
