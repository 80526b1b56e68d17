"""The mode `planned`: what knowing the coming discharge adds to a forecast that knows the weather.

A regression on the planned change of flow corrects the forecast of `weather` mode. More water may cool a
river in one season and warm it in another, so the change acts through the season and the day's temperatures.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rivertemp_pipeline.models import features, seasons
from rivertemp_pipeline.models.pooling import pooled_ridge
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.models.refit import LEADS, Weights
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import DISCHARGE, WATER

SHARED_PENALTY, OWN_PENALTY = 30, 30
MARGIN = np.log(2)  # a flow beyond those seen counts as at most twice the highest, or half the lowest
EARLIER_DAYS_FADE = 0.7


def flows_seen(fit: Fit, station: str) -> tuple[float, float] | None:
    """The lowest and highest discharge that the fit learnt from at a station, if it read any."""
    seen = fit.notes.get("discharge_m3s", {}).get(station)
    return None if seen is None else (seen[0], seen[1])


def flow_range(flow: Array, days: pd.DataFrame) -> Array:
    """The lowest and highest of `flow` on the days with a water temperature; missing if there is none."""
    seen = pd.Series(flow[days[WATER].notna()])
    return np.array([seen.min(), seen.max()])


def tempered(planned: Array, today: Array, seen: Array) -> tuple[Array, Array]:
    """Logarithms of planned flows, levelled off beyond those `seen` and today's; and how far beyond."""
    within = np.clip(planned, np.minimum(seen[0], today), np.maximum(seen[1], today))
    return within + MARGIN * np.tanh((planned - within) / MARGIN), np.abs(planned - within)


def describe_station(days: pd.DataFrame, station: Weights) -> dict[str, Array]:
    """What `Plan.of` needs beside `features.describe_station`."""
    return {"flow_range": flow_range(features.log_flow(seasons.column(days, DISCHARGE), station), days)}


@dataclass(frozen=True)
class Plan:
    """One station's planned flows, with the forecasts that they correct."""

    terms: Array  # (day, lead, term): what the plan may do to the water on that day
    expected: Array  # (day, term): what told `weather` mode of the coming flow, and the plan replaces
    change: Array  # (day, lead): in the water, as `weather` mode forecasts it
    known: Array  # (day, lead): 1 from the first day that has a planned flow
    rise: Array  # (day, lead): the logarithm of the flow less the issue day's, softened
    beyond: Array  # (day, lead): how far the logarithm has been outside the range seen, up to that day
    open_water: Array  # (day, lead): 0 at freezing, and near 1 from 5 °C up

    @classmethod
    def of(
        cls,
        known: features.FilledInputs,
        station: Weights,
        rows: seasons.Rows,
        discharge: Array,
        water: Array,
        air: Array,
        guide: Array | None = None,
    ) -> "Plan":
        """`discharge` and the forecast `water` are by (day, lead), and `air` is from lead 0.

        `guide` is what another model makes of the same plan.
        """
        today = known.flow[rows, None]
        flow, beyond = tempered(features.log_flow(discharge, station), today, station["flow_range"])
        given = np.isfinite(flow)
        flow = np.column_stack([today, np.where(given, flow, today)])
        rise, step = np.arcsinh(2 * (flow[:, 1:] - today)) / 2, np.diff(flow)
        drivers = [rise, np.tanh(2 * np.maximum(step, 0)) / 2]

        start, usual = known.water[rows, None], known.usual_water
        cos, sin = known.season[rows, :2].T[..., None]
        eve = np.column_stack([start, water[:, :-1]])
        conditions = [
            *(1.5, cos, sin, 0.5 * np.tanh(today), (water - usual.level[rows, None]) / 8),
            *(features.air_gap(air[:, 1:], eve) / 5, (water - usual.today[rows, None]) / 3, water - eve),
        ]
        terms = [driver * condition for driver in drivers for condition in conditions]
        terms += [] if guide is None else [2 * guide]
        surge = np.tanh(known.flow - features.smoothed(known.flow, 7))[rows, None]
        signs = np.hstack(
            [np.ones_like(surge), surge, np.tanh(known.rise[rows, None]), 2 * np.tanh(today / 2)]
        )
        unusual = start - np.column_stack([usual.today, features.smoothed(known.water, 7)])[rows]
        return cls(
            terms=np.stack(terms, axis=-1),
            expected=0.5 * np.hstack([signs, signs * cos, signs * sin, unusual / 2]),
            change=water - start,
            known=given.astype(float),
            rise=rise,
            beyond=np.maximum.accumulate(np.nan_to_num(beyond), axis=1),
            open_water=np.tanh(np.maximum(water, 0) / 2.5),
        )


def fit(stations: Sequence[Plan], errors: Sequence[Array]) -> Array:
    """The slopes by (station, lead, column), from each station's (day, lead) errors in `weather` mode."""

    def at(lead: int) -> Array:
        rows = (
            (_design(s, lead), e[:, lead], np.ones(len(e))) for s, e in zip(stations, errors, strict=True)
        )
        return pooled_ridge(rows, SHARED_PENALTY, OWN_PENALTY)

    return np.stack([at(lead) for lead in range(LEADS)], axis=1)


def correction(plan: Plan, slopes: Array) -> Array:
    """By (day, lead), from one station's slopes."""
    return np.column_stack([_design(plan, lead) @ own for lead, own in enumerate(slopes)])


def _design(plan: Plan, lead: int) -> Array:
    """The columns for a lead, counted from 0, which read the plan only that far."""
    fading = EARLIER_DAYS_FADE ** np.arange(lead)[::-1]
    earlier = np.einsum("dlt,l->dt", plan.terms[:, :lead], fading / max(fading.sum(), 1))
    columns = np.column_stack([plan.terms[:, lead], earlier, plan.expected, plan.change[:, lead] / 4])
    return np.asarray(columns * (plan.known * plan.open_water)[:, lead, None])
