"""Finds each table's header and data rows among titles, metadata, group names and rows of units."""

import bisect
import functools
import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import UnrecognisedError, listed, skipped
from rivertemp_pipeline.readers.grids import Expected, Grid, Table, mostly, table_under
from rivertemp_pipeline.readers.headings import meaning_of, role_of
from rivertemp_pipeline.readers.numbers import is_number
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.stamps import CLOCK, looks_like_date
from rivertemp_pipeline.readers.station_lines import with_stations
from rivertemp_pipeline.readers.units import fold, unit_named
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES, WATER

_TIME_ROLES = {"stamp", "date", "time", "year", "day", "uptime"}
_MOST_TABLES = 2_000


def find_tables(grid: Grid, plan: Plan) -> list[Table]:
    """The first table, and each later one that begins with a header of its own."""
    stated = plan.stated
    if not any(map(any, grid.head)):
        raise UnrecognisedError(f"{grid.name} is empty; export it again")
    header, first = grid.header, None
    if header is None:
        header, first = _row_at(grid, stated.header_line), _row_at(grid, stated.first_line)
        header = _header_row(grid.head[:first], stated) if stated.header_line is None else header
        if header is not None and first is not None and first <= header:
            raise RivertempError(f"{grid.name}: `first_line` must come after `header_line`")
    try:
        table = _cut(grid, header, first, plan)
        if stated.last_line:
            plan.notes += skipped("after `last_line`", table.lines[table.lines > stated.last_line])
            table = table.only(np.asarray(table.lines <= stated.last_line))
        if len(tables := _split(table, plan)) == 1 and not len(table.lines):
            raise RivertempError(f"{grid.name} has no rows of data below {listed(table.headings)}")
    except RivertempError as error:  # bad quotes make a record broken, but a README was never a record
        raise (error if has_known_header(grid, stated) else UnrecognisedError(str(error))) from None
    if grid.header is None:
        plan.choose("header_line", 0 if header is None else grid.lines[header])
        plan.choose("first_line", int(table.lines[0]))
    return with_stations(tables, table, plan)


def _row_at(grid: Grid, line: int | None) -> int | None:
    if line and (row := bisect.bisect_left(grid.lines, line)) == len(grid.head):
        raise UnrecognisedError(f"{grid.name}: line {line} is too far down the file; correct the setting")
    return row if line else None


def _cut(grid: Grid, header: int | None, first: int | None, plan: Plan) -> Table:
    if header is None:
        first = next((i for i, row in enumerate(grid.head) if _is_data(row)), 0) if first is None else first
        headings, above, below, used = [], grid.head[:first], [], range(0)
    else:
        below = list(itertools.takewhile(_is_wording, grid.head[header + 1 : first or header + 6][:5]))
        headings, above = functools.reduce(_with_subheadings, below, grid.head[header]), grid.head[:header]
        used = range(header, header + 1 + len(below))
        first = first or used.stop
    unread = [grid.lines[row] for row in range(first) if row not in used and any(grid.head[row])]
    plan.notes += skipped("above the header or the data", [line for line in unread if line])
    table = table_under(grid, headings, first, _expected(headings, plan.stated))
    return _with_split_clock(replace(table, above=above, below=below))


def _split(table: Table, plan: Plan) -> list[Table]:
    """Cuts a table at each row that is another header. What stands above such a row is its preamble."""
    if not any(table.headings) or any(pa.types.is_primitive(column.type) for column in table.columns):
        return [table]  # a column of nothing but numbers has no heading in it
    numeric = (i for i in range(len(table.columns)) if mostly(table.sample(i, 9), lambda x: x[0].isdigit()))
    cells = pc.utf8_ltrim(table.columns[next(numeric, 0)].cast(pa.string()), ' "').fill_null("")
    wording = pc.or_(pc.less(cells, "+"), pc.greater(cells, ":")).to_numpy()  # numbers sort between these
    wording &= np.any([table.filled(column) for column in range(len(table.columns))[1:4]], axis=0)
    starts, current = list[int](), [fold(heading) for heading in table.headings if heading]
    for row in np.flatnonzero(wording)[:100_000].tolist():
        cells = [cell for cell in table.row(row) if cell]
        is_header = cells[1:] and _is_wording(cells) and _header_merit(cells, plan.stated)
        under = table.row(row + 1) if is_header and wording[row + 1 : row + 2].any() else []
        has_units = any(unit_named(cell, kind) for cell in under for kind in (WATER, DISCHARGE))
        is_new = is_header and (has_units or list(map(fold, cells)) != current) and not cells[0].endswith(":")
        if is_new and not (starts and row == starts[-1] + 1):  # which would be its row of units
            starts.append(row)
            current = list(map(fold, cells))
    if len(starts) > _MOST_TABLES:
        raise RivertempError(f"{table.name} holds more than {_MOST_TABLES:,} tables; split the file")
    spans = (range(start - 1, before, -1) for before, start in itertools.pairwise([-1, *starts]))
    ends = [next((row for row in span if _is_data(table.row(row))), span.stop) + 1 for span in spans]
    tables = [table.only(np.arange(len(table.lines)) < ends[0]) if starts else table]
    for top, start, end in zip(ends, starts, [*ends[1:], len(table.lines)], strict=False):
        later = _cut(_grid_within(table, top, start, end), start - top, None, plan)
        tables.append(replace(later, above=[*([" ".join(row).strip()] for row in table.above), *later.above]))
    return tables


