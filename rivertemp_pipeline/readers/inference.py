"""Fills in the plan for one table. Each step goes on past an open question, so that all are asked at once."""

import re

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import applying, headings, infer_columns, infer_time, numbers
from rivertemp_pipeline.readers.applying import LARGE, SUFFIXED, UNIT, column_values, companion
from rivertemp_pipeline.readers.clocks import Roles
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.grids import Table, distinct, holds
from rivertemp_pipeline.readers.headings import BARE, MAPPED, Meaning, Meanings, meaning_of
from rivertemp_pipeline.readers.infer_columns import columns_called
from rivertemp_pipeline.readers.infer_periods import check_periods
from rivertemp_pipeline.readers.options import IGNORE, ROLES, TIME_ROLES
from rivertemp_pipeline.readers.plan import Basis, Part, Plan
from rivertemp_pipeline.readers.units import SYSTEMS, fold, unit_named, units_of
from rivertemp_pipeline.readers.zones import Times
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES, WATER

_IF_STATIONS = ". If it has a column for each station, map one to its variable, or give `layout: stations`"
Pair = tuple[pd.Series, pd.Series]
_MEDIA = ("water", "air")
_HIGHEST_HPA = 1085  # the world record, reduced to sea level
_PROBE_CODES = [85, 127.94, 127.9375]  # a DS18B20's errors say nothing of the unit
# No value can tell these quantities' units apart. A heading in Portuguese is metric.
_IN_DOUBT = ("m³/s", "m/s", "mm", "W/m²")
_METRIC_WORDS = re.compile(r"chuva|precipitacao|pluvio|evaporacao|vazao|vazoes|temperatura|agua|\bar\b")
_NOAA = ("TMAX", "TMIN", "TAVG", "PRCP", "EVAP", "AWND")  # its exports are all metric, or all US units
FREEZING_F = 31  # a little below, for a sensor's error
_WARMEST_MEDIAN = {"water": 37, "air_t": 45, "dew_p": 30}
_WATER_C, _WARMEST_AIR_C = (0.5, 4, 8), (20, 30, 38)
AFTERNOON_C = 8  # the allowance for a daily maximum
FEWEST_VALUES = 7


def infer_plan(table: Table, plan: Plan, vocabulary: infer_columns.Vocabulary = meaning_of) -> None:
    meanings = infer_columns.recognise(table, plan, vocabulary)
    plan.unrelated = not any(meaning.kind in VARIABLES for meaning in meanings.values())
    ranked = sorted(meanings, key=lambda column: (meanings[column].doubt, column), reverse=True)
    roles = {meanings[i].kind: i for i in ranked if meanings[i].kind in set(ROLES) - {*TIME_ROLES, "flag"}}
    roles = {role: i for role, i in roles.items() if "station" not in role or table.sample(i, 3)}
    table = applying.of_station(table, roles, plan.stated.station)[0]
    measured: Meanings = {}
    if len(table.lines):
        roles |= infer_time.time_columns(table, meanings, plan)
        meanings = {column: Meaning("stamp") for column in roles.values()} | meanings
        wall = infer_time.infer_stamps(table, meanings, roles, plan)
        if measured := _measured(table, meanings, wall, plan):
            plan.unrelated &= wall is None
            _numbers(table, measured, plan)
            _units(table, measured, plan)
            _check_short_rows(table, measured, plan)
            _name_probes(table, measured, plan)
        if measured and wall is not None and "fault" not in roles:
            _check_repeats(table, meanings, roles, min(measured), wall, plan)
        if measured and wall is not None:
            check_periods(table, measured, roles, wall, plan)
    _list_columns(table, meanings, roles, measured, plan)


def _measured(table: Table, meanings: Meanings, wall: Times | None, plan: Plan) -> Meanings:
    """The columns to read as variables."""
    measured = {column: meaning for column, meaning in meanings.items() if meaning.kind in VARIABLES}
    unknown = [column for column in range(len(table.columns)) if column not in meanings]
    sub_daily = plan.get("stamp_type") in ("instant", None)
    if sub_daily and all(meaning.kind != WATER for meaning in measured.values()):
        measured |= infer_columns.unnamed_water(table, unknown, alone=not measured)
    measured = infer_columns.without_submerged_pressure(table, infer_columns.beside_the_water(measured), plan)
    if not measured:
        wide = len(infer_columns.numeric(table, unknown)) > 1
        cause = "no column is a variable that rivertemp knows" + _IF_STATIONS * wide
        infer_columns.ask_for_columns(table, cause, unknown, plan)
    measured = infer_columns.one_for_each(table, measured, sub_daily, plan)
    return infer_columns.settle_bare(table, measured, wall, sub_daily, plan)


