"""One station's forecast for one day, from what was known on that day."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import PRETRAINED, Study
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.evaluation.required_inputs import had_discharge, had_weather
from rivertemp_pipeline.forecasting import weather
from rivertemp_pipeline.forecasting.calibration import SEASON_DAYS
from rivertemp_pipeline.forecasting.choosing import named, serving_order
from rivertemp_pipeline.forecasting.runner import FEWEST_TRIALS
from rivertemp_pipeline.forecasting.serving import Served, StoredFits
from rivertemp_pipeline.forecasting.tables import CURRENT, OUTDATED, REFUSED, WIDENED
from rivertemp_pipeline.forecasting.unfitted import Unfitted
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS
from rivertemp_pipeline.schemas import AIR, WATER, WEATHER
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.stages.operational import newest_refit
from rivertemp_pipeline.stages.starts import YEAR_DAYS, is_provisional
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
    target: str = ""  # by default, the study's first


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
    last: pd.Series  # the last water temperature, by its date; empty if there is none
    start: pd.Timestamp  # the last day that has water or air temperature
    most_days: int  # from `start` to a today that it can speak for
    ahead: weather.Foreseen | None
    why_past: str  # why there is no weather forecast
    hashes: Mapping[str, str]


def refusal(reason: str) -> Week:
    return Week(pd.DataFrame({"status": [REFUSED]}), [reason])


def forecast_week(workspace: Workspace, request: Request) -> Week:
    """Forecast with the first model that can serve, or refuse with the reason. It raises nothing."""
    request = replace(request, target=request.target or workspace.study.target)
    try:
        return _fitted_or_pretrained(workspace, request, _inputs(workspace, request))
    except Exception as error:
        return refusal(Failure.of(error).reason)


def _fitted_or_pretrained(workspace: Workspace, request: Request, inputs: Inputs) -> Week:
    """The pre-trained model serves where it is asked for, and wherever no fitted one can."""
    study, reasons = workspace.study, list[str]()
    fitted, pretrained = partial(_first_that_serves, workspace), partial(_pretrained, study)
    asked = request.model or study.forecast.model
    ways = [pretrained, fitted] if asked == PRETRAINED else [fitted, pretrained]
    for way in ways[: 1 if request.model else 2]:
        try:
            week = way(request, inputs).noting(reasons if len(inputs.last) else [])
        except Exception as error:
            reasons.append("pretrained cannot serve: " * (way is pretrained) + Failure.of(error).reason)
            continue
        if way is fitted and not asked and _is_new_season(workspace, request, inputs, week.rows.iloc[0]):
            with suppress(RivertempError):
                return pretrained(request, inputs).noting(["no fit has learnt from this time of year yet"])
        return week
    return refusal("; ".join(reasons))


def _is_new_season(workspace: Workspace, request: Request, inputs: Inputs, first: pd.Series) -> bool:
    """Whether a growing station's first fit is used far from its own seasons, where it does poorly."""
    if first["status"] == OUTDATED or not is_provisional(workspace, request.station):
        return False
    days = inputs.daily[inputs.daily["date"] < first["origin"]]
    age = (first["date"] - days.dropna(subset=request.target)["date"]).dt.days
    return not ((age > SEASON_DAYS) & ((age + SEASON_DAYS) % YEAR_DAYS <= 2 * SEASON_DAYS)).any()


def _first_that_serves(workspace: Workspace, request: Request, inputs: Inputs) -> Week:
    """Each model is tried from the newest refit and then from the study's own fit, before the next model."""
    station, today = request.station, request.today
    _require_recent_water(workspace.study, request, inputs)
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
            week = _fitted(workspace.study, request, inputs, fits.load(*choice))
        except Exception as error:  # weights that a model cannot read may fail in any way
            passed_over[Failure.of(error).reason].append(named(choice) + which)
        else:
            notes = [*week.notes, *order.notes, *_told(passed_over)]
            return replace(week, notes=notes, inputs={**week.inputs, **order.inputs})
    if len(passed_over) == 1 and not request.model:
        raise RivertempError(f"no fitted model can serve: {next(iter(passed_over))}")
    raise RivertempError("; ".join(_told(passed_over)))


def _require_recent_water(study: Study, request: Request, inputs: Inputs) -> None:
    """A fitted model starts from the last reading. An old one will do only if the weather is as old."""
    if inputs.last.empty:
        raise RivertempError(f"no {request.target} was observed before {request.today:%Y-%m-%d}")
    issued, most_days = inputs.last.index[0], study.forecast.max_age_days
    has_weather = (request.today - inputs.start).days <= inputs.most_days and not request.model
    if (request.today - issued).days > most_days and (has_weather or not request.allow_outdated):
        raise RivertempError(f"{_late(issued, request.today)}, and forecast.max_age_days is {most_days}")


