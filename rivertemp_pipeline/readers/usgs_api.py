"""A reply of the `daily` collection of the USGS Water Data OGC API."""

from collections import Counter
from collections.abc import Collection
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.numbers import is_number
from rivertemp_pipeline.readers.units import convert, unit_named
from rivertemp_pipeline.schemas import DISCHARGE, WATER

SERIES = {  # by parameter and statistic
    ("00010", "00003"): WATER,
    ("00010", "00002"): "water_temp_min_c",
    ("00010", "00001"): "water_temp_max_c",
    ("00060", "00003"): DISCHARGE,
}
INSTANTANEOUS, NO_VALUE, _LABELS = "00011", -999_999, ("station", "probe", "fault")


class Statement(NamedTuple):
    day: str
    variable: str
    probe: str
    station: str
    fault: str
    value: float  # in our unit


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("features"), list)


def read(document: Any, name: str, series: Collection[str] = ()) -> pd.DataFrame:
    """A row for each day and series. `series` chooses among sensors, for the variables that they measure."""
    rows = statements(document, name)
    chosen, present = {row.variable for row in rows if row.probe in series}, {row.variable for row in rows}
    rows = [row for row in rows if row.probe in series or row.variable not in chosen]
    columns: dict[str, Any] = {"date": np.array([row.day for row in rows], "datetime64[us]")}
    columns |= {x: pd.array([getattr(row, x) or None for row in rows], "str") for x in _LABELS}
    counts, notes = Counter((row[:2], row.station) for row in rows), []
    for variable in (variable for variable in SERIES.values() if variable in present):
        columns[variable] = np.array([row.value if row.variable == variable else np.nan for row in rows])
        if shared := {x.probe for x in rows if x.variable == variable and counts[x[:2], x.station] > 1}:
            problem = f"{variable} has several series on the same days ({listed(sorted(shared))})"
            notes.append(f"{problem}; their median is taken unless the source's `series` names one")
    (frame := pd.DataFrame(columns)).attrs["notes"] = notes
    return frame


def statements(document: Any, name: str) -> list[Statement]:
    """The values in order. A daily round reads many small files, for which a frame would cost the most."""
    try:
        features = [feature["properties"] for feature in document["features"]]
        variables = (SERIES.get((each["parameter_code"], each["statistic_id"])) for each in features)
        rows = [_statement(each, x, name) for each, x in zip(features, variables, strict=True) if x]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise RivertempError(f"{name} is not a reply of the USGS `daily` collection") from None
    if not rows and any(each["statistic_id"] == INSTANTANEOUS for each in features):
        raise RivertempError(f"{name} holds instantaneous values; save the `daily` collection, or RDB")
    return sorted(rows, key=lambda row: row[:3])


def _statement(feature: Any, variable: str, name: str) -> Statement:
    if not (unit := unit_named(spelt := str(feature["unit_of_measure"]), variable)):
        raise RivertempError(f"{name} gives {variable} in the unknown unit {quoted(spelt)}")
    is_given = is_number(text := str(feature["value"])) and float(text) != NO_VALUE
    value = float(convert(np.array(float(text)), unit)) if is_given else np.nan
    codes = "+".join(feature.get("qualifier") or ()).lower()
    # An estimated discharge is the agency's record. An estimated temperature must not be scored as observed.
    fault = codes if not is_given or (variable != DISCHARGE and "estimated" in codes) else ""
    day, site = date.fromisoformat(feature["time"]), feature["monitoring_location_id"].removeprefix("USGS-")
    return Statement(str(day), variable, str(feature.get("time_series_id") or ""), site, fault, value)
