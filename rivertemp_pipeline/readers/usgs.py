"""USGS's codes for a parameter and its statistic, and the JSON of its legacy water services."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rivertemp_pipeline.readers.errors import UnrecognisedError
from rivertemp_pipeline.readers.grids import Grid, grid_of_rows
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER

NO_SERIES = "holds no temperature or discharge; check the site and the period"
_PARAMETERS = {
    "00010": (WATER, "C"),
    "00011": (WATER, "F"),
    "00020": (AIR, "C"),
    "00021": (AIR, "F"),
    "00060": (DISCHARGE, "ft3/s"),
    "30208": (DISCHARGE, "m3/s"),
    "00045": ("precipitation_mm", "in"),
    "00035": ("wind_speed_ms", "mph"),
    "00052": ("humidity_pct", "%"),
}
_STATISTICS = {"": "", "00000": "", "00011": "", "00003": "", "00006": "", "mean": "", "sum": ""} | {
    **dict.fromkeys(("00001", "maximum"), "_max"),
    **dict.fromkeys(("00002", "minimum"), "_min"),
}
# `81559_00060_00003` in RDB; the agency's R and Python clients write `X_00060_00003` and `00060_Mean`.
_SERIES = re.compile(r"(?:(.{1,80}?)_)??(\d{5})(?:_(000\d\d|[a-z]{3,7}))?", re.I)


def usgs_series(heading: str) -> tuple[str, str, str] | None:
    """The variable, the unit and the series' id, if the heading is the code of a variable that is read."""
    series = _SERIES.fullmatch(heading)
    if series and series[2] not in _PARAMETERS and series[3] in _PARAMETERS:  # a series id of five digits
        return usgs_series(f"ts{heading}")
    if not series or series[2] not in _PARAMETERS:
        return None
    variable, unit = _PARAMETERS[series[2]]
    extreme = str(_STATISTICS.get((series[3] or "").lower()))
    name = variable.replace("_temp_c", f"_temp{extreme}_c") if "_temp_" in variable else variable + extreme
    return (name, unit, (series[1] or "").removeprefix("ts")) if name in VARIABLES else None


def grids_of_json(document: Any, name: str) -> Iterator[Grid]:
    """Each site's series side by side, under the headings that RDB would give them."""
    sites: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    try:
        for site, heading, time, value in _observations(document):
            if usgs_series(heading):
                sites[site][time][heading] = "" if value is None else str(value)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise UnrecognisedError(f"{name} is JSON, but not USGS's or Open-Meteo's; save it as CSV") from None
    if not sites:
        raise UnrecognisedError(f"{name} {NO_SERIES}")
    for site in sites:
        headings = sorted({heading for values in sites[site].values() for heading in values})
        rows = [[site, time, *(values.get(h, "") for h in headings)] for time, values in sites[site].items()]
        yield grid_of_rows(name, [["site_no", "datetime", *headings], *rows], header=0)


def _observations(reply: Any) -> Iterator[tuple[str, str, str, object]]:
    for series in reply["value"]["timeSeries"]:
        _, site, *codes = series["name"].split(":")
        for sensor in series["values"]:
            heading = "_".join([str(sensor["method"][0]["methodID"]), *codes])
            for row in sensor["value"]:
                estimated = codes[0] in ("00010", "00011") and "e" in row.get("qualifiers", ())
                yield site, heading, row["dateTime"], None if estimated else row["value"]
