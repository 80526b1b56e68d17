"""What was known at a station on the day of a forecast: its records, and the outlook that stood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Station
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting import weather
from rivertemp_pipeline.forecasting.open_meteo_outlook import open_meteo_outlook
from rivertemp_pipeline.forecasting.outlook_days import FLOW
from rivertemp_pipeline.forecasting.own_outlook import OwnOutlooks, Supplied
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER, WEATHER
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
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
class Inputs:
    """What every model at the station is given."""

    daily: pd.DataFrame
    last: pd.Series  # the last water temperature, by its date; empty if there is none
    start: pd.Timestamp  # the last day that has water or air temperature
    most_days: int  # from `start` to a today that it can speak for
    eve: pd.Timestamp  # of the outlook's first day: yesterday, or `start` if that is too old for today
    ahead: weather.Foreseen | None
    supplied: Supplied  # where `ahead` came from
    why_past: str  # why there is no weather forecast; empty if there is one
    hashes: Mapping[str, str]

    @property
    def has_plan(self) -> bool:
        coming = self.ahead.days.loc[self.eve + DAY :] if self.ahead else pd.DataFrame()
        return DISCHARGE in coming and bool(coming[DISCHARGE].count())


def inputs_of(workspace: Workspace, request: Request, outlooks: OwnOutlooks) -> Inputs:
    study, today = workspace.study, request.today
    entry, path = study.by_station[request.station], workspace.path("daily", request.station)
    archives = _archives(entry)
    data = workspace.lake.read(path)
    daily = _known(from_parquet(data), request, archives)
    days = windows.calendar_days(daily, "with_discharge", study.target)
    last = days[WATER].dropna().tail(1)
    air = days.reindex(columns=[AIR])[AIR].loc[: today - DAY].dropna()
    if last.empty and air.empty:
        raise RivertempError(f"neither {study.target} nor {AIR} was observed before {today:%Y-%m-%d}")
    start, most_days = max([*last.index, *air.index[-1:]]), study.forecast.max_age_days
    if archives and len(air) and start == air.index[-1]:  # the archive is always late
        most_days = max(most_days, min(most_days + ARCHIVE_DELAY.days, Pretrained.leads))
    outdated = (today - start).days > most_days
    if outdated and not request.allow_outdated:
        raise RivertempError(
            f"{late(start, today)}, and forecast.max_age_days is {study.forecast.max_age_days}"
        )

    # An outdated forecast is of the days after the last reading, so an outlook of those days serves.
    eve = start if outdated else today - DAY
    hindsight = outdated or not outlooks.keeps
    try:
        supplied = outlooks.on(request.station, eve + DAY, request.replayed or outdated, hindsight)
    except Exception as error:  # no fault of an outlook stops the forecast
        supplied = Supplied(warnings=[f"the outlook cannot be used: {Failure.of(error).reason}"])
    why_past = "the coming weather is unknown; to give it, set forecast.outlook or add an open_meteo source"
    if outlooks.settings:
        why_past = f"there is no outlook of {AIR} for these days"
    if archives and not _has_air(supplied.outlook, eve):
        try:
            if outdated:
                raise RivertempError("today's weather forecast does not apply")
            supplied = _with_open_meteo(workspace, request, days, supplied)
        except Exception as error:
            why_past = Failure.of(error).reason.removeprefix(f"station {request.station}: ")
    ahead = weather.foreseen(supplied.outlook, days, eve) if supplied.outlook else None
    if _has_air(supplied.outlook, eve):
        why_past = "" if AIR in days else f"the records have no {AIR}"
    return Inputs(daily, last, start, most_days, eve, ahead, supplied, why_past, {path: sha256(data)})


def days_of_neighbours(
    workspace: Workspace, request: Request, names: Sequence[str]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """What was known at those of the stations that the study still has, and the hashes of their files."""
    study, days, hashes = workspace.study, {}, {}
    for name in names:
        if name in study.by_station and workspace.lake.record(path := workspace.path("daily", name)):
            data = workspace.lake.read(path)
            daily = _known(from_parquet(data), request, _archives(study.by_station[name]))
            days[name], hashes[path] = (
                windows.calendar_days(daily, "no_discharge", study.target),
                sha256(data),
            )
    return days, hashes


def _archives(station: Station) -> list[str]:
    return [str(source.label) for source in station.sources if isinstance(source, OpenMeteoSource)]


def late(issued: pd.Timestamp, today: pd.Timestamp) -> str:
    return f"the last reading is of {issued:%Y-%m-%d}, {(today - issued).days} days before {today:%Y-%m-%d}"


def _has_air(outlook: weather.Outlook | None, eve: pd.Timestamp) -> bool:
    if outlook is None or AIR not in outlook.days:
        return False
    return bool(outlook.days[AIR][outlook.days["lead"] <= weather.LONGEST_LEAD].loc[eve + DAY :].count())


def _with_open_meteo(workspace: Workspace, request: Request, days: pd.DataFrame, own: Supplied) -> Supplied:
    """Open-Meteo's weather, with any planned discharge of the user's `own` outlook."""
    study = workspace.study
    # Every model's, whichever serves, so that one download does for all.
    used = {name for m in study.models.values() if "weather" in m.modes for name in m.weather_inputs}
    site = study.by_station[request.station].site
    outlook, files = open_meteo_outlook(workspace.lake, site, days, request.today, request.replayed, used)
    if own.outlook:
        outlook = replace(outlook, days=outlook.days.join(own.outlook.days.filter(FLOW), how="outer"))
    pinned = dict.fromkeys([*own.pinned, *(file.path for file in files)])
    return Supplied(outlook, [*own.files, *files], list(pinned), own.warnings)


def _known(daily: pd.DataFrame, request: Request, archives: Sequence[str]) -> pd.DataFrame:
    """A replay sees neither its own day, which was not over, nor the reanalysis that was still to come."""
    if not request.replayed:
        return daily[daily["date"] <= request.today]
    daily = daily[daily["date"] < request.today]
    recent = daily["date"] > request.today - ARCHIVE_DELAY
    later = {name: recent & daily[f"{name}_source"].isin(archives) for name in WEATHER if name in daily}
    return daily.assign(**{name: daily[name].mask(unknown) for name, unknown in later.items()})
