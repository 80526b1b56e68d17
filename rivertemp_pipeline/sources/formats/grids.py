"""A file's cells as text, before anything is known of their meaning: the shape that every format shares."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.sources.formats import limits

HEAD_ROWS = 300  # the header must lie within these, comment lines aside
Body = tuple[list[pa.ChunkedArray], NDArray[np.int64]]


@dataclass(frozen=True)
class Grid:
    name: str
    head: list[list[str]]  # the first rows, stripped
    body: Callable[[int], Body]  # the columns from one row of `head` on (null where empty), and their lines
    separator: str = ""


@dataclass
class Sheet:
    """The rows under a header."""

    name: str
    headings: list[str]  # one for each column; empty where it has none
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.int64]
    above: list[list[str]] = field(default_factory=list)  # titles, group names and units around the header
    separator: str = ""
    notes: list[str] = field(default_factory=list)  # what was assumed or left out, for the user

    def label(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    def cell(self, row: int, column: int) -> str:
        return str(self.columns[column][int(row)].as_py() or "").strip()

    def row(self, row: int) -> list[str]:
        return [self.cell(row, column) for column in range(len(self.columns))]

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def sample(self, column: int, size: int = 200) -> list[str]:
        """Filled cells from the whole length of a column."""
        cells = self.columns[column]
        cells = cells.drop_null() if cells.null_count else cells
        step = max(1, len(cells) // size) | 1
        texts = (cells[row].as_py().strip() for row in range(0, len(cells), step))
        return [text for text in texts if text]

    def insert_heading(self, column: int, heading: str) -> None:
        """Mends a header that is one name short."""
        self.headings = [*self.headings[:column], heading, *self.headings[column:]][: len(self.columns)]

    def keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.all():
            self.columns = [column.filter(rows) for column in self.columns]
            self.lines = self.lines[rows]


def sheet_under(grid: Grid, headings: Sequence[str], first_row: int, above: list[list[str]]) -> Sheet:
    columns, lines = grid.body(first_row)
    columns += [pa.chunked_array([pa.nulls(len(lines), pa.string())])] * (len(headings) - len(columns))
    padded = [*headings, *[""] * (len(columns) - len(headings))]
    return Sheet(grid.name, padded, columns, lines, above, grid.separator)


def transpose(name: str, rows: Sequence[Sequence[str]], width: int = 0) -> list[pa.ChunkedArray]:
    width = max(width, max(map(len, rows), default=0))
    limits.check_shape(name, len(rows), width)
    columns = list(itertools.zip_longest(*rows))
    columns += [(None,) * len(rows)] * (width - len(columns))
    return [pa.chunked_array([pa.array([c or None for c in column], pa.string())]) for column in columns]


def grid_of_rows(name: str, rows: list[list[str]], lines: Sequence[int] | None = None) -> Grid:
    numbers = np.arange(1, len(rows) + 1) if lines is None else np.array(lines, dtype=np.int64)
    return Grid(name, rows[:HEAD_ROWS], lambda first: (transpose(name, rows[first:]), numbers[first:]))


def distinct(cells: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """Each spelling once ("" for an empty cell) and each cell's index among them: parse few, then spread."""
    encoded = pc.dictionary_encode(pc.fill_null(cells, ""))
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return pc.utf8_trim(encoded.dictionary, ' \t"\xa0\0'), encoded.indices.to_numpy()


def respell(cells: pa.ChunkedArray, spell: Callable[[str], str | None]) -> pa.ChunkedArray:
    texts, index = distinct(cells)
    spelt = pa.array([spell(text) or None for text in texts.to_pylist()], pa.string())
    return pa.chunked_array([spelt.take(index)])
