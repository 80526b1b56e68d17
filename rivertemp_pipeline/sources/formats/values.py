"""A record's measured columns as numbers in rivertemp's units."""

import re

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.sources.formats.columns import Meanings
from rivertemp_pipeline.sources.formats.errors import pair_setting, quoted
from rivertemp_pipeline.sources.formats.grids import Sheet, respell
from rivertemp_pipeline.sources.formats.numbers import decimal_marks, parse_numbers
from rivertemp_pipeline.sources.formats.options import ReadOptions
from rivertemp_pipeline.sources.formats.units import Unit, convert, unit_named, units_of

Values = NDArray[np.float64]
_SUFFIXED = re.compile(r"([-+]?[\d.,]+) ?([^\d.,].{0,12})")
_PROBE_CODES = [85, 127.94, 127.9375]  # a DS18B20's errors say nothing of the unit
_WARMEST_MEDIAN = {"water": 37, "air_t": 45, "dew_p": 30}  # above these, no record is in °C


def read_values(
    sheet: Sheet, measured: Meanings, options: ReadOptions
) -> tuple[dict[int, Values], dict[int, NDArray[np.bool_]], dict[int, Unit | None]]:
    """Each column's numbers as written, which cells are unreadable, and its unit where one is stated."""
    units = {column: _unit_in_cells(sheet, column, m.kind, m.unit) for column, m in measured.items()}
    highest = {
        column: VARIABLES[meaning.kind].high / (unit.scale if (unit := units[column]) else 1)
        for column, meaning in measured.items()
    }
    marks = decimal_marks(sheet, highest, options.decimal)
    values, unreadable = {}, {}
    for column in measured:
        values[column], unreadable[column] = parse_numbers(
            sheet.columns[column], marks[column], options.missing
        )
    return values, unreadable, units


def _unit_in_cells(sheet: Sheet, column: int, variable: str, stated: Unit | None) -> Unit | None:
    """Takes the unit off cells such as `21.5 °C`. One that disagrees with the rest stays, and is refused."""
    suffixes = (_SUFFIXED.fullmatch(cell) for cell in sheet.sample(column, 20))
    found = next(filter(None, (unit_named(match[2], variable) for match in suffixes if match)), None)
    if found is None:
        return stated
    unit = stated or found

    def bare(text: str) -> str:
        match = _SUFFIXED.fullmatch(text)
        return match[1] if match and unit_named(match[2], variable) == unit else text

    sheet.columns[column] = respell(sheet.columns[column], bare)
    return unit


def in_our_unit(sheet: Sheet, column: int, variable: str, values: Values, unit: Unit | None) -> Values:
    if unit:
        return convert(values, unit)
    label, ours = sheet.label(column), VARIABLES[variable]
    known = values[~np.isnan(values) & ~np.isin(values, _PROBE_CODES)]
    if len(known) and ours.unit == "°C":
        impossible = (known > ours.high) & (known < 400)
        if impossible.mean() > 0.1 or (known > _WARMEST_MEDIAN[variable[:5]]).mean() > 0.5:
            likely = "K" if np.median(known) > 200 else "F"
            raise RivertempError(
                f"{sheet.name}: {quoted(label)} states no unit, and its values (median {np.median(known):g}) "
                f"cannot be °C; give the unit, C, F or K, with {pair_setting('units', label, likely)}"
            )
    elif len(known):
        other = next(each.name for each in units_of(variable) if not each.is_ours)
        sheet.notes.append(
            f"{quoted(label)} states no unit and is read as {ours.unit}; for another, give "
            f"{pair_setting('units', label, other)}"
        )
    return values
