"""Time zones: those that a file states, and turning a local clock into UTC."""

import functools
import re
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Times = NDArray[np.datetime64]
_DAY_US = 86_400_000_000
# Hours east of UTC. CST is left out, since it is China's as well as Chicago's.
_ABBREVIATIONS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
    "BRT": -3,
    "BRST": -2,
    "CET": 1,
    "CEST": 2,
}
# HOBOconnect writes both names when its stamps follow daylight saving.
_PAIRS = {
    "EST/EDT": "America/New_York",
    "CST/CDT": "America/Chicago",
    "MST/MDT": "America/Denver",
    "PST/PDT": "America/Los_Angeles",
    "AKST/AKDT": "America/Anchorage",
    "CET/CEST": "Europe/Paris",
}
_zone_names = functools.cache(available_timezones)
_OFFSET = r"([-+])\s*(\d\d?)(?::?([0-5]\d))?"


def offset_of(text: str) -> int | None:
    """Minutes east of UTC, from `-03:00`, `GMT-3` or `EST`."""
    text = text.strip("() ").upper().replace("−", "-")
    if (match := re.fullmatch(rf"(?:UTC|GMT)?\s*{_OFFSET}", text)) and int(match[2]) <= 14:
        return (int(match[2]) * 60 + int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    return _ABBREVIATIONS[text] * 60 if text in _ABBREVIATIONS else None


def zone_in(heading: str, near: str | None = None) -> int | str | None:
    """The offset in minutes, or the zone's name, that a heading such as `Date Time, GMT-05:00` states.

    The zone `near` says what an abbreviation of its own, such as CST, stands for.
    """
    if (name := re.search(r"[A-Z][a-z]+/[\w/+-]+", heading)) and name[0] in _zone_names():
        return name[0]
    text = heading.upper().replace("_", " ").replace("−", "-")
    for pair, zone in _PAIRS.items():
        if all(name in text for name in pair.split("/")):
            return zone
    seasons = (datetime(2025, month, 1, tzinfo=ZoneInfo(near)) for month in (1, 7) if near)
    own = {day.tzname(): day.utcoffset() or timedelta() for day in seasons}
    if (
        len(found := [word for word in re.findall("[A-Z]+", text) if word in own.keys() - _ABBREVIATIONS])
        == 1
    ):
        return own[found[0]] // timedelta(minutes=1)
    side = np.sign(sum(own.values(), timedelta()).total_seconds())
    if side and (unsigned := re.search(r"GMT[ .](\d\d)[ .]00", text)):  # what R makes of `GMT-05:00`
        return int(side) * int(unsigned[1]) * 60
    names = "|".join(name for name in _ABBREVIATIONS if name != "Z")
    match = re.search(rf"(?:UTC|GMT)\s*{_OFFSET}|(?<![A-Z])(?:{names})\b(?! ?\d)|UTC$", text)
    return offset_of(match[0]) if match else None


def zone_name(zone: int | str | None) -> str | None:
    """The IANA name of a local zone that a file states. The `Etc` names have their sign reversed."""
    if isinstance(zone, int):
        return f"Etc/GMT{-zone // 60:+}" if zone and zone % 60 == 0 else None
    return zone


def to_utc(wall: Times, zone: str, series: list[pd.Series]) -> Times:
    """NaT for a time that the zone skips. The rows' order tells the two passes of a repeated hour apart.

    `series` are the columns, such as station and probe, that tell one run of readings from another.
    """
    first, offsets = _steady_offsets(wall, zone)
    if (offsets == offsets[0]).all():
        return wall - offsets[0] if offsets[0] else wall
    utc = wall - offsets.take((wall.view(np.int64) - first.astype(np.int64)) // _DAY_US, mode="clip")
    rows = np.flatnonzero(np.isnat(utc) & ~np.isnat(wall))  # on the days when clocks change
    utc[rows] = _localised(wall[rows], zone, "NaT")
    rows = rows[np.isnat(utc[rows])]
    if len(rows):
        newest_first = np.count_nonzero(wall[1:] < wall[:-1]) > np.count_nonzero(wall[1:] > wall[:-1])
        rows = rows[::-1] if newest_first else rows
        times = pd.Series(wall[rows])
        runs = [times.dt.normalize(), *(column.iloc[rows].factorize()[0] for column in series)]
        stepped_back = times <= times.groupby(runs).shift()
        utc[rows] = _localised(wall[rows], zone, ~stepped_back.groupby(runs).cummax().to_numpy())
    return utc


def extent(wall: Times) -> tuple[pd.Timestamp, ...]:
    """The earliest and the latest, if there are any. As integers they are found several times faster."""
    ticks = wall.view(np.int64)
    ticks = ticks[~np.isnat(wall)] if len(ticks) and ticks.min() == pd.NaT.value else ticks
    return tuple(pd.Timestamp(end, unit="us") for end in (ticks.min(), ticks.max())) if len(ticks) else ()


def _localised(wall: Times, zone: str, first_pass: NDArray[np.bool_] | Literal["NaT"]) -> Times:
    return pd.DatetimeIndex(wall).tz_localize(zone, first_pass, "NaT").tz_convert(None).to_numpy()


def _steady_offsets(wall: Times, zone: str) -> tuple[np.datetime64, NDArray[np.timedelta64]]:
    """The first day, and from it each day's offset, NaT where it changes: far quicker than row by row."""
    first, last = extent(wall)
    midnights = pd.date_range(first.normalize(), last + pd.Timedelta(days=1), unit="us").to_numpy()
    offsets = midnights - _localised(midnights, zone, "NaT")
    return midnights[0], np.where(offsets[:-1] == offsets[1:], offsets[:-1], np.timedelta64("NaT", "us"))
