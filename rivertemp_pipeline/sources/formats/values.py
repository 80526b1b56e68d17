"""A record's measured columns as numbers in rivertemp's units."""

import json
import re

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES
from rivertemp_pipeline.sources.formats.columns import MAPPED, Meanings
from rivertemp_pipeline.sources.formats.errors import listed, pair_setting, quoted
from rivertemp_pipeline.sources.formats.grids import Sheet, respell
from rivertemp_pipeline.sources.formats.numbers import decimal_marks, parse_numbers
from rivertemp_pipeline.sources.formats.options import ReadOptions
from rivertemp_pipeline.sources.formats.units import Unit, convert, fold, unit_named, units_of

Values = NDArray[np.float64]
_SUFFIXED = re.compile(r"([-+]?[\d.,]+) ?([^\d.,].{0,12})")
_PROBE_CODES = [85, 127.94, 127.9375]  # a DS18B20's errors say nothing of the unit
_WARMEST_MEDIAN = {"water": 37, "air_t": 45, "dew_p": 30}  # above these, no record is in °C
# No value can tell these quantities' units apart. Portuguese gives rain in mm and flow in m³/s.
_IN_DOUBT = ("m³/s", "m/s", "mm", "W/m²")
_METRIC_WORDS = re.compile(r"chuva|precipitacao|pluvio|evaporacao|vazao|vazoes")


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


def in_our_units(
    sheet: Sheet, measured: Meanings, values: dict[int, Values], units: dict[int, Unit | None]
) -> dict[int, Values]:
    """A column that states no unit is taken to be in ours only where no other could be meant."""
    preamble = " ".join(cell for row in sheet.above for cell in row)
    fahrenheit = any(unit and unit.name == "F" for unit in units.values()) or bool(
        re.search(r"(?i)fahrenheit|(?:[°º]|\bdeg\w*) ?F\b", preamble)
    )
    doubtful = []
    for column in (column for column, unit in units.items() if unit is None):
        label, meaning = sheet.label(column), measured[column]
        known = values[column][~np.isnan(values[column])]
        if VARIABLES[meaning.kind].unit == "°C":
            _check_celsius(sheet, label, meaning.kind, known[~np.isin(known, _PROBE_CODES)])
        # The variable that the user maps a column to names the unit.
        if len(known) and meaning.doubt != MAPPED and _in_doubt(label, meaning.kind, known, fahrenheit):
            doubtful.append(column)
        elif len(known) and meaning.kind == DISCHARGE and meaning.doubt != MAPPED:
            sheet.notes.append(f"{quoted(label)} states no unit, and is read as m³/s")
    if doubtful:
        raise _unstated(sheet, {sheet.label(column): measured[column].kind for column in doubtful})
    return {
        column: convert(values[column], unit) if unit else values[column] for column, unit in units.items()
    }


def _check_celsius(sheet: Sheet, label: str, variable: str, known: Values) -> None:
    impossible = (known > VARIABLES[variable].high) & (known < 400)
    if len(known) and (impossible.mean() > 0.1 or (known > _WARMEST_MEDIAN[variable[:5]]).mean() > 0.5):
        likely = "K" if np.median(known) > 200 else "F"
        raise RivertempError(
            f"{sheet.name}: {quoted(label)} states no unit, and its values (median {np.median(known):g}) "
            f"cannot be °C; give the unit, C, F or K, with {pair_setting('units', label, likely)}"
        )


def _in_doubt(label: str, variable: str, known: Values, fahrenheit: bool) -> bool:
    ours = VARIABLES[variable]
    if ours.unit == "°C":
        return fahrenheit and not (variable.startswith("water") and np.median(known) < 31)
    if ours.unit in _IN_DOUBT:
        return not _METRIC_WORDS.search(fold(label))
    if ours.unit == "%":  # a fraction, oktas or tenths
        return bool(known.max() <= 10)
    return variable != "supply_v" and not ours.low <= np.median(known) <= ours.high


def _unstated(sheet: Sheet, variables: dict[str, str]) -> RivertempError:
    choices = {label: [unit.name for unit in units_of(variable)] for label, variable in variables.items()}
    ours = {label: next(u.name for u in units_of(name) if u.is_ours) for label, name in variables.items()}
    mapping = "".join(
        f"\n  {json.dumps(label, ensure_ascii=False)}: {json.dumps(ours[label])}  # one of {', '.join(names)}"
        for label, names in choices.items()
    )
    return RivertempError(
        f"{sheet.name} states no unit for {listed(variables)}, and the values cannot tell. Write it in the "
        f"heading, or check this and paste it under the source in the study (for rivertemp read, "
        f"--units 'HEADING=UNIT'):\nunits:{mapping}"
    )
