"""Forecast with no fit and no lake: by the pre-trained model or, without air temperature, by persistence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting import calibration
from rivertemp_pipeline.forecasting.runner import FEWEST_TRIALS, Forecast, Runner
from rivertemp_pipeline.forecasting.weather import Foreseen
from rivertemp_pipeline.models.persistence import Persistence
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.pretrained.history import WINDOW
from rivertemp_pipeline.models.pretrained.weights import may_have_seen
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.schemas import AIR, WATER

LATE_TRIALS = 20
# By lead, the change that 90 % and 80 % of the days at the 300 pre-training stations stayed within.
USUAL_CHANGE_C = np.array([[1.3, 2.0, 2.5, 2.8, 3.0, 3.2, 3.4], [0.8, 1.4, 1.7, 1.9, 2.1, 2.2, 2.4]])


@dataclass(frozen=True)
class Unfitted(Runner):
    """The shipped weights at one station. Their intervals already allow for a short or absent record."""

    @classmethod
    def at(cls, station: str, site: Mapping[str, Any], scheme: windows.Scheme) -> "Unfitted":
        return cls(station, site, scheme, Pretrained(), Fit(), pd.Timestamp(0))

    def week(self, observed: pd.DataFrame, issued: pd.Timestamp, ahead: Foreseen | None = None) -> Forecast:
        forecast = super().week(observed, issued, ahead)
        notes = [rests_on(observed[WATER].loc[:issued]), *forecast.notes]
        dates = pd.DatetimeIndex(forecast.rows["date"])
        if may_have_seen(dates, self.site["latitude"], self.site["longitude"]).any():
            notes.append("the pre-trained weights may have seen these days, at or near the station")
        return replace(forecast, notes=notes)

    def with_intervals(self, days: pd.DataFrame, outlook: pd.DataFrame | None = None) -> pd.DataFrame:
        if not days.reindex(columns=[AIR])[AIR].tail(WINDOW).count():
            raise RivertempError(f"it needs {AIR} from the last {WINDOW} days; add a source that has it")
        return super().with_intervals(days, outlook)

    def allowing_for_gaps(
        self, week: pd.DataFrame, days: pd.DataFrame, with_weather: bool
    ) -> tuple[pd.DataFrame, str | None]:
        """Add what the same delay of the air temperature would have cost in earlier weeks."""
        if not np.isnan(days[AIR].iloc[-1]):
            return week, None
        last = days[AIR].dropna().index[-1]
        age, late = (days.index[-1] - days.index).days, (days.index[-1] - last).days
        period = late + 7
        issued = pd.DatetimeIndex(days.index[(age % period == 0) & days[AIR].notna()])[-LATE_TRIALS:]
        if len(issued):
            cut = days.assign(**{AIR: days[AIR].mask(age % period < late)})
            ideal, real = (self.predict(known, issued, None) for known in (days, cut))
            moved = (real["q50"] - ideal["q50"]) ** 2
            week = calibration.with_variance(week, moved.groupby(real["lead"]).mean())
        return week, f"{AIR} ends on {last:%Y-%m-%d}, which widens the intervals"


@dataclass(frozen=True)
class LastReading(Runner):
    """Persistence learns nothing, so every day of the record shows its real error."""

    @classmethod
    def at(cls, station: str, first_day: pd.Timestamp) -> "LastReading":
        return cls(station, {}, "no_discharge", Persistence(), Fit(), first_day)

    def with_intervals(self, days: pd.DataFrame, outlook: pd.DataFrame | None = None) -> pd.DataFrame:
        """A record that is too short to show that error takes the error of other rivers."""
        week, trials = self.predict(days, pd.DatetimeIndex(days.index[-1:]), None), self.trials(days, False)
        if trials is not None and calibration.scorable(trials, FEWEST_TRIALS, week["lead"]) is not None:
            return super().with_intervals(days)
        changes = np.column_stack([*-USUAL_CHANGE_C, np.zeros(len(week)), *USUAL_CHANGE_C[::-1]])
        return calibration.with_quantiles(week, week[["predicted_c"]].to_numpy() + changes)

    def allowing_for_gaps(
        self, week: pd.DataFrame, days: pd.DataFrame, with_weather: bool
    ) -> tuple[pd.DataFrame, str | None]:
        return week, None


def rests_on(water: pd.Series) -> str:
    seen = water.dropna().index
    if seen.empty:
        return "pretrained, from the weather alone: the station has no water record"
    count = f"{len(seen):,} day{'s' * (len(seen) > 1)}"
    return f"pretrained, from the weather and {count} of water record, the last on {seen[-1]:%Y-%m-%d}"
