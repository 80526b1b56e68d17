"""The ensemble's linear member: for each lead, the change in water temperature given the air ahead.

With no outlook it is given the air to be expected instead. Learning the river from the air that really
came, and the weather apart, keeps the weather's noise out of the river's many coefficients.

The factor on a column sets how freely its coefficient may stray, since one penalty serves all columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.ensemble.state import State, effective_air_temp, iciness
from rivertemp_pipeline.models.pooling import pooled_ridge
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import Array

DIRECT_SHARE = 0.8  # of the correction that past mode learns from its own errors


@dataclass(frozen=True)
class Examples:
    """One station's issue days, with what followed them as (day, lead), missing where unobserved."""

    state: State
    change: Array
    air: Array
    head_start: dict[str, Array]  # by mode, the part of the change that is given rather than learnt


def fit(stations: Sequence[Examples]) -> dict[str, Array]:
    """Three regressions, each with coefficients of (station, lead, column)."""
    air = np.stack([_fit_air(stations, lead) for lead in range(1, LEADS + 1)], axis=1)
    expected = [expected_air(s.state, own) for s, own in zip(stations, air, strict=True)]
    real = [with_outlook(usual, s.air) for s, usual in zip(stations, expected, strict=True)]
    # Errors are larger in unsettled spells, so those days count for less.
    weights = [np.exp(-0.4 * s.state.volatility[:, 1]) for s in stations]

    def fit_lead(lead: int) -> tuple[Array, Array]:
        each, changes = (
            range(len(stations)),
            [(s.change - s.head_start["weather"])[:, lead - 1] for s in stations],
        )
        # Designs are made afresh, since keeping every station's would be most of the fit's memory.
        rows = ((_Design(stations[i].state).at(lead, real[i]), changes[i], weights[i]) for i in each)
        river = pooled_ridge(rows, 105 * lead**0.3, 195 * lead**0.3)
        changes = [(s.change - s.head_start["past"])[:, lead - 1] for s in stations]
        blind = (_Design(stations[i].state).at(lead, expected[i]) for i in each)
        rows = ((x, changes[i] - x @ river[i], weights[i]) for i, x in enumerate(blind))
        return river, river + DIRECT_SHARE * pooled_ridge(rows, 400 * lead**2, 300 * lead**2)

    weather, past = np.stack([fit_lead(lead) for lead in range(1, LEADS + 1)], axis=2)
    return {"air": air, "weather": weather, "past": past}


def predict(state: State, coefficients: Array, air: Array) -> Array:
    """The change less its head start, by (day, lead), from one station's coefficients for a mode."""
    design = _Design(state)
    return np.column_stack([design.at(lead, air) @ own for lead, own in enumerate(coefficients, start=1)])


def expected_air(state: State, coefficients: Array) -> Array:
    """(day, lead) from lead 0: the day's air, then the best guess of the days ahead."""
    return np.column_stack([state.air[:, 0], state.usual_air[:, 1:] + _air_signs(state) @ coefficients.T])


def with_outlook(expected: Array, foreseen: Array) -> Array:
    return seasons.air_ahead(expected[:, 0], foreseen, expected)


def _air_signs(state: State) -> Array:
    """The river tells of coming air too: a weather day may end hours before the gauge's does."""
    air, rise = state.air_anomaly * [1, 1, 1, 1, 0.5], 4 * np.tanh(state.rise[:, 0])
    return np.column_stack([air, 3 * state.warming[:, :2], state.water_anomaly, rise])


def _fit_air(stations: Sequence[Examples], lead: int) -> Array:
    anomalies = (s.air[:, lead - 1] - s.state.usual_air[:, lead] for s in stations)
    rows = ((_air_signs(s.state), y, np.ones(len(y))) for s, y in zip(stations, anomalies, strict=True))
    return pooled_ridge(rows, 800 * lead, 150 * lead**2)


class _Design:
    """The columns of the river's regression."""

    def __init__(self, state: State) -> None:
        self.state = state
        water, warming, week = state.water, 2 * state.warming[:, :3], state.water_mean[:, 0]
        gaps, rise = effective_air_temp(state.air[:, :3]) - water[:, None], 2 * np.tanh(state.rise[:, :2])
        year, ice = state.season[:, :2], 3 * iciness(water)
        coupling = state.volatility[:, 1] - state.volatility[:, 2]
        # What alters how fast the water follows the air.
        self.regime = np.column_stack(
            [0.8 * state.flow, state.season * [0.8, 0.8, 0.4, 0.4], ice, 0.5 * rise[:, 0], 1.5 * coupling]
        )
        regime = self.regime[:, [0, 1, 2, 5, 6, 7]]
        self.past = np.column_stack(
            [
                np.full(len(water), 3.0),
                *(warming, state.water_mean, 0.7 * gaps, 0.7 * state.air_mean),
                *(state.flow, state.surge, rise, np.maximum(rise[:, 0], 0)),
                *(state.season * [1, 1, 0.5, 0.5], 0.2 * state.weekday, ice),
                0.5 * state.water_anomaly,
                *(0.4 * regime * pull[:, None] for pull in (0.7 * gaps[:, 0], week, warming[:, 0])),
                # Inflow cools a river in one season and warms it in another.
                *(2 * year * inflow[:, None] for inflow in (state.flow, rise[:, 0])),
                # Warming and cooling differ, and so do small and large departures.
                *(0.5 * np.abs(warming[:, 0]), 0.2 * np.abs(gaps[:, 0] - gaps[:, 1:].mean(axis=1))),
                *(1.2 * np.tanh(warming[:, 0] / 2), 1.2 * np.tanh(week / 2), 1.8 * np.tanh(gaps[:, 0] / 4)),
            ]
        )

    def at(self, lead: int, air: Array) -> Array:
        """The columns for a lead, which read the (day, lead) air only that far."""
        state, backwards = self.state, air[:, lead::-1]
        gaps = 0.7 * (effective_air_temp(backwards) - state.water[:, None])
        fading = 0.6 ** np.arange(lead)
        pull, jump = 0.5 * gaps[:, :lead] @ fading, gaps[:, 0] - gaps[:, 1]
        return np.column_stack(
            [
                self.past,
                np.pad(gaps[:, :lead], ((0, 0), (0, LEADS - lead))),
                state.usual_water[:, lead] - state.usual_water[:, 0],
                *(0.5 * np.abs(pull), 0.5 * np.abs(jump)),
                *(0.8 * self.regime * pull[:, None], 0.4 * self.regime * jump[:, None]),
                0.3 * np.maximum(-backwards[:, :lead], 0) @ fading,  # frost
                np.maximum(3 - state.water - pull / 0.7, 0),  # cooling that freezing will cut short
            ]
        )
