"""Delimited text: its encoding, its delimiter and its first rows."""

import itertools
import re

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.grids import HEAD_ROWS, Expected, Grid, Table
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.rows import column_types, read_rows, split_row, split_rows

_DATUM = re.compile(r"[-+.,]?\d[\d .,:/+TZ-]{0,40}")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CUT_NUMBER = re.compile(rb"(?:\s*(\d)\d[.,]\d+\s){5}\s*\1")  # such as 25.6 five times, then 2 and no newline
_HEAD_BYTES = 2**21


def to_utf8(data: bytes, plan: Plan) -> bytes:
    """Decodes by the stated encoding; else by a byte-order mark, or as UTF-8, or as Windows-1252."""
    if stated := plan.stated.encoding:
        try:
            return data.decode(stated).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise RivertempError(f"{plan.name} is not {stated} text ({error}); mend `encoding`") from None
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
    return list(itertools.islice(lines, comments + HEAD_ROWS + more))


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
    head = [split_row(line[:9999], delimiter, name) for line in lines[:skip]]
    starts = list(range(len(head) + 1))
    for row, count in split_rows(lines[skip:], delimiter, name):
        head.append(row)
        starts.append(skip + count)
    limits.check_shape(name, len(head), max(map(len, head[skip:]), default=0))

    def body(first: int, expected: Expected) -> Table:
        marks = plan.stated.decimal or (".," if delimiter == ";" else ".")
        types, mark = column_types([row for row in head[first:] if any(row)], expected, marks)
        rows = memoryview(text)[sum(map(len, raw[: starts[first]])) :]
        return read_rows(name, rows, starts[first] + 1, delimiter, types, plan.stated.decimal or mark)

    return Grid(name, head, [start + 1 for start in starts[:-1]], body)


def _delimiter(lines: list[str], name: str) -> str:
    """The one that yields the most numbers and dates: that tells a decimal comma from a separating one."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row, _ in split_rows(lines[:120], delimiter, name) if len(row) > 1]
        return sum(bool(_DATUM.fullmatch(cell)) for row in rows for cell in row), len(rows)

    merits = {delimiter: merit(delimiter) for delimiter in "\t;|,"}
    best = max(merits, key=merits.__getitem__)
    aligned = sum(sum(bool(_DATUM.fullmatch(word)) for word in line.split()[-9:]) > 1 for line in lines[:120])
    # CAMELS has tabs between its values, and spaces between the parts of its dates.
    mixed = best == "\t" and any(re.match(r"\d{4} \d\d \d\d \d\d\t", line) for line in lines[:120])
    return " " if mixed or aligned > 2 * merits[best][1] else best if merits[best][1] else ","
