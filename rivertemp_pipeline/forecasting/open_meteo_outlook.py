"""Open-Meteo as the supplier of an outlook."""

from collections.abc import Collection

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.weather import LEADS, Outlook
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import AIR, WEATHER
from rivertemp_pipeline.sources import weather_forecasts
from rivertemp_pipeline.sources.protocol import RawFile, Site
from rivertemp_pipeline.windows import DAY

RUNS_SPAN = 365 * DAY  # of earlier forecasts


def open_meteo_outlook(
    lake: Lake,
    site: Site,
    days: pd.DataFrame,
    today: pd.Timestamp,
    replayed: bool,
    used: Collection[str] = WEATHER,
) -> tuple[Outlook, list[RawFile]]:
    """The weather forecast that stood on `today`, and the replies. `days` holds what was observed by then.

    Earlier forecasts are charged for by the variable, so only those of the `used` weather are asked for.
    """
    eve, recorded = today - DAY, [name for name in WEATHER if name in days or name == AIR]
    inputs = [name for name in recorded if name in used or name == AIR]
    current = None if replayed else weather_forecasts.current_forecast(lake, site, recorded)
    previous = weather_forecasts.previous_runs(lake, site, (eve - RUNS_SPAN).date(), eve.date(), inputs)
    runs = previous.days.filter(inputs)
    ahead = _as_it_stood(runs, eve) if current is None else current.days
    week = ahead.reindex(index=pd.date_range(today, periods=len(LEADS)), columns=inputs)
    if not week[AIR].count():
        raise RivertempError(f"Open-Meteo's forecast has no usable {AIR} from {today:%Y-%m-%d} on")
    notes = list(previous.warnings)
    if absent := [name for name in inputs if days[name].count() and not week[name].count()]:
        notes.append(
            f"Open-Meteo forecasts no {' or '.join(absent)}, so a model that reads it must estimate it"
        )
    ahead = ahead.assign(lead=(pd.DatetimeIndex(ahead.index) - eve).days)
    return Outlook(ahead, runs, notes=notes), [*previous.files, *(current.files if current else ())]


def _as_it_stood(runs: pd.DataFrame, eve: pd.Timestamp) -> pd.DataFrame:
    """By date, each day's latest forecast that had been made by the end of `eve`."""
    rows = runs.reset_index()
    rows["date"] = pd.to_datetime(rows["issued"]) + pd.to_timedelta(rows["lead"], unit="D")
    recent = (rows["lead"] == 1) & (rows["date"] >= eve - weather_forecasts.PAST_DAYS * DAY)
    return rows[recent | (rows["issued"] == eve)].set_index("date").sort_index()[runs.columns]
