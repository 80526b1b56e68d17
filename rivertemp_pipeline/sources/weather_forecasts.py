"""Open-Meteo's forecasts: today's, and those of past days as they stood then."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import open_meteo
from rivertemp_pipeline.schemas import AIR, VARIABLES, WEATHER
from rivertemp_pipeline.sources import periods
from rivertemp_pipeline.sources.download import DAY, today, turn
from rivertemp_pipeline.sources.open_meteo import ARCHIVE, Place, Question, grid_cell
from rivertemp_pipeline.sources.protocol import RawFile, Site
from rivertemp_pipeline.sources.service import NOTES, Service
from rivertemp_pipeline.sources.usgs import located

FORECAST = Service(
    "Open-Meteo's forecast", "RIVERTEMP_OPEN_METEO_FORECAST_URL", "https://api.open-meteo.com/v1/forecast"
)
PREVIOUS_RUNS = Service(
    "Open-Meteo's previous runs",
    "RIVERTEMP_OPEN_METEO_PREVIOUS_RUNS_URL",
    "https://previous-runs-api.open-meteo.com/v1/forecast",
)
LEADS = range(1, 8)
PAST_DAYS = 14  # the archive is about five days late
FIRST_RUN = date(2021, 3, 1)  # none is kept from before
RUNS_SHARE = 0.85  # of the allowance: a station that is ready goes before those that wait for the archive
EXTREMES = {"air_temp_min_c": "min", "air_temp_max_c": "max"}  # of the hourly air temperature
SUNSHINE = "sunshine_h"


@dataclass(frozen=True)
class Weather:
    days: pd.DataFrame
    files: Sequence[RawFile]
    warnings: Sequence[str] = ()


def current_forecast(lake: Lake, site: Site, variables: Collection[str] = WEATHER) -> Weather:
    """Daily weather by `date`, from two weeks ago to a week after today. No old forecast stands in for it."""
    site = located(lake, site)
    place, period = _place(lake, site), (today(site) - PAST_DAYS * DAY, today(site) + max(LEADS) * DAY)
    headings = [heading for heading, name in open_meteo.DAILY.items() if name in variables]
    subject = place.subject("forecast", headings)
    with turn(lake, subject):
        holding = periods.Holding(lake, subject)
        if holding.gaps(period) or not holding.is_current(site.station, period[1]):
            try:
                (reply,) = Question(FORECAST, place, "daily", headings, {}).ask(lake, *period)
                read_forecast(reply.data, "its reply")
            except RivertempError as error:
                raise RivertempError(f"station {site.station}: {FORECAST.explain(error)}") from None
            holding.files = []
            holding.put(period, [reply])
            holding.mark_checked(time.time(), period[1])
        holding.save(site.station)
    (file,) = holding.files
    return Weather(read_forecast(lake.read(file.path), file.name), [file])


def read_forecast(data: bytes, name: str) -> pd.DataFrame:
    return open_meteo.read(json.loads(data), name).set_index("date")


def previous_runs(
    lake: Lake, site: Site, first: date, last: date, variables: Collection[str] = WEATHER
) -> Weather:
    """By (issued, lead), for the issue days `first` to `last`: what had been forecast by that day's end."""
    site = located(lake, site)
    # The runs of a day that is not over are still to come, so no later issue day is given.
    last = min(last, today(site) - DAY)
    wanted = max(first + DAY, FIRST_RUN), last + max(LEADS) * DAY
    if first > last or wanted[0] > wanted[1]:
        return Weather(read_previous_runs(lake, []), [])
    place, files, warnings = _place(lake, site), list[RawFile](), list[str]()
    hourly = {AIR if name in EXTREMES else name for name in variables}
    # Sunshine is a series of its own, since the runs that a lake holds from its own point have none.
    for group, held in (hourly - {SUNSHINE}, _runs_at_own_point(lake, site)), (hourly & {SUNSHINE}, []):
        if headings := _headings(group):
            subject = place.subject("runs", headings)
            question = Question(PREVIOUS_RUNS, place, "hourly", list(headings), {}, history_share=RUNS_SHARE)
            ask, rows = partial(question.ask, lake), partial(_hours, headings)
            held = [replace(f, name=periods.name_of(subject, periods.period_of(f.name))) for f in held]
            series = periods.Series(PREVIOUS_RUNS, subject, ask, rows, _first_unfinished)
            collected = periods.refresh(lake, site, series, wanted, held)
            files += collected.files
            warnings += collected.warnings
    days = read_previous_runs(lake, files, hourly)
    issued = days.index.get_level_values("issued")
    asked = (issued >= pd.Timestamp(first)) & (issued <= pd.Timestamp(last))
    return Weather(days[asked], files, list(dict.fromkeys(warnings)))


