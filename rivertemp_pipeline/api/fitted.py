"""A fitted model, which forecasts from a data frame."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.api.frames import as_days, in_zone_of, require_days_ahead
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.required_inputs import had_weather
from rivertemp_pipeline.forecasting.runner import TRIAL_DAYS, Runner
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.schemas import DISCHARGE, QUANTILES, WATER
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.windows import DAY

VALUES = ["predicted_c", *QUANTILES]
WARM_UP = 60 * DAY  # a forecast from the first rows of a frame lacks their past, so it is no fair trial


@dataclass(frozen=True)
class FittedStation(Runner):
    # By mode, its trials on the validation days (see `trials`). None if the model gives every quantile.
    errors: Mapping[str, pd.DataFrame] | None

    def week(self, days: pd.DataFrame, outlook: pd.DataFrame | None) -> pd.DataFrame:
        """The forecast from the last of `days`, with quantiles."""
        mode, tried = "past" if outlook is None else "weather", None
        if self.errors is not None:
            every = pd.concat([self.errors[mode], trials(self, days, mode, days.index[0] + WARM_UP)])
            tried = every.drop_duplicates(["issued", "lead"], keep="last")
            tried = tried[tried["issued"].isin(tried["issued"].drop_duplicates().nlargest(TRIAL_DAYS))]
        week = self.with_intervals(days, outlook, trials=tried)
        if week is None:
            raise RivertempError("it has too few validation days to size an interval by; fit a longer record")
        week, note = self.allowing_for_gaps(week, days)
        if note:
            warnings.warn(note, stacklevel=3)
        return week


def trials(runner: Runner, days: pd.DataFrame, mode: str, start: pd.Timestamp) -> pd.DataFrame:
    """Forecasts of days that the fit has not learnt from, as departures from what was observed.

    Intervals need only the errors, so a saved model holds none of the user's record.
    """
    issued = runner.trial_days(days)
    if (issued := issued[issued >= start]).empty:
        return pd.DataFrame()
    outlook = windows.observed_outlook(days, issued, runner.model.leads) if mode == "weather" else None
    rows = runner.predict(days, issued, outlook)
    rows = (rows if outlook is None else rows[had_weather(outlook, rows)]).dropna(subset="observed_c")
    departures = rows[[*VALUES, "observed_c"]].sub(rows["observed_c"], axis="index")
    return pd.concat([rows[["issued", "lead", "date"]], departures], axis="columns").reset_index(drop=True)


@dataclass(frozen=True, repr=False)
class FittedModel:
    """What `fit` and `load` return."""

    model: Forecaster  # its settings
    target: str
    stations: Mapping[str, FittedStation]

    def __repr__(self) -> str:
        return f"<{self.model!r}, fitted to {self.target} at {', '.join(self.stations)}>"

    def forecast(
        self, days: pd.DataFrame, outlook: pd.DataFrame | None = None, *, station: str | None = None
    ) -> pd.DataFrame:
        """Forecast the days after the last of `days`. `station` picks one of a pool.

        `outlook` holds the weather of those days. The result is indexed by date, with `lead`, `predicted_c`
        and the quantiles `q05` to `q95`.
        """
        fitted, record = self._at(station), as_days(days, "days")
        end, known = record.index[-1], windows.calendar_days(record.reset_index(), fitted.scheme, self.target)
        issued = self._issue_day(known, fitted)
        seen, ahead = known.loc[: issued[0]], None
        if outlook is not None and len(outlook) and self._can_use(coming := as_days(outlook, "outlook")):
            require_days_ahead(coming, end, self.model.leads)
            weather = pd.concat([known, coming[coming.index > end]])
            ahead = windows.observed_outlook(weather, issued, self.model.leads)
        try:
            fitted.require_inputs(seen)
            week = fitted.week(seen, ahead)
            if ahead is not None and not (covered := had_weather(ahead, week)).all():
                # Beyond the outlook, the intervals are as wide as with none.
                blind = fitted.week(seen, None).set_axis(week.index)
                wide = blind[VALUES].add(week["predicted_c"] - blind["predicted_c"], axis="index")
                week.loc[~covered, VALUES] = wide[~covered].clip(lower=min(0.0, seen[WATER].min()))
        except RivertempError as error:
            raise RivertempError(
                f"{type(self.model).__name__} cannot forecast from these days: {error}"
            ) from None
        rows: pd.DataFrame = week[week["date"] > end].sort_values("date")
        return rows[["lead", *VALUES]].set_axis(in_zone_of(days, pd.DatetimeIndex(rows["date"])))

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `load` reads. Nothing is pickled."""
        from rivertemp_pipeline.api.model_file import save

        save(self, Path(path))

    def _at(self, station: str | None) -> FittedStation:
        if station is None and len(self.stations) > 1:
            raise RivertempError(
                f"the model has several stations; give `station`, one of {', '.join(self.stations)}"
            )
        name = next(iter(self.stations)) if station is None else str(station)
        if name not in self.stations:
            raise RivertempError(unknown("station", name, self.stations))
        return self.stations[name]

    def _issue_day(self, known: pd.DataFrame, fitted: FittedStation) -> pd.DatetimeIndex:
        """The last day with a reading, from which the model must reach beyond the end of `known`."""
        issued = pd.DatetimeIndex(known[WATER].dropna().index[-1:])
        if issued.empty:
            raise RivertempError(f"days has no {self.target} to start from; `rt.forecast` needs none")
        late = (
            f"the last {self.target} is of {issued[0]:%Y-%m-%d}, and days ends on {known.index[-1]:%Y-%m-%d}"
        )
        if (age := (known.index[-1] - issued[0]).days) >= self.model.leads:
            raise RivertempError(
                f"{late}, which is as far as the model reaches; give later days as `outlook`"
            )
        if age:
            warnings.warn(f"{late}, so the forecast starts at lead {age + 1}", stacklevel=3)
        if issued[0] < fitted.validation_start - DAY:
            warnings.warn("the model has learnt from the days that it is to forecast", stacklevel=3)
        return issued

    def _can_use(self, outlook: pd.DataFrame) -> bool:
        """Whether the model reads the outlook's weather. It warns of what the model cannot use."""
        name, takes_weather = type(self.model).__name__, "weather" in self.model.modes
        if not takes_weather:
            warnings.warn(f"{name} takes no outlook, so it is not used", stacklevel=3)
        elif DISCHARGE in outlook:
            warnings.warn(f"{name} does not use the outlook's {DISCHARGE}; `rt.forecast` does", stacklevel=3)
        return takes_weather
