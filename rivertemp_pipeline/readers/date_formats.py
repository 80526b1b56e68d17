"""Infers the format of a column of dates, and whether a spreadsheet has converted some of them wrongly."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.readers.options import ORDERS
from rivertemp_pipeline.readers.stamps import COUNTS, ISO_DAY, Split, StampCells, counts, read_days
from rivertemp_pipeline.readers.zones import Times

_PATTERN = re.compile(
    r"(?<![a-z])(dd?|tt|jj|mm?|y{2,4}|a{2,4})([-/.])(?:dd?|mm?)\2[dyaj]{1,4}(?![a-z])", re.I
)


def possible_formats(stamps: StampCells, heading: str = "") -> tuple[list[str], int]:
    """The formats that fit. If there are several, the number is the first row that they read differently."""
    if stamps.iso:
        return ["ymd"], 0
    if counted := _counted(stamps.cells):
        return [counted], 0
    split = stamps.split
    readings = {order: read_days(split.days, order) for order in ORDERS}
    valid = {order: int((~np.isnat(days)).sum()) for order, days in readings.items()}
    spans = {order: _span(days) for order, days in readings.items()}
    fit = [order for order in ORDERS if valid[order] == max(valid.values())]
    if stated := _PATTERN.search(heading):  # such as MM/DD/YYYY; a spreadsheet may have overruled it since
        first = stated[1][0].lower().translate(str.maketrans("tja", "ddy"))
        fit = [order for order in fit if order[0] == first] or fit
    for order in ("dmy", "mdy"):  # one garbled line must not scatter a run of days over the months
        is_run = 1 < spans[order] == valid[order] == max(valid.values()) - 1
        if is_run and all(spans[other] > 10 * valid[order] for other in fit):
            return [order, *fit], int(np.argmax(~np.isnat(readings[order])[split.rows]))
    if "ymd" in fit and fit[1:]:  # read the wrong way round, 24/01/31 scatters a month over thirty years
        least = min(spans[order] for order in fit if order != "ymd")
        fit = ["ymd"] if spans["ymd"] * 10 < least else fit[:-1] if spans["ymd"] > least else fit
    differs = np.any([readings[order].view(int) != readings[fit[0]].view(int) for order in fit], axis=0)
    if not differs.any():
        is_iso = any(map(ISO_DAY.fullmatch, split.days[:9])) and fit == list(ORDERS)
        return ["ymd" if is_iso else fit[0]], 0
    # Readings that run on through each midnight show which number counts the days.
    runs = [order for order in fit if split.timed and 1 < spans[order] <= valid[order]]
    is_run = len(runs) == 1 and len(split.rows) >= 2 * len(split.days)
    return runs if is_run else fit, int(np.argmax(differs[split.rows]))


def half_converted(split: Split, orders: list[str]) -> tuple[str, str | None, int] | None:
    """Finds dates that a spreadsheet read in its own order, leaving as text those that it could not.

    Returns the true order; the spreadsheet's, if undoing it gives an unbroken run of days; and a row.
    """
    typed = np.array([bool(ISO_DAY.fullmatch(text)) for text in split.days], dtype=bool)
    if not typed.any() or not (as_text := ~typed & ~np.isnat(days := read_days(split.days, orders[0]))).any():
        return None
    known = typed | as_text
    repairs = {(order, own): read_days(split.days, order, own)[known] for order in orders for own in ORDERS}
    paths = {key: np.abs(np.diff(x)).sum().astype(int) for key, x in repairs.items() if not np.isnat(x).any()}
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


def _span(days: Times) -> int:
    known = days[~np.isnat(days)]
    return int(np.ptp(known).astype(int)) + 1 if len(known) else 0


def _counted(cells: pa.ChunkedArray) -> str | None:
    if np.isnan(counts(cells[:100])).all():
        return None
    hours = pc.match_substring_regex(cells, r"^(19|20)\d\d(0\d|1[0-2])[0-3]\d([01]\d|2[0-4])$")
    known = ~np.isnan(values := counts(cells))
    if pc.all(hours.filter(known)).as_py():  # 2024013109 is an hour, not Unix time
        return None
    middle = np.median(values[known])
    return next((name for name, (low, high, *_) in COUNTS.items() if low <= middle <= high), None)