def read_previous_runs(
    lake: Lake, files: Sequence[RawFile], variables: Collection[str] = WEATHER
) -> pd.DataFrame:
    """By (issued, lead), the whole days. `_previous_dayN` was forecast at least N × 24 h before its hour."""
    headings = _headings(variables)
    parts = [periods.within(_hours(headings, json.loads(lake.read(f.path)), f.name), f.name) for f in files]
    by_day = pd.concat(parts or [_hours(headings, {}, "")]).groupby("date")[list(headings)]
    whole = by_day.count() == 24
    ways: dict[str, tuple[str, str]] = {name: (name, VARIABLES[name].daily) for name in headings.values()}
    ways |= {name: (AIR, how) for name, how in EXTREMES.items() if AIR in ways}
    combined = {how: np.where(whole, by_day.agg(how), np.nan) for how in {how for _, how in ways.values()}}
    # Each variable's headings are in order of lead, so its cells run through the days and then the leads.
    hourly = np.array(list(headings.values()))
    columns = {name: combined[how][:, hourly == source].ravel() for name, (source, how) in ways.items()}
    leads = np.tile(LEADS, len(whole))
    issued = whole.index.to_numpy("datetime64[us]").repeat(len(LEADS)) - leads.astype("timedelta64[D]")
    index = pd.MultiIndex.from_arrays([issued, leads], names=["issued", "lead"])
    return pd.DataFrame(columns, index).dropna(how="all").sort_index()


def _headings(variables: Collection[str]) -> dict[str, str]:
    chosen = {heading: name for heading, name in open_meteo.HOURLY.items() if name in variables}
    return {f"{heading}_previous_day{lead}": name for heading, name in chosen.items() for lead in LEADS}


def _hours(headings: dict[str, str], document: Any, name: str) -> pd.DataFrame:
    hours = open_meteo.by_heading(document, "hourly", headings, name).reindex(columns=list(headings))
    return hours.assign(date=pd.DatetimeIndex(hours.index).floor("D"))


def _first_unfinished(holding: periods.Holding, wanted: periods.Period) -> date:
    """The short leads of the last week held were still to come, unless no later issue day is wanted."""
    _, last = holding.span(wanted) or wanted
    return last + DAY if last == wanted[1] else last - (max(LEADS) - 1) * DAY


def _place(lake: Lake, site: Site) -> Place:
    """The reanalysis' cell. What sets the station apart from it goes with the forecast's bias."""
    try:
        return Place.own(site) if _runs_at_own_point(lake, site) else grid_cell(lake, site)
    except RivertempError as error:
        raise RivertempError(f"station {site.station}: {ARCHIVE.explain(error)}") from None


def _runs_at_own_point(lake: Lake, site: Site) -> list[RawFile]:
    """Those that a lake holds from before stations shared cells. They are noted by their first day."""
    for years in 1, 2:
        first = date(today(site).year - years, 1, 2)
        if noted := lake.pinned(f"{NOTES}/open_meteo/{Place.own(site).subject('runs')}_{first}.json"):
            return [RawFile(**file) for file in noted]
    return []
