"""Asks about values that may cover more than their own row's time: running totals, and weekly means."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.readers.applying import column_values
from rivertemp_pipeline.readers.clocks import Roles
from rivertemp_pipeline.readers.errors import quoted
from rivertemp_pipeline.readers.grids import Table, distinct
from rivertemp_pipeline.readers.headings import MAPPED, Meanings
from rivertemp_pipeline.readers.numbers import Values
from rivertemp_pipeline.readers.options import IGNORE
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.running_totals import SUMMED, looks_like_a_total
from rivertemp_pipeline.readers.units import fold
from rivertemp_pipeline.readers.zones import Times

_NOT_ITS_OWN = re.compile(
    r"\b(?:weekly|monthly|annual|yearly|semanal|mensal|anual|(?:[2-9]|\d\d) ?(?:days?|dias)"
    r"|running (?:mean|av\w+)|smoothed|long term|historical (?:mean|av\w+)|climatolog\w+|yesterday"
    r"|previous day|interpolated|estimated|estimada|(?:gap ?|in)?filled|imputed)\b"
)
_RUNNING = re.compile(r"\b(?:cum|cumulative|running|ytd|to date)\b")
_OF_ONE_DAY = ("PRCP", "EVAP")  # as NOAA defines them
_SHORTEST_PERIOD_DAYS = 5
_FEWEST_PERIODS, _FEWEST_STEPS = 4, 6
_MOST_ROWS = 100_000


class _Rows(NamedTuple):
    series: NDArray[np.int32]  # tells the stations apart
    at: Times
    values: Values


def check_periods(table: Table, measured: Meanings, roles: Roles, wall: Times, plan: Plan) -> None:
    if plan.get("layout") == "inmet":
        return
    for column, meaning in measured.items():
        words = _NOT_ITS_OWN.search(fold(label := table.labels[column]))
        if words and meaning.doubt != MAPPED:
            question = f"{quoted(label)} says '{words[0]}', so it may not be the measured value of its row"
            plan.ask(question, {("columns", label): f"{IGNORE}, or {meaning.kind} if it is"})
    by_day = plan.get("stamp_type") == "day" and not plan.stated.stamp_type
    temperatures = [column for column, meaning in measured.items() if "_temp_" in meaning.kind]
    for column in (temperatures or [min(measured)]) if by_day else ():
        rows = _rows(table, column, measured, roles, wall, plan)
        _check_spacing(table.labels[column], rows, bool(temperatures), plan)
    for column in (column for column, meaning in measured.items() if meaning.kind in SUMMED):
        label, stated = table.labels[column], plan.stated.running_total
        answer = stated.get(label, stated.get(measured[column].kind))
        if answer is not None:
            plan.choose(("running_total", label), answer, "stated")
            continue
        rows = _rows(table, column, measured, roles, wall, plan)
        grows = label not in _OF_ONE_DAY and looks_like_a_total(
            measured[column].kind, rows.values, rows.series
        )
        if grows or _RUNNING.search(fold(label)):
            choices = "true to read how much it grows; false if each row has only its own amount"
            plan.ask(f"{quoted(label)} seems to be a running total", {("running_total", label): choices})


def _rows(table: Table, column: int, known: Meanings, roles: Roles, wall: Times, plan: Plan) -> _Rows:
    """A column's first values, each once, in the order of station and time."""
    place = next((roles[role] for role in ("station", "station_name") if role in roles), None)
    values = column_values(table, column, known[column].kind, plan.settings())[0]
    own = np.flatnonzero(~np.isnan(values) & ~np.isnat(wall))[:_MOST_ROWS]
    series = np.zeros(len(own), np.int32) if place is None else distinct(table.columns[place].take(own))[1]
    order = np.lexsort((wall[own], series))
    rows = series[order], wall[own][order], values[own][order]
    is_new = np.append(True, np.any([each[1:] != each[:-1] for each in rows], axis=0))[: len(own)]
    return _Rows(rows[0][is_new], rows[1][is_new], rows[2][is_new])


def _check_spacing(label: str, rows: _Rows, is_temperature: bool, plan: Plan) -> None:
    """A week's mean stands on one of its days, or on each of them. A dam may well hold a flow for a week."""
    every = np.ones(len(rows.at), bool)
    changes = (np.diff(rows.values, prepend=np.nan) != 0) & is_temperature
    for own, fewest, verb in ((every, _FEWEST_PERIODS, "has a value"), (changes, _FEWEST_STEPS, "changes")):
        gaps = np.diff(rows.at[own].astype("M8[D]").astype(int))[np.diff(rows.series[own]) == 0]
        if len(gaps) < fewest or (usual := np.median(gaps)) < _SHORTEST_PERIOD_DAYS:
            continue
        if (np.abs(gaps - usual) <= (3 if usual >= 10 else 0)).mean() >= 0.75:  # months differ in length
            question = (
                f"{quoted(label)} {verb} only every {usual:.0f} days. Means over several days cannot be "
                f"used: export daily values, or map the column to `{IGNORE}`"
            )
            plan.ask(question, {"stamp_type": "day, only if each value was measured on its own date"})
            return
