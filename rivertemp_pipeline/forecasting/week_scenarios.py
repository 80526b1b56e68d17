"""Scenarios over the coming week: the standing forecast, moved by the scenario model's response.

They are made as they are read, and are no forecast, so nothing is kept or scored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import scenarios
from rivertemp_pipeline.evaluation.chances import chances
from rivertemp_pipeline.evaluation.scenarios import CASE, CHANGE_C, NOTE, Scenario
from rivertemp_pipeline.evaluation.standards import STANDARD, Standard
from rivertemp_pipeline.forecasting.issued_store import DECIMALS
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.standing import standing
from rivertemp_pipeline.forecasting.tables import ISSUED, REFUSED
from rivertemp_pipeline.models.air2stream.response import Response
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import QUANTILES, WATER, Column, Table
from rivertemp_pipeline.stages import scenario_fits
from rivertemp_pipeline.stages.exporting import Export
from rivertemp_pipeline.stages.workspace import Workspace

SPIN_UP_DAYS = 400
TODAY = {"today": ISSUED.columns["today"]}
WEEK_SCENARIOS = Table(
    "week_scenarios",
    "How the newest forecast would change with other air temperatures or flows. It is an extrapolation.",
    {
        **CASE,
        **TODAY,
        "date": ISSUED.columns["date"],
        "predicted_c": Column("number", "The forecast as it was issued, °C"),
        **CHANGE_C,
        "note": NOTE,
    },
    keys=(*CASE, "date"),
)
WEEK_SCENARIO_STANDARDS = Table(
    "week_scenario_standards",
    "How the newest forecast's chance of breaking each standard would change. It is an extrapolation.",
    {
        **CASE,
        **TODAY,
        **STANDARD,
        "week_probability": Column("number", "The chance of breaking it on any day, as it was issued"),
        "scenario_probability": Column("number", "That chance with each day moved by change_c"),
        "scenario_low_probability": Column("number", "The same, moved by change_low_c"),
        "scenario_high_probability": Column("number", "The same, moved by change_high_c"),
        "note": NOTE,
    },
    keys=(*CASE, "standard"),
)
TABLES = {table.name: table for table in (WEEK_SCENARIOS, WEEK_SCENARIO_STANDARDS)}


@dataclass(frozen=True)
class WeekExport(Export):
    workspace: Workspace

    def _read(self) -> Iterator[pd.DataFrame]:
        for station in self.stations or self.workspace.stations:
            if _scenarios(self.workspace, station):
                yield week_table(self.workspace, station, standing(self.workspace, station), self.table)


def find_week_table(workspace: Workspace, name: str, stations: Sequence[str] = ()) -> Export:
    if not any(scenario.over == "week" for scenario in workspace.study.scenarios):
        raise RivertempError(f"{name} needs an entry of `scenarios` with `over: week`")
    return WeekExport(workspace.lake, TABLES[name], [], {}, stations, workspace)


def preview(workspace: Workspace, issues: Sequence[Issue], most_stations: int) -> dict[str, pd.DataFrame]:
    """TABLES, for the first stations of a round that have a scenario."""
    chosen = [issue for issue in issues if _scenarios(workspace, issue.station)][:most_stations]
    return {
        name: pd.concat([week_table(workspace, issue.station, issue, table) for issue in chosen])
        for name, table in TABLES.items()
        if chosen
    }


def week_table(workspace: Workspace, station: str, issue: Issue | None, table: Table) -> pd.DataFrame:
    """One station's rows of one of TABLES."""

    @cache
    def responses() -> dict[str, Response]:
        paths = scenario_fits.fit_paths(workspace, station)
        if not all(map(workspace.lake.record, paths.values())):
            raise RivertempError("the scenario model has not been fitted yet; run `rivertemp build`")
        return scenario_fits.responses(workspace.lake, paths, workspace.path("daily", station))

    def rows(target: str, scenario: Scenario) -> pd.DataFrame:
        if issue is None:
            raise RivertempError("no forecast has been issued yet; run `rivertemp forecast`")
        week = issue.rows[(issue.rows["target"] == target) & (issue.rows["status"] != REFUSED)]
        if week.empty:
            raise RivertempError("the station has no forecast")
        changes, note = _changes(responses()[target], scenario, week)
        if table is WEEK_SCENARIOS:
            found = week[["date", "predicted_c"]].assign(**dict(zip(CHANGE_C, changes, strict=True)))
        else:
            standards = [each for each in workspace.study.standards_at(station) if each.variable == target]
            found = _chances(standards, issue.chances, week, responses()[target].days[WATER], changes)
        return found.assign(today=week["today"].iloc[0], note=note)

    cases = scenarios.each_case(table, _scenarios(workspace, station), workspace.study.targets, rows)
    return table.conform(cases.assign(station=station))


def _scenarios(workspace: Workspace, station: str) -> list[Scenario]:
    return [scenario for scenario in workspace.study.scenarios if scenario.applies(station, "week")]


def _changes(response: Response, scenario: Scenario, week: pd.DataFrame) -> tuple[Sequence[Array], str]:
    """Each forecast day's best, low and high change. The inputs ahead drift back to their normals."""
    scenarios.require_readable(response, scenario)
    ahead = pd.DatetimeIndex(week["date"])
    dates = pd.date_range(end=ahead[-1], periods=SPIN_UP_DAYS)
    response = replace(response, days=response.days[response.days.index < ahead[0]].reindex(dates))
    inputs, predicted = scenario.inputs(dates, start=ahead[0]), week[["predicted_c"]].to_numpy(float)
    members = response.changes(*inputs, lasting=False)[dates.get_indexer(ahead)]
    note = scenarios.extrapolation(response.outside(*inputs)[ahead])
    return scenarios.spread(scenarios.moved(predicted, members) - predicted), note


def _chances(
    standards: Sequence[Standard],
    issued: pd.DataFrame,
    week: pd.DataFrame,
    observed: pd.Series,
    changes: Sequence[Array],
) -> pd.DataFrame:
    def chance(standard: Standard, change: Array | float) -> float:
        moved = week.assign(**{name: week[name] + change for name in ("predicted_c", *QUANTILES)})
        return float(chances(standard, moved, observed)["week_probability"].max())

    before, rows = dict(zip(issued["standard"], issued["week_probability"], strict=True)), []
    for standard in (each for each in standards if each.limits(pd.DatetimeIndex(week["date"])).count()):
        if standard.name not in before:
            raise RivertempError(f"the standard {standard.name} is newer than the forecast; issue one again")
        # Readings may have been revised since, so only the difference is taken from today's.
        offset = before[standard.name] - chance(standard, 0.0)
        after = np.clip([offset + chance(standard, change) for change in changes], 0, 1).round(DECIMALS)
        rows.append((standard.name, standard.statistic, before[standard.name], *after))
    return pd.DataFrame(rows, columns=list(WEEK_SCENARIO_STANDARDS.columns)[len(CASE) + 1 : -1])
