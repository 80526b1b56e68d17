"""Delimited text: its encoding, its delimiter, and its rows as columns, by Arrow."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import grids, limits
from rivertemp_pipeline.readers.errors import UnrecognisedError
from rivertemp_pipeline.readers.grids import Columns, Expected, Grid, Lengths, Table
from rivertemp_pipeline.readers.plan import Plan

_DATUM = re.compile(r"[-+.,]?\d[\d .,:/+TZ-]{0,40}")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CUT_NUMBER = re.compile(rb"(?:\s*(\d)\d[.,]\d+\s){5}\s*\1")  # such as 25.6 five times, then 2 and no newline
Types = list[pa.DataType]
Parser = Callable[[pa.Buffer, Types], Columns]
_HEAD_BYTES, _BLOCK_BYTES, _NEWLINE = 2**21, 2**21, re.compile(b"\n")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z?)")
_DECIMAL = re.compile(r"-?\d*([.,])(?:\d\d?|\d{4,})")  # three digits could follow a thousands mark


def to_utf8(data: bytes, plan: Plan) -> bytes:
    """Decodes by the stated encoding; else by a byte-order mark, or as UTF-8, or as Windows-1252."""
    if stated := plan.stated.encoding:
        try:
            return data.decode(stated).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise RivertempError(f"{plan.name} is not {stated} text ({error}); correct `encoding`") from None
    if data.isascii():  # needs no decoding, and settles no encoding for the lines to come
        return data
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    encoding = str(decoded.original_encoding)
    plan.choose("encoding", encoding, "detected" if encoding.startswith("utf") else "assumed")
    return str(decoded.unicode_markup).encode()


def first_lines(text: bytes, more: int = 0) -> list[bytes]:
    head, lines = itertools.tee(line[0] for line in _LINE.finditer(text, 0, _HEAD_BYTES + 1000 * more))
    comments = sum(1 for _ in itertools.takewhile(lambda line: line.lstrip(b'"').startswith(b"#"), head))
    return list(itertools.islice(lines, comments + grids.HEAD_ROWS + more))


def grid_of_text(text: bytes, plan: Plan) -> Grid:
    """`text` is UTF-8. The lines above a stated header, or first line of data, may hold anything."""
    name, skip = plan.name, (plan.stated.header_line or plan.stated.first_line or 1) - 1
    lines = [line.decode(errors="replace") for line in first_lines(text, skip)[skip:]]
    delimiter = plan.get("delimiter") or _delimiter([x for x in lines if not x.startswith("#")], name)
    if plan.choose("delimiter", delimiter) == " ":  # a unit in brackets stays with its heading
        text, delimiter = b"\n".join(b"\t".join(line.split()) for line in text.splitlines()), "\t"
        text = re.sub(rb"\t(?=[(\[]|[AP]M\b)", b" ", text)
    ending = [line.split(delimiter.encode()) for line in text[-9999:].split(b"\n")[-6:]]
    if _CUT_NUMBER.fullmatch(b" ".join(row[: len(ending[-1])][-1] for row in ending)):
        text = text[:-1]
        plan.notes.append("the file ends inside its last number, which is read as missing")
    raw = first_lines(text, skip)
    lines = [line.decode(errors="replace") for line in raw]
    head = [_split_row(line[:9999], delimiter, name) for line in lines[:skip]]
    starts = list(range(len(head) + 1))
    for row, count in _split_rows(lines[skip:], delimiter, name):
        head.append(row)
        starts.append(skip + count)
    limits.check_shape(name, len(head), max(map(len, head[skip:]), default=0))

    def body(first: int, expected: Expected) -> Table:
        marks = plan.stated.decimal or (".," if delimiter == ";" else ".")
        types, mark = _column_types([row for row in head[first:] if any(row)], expected, marks)
        rows = memoryview(text)[sum(map(len, raw[: starts[first]])) :]
        return _read_rows(name, rows, starts[first] + 1, delimiter, types, plan.stated.decimal or mark)

    return Grid(name, head, [start + 1 for start in starts[:-1]], body)


def _delimiter(lines: list[str], name: str) -> str:
    """The one that yields the most numbers and dates: that tells a decimal comma from a separating one."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row, _ in _split_rows(lines[:120], delimiter, name) if len(row) > 1]
        return sum(bool(_DATUM.fullmatch(cell)) for row in rows for cell in row), len(rows)

    merits = {delimiter: merit(delimiter) for delimiter in "\t;|,"}
    best = max(merits, key=merits.__getitem__)
    aligned = sum(sum(bool(_DATUM.fullmatch(word)) for word in line.split()[-9:]) > 1 for line in lines[:120])
    # CAMELS has tabs between its values, and spaces between the parts of its dates.
    mixed = best == "\t" and any(re.match(r"\d{4} \d\d \d\d \d\d\t", line) for line in lines[:120])
    return " " if mixed or aligned > 2 * merits[best][1] else best if merits[best][1] else ","


