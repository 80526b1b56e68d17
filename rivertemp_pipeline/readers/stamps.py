"""Text cells as dates and clock times, and the formats that fit them. Zones are applied in `zones`."""

import contextlib
import datetime as dt
import functools
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.readers.grids import Rows, as_array, distinct
from rivertemp_pipeline.readers.options import ORDERS
from rivertemp_pipeline.readers.zones import Times, offset_of

_MONTHS = "jan ene,feb fev,mar,apr abr,may mai,jun,jul,aug ago,sep set,oct out okt,nov,dec dez dic"
MONTHS = {name: number for number, names in enumerate(_MONTHS.split(","), 1) for name in names.split()}
ISO_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
CLOCK = re.compile(r"\d\d?[:h]\d\d?(?:(?::|min)\d\d?(?:[.,]\d+)?)?(?:[^\W\d]|[. ]){0,10}(?:[-+][\d:]+)?")
# The least and the greatest value, the seconds in a step, the origin, and its offset from UTC.
COUNTS = {
    "spreadsheet": (1e4, 8e4, 86400, "1899-12-30", np.nan),
    "unix": (3e8, 4.3e9, 1, "1970", 0.0),
    "unix_ms": (3e11, 4.3e12, 0.001, "1970", 0.0),
}
_WEEKDAY = re.compile(r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b")
# Before and after noon, as Windows writes them in its languages.
_AM = r"a\.? ?m|dop|vorm|f\.?m|ap|de|öö|π\.?μ|上午|午前|오전"
_PM = r"p\.? ?m|odp|nachm|e\.?m|ip|du|ös|μ\.?μ|下午|午後|오후"
_AFTER_HOUR = re.compile(rf"(\d\d?)(?::(\d\d?(?:[.,]\d+)?))?\s*(?:(?:({_AM})|({_PM}))\b\.?)?\s*(.*)", re.I)
_RESPELLINGS = (  # a pattern, its usual spelling, and the sign that a column has it
    (r"^(\d{8})[T _]?(\d\d)(\d\d)?(\d\d)?(Z?)$", r"\1 \2:0\3:0\4\5", r"^\d{8}[T _]?\d{2,6}Z?$"),
    (r"(\d)h(\d\d?)min(\d\d?)s", r"\1:\2:\3", r"\dmin\d"),  # HOBOware in Portuguese
    (r"(\d)h(\d\d)(?:min|m)?", r"\1:\2", r"\dh\d\d"),
    (r"([上下]午|午[前後]|오[전후]) ?(\d[\d:]+)", r" \2 \1", r"([上下]午|午[前後]|오[전후]) ?\d"),
    (r"^\s*(\d\d?:[\d:]+(?: ?[AP]M)?)[ ,-]+(.+)$", r"\2 \1", r"^\s*\d\d?:[\d:]+(?: ?[AP]M)?[ ,-]+\d"),
    (r"^(.*[a-z].*?) (\d\d?:[\d:]+)(.*) (\d{4})$", r"\1 \4 \2\3", r":\d\d.* \d{4}$"),  # C's ctime
)
_FIRST_YEAR, _LAST_YEAR = 1700, 2200  # beyond these a year is a slip of the pen; two digits mean 1950 to 2049
_PATTERN = re.compile(r"(?i)(?<![a-z])(dd?|tt|jj|mm?|[ya]{2,4})([-/.])(?:dd?|mm?)\2[dyaj]{1,4}(?![a-z])")


class Stamps(NamedTuple):
    wall: Times  # as the clock showed it; NaT where the cell is empty or unreadable
    offset: NDArray[np.float64] | float = np.nan  # minutes east of UTC; NaN where the cell states none


class Split(NamedTuple):
    days: list[str]  # each spelling once, in the order of the rows
    rows: NDArray[np.int32]  # each row's among them
    clock: NDArray[np.timedelta64]
    offset: NDArray[np.float64] | float
    timed: bool


class StampCells:
    """A column of stamps. The costly steps need no format, and are taken once for inference and reading."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        self.cells = cells

    @functools.cached_property
    def iso(self) -> Stamps | None:
        """The stamps if every cell is ISO 8601, all local or all in UTC."""
        cells = self.cells
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with contextlib.suppress(pa.ArrowInvalid):
                if pa.types.is_string(cells.type) and len(cells[:100].cast(kind)):  # slow to fail on all
                    is_one_zone = not kind.tz or pc.all(pc.ends_with(cells, "Z")).as_py()
                    cells = cells.cast(kind) if is_one_zone else cells
        if not pa.types.is_timestamp(cells.type):
            return None
        ends = (np.datetime64(end.value or 0, "us") for end in pc.min_max(cells).values())
        if not all(np.datetime64(str(_FIRST_YEAR)) <= end < np.datetime64(str(_LAST_YEAR)) for end in ends):
            return None
        return Stamps(as_array(cells, "datetime64[us]"), 0.0 if cells.type.tz else np.nan)

    @functools.cached_property
    def split(self) -> Split:
        """Cut at the hour, a long record has few distinct days and few distinct minutes, each parsed once."""
        cells = self.cells.cast(pa.string())
        for pattern, spelling, sign in _RESPELLINGS:
            if pc.any(pc.match_substring_regex(cells[:100], sign)).as_py():
                cells = pc.replace_substring_regex(cells, pattern, spelling)
                cells = pc.replace_substring_regex(cells, r":0(\d\d)", r":\1")
        before, after, colons = zip(*map(_cut_at_hour, cells.chunks or [pa.array([], "string")]), strict=True)
        (heads, head_index), (tails, tail_index) = (distinct(pa.chunked_array(x)) for x in (before, after))
        parts = pc.extract_regex(heads, r"^(?P<day>.*?)[T\s,_-]+(?P<hour>\d\d?)$")
        has_hour = np.zeros(len(heads), dtype=bool)
        has_hour[head_index[timed := np.concatenate(colons)]] = True
        days, day_index = distinct(pc.if_else(has_hour, pc.struct_field(parts, "day"), heads))
        hour = pc.struct_field(parts, "hour").cast(pa.float32()).to_numpy(zero_copy_only=False)[head_index]
        seconds, halves, zones = np.array([_after_hour(t) for t in tails.to_pylist()]).reshape(-1, 3).T
        if not np.isnan(halves).all():
            hour = np.where(np.isnan(half := halves[tail_index]) | (hour > 12), hour, hour % 12 + half)
        elapsed = seconds[tail_index] + hour * 3600
        elapsed[~timed], elapsed[elapsed > 86400] = 0, np.nan
        clock = np.round(np.multiply(elapsed, 1e6, elapsed), out=elapsed).astype("timedelta64[us]")
        offset = np.nan if np.isnan(zones).all() else zones[tail_index]
        return Split(days.to_pylist(), day_index[head_index], clock, offset, bool(timed.any()))

    def read(self, date_format: str, spreadsheet_order: str | None = None) -> Stamps:
        if "%" in date_format:
            texts, index = distinct(self.cells)
            times = pd.to_datetime(texts.to_pandas(), format=date_format, errors="coerce", utc=True)
            wall = times.dt.tz_convert(None).to_numpy("datetime64[us]")[index]
            return Stamps(wall, 0.0 if "%z" in date_format else np.nan)
        if date_format in COUNTS:
            low, high, seconds, origin, offset = COUNTS[date_format]
            values = counts(self.cells)
            elapsed = np.where((values >= low) & (values <= high), np.round(values * seconds), np.nan)
            return Stamps(np.datetime64(origin, "us") + elapsed.astype("timedelta64[s]"), offset)
        if self.iso and not spreadsheet_order:
            return self.iso
        days = read_days(self.split.days, date_format, spreadsheet_order).astype("datetime64[us]")
        return Stamps(np.add(wall := days[self.split.rows], self.split.clock, out=wall), self.split.offset)

    def formats(self, heading: str = "") -> tuple[list[str], int]:
        """The formats that fit. Of several, the number is the first row that they read differently."""
        if self.iso:
            return ["ymd"], 0
        if counted := _counted(self.cells):
            return [counted], 0
        split = self.split
        readings = {order: read_days(split.days, order) for order in ORDERS}
        valid = {order: int((~np.isnat(days)).sum()) for order, days in readings.items()}
        spans = {x: np.ptp(d[~np.isnat(d)].view(int)) + 1 if valid[x] else 0 for x, d in readings.items()}
        fit = [order for order in ORDERS if valid[order] == max(valid.values())]
        if stated := _PATTERN.search(heading):  # such as MM/DD/YYYY; a spreadsheet may overrule it
            first = stated[1][0].lower().translate(str.maketrans("tja", "ddy"))
            fit = [order for order in fit if order[0] == first] or fit
        for order in ("dmy", "mdy"):  # one garbled line must not scatter a run of days over the months
            is_run = 1 < spans[order] == valid[order] == max(valid.values()) - 1
            if is_run and all(spans[other] > 10 * valid[order] for other in fit):
                return [order, *fit], int(np.argmax(~np.isnat(readings[order])[split.rows]))
        if "ymd" in fit and fit[1:]:  # read wrongly, 24/01/31 scatters a month over thirty years
            least = min(spans[order] for order in fit if order != "ymd")
            fit = ["ymd"] if spans["ymd"] * 10 < least else fit[:-1] if spans["ymd"] > least else fit
        differs = np.any([readings[x].view(int) != readings[fit[0]].view(int) for x in fit], axis=0)
        if not differs.any():
            is_iso = any(map(ISO_DAY.fullmatch, split.days[:9])) and fit == list(ORDERS)
            return ["ymd" if is_iso else fit[0]], 0
        # Readings that run on through each midnight show which number counts the days.
        runs = [order for order in fit if split.timed and 1 < spans[order] <= valid[order]]
        is_run = len(runs) == 1 and len(split.rows) >= 2 * len(split.days)
        return runs if is_run else fit, int(np.argmax(differs[split.rows]))

    def half_converted(self, orders: list[str]) -> tuple[str, str | None, int] | None:
        """Finds dates that a spreadsheet read in its own order, leaving as text those that it could not.

        Returns the true order; the spreadsheet's, if undoing it gives an unbroken run of days; and a row.
        """
        if self.iso or orders[0] not in ORDERS:
            return None
        days = read_days((split := self.split).days, orders[0])
        typed = np.array([bool(ISO_DAY.fullmatch(text)) for text in split.days], dtype=bool)
        if not typed.any() or not (as_text := ~typed & ~np.isnat(days)).any():
            return None
        known = typed | as_text
        repairs = {(x, own): read_days(split.days, x, own)[known] for x in orders for own in ORDERS}
        paths = {k: np.abs(np.diff(x.view(int))).sum() for k, x in repairs.items() if not np.isnat(x).any()}
        as_written = min((path for (order, own), path in paths.items() if order == own), default=0)
        if as_written <= 1.5 * known.sum():
            return None
        (order, own), row = min(paths, key=paths.__getitem__), int(np.argmax(typed[split.rows]))
        if paths[order, own] * 3 < as_written:
            return order, own if paths[order, own] <= 1.5 * known.sum() else None, row
        # In rows of any order, the sign is that just the days after the 12th stayed text.
        late = days - days.astype("datetime64[M]") >= np.timedelta64(12, "D")
        is_swapped = (late == as_text)[known].all() and len(set(days[typed].astype("datetime64[M]"))) > 2
        return (order, None, row) if is_swapped else None


def counts(cells: pa.ChunkedArray) -> NDArray[np.float64]:
    """The cells that could be Unix time, or a spreadsheet's date that lost its format, as numbers."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    numeric = pc.if_else(pc.match_substring_regex(texts, r"^\d{5,13}([.,]\d+)?$"), texts, None)
    return np.asarray(pc.replace_substring(numeric, ",", ".").cast(pa.float64()).to_numpy())


def _cut_at_hour(cells: pa.Array) -> tuple[pa.Array, pa.Array, Rows]:
    """What comes before the first colon, what follows it, and whether there is one."""
    halves = pc.split_pattern(pc.fill_null(cells, ""), ":", max_splits=1)
    starts = halves.offsets.to_numpy()
    timed = np.diff(starts) == 2
    heads, tails = halves.values.take(starts[:-1]), halves.values.take(pa.array(starts[1:] - 1, mask=~timed))
    return heads.dictionary_encode(), tails.dictionary_encode(), timed


def _after_hour(text: str) -> tuple[float, float, float]:
    """From `30:00 PM -03:00`: the seconds past the hour, the hours that AM or PM adds, and the offset."""
    if not (match := _AFTER_HOUR.fullmatch(text[:60])):
        return np.nan, np.nan, np.nan
    minutes, seconds, zone = int(match[1]), float((match[2] or "0").replace(",", ".")), offset_of(match[5])
    # An unknown zone, such as CST, is left to the settings. Any other word might mean the afternoon.
    is_known = zone is not None or re.fullmatch("[A-Z]{1,4}T|(?i:h|hr?s?|uhr|local)|", match[5])
    if minutes > 59 or seconds >= 61 or not is_known:
        return np.nan, np.nan, np.nan
    half_day = 0 if match[3] else 12 if match[4] else np.nan
    return minutes * 60 + seconds, half_day, np.nan if zone is None else zone


def looks_like_date(text: str) -> bool:
    sides = re.split(r"[T\s,_]*(?:[上下午오]\w ?)?\d\d?[:h]\d[\d:]*(?: ?[AP]M)?", text[:60], maxsplit=1)
    day = sides[0] or sides[-1]
    # Eight digits alone may be any number, and C's ctime puts the year after the clock.
    spellings = (day, f"{day} {text[-4:]}") if sides[1:] else () if day.isdigit() else (day,)
    return any(_day(spelling, order) for spelling in spellings for order in ORDERS)


def read_days(texts: list[str], order: str, spreadsheet_order: str | None = None) -> Times:
    """With `spreadsheet_order`, each ISO date is first turned back into the text that was misread so."""

    def as_typed(text: str) -> str:
        if not (spreadsheet_order and ISO_DAY.fullmatch(text) and (day := _day(text, order))):
            return text
        year = "%Y" if order.index("y") == spreadsheet_order.index("y") else "%y"
        return day.strftime("/".join(year if part == "y" else f"%{part}" for part in spreadsheet_order))

    return np.array([_day(as_typed(text), order) for text in texts], dtype="datetime64[D]")


def _day(text: str, order: str) -> dt.date | None:
    """`order` says where day, month and year stand, if the spelling leaves that open."""
    if text.startswith("#") or len(text) > 60:  # a row that was commented out, or prose
        return None
    if iso := ISO_DAY.fullmatch(text):
        fields = [field for field in iso.groups() if field]
    else:
        words = re.findall(r"[0-9]+|[a-zç]+", _WEEKDAY.sub("", text.lower()))
        words = [word for word in words if word not in ("de", "of", "st", "nd", "rd", "th")]
        named = [i for i, word in enumerate(words) if word[:3] in MONTHS]
        if len(words) != 3 or sum(word.isdigit() for word in words) + len(named) != 3 or named[1:]:
            return None
        if len(words[0]) == 4 and words[0].isdigit():
            order = "ymd"
        elif named:
            order = "mdy" if named[0] == 0 else "dmy"
        fields = [str(MONTHS.get((word := words[order.index(part)])[:3], word)) for part in "ymd"]
    if len(fields[0]) not in (2, 4) or max(map(len, fields[1:])) > 2:
        return None
    year, month, day = map(int, fields)
    year += 0 if len(fields[0]) == 4 else 2000 if year < 50 else 1900
    try:
        return dt.date(year, month, day) if _FIRST_YEAR <= year <= _LAST_YEAR else None
    except ValueError:
        return None


def _counted(cells: pa.ChunkedArray) -> str | None:
    if np.isnan(counts(cells[:100])).all():
        return None
    hours = pc.match_substring_regex(cells, r"^(19|20)\d\d(0\d|1[0-2])[0-3]\d([01]\d|2[0-4])$")
    known = ~np.isnan(values := counts(cells))
    if pc.all(hours.filter(known)).as_py():  # 2024013109 is an hour, not Unix time
        return None
    middle = np.median(values[known])
    return next((name for name, (low, high, *_) in COUNTS.items() if low <= middle <= high), None)
