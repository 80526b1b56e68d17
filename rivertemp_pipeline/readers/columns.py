"""Decides what each column of a record holds, and in which unit, or says what would settle it."""

import difflib
import json
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.air_or_water import (
    beside_the_water,
    settle_bare,
    without_submerged_pressure,
)
from rivertemp_pipeline.readers.companions import unit_beside
from rivertemp_pipeline.readers.errors import (
    UnrecognisedError,
    listed,
    pair_setting,
    quoted,
)
from rivertemp_pipeline.readers.grids import Sheet
from rivertemp_pipeline.readers.headings import (
    BARE,
    MAPPED,
    USUAL,
    Meaning,
    Meanings,
    meaning_of,
    names_only_a_probe,
)
from rivertemp_pipeline.readers.numbers import is_number
from rivertemp_pipeline.readers.options import IGNORE, ReadOptions
from rivertemp_pipeline.readers.units import Unit, fold, split_unit, unit_named, units_of
from rivertemp_pipeline.schemas import VARIABLES, WATER

Vocabulary = Callable[[str], Meaning | None]
_DISTANCE = re.compile(r"(?:x ?=? ?)?(-?\d+(?:[.,]\d+)?) ?(k?m)?", re.I)
_SHORTEST_REACH_M = 50  # below it, numbers as headings may as well be depths, hours or probes
_IF_STATIONS = (
    ". If it has a column for each station, write what they hold above the header, such as `Water "
    "temperature (°C)`, or map one station's column to its variable"
)


def recognise(sheet: Sheet, options: ReadOptions, vocabulary: Vocabulary = meaning_of) -> Meanings:
    found = {column: _in_context(sheet, column, vocabulary) for column in range(len(sheet.columns))}
    meanings = {column: meaning for column, meaning in found.items() if meaning}
    for heading, kind in options.columns.items():
        for column in _columns_called(sheet, heading):
            known = meanings.get(column)
            unit = split_unit(fold(heading), kind)[0] if kind in VARIABLES else None
            meanings[column] = Meaning(
                kind, unit or (known.unit if known and known.kind == kind else None), MAPPED, heading
            )
    unread = [sheet.label(column) for column in found if column not in meanings]
    for heading in (heading for heading in options.columns if not _columns_called(sheet, heading)):
        if like := difflib.get_close_matches(heading, unread, 1, 0.85):
            raise RivertempError(
                f"{sheet.name}: the setting `columns` names {quoted(heading)}, and the heading is "
                f"{quoted(like[0])}; mend the setting, or map that heading to `{IGNORE}`"
            )
        sheet.notes.append(f"the setting `columns` names {quoted(heading)}, which is not a heading here")
    _cells_without_heading(sheet, meanings)
    return meanings


def _columns_called(sheet: Sheet, heading: str) -> list[int]:
    labels = list(enumerate(map(sheet.label, range(len(sheet.columns)))))
    exact = [column for column, label in labels if heading in (label, f"column {column + 1}")]
    return exact or [column for column, label in labels if fold(label) == fold(heading)]


def _in_context(sheet: Sheet, column: int, vocabulary: Vocabulary) -> Meaning | None:
    """The heading, completed by a group name above it or by a row of units."""
    heading = sheet.headings[column]
    is_lowest = fold(heading) == "min" and "max" in map(fold, sheet.headings)  # and not the minute
    meaning = None if is_lowest else vocabulary(heading)
    rows = [row for row in sheet.above[-8:] if column < len(row) and not row[0].startswith("#")]
    rows = [row for row in rows if len(row) > 1 and not row[0].endswith(":")] if column else []
    by_custom = re.match(r"t ?(max|min|mean|avg|med)\b", fold(heading))  # the air's, unless a group says not
    for row in rows if meaning is None or meaning.doubt == BARE or by_custom else ():
        group = next((cell for cell in reversed(row[1 : column + 1]) if cell), "")
        fuller = vocabulary(f"{group} {heading}") if group and (heading or row[column]) else None
        if fuller and fuller.kind in VARIABLES and fuller.doubt <= USUAL:
            meaning = fuller
    if meaning and meaning.kind in VARIABLES and meaning.unit is None:
        units = (unit_named(row[column], meaning.kind) for row in rows)
        return replace(meaning, unit=next(filter(None, units), None))
    return meaning


