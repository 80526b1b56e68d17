"""Text cells as dates and clock times, in any usual spelling. Time zones are applied in `zones`."""

import contextlib
import datetime as dt
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import quoted, setting
from rivertemp_pipeline.readers.grids import as_array, distinct
from rivertemp_pipeline.readers.zones import Times, extent, offset_of

MONTHS = {
    name: number
    for number, names in enumerate(
        ["jan", "feb fev", "mar", "apr abr", "may mai", "jun", "jul", "aug ago", "sep set", "oct out", "nov"],
        1,
    )
    for name in names.split()
} | {"dec": 12, "dez": 12}
_WEEKDAY = re.compile(r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b")
_ISO_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_AFTER_HOUR = re.compile(r"(\d\d?)(?::(\d\d?(?:[.,]\d+)?))?\s*(?:([ap])\.? ?m\b\.?)?\s*(.*)", re.I)
CLOCK = re.compile(r"\d\d?[:h]\d\d?(?:(?::|min)\d\d?(?:[.,]\d+)?)?[a-z. ]{0,10}(?:[-+][\d:]+)?", re.I)
_FIRST_YEAR, _LAST_YEAR = 1700, 2200  # beyond these a year is a slip of the pen; two digits mean 1950 to 2049
_BLOCK_ROWS = 2**16  # worked on at once, so that no temporary is as long as the record
_ORDERS = {"day": (2, 1, 0), "month": (2, 0, 1), "year": (0, 1, 2)}  # where year, month and day stand


@dataclass(frozen=True)
class Stamps:
    wall: Times  # as the clock showed it; NaT where the cell is empty or unreadable
    offset: NDArray[np.float64] | float = np.nan  # minutes east of UTC; NaN where the cell states none


class AmbiguousOrder(Exception):
    """Day and month could be either way round; `row` is the first where that matters."""

    def __init__(self, row: int) -> None:
        self.row = row

    def refusal(self, place: str, text: str, remedy: str = "") -> RivertempError:
        remedy = remedy or f"say which with {setting('day_first', 'true')}, or false for the month"
        return RivertempError(
            f"{place}: {quoted(text)} could have the day first or the month first; {remedy}"
        )


class SwappedBySpreadsheet(AmbiguousOrder):
    def refusal(self, place: str, text: str, remedy: str = "") -> RivertempError:
        return RivertempError(
            f"{place}: a spreadsheet seems to have swapped day and month in {quoted(text)}, since only days "
            "up to the 12th became dates and the others stayed text; use the file from before it was opened"
        )


def looks_like_date(text: str) -> bool:
    sides = re.split(r"[T\s,_]*\d\d?[:h]\d[\d:]*(?: ?[AP]M)?", text[:60], maxsplit=1)
    day = sides[0] or sides[-1]
    # Eight digits alone may be any number, and C's ctime puts the year after the clock.
    spellings = (day, f"{day} {text[-4:]}") if sides[1:] else () if day.isdigit() else (day,)
    return any(_day(spelling, order) for spelling in spellings for order in _ORDERS)


def names_its_period(title: str, times: pd.Series) -> bool:
    """Whether a sheet is called after its times' year or month, such as `WY 2019-20` or `March 2019`."""
    period = rf"(?:({'|'.join(MONTHS)})[a-zç]{{0,6}}[ ._-]*(?:\d\d)?|wy ?)?(?:(\d{{4}})(?:[_-]\d{{2,4}})?)?"
    if not (match := re.fullmatch(period, title.strip().lower())) or not any(match.groups()):
        return False
    in_month = not match[1] or (times.dt.month == MONTHS[match[1]]).mean() > 0.5
    return bool(in_month and (not match[2] or ((times.dt.year - int(match[2])).abs() <= 1).mean() > 0.9))


def parse_stamps(cells: pa.ChunkedArray, day_first: bool | None = None) -> Stamps:
    if not pa.types.is_timestamp(cells.type):
        cells = _as_iso(cells.cast(pa.string()))
    if pa.types.is_timestamp(cells.type):
        wall = as_array(cells, "datetime64[us]")
        if not any(end.year < _FIRST_YEAR or end.year > _LAST_YEAR for end in extent(wall)):
            return Stamps(wall, 0.0 if cells.type.tz else np.nan)
        cells = cells.cast(pa.string())
    return _from_numbers(cells) or _from_words(cells, day_first)


def _as_iso(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As timestamps if every cell is ISO 8601, all local or all in UTC; else as they are."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:100].cast(kind)  # Arrow is slow to fail on a whole column
            if not kind.tz or pc.all(pc.ends_with(cells, "Z")).as_py():
                return cells.cast(kind)
    return cells


def _from_numbers(cells: pa.ChunkedArray) -> Stamps | None:
    """Unix time, and the days since 1900 that a spreadsheet shows for a date that lost its format."""
    pattern = r"^\s*\d{5,13}([.,]\d+)?\s*$"
    if not pc.any(pc.match_substring_regex(cells[:100], pattern)).as_py():
        return None
    numeric = pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)
    values = pc.replace_substring(pc.utf8_trim_whitespace(numeric), ",", ".").cast(pa.float64()).to_numpy()
    middle = np.nanmedian(values)
    if pc.all(pc.match_substring_regex(numeric, r"^(19|20)\d\d(0\d|1[0-2])[0-3]\d([01]\d|2[0-4])$")).as_py():
        return None  # 2024013109 is an hour, not Unix time
    for low, high, seconds, origin, offset in (
        (1e4, 8e4, 86400, "1899-12-30", np.nan),
        (3e8, 4.3e9, 1, "1970", 0.0),
        (3e11, 4.3e12, 0.001, "1970", 0.0),
    ):
        if low <= middle <= high:
            elapsed = np.where((values >= low) & (values <= high), np.round(values * seconds), np.nan)
            return Stamps(np.datetime64(origin, "us") + elapsed.astype("timedelta64[s]"), offset)
    return None


def _from_words(cells: pa.ChunkedArray, day_first: bool | None) -> Stamps:
    """Cut at the hour, a long record has few distinct days and few distinct minutes, each parsed once."""
    for pattern, spelling, sign in (
        (r"^(\d{8})[T _]?(\d\d)(\d\d)?(\d\d)?(Z?)$", r"\1 \2:0\3:0\4\5", r"^\d{8}[T _]?\d{2,6}Z?$"),
        (r"(\d)h(\d\d?)min(\d\d?)s", r"\1:\2:\3", r"\dmin\d"),  # HOBOware in Portuguese
        (r"(\d)h(\d\d)(?:min|m)?", r"\1:\2", r"\dh\d\d"),
        (r"^\s*(\d\d?:[\d:]+(?: ?[AP]M)?)[ ,-]+(.+)$", r"\2 \1", r"^\s*\d\d?:[\d:]+(?: ?[AP]M)?[ ,-]+\d"),
        (r"^(.*[a-z].*?) (\d\d?:[\d:]+)(.*) (\d{4})$", r"\1 \4 \2\3", r":\d\d.* \d{4}$"),  # C's ctime
    ):
        if pc.any(pc.match_substring_regex(cells[:100], sign)).as_py():
            cells = pc.replace_substring_regex(cells, pattern, spelling)
            cells = pc.replace_substring_regex(cells, r":0(\d\d)", r":\1")
    heads, tails, timed = zip(*map(_cut_at_hour, cells.chunks or [pa.array([], pa.string())]), strict=True)
    (heads, head_index), (tails, tail_index) = (
        distinct(pa.chunked_array(heads)),
        distinct(pa.chunked_array(tails)),
    )
    is_timed = np.concatenate(timed)

    split = pc.extract_regex(heads, r"^(?P<day>.*?)[T\s,_-]+(?P<hour>\d\d?)$")
    has_hour = np.zeros(len(heads), dtype=bool)
    has_hour[head_index[is_timed]] = True
    days, day_index = distinct(pc.if_else(has_hour, pc.struct_field(split, "day"), heads))
    day_index = day_index[head_index]
    dates = _days(days.to_pylist(), day_index, day_first, bool(is_timed.any()))
    _check_not_swapped(days.to_pylist(), dates, day_index)
    wall = dates[day_index]

    hours = pc.struct_field(split, "hour").cast(pa.float64()).to_numpy(zero_copy_only=False)
    seconds, half_days, zones = np.array([_after_hour(t) for t in tails.to_pylist()]).reshape(-1, 3).T
    for start in range(0, len(wall), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        hour, half_day = hours[head_index[rows]], half_days[tail_index[rows]]
        elapsed = np.where(np.isnan(half_day) | (hour > 12), hour, hour % 12 + half_day) * 3600
        elapsed = np.where(is_timed[rows], elapsed + seconds[tail_index[rows]], 0)
        wall[rows] += np.where(elapsed <= 86400, np.round(elapsed * 1e6), np.nan).astype("timedelta64[us]")
    return Stamps(wall) if np.isnan(zones).all() else Stamps(wall, zones[tail_index])


def _cut_at_hour(cells: pa.Array) -> tuple[pa.Array, pa.Array, NDArray[np.bool_]]:
    """What comes before the first colon, what follows it, and whether there is one."""
    halves = pc.split_pattern(pc.fill_null(cells, ""), ":", max_splits=1)
    starts = halves.offsets.to_numpy()
    timed = np.diff(starts) == 2
    heads, tails = halves.values.take(starts[:-1]), halves.values.take(pa.array(starts[1:] - 1, mask=~timed))
    return heads.dictionary_encode(), tails.dictionary_encode(), timed


def _after_hour(text: str) -> tuple[float, float, float]:
    """From `30:00 PM -03:00`: the seconds past the hour, the hours that AM or PM adds, and the offset."""
    match = _AFTER_HOUR.fullmatch(text[:60])
    if not match:
        return np.nan, np.nan, np.nan
    minutes, seconds, zone = int(match[1]), float((match[2] or "0").replace(",", ".")), offset_of(match[4])
    if minutes > 59 or seconds >= 61 or (zone is None and not re.fullmatch("[A-Za-z]{0,5}", match[4])):
        return np.nan, np.nan, np.nan
    half_day = {"a": 0, "p": 12}[match[3].lower()] if match[3] else np.nan
    return minutes * 60 + seconds, half_day, np.nan if zone is None else zone


def full_year(two_digits: int) -> int:
    return two_digits + (2000 if two_digits < 50 else 1900)


def _day(text: str, order: str) -> dt.date | None:
    """`order` says which of day, month and year comes first, where the spelling leaves that open."""
    if text.startswith("#") or len(text) > 60:  # a row that was commented out, or prose
        return None
    if iso := _ISO_DAY.fullmatch(text):
        fields = [field for field in iso.groups() if field]
    else:
        words = re.findall(r"[0-9]+|[a-zç]+", _WEEKDAY.sub("", text.lower()))
        words = [word for word in words if word not in ("de", "of", "st", "nd", "rd", "th")]
        named = [i for i, word in enumerate(words) if word[:3] in MONTHS]
        if len(words) != 3 or sum(word.isdigit() for word in words) + len(named) != 3 or named[1:]:
            return None
        if len(words[0]) == 4 and words[0].isdigit():
            order = "year"
        elif named:
            order = "month" if named[0] == 0 else "day"
        fields = [str(MONTHS.get(words[i][:3], words[i])) for i in _ORDERS[order]]
    if len(fields[0]) not in (2, 4) or max(map(len, fields[1:])) > 2:
        return None
    year, month, day = map(int, fields)
    year = full_year(year) if len(fields[0]) == 2 else year
    try:
        return dt.date(year, month, day) if _FIRST_YEAR <= year <= _LAST_YEAR else None
    except ValueError:
        return None


def _check_not_swapped(texts: list[str], days: Times, index: NDArray[np.int32]) -> None:
    """Set to the other order, a spreadsheet turns 02/01 into the wrong date and leaves 13/01 as text."""
    typed = np.array([bool(_ISO_DAY.match(text)) for text in texts])
    dates = pd.DatetimeIndex(days)
    swapped = typed & (dates.day <= 12) & (dates.day != dates.month)
    as_text = ~typed & dates.notna()
    if as_text.any() and ((dates.day > 12) == as_text).all() and dates.month[swapped].nunique() > 1:
        raise SwappedBySpreadsheet(int(np.argmax(swapped[index])))


def _days(texts: list[str], index: NDArray[np.int32], day_first: bool | None, timed: bool) -> Times:
    def read(order: str) -> Times:
        return np.array([_day(text, order) for text in texts], dtype="datetime64[D]")

    def span(days: Times) -> int:
        known = days[~np.isnat(days)]
        return int(np.ptp(known).astype(int)) + 1 if len(known) else 0

    if day_first is not None:
        return read("day" if day_first else "month").astype("datetime64[us]")
    readings = {order: read(order) for order in _ORDERS}
    valid = {order: int((~np.isnat(days)).sum()) for order, days in readings.items()}
    fit = {order: days for order, days in readings.items() if valid[order] == max(valid.values())}
    for order in ("day", "month"):  # one garbled line must not scatter a run of days over the months
        is_run = 1 < span(readings[order]) == valid[order] == max(valid.values()) - 1
        if is_run and all(span(days) > 10 * valid[order] for days in fit.values()):
            raise AmbiguousOrder(int(np.argmax(~np.isnat(readings[order])[index])))
    # Read the wrong way round, 24/01/31 scatters a month over thirty years.
    if (days := fit.pop("year", None)) is not None and all(span(days) * 10 < span(d) for d in fit.values()):
        fit = {"year": days}
    if len(fit) == 2 and (differs := (fit["day"] != fit["month"]) & ~np.isnat(fit["day"])).any():
        # Readings that run on through each midnight show which number counts the days.
        fit = {order: days for order, days in fit.items() if timed and 1 < span(days) <= valid[order]}
        if len(fit) != 1 or len(index) < 2 * len(texts):
            raise AmbiguousOrder(int(np.argmax(differs[index])))
    return next(iter(fit.values())).astype("datetime64[us]")
