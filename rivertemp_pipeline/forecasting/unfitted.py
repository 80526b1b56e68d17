"""Forecast with the pre-trained model, from whatever water record a station has. It needs no lake."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.required_inputs import had_weather
from rivertemp_pipeline.forecasting import calibration
from rivertemp_pipeline.forecasting.runner import Runner
from rivertemp_pipeline.forecasting.weather import Foreseen
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.pretrained.history import WINDOW
from rivertemp_pipeline.models.pretrained.weights import may_have_seen
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.schemas import AIR, QUANTILES, WATER

TRIAL_DAYS = 90  # a season
FEWEST_TRIALS = 20


@dataclass(frozen=True)
class Unfitted:
    """The shipped weights at one station. Their intervals already allow for a short or absent record."""

    station: str
    site: Mapping[str, Any]
    scheme: windows.Scheme

    def week(
        self, known: pd.DataFrame, issued: pd.Timestamp, ahead: Foreseen | None
    ) -> tuple[pd.DataFrame, list[str]]:
        """The days after `issued`, and notes. `known` has the observed days and any forecast weather."""
        days, notes = known.loc[:issued], []
        if not days.reindex(columns=[AIR])[AIR].tail(WINDOW).count():
            raise RivertempError(f"it needs {AIR} from the last {WINDOW} days; add a source that has it")
        issue = pd.DatetimeIndex([issued])
        week = past = self._predict(days, issue)
        if ahead is not None:
            outlook = windows.observed_outlook(known, issue, Pretrained.leads)
            week = self._allowing_for_weather(self._predict(days, issue, outlook), past, days, ahead.runs)
            covered, notes = had_weather(outlook, week), list(ahead.notes)
            week = pd.concat([week[covered], past[~covered]])
            if not covered.all():
                notes.append(f"past mode from lead {covered.sum() + 1}, which has no weather forecast")
        if np.isnan(days[AIR].iloc[-1]):
            week = self._allowing_for_late_air(week, days)
            notes.append(f"{AIR} ends on {days[AIR].dropna().index[-1]:%Y-%m-%d}, which widens the intervals")
        if may_have_seen(pd.DatetimeIndex(week["date"]), self.site["latitude"], self.site["longitude"]).any():
            notes.append("the pre-trained weights may have seen these days, at or near the station")
        return calibration.above_freezing(week, days), [rests_on(days[WATER]), *notes]

    def _predict(
        self, days: pd.DataFrame, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        runner = Runner(self.station, self.site, self.scheme, Pretrained(), Fit(), days.index[0])
        return runner.predict(days, issued, outlook).reset_index(drop=True)

    def _allowing_for_weather(
        self, week: pd.DataFrame, past: pd.DataFrame, days: pd.DataFrame, runs: pd.DataFrame
    ) -> pd.DataFrame:
        """The model takes the weather as known, so add what the errors of earlier weather forecasts cost.

        That needs no water record. With too few earlier forecasts, the widths of past mode stand in.
        """
        issued = pd.DatetimeIndex(runs.index.unique("issued").intersection(days.index))[-TRIAL_DAYS:]
        if len(issued) >= FEWEST_TRIALS:
            observed = windows.observed_outlook(days, issued, Pretrained.leads)
            perfect, real = (self._predict(days, issued, outlook) for outlook in (observed, runs))
            both = had_weather(observed, real) & had_weather(runs, real)
            if both.any() and set(real["lead"][both]) == set(week["lead"]):
                return _with_error(week, perfect[both], real[both])
        return week.assign(**{name: past[name] - past["q50"] + week["q50"] for name in QUANTILES})

    def _allowing_for_late_air(self, week: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
        """Add what the same delay would have cost in earlier weeks."""
        age, late = (days.index[-1] - days.index).days, (days.index[-1] - days[AIR].dropna().index[-1]).days
        period = late + 7
        issued = pd.DatetimeIndex(days.index[(age % period == 0) & days[AIR].notna()])[-FEWEST_TRIALS:]
        if issued.empty:
            return week
        cut = days.assign(**{AIR: days[AIR].mask(age % period < late)})
        return _with_error(week, self._predict(days, issued), self._predict(cut, issued))


def rests_on(water: pd.Series) -> str:
    seen = water.dropna().index
    if seen.empty:
        return "pretrained, from the weather alone: the station has no water record"
    count = f"{len(seen):,} day{'s' * (len(seen) > 1)}"
    return f"pretrained, from the weather and {count} of water record, the last on {seen[-1]:%Y-%m-%d}"


def _with_error(week: pd.DataFrame, ideal: pd.DataFrame, real: pd.DataFrame) -> pd.DataFrame:
    """Widen `week` by an independent error: by lead, how far `real` forecasts lay from `ideal` ones."""
    variance = week["lead"].map(((real["q50"] - ideal["q50"]) ** 2).groupby(real["lead"]).mean())
    bounds = {}
    for name, level in QUANTILES.items():
        score = NormalDist().inv_cdf(level)
        bounds[name] = week["q50"] + np.sign(score) * np.sqrt(
            (week[name] - week["q50"]) ** 2 + score**2 * variance
        )
    return week.assign(**bounds)