def _split_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and how many lines have been read with it."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield [cell.strip().strip("\0") for cell in row], reader.line_num
    except csv.Error as error:
        raise UnrecognisedError(f"{name} is not a table ({error}); look for an unclosed quote") from None


def _split_row(text: str, delimiter: str, name: str) -> list[str]:
    return next(_split_rows(io.StringIO(text, newline=""), delimiter, name), ([], 0))[0]


def _read_rows(name: str, text: memoryview, line: int, delimiter: str, types: Types, mark: str) -> Table:
    """The rows from `line` on, in columns of these types, or else all as text. `mark` is the decimal mark."""
    if not text:
        return Table(name, [], [], pd.RangeIndex(0))
    cuts, whole = [0], pa.py_buffer(text)  # blocks of whole lines
    while cuts[-1] < len(text):
        cuts.append(end.end() if (end := _NEWLINE.search(text, cuts[-1] + _BLOCK_BYTES)) else len(text))
    blocks = [whole[start:end] for start, end in itertools.pairwise(cuts)]
    counts = [int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == 10)) + 1 for block in blocks]
    limits.check_shape(name, sum(counts) if max(counts) > 1 else bytes(text).count(b"\r"), len(types))
    parse = functools.partial(_parse, delimiter=delimiter, mark=mark)
    try:
        columns, lengths = _regular(blocks, counts, types, parse), None
    except pa.ArrowInvalid:
        columns, lengths = _irregular(name, whole, len(types), delimiter)
    lines: pd.Index = pd.RangeIndex(line, line + len(columns[0]))
    if len(lines) < sum(counts):
        lines += _lines_within_cells(name, columns, lines, delimiter, len(types))
    return Table(name, [], columns, lines, lengths, mark)


def _column_types(sample: list[list[str]], expected: Expected, marks: str) -> tuple[Types, str]:
    """Each column's type, and which of `marks` is the decimal one. A plain number never becomes text."""
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    cells = [[row[i] for row in sample if len(row) == width and row[i]] for i in range(width)]
    measured = (cell for i, column in enumerate(cells) if expected.get(i) == "number" for cell in column)
    shown = {match[1] for match in map(_DECIMAL.fullmatch, measured) if match} or set(marks)
    mark = min(shown) if len(shown) == 1 else ""
    return [_type(expected.get(i), column, mark) for i, column in enumerate(cells)], mark or "."


def _type(expected: str | None, cells: list[str], mark: str) -> pa.DataType:
    if expected == "number" and mark and not any(cell[-1].isalpha() for cell in cells):
        return pa.float64()
    zones = {match and match[1] for match in map(_ISO_TIME.fullmatch, cells if expected == "stamp" else ())}
    if zones in ({""}, {"Z"}):
        return pa.timestamp("us", "UTC" if "Z" in zones else None)
    return pa.dictionary(pa.int32(), pa.string()) if expected == "label" else pa.string()


