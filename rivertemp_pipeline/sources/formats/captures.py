"""Captures of a serial monitor, with sentences such as `2024-05-01 10:00:00 Temp: 21.5 C`."""

import re

from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.sources.formats import limits
from rivertemp_pipeline.sources.formats.delimited import first_lines
from rivertemp_pipeline.sources.formats.grids import Grid, grid_of_rows
from rivertemp_pipeline.sources.formats.headings import meaning_of

_LONGEST_LINE = 400
_MONITOR_STAMP = re.compile(rb"^(\d\d:\d\d:\d\d)\.\d{3} -> ?", re.M)  # the Arduino IDE's "show timestamp"
_DATE = re.compile(r"(?<![\d.])\d{1,4}([-/.])\d{1,3}\1\d{1,4}(?![\d.])T?")
_CLOCK = re.compile(
    r"(?<![\d:])\d{1,3}:\d{1,3}(?::\d{1,2}(?:\.\d+)?)?(?: ?[AP]M| ?UTC|Z|[-+]\d\d:\d\d)?(?!\w|[:.]\w)"
)
_UNIT = r"([°º*]? ?[CF]\b(?! ?[:=])|(?:Celsius|Fahrenheit)(?! ?[a-z:=])|%)"
# A number after a label, or one with decimals and a unit. Either is a whole word, so no part of a ROM code.
_LABELLED = rf"(?<=[\w)\] ])(?<!:\w\w)[:=]\s*(-?\d+(?:[.,]\d+)?|nan) ?{_UNIT}?"
_UNLABELLED = rf"(?<![\w.-])(-?\d+[.,]\d+) ?{_UNIT}"
_READING = re.compile(rf"([^:=,;|\t]*?)(?:{_LABELLED}|{_UNLABELLED})(?![\w:-]|\.\d)")
_SENSOR = re.compile(r"(?i)(sensor|probe|sonda|device)[ _]?\w{1,16}")


def without_monitor_stamps(text: bytes) -> bytes:
    """The IDE's stamp has no date. It gives way to the sketch's own, or else becomes the first column."""
    lines = first_lines(text)
    if sum(bool(_MONITOR_STAMP.match(line)) for line in lines) * 2 <= len(lines):
        return text
    if _DATE.search(b"".join(lines[len(lines) // 2 :]).decode(errors="replace")):
        return _MONITOR_STAMP.sub(b"", text)
    separator = next((mark for mark in (b"\t", b";") if mark in lines[-1]), b",")
    text = re.sub(
        _MONITOR_STAMP.pattern + rb"(?=[A-Za-z][^\n:=]*[,;\t])", b"time" + separator, text, flags=re.M
    )
    return _MONITOR_STAMP.sub(rb"\1" + separator, text)


def _readings(line: str) -> list[tuple[str, str]]:
    """Each labelled number as (heading, number), the unit joined to the heading."""
    found = []
    for label, number, unit, bare_number, bare_unit in _READING.findall(
        _CLOCK.sub(",", _DATE.sub(",", line))
    ):
        label, unit = label.strip(" ->[]\"'"), (unit or bare_unit).strip("°º* ")
        if unit not in ("", "%") and not meaning_of(label) and (not label or _SENSOR.fullmatch(label)):
            label = f"{label} temperature".strip()
        found.append((f"{label} ({unit})" if unit else label, number or bare_number))
    return found


def is_capture(text: bytes) -> bool:
    """Labelled temperatures run to the end of the first lines; in a table they could only be metadata."""

    def is_probe(heading: str) -> bool:
        meaning = meaning_of(heading)
        return bool((meaning and meaning.kind == WATER) or _SENSOR.fullmatch(heading))

    lines = [line[:_LONGEST_LINE].decode(errors="replace") for line in first_lines(text) if line.strip()]
    ending = lines[max(len(lines) // 2, len(lines) - 20) :]
    labelled = [line for line in ending if re.search(r"[A-Za-z)\d] ?[:=] ?-?\d+\.\d| ?[°º*]? ?C\b", line)]
    readings = [heading for line in labelled for heading, _ in _readings(line) if is_probe(heading)]
    return len(readings) * 6 >= len(ending) > 0


def _is_evening(clock: str) -> bool:
    return clock.endswith("PM") or bool(re.match(r"(1[3-9]|2\d):", clock))


def grid_of_capture(text: bytes, name: str) -> Grid:
    """A row for each stamp, a column for each label. Date, time and readings may be on separate lines."""
    headings: dict[str, None] = {}
    rows: list[tuple[str, str, dict[str, str]]] = []
    lines, day, clock, dated, timed = [], "", "", 0, 0  # the last two are line numbers
    for number, whole in enumerate(text.decode().splitlines(), 1):
        line = whole[:_LONGEST_LINE]
        if line.startswith("=~=~"):  # PuTTY's banner bears the computer's time, not the logger's
            continue
        if date := _DATE.search(line):
            day, dated = date[0].removesuffix("T"), number
        if time := _CLOCK.search(_DATE.sub(",", line)):
            if dated <= timed and _is_evening(clock) and not _is_evening(time[0]):
                day = ""  # a date that was printed once does not hold past midnight
            clock, timed = time[0], number
        for heading, value in _readings(line):
            if not rows or rows[-1][:2] != (day, clock) or heading in rows[-1][2]:
                rows.append((day, clock, {}))
                lines.append(number)
            rows[-1][2][heading] = value
            headings[heading] = None
        limits.check_shape(name, len(rows), len(headings), limits.MAX_WORKBOOK_CELLS)
    table = [[day, clock, *(values.get(heading, "") for heading in headings)] for day, clock, values in rows]
    return grid_of_rows(name, [["date", "time", *headings], *table], [0, *lines])
