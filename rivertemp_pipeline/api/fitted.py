"""A fitted model, which forecasts from a data frame."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.api.frames import as_days, in_zone_of
from rivertemp_pipeline.api.outlooks import as_foreseen
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.runner import TRIAL_DAYS, Runner
from rivertemp_pipeline.models.neighbours import joined, named_by
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.schemas import QUANTILES, WATER
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.windows import DAY

VALUES = ["predicted_c", *QUANTILES]
WARM_UP = 60 * DAY  # a forecast from the first rows of a frame lacks their past, so it is no fair trial


@dataclass(frozen=True)
class FittedStation(Runner):
    # By mode, its trials on the validation days (see `trials`). None if the model gives every quantile.
    errors: Mapping[str, pd.DataFrame] | None

    def trials(self, days: pd.DataFrame, with_weather: bool) -> pd.DataFrame | None:
        """The saved ones, and those of any later `days`."""
        if self.errors is None:
            return None
        mode = "weather" if with_weather else "past"
        every = pd.concat([self.errors[mode], trials(self, days, mode, days.index[0] + WARM_UP)])
        tried = every.drop_duplicates(["issued", "lead"], keep="last")
        return tried[tried["issued"].isin(tried["issued"].drop_duplicates().nlargest(TRIAL_DAYS))]


def trials(runner: Runner, days: pd.DataFrame, mode: str, start: pd.Timestamp) -> pd.DataFrame:
    """Forecasts of days that the fit has not learnt from, as departures from what was observed.

    Intervals need only the errors, so a saved model holds none of the user's record.
    """
    issued = runner.trial_days(days)
    if (issued := issued[issued >= start]).empty:
        return pd.DataFrame()
    rows = runner.hindcast(days, issued, mode == "weather").dropna(subset="observed_c")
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
        self,
        days: pd.DataFrame,
        outlook: pd.DataFrame | None = None,
        *,
        station: str | None = None,
        error_c: float | Sequence[float] | None = None,
        archive: pd.DataFrame | None = None,
        neighbours: Mapping[str, pd.DataFrame] | None = None,
    ) -> pd.DataFrame:
        """Forecast the days after the last of `days`. `station` picks one of a pool.

        `outlook` holds the weather and any planned discharge of those days. The intervals allow for its
        error: a typical one, `error_c`, or that of the earlier outlooks in `archive`. `neighbours` are the
        days of the pool's other stations, for a model with that setting. The result is indexed by date, with
        `lead`, `predicted_c` and the quantiles `q05` to `q95`.
        """
        fitted, record = self._at(station), as_days(days, "days")
        end, known = record.index[-1], windows.calendar_days(record.reset_index(), fitted.scheme, self.target)
        issued, name, ahead = self._issue_day(known, fitted)[0], type(self.model).__name__, None
        if outlook is not None and len(outlook) and "weather" not in self.model.modes:
            warnings.warn(f"{name} takes no outlook, so it is not used", stacklevel=2)
        else:
            ahead = as_foreseen(outlook, known, self.model.leads, error_c, archive)
        if ahead is None:
            known = joined(known, self._neighbours_of(fitted, neighbours or {}))
        try:
            fitted.require_inputs(known.loc[:issued])
            forecast = fitted.week(known, issued, ahead)
        except RivertempError as error:
            raise RivertempError(f"{name} cannot forecast from these days: {error}") from None
        for note in filter(None, [forecast.gaps, *forecast.plan_notes]):
            warnings.warn(note, stacklevel=2)
        week = forecast.rows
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

    def _neighbours_of(
        self, fitted: FittedStation, given: Mapping[str, pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        given, names = (
            {str(name): days for name, days in given.items()},
            named_by(fitted.fit.notes, fitted.station),
        )
        if missing := [name for name in names if name not in given]:
            warnings.warn(
                f"the model reads {', '.join(missing)} too; give their days as `neighbours`", stacklevel=3
            )
        frames = {name: as_days(given[name], f"neighbours['{name}']") for name in names if name in given}
        return {
            n: windows.calendar_days(days.reset_index(), fitted.scheme, self.target)
            for n, days in frames.items()
        }

    def _issue_day(self, known: pd.DataFrame, fitted: FittedStation) -> pd.DatetimeIndex:
        """The last day with a reading, from which the model must reach beyond the end of `known`."""
        issued = pd.DatetimeIndex(known[WATER].dropna().index[-1:])
        if issued.empty:
            raise RivertempError(f"days has no {self.target} to start from; `rt.forecast` needs none")
        late = (
            f"the last {self.target} is of {issued[0]:%Y-%m-%d}, and days ends on {known.index[-1]:%Y-%m-%d}"
        )
        if (age := (known.index[-1] - issued[0]).days) >= self.model.leads:
            raise RivertempError(f"{late}, which is the model's longest lead; give later days as `outlook`")
        if age:
            warnings.warn(f"{late}, so the forecast starts at lead {age + 1}", stacklevel=3)
        if issued[0] < fitted.validation_start - DAY:
            warnings.warn("the model was trained on the days that it is asked to forecast", stacklevel=3)
        return issued
