"""Run one fit from a station's last reading, and give its forecast intervals. It needs no lake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.required_inputs import had_discharge, had_weather
from rivertemp_pipeline.forecasting import calibration
from rivertemp_pipeline.forecasting.weather import Foreseen
from rivertemp_pipeline.models.planned_flow import flows_seen
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays
from rivertemp_pipeline.schemas import AIR, DISCHARGE, QUANTILES, WATER
from rivertemp_pipeline.windows import DAY

TRIAL_DAYS = 730
FEWEST_TRIALS = 10  # at each lead; with ten, the worst error bounds 90 %
NOTABLE_WIDENING = 1.05


@dataclass(frozen=True)
class Forecast:
    rows: pd.DataFrame  # by lead
    gaps: str | None  # a note, if gaps in the record have widened the intervals
    plan_notes: Sequence[str]  # that a plan is not used, is short, or lies outside the flows seen
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Runner:
    """One fit at one station. `days` are always its calendar days under `scheme`."""

    station: str
    site: Mapping[str, Any]
    scheme: windows.Scheme
    model: Forecaster
    fit: Fit
    validation_start: pd.Timestamp  # from this day on, the fit's forecasts show its real error

    def week(self, observed: pd.DataFrame, issued: pd.Timestamp, ahead: Foreseen | None = None) -> Forecast:
        """The days after `issued`, with intervals that hold the model's error and the outlook's."""
        ahead = ahead or Foreseen(pd.DataFrame(index=observed.index[:0]))
        days, outlook = self._inputs(observed, issued, ahead.days)
        week, gaps = self.allowing_for_gaps(self.with_intervals(days, outlook), days, outlook is not None)
        notes = self._plan_notes(days, ahead.days.loc[issued + DAY :], week)
        if outlook is None:
            return Forecast(calibration.above_freezing(week, days), gaps, notes)
        week = self._allowing_for_outlook(week, observed, issued, ahead)
        covered = had_weather(outlook, week)
        if not covered.all():
            past = self.allowing_for_gaps(self.with_intervals(days), days, False)[0]
            week = pd.concat([week[covered], calibration.as_wide_as(week, past)[~covered]])
        has_plan = outlook.reindex(columns=[DISCHARGE])[DISCHARGE].notna().cummax().to_numpy()
        planned = (week["mode"] == "planned") & has_plan[week["lead"] - 1]
        week["mode"] = np.select([planned, covered], ["planned", "weather"], "past")
        short = [f"past mode from lead {covered.sum() + 1}, which has no weather forecast"]
        short *= bool(covered.any() and (week["mode"] == "past").any())
        return Forecast(calibration.above_freezing(week, days), gaps, notes, [*ahead.notes, *short])

    def _allowing_for_outlook(
        self, week: pd.DataFrame, observed: pd.DataFrame, issued: pd.Timestamp, ahead: Foreseen
    ) -> pd.DataFrame:
        dates = ahead.days.loc[: issued + self.model.leads * DAY].index
        moved = (pd.DataFrame(each, dates, ahead.days.columns) for each in ahead.variants(dates)[1:])
        forecasts = [self.values(observed, issued, coming).reindex(week["lead"]) for coming in moved]
        wider = calibration.allowing_for_outlook(
            week[list(QUANTILES)].to_numpy(), np.array([week["predicted_c"], *forecasts])
        )
        return calibration.with_quantiles(week, wider)

    def values(self, observed: pd.DataFrame, issued: pd.Timestamp, coming: pd.DataFrame) -> pd.Series:
        """The forecast alone, by lead, given the `coming` weather and discharge by date."""
        days, outlook = self._inputs(observed, issued, coming)
        return self.predict(days, pd.DatetimeIndex([issued]), outlook).set_index("lead")["predicted_c"]

    def _inputs(
        self, observed: pd.DataFrame, issued: pd.Timestamp, coming: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The days up to `issued`, and the outlook by (issued, lead) if the model can use any of it.

        The outlook's own past days stand in for the weather that the records do not have yet.
        """
        calendar = pd.date_range(observed.index[0], issued + self.model.leads * DAY, name="date", unit="us")
        coming = coming.reindex(index=calendar, columns=observed.columns).astype(float)
        planned = (
            DISCHARGE in coming and bool(coming[DISCHARGE].loc[issued + DAY :].count()) and self.takes_plan
        )
        if DISCHARGE in coming:
            coming[DISCHARGE] = coming[DISCHARGE].where((calendar > issued) & planned)
        known = observed.reindex(calendar)
        known = known.mask(known.isna(), coming)
        days = known.loc[:issued]
        if "weather" not in self.model.modes or not coming.loc[issued + DAY :].count().any():
            return days, None
        return days, windows.observed_outlook(known, pd.DatetimeIndex([issued]), self.model.leads, planned)

    @property
    def takes_plan(self) -> bool:
        return "planned" in self.model.modes and self.scheme == "with_discharge"

    def _plan_notes(self, days: pd.DataFrame, coming: pd.DataFrame, week: pd.DataFrame) -> list[str]:
        plan = coming.reindex(index=week["date"], columns=[DISCHARGE])[DISCHARGE].dropna()
        if plan.empty:
            return []
        if not (week["mode"] == "planned").any():
            why = "the model takes no plan"
            if "planned" in self.model.modes:
                why = "the fit has not learnt to use one" if self.takes_plan else "the fit reads no discharge"
            return [f"the planned {DISCHARGE} is not used: {why}"]
        notes = beyond_flows_seen(plan, flows_seen(self.fit, self.station), days)
        if plan.index[-1] < week["date"].max():
            notes.append(f"the plan ends on {plan.index[-1]:%Y-%m-%d}, and its last flow is held")
        return notes

    def predict(
        self, days: pd.DataFrame, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None
    ) -> pd.DataFrame:
        """In the mode that uses most of the outlook, with each target day and what was observed on it."""
        rows = self.model.predict(self.fit, StationDays(self.station, days, self.site), issued, outlook)
        planned = (rows["mode"] == "planned").any()
        rows = select(rows, mode="past" if outlook is None else "planned" if planned else "weather")
        rows = rows.reindex(columns=["mode", "issued", "lead", "predicted_c", *QUANTILES])
        dates = rows["issued"] + pd.to_timedelta(rows["lead"], unit="D")
        rows = rows.assign(date=dates, observed_c=days[WATER].reindex(dates).to_numpy())
        return rows.sort_values(["issued", "lead"], ignore_index=True)

    def hindcast(self, days: pd.DataFrame, issued: pd.DatetimeIndex, with_weather: bool) -> pd.DataFrame:
        """Forecasts from earlier days: without weather, or those that have all the observed weather."""
        if not with_weather:
            return self.predict(days, issued, None)
        outlook = windows.observed_outlook(days, issued, self.model.leads)
        rows = self.predict(days, issued, outlook)
        return rows[had_weather(outlook, rows)]

    def trial_days(self, days: pd.DataFrame) -> pd.DatetimeIndex:
        """The latest issue days whose targets the fit has not learnt from, and that count for its scheme."""
        issued = pd.DatetimeIndex(days[WATER].dropna().loc[self.validation_start - DAY :].index)
        issued = issued[had_discharge(days, issued)] if self.scheme == "with_discharge" else issued
        return issued[-TRIAL_DAYS:]

    def trials(self, days: pd.DataFrame, with_weather: bool) -> pd.DataFrame | None:
        """The forecasts that size the intervals. Those that knew the weather serve for a plan too."""
        issued = self.trial_days(days)
        return self.hindcast(days, issued, with_weather) if len(issued) >= FEWEST_TRIALS else None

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

    def with_intervals(self, days: pd.DataFrame, outlook: pd.DataFrame | None = None) -> pd.DataFrame:
        """Forecast from the last of `days`, with the quantiles that hold if the outlook is right."""
        week = self.predict(days, pd.DatetimeIndex(days.index[-1:]), outlook)
        if week.empty:
            raise RivertempError(f"it lacks an input for over {windows.LONGEST_FILL_DAYS} of the last days")
        if not np.isfinite(week["predicted_c"]).all():
            raise RivertempError("it gave a forecast that is not a finite number")
        if week[list(QUANTILES)].notna().all(axis=None):
            return week
        for with_weather in dict.fromkeys([outlook is not None, False]):  # the second are on the safe side
            trials = self.trials(days, with_weather)
            trials = None if trials is None else calibration.scorable(trials, FEWEST_TRIALS, week["lead"])
            if trials is not None:
                return calibration.calibrated(week, trials)
        raise RivertempError("it has too few days beyond its training to size an interval by")

    def allowing_for_gaps(
        self, week: pd.DataFrame, days: pd.DataFrame, with_weather: bool
    ) -> tuple[pd.DataFrame, str | None]:
        """Widen the intervals for recent gaps; with a note if the gaps matter."""
        recent = days.tail(calibration.GAP_DAYS)
        if not (gaps := [name for name in days.columns if recent[name].isna().any() and days[name].count()]):
            return week, None
        tried = self.trial_days(days)
        outlook = windows.observed_outlook(days, tried, self.model.leads) if with_weather else None
        cost = calibration.cost_of_gaps(lambda known, at: self.predict(known, at, outlook), days, tried)
        matter = cost.max() >= NOTABLE_WIDENING or (
            AIR in self.model.requires and np.isnan(recent[AIR].iloc[-1])
        )
        note = f"gaps in the last two weeks of {', '.join(gaps)} widen the intervals"
        return calibration.widened(week, cost), note if matter else None


def beyond_flows_seen(plan: pd.Series, seen: tuple[float, float] | None, days: pd.DataFrame) -> list[str]:
    """A note, if the plan leaves the flows that the fit has `seen`, or else those of the station's record."""
    low, high = seen or (days[DISCHARGE].min(), days[DISCHARGE].max())
    if (outside := plan[(plan < low) | (plan > high)]).empty:
        return []
    furthest = outside.max() if outside.max() > high else outside.min()
    flows = f"the flows {'that the fit has seen' if seen else 'on record'}, {low:g} to {high:g} m³/s"
    return [f"the plan's {furthest:g} m³/s lies outside {flows}, so the forecast is an extrapolation"]
