"""Infers how a table's numbers are written: each column's unit, the decimal mark and the missing codes."""

import re

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import fahrenheit, numbers
from rivertemp_pipeline.readers.applying import LARGE, SUFFIXED, column_values
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.flag_columns import UNIT, companion
from rivertemp_pipeline.readers.grids import Table, distinct, holds
from rivertemp_pipeline.readers.headings import MAPPED, Meaning, Meanings
from rivertemp_pipeline.readers.infer_columns import columns_called
from rivertemp_pipeline.readers.options import IGNORE
from rivertemp_pipeline.readers.plan import Part, Plan
from rivertemp_pipeline.readers.units import SYSTEMS, fold, unit_named, units_of
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES

Pair = tuple[pd.Series, pd.Series]
_MEDIA = ("water", "air")
_HIGHEST_HPA = 1085  # the world record, reduced to sea level
_PROBE_CODES = [85, 127.94, 127.9375]  # a DS18B20's errors say nothing of the unit
# No value can tell these quantities' units apart. A heading in Portuguese is metric.
_IN_DOUBT = ("m³/s", "m/s", "mm", "W/m²")
_METRIC_WORDS = re.compile(r"chuva|precipitacao|pluvio|evaporacao|vazao|vazoes|temperatura|agua|\bar\b")
_NOAA = ("TMAX", "TMIN", "TAVG", "PRCP", "EVAP", "AWND")  # its exports are all metric, or all US units


def infer_numbers(table: Table, measured: Meanings, plan: Plan) -> None:
    """The decimal mark, which matters only where a mark could also part thousands, and the missing codes."""
    texts = {column: table.columns[column] for column in measured if table.columns[column].type != "double"}
    shown, doubtful = {table.mark} if len(texts) < len(measured) else set(), {}
    has_commas = plan.get("delimiter") == ";" or any(holds(cells, b",") for cells in texts.values())
    if has_commas and not plan.stated.decimal:
        found = {i: numbers.decimal_marks(cells, measured[i].kind in LARGE) for i, cells in texts.items()}
        doubtful = {column: row for column, (_, row) in found.items() if row is not None}
        own = set().union(*(found[column][0] for column in doubtful))
        shown = own or shown.union(*(marks for marks, _ in found.values()))
    for i, row in doubtful.items() if len(shown) != 1 else ():
        cell = f"line {table.lines[row]}: {quoted(table.cell(row, i))} under {quoted(table.labels[i])}"
        plan.ask(f"{cell} may have a decimal mark or a thousands mark", {"decimal": '"." or ","'})
    plan.choose("decimal", min(shown, default="."))
    codes = {code for i in measured for code in numbers.missing_codes(table.columns[i][:20_000])} - {""}
    if codes - set(plan.stated.missing):
        plan.parts["missing"] = Part(tuple(sorted(codes.union(plan.stated.missing))), "detected")


def infer_units(table: Table, measured: Meanings, plan: Plan) -> None:
    """A column that states no unit is taken to be in ours only where no other could be meant."""
    known = {i: unit for i, meaning in measured.items() if (unit := _stated_unit(table, i, meaning, plan))}
    for column in (column for column in measured if column not in known):
        if unit := _unit_of_related(table, column, measured, known):
            plan.choose(("units", table.labels[column]), unit, "assumed")
            plan.notes.append(f"{quoted(table.labels[column])} is read in '{unit}', to match related columns")
    unstated = [column for column in measured if ("units", table.labels[column]) not in plan.parts]
    needed = [i for i, m in measured.items() if m.kind == "pressure_hpa" or (unstated and "_temp_" in m.kind)]
    values = {i: column_values(table, i, measured[i].kind, plan.settings())[0] for i in {*unstated, *needed}}
    frame, preamble = pd.DataFrame(values, copy=False), str([*table.above, *table.below])
    uses_f = "F" in known.values() or bool(re.search(r"(?i)fahrenheit|(?:[°º]|\bdeg\w*) ?F\b", preamble))
    for column in (column for column in unstated if frame[column].count()):
        label, kind = table.labels[column], measured[column].kind
        # The variable that the user maps a column to names its unit, unless that was asked for too.
        is_named = measured[column].doubt == MAPPED and plan.stated.units.get(label, "") is not None
        water, air = (
            frame.filter([i for i in measured if x in measured[i].kind]).mean(axis=1) for x in _MEDIA
        )
        others = None if is_named or _METRIC_WORDS.search(fold(label)) else (water, air)
        if doubt := _doubt(kind, frame[column], others, is_named, uses_f):
            _ask(plan, label, kind, f"states no unit, and {doubt}")
            continue
        unit = next(unit.name for unit in units_of(kind) if unit.is_ours)
        plan.choose(("units", label), unit, "stated" if is_named else "assumed")
        if not is_named and (kind == DISCHARGE or _could_be_f(kind, frame[column])):
            plan.notes.append(f"{quoted(label)} states no unit, and is read as {VARIABLES[kind].unit}")
    for column in (i for i, m in measured.items() if m.kind == "pressure_hpa" and m.doubt != MAPPED):
        if plan.get(("units", label := table.labels[column])) and frame[column].quantile(0.9) > _HIGHEST_HPA:
            question = f"{quoted(label)} is too high for the air's pressure, and may be from under water"
            plan.ask(question, {("columns", label): f"{IGNORE} or pressure_hpa"})


