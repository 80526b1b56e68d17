"""Makes grids of the formats that are not tables: a serial monitor's capture, Solinst's, and USGS's JSON."""

import itertools
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.delimited import first_lines
from rivertemp_pipeline.readers.errors import UnrecognisedError, skipped
from rivertemp_pipeline.readers.grids import Grid, grid_of_rows
from rivertemp_pipeline.readers.headings import meaning_of
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.schemas import WATER

NO_SERIES = "holds no temperature or discharge; check the site and the period"
Found = tuple[int, str]  # a line, and a stamp on it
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
_CHANGING = re.compile(r"[-\d\s.]+|[AP]M|\b[A-Z][a-z]{2}\b|\w+day")  # from one reading's line to the next
_EVENING = re.compile(r"(1[3-9]|2\d):|.*PM$")
_START_UP = re.compile(r"(?i)\b(?:ini[tc]i|start|boot|setup|logger)")
_SENSOR = re.compile(r"(?i)(sensor|probe|sonda|device)[ _]?\w{1,16}")
# Found by pattern, since the software writes names into its XML as they were typed, & and all.
_FIELD = r"{}\s*[>=]([^<\r\n]*)"
_ROW = re.compile(r"<Log\b.{0,999}?</Log>|^ *\d+[-/]\d+[-/]\d+ .*?$", re.S | re.M)