def _check_short_rows(table: Table, measured: Meanings, plan: Plan) -> None:
    """A few short rows in a log are line noise. Elsewhere only the user knows what they lack."""
    if plan.stated.short_rows or not (rows := applying.doubtful_rows(table, measured)).any():
        return
    is_log = plan.get("stamp_type") == "instant" and any(m.kind == WATER for m in measured.values())
    if is_log and rows.sum() <= max(2, applying.GARBLED_SHARE * len(rows)):
        plan.choose("short_rows", "skip", "assumed")
    else:
        applying.ask_about_short_rows(table, rows, plan)


def _name_probes(table: Table, measured: Meanings, plan: Plan) -> None:
    water = [column for column, meaning in measured.items() if meaning.kind == WATER]
    names, labels = [measured[column].rest for column in water], [table.labels[column] for column in water]
    along = headings.are_positions(labels)
    if len(set(names)) < len(names) or not all(names):
        names = [str(number + 1) for number in range(len(water))]
    for label, name in zip(labels, names, strict=True) if water[1:] else ():
        stated = plan.stated.probe_names.get(label)
        plan.choose(("probe_names", label), stated or name, "stated" if stated else "detected")
    if water[1:] and not (plan.stated.probe_names or all(map(headings.names_only_a_probe, names)) or along):
        plan.notes.append(f"read as probes: {listed(labels)}; if they are stations, `{IGNORE}` the others")


def _check_repeats(table: Table, known: Meanings, roles: Roles, value: int, wall: Times, plan: Plan) -> None:
    """Where many rows share a stamp and differ in their value, the cause is no fault of the clock."""
    if plan.stated.stamp_type == "day_of_readings" or not (times := pd.Index(wall[:20_000])).has_duplicates:
        return
    codes = pd.DataFrame({"at": times} | {i: distinct(x[:20_000])[1] for i, x in enumerate(table.columns)})
    keys = ["at", *(column for role, column in roles.items() if role not in TIME_ROLES)]
    rows = codes[times.notna() & table.filled(value)[:20_000]].drop_duplicates([*keys, value])
    if (repeats := rows.duplicated(keys).sum()) <= max(1, len(rows) / 4):
        return
    if set(rows["at"].dt.hour) == set(range(1, 13)):
        raise RivertempError(f"{table.name} has a 12-hour clock without AM and PM; export it with 24 hours")
    labels = (i for i in range(len(table.columns)) if i not in known and rows[i].nunique() <= len(rows) / 2)
    for column in labels:
        if rows[column].nunique() <= 50 and rows.duplicated([*keys, column]).mean() < 0.05:
            question = f"it has several rows for each time, which {quoted(table.labels[column])} tells apart"
            plan.ask(question, {("columns", table.labels[column]): f"station, probe or {IGNORE}"})
            return
    if plan.get("stamp_type") == "day":
        question = f"{repeats} rows repeat a date with another value: the times of day are missing"
        plan.ask(
            question, {"stamp_type": "day_of_readings, to take each day's mean even if it has few readings"}
        )


def _list_columns(table: Table, meanings: Meanings, roles: Roles, measured: Meanings, plan: Plan) -> None:
    marked = [column for column, meaning in meanings.items() if meaning.kind == "flag"]
    flags = {*marked, *(companion(table, column, applying.FLAG) for column in measured)}
    flags -= {column for column, meaning in meanings.items() if meaning.kind == IGNORE}
    kinds = dict.fromkeys(flags, "flag") | {column: role for role, column in roles.items()}
    kinds |= {column: meaning.kind for column, meaning in measured.items()}
    unread = []
    for column, label in enumerate(table.labels):
        meaning = measured.get(column) or meanings.get(column)
        basis: Basis = "assumed" if column not in kinds or (meaning and meaning.assumed) else "detected"
        basis = "stated" if meaning and meaning.doubt == MAPPED else basis
        if column in kinds or table.headings[column] or table.sample(column, 3):
            plan.choose(("columns", label), kinds.get(column, IGNORE), basis)
            unread += [label] * (column not in kinds and (not meaning or meaning.kind in VARIABLES))
    guessed = [table.labels[column] for column, m in measured.items() if m.assumed and m.doubt != BARE]
    as_read = ", ".join(f"{quoted(label)} as {plan.get(('columns', label))}" for label in guessed[:30])
    plan.notes += [f"read, though no heading says so: {as_read}"] * bool(guessed)
    plan.notes += [f"columns not read: {listed(unread)}"] * bool(unread)


def _numbers(table: Table, measured: Meanings, plan: Plan) -> None:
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


