"""One station's forecast for one day, from what was known on that day."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.evaluation.required_inputs import had_weather
from rivertemp_pipeline.forecasting import weather
from rivertemp_pipeline.forecasting.choosing import named, serving_order
from rivertemp_pipeline.forecasting.runner import FEWEST_TRIALS
from rivertemp_pipeline.forecasting.serving import Served, StoredFits
from rivertemp_pipeline.forecasting.tables import CURRENT, OUTDATED, REFUSED, WIDENED
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.schemas import WATER, WEATHER
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.stages.operational import newest_refit
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

ARCHIVE_DELAY = 5 * DAY  # of Open-Meteo's reanalysis


@dataclass(frozen=True)
class Request:
    station: str
    today: pd.Timestamp
    replayed: bool  # that day is over
    model: str | None = None  # no other is tried
    allow_outdated: bool = False  # past `max_age_days`, give the days after the last reading, not a refusal


@dataclass(frozen=True)
class Week:
    rows: pd.DataFrame
    notes: Sequence[str]
    # The hashes are those of the bytes that were read, since a build may replace a file at any moment.
    inputs: Mapping[str, str] = field(default_factory=dict)
    raw: Sequence[str] = ()
    facts: dict[str, Any] = field(default_factory=dict)

    def noting(self, notes: Sequence[str]) -> "Week":
        return replace(self, notes=[*self.notes, *notes])


@dataclass(frozen=True)
class Inputs:
    """What every model at the station is given."""

    daily: pd.DataFrame
    last: pd.Series  # the last water temperature, by its date
    ahead: weather.Foreseen | None
    why_past: str  # why there is no weather forecast
    hashes: Mapping[str, str]


def refusal(reason: str) -> Week:
    return Week(pd.DataFrame({"status": [REFUSED]}), [reason])


def forecast_week(workspace: Workspace, request: Request) -> Week:
    """Forecast with the first model that can serve, or refuse with the reason. It raises nothing."""
    try:
        return _first_that_serves(workspace, request, _inputs(workspace, request))
    except Exception as error:
        return refusal(Failure.of(error).reason)


def _first_that_serves(workspace: Workspace, request: Request, inputs: Inputs) -> Week:
    """Each model is tried from the newest refit and then from the study's own fit, before the next model."""
    station, today = request.station, request.today
    refit = newest_refit(workspace, station, today.date())
    evaluated = StoredFits(workspace, station, today)
    stores = {f", as refitted on {refit.origin},": StoredFits(refit, station, today)} if refit else {}
    stores[""] = evaluated
    try:
        own = evaluated.ranking()
    except RivertempError:
        own = next(iter(stores.values())).ranking()  # the refit's, or else the same error
    order = serving_order(workspace, own, today if request.replayed else None, request.model)

    passed_over = defaultdict(list)
    for choice, (which, fits) in product(order.choices, stores.items()):
        try:
            week = _forecast(workspace.study, request, inputs, fits.load(*choice))
        except Exception as error:  # weights that a model cannot read may fail in any way
            passed_over[Failure.of(error).reason].append(named(choice) + which)
        else:
            notes = [*week.notes, *order.notes, *_told(passed_over)]
            return replace(week, notes=notes, inputs={**week.inputs, **order.inputs})
    if len(passed_over) == 1 and not request.model:
        return refusal(f"no model can serve: {next(iter(passed_over))}")
    return refusal("; ".join(_told(passed_over)))


