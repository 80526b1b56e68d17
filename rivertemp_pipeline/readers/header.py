"""Finds a record's header among titles, metadata, group names and rows of units."""

import functools
import itertools
import re

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import UnrecognisedError, listed, unrelated_unless
from rivertemp_pipeline.readers.grids import Expected, Grid, Sheet, mostly, sheet_under
from rivertemp_pipeline.readers.headings import PARTS, meaning_of, role_of
from rivertemp_pipeline.readers.numbers import is_number
from rivertemp_pipeline.readers.options import IGNORE, ReadOptions
from rivertemp_pipeline.readers.slips import slipped_lines
from rivertemp_pipeline.readers.stamps import CLOCK, looks_like_date
from rivertemp_pipeline.readers.units import fold
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER

_TIME_ROLES = {"stamp", "date", "time", "year", "day", "uptime"}


def find_sheet(grid: Grid, options: ReadOptions) -> Sheet:
    if not any(map(any, grid.head)):
        raise UnrecognisedError(f"{grid.name} is empty; export it again")
    header = _header_row(grid.head, options)
    with unrelated_unless(_is_known(grid, header, options)):
        sheet = _headerless(grid) if header is None else _headed(grid, header, options)
    if sheet.lengths is not None:
        sheet.slipped = slipped_lines(sheet, sheet.lengths)
    return sheet


def _headerless(grid: Grid) -> Sheet:
    first = next((index for index, row in enumerate(grid.head) if _is_data(row)), 0)
    sheet = sheet_under(grid, [], first, grid.head[:first], {})
    sheet.headings = _positional_headings(sheet)
    return sheet


def _headed(grid: Grid, header: int, options: ReadOptions) -> Sheet:
    below = list(itertools.takewhile(_is_wording, grid.head[header + 1 : header + 6]))
    headings, above = (
        functools.reduce(_with_subheadings, below, grid.head[header]),
        grid.head[:header] + below,
    )
    sheet = sheet_under(grid, headings, header + 1 + len(below), above, _expected(headings, options))
    if not len(sheet.lines):
        raise RivertempError(
            f"{grid.name} has no rows of data below its headings, {listed(headings)}; export it again"
        )
    _name_split_clock(sheet)
    return sheet


def _with_subheadings(headings: list[str], row: list[str]) -> list[str]:
    """A heading that spans several columns, such as `Water` over `Max` and `Mean`, joins each of theirs."""
    if not any(
        under[:1].isalpha() and not over
        for over, under in zip([*headings, *[""] * len(row)], row, strict=False)
    ):
        return headings
    joined, spanning = [], ""
    for over, under in itertools.zip_longest(headings, row, fillvalue=""):
        spanning = over or spanning
        is_role = role_of(spanning) is not None
        joined.append((over or under) if is_role or not under else f"{under} {spanning}".strip())
    return joined


def has_known_header(grid: Grid, options: ReadOptions) -> bool:
    return bool(grid.head) and _is_known(grid, _header_row(grid.head, options), options)


def _is_known(grid: Grid, index: int | None, options: ReadOptions) -> bool:
    row = [] if index is None else grid.head[index]
    return _is_wording(row) and sum(bool(cell in options.columns or meaning_of(cell)) for cell in row) > 1


def _expected(headings: list[str], options: ReadOptions) -> Expected:
    if options.decimal or not set(options.columns.values()) <= {*VARIABLES, IGNORE}:
        return {}
    kinds = {column: meaning.kind for column, meaning in enumerate(map(meaning_of, headings)) if meaning}
    return {
        column: "number" if kind in VARIABLES else "stamp" if kind == "stamp" else "label"
        for column, kind in kinds.items()
        if kind in (*VARIABLES, "stamp", "station", "probe", "fault")
    }


def _is_wording(row: list[str]) -> bool:
    return not any(is_number(cell) or CLOCK.fullmatch(cell) or looks_like_date(cell) for cell in row)


def _is_data(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    if len(filled) < 2 or filled[0].startswith("#") or filled[0].endswith(":"):
        return False
    return any(map(is_number, filled)) or looks_like_date(filled[0]) or bool(CLOCK.fullmatch(filled[0]))


def _header_row(head: list[list[str]], options: ReadOptions) -> int | None:
    """The row with a heading for time and the most known headings; else the last words above the data."""
    mapped = {fold(heading): kind for heading, kind in options.columns.items()}
    best, most = None, (0, 1)
    for index, row in enumerate(head):
        words = [cell for cell in row if cell and not cell[:2].isdigit() and not is_number(cell)]
        roles = ((mapped and mapped.get(fold(cell))) or role_of(cell) for cell in words)
        if any(role in _TIME_ROLES for role in roles) and not any(map(looks_like_date, row)):
            known = sum(fold(cell) in mapped or meaning_of(cell) is not None for cell in words)
            if (filled := sum(map(bool, row))) > 1 and (known, filled) > most:
                best, most = index, (known, filled)
    if best is not None:
        return best
    data = [index for index, row in enumerate(head) if _is_data(row)]
    if not data:
        return max(range(len(head)), key=lambda index: sum(map(bool, head[index])))
    first = next(index for index in data if len(head[index]) >= len(head[data[len(data) // 2]]) - 1)
    above = [index for index in range(first) if sum(map(bool, head[index])) > 1 or head[index][:1] == [""]]
    above = [index for index in above if any(head[index]) and _is_wording(head[index])]
    return max(reversed(above[-3:]), key=lambda index: sum(map(bool, head[index])), default=None)


def _positional_headings(sheet: Sheet) -> list[str]:
    """A file without a header may begin its rows with year, month and day: air2stream's does."""
    width = len(sheet.columns)
    patterns = (r"(19|20)\d\d", r"0?[1-9]|1[0-2]", r"[0-3]?\d", r"[0-2]?\d", r"[0-5]?\d", r"[0-5]?\d")
    fits = (
        mostly(sheet.sample(column), re.compile(pattern).fullmatch, 0.9)
        for column, pattern in enumerate(patterns[: width - 1])
    )
    parts = len(list(itertools.takewhile(bool, fits)))
    days = [day for row in range(min(50, len(sheet.lines))) if all(day := tuple(sheet.row(row)[:3]))]
    filled = [column for column in range(width) if sheet.sample(column, 3)]
    if parts == 3 and filled == list(range(6)) and len(set(days)) == len(days):
        sheet.notes.append("read as air2stream's format: year, month, day, air, water, discharge")
        return [*PARTS[:3], AIR, WATER, DISCHARGE, *[""] * (width - 6)]
    known = PARTS[: parts if parts >= 5 else 3 if parts >= 3 else 0]
    return [*known, *[""] * (width - len(known))]


def _name_split_clock(sheet: Sheet) -> None:
    """One heading, such as `timestamp`, may stand over a date and a clock time in two cells."""
    for column, (heading, following) in enumerate(itertools.pairwise(sheet.headings)):
        is_short = following and not sheet.headings[-1] and role_of(following) not in ("stamp", "hour")
        if is_short and role_of(heading) == "stamp" and mostly(sheet.sample(column + 1, 9), CLOCK.fullmatch):
            sheet.insert_heading(column + 1, "time")
            return
