"""Time zones: those that a file states, and turning a local clock into UTC."""

import functools
import re
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Times = NDArray[np.datetime64]
# Left out are the names with several meanings, such as CST: China's as well as Chicago's.
_HOURS_EAST = (
    "HST -10 AKST -9 AKDT -8 PST -8 PDT -7 MST -7 MDT -6 CDT -5 EST -5 EDT -4 NST -3.5 ADT -3 BRT -3 "
    "NDT -2.5 BRST -2 Z 0 UTC 0 GMT 0 WET 0 WEST 1 CET 1 MEZ 1 CEST 2 MESZ 2 EET 2 SAST 2 EEST 3 MSK 3 "
    "AWST 8 JST 9 KST 9 ACST 9.5 AEST 10 ACDT 10.5 AEDT 11 NZST 12 NZDT 13"
)
_ABBREVIATIONS = {name: float(hours) for name, hours in re.findall(r"(\w+) (\S+)", _HOURS_EAST)}
# HOBOconnect writes both names of one of these zones, such as EST/EDT, when it follows daylight saving.
_SEASONAL = [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage")]
_SEASONAL += ["America/Halifax", "America/St_Johns", "Europe/London", "Europe/Paris", "Australia/Sydney"]
_zone_names = functools.cache(available_timezones)
# A `Standard Time` is left out: Windows calls a zone so all the year round.
_DAYLIGHT = re.compile(r"(?<!AUSTRALIAN )(?=PACIFIC|MOUNTAIN|CENTRAL|EASTERN|ATLANTIC)(\w)\w+ DAYLIGHT TIME")
_OFFSET = r"([-+])\s*(\d\d?)(?::?([0-5]\d))?"


def offset_of(text: str) -> int | None:
    """Minutes east of UTC, from `-03:00`, `GMT-3` or `EST`."""
    text = text.strip("() ").upper().replace("−", "-")
    if (match := re.fullmatch(rf"(?:UTC|GMT)?\s*{_OFFSET}", text)) and int(match[2]) <= 14:
        return (int(match[2]) * 60 + int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    return round(_ABBREVIATIONS[text] * 60) if text in _ABBREVIATIONS else None


def _named(minutes: int) -> str:
    return f"UTC{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def _seasons(zone: str) -> dict[str, int]:
    """The zone's abbreviations, each with its minutes east of UTC."""
    days = (datetime(2025, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7))
    return {f"{day:%Z}": offset_of(f"{day:%z}") or 0 for day in days}


def zone_in(heading: str, near: str | None = None) -> str | None:
    """The zone, or the offset as `UTC-05:00`, that a heading such as `Date Time, GMT-05:00` states.

    The zone `near` says what an abbreviation of its own, such as CST, stands for.
    """
    if (name := re.search(r"[A-Z][a-z]+/[\w/+-]+", heading)) and name[0] in _zone_names():
        return name[0]
    text = _DAYLIGHT.sub(r"\1DT", heading.upper().replace("_", " ").replace("−", "-"))
    words = re.findall("[A-Z]+", text.replace("MEZ", "CET").replace("MESZ", "CEST"))
    if pair := next((zone for zone in _SEASONAL if _seasons(zone).keys() <= set(words)), None):
        return pair
    own = _seasons(near) if near else {}
    own |= {"LST": min(own.values())} if own else {}  # local standard time
    if len(found := [word for word in words if word in own.keys() - _ABBREVIATIONS]) == 1:
        return _named(own[found[0]])
    side = np.sign(sum(own.values()))
    if side and (unsigned := re.search(r"GMT[ .](\d\d)[ .]00", text)):  # what R makes of `GMT-05:00`
        return _named(int(side) * int(unsigned[1]) * 60)
    names = "|".join(name for name in _ABBREVIATIONS if name not in ("Z", "WET", "WEST"))  # these are words
    match = re.search(rf"(?:UTC|GMT)\s*{_OFFSET}|(?<![A-Z])(?:{names})\b(?! ?\d)|UTC$|\(WES?T\)", text)
    return _named(minutes) if match and (minutes := offset_of(match[0])) is not None else None


def offset_in(cell: str, near: str | None) -> int | None:
    """Of a cell in a column of zones, which may also be a number of hours, or an abbreviation of `near`."""
    if re.fullmatch(r"[-+]?(?:\d|1[0-4])(?:\.\d+)?", cell):
        return round(float(cell) * 60)
    return _seasons(near).get(cell, offset_of(cell)) if near else offset_of(cell)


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
