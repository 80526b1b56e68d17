"""Infers what each column of a table holds, and whether a temperature is the air's or the water's."""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import headings
from rivertemp_pipeline.readers.errors import listed, mapping, quoted
from rivertemp_pipeline.readers.grids import Table, mostly
from rivertemp_pipeline.readers.headings import BARE, MAPPED, USUAL, Meaning, Meanings
from rivertemp_pipeline.readers.numbers import is_number, parse_numbers
from rivertemp_pipeline.readers.options import IGNORE, PARTS
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.units import Unit, convert, fold, split_unit, unit_named, units_of
from rivertemp_pipeline.readers.zones import Times
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER

Vocabulary = Callable[[str], Meaning | None]
_SHORTEST_REACH_M = 50  # below it, numbers as headings may as well be depths, hours or probes
_AIR2STREAM = dict(enumerate(map(Meaning, PARTS[:3]))) | {
    i: Meaning(kind, units_of(kind)[0], assumed=True) for i, kind in enumerate((AIR, WATER, DISCHARGE), 3)
}
_CHOICES = (
    "; if that is wrong, give `header_line`, `delimiter` or `encoding`. A column may be date, time, year, "
    f"month, day, station, {IGNORE} or one of {', '.join(VARIABLES)}"
)
_LEVEL = re.compile(r"\b(?:(?<!snow )depth|(?<!sea )level|stage|head|nivel|profundidade|cota)\b")
_ON_LAND = re.compile(r"\b(?:snow\w*|swe|gusts?|wind|soil|vwc?|leaf|visib\w*)\b")
_OF_AIR = re.compile(r"\b(?:air|ar|baro\w*)\b|\b(?:unit|level) (?:kpa|psi|mbar)\b")
_WEATHER = {AIR, "precipitation_mm", "wind_speed_ms", "humidity_pct", "dew_point_c", "evaporation_mm"}
_PLAIN = re.compile(r"press(?!.*(atm|\b(air|ar|baro)))")  # a pressure that does not say of what
_UNIT_LINE = re.compile(r"(?i)[#\w ]{0,20}?(?:unit|unidade)(?:[\w ]{0,14}[:=]|s| ?symbol)? +(.{1,30})$")
_OTHER_FLOW = re.compile(r"(?i)(?:^|[(\[])((?:mm|in|af|ac\w*.f[et]+|gpm|gal\w*|hm[3³])(?:/\w+)?)[)\]]?$")
_WIDEST_DAY_C = 12  # of a river, on most days of a record


def recognise(table: Table, plan: Plan, vocabulary: Vocabulary = headings.meaning_of) -> Meanings:
    """What the settings, the headings or the places of the columns say."""
    found = {column: _in_context(table, column, vocabulary) for column in range(len(table.columns))}
    meanings = {column: meaning for column, meaning in found.items() if meaning}
    meanings = meanings if any(table.headings) else _by_position(table)
    mapped = {heading: kind for heading, kind in plan.stated.columns.items() if kind}
    for heading, kind in mapped.items():
        for column in columns_called(table, heading):
            known = meanings.get(column)
            unit = split_unit(fold(heading), kind)[0] if kind in VARIABLES else None
            if known and kind in VARIABLES and known.kind in VARIABLES:
                unit = known.unit if known.unit and units_of(known.kind) is units_of(kind) else unit
            meanings[column] = Meaning(kind, unit or _unit_around(table, column, kind), MAPPED, heading)
    unread = [table.labels[column] for column in found if column not in meanings]
    for heading in (heading for heading in mapped if not columns_called(table, heading)):
        if like := difflib.get_close_matches(heading, unread, 1, 0.85):
            problem = f"the setting `columns` names {quoted(heading)}, and the heading is {quoted(like[0])}"
            raise RivertempError(
                f"{table.name}: {problem}; correct the setting, or map that one to `{IGNORE}`"
            )
        plan.notes.append(f"the setting `columns` names {quoted(heading)}, which is not a heading here")
    return meanings | _cells_without_heading(table, meanings, plan)


def columns_called(table: Table, heading: str) -> list[int]:
    columns = list(enumerate(table.headings))
    exact = [column for column, own in columns if heading in (own, f"column {column + 1}")]
    return exact or [column for column, own in columns if fold(own or table.labels[column]) == fold(heading)]


