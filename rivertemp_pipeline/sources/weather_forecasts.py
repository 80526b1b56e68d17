"""Open-Meteo's forecasts: today's, and those of past days as they stood then."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import open_meteo
from rivertemp_pipeline.schemas import AIR, VARIABLES
from rivertemp_pipeline.sources import periods
from rivertemp_pipeline.sources.download import DAY, today
from rivertemp_pipeline.sources.open_meteo import ask, ask_period, subject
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


@dataclass(frozen=True)
class Weather:
    days: pd.DataFrame
    files: Sequence[RawFile]
    warnings: Sequence[str] = ()


def current_forecast(lake: Lake, site: Site) -> Weather:
    """Daily weather by `date`, from two weeks ago to a week after today. No old forecast stands in for it."""
    site = located(lake, site)
    wanted = {"daily": ",".join(open_meteo.DAILY), "past_days": PAST_DAYS, "forecast_days": max(LEADS) + 1}
    name = f"{subject('forecast', site)}_{today(site)}.json"
    try:
        reply = ask(lake, FORECAST, site, wanted)
        days = read_forecast(reply.data, "its reply")
    except RivertempError as error:
        raise RivertempError(f"station {site.station}: {FORECAST.explain(error)}") from None
    return Weather(days, [RawFile(name, lake.keep(reply.data, name, reply.origin).path, reply.origin)])


def read_forecast(data: bytes, name: str) -> pd.DataFrame:
    return open_meteo.read(json.loads(data), name).set_index("date")


def previous_runs(lake: Lake, site: Site, first: date, last: date) -> Weather:
    """By (issued, lead), for the issue days `first` to `last`: what had been forecast by that day's end."""
    site = located(lake, site)
    # The runs of a day that is not over are still to come, so no later issue day is given.
    last = min(last, today(site) - DAY)
    wanted = max(first + DAY, FIRST_RUN), last + max(LEADS) * DAY
    if first > last or wanted[0] > wanted[1]:
        return Weather(read_previous_runs(lake, []), [])
    headings = [f"{heading}_previous_day{lead}" for heading in open_meteo.HOURLY for lead in LEADS]
    pages = partial(ask_period, lake, PREVIOUS_RUNS, site, {"hourly": ",".join(headings)})
    series = periods.Series(PREVIOUS_RUNS, subject("runs", site), pages, _runs)
    note = f"{NOTES}/open_meteo/{series.subject}_{wanted[0]}.json"
    held = [RawFile(**file) for file in lake.pinned(note) or ()]
    collected = periods.refresh(lake, site, series, wanted, held)
    lake.put(note, to_json([asdict(file) for file in collected.files]))
    days = read_previous_runs(lake, collected.files)
    issued = days.index.get_level_values("issued")
    asked = (issued >= pd.Timestamp(first)) & (issued <= pd.Timestamp(last))
    return Weather(days[asked], collected.files, collected.warnings)


def read_previous_runs(lake: Lake, files: Sequence[RawFile]) -> pd.DataFrame:
    parts = [periods.within(_runs(json.loads(lake.read(f.path)), f.name), f.name) for f in files]
    rows = pd.concat(parts or [_runs({}, "")])
    issued = (rows["date"] - pd.to_timedelta(rows["lead"], unit="D")).dt.as_unit("us")
    return rows.assign(issued=issued).drop(columns="date").set_index(["issued", "lead"]).sort_index()


def _runs(document: Any, name: str) -> pd.DataFrame:
    """A row for each target day and lead. `_previous_dayN` was forecast at least N × 24 h before its hour."""
    parts = []
    for lead in LEADS:
        variables = {f"{heading}_previous_day{lead}": ours for heading, ours in open_meteo.HOURLY.items()}
        hours = open_meteo.arrays(document, "hourly", variables, name)
        by_day = hours.reindex(columns=list(variables.values())).groupby(
            pd.DatetimeIndex(hours.index).floor("D")
        )
        days = by_day.agg({variable: VARIABLES[variable].daily for variable in variables.values()})
        days = days.assign(air_temp_min_c=by_day[AIR].min(), air_temp_max_c=by_day[AIR].max())
        counts = by_day.count()
        whole = counts.assign(air_temp_min_c=counts[AIR], air_temp_max_c=counts[AIR]) == 24
        parts.append(days.where(whole).dropna(how="all").reset_index(names="date").assign(lead=lead))
    return pd.concat(parts)
