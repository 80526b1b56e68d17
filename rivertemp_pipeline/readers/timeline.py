"""Finds the columns that say when, and joins them into one stamp for each row."""

import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.columns import unrecognised
from rivertemp_pipeline.readers.errors import UnrecognisedError, quoted, setting
from rivertemp_pipeline.readers.grids import Sheet, distinct, mostly, respell
from rivertemp_pipeline.readers.headings import MAPPED, PARTS, Meaning, Meanings
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.stamps import (
    CLOCK,
    AmbiguousOrder,
    Stamps,
    full_year,
    looks_like_date,
    parse_stamps,
)
from rivertemp_pipeline.readers.zones import Times, offset_of, zone_in
from rivertemp_pipeline.schemas import VARIABLES

_STAMPS = ("stamp", "date", "time")
_PLAIN_CLOCK = re.compile(r"(\d{1,4}|\d{6})(?:\.0)? ?(?:h|hs|utc|z)?|0[.,]\d+", re.I)
_ZONE = re.compile(r"[(\[]?[A-Z]{3,4}(?: ?[-+][\d:]+)?[)\]]?")
_ZONE_LINE = re.compile(r"(?i)(?:time ?zone|fuso|\btimes (?:are|in)\b)(?!.*\bnot\b)(.*)")
_MONTH = re.compile(r"\d{4}[-/.]\d\d?|\d\d?[-/.]\d{4}|[a-zç]{3,9}\.?[-/ ]+(\d\d|\d{4})", re.I)


def coarse(name: str) -> RivertempError:
    return RivertempError(
        f"{name} holds monthly or yearly values, and daily or finer data are needed; "
        "export the daily or hourly series instead"
    )


def read_stamps(
    sheet: Sheet, meanings: Meanings, options: ReadOptions
) -> tuple[Stamps, pa.ChunkedArray, int | str | None]:
    """The stamps, the text that they came from, and the zone stated. Marks the columns used in `meanings`."""
    parts = {meaning.kind: column for column, meaning in reversed(meanings.items()) if meaning.kind in PARTS}
    dated = _date_column(sheet, meanings, by_content=not {"year", "day"} <= parts.keys())
    timed = dated is not None and mostly(sheet.sample(dated, 50), _has_clock)
    clock = None if timed else _clock_column(sheet, meanings, dated)
    times = None if clock is None else _clock_text(sheet, clock, parts)
    used = [column for column in (dated, clock) if column is not None]
    meanings.update({column: Meaning("stamp") for column in used})
    zone = _stated_zone(sheet, meanings, used, options.timezone)

    if dated is not None:
        text = sheet.columns[dated]
        text = text if times is None else respell(text, lambda day: re.sub(r"[T ]+0?0:00.*", "", day))
    elif {"year", "month", "day"} <= parts.keys():
        text = _join("-", [_padded(sheet, parts[part], part) for part in PARTS[:3]])
    elif {"year", "day_of_year"} <= parts.keys():
        text = respell(_join("-", [sheet.columns[parts[part]] for part in ("year", "day_of_year")]), _ordinal)
    elif times is not None and options.first_day:
        return _from_first_day(times, options), times, zone
    else:
        raise _undated(sheet, meanings, parts, times is not None)
    text = text if times is None else _join(" ", [text, times])
    for column in (column for column, meaning in meanings.items() if meaning.kind == "half_day"):
        text = _join(" ", [text, sheet.columns[column]])
    try:
        stamps = parse_stamps(text, options.day_first)
    except AmbiguousOrder as doubt:
        raise doubt.refusal(sheet.place(doubt.row), text[doubt.row].as_py()) from None
    return _with_zone_column(stamps, sheet, meanings), text, zone


def _stated_zone(sheet: Sheet, meanings: Meanings, used: list[int], near: str | None) -> int | str | None:
    """From the stamps' headings, their row of units, a column of one zone's name, or a line such as
    `Time zone: UTC`. The zone of any other time above the header, such as the export's, does not count."""
    statements = [" ".join(map(sheet.label, used))]
    statements += [row[i] for row in sheet.above for i in used if i < len(row) and _ZONE.fullmatch(row[i])]
    for column in (column for column, meaning in meanings.items() if meaning.kind == "zone"):
        names = set(sheet.sample(column))
        statements += [name for name in names if "/" in name and len(names) == 1]
    for row, below in itertools.pairwise([*sheet.above, []]):
        if "timezone" in row[1 : len(below)]:  # Open-Meteo's CSV has a row of keys over a row of values
            statements.append(below[row.index("timezone")])
        elif line := _ZONE_LINE.search(" ".join(row)):
            statements.append(line[1])
    return next((zone for text in statements if (zone := zone_in(text, near)) is not None), None)


