"""A record's measured columns as numbers in rivertemp's units."""

import json
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import fahrenheit
from rivertemp_pipeline.readers.errors import listed, pair_setting, quoted
from rivertemp_pipeline.readers.grids import Sheet, respell
from rivertemp_pipeline.readers.headings import MAPPED, Meanings
from rivertemp_pipeline.readers.numbers import Values, decimal_marks, parse_numbers
from rivertemp_pipeline.readers.options import IGNORE, ReadOptions
from rivertemp_pipeline.readers.units import Unit, convert, fold, unit_named, units_of
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES

_SUFFIXED = re.compile(r"([-+]?[\d.,]+) ?([^\d.,].{0,12})")
_HIGHEST_AIR_HPA = 1085  # the world record, reduced to sea level
# No value can tell these quantities' units apart. A heading in Portuguese is metric.
_IN_DOUBT = ("m³/s", "m/s", "mm", "W/m²")
_METRIC_WORDS = re.compile(r"chuva|precipitacao|pluvio|evaporacao|vazao|vazoes|temperatura|agua|\bar\b")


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
    sheet: Sheet,
    measured: Meanings,
    values: dict[int, Values],
    units: dict[int, Unit | None],
    keys: pd.DataFrame,
) -> dict[int, Values]:
    """A column that states no unit is taken to be in ours only where no other could be meant.

    `keys` has each row's date or time, and its station.
    """
    values = {
        column: convert(values[column], unit) if unit else values[column] for column, unit in units.items()
    }
    unstated = [column for column, unit in units.items() if not unit and not np.isnan(values[column]).all()]
    temperatures = [column for column in unstated if VARIABLES[measured[column].kind].unit == "°C"]
    if temperatures:
        _check_celsius(sheet, measured, values, temperatures, keys)
    preamble = " ".join(cell for row in sheet.above for cell in row)
    uses_f = any(unit and unit.name == "F" for unit in units.values()) or bool(
        re.search(r"(?i)fahrenheit|(?:[°º]|\bdeg\w*) ?F\b", preamble)
    )
    doubtful = {}
    # The variable that the user maps a column to names the unit.
    for column in (column for column in unstated if measured[column].doubt != MAPPED):
        label, variable = sheet.label(column), measured[column].kind
        if _in_doubt(label, variable, values[column], uses_f):
            doubtful[label] = variable
        elif variable == DISCHARGE or (column in temperatures and _could_be_f(variable, values[column])):
            sheet.notes.append(f"{quoted(label)} states no unit, and is read as {VARIABLES[variable].unit}")
    if doubtful:
        raise _unstated(sheet, doubtful)
    for column in (column for column, meaning in measured.items() if meaning.kind == "pressure_hpa"):
        if measured[column].doubt != MAPPED and np.mean(values[column] > _HIGHEST_AIR_HPA) > 0.1:
            raise RivertempError(
                f"{sheet.name}: {quoted(sheet.label(column))} is too high for the air's pressure; if its "
                f"sensor lay under water, pass it over with "
                f"{pair_setting('columns', sheet.label(column), IGNORE)}"
            )
    return values


def _check_celsius(
    sheet: Sheet, measured: Meanings, values: dict[int, Values], unstated: list[int], keys: pd.DataFrame
) -> None:
    def beside(medium: str) -> int | None:
        return next((i for i, meaning in measured.items() if meaning.kind.startswith(medium)), None)

    table = pd.DataFrame(values, copy=False)
    for column in unstated:
        label, variable = sheet.label(column), measured[column].kind
        table[column] = table[column].mask(table[column].isin(fahrenheit.PROBE_CODES))
        sign = fahrenheit.sign_in_size(variable, known := table[column].dropna())
        doubted = measured[column].doubt != MAPPED and not _METRIC_WORDS.search(fold(label))
        least = fahrenheit.WARMEST_AIR_C[0] if variable.startswith("air") else fahrenheit.FREEZING_F
        if doubted and not sign and known.max() > least:
            day = keys["time" if "time" in keys else "date"].dt.floor("D")
            days = table.groupby([day, *(keys[key] for key in keys.filter(["station"]))]).mean()
            water, air = (days.get(beside(medium), days[column] * np.nan) for medium in ("water", "air"))
            if variable.startswith("air"):
                sign = fahrenheit.sign_in_air(variable, days[column], water)
            elif variable.startswith("water"):
                sign = fahrenheit.sign_in_water(days[column], air)
        if sign:
            other = "K" if known.median() > 200 else "°F"
            raise RivertempError(
                f"{sheet.name}: {quoted(label)} states no unit, and may be {other}: {sign}. Say which with "
                f"{pair_setting('units', label, 'C')} or {pair_setting('units', label, other[-1])}"
            )


def _could_be_f(variable: str, values: Values) -> bool:
    return not (variable.startswith("water") and np.nanmedian(values) < fahrenheit.FREEZING_F)


def _in_doubt(label: str, variable: str, values: Values, uses_f: bool) -> bool:
    ours = VARIABLES[variable]
    if ours.unit == "°C":
        return uses_f and _could_be_f(variable, values)
    if ours.unit in _IN_DOUBT:
        return not _METRIC_WORDS.search(fold(label))
    if ours.unit == "%":  # a fraction, oktas or tenths
        return bool(np.nanmax(values) <= 10)
    return variable != "supply_v" and not ours.low <= np.nanmedian(values) <= ours.high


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