def _cells_without_heading(sheet: Sheet, meanings: Meanings) -> None:
    """Sketches write several probes under one heading. Other numbers there mean that a row has slipped."""
    last = max((column for column, heading in enumerate(sheet.headings) if heading), default=-1)
    if not any(m.kind in VARIABLES and m.doubt > MAPPED for m in meanings.values()):
        return
    for column in range(last + 1, len(sheet.columns)):
        cells = sheet.sample(column)
        if column in meanings or not (numbers := list(filter(is_number, cells))):
            continue
        shared = meanings.get(last)
        plural = re.match(r"temp(erature|eratura)?s\b", fold(sheet.headings[last]))
        if shared and shared.kind == WATER and plural and (sheet.separator != "," or "." in "".join(numbers)):
            meanings[column] = replace(shared, rest=str(column - last + 1))
            meanings[last] = replace(shared, rest="1")
        elif shared and shared.kind == WATER and is_ds18b20(cells):
            meanings[column] = replace(shared, rest=str(column - last + 1))
        elif sheet.separator == ",":
            row = int(np.argmax(sheet.columns[column].is_valid().to_numpy()))
            raise RivertempError(
                f"{sheet.place(row)} has more cells than there are headings; quote a number that has a comma "
                f"in it, or add the heading, or pass the cell over with "
                f"{pair_setting('columns', f'column {column + 1}', IGNORE)}"
            )


def is_ds18b20(cells: list[str]) -> bool:
    """This probe gives sixteenths of a degree, which chance and other sensors do not."""
    values = np.array([float(cell.replace(",", ".")) for cell in cells if is_number(cell)])
    values = np.unique(values[(values > -55) & (values < 85)])
    on_grid = np.abs(values - np.round(values * 16) / 16) < 0.0051
    return bool((values % 0.25 != 0).sum() >= 3 and on_grid.mean() >= 0.95)


def distance_of(heading: str) -> float | None:
    """Metres downstream, where a heading is nothing but a distance."""
    if not (match := _DISTANCE.fullmatch(heading)):
        return None
    return float(match[1].replace(",", ".")) * (1000 if (match[2] or "").lower() == "km" else 1)


def measurements(sheet: Sheet, meanings: Meanings, sub_daily: bool, options: ReadOptions) -> Meanings:
    """The columns to read: one for each variable, or several of water temperature, which are then probes."""
    measured = {column: meaning for column, meaning in meanings.items() if meaning.kind in VARIABLES}
    unknown = [column for column in range(len(sheet.columns)) if column not in meanings]
    if not any(meaning.kind == WATER for meaning in measured.values()):
        measured |= _unnamed_water(sheet, unknown, sub_daily, alone=not measured)
    measured = without_submerged_pressure(sheet, beside_the_water(sheet, measured))
    if not measured:
        cause = "no column is a variable that rivertemp knows"
        wide = len(numeric(sheet, unknown)) > 1 and all(m.kind != "station" for m in meanings.values())
        raise unrecognised(sheet, cause + _IF_STATIONS * wide, unknown)
    rivals = defaultdict(list)
    for column, meaning in sorted(measured.items()):
        rivals[meaning.kind].append(column)
    chosen = {
        column: _with_unit(sheet, column, measured[column], sub_daily, options)
        for columns in rivals.values()
        for column in _best(sheet, columns, measured, sub_daily)
    }
    if bare := [column for column, meaning in chosen.items() if meaning.doubt == BARE]:
        chosen = settle_bare(sheet, bare, chosen, sub_daily)
    passed = [column for column in sorted({*unknown, *measured} - {*chosen}) if sheet.headings[column]]
    if passed:
        sheet.notes.append(f"columns not read: {listed(map(sheet.label, passed))}")
    return chosen


def numeric(sheet: Sheet, columns: list[int]) -> list[int]:
    """Those of the columns that have a heading and hold numbers."""
    return [i for i in columns if sheet.headings[i] and any(map(is_number, sheet.sample(i, 30)))]


def are_positions(sheet: Sheet, columns: list[int]) -> bool:
    """Whether the headings are all distances. Long whole numbers are stations' codes, recent ones years."""
    headings = [sheet.headings[column] for column in columns]
    codes = all(re.fullmatch(r"\d{5,}|0\d+|(19|20)\d\d", heading) for heading in headings)
    return not codes and None not in map(distance_of, headings)


