"""Fit the ensemble's members, blend them, and put quantiles round the blend."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import features, more_weather, planned_flow, seasons
from rivertemp_pipeline.models.ensemble import network, regression, spread
from rivertemp_pipeline.models.ensemble.state import State, describe, observed
from rivertemp_pipeline.models.refit import LEADS, Weights, named, within
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

# The network's share of the blend on an endless record, and the days of record that earn half of it.
NETWORK_SHARE = {"past": 0.5, "weather": 0.8}
HALF_SHARE_DAYS = 600
TRUSTED_DAYS = 250  # past mode leans towards persistence on a shorter record
STALE_AIR_WIDENING = 0.05
UNSEEN_FLOW_WIDENING = 1.0  # the most that a plan far outside the flows seen adds to the width; a judgement
# The guide is the pre-trained model's change, by mode. The regression learns what HEAD_START of it leaves,
# and it has a share of its own in the blend, which HALF_GUIDE_DAYS of record halve.
Guide = Mapping[str, Array]
HEAD_START, GUIDE_SHARE, HALF_GUIDE_DAYS = 0.5, 0.7, 400


def learn(records: Sequence[tuple[pd.DataFrame, Guide]], inputs: Sequence[str], seed: int) -> Weights:
    """A station is known by its place in `records` from here on. Its guide may run on past its days."""
    from rivertemp_pipeline.models.ensemble import training

    frames = [days for days, _ in records]
    guides = [{mode: g[: days[WATER].count()] for mode, g in guide.items()} for days, guide in records]
    described = [describe(days) for days in frames]
    stations = [_examples(*each) for each in zip(frames, described, guides, strict=True)]
    weights = named("station", {name: np.array([d[name] for d in described]) for name in described[0]})
    weights["days"] = np.array([np.isfinite(s.change).any(axis=1).sum() for s in stations])
    weights["guide_shares"] = np.array([HEAD_START, GUIDE_SHARE])
    weights |= named("regression", regression.fit(stations))

    air, errors = [], []
    for i, s in enumerate(stations):
        air.append(
            regression.with_outlook(regression.expected_air(s.state, weights["regression/air"][i]), s.air)
        )
        linear = regression.predict(s.state, weights["regression/weather"][i], air[i])
        errors.append(s.change - s.head_start["weather"] - linear)
    scale = np.array([1.3 * spread.typical(error) for error in errors])  # as a standard deviation
    states, changes = [s.state for s in stations], [s.change for s in stations]
    weights |= named("network", training.fit(states, air, changes, scale, seed))

    sizes = np.array([more_weather.scales(days, inputs) for days in frames])
    outlooks = [windows.observed_outlook(days, observed(days), LEADS, planned=True) for days in frames]

    def errors_of(fitted: Sequence[spread.Forecasts]) -> list[Array]:
        return [change - forecasts.change for change, forecasts in zip(changes, fitted, strict=True)]

    for mode in NETWORK_SHARE:
        fitted = [_blend(weights, i, s.state, mode, s.air, guides[i][mode]) for i, s in enumerate(stations)]
        if np.isfinite(sizes).any():
            plain = []
            for forecasts, days, own, outlook in zip(fitted, frames, sizes, outlooks, strict=True):
                known = outlook if mode == "weather" else None
                departures = more_weather.departures(days, inputs, own, observed(days), known)
                plain.append(_uncorrected(forecasts, departures))
            slopes = more_weather.fit(plain, errors_of(fitted))
            weights |= {"weather/sizes": sizes, f"weather/{mode}": slopes}
            fitted = [_corrected(*each) for each in zip(fitted, plain, slopes, strict=True)]
        weights |= named(f"spread/{mode}", spread.fit(mode, fitted, errors_of(fitted)))
        if mode == "weather" and any(DISCHARGE in days for days in frames):
            issued = map(observed, frames)
            plans = [
                _plan(*each) for each in zip(frames, described, issued, outlooks, fitted, guides, strict=True)
            ]
            weights["planned"] = planned_flow.fit(plans, errors_of(fitted))
            fitted = [_planned(*each) for each in zip(fitted, plans, weights["planned"], strict=True)]
            weights |= named("spread/planned", spread.fit("planned", fitted, errors_of(fitted)))
    return weights


def forecast(
    weights: Weights,
    station: int,
    days: pd.DataFrame,
    inputs: Sequence[str],
    issued: pd.DatetimeIndex,
    outlook: pd.DataFrame | None,
    guide: Guide,
) -> dict[str, Array]:
    """For each mode, (issued, lead, column): the forecast, then its quantiles."""
    own = {name: array[station] for name, array in within("station", weights).items()}
    state, by_mode = State.of(days, own, issued), {}
    for mode, known in seasons.outlook_by_mode(outlook).items():
        forecasts = _blend(weights, station, state, mode, seasons.foreseen(known, issued, LEADS), guide[mode])
        if "weather/sizes" in weights:
            sizes, slopes = weights["weather/sizes"][station], weights[f"weather/{mode}"][station]
            departures = more_weather.departures(days, inputs, sizes, issued, known)
            forecasts = _corrected(forecasts, _uncorrected(forecasts, departures), slopes)
        by_mode[mode] = forecasts
    offsets = {
        mode: spread.offsets(f, within(f"spread/{mode}", weights), station) for mode, f in by_mode.items()
    }
    if "planned" in guide and "planned" in weights and np.isfinite(own["flow_range"]).all():
        plan = _plan(days, own, issued, outlook, by_mode["weather"], guide)
        by_mode["planned"] = _planned(by_mode["weather"], plan, weights["planned"][station])
        planned = spread.offsets(by_mode["planned"], within("spread/planned", weights), station)
        offsets["planned"] = np.where(plan.known[..., None] > 0, planned, offsets["weather"])

    # A hole in the outlook takes the interval towards that of a forecast with no outlook.
    blind, results = _blindness(seasons.foreseen(outlook, issued, LEADS))[..., None], {}
    for mode, forecasts in by_mode.items():
        quantiles = offsets[mode] if mode == "past" else (1 - blind) * offsets[mode] + blind * offsets["past"]
        quantiles = quantiles * (1 + STALE_AIR_WIDENING * state.air_staleness[:, None, None])
        if mode == "planned":
            quantiles *= 1 + UNSEEN_FLOW_WIDENING * np.tanh(plan.beyond[..., None] / 2)
        water = (state.water[:, None] + forecasts.change)[..., None]
        results[mode] = np.maximum(np.concatenate([water, water + quantiles], axis=-1), own["freezing"])
    return results


def _examples(days: pd.DataFrame, station: Weights, guide: Guide) -> regression.Examples:
    issued = observed(days)
    rows = days.index.get_indexer(issued)
    air = features.following(seasons.column(days, AIR))[rows]
    head_start = {mode: HEAD_START * change for mode, change in guide.items()}
    return regression.Examples(State.of(days, station, issued), features.changes(days)[rows], air, head_start)


def _blend(
    weights: Weights, station: int, state: State, mode: str, foreseen: Array, guide: Array
) -> spread.Forecasts:
    head_start, guide_share = weights.get("guide_shares", np.zeros(2))  # version 0.1 fitted without a guide
    air = regression.expected_air(state, weights["regression/air"][station])
    air = regression.with_outlook(air, foreseen) if mode == "weather" else air
    linear = head_start * guide + regression.predict(state, weights[f"regression/{mode}"][station], air)
    nonlinear = network.predict(state, within("network", weights), station, air)
    days = weights["days"][station]
    change = linear + NETWORK_SHARE[mode] * days / (days + HALF_SHARE_DAYS) * (nonlinear - linear)
    change *= min(1, days / TRUSTED_DAYS) if mode == "past" else 1
    change += guide_share * HALF_GUIDE_DAYS / (days + HALF_GUIDE_DAYS) * (guide - change)
    return spread.Forecasts(
        state, air, np.maximum(change, weights["station/freezing"][station] - state.water[:, None])
    )


def _uncorrected(forecasts: spread.Forecasts, departures: Array) -> more_weather.Uncorrected:
    return more_weather.Uncorrected(
        forecasts.state.water[:, None] + forecasts.change, forecasts.air, departures
    )


def _corrected(
    forecasts: spread.Forecasts, plain: more_weather.Uncorrected, slopes: Array
) -> spread.Forecasts:
    return replace(forecasts, change=forecasts.change + more_weather.correction(plain, slopes))


def _plan(
    days: pd.DataFrame,
    station: Weights,
    issued: pd.DatetimeIndex,
    outlook: pd.DataFrame | None,
    forecasts: spread.Forecasts,
    guide: Guide,
) -> planned_flow.Plan:
    """`forecasts` are those of weather mode. In a pool, a station may have no discharge."""
    known, rows = features.FilledInputs.of(days, station), days.index.get_indexer(issued)
    discharge = seasons.planned_discharge(outlook, issued, LEADS)
    discharge = np.full_like(forecasts.change, np.nan) if discharge is None else discharge
    water = forecasts.state.water[:, None] + forecasts.change
    effect = guide.get("planned", guide["weather"]) - guide["weather"]
    return planned_flow.Plan.of(known, station, rows, discharge, water, forecasts.air, effect)


def _planned(forecasts: spread.Forecasts, plan: planned_flow.Plan, slopes: Array) -> spread.Forecasts:
    effect = planned_flow.correction(plan, slopes)
    doubts = (2 * np.tanh(np.abs(plan.rise)), 2 * np.tanh(np.abs(effect)))
    return replace(forecasts, change=forecasts.change + effect, doubts=doubts)


def _blindness(foreseen: Array) -> Array:
    """By (issued, lead), the share of the air up to the lead that is unknown. Later days count for more."""
    age = np.arange(LEADS) - np.arange(LEADS)[:, None]
    memory = np.triu(0.6 ** np.abs(age))
    return np.asarray(np.isnan(foreseen) @ (memory / memory.sum(axis=0)))