def _in_context(table: Table, column: int, vocabulary: Vocabulary) -> Meaning | None:
    """The heading, completed by its neighbours, a group name above it or a row of units."""
    words, before = fold(heading := table.headings[column]), fold(table.headings[column - 1])
    if words == "mm" and column and before in ("yy", "yyyy", "year", "hh"):
        return Meaning("minute" if before == "hh" else "month")
    meaning = None if words == "min" and "max" in map(fold, table.headings) else vocabulary(heading)
    by_custom = re.match(r"t ?(max|min|mean|avg|med)\b", words)  # the air's, unless a group says not
    for row in _rows_around(table, column) if meaning is None or meaning.doubt == BARE or by_custom else ():
        group = next((cell for cell in reversed(row[1 : column + 1]) if cell), "")
        fuller = vocabulary(f"{group} {heading}") if group and (heading or row[column]) else None
        if fuller and fuller.kind in VARIABLES and fuller.doubt <= USUAL:
            meaning = fuller
    if meaning and not meaning.unit:
        meaning = replace(meaning, unit=_unit_around(table, column, meaning.kind))
        # An oxygen logger's Q is the quality of its reading.
        oxygen = (re.match(r"o?do\b|dissolved ox", fold(other)) for other in table.headings)
        if words == "q" and not meaning.unit and any(oxygen):
            return None if all(re.match(r"\+?[01]\b", cell) for cell in table.sample(column)) else meaning
    return meaning


def _rows_around(table: Table, column: int) -> list[list[str]]:
    above = [row for row in table.above[-6:] if row[1:] and not re.search("^#|:$", row[0])]
    return [row for row in (*above, *table.below) if 0 < column < len(row)]


def _unit_around(table: Table, column: int, kind: str) -> Unit | None:
    """From a row of units, or from lines such as `Value units: ft^3/s`, if they give this variable one."""
    if kind not in VARIABLES:
        return None
    cells = [row[column] for row in reversed(_rows_around(table, column))]
    lines = [line[1] for row in table.above if (line := _UNIT_LINE.match(" ".join(row).strip()))]
    above = {unit_named(text, kind) for text in lines} - {None}
    units = [*(unit_named(text, kind) for text in cells), *(above if len(above) == 1 else ())]
    # A flow in a unit that is not known is asked about, and never taken for m³/s.
    others = map(_OTHER_FLOW.search, [table.headings[column], *cells, *lines] if kind == DISCHARGE else ())
    return next(filter(None, units), None) or next((Unit(match[1]) for match in others if match), None)


def _by_position(table: Table) -> Meanings:
    """Rows without a header may begin with year, month and day (air2stream), or a code and those (CAMELS)."""
    patterns = (r"(19|20)\d\d", r"0?[1-9]|1[0-2]", r"[0-3]?\d", r"[0-2]?\d", r"[0-5]?\d", r"[0-5]?\d")
    for first in (0, 1):
        columns = zip(range(first, len(table.columns) - 1), patterns, strict=False)
        fits = (mostly(table.sample(i), re.compile(pattern).fullmatch, 0.9) for i, pattern in columns)
        if (count := len(list(itertools.takewhile(bool, fits)))) >= 3:
            break
    else:
        return {}
    days = [day for row in range(min(50, len(table.lines))) if all(day := tuple(table.row(row)[:3]))]
    filled = [column for column in range(len(table.columns)) if table.sample(column, 3)]
    if (first, count) == (0, 3) and filled == list(range(6)) and len(set(days)) == len(days):
        return _AIR2STREAM
    return dict(enumerate(map(Meaning, PARTS[: count if count >= 5 else 3]), first))


def _cells_without_heading(table: Table, meanings: Meanings, plan: Plan) -> Meanings:
    """Sketches write several probes under one heading. Other numbers there mean that a row has slipped."""
    last = max((column for column, heading in enumerate(table.headings) if heading), default=-1)
    if last < 0 or not any(meaning.kind in VARIABLES for meaning in meanings.values()):
        return {}
    probes, shared, comma = {}, meanings.get(last), plan.get("delimiter") == ","
    for column in (column for column in range(last + 1, len(table.columns)) if column not in meanings):
        if not (numbers := list(filter(is_number, table.sample(column)))):
            continue
        plural = re.match(r"temp(erature|eratura)?s\b", fold(table.headings[last]))
        plural = plural if not comma or "." in "".join(numbers) else None
        if shared and shared.kind == WATER and (plural or is_ds18b20(numbers)):
            probes[column] = replace(shared, rest=str(column - last + 1))
            probes |= {last: replace(shared, rest="1")} if plural else {}
        elif comma:
            line = table.lines[int(table.filled(column).argmax())]
            question = f"line {line} has more cells than there are headings; quote a number that has a comma"
            plan.ask(question, {("columns", table.labels[column]): f"a variable or {IGNORE}, if none has"})
    return probes


