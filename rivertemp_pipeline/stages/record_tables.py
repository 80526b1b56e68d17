"""The tables that describe the stations' records, and ask nothing of any model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.cleaning.hemisphere import placed_south
from rivertemp_pipeline.engine.stage import Product, Stage, StudyStage, Target, Workspace
from rivertemp_pipeline.evaluation import coverage, heat_budget, lags, thermal
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.stages.origins import is_southern

Describe = Callable[..., pd.DataFrame]
Settings = Mapping[str, Mapping[str, Any]]  # of each station that the table covers

BY_SEASON = (thermal.THERMAL, lags.LAG_CORRELATIONS)


def stages(workspace: Workspace) -> list[Stage]:
    study = workspace.study
    stations = dict(sorted(study.by_station.items()))
    thresholds = {name: {"threshold_c": study.threshold_c} for name in stations}
    targets = {name: {"target": study.target} for name in stations}
    depths = {
        name: {"depth_m": depth_m, "latitude": entry.latitude}
        for name, entry in stations.items()
        if (depth_m := entry.depth_m or (entry.reach and entry.reach.depth_m))
    }
    tables: list[tuple[Table, Describe, Settings]] = [
        (coverage.COVERAGE, coverage.coverage, {name: {} for name in stations}),
        (thermal.THERMAL, thermal.thermal_years, thresholds),
        (lags.LAG_CORRELATIONS, lags.lag_correlations, targets),
        (heat_budget.HEAT_BUDGET, heat_budget.heat_budget, depths),
    ]
    unplaced = any(placed_south(entry.latitude, entry.timezone) is None for entry in stations.values())
    seasons = ["origins"] if unplaced and study.models else []  # see `is_southern`
    return [
        StudyStage(
            name=f"tables/{table.name}",
            description=table.description,
            plan=partial(_plan, workspace, table, describe, settings),
            deps=[*_sources(table), *(seasons if table in BY_SEASON else [])],
            table=table,
        )
        for table, describe, settings in tables
        if settings
    ]


def _sources(table: Table) -> list[str]:
    return ["daily", "readings"] if table is coverage.COVERAGE else ["daily"]


def _plan(
    workspace: Workspace, table: Table, describe: Describe, settings: Settings, stations: Sequence[str]
) -> Sequence[Target]:
    if table in BY_SEASON:
        settings = {name: {**own, "southern": is_southern(workspace, name)} for name, own in settings.items()}
    paths = {station: [workspace.path(name, station) for name in _sources(table)] for station in settings}
    inputs = [path for own in paths.values() for path in own]
    make = partial(_describe, workspace.lake, describe, paths, settings)
    return [
        Target(
            workspace.path("tables", table.name), make, inputs, {"stations": settings}, [describe.__module__]
        )
    ]


def _describe(
    lake: Lake, describe: Describe, paths: Mapping[str, Sequence[str]], settings: Settings
) -> Product:
    parts = []
    for station, (daily, *readings) in paths.items():
        days = lake.table(daily).set_index("date").asfreq("D")
        flags = [lake.table(path, ["variable", "flag"]) for path in readings]
        parts.append(describe(days, *flags, **settings[station]).assign(station=station))
    return Product(pd.concat(parts))