def _told(passed_over: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{' and '.join(fits)} cannot serve: {reason}" for reason, fits in passed_over.items()]


def _inputs(workspace: Workspace, request: Request) -> Inputs:
    study, today = workspace.study, request.today
    entry, path = study.by_station[request.station], workspace.path("daily", request.station)
    archives = [str(source.label) for source in entry.sources if isinstance(source, OpenMeteoSource)]
    data = workspace.lake.read(path)
    daily = _known(from_parquet(data), request, archives)
    days = windows.calendar_days(daily, "with_discharge", study.target)
    last = days[WATER].dropna().tail(1)
    if last.empty:
        raise RivertempError(f"no {study.target} was observed before {today:%Y-%m-%d}")
    most_days = study.forecast.max_age_days
    outdated = (today - last.index[0]).days > most_days
    if outdated and not request.allow_outdated:
        raise RivertempError(f"{_late(last.index[0], today)}, and forecast.max_age_days is {most_days}")

    ahead, why_past = None, "the station has no open_meteo source"
    if archives and outdated:
        why_past = "today's weather forecast does not apply"
    elif archives:
        # Every model's, whichever serves, so that one download does for all.
        used = {name for m in study.models.values() if "weather" in m.modes for name in m.weather_inputs}
        try:
            ahead = weather.foreseen(workspace.lake, entry.site, days, today, request.replayed, used)
        except Exception as error:
            why_past = Failure.of(error).reason.removeprefix(f"station {request.station}: ")
    return Inputs(daily, last, ahead, why_past, {path: sha256(data)})


def _late(issued: pd.Timestamp, today: pd.Timestamp) -> str:
    return f"the last reading is of {issued:%Y-%m-%d}, {(today - issued).days} days before {today:%Y-%m-%d}"


def _forecast(study: Study, request: Request, inputs: Inputs, served: Served) -> Week:
    today, issued, ahead = request.today, inputs.last.index[0], inputs.ahead
    age, late = (today - issued).days, _late(issued, today)
    days = windows.calendar_days(inputs.daily, served.scheme, study.target)
    rows, notes, status = _serve(served, days, ahead, inputs.why_past)
    if age > study.forecast.max_age_days or (request.allow_outdated and rows["date"].max() < today):
        status, notes = OUTDATED, [f"not a forecast for today: {late}", *notes]
    elif age > 1:
        rows = rows[rows["date"] >= today]
        if rows.empty:
            raise RivertempError(f"{late}, and the model does not reach that far ahead")
        status, notes = WIDENED, [f"{late}, so today has the wider interval of lead {age}", *notes]
    rows = rows.assign(
        model=served.name,
        scheme=served.scheme,
        origin=served.origin,
        age_days=age,
        status=status,
        persistence_c=inputs.last.iloc[0],
        validation_skill_pct=rows["lead"].map(served.validation_skill_pct),
        exceedance_probability=exceedance_probability(rows, study.threshold_c),
    )
    week = Week(rows, [*notes, *served.notes], {**inputs.hashes, **served.inputs})
    if ahead is None or (rows["mode"] == "past").all():
        return week
    return replace(week, raw=ahead.raw, facts={"air_bias_c": ahead.air_bias_c})


def _known(daily: pd.DataFrame, request: Request, archives: Sequence[str]) -> pd.DataFrame:
    """A replay sees neither its own day, which was not over, nor the reanalysis that was still to come."""
    if not request.replayed:
        return daily[daily["date"] <= request.today]
    daily = daily[daily["date"] < request.today]
    recent = daily["date"] > request.today - ARCHIVE_DELAY
    later = {name: recent & daily[f"{name}_source"].isin(archives) for name in WEATHER if name in daily}
    return daily.assign(**{name: daily[name].mask(unknown) for name, unknown in later.items()})


def _serve(
    served: Served, observed: pd.DataFrame, ahead: weather.Foreseen | None, why_past: str
) -> tuple[pd.DataFrame, list[str], str]:
    """The days after the last reading, in weather mode if that can be calibrated; its notes and status."""
    served.require_inputs(observed)
    issued = pd.DatetimeIndex(observed[WATER].dropna().index[-1:])
    # The forecast's own last days stand in for the weather that the archive does not have yet.
    known = observed if ahead is None else observed.combine_first(ahead.days)[observed.columns].asfreq("D")
    days, runs, week, notes = known.loc[: issued[0]], None, None, []
    if ahead is not None and "weather" in served.model.modes:
        outlook = windows.observed_outlook(known, issued, served.model.leads)
        if (week := served.with_intervals(days, outlook, ahead.runs)) is not None:
            runs, notes = ahead.runs, list(ahead.notes)
            if not (covered := had_weather(outlook, week)).all():
                past = served.with_intervals(days)
                week = pd.concat([week[covered], None if past is None else past[~covered]])
                notes.append(f"past mode from lead {covered.sum() + 1}, which has no weather forecast")
        why_past = (
            f"under {FEWEST_TRIALS['weather']} observed days have an earlier weather forecast to judge by"
        )
    elif ahead is not None:
        why_past = f"{served.name} takes no weather forecast"
    if week is None:
        week, notes = served.with_intervals(days), [f"past mode: {why_past}"]
    if week is None:
        raise RivertempError("it has too few days beyond its training to size an interval by")
    week, gaps = served.allowing_for_gaps(week, days, runs)
    return (week, [gaps, *notes], WIDENED) if gaps else (week, notes, CURRENT)