def is_ds18b20(cells: list[str]) -> bool:
    """This probe gives sixteenths of a degree, which chance and other sensors do not."""
    values = np.array([float(cell.replace(",", ".")) for cell in cells if is_number(cell)])
    values = np.unique(values[(values > -55) & (values < 85)])
    on_grid = np.abs(values - np.round(values * 16) / 16) < 0.0051
    return bool((values % 0.25 != 0).sum() >= 3 and on_grid.mean() >= 0.95)


def numeric(table: Table, columns: list[int]) -> list[int]:
    """Those of the columns that have a heading and hold numbers."""
    return [i for i in columns if table.headings[i] and any(map(is_number, table.sample(i, 30)))]


def unnamed_water(table: Table, unknown: list[int], alone: bool) -> Meanings:
    """The water's columns in a log that names none: distances along a reach, or a DS18B20's."""
    named = [column for column in unknown if table.headings[column]]
    names = [table.headings[column] for column in named]
    is_reach = alone and named[1:] and headings.are_positions(names)
    if is_reach and max(headings.distance_of(heading) or 0 for heading in names) >= _SHORTEST_REACH_M:
        return {column: Meaning(WATER, None, USUAL, table.headings[column], True) for column in named}
    plain = (i for i in unknown if headings.names_only_a_probe(table.headings[i]))
    unit, probes = units_of(WATER)[0], (i for i in plain if is_ds18b20(table.sample(i)))
    return {column: Meaning(WATER, unit, USUAL, table.labels[column], True) for column in probes}


def one_for_each(table: Table, measured: Meanings, sub_daily: bool, plan: Plan) -> Meanings:
    """The best column for each variable, or several of water temperature, which are then probes."""
    rivals, chosen, layout = defaultdict(list), Meanings(), plan.get("layout")
    for column, meaning in sorted(measured.items()):
        rivals[meaning.kind].append(column)
    for variable, columns in rivals.items():
        least = min(measured[column].doubt for column in columns)
        best = [column for column in columns if measured[column].doubt == least]
        # The same quantity in two units is read once, in ours. In a long table they are other rows.
        ours = {i for i in best if layout == "long" or not (unit := measured[i].unit) or unit.is_ours}
        best = [i for i in best if i in ours or measured[i].rest not in {measured[j].rest for j in ours}]
        along = headings.are_positions([table.headings[column] for column in best])
        are_probes = variable == WATER and (sub_daily or least == MAPPED or along)
        if best[1:] and not are_probes and layout != "inmet" and (layout, least) != ("long", MAPPED):
            labels = [table.labels[column] for column in best]
            remedy = "in several units, both may be read" if layout == "long" else "if stations, take one"
            question = f"{listed(labels)} could each be {variable}; {remedy}"
            plan.ask(question, {("columns", label): f"{variable} or {IGNORE}" for label in labels})
        chosen |= {column: measured[column] for column in best}
    return chosen


def ask_for_columns(table: Table, cause: str, unknown: list[int], plan: Plan) -> None:
    if not any("Its columns are" in question for question in plan.questions):
        cause += f". Its columns are {listed(filter(None, table.headings)) or 'not named'}{_CHOICES}"
    samples = {table.labels[column]: table.sample(column, 3) for column in unknown[:40]}
    plan.ask(cause, {("columns", key): f"e.g. {quoted(cells[0])}" for key, cells in samples.items() if cells})
    plan.unrelated = True


def beside_the_water(measured: Meanings) -> Meanings:
    """A plain `Temperature` among weather, where another column is the water's and none the air's."""
    named = {meaning.kind for meaning in measured.values() if meaning.doubt != BARE}
    if WATER not in named or AIR in named or not named & _WEATHER:
        return measured
    return {i: _as_air(m) if m.doubt == BARE and not m.rest else m for i, m in measured.items()}


def _as_air(meaning: Meaning) -> Meaning:
    return replace(meaning, kind=meaning.kind.replace("water", "air"), doubt=headings.LOOSE, assumed=True)


