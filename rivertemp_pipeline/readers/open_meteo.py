"""A reply of Open-Meteo's archive, forecast or previous runs: parallel arrays and their units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import UnrecognisedError, quoted
from rivertemp_pipeline.readers.units import convert, unit_named
from rivertemp_pipeline.schemas import AIR

# Ten, since a request for more counts as several. ET0 is left out: it is not a measured evaporation.
DAILY = {
    "temperature_2m_mean": AIR,
    "temperature_2m_min": "air_temp_min_c",
    "temperature_2m_max": "air_temp_max_c",
    "dew_point_2m_mean": "dew_point_c",
    "relative_humidity_2m_mean": "humidity_pct",
    "wind_speed_10m_mean": "wind_speed_ms",
    "precipitation_sum": "precipitation_mm",
    "shortwave_radiation_sum": "shortwave_wm2",
    "sunshine_duration": "sunshine_h",
    "cloud_cover_mean": "cloud_cover_pct",
}
HOURLY = {
    "temperature_2m": AIR,
    "dew_point_2m": "dew_point_c",
    "relative_humidity_2m": "humidity_pct",
    "wind_speed_10m": "wind_speed_ms",
    "precipitation": "precipitation_mm",
    "shortwave_radiation": "shortwave_wm2",
    "sunshine_duration": "sunshine_h",
    "cloud_cover": "cloud_cover_pct",
}
OF_THE_HOUR_BEFORE = ("precipitation_mm", "shortwave_wm2", "sunshine_h")
SPELLINGS = {"MJ/m²": "MJ/m2/d", "mp/h": "mph"}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and any({x, f"{x}_units"} <= set(document) for x in ("daily", "hourly"))


def read(document: Any, name: str) -> pd.DataFrame:
    """The daily values or the hourly ones, whichever hold more of our variables."""
    days = by_heading(document, "daily", DAILY, name).rename(columns=DAILY)
    hours = by_heading(document, "hourly", HOURLY, name) if "hourly" in document else pd.DataFrame()
    if days.shape[1] == hours.shape[1] == 0:
        raise UnrecognisedError(f"{name} is a reply of Open-Meteo with none of the variables that are read")
    if days.shape[1] >= hours.shape[1]:
        return days.reset_index(names="date")
    # The whole reply has one offset, even across a change of the clocks.
    if not isinstance(offset := document.get("utc_offset_seconds"), int | float) or not abs(offset) < 86_400:
        raise RivertempError(f"{name} has no utc_offset_seconds for its hours; save the whole reply")
    hours = hours.rename(columns=HOURLY).shift(freq=pd.Timedelta(seconds=-offset)).tz_localize("UTC")
    spans = hours.filter(OF_THE_HOUR_BEFORE)
    parts = hours.drop(columns=spans.columns), spans.shift(freq="-30min")
    return pd.concat(parts).dropna(how="all").sort_index().reset_index(names="time")


def by_heading(document: Any, block: str, variables: Mapping[str, str], name: str) -> pd.DataFrame:
    """One block in our units, by its own stamps and headings. `variables` gives our name for each."""
    given = document.get(block, {"time": []})
    try:
        stamps = pd.to_datetime(given["time"], format="ISO8601").as_unit("us")
        columns = {}
        for heading, variable in variables.items():
            if heading in given:
                values = np.array(given[heading], dtype=float).reshape(len(stamps))
                spelt = document[f"{block}_units"][heading]
                unit = unit_named(SPELLINGS.get(spelt, spelt), variable)
                if unit is None and not np.isnan(values).all():  # what a model lacks has no unit
                    raise RivertempError(f"{name} gives {heading} in the unknown unit {quoted(spelt)}")
                columns[heading] = convert(values, unit) if unit else values
        return pd.DataFrame(columns, index=stamps).dropna(how="all")
    except (KeyError, TypeError, ValueError, AttributeError):
        raise RivertempError(f"{name} is not a whole reply of Open-Meteo with ISO 8601 times") from None
