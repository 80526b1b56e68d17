"""Delimited text: its encoding, its separator and its first rows."""

import itertools
import re

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.errors import UnrecognisedError
from rivertemp_pipeline.readers.grids import HEAD_ROWS, Body, Expected, Grid
from rivertemp_pipeline.readers.rows import Rows, split_rows

_SEPARATORS = "\t;|,"
_DATUM = re.compile(r"[-+.,]?\d[\d .,:/+TZ-]{0,40}")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CUT_NUMBER = re.compile(rb"(?:\s*(\d)\d[.,]\d+\s){5}\s*\1")  # such as 25.6 five times, then 2 and no newline
_HEAD_BYTES = 2**21


def to_utf8(data: bytes, name: str) -> bytes:
    if data.isascii():
        return data
    import charset_normalizer

    encodings = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
    best = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=100).best()
    if best is None:
        raise UnrecognisedError(f"{name} is not text; save it as UTF-8 CSV")
    return str(best).encode()


def first_lines(text: bytes) -> list[bytes]:
    head, lines = itertools.tee(line[0] for line in _LINE.finditer(text, 0, _HEAD_BYTES))
    comments = sum(1 for _ in itertools.takewhile(lambda line: line.lstrip(b'"').startswith(b"#"), head))
    return list(itertools.islice(lines, comments + HEAD_ROWS))


def grid_of_text(text: bytes, name: str, first_line: int = 1) -> Grid:
    """`text` is UTF-8."""
    lines = [line.decode(errors="replace") for line in first_lines(text)]
    separator = _separator([line for line in lines if not line.startswith("#")], name)
    if separator == " ":
        text, separator = _tabulated(text, name), "\t"
    notes, ending = [], [line.split(separator.encode()) for line in text[-9999:].split(b"\n")[-6:]]
    if _CUT_NUMBER.fullmatch(b" ".join(row[: len(ending[-1])][-1] for row in ending)):
        text, notes = text[:-1], ["the file ends inside its last number, which is read as missing"]
    raw = first_lines(text)
    head, starts = [], [0]
    for row, line in split_rows((line.decode(errors="replace") for line in raw), separator, name):
        head.append(row)
        starts.append(line)
    limits.check_shape(name, len(head), max(map(len, head), default=0))

    def body(first: int, expected: Expected) -> Body:
        offset = sum(map(len, raw[: starts[first]]))
        rows = Rows(name, text, offset, starts[first] + first_line, separator)
        return rows.read([row for row in head[first:] if any(row)], expected)

    return Grid(name, head, body, separator, notes)


def _separator(lines: list[str], name: str) -> str:
    """The one that yields the most numbers and dates: that tells a decimal comma from a separating one."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [row for row, _ in split_rows(lines[:120], separator, name) if len(row) > 1]
        return sum(bool(_DATUM.fullmatch(cell)) for row in rows for cell in row), len(rows)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    aligned = sum(sum(bool(_DATUM.fullmatch(word)) for word in line.split()[-9:]) > 1 for line in lines[:120])
    return " " if aligned > 2 * merits[best][1] else best if merits[best][1] else ","


def _tabulated(text: bytes, name: str) -> bytes:
    """Columns aligned with spaces, as tab-separated text. A unit in brackets stays with its heading."""
    lines = text.splitlines()
    cells = [line.split() for line in lines]
    rows = [row for row, words in enumerate(cells) if words and words[0][:1].isdigit()]
    full = max(rows, key=lambda row: sum(word[-1:].isdigit() for word in cells[row]), default=0)
    for row in (row for row in rows if len(cells[row]) < len(cells[full]) and cells[row][-1][-1:].isdigit()):
        ends = [word.end() for word in re.finditer(rb"\S+", lines[full])]
        if b"    " in lines[row].strip() and len(lines[row].rstrip()) > ends[len(cells[row]) - 1] + 2:
            raise RivertempError(
                f"{name}, line {row + 1}: a blank between columns aligned with spaces would shift the values "
                "after it; write NA there, or save the table as CSV"
            )
    return re.sub(rb"\t(?=[(\[]|[AP]M\b)", b" ", b"\n".join(map(b"\t".join, cells)))
