"""A file's cells, before anything is known of their meaning: the shape that every format shares."""

import functools
import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits

HEAD_ROWS = 300  # a header is looked for within these, comment lines aside
_PADDING = ' \t\r\n"\xa0\0\ufeff\u200b'
Expected = Mapping[int, str]  # the columns that need not be kept as text: "number", "stamp" or "label"
Rows = NDArray[np.bool_]
Columns = list[pa.ChunkedArray]  # null where empty
Lengths = NDArray[np.int64] | None  # how many cells each row has, where they differ
Cells = list[list[str]]
T = TypeVar("T")


@dataclass(frozen=True)
class Grid:
    name: str
    head: Cells  # the first rows, stripped
    lines: Sequence[int]  # where each of them begins
    body: Callable[[int, Expected], "Table"]  # from one row of `head` to the end, without headings
    header: int | None = None  # its row in `head`, where the format fixes that


@dataclass(frozen=True, eq=False)
class Table:
    """The rows under one header."""

    name: str
    headings: list[str]  # one for each column; empty where it has none
    columns: Columns
    lines: pd.Index
    lengths: Lengths = None
    mark: str = "."  # the decimal mark of the columns that are numbers already
    above: Sequence[list[str]] = ()  # titles and group names
    below: Sequence[list[str]] = ()  # units and statistics, between the header and the data
    _results: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keeps a costly result that inference and reading both need."""
        if key not in self._results:
            self._results[key] = compute()
        return cast(T, self._results[key])

    @functools.cached_property
    def labels(self) -> list[str]:
        """What the settings call each column: its heading if it has one of its own, or else `column 3`."""
        counts = Counter(self.headings)
        unique = (text if counts[text] == 1 and len(text) < 200 else "" for text in self.headings)
        return [text or f"column {number}" for number, text in enumerate(unique, 1)]

    def cell(self, row: int, column: int) -> str:
        return "" if pd.isna(value := self.columns[column][int(row)].as_py()) else plain(str(value))

    def row(self, row: int) -> list[str]:
        return [self.cell(row, column) for column in range(len(self.columns))]

    def error(self, rows: Rows, problem: str) -> RivertempError:
        """At the first of these rows."""
        return RivertempError(f"{self.name}, line {self.lines[int(rows.argmax())]}: {problem}")

    def filled(self, column: int) -> Rows:
        return np.asarray(self.columns[column].is_valid())

    def sample(self, column: int, size: int = 200) -> list[str]:
        """Filled cells from the whole length of a column."""
        cells = self.columns[column]
        cells = cells.drop_null() if cells.null_count * 2 > len(cells) or len(cells) < 10_000 else cells
        values = (cells[row].as_py() for row in range(0, len(cells), max(1, len(cells) // size) | 1))
        return [text for value in values if not pd.isna(value) and (text := plain(str(value)))]

    def with_heading(self, column: int, heading: str) -> "Table":
        """Mends a header that is one name short."""
        return replace(self, headings=[*self.headings[:column], heading, *self.headings[column:-1]])

    def only(self, rows: Rows) -> "Table":
        if rows.all():
            return self
        columns = [column.filter(rows) for column in self.columns]
        lengths = None if self.lengths is None else self.lengths[rows]
        return replace(self, columns=columns, lines=self.lines[rows], lengths=lengths)


def plain(text: str) -> str:
    """Without padding or no-break spaces, and with each accent joined to its letter, which macOS splits."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ").strip(_PADDING)


def mostly(cells: list[str], test: Callable[[str], object], share: float = 0.5) -> bool:
    return sum(1 for cell in cells if test(cell)) > share * len(cells)


def table_under(grid: Grid, headings: Sequence[str], first_row: int, expected: Expected) -> Table:
    body = grid.body(first_row, expected)
    empty = [pa.chunked_array([pa.nulls(len(body.lines), "string")]) for _ in headings[len(body.columns) :]]
    unnamed = [""] * (len(body.columns) - len(headings))
    return replace(body, name=grid.name, headings=[*headings, *unnamed], columns=body.columns + empty)


def as_array(cells: pa.ChunkedArray, dtype: str) -> NDArray[Any]:
    """A column of numbers or times as an array that can be written to; in place where its memory allows."""
    if cells.num_chunks == 1 and not cells.null_count and (x := cells.chunk(0).buffers()[1]) and x.is_mutable:
        return np.frombuffer(x, dtype, len(cells), 8 * cells.chunk(0).offset)
    return np.require(cells.to_numpy(), dtype, "W")


def transpose(name: str, rows: Sequence[Sequence[str]], width: int = 0) -> list[pa.ChunkedArray]:
    width = max(width, max(map(len, rows), default=0))
    limits.check_shape(name, len(rows), width)
    columns = list(itertools.zip_longest(*rows))
    columns += [(None,) * len(rows)] * (width - len(columns))
    return [pa.chunked_array([pa.array([c or None for c in column], pa.string())]) for column in columns]


def grid_of_rows(name: str, rows: Cells, lines: Sequence[int] = (), header: int | None = None) -> Grid:
    lines = lines or range(1, len(rows) + 1)

    def body(first: int, _: Expected) -> Table:
        return Table(name, [], transpose(name, rows[first:]), pd.Index(lines[first:]))

    return Grid(name, rows[:HEAD_ROWS], lines[:HEAD_ROWS], body, header)


def distinct(cells: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """Each spelling once ("" for an empty cell) and each cell's index among them: parse few, then spread."""
    encoded = pc.dictionary_encode(cells if pa.types.is_dictionary(cells.type) else cells.cast(pa.string()))
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    texts = pc.replace_substring_regex(pc.utf8_trim(encoded.dictionary, _PADDING), "[\xa0\u202f]", " ")
    if not encoded.null_count:
        return texts, encoded.indices.to_numpy()
    return pa.concat_arrays([texts, pa.array([""])]), encoded.indices.fill_null(len(texts)).to_numpy()


def where(cells: pa.ChunkedArray, test: Callable[[str], object]) -> Rows:
    """The rows whose cell passes the test, which is run once for each spelling."""
    texts, index = distinct(cells)
    return np.array([bool(test(text)) for text in texts.to_pylist()], dtype=bool)[index]


def respell(cells: pa.ChunkedArray, spell: Callable[[str], str | None]) -> pa.ChunkedArray:
    texts, index = distinct(cells)
    spelt = pa.array([spell(text) or None for text in texts.to_pylist()], pa.string())
    return pa.chunked_array([spelt.take(index)])


def holds(cells: pa.ChunkedArray, character: bytes) -> bool:
    """Whether any cell may have this character: a scan of raw bytes, far quicker than a search by cell."""
    chunks = (chunk.dictionary if pa.types.is_dictionary(cells.type) else chunk for chunk in cells.chunks)
    buffers = (chunk.buffers()[2] for chunk in chunks if pa.types.is_string(chunk.type))
    return any(character in buffer.to_pybytes() for buffer in buffers if buffer)
