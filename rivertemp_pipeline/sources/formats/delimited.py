"""Delimited text: its encoding, its separator, and rows of uneven length."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.sources.formats import limits
from rivertemp_pipeline.sources.formats.errors import UnrecognisedError
from rivertemp_pipeline.sources.formats.grids import HEAD_ROWS, Body, Grid, transpose

_SEPARATORS = "\t;|,"
_DATUM = re.compile(r"[-+.,]?\d[\d .,:/+TZ-]{0,40}")
_HEAD_BYTES = 2**21


def to_utf8(data: bytes, name: str) -> bytes:
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
    best = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=100).best()
    if best is None:
        raise UnrecognisedError(f"{name} is not text; save it as UTF-8 CSV")
    return str(best).encode()


def first_lines(text: bytes) -> list[bytes]:
    lines = text[:_HEAD_BYTES].splitlines(keepends=True)
    comments = sum(1 for _ in itertools.takewhile(lambda line: line.lstrip(b'"').startswith(b"#"), lines))
    return lines[: comments + HEAD_ROWS]


def grid_of_text(text: bytes, name: str, first_line: int = 1) -> Grid:
    """`text` is UTF-8."""
    lines = [line.decode(errors="replace") for line in first_lines(text)]
    separator = _separator([line for line in lines if not line.startswith("#")], name)
    if separator == " ":
        text, separator = _tabulated(text), "\t"
    raw = first_lines(text)
    head, starts = [], [0]
    for row, line in _rows((line.decode(errors="replace") for line in raw), separator, name):
        head.append(row)
        starts.append(line)
    limits.check_shape(name, len(head), max(map(len, head), default=0))

    def body(first: int) -> Body:
        widths = Counter(len(row) for row in head[first:] if any(row))
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        return _body(
            text, sum(map(len, raw[: starts[first]])), starts[first] + first_line, separator, width, name
        )

    return Grid(name, head, body, separator)


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and how many lines have been read with it."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield [cell.strip().strip("\0") for cell in row], reader.line_num
    except csv.Error as error:
        raise UnrecognisedError(f"{name} is not a table ({error}); look for an unclosed quote") from None


def _separator(lines: list[str], name: str) -> str:
    """The one that yields the most numbers and dates: that tells a decimal comma from a separating one."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [row for row, _ in _rows(lines[:120], separator, name) if len(row) > 1]
        return sum(bool(_DATUM.fullmatch(cell)) for row in rows for cell in row), len(rows)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    aligned = sum(
        len(words := line.split()) > 1 and bool(_DATUM.fullmatch(words[-1])) for line in lines[:120]
    )
    return " " if aligned > 2 * merits[best][1] else best if merits[best][1] else ","


def _tabulated(text: bytes) -> bytes:
    """Columns aligned with spaces, as tab-separated text. A unit in brackets stays with its heading."""
    lines = (b"\t".join(line.split()) for line in text.splitlines())
    return re.sub(rb"\t(?=[(\[]|[AP]M\b)", b" ", b"\n".join(lines))


def _body(text: bytes, offset: int, first_line: int, separator: str, width: int, name: str) -> Body:
    if offset >= len(text):
        return [], np.empty(0, dtype=np.int64)
    limits.check_shape(name, text.count(b"\n", offset) or text.count(b"\r", offset), width)
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    names, has_quotes = [str(column) for column in range(width)], text.find(b'"', offset) >= 0
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(offset)),
            # Arrow numbers the uneven rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        raise RivertempError(f"{name} has a row of over 4 MiB; look for an unclosed quote") from None
    columns = _with_uneven_rows(table.columns, uneven, separator, name) if uneven else table.columns
    lines = np.arange(first_line, first_line + len(columns[0]))
    if has_quotes:
        lines += _lines_within_cells(columns, first_line, separator, width, name)
    return columns, lines


def _with_uneven_rows(
    even: list[pa.ChunkedArray], uneven: dict[int, str], separator: str, name: str
) -> list[pa.ChunkedArray]:
    rows = [
        next(_rows(io.StringIO(text, newline=""), separator, name), ([], 0))[0] for text in uneven.values()
    ]
    count, others = len(even[0]), transpose(name, rows, len(even))
    limits.check_shape(name, count + len(rows), len(others))
    even += [pa.chunked_array([pa.nulls(count, pa.string())])] * (len(others) - len(even))
    order = np.insert(
        np.arange(count), np.fromiter(uneven, int) - np.arange(len(rows)), count + np.arange(len(rows))
    )
    return [pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in zip(even, others, strict=True)]


def _lines_within_cells(
    columns: list[pa.ChunkedArray], first_line: int, separator: str, width: int, name: str
) -> np.ndarray:
    """How far quoted line breaks push each row down. A cell that has swallowed whole rows is refused."""
    breaks = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        if not any(b"\n" in chunk.buffers()[2].to_pybytes() for chunk in column.chunks if chunk.buffers()[2]):
            continue
        counts = pc.count_substring(column, "\n").fill_null(0).to_numpy()
        for row in np.flatnonzero(counts):
            if any(
                line.count(separator) >= max(1, width - 1) for line in column[row].as_py().split("\n")[1:]
            ):
                line = first_line + row + breaks[:row].sum()
                raise RivertempError(f"{name}, line {line}: a quote is never closed; close or remove it")
        breaks += counts
    return np.cumsum(breaks) - breaks
