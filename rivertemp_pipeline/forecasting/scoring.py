"""Score the issued forecasts as observations arrive. Its two stages stand outside the build's graph."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pandas as pd

from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import metrics
from rivertemp_pipeline.forecasting import decay
from rivertemp_pipeline.forecasting.issued_store import editions
from rivertemp_pipeline.forecasting.tables import CASE, FORECAST_SCORES, FORECASTS
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages.exporting import Export
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

TABLES = {table.name: table for table in (FORECASTS, FORECAST_SCORES)}


def rescore(workspace: Workspace, station: str, run: str | None = None) -> Sequence[Check]:
    """Bring a station's `forecasts` and `forecast_scores` up to date, and return the checks on decay."""
    stages = [
        Stage(name=table.name, description=table.description, table=table, kind=Kind.SCORES, plan=plan)
        for table, plan in ((FORECASTS, _plan_forecasts), (FORECAST_SCORES, _plan_scores))
    ]
    staleness = StalenessCheck(workspace, stages)
    with workspace.lake.lock(f"issue-{workspace.study.name}-{station}"):
        outcomes = [materialize(staleness, stage, station, run) for stage in stages]
    return outcomes[-1].records[0].checks


def find_issued(workspace: Workspace, name: str, stations: Sequence[str] = ()) -> Export:
    """One of `TABLES`, scored against the daily table as it stands."""
    issuing = [
        station for station in stations or sorted(workspace.study.by_station) if editions(workspace, station)
    ]
    for station in issuing:
        rescore(workspace, station)
    return Export(workspace.lake, TABLES[name], [workspace.path(name, station) for station in issuing], {})


def _plan_forecasts(workspace: Workspace, station: str) -> Sequence[Target]:
    kept = [path for paths in editions(workspace, station).values() for path in paths]
    path, daily = workspace.path(FORECASTS.name, station), workspace.path("daily", station)
    observed = [daily] if workspace.lake.record(daily) else []
    make = partial(_beside_observations, workspace.lake, path, kept, observed)
    return [Target(path, make, [*kept, *observed])]


def _beside_observations(lake: Lake, path: str, kept: Sequence[str], daily: Sequence[str]) -> Product:
    parts, unread = [FORECASTS.empty()], kept
    # Kept forecasts never change, so the last table spares opening a file for every day since the first.
    with suppress(RivertempError):
        gathered = lake.require(path).inputs.keys() - set(daily)
        if gathered <= set(kept):
            parts, unread = [lake.table(path)], [file for file in kept if file not in gathered]
    rows = pd.concat([*parts, *map(lake.table, unread)], ignore_index=True)
    for days in map(lake.table, daily):
        for target in set(rows["target"]) & set(days.columns):
            own = rows["target"] == target
            rows.loc[own, "observed_c"] = days.set_index("date")[target].reindex(rows["date"][own]).to_numpy()
    return Product(rows.sort_values(list(FORECASTS.keys)))


def _plan_scores(workspace: Workspace, station: str) -> Sequence[Target]:
    forecasts = workspace.path(FORECASTS.name, station)
    make = partial(_scores, workspace.lake, forecasts, station)
    return [Target(workspace.path(FORECAST_SCORES.name, station), make, [forecasts])]


def _scores(lake: Lake, forecasts: str, station: str) -> Product:
    rows = lake.table(forecasts).dropna(subset=["predicted_c", "observed_c"])
    rows = rows.drop_duplicates([*CASE, "issued"])
    parts = [
        metrics.score(part, CASE, part["threshold_c"].iloc[0]).reset_index().assign(station=station)
        for _, part in rows.groupby("threshold_c")
    ]
    checks = [Check(name, *judge(decay.recent(rows))) for name, judge in decay.CHECKS.items()]
    return Product(pd.concat(parts) if parts else FORECAST_SCORES.empty(), checks)