def settle_bare(table: Table, chosen: Meanings, wall: Times | None, sub_daily: bool, plan: Plan) -> Meanings:
    """A temperature that does not say of what is the water's only in a log, or beside the air's."""
    bare = {column: meaning for column, meaning in chosen.items() if meaning.doubt == BARE}
    rest = {column: meaning for column, meaning in chosen.items() if column not in bare}
    others, labels = {meaning.kind for meaning in rest.values()}, [table.labels[column] for column in bare]
    if not bare or WATER in others:
        return rest
    words = list(map(fold, table.headings))
    if "humidity_pct" in others and AIR not in others and labels[:1] == labels and "S/N" in labels[0]:
        return rest | {column: _as_air(meaning) for column, meaning in bare.items()}  # HOBO's RH logger
    on_land = any(map(_ON_LAND.search, words))
    submerged = any(_LEVEL.search(each) or "abs pres" in each.replace("pres barom", "") for each in words)
    if AIR in others and not submerged and any(re.search(r"\b(soil|vwc?|snow\w*)\b", each) for each in words):
        remedy = f"if it is the water's, say so with {mapping(labels[0], next(iter(bare.values())).kind)}"
        plan.notes.append(
            f"{listed(labels)} is among weather columns and may be a soil temperature, so it is not read; "
            f"{remedy}"
        )
        return rest
    # Other words, as in `Room temp` or `Catu temp`, may name the maker, but also another thing or place.
    named = all(headings.names_only_a_probe(m.rest) or "LBL:" in table.headings[i] for i, m in bare.items())
    titles = [fold(row[0]) for row in table.above if row and not any(row[1:])]
    # A barometric logger hangs in the air, unless the file has a level logger's columns as well.
    in_air = any(map(_OF_AIR.search, titles)) or ("pressure_hpa" in others and not submerged)
    in_a_log = sub_daily and not (others & _WEATHER or on_land or in_air)
    beside_the_air = AIR in others and any(meaning.kind == WATER for meaning in bare.values())
    swing = 0 if wall is None else min(_daily_range(table, i, meaning, wall) for i, meaning in bare.items())
    if not (named if beside_the_air else in_a_log and (named or len(bare) == 1)) or swing > _WIDEST_DAY_C:
        sign = (
            f": it swings by {swing:.0f} °C a day, which is rare in a river" if swing > _WIDEST_DAY_C else ""
        )
        kinds = {table.labels[i]: f"{_as_air(m).kind}, {m.kind} or {IGNORE}" for i, m in bare.items()}
        question = f"{listed(labels)} could be the temperature of the air or of the water{sign}"
        plan.ask(question, {("columns", label): choices for label, choices in kinds.items()})
    else:
        remedy = f"for a logger in the air, say {mapping(labels[0], AIR)}"
        plan.notes.append(f"read as the water's temperature, not the air's: {listed(labels)}; {remedy}")
    return rest | {column: replace(meaning, assumed=True) for column, meaning in bare.items()}


def _daily_range(table: Table, column: int, meaning: Meaning, wall: Times) -> float:
    """The median, in °C, of three days or more of one series. Error codes and rare spikes do not count."""
    values = parse_numbers(table.columns[column][:200_000], ".", large=False)[0]
    degrees = pd.Series(convert(values, meaning.unit) if meaning.unit else values)
    days = degrees.where(degrees.between(-50, 60)).groupby(wall[:200_000].astype("datetime64[D]"))
    ranges = (days.quantile(0.95) - days.quantile(0.05)).dropna()
    return ranges.median() if len(ranges) >= 3 and pd.Index(wall[:200_000]).duplicated().mean() < 0.2 else 0


def without_submerged_pressure(table: Table, measured: Meanings, plan: Plan) -> Meanings:
    """A plain `Pressure` is the air's only among weather: a level logger's includes the water above it."""
    weather = {meaning.kind for meaning in measured.values()} & _WEATHER
    has_level = any(_LEVEL.search(fold(heading)) for heading in table.headings)
    pressures = [column for column, meaning in measured.items() if meaning.kind == "pressure_hpa"]
    plain = [i for i in pressures if measured[i].doubt != MAPPED and _PLAIN.match(fold(table.headings[i]))]
    for column in (column for column in plain if table.headings[column].lower() != "pressure_hpa"):
        unit = measured[column].unit
        signs = has_level + (unit is not None and unit.name in ("psi", "kPa"))  # as level loggers write it
        if len(plain) < len(pressures) or signs >= (2 if weather - {AIR} else len(weather)):
            measured = {other: meaning for other, meaning in measured.items() if other != column}
            label = table.labels[column]
            remedy = f"if it is the air's, say so with {mapping(label, 'pressure_hpa')}"
            plan.notes.append(f"{quoted(label)} may be from under water, and is not read; {remedy}")
    return measured