def _has_clock(cell: str) -> bool:
    return bool(re.search(r"\d[:h]\d|^\d{9}|^\d{5}[.,]\d", cell)) and not re.search(
        r"[T ]0?0:00(:00)?$", cell
    )


def _date_column(sheet: Sheet, meanings: Meanings, by_content: bool) -> int | None:
    def holds_dates(column: int) -> bool:
        cells = sheet.sample(column, 30)
        if mostly(cells, looks_like_date) or (column in meanings and any(map(looks_like_date, cells))):
            return True
        if column not in meanings or not mostly(cells, re.compile(r"\d{5}[\d.,T _Z]*").fullmatch):
            return False
        return bool(np.isnat(parse_stamps(pa.chunked_array([cells]), True).wall).mean() < 0.1)

    def merit(column: int) -> tuple[bool, ...]:
        mapped = column in meanings and meanings[column].doubt == MAPPED
        timed = mostly(sheet.sample(column, 50), _has_clock)
        # A sketch's Unix time is its local clock counted as if it were UTC, so a spelt date is safer.
        spelt = mostly(sheet.sample(column, 9), looks_like_date)
        return mapped, timed, spelt, timed and zone_in(sheet.headings[column]) is not None

    headed = [column for column, meaning in meanings.items() if meaning.kind in (*_STAMPS, "day")]
    if dated := sorted(filter(holds_dates, headed)):
        best = max(dated, key=merit)
        for other in (i for i in dated if i != best and sheet.headings[i] == sheet.headings[best]):
            if merit(other) == merit(best) and not sheet.columns[other].equals(sheet.columns[best]):
                raise RivertempError(
                    f"{sheet.name} has tables side by side, each with its own {quoted(sheet.label(best))}; "
                    "save each in a file of its own"
                )
        return best
    unknown = [column for column in range(len(sheet.columns)) if column not in meanings and by_content]
    dated = list(filter(holds_dates, unknown))
    return dated[0] if len(dated) == 1 else None


def _clock_column(sheet: Sheet, meanings: Meanings, dated: int | None) -> int | None:
    for column in range(len(sheet.columns)):
        meaning = meanings.get(column)
        if column == dated or (meaning and meaning.kind not in (*_STAMPS, "hour")):
            continue
        if not meaning and (sheet.headings[column] or abs(column - (dated or 0)) > 1):
            continue
        cells = sheet.sample(column, 50)
        plain = meaning and (dated is not None or meaning.kind == "hour" or "year" in _kinds(meanings))
        if mostly(cells, CLOCK.fullmatch) or (plain and mostly(cells, _PLAIN_CLOCK.fullmatch)):
            return column
    return None


def _kinds(meanings: Meanings) -> set[str]:
    return {meaning.kind for meaning in meanings.values()}


