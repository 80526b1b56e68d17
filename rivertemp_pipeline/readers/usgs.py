"""Files saved from USGS: RDB tables, and the JSON of the legacy water services."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rivertemp_pipeline.readers.delimited import grid_of_text
from rivertemp_pipeline.readers.errors import UnrecognisedError
from rivertemp_pipeline.readers.grids import Grid, grid_of_rows
from rivertemp_pipeline.readers.headings import USUAL, Meaning, meaning_of
from rivertemp_pipeline.readers.records import station_key
from rivertemp_pipeline.readers.units import unit_named
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER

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
_RDB_HEADER = re.compile(rb"^agency_cd\tsite_no\t", re.M)


def usgs_meaning(heading: str) -> Meaning | None:
    """The usual vocabulary, and USGS's codes for parameter and statistic."""
    series = _SERIES.fullmatch(heading)
    if series and series[2] not in _PARAMETERS and series[3] in _PARAMETERS:  # a series id of five digits
        return usgs_meaning(f"ts{heading}")
    if not series or series[2] not in _PARAMETERS:
        return meaning_of(heading)
    variable, unit = _PARAMETERS[series[2]]
    extreme = _STATISTICS.get((series[3] or "").lower())
    name = (
        variable.replace("_temp_c", f"_temp{extreme}_c") if "_temp_" in variable else variable + str(extreme)
    )
    if name not in VARIABLES:
        return None
    return Meaning(name, unit_named(unit, name), USUAL, (series[1] or "").removeprefix("ts"))


def is_rdb(text: bytes) -> bool:
    return text.startswith((b"#", b"agency_cd")) and bool(_RDB_HEADER.search(text, 0, 2**22))


def grids_of_rdb(text: bytes, name: str, station: str | None) -> Iterator[Grid]:
    """One for each site, since each has a header and columns of its own."""
    starts = [header.start() for header in _RDB_HEADER.finditer(text)]
    blocks, line = [], 1
    for before, start, end in zip([0, *starts], starts, [*starts[1:], len(text)], strict=False):
        line += text.count(b"\n", before, start)
        site = re.compile(rb"^[A-Z]+\t(\w+)\t", re.M).search(text, start, end)
        blocks.append((site[1].decode() if site else "", text[start:end], line))
    wanted = [block for block in blocks if station and station_key(block[0]) == station_key(station)]
    for _, block, line in wanted or [block for block in blocks if block[0]] or blocks:
        yield grid_of_text(block.replace(b"\tCST\t", b"\t-06:00\t"), name, line)


def grids_of_json(document: Any, name: str, station: str | None) -> Iterator[Grid]:
    """Each site's series side by side, under the headings that RDB would give them."""
    sites: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    try:
        for site, heading, time, value in _observations(document):
            if (meaning := usgs_meaning(heading)) and meaning.kind in VARIABLES:
                sites[site][time][heading] = "" if value is None else str(value)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise UnrecognisedError(
            f"{name} is JSON, but not from USGS or Open-Meteo; save it as a table"
        ) from None
    if not sites:
        raise UnrecognisedError(f"{name} holds no temperature or discharge; check the site and the period")
    wanted = [site for site in sites if station and station_key(site) == station_key(station)]
    for site in wanted or sites:
        headings = sorted({heading for values in sites[site].values() for heading in values})
        rows = [[site, time, *(values.get(h, "") for h in headings)] for time, values in sites[site].items()]
        yield grid_of_rows(name, [["site_no", "datetime", *headings], *rows])


def _observations(reply: Any) -> Iterator[tuple[str, str, str, object]]:
    for series in reply["value"]["timeSeries"]:
        _, site, *codes = series["name"].split(":")
        for sensor in series["values"]:
            heading = "_".join([str(sensor["method"][0]["methodID"]), *codes])
            for row in sensor["value"]:
                estimated = codes[0] in ("00010", "00011") and "e" in row.get("qualifiers", ())
                yield site, heading, row["dateTime"], None if estimated else row["value"]
