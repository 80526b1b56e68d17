"""The rows of delimited text as columns, by Arrow: straight to numbers if all is regular, else as text."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.errors import UnrecognisedError
from rivertemp_pipeline.readers.grids import Body, Expected, holds, transpose

_BLOCK_BYTES = 2**21
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z?)")
_DECIMAL = re.compile(r"-?\d*([.,])(?:\d\d?|\d{4,})")  # three digits could follow a thousands mark


def split_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and how many lines have been read with it."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield [cell.strip().strip("\0") for cell in row], reader.line_num
    except csv.Error as error:
        raise UnrecognisedError(f"{name} is not a table ({error}); look for an unclosed quote") from None


@dataclass(frozen=True)
class Rows:
    name: str
    text: bytes
    offset: int
    first_line: int
    separator: str

    def read(self, sample: list[list[str]], expected: Expected) -> Body:
        """`sample` is the first few of these rows."""
        if self.offset >= len(self.text):
            return Body([], pd.RangeIndex(0))
        widths = Counter(map(len, sample))
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        has_quotes = self.text.find(b'"', self.offset) >= 0
        blocks = self._blocks()
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            counts = list(pool.map(_count_lines, blocks))
        limits.check_shape(self.name, sum(counts) if max(counts) > 1 else self.text.count(b"\r"), width)
        columns = None
        if len(widths) == 1:
            with contextlib.suppress(pa.ArrowInvalid):
                columns = self._regular(blocks, counts, *self._types(sample, expected))
        columns, lengths = (columns, None) if columns else self._irregular(width, has_quotes)
        lines: pd.Index = pd.RangeIndex(self.first_line, self.first_line + len(columns[0]))
        return Body(
            columns, lines + self._lines_within_cells(columns, width) if has_quotes else lines, lengths
        )

    def _blocks(self) -> list[pa.Buffer]:
        """Runs of whole lines."""
        cuts, whole = [self.offset], pa.py_buffer(self.text)
        while cuts[-1] < len(self.text):
            cuts.append(self.text.find(b"\n", cuts[-1] + _BLOCK_BYTES) + 1 or len(self.text))
        return [whole[start:end] for start, end in itertools.pairwise(cuts)]

    def _parse(
        self,
        text: pa.Buffer,
        types: list[pa.DataType],
        mark: str = ".",
        multiline: bool = False,
        on_uneven: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
    ) -> list[pa.ChunkedArray]:
        names = [str(column) for column in range(len(types))]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES + 2**20),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=multiline,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict(zip(names, types, strict=True)),
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=mark,
            ),
        )
        return list(table.columns)

    def _types(self, sample: list[list[str]], expected: Expected) -> tuple[list[pa.DataType], str]:
        """Each column's type and the decimal mark. A column that needs no judgement never becomes text."""
        cells = [list(filter(None, column)) for column in zip(*sample, strict=True)]
        measured = (cell for i, column in enumerate(cells) if expected.get(i) == "number" for cell in column)
        marks = {match[1] for match in map(_DECIMAL.fullmatch, measured) if match}
        marks = marks or (set() if self.separator == ";" else {"."})
        types = [_type(expected.get(i), column, len(marks) == 1) for i, column in enumerate(cells)]
        return types, min(marks, default=".")

    def _regular(
        self, blocks: list[pa.Buffer], counts: list[int], types: list[pa.DataType], mark: str
    ) -> list[pa.ChunkedArray]:
        """A row on each line. Numbers and times go block by block to their final place, so are held once."""
        ends = np.cumsum(counts)
        arrays = {
            i: np.empty(ends[-1], float if kind == pa.float64() else "datetime64[us]")
            for i, kind in enumerate(types)
            if pa.types.is_primitive(kind)
        }

        def fill(block: pa.Buffer, count: int, end: int) -> dict[int, list[pa.Array]]:
            columns = self._parse(block, types, mark)
            if len(columns[0]) != count:
                raise pa.ArrowInvalid("rows and lines differ")
            for i, array in arrays.items():
                array[end - count : end] = columns[i].to_numpy()
            return {i: column.chunks for i, column in enumerate(columns) if i not in arrays}

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            texts = list(pool.map(fill, blocks, counts, ends))
        return [
            pa.chunked_array(
                [pa.array(arrays[i], kind)]
                if i in arrays
                else [chunk for block in texts for chunk in block[i]],
                kind,
            )
            for i, kind in enumerate(types)
        ]

    def _irregular(
        self, width: int, has_quotes: bool
    ) -> tuple[list[pa.ChunkedArray], NDArray[np.int64] | None]:
        """Every cell as text. Rows of another length are split apart, put back and measured."""
        uneven: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        try:
            even = self._parse(
                pa.py_buffer(self.text)[self.offset :], [pa.string()] * width, ".", has_quotes, set_aside
            )
        except pa.ArrowInvalid:
            raise RivertempError(f"{self.name} has a row of over 3 MiB; look for an unclosed quote") from None
        if not uneven:
            return even, None
        texts = (io.StringIO(text, newline="") for text in uneven.values())
        rows = [next(split_rows(text, self.separator, self.name), ([], 0))[0] for text in texts]
        count, others = len(even[0]), transpose(self.name, rows, width)
        limits.check_shape(self.name, count + len(rows), len(others))
        even += [pa.chunked_array([pa.nulls(count, pa.string())])] * (len(others) - width)
        places = np.fromiter(uneven, int) - np.arange(len(rows))
        order = np.insert(np.arange(count), places, count + np.arange(len(rows)))
        columns = [
            pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in zip(even, others, strict=True)
        ]
        return columns, np.insert(np.full(count, width), places, list(map(len, rows)))

    def _lines_within_cells(self, columns: list[pa.ChunkedArray], width: int) -> NDArray[np.int64]:
        """How far quoted line breaks push each row down. A cell that has swallowed whole rows is refused."""
        breaks = np.zeros(len(columns[0]), dtype=np.int64)
        for column in (column.cast(pa.string()) for column in columns if holds(column, b"\n")):
            counts = pc.count_substring(column, "\n").fill_null(0).to_numpy()
            for row in np.flatnonzero(counts):
                swallowed = column[row].as_py().split("\n")[1:]
                if any(line.count(self.separator) >= max(1, width - 1) for line in swallowed):
                    line = self.first_line + row + breaks[:row].sum()
                    raise RivertempError(
                        f"{self.name}, line {line}: a quote is never closed; close or remove it"
                    )
            breaks += counts
        return np.cumsum(breaks) - breaks


def _count_lines(block: pa.Buffer) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))) + 1


def _type(expected: str | None, cells: list[str], mark_is_known: bool) -> pa.DataType:
    if expected == "number" and mark_is_known and not any(cell[-1].isalpha() for cell in cells):
        return pa.float64()
    if expected == "label":
        return pa.dictionary(pa.int32(), pa.string())
    zones = {match[1] if match else None for match in map(_ISO_TIME.fullmatch, cells if expected else ())}
    if expected == "stamp" and zones in ({""}, {"Z"}):
        return pa.timestamp("us", "UTC" if "Z" in zones else None)
    return pa.string()