def _clock_text(sheet: Sheet, column: int, parts: dict[str, int]) -> pa.ChunkedArray:
    """As hh:mm:ss, from parts, from 0930 (which a spreadsheet turns into 930), from hours, or from 0.396."""
    cells = sheet.columns[column]
    if mostly(sheet.sample(column, 50), CLOCK.fullmatch):
        return cells
    if "minute" in parts:
        rest = [parts[part] for part in ("minute", "second") if part in parts]
        return _join(":", [_padded(sheet, each, "hour") for each in (column, *rest)])
    digits = (_PLAIN_CLOCK.fullmatch(text) for text in distinct(cells)[0].to_pylist())
    width = max((len(match[1] or "") for match in digits if match), default=2)

    def spell(text: str) -> str:
        if not (match := _PLAIN_CLOCK.fullmatch(text)):
            return text
        if match[1] is None:
            minutes, seconds = divmod(round(float(text.replace(",", ".")) * 86400), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        clock = match[1].zfill(max(2, width + width % 2)).ljust(6, "0")
        return f"{clock[:2]}:{clock[2:4]}:{clock[4:]}{'Z' if text.upper().endswith(('UTC', 'Z')) else ''}"

    return respell(cells, spell)


def _padded(sheet: Sheet, column: int, part: str) -> pa.ChunkedArray:
    def spell(text: str) -> str:
        text = text.removesuffix(".0")
        if part == "year" and re.fullmatch(r"\d\d?", text):
            return str(full_year(int(text)))
        return text.zfill(2) if text else ""

    return respell(sheet.columns[column], spell)


def _join(separator: str, columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*(column.cast(pa.string()) for column in columns), separator)


def _ordinal(text: str) -> str:
    if not (match := re.fullmatch(r"\s*(\d{4})-\s*(\d{1,3})", text)):
        return text
    day = str(np.datetime64(match[1], "D") + np.timedelta64(int(match[2]) - 1, "D"))
    return day if day.startswith(match[1]) else text


def _from_first_day(times: pa.ChunkedArray, options: ReadOptions) -> Stamps:
    """A new day begins wherever the clock falls back by more than the hour of daylight saving."""
    day = pa.chunked_array([pa.repeat(str(options.first_day), len(times))])
    stamps = parse_stamps(_join(" ", [day, times]))
    wall = stamps.wall.copy()
    known = np.flatnonzero(~np.isnat(wall))
    midnights = np.cumsum(np.diff(wall[known]) < np.timedelta64(-1, "h"))
    wall[known[1:]] += midnights.astype("timedelta64[D]")
    return Stamps(wall, stamps.offset)


def _with_zone_column(stamps: Stamps, sheet: Sheet, meanings: Meanings) -> Stamps:
    for column, meaning in meanings.items():
        if meaning.kind == "zone":
            texts, index = distinct(sheet.columns[column])
            offsets = np.array([offset_of(text) for text in texts.to_pylist()], dtype=float)[index]
            return Stamps(stamps.wall, np.where(np.isnan(stamps.offset), offsets, stamps.offset))
    return stamps


def _undated(sheet: Sheet, meanings: Meanings, parts: dict[str, int], has_clock: bool) -> RivertempError:
    headed = [column for column, meaning in meanings.items() if meaning.kind in (*_STAMPS, "month")]
    if "year" in parts or any(mostly(sheet.sample(column, 30), _MONTH.fullmatch) for column in headed):
        return coarse(sheet.name)
    if has_clock:
        return RivertempError(
            f"{sheet.name} has clock times and no dates; give the day on which it began with "
            f"{setting('first_day', 'YYYY-MM-DD')}"
        )
    for column in headed if _kinds(meanings) & VARIABLES.keys() else ():
        if (cells := sheet.sample(column, 1)) and not re.fullmatch(r"[\d.]+", cells[0]):
            return RivertempError(
                f"{sheet.name}: {quoted(cells[0])} under {quoted(sheet.label(column))} is not a date; "
                "write dates as 2024-01-31, and times as 2024-01-31 09:30"
            )
    if not "".join(" ".join(sheet.headings + sheet.row(0)).split()).isprintable():
        return UnrecognisedError(
            f"{sheet.name} is not text or a workbook; export it as CSV from its own program"
        )
    unknown = [column for column in range(len(sheet.columns)) if column not in meanings]
    cause = (
        "no column holds dates or clock times. If this is a log, the logger had no clock: a count such as "
        "millis() restarts at each reset, so its readings cannot be dated"
    )
    return unrecognised(sheet, cause, unknown)


def is_daily(wall: Times, is_log: bool) -> bool:
    """One value a day, always at midnight or always at one hour. A log may just be very short."""
    day = 86_400_000_000
    for part in (wall[:5000], wall):  # the first rows mostly settle it
        ticks = part[~np.isnat(part)].view(np.int64)
        if (ticks % day != ticks[:1] % day).any():
            return False
    return not len(ticks) or bool((ticks[0] % day == 0 and not is_log) or np.ptp(ticks) >= 2 * day)


def check_not_monthly(days: Times, name: str) -> None:
    first = np.unique(days[:2000][~np.isnat(days[:2000])].astype("datetime64[D]"))
    months, next_days = first.astype("datetime64[M]"), first + np.timedelta64(1, "D")
    same_day = np.ptp(first - months) == np.timedelta64(0, "D") if len(first) else False
    if len(first) >= 3 and (same_day or (next_days == next_days.astype("datetime64[M]")).all()):
        raise coarse(name)
