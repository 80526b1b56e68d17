"""Time zones: those that a file states, and turning a local clock into UTC."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Hours east of UTC. CST is left out, since it is China's as well as Chicago's.
_ABBREVIATIONS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8},
    **{"PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "BRST": -2, "CET": 1, "CEST": 2},
}
# HOBOconnect writes both names when its stamps follow daylight saving.
_PAIRS = {
    **{"EST/EDT": "America/New_York", "CST/CDT": "America/Chicago", "MST/MDT": "America/Denver"},
    **{"PST/PDT": "America/Los_Angeles", "AKST/AKDT": "America/Anchorage", "CET/CEST": "Europe/Paris"},
}
_OFFSET = r"([-+])\s*(\d\d?)(?::?([0-5]\d))?"


def offset_of(text: str) -> int | None:
    """Minutes east of UTC, from `-03:00`, `GMT-3` or `EST`."""
    text = text.strip("() ").upper().replace("−", "-")
    if (match := re.fullmatch(rf"(?:UTC|GMT)?\s*{_OFFSET}", text)) and int(match[2]) <= 14:
        return (int(match[2]) * 60 + int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    return _ABBREVIATIONS[text] * 60 if text in _ABBREVIATIONS else None


def zone_in(heading: str) -> int | str | None:
    """The offset in minutes, or the zone's name, that a heading such as `Date Time, GMT-05:00` states."""
    text = heading.upper().replace("_", " ").replace("−", "-")
    for pair, zone in _PAIRS.items():
        if all(name in text for name in pair.split("/")):
            return zone
    names = "|".join(name for name in _ABBREVIATIONS if name != "Z")
    match = re.search(rf"(?:UTC|GMT)\s*{_OFFSET}|(?<![A-Z])(?:{names})\b|UTC$", text)
    return offset_of(match[0]) if match else None


def zone_name(zone: int | str | None) -> str | None:
    """The IANA name of a local zone that a file states. The `Etc` names have their sign reversed."""
    if isinstance(zone, int):
        return f"Etc/GMT{-zone // 60:+}" if zone and zone % 60 == 0 else None
    return zone


def to_utc(wall: NDArray[np.datetime64], zone: str, series: list[pd.Series]) -> NDArray[np.datetime64]:
    """NaT for a time that the zone skips. The order of the rows tells the two passes of a repeated hour apart.

    `series` are the columns, such as station and probe, that tell one run of readings from another.
    """
    clock = pd.DatetimeIndex(wall, copy=False)
    utc = clock.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None).to_numpy(copy=True)
    rows = np.flatnonzero(np.isnat(utc) & ~np.isnat(wall))
    if len(rows):
        newest_first = np.count_nonzero(wall[1:] < wall[:-1]) > np.count_nonzero(wall[1:] > wall[:-1])
        rows = rows[::-1] if newest_first else rows
        times = pd.Series(wall[rows])
        runs = [times.dt.normalize(), *(column.iloc[rows].fillna("").to_numpy() for column in series)]
        stepped_back = times <= times.groupby(runs).shift()
        first_pass = ~stepped_back.groupby(runs).cummax().to_numpy()
        utc[rows] = clock[rows].tz_localize(zone, ambiguous=first_pass, nonexistent="NaT").tz_convert(None)
    return utc