def _grid_within(table: Table, top: int, header: int, end: int) -> Grid:
    def body(first: int, _: Expected) -> Table:
        rows = slice(top + first, end)
        lengths = None if table.lengths is None else table.lengths[rows]
        return Table(table.name, [], [column[rows] for column in table.columns], table.lines[rows], lengths)

    head = [table.row(row) for row in range(top, min(header + 6, end))]
    name = f"{table.name}, the table at line {table.lines[header]}"
    return Grid(name, head, list(table.lines[top:][: len(head)]), body)


def _with_subheadings(headings: list[str], row: list[str]) -> list[str]:
    """A heading that spans several columns, such as `Water` over `Max` and `Mean`, joins each of theirs."""
    pairs = list(itertools.zip_longest(headings, row, fillvalue=""))
    if not any(under[:1].isalpha() and not over for over, under in pairs):
        return headings
    joined, spanning = [], ""
    for over, under in pairs:
        spanning = over or spanning
        is_role = role_of(spanning) is not None
        joined.append((over or under) if is_role or not under else f"{under} {spanning}".strip())
    return joined


def has_known_header(grid: Grid, options: ReadOptions) -> bool:
    row = [] if (index := _header_row(grid.head, options)) is None else grid.head[index]
    return _is_wording(row) and sum(bool(cell in options.columns or meaning_of(cell)) for cell in row) > 1


def _expected(headings: list[str], options: ReadOptions) -> Expected:
    mapped = {fold(heading): kind for heading, kind in options.columns.items()}
    types = dict.fromkeys(VARIABLES, "number") | dict.fromkeys(("station", "probe", "fault"), "label")
    types |= {} if "%" in (options.date_format or "") else {"stamp": "stamp", "date": "stamp"}
    stated = (mapped.get(f"column {i}") or mapped.get(fold(heading)) for i, heading in enumerate(headings, 1))
    kinds = (x or getattr(meaning_of(text), "kind", "") for x, text in zip(stated, headings, strict=True))
    return {column: types[kind] for column, kind in enumerate(kinds) if kind in types}


def _is_wording(row: list[str]) -> bool:
    return not any(is_number(cell) or CLOCK.fullmatch(cell) or looks_like_date(cell) for cell in row)


def _is_data(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    if len(filled) < 2 or filled[0].startswith("#") or filled[0].endswith(":"):
        return False
    return any(map(is_number, filled)) or looks_like_date(filled[0]) or bool(CLOCK.fullmatch(filled[0]))


def _header_merit(row: list[str], options: ReadOptions) -> tuple[int, int] | None:
    """Of a row with a heading for time: how many of its headings are known, and how many there are."""
    mapped = {fold(heading): kind for heading, kind in options.columns.items()}
    words = [cell for cell in row if cell and not cell[:2].isdigit() and not is_number(cell)]
    roles = ((mapped and mapped.get(fold(cell))) or role_of(cell) for cell in words)
    if not any(role in _TIME_ROLES for role in roles) or any(map(looks_like_date, row)):
        return None
    known = sum(fold(cell) in mapped or meaning_of(cell) is not None for cell in words)
    return (known, filled) if (filled := sum(map(bool, row))) > 1 else None


def _header_row(head: list[list[str]], options: ReadOptions) -> int | None:
    """The best row with a heading for time, above the first records; else the last words above the data."""
    merits: dict[int, tuple[int, int]] = {}
    best = None
    for index, row in enumerate(head):
        if merit := _header_merit(row, options):
            is_units = index - 1 in merits and any(unit_named(x, WATER) for x in {*row} - {*head[index - 1]})
            merits |= {} if is_units else {index: merit}
            best = max(merits, key=merits.__getitem__)
        elif best is not None and index - best <= 5 and _is_record(row, head[best]):
            break
    if merits:
        return best
    data = [index for index, row in enumerate(head) if _is_data(row)]
    if not data:
        return max(range(len(head)), key=lambda index: sum(map(bool, head[index])), default=None)
    first = next(index for index in data if len(head[index]) >= len(head[data[len(data) // 2]]) - 1)
    above = [index for index in range(first) if sum(map(bool, head[index])) > 1 or head[index][:1] == [""]]
    above = [index for index in above if any(head[index]) and _is_wording(head[index])]
    return max(reversed(above[-3:]), key=lambda index: sum(map(bool, head[index])), default=None)


def _is_record(row: list[str], headings: list[str]) -> bool:
    """Whether the row has a date, and a number under a variable's heading."""
    meanings = (meaning_of(heading) for cell, heading in zip(row, headings, strict=False) if is_number(cell))
    return any(each and each.kind in VARIABLES for each in meanings) and any(map(looks_like_date, row))


def _with_split_clock(table: Table) -> Table:
    """One heading, such as `timestamp`, may stand over a date and a clock time in two cells."""
    for column, (heading, following) in enumerate(itertools.pairwise(table.headings)):
        is_short = following and not table.headings[-1] and role_of(following) not in ("stamp", "hour")
        if is_short and role_of(heading) == "stamp" and mostly(table.sample(column + 1, 9), CLOCK.fullmatch):
            return table.with_heading(column + 1, "time")
    return table
