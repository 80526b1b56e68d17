"""Fills in the plan for one table. Each step goes on past an open question, so that all are asked at once."""

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import air_or_water, infer_columns
from rivertemp_pipeline.readers.applying import GARBLED_SHARE, of_station
from rivertemp_pipeline.readers.clocks import Roles
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.flag_columns import FLAG, companion
from rivertemp_pipeline.readers.grids import Table, distinct
from rivertemp_pipeline.readers.headings import (
    BARE,
    MAPPED,
    Meaning,
    Meanings,
    are_positions,
    meaning_of,
    names_only_a_probe,
)
from rivertemp_pipeline.readers.infer_time import infer_stamps, time_columns
from rivertemp_pipeline.readers.infer_units import infer_numbers, infer_units
from rivertemp_pipeline.readers.options import IGNORE, ROLES, TIME_ROLES
from rivertemp_pipeline.readers.plan import Basis, Plan
from rivertemp_pipeline.readers.short_rows import ask_about_short_rows, doubtful_rows
from rivertemp_pipeline.readers.zones import Times
from rivertemp_pipeline.schemas import VARIABLES, WATER


def infer_plan(table: Table, plan: Plan, vocabulary: infer_columns.Vocabulary = meaning_of) -> None:
    meanings = infer_columns.recognise(table, plan, vocabulary)
    plan.unrelated = not any(meaning.kind in VARIABLES for meaning in meanings.values())
    ranked = sorted(meanings, key=lambda column: (meanings[column].doubt, column), reverse=True)
    roles = {meanings[i].kind: i for i in ranked if meanings[i].kind in set(ROLES) - {*TIME_ROLES, "flag"}}
    roles = {role: i for role, i in roles.items() if "station" not in role or table.sample(i, 3)}
    table = of_station(table, roles, plan.stated.station)[0]
    measured: Meanings = {}
    if len(table.lines):
        roles |= time_columns(table, meanings, plan)
        meanings = {column: Meaning("stamp") for column in roles.values()} | meanings
        wall = infer_stamps(table, meanings, roles, plan)
        if measured := _measured(table, meanings, wall, plan):
            plan.unrelated &= wall is None
            infer_numbers(table, measured, plan)
            infer_units(table, measured, plan)
            _check_short_rows(table, measured, plan)
            _name_probes(table, measured, plan)
        if measured and wall is not None and "fault" not in roles:
            _check_repeats(table, meanings, roles, min(measured), wall, plan)
    _list_columns(table, meanings, roles, measured, plan)


def _measured(table: Table, meanings: Meanings, wall: Times | None, plan: Plan) -> Meanings:
    """The columns to read as variables."""
    measured = {column: meaning for column, meaning in meanings.items() if meaning.kind in VARIABLES}
    unknown = [column for column in range(len(table.columns)) if column not in meanings]
    sub_daily = plan.get("stamp_type") in ("instant", None)
    if sub_daily and all(meaning.kind != WATER for meaning in measured.values()):
        measured |= infer_columns.unnamed_water(table, unknown, alone=not measured)
    measured = air_or_water.without_submerged_pressure(table, air_or_water.beside_the_water(measured), plan)
    if not measured:
        infer_columns.ask_for_variables(table, meanings, unknown, plan)
    measured = infer_columns.one_for_each(table, measured, sub_daily, plan)
    return air_or_water.settle_bare(table, measured, wall, sub_daily, plan)


def _check_short_rows(table: Table, measured: Meanings, plan: Plan) -> None:
    """A few short rows in a log are line noise. Elsewhere only the user knows what they lack."""
    if plan.stated.short_rows or not (rows := doubtful_rows(table, measured)).any():
        return
    is_log = plan.get("stamp_type") == "instant" and any(m.kind == WATER for m in measured.values())
    if is_log and rows.sum() <= max(2, GARBLED_SHARE * len(rows)):
        plan.choose("short_rows", "skip", "assumed")
    else:
        ask_about_short_rows(table, rows, plan)


def _name_probes(table: Table, measured: Meanings, plan: Plan) -> None:
    water = [column for column, meaning in measured.items() if meaning.kind == WATER]
    names, labels = [measured[column].rest for column in water], [table.labels[column] for column in water]
    along = are_positions(labels)
    if len(set(names)) < len(names) or not all(names):
        names = [str(number + 1) for number in range(len(water))]
    for label, name in zip(labels, names, strict=True) if water[1:] else ():
        stated = plan.stated.probe_names.get(label)
        plan.choose(("probe_names", label), stated or name, "stated" if stated else "detected")
    if water[1:] and not (plan.stated.probe_names or all(map(names_only_a_probe, names)) or along):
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
        plan.ask(question, {"stamp_type": "day_of_readings, to take each day's mean however few they are"})


def _list_columns(table: Table, meanings: Meanings, roles: Roles, measured: Meanings, plan: Plan) -> None:
    marked = [column for column, meaning in meanings.items() if meaning.kind == "flag"]
    flags = {*marked, *(companion(table, column, FLAG) for column in measured)}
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
