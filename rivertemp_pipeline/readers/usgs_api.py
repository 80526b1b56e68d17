"""A reply of the `daily` collection of the USGS Water Data OGC API."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.units import convert, unit_named
from rivertemp_pipeline.schemas import DISCHARGE, WATER

SERIES = {  # by parameter and statistic
    ("00010", "00003"): WATER,
    ("00010", "00002"): "water_temp_min_c",
    ("00010", "00001"): "water_temp_max_c",
    ("00060", "00003"): DISCHARGE,
}
INSTANTANEOUS = "00011"
NO_VALUE = -999_999


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("features"), list)


def read(document: Any, name: str, series: Collection[str] = ()) -> pd.DataFrame:
    """A row for each day and series. `series` chooses among sensors, for the variables that they measure."""
    rows = statements(document, name)
    for variable in rows["variable"][rows["probe"].isin(series)].unique():
        rows = rows[rows["probe"].isin(series) | (rows["variable"] != variable)]
    variables = [variable for variable in SERIES.values() if (rows["variable"] == variable).any()]
    values = {variable: rows["value"].where(rows["variable"] == variable) for variable in variables}
    frame = rows[["date", "station", "probe", "fault"]].assign(**values).reset_index(drop=True)
    shared = rows[rows.duplicated(["date", "station", "variable"], keep=False)]
    frame.attrs["notes"] = [
        f"{variable} has several series on the same days ({listed(sorted(set(probes)))}); "
        "their median is taken unless the source's `series` names one"
        for variable, probes in shared.groupby("variable")["probe"]
    ]
    return frame


def statements(document: Any, name: str) -> pd.DataFrame:
    """The same in long form, with whether each value is still provisional."""
    try:
        features = [feature["properties"] for feature in document["features"]]
        rows = pd.DataFrame(
            [
                (
                    each["time"],
                    each["monitoring_location_id"].removeprefix("USGS-"),
                    each.get("time_series_id"),
                    "+".join(each.get("qualifier") or ()).lower(),
                    variable,
                    each["value"],
                    each["unit_of_measure"],
                    each.get("approval_status") == "Provisional",
                )
                for each in features
                if (variable := SERIES.get((each["parameter_code"], each["statistic_id"])))
            ],
            columns=["date", "station", "probe", "fault", "variable", "value", "unit", "provisional"],
        ).astype({"station": "str", "probe": "str", "fault": "str", "provisional": bool})
        rows["date"] = pd.to_datetime(rows["date"], format="%Y-%m-%d").dt.as_unit("us")
        values = np.array(pd.to_numeric(rows["value"], errors="coerce"), dtype=float)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise RivertempError(f"{name} is not a reply of the USGS `daily` collection") from None
    if rows.empty and any(each["statistic_id"] == INSTANTANEOUS for each in features):
        raise RivertempError(f"{name} holds instantaneous values; save the `daily` collection, or RDB")
    values[values == NO_VALUE] = np.nan
    for variable, spelt in rows[["variable", "unit"]].drop_duplicates().itertuples(index=False):
        unit = unit_named(str(spelt), variable)
        if unit is None:
            raise RivertempError(f"{name} gives {variable} in the unknown unit {quoted(str(spelt))}")
        at = ((rows["variable"] == variable) & (rows["unit"] == spelt)).to_numpy()
        values[at] = convert(values[at], unit)
    # An estimated discharge is the agency's record. An estimated temperature must not be scored as observed.
    estimated = (rows["variable"] != DISCHARGE) & rows["fault"].str.contains("estimated")
    rows["fault"] = rows["fault"].where((np.isnan(values) & (rows["fault"] != "")) | estimated)
    return rows.assign(value=values).drop(columns="unit").sort_values(["date", "variable", "probe"])