def _unnamed_water(sheet: Sheet, unknown: list[int], sub_daily: bool, alone: bool) -> Meanings:
    named = [column for column in unknown if sheet.headings[column]]
    farthest = max((distance_of(sheet.headings[column]) or 0 for column in named), default=0)
    if (
        alone
        and sub_daily
        and len(named) > 1
        and are_positions(sheet, named)
        and farthest >= _SHORTEST_REACH_M
    ):
        sheet.notes.append("the headings are read as metres downstream, and the cells as water temperature")
        return {column: Meaning(WATER, None, USUAL, sheet.headings[column]) for column in named}
    probes = [
        column
        for column in (unknown if sub_daily else ())
        if names_only_a_probe(sheet.headings[column]) and is_ds18b20(sheet.sample(column))
    ]
    if probes:
        sheet.notes.append(f"read as water temperature from a DS18B20: {listed(map(sheet.label, probes))}")
    return {column: Meaning(WATER, units_of(WATER)[0], USUAL, sheet.label(column)) for column in probes}


def _best(sheet: Sheet, columns: list[int], measured: Meanings, sub_daily: bool) -> list[int]:
    least = min(measured[column].doubt for column in columns)
    best = [column for column in columns if measured[column].doubt == least]
    variable = measured[best[0]].kind
    # The same quantity in two units is read once, in ours if it is there.
    converted = {column for column in best if (unit := measured[column].unit) and not unit.is_ours}
    ours = {measured[column].rest for column in best if column not in converted}
    best = [column for column in best if column not in converted or measured[column].rest not in ours]
    are_probes = variable == WATER and (sub_daily or least == MAPPED or are_positions(sheet, best))
    if len(best) > 1 and not are_probes:
        heading = sheet.headings[best[0]]
        label = heading if sheet.headings.count(heading) == 1 else f"column {best[0] + 1}"
        raise RivertempError(
            f"{sheet.name}: {listed(map(sheet.label, best))} could each be {variable}; choose one (if they "
            f"are stations, one for each) with {pair_setting('columns', label, variable)}"
        )
    return best


def _with_unit(sheet: Sheet, column: int, meaning: Meaning, sub_daily: bool, options: ReadOptions) -> Meaning:
    stated = options.units.get(meaning.kind)
    for heading, text in options.units.items():
        stated = text if column in _columns_called(sheet, heading) else stated
    stated = stated or (None if meaning.unit else unit_beside(sheet, column))
    unit: Unit | None = unit_named(stated, meaning.kind) if stated else meaning.unit
    if unit and np.isnan(unit.scale) and not sub_daily:  # a day's MJ/m² needs no "per day"
        unit = unit_named(f"{unit.name}/d", meaning.kind) or unit
    if (stated and not unit) or (unit and np.isnan(unit.scale)):
        known = [each.name for each in units_of(meaning.kind)]
        raise RivertempError(
            f"{sheet.name}: the unit {quoted(stated or (unit.name if unit else ''))} of "
            f"{quoted(sheet.label(column))} is not known; give one of {', '.join(known)} with "
            f"{pair_setting('units', sheet.label(column), known[0])}, or map the column to `{IGNORE}`"
        )
    return replace(meaning, unit=unit)


def unrecognised(sheet: Sheet, cause: str, unknown: list[int]) -> UnrecognisedError:
    labels = [sheet.label(column) for column in range(len(sheet.columns)) if sheet.sample(column, 3)]
    keys = {column: json.dumps(sheet.label(column)[:200], ensure_ascii=False) for column in unknown[:40]}
    mapping = "".join(
        f"\n  {key}: {IGNORE}  # e.g. {quoted(cells[0])}"
        for column, key in keys.items()
        if (cells := sheet.sample(column, 3))
    )
    return UnrecognisedError(
        f"{sheet.name}: {cause}. Its columns are {listed(labels or sheet.headings)}.\n"
        f"Paste this under the source in the study (for rivertemp read, --columns 'HEADING=VARIABLE'), and "
        f"replace `{IGNORE}` with date, time, station or one of {', '.join(VARIABLES)}:\ncolumns:{mapping}"
    )
