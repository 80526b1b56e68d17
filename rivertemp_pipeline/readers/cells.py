"""Small tables that are not time series, such as the station table, as text cells under their headings."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits, numbers, workbooks
from rivertemp_pipeline.readers.delimited import grid_of_text, to_utf8
from rivertemp_pipeline.readers.errors import quoted
from rivertemp_pipeline.readers.grids import Grid, plain, table_under
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.stamps import StampCells

_UNIT = re.compile(
    r"(?i)|[-–—]|[(\[][^()\[\]]*[)\]]|units?|unidades?|text|id|k?m[23²³]?|%|[dmya]+([-/.])[dmya]+\1[dmya]+"
    r"|(?:decimal )?(?:[°º]|deg(?:rees?)?|graus) ?[a-z]{0,5}"
)
_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|totais|sum|soma|mean|average|m[eé]dia):?")


def read_cells(data: bytes, name: str, expect: Collection[str] = (), encoding: str = "") -> pd.DataFrame:
    """Stripped text, "" where empty, under headings in lower_snake_case. The index is the line in the file.

    The header is the first row with one of the headings in `expect`, or else the first of the widest rows.
    """
    grids = _grids(data, name, encoding)
    if not (rows := [(grid, index) for grid in grids for index, row in enumerate(grid.head) if any(row)]):
        raise RivertempError(f"{name} is empty; it needs a row of headings")

    def merit(candidate: tuple[Grid, int]) -> tuple[int, bool, bool, int]:
        grid, index = candidate
        row = [_snake(cell) for cell in grid.head[index]]
        wording = not any(map(numbers.is_number, row)) and not row[0].startswith("#")
        filled = max(column for column, cell in enumerate(row) if cell) + 1
        return len(set(expect) & set(row)), grid is grids[0], wording, filled

    grid, header = max(rows, key=merit)
    table = table_under(grid, [_snake(cell) for cell in grid.head[header]], header + 1, {})
    columns = {i: [_unquoted(x or "") for x in column.to_pylist()] for i, column in enumerate(table.columns)}
    cells = pd.DataFrame(columns, table.lines, dtype="str")
    cells = cells[(cells != "").any(axis=1) & ~cells[0].str.startswith(("#", "```"))]
    if len(cells) > 1 and all(_UNIT.fullmatch(cell) for cell in cells.iloc[0]):
        cells = cells.iloc[1:]
    while table.headings[0] == "station" and len(cells) > 1 and _TOTAL.fullmatch(cells[0].iloc[-1]):
        cells = cells.iloc[:-1]  # in another table, a last row called `mean` may be one of its own
    last = max(column for column, heading in enumerate(table.headings) if heading)
    if (slipped := (cells.iloc[:, last + 1 :] != "").any(axis=1)).any():
        problem = "has more cells than there are headings; put quotes around a cell with the delimiter in it"
        raise RivertempError(f"{name}, line {slipped.idxmax()} {problem}")
    headings = {column: heading for column, heading in enumerate(table.headings) if heading}
    if twice := pd.Series(headings)[lambda names: names.duplicated()].tolist():
        raise RivertempError(f"{name} has two columns called {quoted(twice[0])}; rename or delete one")
    return cells[list(headings)].rename(columns=headings)


def _grids(data: bytes, name: str, encoding: str) -> list[Grid]:
    limits.check_size(name, len(data))
    if workbooks.is_workbook(data, name):
        return list(workbooks.grids_of_workbook(data, name).values())
    if data.startswith(workbooks.PARQUET):
        return [workbooks.grid_of_parquet(data, name)]
    plan = Plan.start(name, ReadOptions(encoding=encoding or None))
    return [grid_of_text(to_utf8(data, plan), plan)]


def _unquoted(cell: str) -> str:
    """Arrow leaves the quotes on a cell that follows a space; any others are the user's text."""
    return (
        plain(cell) if re.fullmatch(r'\s+"[^"]*"\s*', cell) else plain(f"<{cell}>")[1:-1].strip("\0").strip()
    )


def _snake(heading: str) -> str:
    return re.sub(r"(?<=\w)[\s-]+", "_", heading.strip().lower())


def _arrow(column: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([[cell or None for cell in column]], pa.string())


def as_numbers(column: pd.Series, name: str) -> pd.Series:
    """A column of `read_cells` as floats, NaN where empty. Either decimal mark will do."""
    mark = "," if column.str.contains(",").any() and not column.str.match(r"[^.]*\.\d+$").any() else "."
    values, unreadable = numbers.parse_numbers(_arrow(column), mark)
    grouped = column.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").to_numpy(bool)
    doubtful = grouped & (mark == "," and grouped.sum() == column.str.contains(",").sum())
    _refuse(column, name, doubtful, "may have a decimal comma or a thousands mark; write 1.234 or 1234")
    _refuse(column, name, unreadable, "is not a number; correct the cell")
    return pd.Series(values, column.index, name=column.name)


def as_dates(column: pd.Series, name: str) -> pd.Series:
    """A column of `read_cells` as dates, with any clock time as written, and NaT where empty."""
    formats, row = (cells := StampCells(_arrow(column))).formats()
    doubtful = np.arange(len(column)) == (row if formats[1:] or cells.half_converted(formats) else -1)
    _refuse(column, name, doubtful, "could have the day first, or the month; write dates as 2024-01-31")
    wall = cells.read(formats[0]).wall
    filled = ~column.map(numbers.is_missing).to_numpy(bool)
    _refuse(column, name, np.isnat(wall) & filled, "is not a date; write dates as 2024-01-31")
    return pd.Series(wall, column.index, name=column.name)


def _refuse(column: pd.Series, name: str, rows: np.ndarray, problem: str) -> None:
    if rows.any():
        cell = f"{quoted(column.iloc[(row := int(rows.argmax()))])} under {quoted(str(column.name))}"
        raise RivertempError(f"{name}, line {column.index[row]}: {cell} {problem}")