def _told(passed_over: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{' and '.join(fits)} cannot serve: {reason}" for reason, fits in passed_over.items()]


def _inputs(workspace: Workspace, request: Request) -> Inputs:
    study, today = workspace.study, request.today
    entry, path = study.by_station[request.station], workspace.path("daily", request.station)
    archives = [str(source.label) for source in entry.sources if isinstance(source, OpenMeteoSource)]
    data = workspace.lake.read(path)
    daily = _known(from_parquet(data), request, archives)
    days = windows.calendar_days(daily, "with_discharge", request.target)
    last = days[WATER].dropna().tail(1)
    air = days.reindex(columns=[AIR])[AIR].loc[: today - DAY].dropna()
    if last.empty and air.empty:
        raise RivertempError(f"neither {request.target} nor {AIR} was observed before {today:%Y-%m-%d}")
    start, most_days = max([*last.index, *air.index[-1:]]), study.forecast.max_age_days
    if archives and len(air) and start == air.index[-1]:  # the archive is always late
        most_days = max(most_days, min(most_days + ARCHIVE_DELAY.days, Pretrained.leads))
    outdated = (today - start).days > most_days
    if outdated and not request.allow_outdated:
        raise RivertempError(
            f"{_late(start, today)}, and forecast.max_age_days is {study.forecast.max_age_days}"
        )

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
    return Inputs(daily, last, start, most_days, ahead, why_past, {path: sha256(data)})


def _late(issued: pd.Timestamp, today: pd.Timestamp) -> str:
    return f"the last reading is of {issued:%Y-%m-%d}, {(today - issued).days} days before {today:%Y-%m-%d}"


def _fitted(study: Study, request: Request, inputs: Inputs, served: Served) -> Week:
    days = windows.calendar_days(inputs.daily, served.scheme, request.target)
    # An old reading is forecast from only for want of newer ones, and today's weather does not follow it.
    old = (request.today - inputs.last.index[0]).days > study.forecast.max_age_days
    why_past = "today's weather forecast does not apply" if old and inputs.ahead else inputs.why_past
    rows, notes, status = _serve(served, days, None if old else inputs.ahead, why_past)
    rows = rows.assign(
        model=served.name,
        scheme=served.scheme,
        origin=served.origin,
        status=status,
        validation_skill_pct=rows["lead"].map(served.validation_skill_pct),
    )
    week = Week(rows, [*notes, *served.notes], served.inputs)
    return _for_today(study, request, inputs, week, study.forecast.max_age_days)


def _pretrained(study: Study, request: Request, inputs: Inputs) -> Week:
    """It needs no water temperature on the day that it starts from, so a weather forecast's eve will do."""
    today, ahead = request.today, inputs.ahead
    issued = inputs.start if ahead is None else max(inputs.start, today - DAY)
    days = windows.calendar_days(inputs.daily, "with_discharge", request.target)
    flows = "with_discharge" in study.schemes and had_discharge(days, pd.DatetimeIndex([inputs.start])).all()
    scheme: windows.Scheme = "with_discharge" if flows else "no_discharge"
    known = _with_forecast(windows.calendar_days(inputs.daily, scheme, request.target), ahead)
    site = study.by_station[request.station].site_for((*SITE_KEYS, "target"), request.target)
    rows, notes = Unfitted(request.station, site, scheme).week(known, issued, ahead)
    # A site that never had a water record lacks nothing.
    late = any(inputs.last.index < issued) or pd.isna(known[AIR][issued])
    rows = rows.assign(model=PRETRAINED, scheme=scheme, status=WIDENED if late else CURRENT)
    week = Week(rows, [*notes, *([f"past mode: {inputs.why_past}"] if ahead is None else [])])
    return _for_today(study, request, inputs, week, inputs.most_days)


def _for_today(study: Study, request: Request, inputs: Inputs, week: Week, most_days: int) -> Week:
    """A model's week with its status on the day, and without the days that are over."""
    today, rows, notes, ahead = request.today, week.rows, week.notes, inputs.ahead
    issued = rows["issued"].iloc[0]
    age, late, status = (today - issued).days, _late(issued, today), rows["status"].iloc[0]
    if age > most_days or (request.allow_outdated and rows["date"].max() < today):
        status, notes = OUTDATED, [f"not a forecast for today: {late}", *notes]
    elif age > 1:
        rows = rows[rows["date"] >= today]
        if rows.empty:
            raise RivertempError(f"{late}, and the model does not reach that far ahead")
        status, notes = WIDENED, [f"{late}, so today has the wider interval of lead {age}", *notes]
    rows = rows.assign(
        age_days=age,
        status=status,
        persistence_c=inputs.last.get(issued, float("nan")),
        exceedance_probability=exceedance_probability(rows, study.threshold_c),
    )
    week = Week(rows, notes, {**inputs.hashes, **week.inputs})
    if ahead is None or (rows["mode"] == "past").all():
        return week
    return replace(week, raw=ahead.raw, facts={"air_bias_c": ahead.air_bias_c})


def _with_forecast(observed: pd.DataFrame, ahead: weather.Foreseen | None) -> pd.DataFrame:
    """The forecast's own last days stand in for the weather that the archive does not have yet."""
    return observed if ahead is None else observed.combine_first(ahead.days)[observed.columns].asfreq("D")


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
    known = _with_forecast(observed, ahead)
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
