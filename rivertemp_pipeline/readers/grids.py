"""A file's cells as text, before anything is known of their meaning: the shape that every format shares."""

import itertools
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.readers import limits

HEAD_ROWS = 300  # the header must lie within these, comment lines aside
_PADDING = ' \t\r\n"\xa0\0\ufeff\u200b'
Expected = Mapping[int, Literal["number", "stamp", "label"]]  # columns that need not be kept as text


class Body(NamedTuple):
    columns: list[pa.ChunkedArray]  # null where empty
    lines: pd.Index
    lengths: NDArray[np.int64] | None = None  # how many cells each row has, where they differ


@dataclass(frozen=True)
class Grid:
    name: str
    head: list[list[str]]  # the first rows, stripped
    body: Callable[[int, Expected], Body]  # from one row of `head` to the end
    separator: str = ""
    notes: Sequence[str] = ()


@dataclass
class Sheet:
    """The rows under a header."""

    name: str
    headings: list[str]  # one for each column; empty where it has none
    columns: list[pa.ChunkedArray]
    lines: pd.Index
    above: list[list[str]] = field(default_factory=list)  # titles, group names and units around the header
    separator: str = ""
    lengths: NDArray[np.int64] | None = None  # as in `Body`, until rows are dropped
    slipped: list[int] = field(default_factory=list)  # the lines that may lack a cell in the middle
    notes: list[str] = field(default_factory=list)  # what was assumed or left out, for the user

    def label(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    def cell(self, row: int, column: int) -> str:
        return _stripped(self.columns[column][int(row)])

    def row(self, row: int) -> list[str]:
        return [self.cell(row, column) for column in range(len(self.columns))]

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def sample(self, column: int, size: int = 200) -> list[str]:
        """Filled cells from the whole length of a column."""
        cells = self.columns[column]
        cells = cells.drop_null() if cells.null_count * 2 > len(cells) or len(cells) < 10_000 else cells
        step = max(1, len(cells) // size) | 1
        texts = (_stripped(cells[row]) for row in range(0, len(cells), step))
        return [text for text in texts if text]

    def insert_heading(self, column: int, heading: str) -> None:
        """Mends a header that is one name short."""
        self.headings = [*self.headings[:column], heading, *self.headings[column:]][: len(self.columns)]

    def keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.all():
            self.columns = [column.filter(rows) for column in self.columns]
            self.lines = self.lines[rows]


def plain(text: str) -> str:
    """Without padding or no-break spaces, and with each accent joined to its letter, which macOS splits."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ").strip(_PADDING)


def _stripped(cell: pa.Scalar) -> str:
    value = cell.as_py()
    return "" if pd.isna(value) else plain(str(value))


def mostly(cells: list[str], test: Callable[[str], object], share: float = 0.5) -> bool:
    return sum(1 for cell in cells if test(cell)) > share * len(cells)


def as_array(cells: pa.ChunkedArray, dtype: str) -> NDArray[Any]:
    """A column of numbers or times as an array that can be written to; in place where its memory allows."""
    if (
        cells.num_chunks == 1
        and not cells.null_count
        and (data := cells.chunk(0).buffers()[1])
        and data.is_mutable
    ):
        return np.frombuffer(data, dtype, len(cells), 8 * cells.chunk(0).offset)
    return np.require(cells.to_numpy(), dtype, "W")


def sheet_under(
    grid: Grid, headings: Sequence[str], first_row: int, above: list[list[str]], expected: Expected
) -> Sheet:
    columns, lines, lengths = grid.body(first_row, expected)
    columns += [pa.chunked_array([pa.nulls(len(lines), pa.string())]) for _ in headings[len(columns) :]]
    padded = [*headings, *[""] * (len(columns) - len(headings))]
    return Sheet(grid.name, padded, columns, lines, above, grid.separator, lengths, notes=[*grid.notes])


def transpose(name: str, rows: Sequence[Sequence[str]], width: int = 0) -> list[pa.ChunkedArray]:
    width = max(width, max(map(len, rows), default=0))
    limits.check_shape(name, len(rows), width)
    columns = list(itertools.zip_longest(*rows))
    columns += [(None,) * len(rows)] * (width - len(columns))
    return [pa.chunked_array([pa.array([c or None for c in column], pa.string())]) for column in columns]


def grid_of_rows(name: str, rows: list[list[str]], lines: Sequence[int] | None = None) -> Grid:
    numbers = pd.RangeIndex(1, len(rows) + 1) if lines is None else pd.Index(lines)
    return Grid(name, rows[:HEAD_ROWS], lambda first, _: Body(transpose(name, rows[first:]), numbers[first:]))


def distinct(cells: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """Each spelling once ("" for an empty cell) and each cell's index among them: parse few, then spread."""
    encoded = pc.dictionary_encode(cells if pa.types.is_dictionary(cells.type) else cells.cast(pa.string()))
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    texts = pc.utf8_trim(encoded.dictionary, _PADDING)
    texts = pc.replace_substring_regex(texts, "[\xa0\u202f]", " ")
    if not encoded.null_count:
        return texts, encoded.indices.to_numpy()
    return pa.concat_arrays([texts, pa.array([""])]), encoded.indices.fill_null(len(texts)).to_numpy()


def holds(cells: pa.ChunkedArray, character: bytes) -> bool:
    """Whether any cell may have this character: a scan of raw bytes, far quicker than a search by cell."""
    chunks = (chunk.dictionary if pa.types.is_dictionary(cells.type) else chunk for chunk in cells.chunks)
    buffers = (chunk.buffers()[2] for chunk in chunks if pa.types.is_string(chunk.type))
    return any(character in buffer.to_pybytes() for buffer in buffers if buffer)


def respell(cells: pa.ChunkedArray, spell: Callable[[str], str | None]) -> pa.ChunkedArray:
    texts, index = distinct(cells)
    spelt = pa.array([spell(text) or None for text in texts.to_pylist()], pa.string())
    return pa.chunked_array([spelt.take(index)])
