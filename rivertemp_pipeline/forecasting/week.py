"""One station's forecast for one day, from what was known on that day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.forecasting import calibration, weather
from rivertemp_pipeline.forecasting.serving import Served, candidates
from rivertemp_pipeline.forecasting.tables import CURRENT, OUTDATED, REFUSED, WIDENED
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.schemas import AIR, DISCHARGE, QUANTILES, WATER, WEATHER
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.stages.operational import newest_refit
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

ARCHIVE_DELAY = 5 * DAY  # of Open-Meteo's reanalysis
FEWEST_TRIALS = {"past": 10, "weather": 60}  # at each lead; with ten, the worst error bounds 90 %
NOTABLE_WIDENING = 1.05


@dataclass(frozen=True)
class Request:
    station: str
    today: pd.Timestamp
    replayed: bool  # that day is over
    model: str | None = None
    allow_outdated: bool = False  # past `max_age_days`, give the days after the last reading, not a refusal


@dataclass(frozen=True)
class Week:
    rows: pd.DataFrame
    notes: Sequence[str]
    # The hashes are those of the bytes that were read, since a build may replace a file at any moment.
    inputs: Mapping[str, str] = field(default_factory=dict)
    raw: Sequence[str] = ()
    facts: dict[str, Any] = field(default_factory=dict)


def forecast_week(workspace: Workspace, request: Request) -> Week:
    """From the newest operational refit, or else the study's own fits; or a refusal with its reason."""
    refit, passed_over = newest_refit(workspace, request.station, request.today.date()), []
    if refit is not None:
        try:
            return _forecast(refit, request)
        except RivertempError as error:
            passed_over.append(f"the refit of {refit.origin} cannot serve: {error}")
    try:
        week = _forecast(workspace, request)
    except RivertempError as error:
        return Week(pd.DataFrame({"status": [REFUSED]}), [str(error)])
    return replace(week, notes=[*week.notes, *passed_over])