def _units(table: Table, measured: Meanings, plan: Plan) -> None:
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
    titled_f = bool(re.search(r"(?i)fahrenheit|(?:[°º]|\bdeg\w*) ?F\b", preamble))
    for column in (column for column in unstated if frame[column].count()):
        label, kind = table.labels[column], measured[column].kind
        # The variable that the user maps a column to names its unit, unless that was asked for too.
        is_named = measured[column].doubt == MAPPED and plan.stated.units.get(label, "") is not None
        water, air = (frame.filter([i for i in values if x in measured[i].kind]).mean(axis=1) for x in _MEDIA)
        others = None if is_named or _METRIC_WORDS.search(fold(label)) else (water, air)
        uses_f = titled_f or (not is_named and "F" in known.values())
        unit, own = SYSTEMS.get(plan.stated.unit_system or "", {}).get(VARIABLES[kind].unit), frame[column]
        # Many records have °C beside ft³/s, and some of NOAA's metric ones are in tenths.
        misfit = sign_in_size(kind, own) if unit == "C" else unit == "F" and not _could_be_f(kind, own)
        doubt = None if unit else _doubt(kind, own, others, is_named, uses_f)
        if doubt := f"cannot be in the °{unit} of its `unit_system`" if misfit else doubt:
            _ask(plan, label, kind, f"states no unit, and {doubt}")
            continue
        ours = next(each.name for each in units_of(kind) if each.is_ours)
        plan.choose(("units", label), unit or ours, "stated" if unit or is_named else "assumed")
        if not (unit or is_named) and (kind == DISCHARGE or _could_be_f(kind, own)):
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
    if not (text := text or own):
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
    given = {unit for i, unit in known.items() if table.headings[i] in _NOAA and is_noaa}
    tenths = "0.1mm" if "0.1C" in given and VARIABLES[kind].unit == "mm" else None
    return SYSTEMS["us"][VARIABLES[kind].unit] if "F" in given else tenths


def _doubt(kind: str, values: pd.Series, others: Pair | None, is_named: bool, uses_f: bool) -> str | None:
    """Why the unit may not be ours. `others` are the water and the air, unless the heading is metric."""
    ours = VARIABLES[kind]
    if ours.unit != "°C":
        odd = values.max() <= 10 if ours.unit == "%" else not ours.low <= values.median() <= ours.high
        is_open = bool(others) if ours.unit in _IN_DOUBT else odd and kind != "supply_v" and not is_named
        return "the values do not show which" if is_open else None
    sign = sign_in_size(kind, values := values.mask(values.isin(_PROBE_CODES)))
    if not sign and uses_f and _could_be_f(kind, values):
        sign = "the file has °F elsewhere"
    sign = sign or (sign_beside(kind, values, *others) if others else None)
    return sign and f"may be {'K or tenths of °C' if values.median() > 130 else '°F'}: {sign}"


def _could_be_f(kind: str, values: pd.Series) -> bool:
    return kind.endswith("_c") and not (kind.startswith("water") and values.median() < FREEZING_F)


def sign_in_size(variable: str, values: pd.Series) -> str | None:
    known = values.dropna()
    impossible = known.between(VARIABLES[variable].high, 600, "neither")
    too_hot = impossible.mean() > 0.1 or (known > _WARMEST_MEDIAN[variable[:5]]).mean() > 0.5
    return f"it is very hot for °C (median {known.median():g})" if too_hot else None


def sign_beside(variable: str, values: pd.Series, water: pd.Series, air: pd.Series) -> str | None:
    """`water` and `air` are as read, at the same times and places, and NaN where there is none."""
    if variable.startswith("water") and values.count() >= FEWEST_VALUES and values.min() >= FREEZING_F:
        if air[values.notna()].median() < 12 or air[values.notna()].std() > 5:
            return f"it stays above {FREEZING_F} through wintry weather"
        on_ice = values.between(31.75, 32.25).sum() >= max(2 * FEWEST_VALUES, values.count() / 4)
        if on_ice and values.quantile(0.25) - values.min() < 0.06 and not air.min() > 20:
            return "it stays at 32 for weeks and never falls below, as water does under ice"
    elif variable.startswith("air"):
        values = values - AFTERNOON_C * ("_max_" in variable)
        excess = (values - np.interp(water, _WATER_C, _WARMEST_AIR_C))[water <= _WATER_C[-1]].dropna()
        if len(excess) >= FEWEST_VALUES and excess.median() > 0:
            return "it is very warm for °C while the water is close to freezing"
        if values[~(water > _WATER_C[-1])].quantile(0.9) > 36:
            return "in °C, much of it would be as hot as a desert"
    return None
