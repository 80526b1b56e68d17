"""Joins a table's time columns into stamps, as a plan says, and turns those into UTC or local days."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.readers.grids import Table, distinct, mostly, respell
from rivertemp_pipeline.readers.options import PARTS, TIME_ROLES, ReadOptions
from rivertemp_pipeline.readers.stamps import CLOCK, StampCells, Stamps
from rivertemp_pipeline.readers.zones import offset_in, offset_of, to_utc

Roles = Mapping[str, int]  # the column of each role
PLAIN_CLOCK = re.compile(r"(\d{1,4}|\d{6})(?:\.0)? ?(?:h|hs|utc|z)?|0[.,]\d+", re.I)


def has_dates(roles: Roles) -> bool:
    return "date" in roles or set(PARTS[:3]) <= roles.keys() or {"year", "day_of_year"} <= roles.keys()


def stamp_cells(table: Table, roles: Roles, settings: ReadOptions) -> StampCells:
    """Each row's date and clock time, as one cell."""

    def joined() -> pa.ChunkedArray:
        times = _clock_text(table, roles) if roles.keys() & {"time", "hour"} else None
        if "date" in roles:
            text = table.columns[roles["date"]]
            text = text if times is None else respell(text, lambda day: re.sub(r"[T ]+0?0:00.*", "", day))
        elif set(PARTS[:3]) <= roles.keys():
            text = _join("-", [_padded(table, roles, part) for part in PARTS[:3]])
        elif has_dates(roles):
            ordinal = _join("-", [_padded(table, roles, x) for x in ("year", "day_of_year")]).to_pandas()
            days = pd.to_datetime(ordinal, format="%Y-%j", errors="coerce").dt.strftime("%Y-%m-%d")
            text = pa.table({"day": days.where(days.str[:4] == ordinal.str[:4], ordinal)})[0].cast("string")
        else:
            text = pa.chunked_array([pa.repeat(str(settings.first_day), len(table.lines))])
        halves = [table.columns[roles["am_pm"]]] if "am_pm" in roles else []
        return _join(" ", [text, *([] if times is None else [times]), *halves])

    return table.once(("cells", *map(roles.get, TIME_ROLES)), lambda: StampCells(joined()))


def read_stamps(table: Table, roles: Roles, settings: ReadOptions) -> Stamps:
    def read() -> Stamps:
        wall, offset = stamp_cells(table, roles, settings).read(*formats)
        if not has_dates(roles):  # a day begins where the clock falls back by over an hour
            wall, known = wall.copy(), np.flatnonzero(~np.isnat(wall))
            wall[known[1:]] += np.cumsum(np.diff(wall[known]) < np.timedelta64(-1, "h")).astype("m8[D]")
        if "zone" in roles:
            texts, index = distinct(table.columns[roles["zone"]])
            offsets = np.array(
                [offset_in(text, settings.timezone) for text in texts.to_pylist()], dtype=float
            )[index]
            offset = np.where(np.isnan(offset), offsets, offset)
        return Stamps(wall, offset)

    formats = (str(settings.date_format), settings.spreadsheet_order) if "date" in roles else ("ymd", None)
    return table.once(("stamps", *formats, *map(roles.get, TIME_ROLES)), read)


def _clock_text(table: Table, roles: Roles) -> pa.ChunkedArray:
    """As hh:mm:ss, from parts, from 0930 (which a spreadsheet turns into 930), from hours, or from 0.396."""
    role = "time" if "time" in roles else "hour"
    cells = table.columns[roles[role]]
    if mostly(table.sample(roles[role], 50), CLOCK.fullmatch):
        return cells
    if "minute" in roles:
        return _join(":", [_padded(table, roles, x) for x in (role, "minute", "second") if x in roles])
    digits = (PLAIN_CLOCK.fullmatch(text) for text in distinct(cells)[0].to_pylist())
    width = max((len(match[1] or "") for match in digits if match), default=2)

    def spell(text: str) -> str:
        if not (match := PLAIN_CLOCK.fullmatch(text)):
            return text
        if match[1] is None:
            minutes, seconds = divmod(round(float(text.replace(",", ".")) * 86400), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        clock = match[1].zfill(max(2, width + width % 2)).ljust(6, "0")
        return f"{clock[:2]}:{clock[2:4]}:{clock[4:]}{'Z' if text.upper().endswith(('UTC', 'Z')) else ''}"

    return respell(cells, spell)


def _padded(table: Table, roles: Roles, part: str) -> pa.ChunkedArray:
    return respell(table.columns[roles[part]], lambda text: text and re.sub(r"[.,]0+$", "", text).zfill(2))


def _join(separator: str, columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    texts = (column.cast(pa.string()) for column in columns)
    return pc.binary_join_element_wise(*texts, separator) if columns[1:] else columns[0]


def utc_times(table: Table, stamps: Stamps, zone: str, series: Sequence[pd.Series]) -> pd.Series:
    """A stamp's own offset comes first, and then the zone. `series` are as in `to_utc`."""
    wall, local = stamps.wall, np.isnan(stamps.offset)
    utc = to_utc(wall, zone, series) if local.any() else wall
    if not local.all() and (local.any() or np.any(stamps.offset)):
        utc = np.where(local, utc, wall - np.nan_to_num(stamps.offset).astype("timedelta64[m]"))
    if utc is not wall and (skipped := np.isnat(utc) & ~np.isnat(wall)).any():
        stamp = pd.Timestamp(wall[skipped.argmax()])
        before = (stamp - pd.Timedelta(days=1)).tz_localize(zone).utcoffset() or pd.Timedelta(0)
        hours = -round(before.total_seconds() / 3600)
        problem = f"{stamp} does not exist in {zone}, so this clock does not follow daylight saving"
        remedy = f"Etc/GMT{hours:+} if it was set in winter, or Etc/GMT{hours - 1:+} if in summer"
        raise table.error(skipped, f"{problem}. Give its fixed zone as `timezone`: {remedy}")
    return pd.Series(utc.view(np.int64), dtype="datetime64[us, UTC]", copy=False)


def local_dates(stamps: Stamps, settings: ReadOptions) -> pd.Series:
    """The day of each daily value. Local midnight written in UTC may fall on the day before."""
    wall = pd.DatetimeIndex(stamps.wall)
    in_utc = np.where(np.isnan(stamps.offset), offset_of(settings.clock or "") == 0, stamps.offset == 0)
    if settings.timezone and in_utc.all() and (wall > wall.normalize()).any():
        wall = wall.tz_localize("UTC").tz_convert(settings.timezone).tz_localize(None)
    return pd.Series((wall - pd.Timedelta(hours=int(settings.stamp_type == "day_ending"))).normalize())