def without_monitor_stamps(text: bytes) -> bytes:
    """The IDE's stamp has no date. It gives way to the sketch's own, or else becomes the first column."""
    lines = first_lines(text)
    if sum(bool(_MONITOR_STAMP.match(line)) for line in lines) * 2 <= len(lines):
        return text
    if _DATE.search(b"".join(lines[len(lines) // 2 :]).decode(errors="replace")):
        return _MONITOR_STAMP.sub(b"", text)
    separator = next((mark for mark in (b"\t", b";") if mark in lines[-1]), b",")
    header = re.compile(_MONITOR_STAMP.pattern + rb"(?=[A-Za-z][^\n:=]*[,;\t])", re.M)
    return _MONITOR_STAMP.sub(rb"\1" + separator, header.sub(b"time" + separator, text))


def _readings(line: str) -> list[tuple[str, str]]:
    """Each labelled number as (heading, number), the unit joined to the heading."""
    found, line = [], _CLOCK.sub(",", _DATE.sub(",", line))
    for label, number, unit, bare_number, bare_unit in _READING.findall(line):
        label, unit = label.strip(" ->[]\"'"), (unit or bare_unit).strip("°º* ")
        if unit not in ("", "%") and not meaning_of(label) and (not label or _SENSOR.fullmatch(label)):
            label = f"{label} temperature".strip()
        found.append((f"{label} ({unit})" if unit else label, number or bare_number))
    return found


def _is_probe(heading: str) -> bool:
    meaning = meaning_of(heading)
    return bool((meaning and meaning.kind == WATER) or _SENSOR.fullmatch(heading))


def is_capture(text: bytes) -> bool:
    """Labelled temperatures run to the end of the first lines; in a table they could only be metadata."""
    lines = [line[:_LONGEST_LINE].decode(errors="replace") for line in first_lines(text) if line.strip()]
    ending = lines[max(len(lines) // 2, len(lines) - 20) :]
    labelled = [line for line in ending if re.search(r"[A-Za-z)\d] ?[:=] ?-?\d+\.\d| ?[°º*]? ?C\b", line)]
    readings = [heading for line in labelled for heading, _ in _readings(line) if _is_probe(heading)]
    return len(readings) * 6 >= len(ending) > 0


def _stamps_follow(lines: list[str], stamps: list[int], probes: list[int], name: str) -> bool:
    """Whether the sketch prints these stamps after their readings. Both are given by index into `lines`."""
    shapes = {index: _CHANGING.sub("", lines[index]) for index in stamps}
    most = max((counts := Counter(shapes.values())).values(), default=0)
    usual = {index for index in stamps if counts[shapes[index]] * 2 > most}
    events = sorted(usual.union(probes))
    turns = [(a, b) for a, b in itertools.pairwise(events) if (a in usual) != (b in usual)]
    if len(turns) < max(2, len(usual) / 2):
        return False  # most readings share their stamp's line
    if (events[0] in usual) != (events[-1] in usual):
        return events[0] not in usual
    # One round is incomplete. Most sketches print the stamp first; a rule or a start-up casts doubt on that.
    ruled = Counter(a in usual for a, b in turns if any(not re.search(r"\w", x) for x in lines[a + 1 : b]))
    booted = events[0] not in usual and any(map(_START_UP.search, lines[: events[0]]))
    if not booted and (ruled[True] - ruled[False]) * 4 <= len(turns):
        return False
    problem = "nothing shows whether a date or time belongs to the reading above or below it"
    remedy = (
        f"delete line {events[0] + 1} or line {events[-1] + 1}, whichever belongs to an incomplete set of "
        "readings"
    )
    raise RivertempError(f"{name}: {problem}; {remedy}")


def grid_of_capture(text: bytes, plan: Plan) -> Grid:
    """A row for each stamp, a column for each label. Date, time and readings may be on separate lines."""
    plan.choose("layout", "capture")
    # PuTTY's banner bears the computer's time, not the logger's.
    lines = ["" if line.startswith("=~=~") else line[:_LONGEST_LINE] for line in text.decode().splitlines()]
    readings = {index: found for index, line in enumerate(lines) if (found := _readings(line))}
    probes = [index for index, found in readings.items() if any(_is_probe(label) for label, _ in found)]
    others = (i for i, x in enumerate(lines) if x and i not in readings and not _DATE.search(x))
    plan.notes += skipped("as it has no reading", [i + 1 for i in others if not _CLOCK.search(lines[i])])

    def stamp_of_each(texts: Iterable[str], pattern: re.Pattern[str], rounds: int = 0) -> list[Found]:
        stamps = [(i, match[0]) for i, match in enumerate(map(pattern.search, texts)) if match]
        places = [index for index, _ in stamps]
        follow = len(places) * 2 > rounds and _stamps_follow(lines, places, probes, plan.name)
        if follow:
            plan.notes.append(
                f"timestamps like the one on line {places[-1] + 1} are taken to follow their readings"
            )
        stamps.append((-1, ""))  # for the readings before the first stamp, or after the last
        return [stamps[bisect(places, i - 1) if follow else bisect(places, i) - 1] for i in readings]

    clocks = stamp_of_each((_DATE.sub(",", line) for line in lines), _CLOCK)
    days = stamp_of_each(lines, _DATE, len(set(clocks)))  # a date that is seldom printed heads its day
    headings: dict[str, None] = {}
    rows: list[tuple[str, str, dict[str, str]]] = []
    numbers, before, expired = [], (-1, ""), -1
    for (index, found), (dated, day), (_, clock) in zip(readings.items(), days, clocks, strict=True):
        if dated == before[0] and _EVENING.match(before[1]) and not _EVENING.match(clock):
            expired = dated  # a date that was printed once does not hold past midnight
        before, day = (dated, clock), "" if dated == expired else day.removesuffix("T")
        for heading, value in found:
            if not rows or rows[-1][:2] != (day, clock) or heading in rows[-1][2]:
                rows.append((day, clock, {}))
                numbers.append(index + 1)
            rows[-1][2][heading] = value
            headings[heading] = None
        limits.check_shape(plan.name, len(rows), len(headings), limits.MAX_WORKBOOK_CELLS)
    table = [[day, clock, *(values.get(heading, "") for heading in headings)] for day, clock, values in rows]
    return grid_of_rows(plan.name, [["date", "time", *headings], *table], [0, *numbers], header=0)


def grid_of_solinst(data: bytes, plan: Plan) -> Grid:
    """A column for each channel, headed by its name and unit. The logger's model and place are titles."""
    head = re.split(r"<Data>|\[Data\]", text := data.decode(errors="replace"), maxsplit=1)[0]
    channels = {}  # a .lev describes each twice, and the later one is the data's
    for number, about in re.findall(r"(?s)(?:<Ch|\[Channel )(\d+)(.*?)(?=<Ch\d|\[|\Z)", head):
        name = re.search(_FIELD.format("Identification"), about)
        unit = re.search(r"(?:Unit\s*[>=]|Reference(?: level)?\s*=\s*[-\d.]+)([^<\r\n]*)", about)
        channels[number] = f"{name[1].strip() if name else ''} ({unit[1].strip() if unit else ''})"
    titles = [[title] for title in re.findall(_FIELD.format("(?:Instrument.type|Location|Project.ID)"), head)]
    titles += [[heading] for heading in channels.values()]
    rows, lines, line, done = [*titles, ["Date", "Time", *channels.values()]], [], 1, 0
    for row in _ROW.finditer(text, len(head)):
        fields = dict(re.findall(r"<(\w+)>([^<]*)", row[0]))
        cells = [fields.get(tag, "") for tag in ("Date", "Time", *(f"ch{number}" for number in channels))]
        line, done = line + text.count("\n", done, row.start()), row.start()
        rows.append(cells if fields else row[0].split())
        if len(rows[-1]) != len(cells):
            raise RivertempError(f"{plan.name}, line {line}: not one value for each channel; delete it")
        lines.append(line)
    return grid_of_rows(plan.name, rows, [0] * (len(titles) + 1) + lines, header=len(titles))


def grids_of_json(document: Any, name: str) -> Iterator[Grid]:
    """The JSON of USGS's legacy services: each site's series side by side, under RDB's headings."""
    sites: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    try:
        for site, heading, time, value in _observations(document):
            if meaning_of(heading):
                sites[site][time][heading] = "" if value is None else str(value)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise UnrecognisedError(f"{name} is JSON, but not USGS's or Open-Meteo's; save it as CSV") from None
    if not sites:
        raise UnrecognisedError(f"{name} {NO_SERIES}")
    for site in sites:
        headings = sorted({heading for values in sites[site].values() for heading in values})
        rows = [[site, time, *(values.get(h, "") for h in headings)] for time, values in sites[site].items()]
        yield grid_of_rows(name, [["site_no", "datetime", *headings], *rows], header=0)


def _observations(reply: Any) -> Iterator[tuple[str, str, str, object]]:
    for series in reply["value"]["timeSeries"]:
        _, site, *codes = series["name"].split(":")
        for sensor in series["values"]:
            heading = "_".join([str(sensor["method"][0]["methodID"]), *codes])
            for row in sensor["value"]:
                estimated = codes[0] in ("00010", "00011") and "e" in row.get("qualifiers", ())
                yield site, heading, row["dateTime"], None if estimated else row["value"]
