"""Run one fit from a station's last reading, and give its forecast intervals. It needs no lake."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.required_inputs import had_discharge, had_weather
from rivertemp_pipeline.forecasting import calibration
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays
from rivertemp_pipeline.schemas import AIR, DISCHARGE, QUANTILES, WATER

TRIAL_DAYS = 730
FEWEST_TRIALS = {"past": 10, "weather": 60}  # at each lead; with ten, the worst error bounds 90 %
NOTABLE_WIDENING = 1.05


@dataclass(frozen=True)
class Runner:
    """One fit at one station. `days` are always its calendar days under `scheme`."""

    station: str
    site: Mapping[str, Any]
    scheme: windows.Scheme
    model: Forecaster
    fit: Fit
    validation_start: pd.Timestamp  # from this day on, the fit's forecasts show its real error

    def predict(
        self, days: pd.DataFrame, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None
    ) -> pd.DataFrame:
        """In weather mode if there is an outlook, with each target day and what was observed on it."""
        rows = self.model.predict(self.fit, StationDays(self.station, days, self.site), issued, outlook)
        rows = select(rows, mode="past" if outlook is None else "weather")
        rows = rows.reindex(columns=["mode", "issued", "lead", "predicted_c", *QUANTILES])
        dates = rows["issued"] + pd.to_timedelta(rows["lead"], unit="D")
        return rows.assign(date=dates, observed_c=days[WATER].reindex(dates).to_numpy())

    def trial_days(self, days: pd.DataFrame) -> pd.DatetimeIndex:
        """The latest issue days whose targets the fit has not learnt from, and that count for its scheme."""
        issued = pd.DatetimeIndex(days[WATER].dropna().loc[self.validation_start - windows.DAY :].index)
        issued = issued[had_discharge(days, issued)] if self.scheme == "with_discharge" else issued
        return issued[-TRIAL_DAYS:]

    def require_inputs(self, days: pd.DataFrame) -> None:
        """Raise unless the records have what the model needs, and a recent discharge if its scheme does."""
        with_discharge = self.scheme == "with_discharge"
        needed = [*self.model.requires, *([DISCHARGE] if with_discharge else [])]
        if lost := [str(name) for name, count in days.reindex(columns=needed).count().items() if not count]:
            raise RivertempError(f"it was fitted with {' and '.join(lost)}, which the records now lack")
        if (
            with_discharge
            and not had_discharge(days, pd.DatetimeIndex(days[WATER].dropna().index[-1:])).all()
        ):
            raise RivertempError(
                f"it needs {DISCHARGE} from the {windows.LONGEST_FILL_DAYS} days before the last reading, "
                f"and has none after {days[DISCHARGE].dropna().index[-1]:%Y-%m-%d}"
            )

    def with_intervals(
        self,
        days: pd.DataFrame,
        outlook: pd.DataFrame | None = None,
        runs: pd.DataFrame | None = None,
        trials: pd.DataFrame | None = None,
    ) -> pd.DataFrame | None:
        """Forecast from the last of `days`, with quantiles; or None if there are too few trials.

        With an `outlook`, the trials run on `runs`, the outlooks of earlier days. Saved `trials` stand in
        where `days` are too few.
        """
        week = self.predict(days, pd.DatetimeIndex(days.index[-1:]), outlook)
        if week.empty:
            raise RivertempError(f"it lacks an input for over {windows.LONGEST_FILL_DAYS} of the last days")
        if not np.isfinite(week["predicted_c"]).all():
            raise RivertempError("it gave a forecast that is not a finite number")
        if runs is None and week[list(QUANTILES)].notna().all(axis=None):
            return week
        fewest = FEWEST_TRIALS["past" if runs is None else "weather"]
        if trials is None:
            issued = self.trial_days(days)
            issued = issued if runs is None else issued[issued.isin(runs.index.get_level_values("issued"))]
            if len(issued) < fewest:
                return None
            trials = self.predict(days, issued, runs)
            trials = trials if runs is None else trials[had_weather(runs, trials)]
        trials = calibration.scorable(trials, fewest, week["lead"])
        return None if trials is None else calibration.calibrated(week, trials)

    def allowing_for_gaps(
        self, week: pd.DataFrame, days: pd.DataFrame, runs: pd.DataFrame | None = None
    ) -> tuple[pd.DataFrame, str | None]:
        """Widen the intervals for recent gaps and floor them at freezing; with a note if the gaps matter."""
        note, recent = None, days.tail(calibration.GAP_DAYS)
        if gaps := [name for name in days.columns if recent[name].isna().any() and days[name].count()]:
            cost = calibration.cost_of_gaps(partial(self.predict, outlook=runs), days, self.trial_days(days))
            week = calibration.widened(week, cost)
            if cost.max() >= NOTABLE_WIDENING or (
                AIR in self.model.requires and np.isnan(recent[AIR].iloc[-1])
            ):
                note = f"gaps in the last two weeks of {', '.join(gaps)} widen the intervals"
        return calibration.above_freezing(week, days), note