def _forecast(workspace: Workspace, request: Request) -> Week:
    study, today = workspace.study, request.today
    entry, path = study.by_station[request.station], workspace.path("daily", request.station)
    archives = [str(source.label) for source in entry.sources if isinstance(source, OpenMeteoSource)]
    data = workspace.lake.read(path)
    daily = _known(from_parquet(data), request, archives)
    days = windows.calendar_days(daily, "with_discharge", study.target)
    if not days[WATER].count():
        raise RivertempError(f"no {study.target} was observed before {today:%Y-%m-%d}")
    issued = days[WATER].dropna().index[-1]
    age = (today - issued).days
    late = f"the last reading is of {issued:%Y-%m-%d}, {age} days before {today:%Y-%m-%d}"
    outdated = age > study.forecast.max_age_days
    if outdated and not request.allow_outdated:
        raise RivertempError(f"{late}, and forecast.max_age_days is {study.forecast.max_age_days}")

    ahead, why_past = None, "the station has no open_meteo source"
    if archives and outdated:
        why_past = "today's weather forecast does not apply"
    elif archives:
        try:
            ahead = weather.foreseen(workspace.lake, entry.site, days, today, request.replayed)
        except RivertempError as error:
            why_past = str(error).removeprefix(f"station {request.station}: ")

    passed_over = []
    for served in candidates(
        workspace, request.station, today, "weather" if ahead else "past", request.model
    ):
        own = windows.calendar_days(daily, served.fitted.scheme, study.target)
        try:
            rows, notes, status = _serve(served, own, ahead, why_past)
        except RivertempError as error:
            passed_over.append(f"{served.fitted.name} ({served.fitted.scheme}) {error}")
            continue
        if outdated or (request.allow_outdated and rows["date"].max() < today):
            status, notes = OUTDATED, [f"not a forecast for today: {late}", *notes]
        elif age > 1:
            rows = rows[rows["date"] >= today]
            if rows.empty:
                raise RivertempError(f"{late}, and {served.fitted.name} does not reach that far ahead")
            status, notes = WIDENED, [f"{late}, so today has the wider interval of lead {age}", *notes]
        rows = rows.assign(
            model=served.fitted.name,
            scheme=served.fitted.scheme,
            origin=served.origin,
            age_days=age,
            status=status,
            persistence_c=days[WATER][issued],
            validation_skill_pct=rows["lead"].map(served.validation_skill_pct),
            exceedance_probability=exceedance_probability(rows, study.threshold_c),
        )
        inputs = {path: sha256(data), **served.inputs}
        if ahead is None or (rows["mode"] == "past").all():
            return Week(rows, [*notes, *passed_over], inputs)
        return Week(rows, [*notes, *passed_over], inputs, ahead.raw, {"air_bias_c": ahead.air_bias_c})
    raise RivertempError("; ".join(passed_over) or "the station takes part in none of the study's schemes")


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
    issued, model = pd.DatetimeIndex(observed[WATER].dropna().index[-1:]), served.fitted.model
    needed = [*model.requires, *([DISCHARGE] if served.fitted.scheme == "with_discharge" else [])]
    if lost := [name for name, count in observed.reindex(columns=needed).count().items() if not count]:
        raise RivertempError(f"was fitted with {' and '.join(map(str, lost))}, which the records now lack")
    # The forecast's own last days stand in for the weather that the archive does not have yet.
    known = observed if ahead is None else observed.combine_first(ahead.days)[observed.columns].asfreq("D")
    days, runs, week = known.loc[: issued[0]], None, None
    if ahead is not None and "weather" in model.modes:
        week = _with_intervals(served, days, windows.observed_outlook(known, issued, model.leads), ahead.runs)
        runs = None if week is None else ahead.runs
        why_past = (
            f"under {FEWEST_TRIALS['weather']} observed days have an earlier weather forecast to judge by"
        )
    elif ahead is not None:
        why_past = f"{served.fitted.name} takes no weather forecast"
    notes = [f"past mode: {why_past}"] if week is None else []
    week = _with_intervals(served, days, None, None) if week is None else week
    if week is None:
        raise RivertempError("has too few days beyond its training to size an interval by")

    status, recent = CURRENT, days.tail(calibration.GAP_DAYS)
    if gaps := [name for name in days.columns if recent[name].isna().any() and days[name].count()]:
        cost = calibration.cost_of_gaps(partial(served.predict, outlook=runs), days, served.trial_days(days))
        week = calibration.widened(week, cost)
        if cost.max() >= NOTABLE_WIDENING or (AIR in model.requires and np.isnan(recent[AIR].iloc[-1])):
            status = WIDENED
            notes.insert(0, f"gaps in the last two weeks of {', '.join(gaps)} widen the intervals")
    return calibration.above_freezing(week, days), notes, status


def _with_intervals(
    served: Served, days: pd.DataFrame, outlook: pd.DataFrame | None, runs: pd.DataFrame | None
) -> pd.DataFrame | None:
    """From the last of `days`, or None for want of trials. In weather mode they run on the earlier `runs`."""
    week = served.predict(days, pd.DatetimeIndex(days.index[-1:]), outlook)
    if week.empty:
        raise RivertempError(f"lacks an input for over {windows.LONGEST_FILL_DAYS} of the last days")
    if not np.isfinite(week["predicted_c"]).all():
        raise RivertempError("gave a forecast that is not a finite number")
    if runs is None and week[list(QUANTILES)].notna().all(axis=None):
        return week
    issued = served.trial_days(days)
    issued = issued if runs is None else issued[issued.isin(runs.index.get_level_values("issued"))]
    fewest = FEWEST_TRIALS["past" if runs is None else "weather"]
    if len(issued) < fewest:
        return None
    trials = calibration.scorable(served.predict(days, issued, runs), fewest, week["lead"])
    return None if trials is None else calibration.calibrated(week, trials)