def _ask(plan: Plan, label: str, kind: str, problem: str) -> None:
    choices = ", ".join(unit.name for unit in units_of(kind))
    other = f"; if it is not {kind}, map it to `{IGNORE}` in `columns`" * (len(fold(label)) < 3)
    plan.ask(f"{quoted(label)} {problem}{other}", {("units", label): f"one of {choices}"})
    if VARIABLES[kind].unit in SYSTEMS["us"] and not plan.stated.unit_system:
        plan.parts["unit_system"] = Part(None, "open", "metric or us, for all the units that are left blank")


def _stated_unit(table: Table, column: int, meaning: Meaning, plan: Plan) -> str | None:
    """The unit that the settings give, or the heading, a column of units or the cells themselves."""
    label, kind, stated = table.labels[column], meaning.kind, plan.stated
    given = [text for key, text in stated.units.items() if text and column in columns_called(table, key)]
    text = given[-1] if given else stated.units.get(kind)
    own = None if text else meaning.unit.name if meaning.unit else _unit_in_cells(table, column, kind)
    if not (text := text or own or SYSTEMS.get(stated.unit_system or "", {}).get(VARIABLES[kind].unit)):
        return None
    per_day = plan.get("stamp_type") != "instant" and unit_named(f"{text}/d", kind)  # as a day's MJ/m² is
    if unit := unit_named(text, kind) or per_day:
        return str(plan.choose(("units", label), unit.name, "detected" if own else "stated"))
    _ask(plan, label, kind, f"has the unit {quoted(text)}, which is not known; convert it, or ignore it")
    return None


def _unit_in_cells(table: Table, column: int, kind: str) -> str | None:
    beside = companion(table, column, UNIT)
    names = [] if beside is None else list(filter(None, distinct(table.columns[beside])[0].to_pylist()))
    if len({unit_named(name, kind) or fold(name) for name in names}) > 1:
        raise RivertempError(f"{table.name} has several units in a column, {listed(names)}; convert to one")
    suffixes = (match[2] for match in map(SUFFIXED.fullmatch, table.sample(column, 20)) if match)
    return next(iter(names or (suffix for suffix in suffixes if unit_named(suffix, kind))), None)


def _unit_of_related(table: Table, column: int, measured: Meanings, known: dict[int, str]) -> str | None:
    """A maximum, a minimum and a mean share their unit, and NOAA's columns their system of units."""
    kind, kinds = measured[column].kind, {i: measured[i].kind for i in known}
    related = {known[i] for i, other in kinds.items() if other != kind and other[:8] == kind[:8]}
    if len(related) == 1 and "_temp_" in kind and measured[column].doubt != MAPPED:
        return related.pop()
    is_noaa = {"STATION", "DATE"} <= set(table.headings) and table.headings[column] in _NOAA
    in_f = any(unit == "F" and table.headings[i] in _NOAA for i, unit in known.items())
    return SYSTEMS["us"][VARIABLES[kind].unit] if is_noaa and in_f else None


def _doubt(kind: str, values: pd.Series, others: Pair | None, is_named: bool, uses_f: bool) -> str | None:
    """Why the unit may not be ours. `others` are the water and the air, unless the heading is metric."""
    ours = VARIABLES[kind]
    if ours.unit != "°C":
        odd = values.max() <= 10 if ours.unit == "%" else not ours.low <= values.median() <= ours.high
        is_open = bool(others) if ours.unit in _IN_DOUBT else odd and kind != "supply_v" and not is_named
        return "the values cannot tell" if is_open else None
    sign = fahrenheit.sign_in_size(kind, values := values.mask(values.isin(_PROBE_CODES)))
    if not sign and not is_named and uses_f and _could_be_f(kind, values):
        sign = "the file has °F elsewhere"
    sign = sign or (fahrenheit.sign_beside(kind, values, *others) if others else None)
    return sign and f"may be {'K or tenths of °C' if values.median() > 130 else '°F'}: {sign}"


def _could_be_f(kind: str, values: pd.Series) -> bool:
    return kind.endswith("_c") and not (kind.startswith("water") and values.median() < fahrenheit.FREEZING_F)