def _parse(text: pa.Buffer, types: Types, mark: str = ".", **parsing: Any) -> Columns:
    names = {str(column): kind for column, kind in enumerate(types)}
    reading = arrow.ReadOptions(column_names=list(names), use_threads=False, block_size=_BLOCK_BYTES + 2**20)
    converting = arrow.ConvertOptions(check_utf8=False, column_types=names, decimal_point=mark)
    converting.null_values, converting.strings_can_be_null = [""], True
    splitting = arrow.ParseOptions(ignore_empty_lines=False, **parsing)
    return list(arrow.read_csv(pa.BufferReader(text), reading, splitting, converting).columns)


def _regular(blocks: list[pa.Buffer], counts: list[int], types: Types, parse: Parser) -> Columns:
    """A row on each line. Numbers and times go block by block to their final place, so are held once."""
    ends, primitive = np.cumsum(counts), [i for i, kind in enumerate(types) if pa.types.is_primitive(kind)]
    arrays = {i: np.empty(ends[-1], float if types[i] == pa.float64() else "M8[us]") for i in primitive}

    def fill(block: pa.Buffer, count: int, end: int) -> dict[int, list[pa.Array]]:
        if len((columns := parse(block, types))[0]) != count:
            raise pa.ArrowInvalid("rows and lines differ")
        for i, array in arrays.items():
            array[end - count : end] = columns[i].to_numpy()
        return {i: column.chunks for i, column in enumerate(columns) if i not in arrays}

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        texts = list(pool.map(fill, blocks, counts, ends))
    chunks = {i: [chunk for block in texts for chunk in block[i]] for i in texts[0]}
    return [pa.chunked_array(chunks.get(i) or [pa.array(arrays[i], kind)]) for i, kind in enumerate(types)]


def _irregular(name: str, text: pa.Buffer, width: int, delimiter: str) -> tuple[Columns, Lengths]:
    """Every cell as text. Rows of another length are split apart, put back and measured."""
    uneven: dict[int, str] = {}

    def set_aside(row: arrow.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    parsing = {"delimiter": delimiter, "newlines_in_values": True, "invalid_row_handler": set_aside}
    try:
        even = _parse(text, [pa.string()] * width, ".", **parsing)
    except pa.ArrowInvalid:
        raise RivertempError(f"{name} has a row of over 3 MiB; look for an unclosed quote") from None
    if not uneven:
        return even, None
    rows = [_split_row(line, delimiter, name) for line in uneven.values()]
    count, others = len(even[0]), grids.transpose(name, rows, width)
    limits.check_shape(name, count + len(rows), len(others))
    even += [pa.chunked_array([pa.nulls(count, pa.string())])] * (len(others) - width)
    places = np.fromiter(uneven, int) - np.arange(len(rows))
    order = np.insert(np.arange(count), places, count + np.arange(len(rows)))
    columns = [pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in zip(even, others, strict=True)]
    return columns, np.insert(np.full(count, width), places, list(map(len, rows)))


def _lines_within_cells(name: str, columns: Columns, lines: pd.Index, delimiter: str, width: int) -> Any:
    """How far quoted line breaks push each row down. A cell that has swallowed whole rows is refused."""
    breaks = np.zeros(len(lines), dtype=np.int64)
    for column in (column.cast(pa.string()) for column in columns if grids.holds(column, b"\n")):
        counts = pc.count_substring(column, "\n").fill_null(0).to_numpy()
        for row in np.flatnonzero(counts).tolist():
            if any(x.count(delimiter) >= max(1, width - 1) for x in column[row].as_py().split("\n")[1:]):
                line = lines[row] + breaks[:row].sum()
                raise RivertempError(f"{name}, line {line}: a quote is never closed; close or remove it")
        breaks += counts
    return np.cumsum(breaks) - breaks
