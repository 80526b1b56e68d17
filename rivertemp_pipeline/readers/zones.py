"""Time zones: those that a file states, and turning a local clock into UTC."""

import functools
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Times = NDArray[np.datetime64]
# Hours east of UTC. Left out are those with several meanings, such as CST: China's as well as Chicago's.
_ABBREVIATIONS = {
    name: hours
    for hours, names in {
        -10: "HST",
        -9: "AKST",
        -8: "PST AKDT",
        -7: "MST PDT",
        -6: "MDT",
        -5: "EST CDT",
        -4: "EDT",
        -3.5: "NST",
        -3: "ADT BRT",
        -2.5: "NDT",
        -2: "BRST",
        0: "Z UTC GMT WET",
        1: "CET MEZ WEST",
        2: "CEST MESZ EET SAST",
        3: "EEST MSK",
        8: "AWST",
        9: "JST KST",
        9.5: "ACST",
        10: "AEST",
        10.5: "ACDT",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}
# HOBOconnect writes both names when its stamps follow daylight saving.
_PAIRS = {
    "EST/EDT": "America/New_York",
    "CST/CDT": "America/Chicago",
    "MST/MDT": "America/Denver",
    "PST/PDT": "America/Los_Angeles",
    "AKST/AKDT": "America/Anchorage",
    "AST/ADT": "America/Halifax",
    "NST/NDT": "America/St_Johns",
    "GMT/BST": "Europe/London",
    "CET/CEST": "Europe/Paris",
    "MEZ/MESZ": "Europe/Berlin",
    "AEST/AEDT": "Australia/Sydney",
    "NZST/NZDT": "Pacific/Auckland",
}
_zone_names = functools.cache(available_timezones)
_OFFSET = r"([-+])\s*(\d\d?)(?::?([0-5]\d))?"


def offset_of(text: str) -> int | None:
    """Minutes east of UTC, from `-03:00`, `GMT-3` or `EST`."""
    text = text.strip("() ").upper().replace("−", "-")
    if (match := re.fullmatch(rf"(?:UTC|GMT)?\s*{_OFFSET}", text)) and int(match[2]) <= 14:
        return (int(match[2]) * 60 + int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    return round(_ABBREVIATIONS[text] * 60) if text in _ABBREVIATIONS else None


def _named(minutes: int | None) -> str | None:
    if minutes is None:
        return None
    return f"UTC{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def zone_in(heading: str, near: str | None = None) -> str | None:
    """The zone, or the offset as `UTC-05:00`, that a heading such as `Date Time, GMT-05:00` states.

    The zone `near` says what an abbreviation of its own, such as CST, stands for.
    """
    if (name := re.search(r"[A-Z][a-z]+/[\w/+-]+", heading)) and name[0] in _zone_names():
        return name[0]
    text = heading.upper().replace("_", " ").replace("−", "-")
    words = re.findall("[A-Z]+", text)
    if pair := next((zone for names, zone in _PAIRS.items() if set(names.split("/")) <= set(words)), None):
        return pair
    seasons = (datetime(2025, month, 1, tzinfo=ZoneInfo(near)) for month in (1, 7) if near)
    own = {day.tzname(): day.utcoffset() or timedelta() for day in seasons}
    if len(found := [word for word in words if word in own.keys() - _ABBREVIATIONS]) == 1:
        return _named(own[found[0]] // timedelta(minutes=1))
    side = np.sign(sum(own.values(), timedelta()).total_seconds())
    if side and (unsigned := re.search(r"GMT[ .](\d\d)[ .]00", text)):  # what R makes of `GMT-05:00`
        return _named(int(side) * int(unsigned[1]) * 60)
    names = "|".join(name for name in _ABBREVIATIONS if name not in ("Z", "WET", "WEST"))  # these are words
    match = re.search(rf"(?:UTC|GMT)\s*{_OFFSET}|(?<![A-Z])(?:{names})\b(?! ?\d)|UTC$|\(WES?T\)", text)
    return _named(offset_of(match[0])) if match else None


def zone_name(zone: str | None) -> str | None:
    """The IANA name of a local zone that a file states. The `Etc` names have their sign reversed."""
    if zone is None or (minutes := offset_of(zone)) is None:
        return zone
    return f"Etc/GMT{-minutes // 60:+}" if minutes and minutes % 60 == 0 else None


def to_utc(wall: Times, zone: str, series: Sequence[pd.Series] = ()) -> Times:
    """NaT for a time that the zone skips. The rows' order tells the two passes of a repeated hour apart.

    `series` are the columns, such as station and probe, that tell one run of readings from another.
    """
    if (minutes := offset_of(zone)) is not None:
        return wall - np.timedelta64(minutes, "m") if minutes else wall
    utc = np.array(pd.DatetimeIndex(wall).tz_localize(zone, "NaT", "NaT").tz_convert(None))
    if len(rows := np.flatnonzero(np.isnat(utc) & ~np.isnat(wall))):
        newest_first = np.count_nonzero(wall[1:] < wall[:-1]) > np.count_nonzero(wall[1:] > wall[:-1])
        rows = rows[::-1] if newest_first else rows
        times = pd.Series(wall[rows])
        runs = [times.dt.normalize(), *(column.iloc[rows].factorize()[0] for column in series)]
        first_pass = ~(times <= times.groupby(runs).shift()).groupby(runs).cummax().to_numpy()
        utc[rows] = pd.DatetimeIndex(times).tz_localize(zone, first_pass, "NaT").tz_convert(None)
    return utc
