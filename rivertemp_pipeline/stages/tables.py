"""The tables that combine the stations' scores, and those derived from them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.engine.stage import Product, Stage, StudyStage, Target, Workspace
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import metrics, significance
from rivertemp_pipeline.evaluation import representative_dates as dates
from rivertemp_pipeline.evaluation.levels import Groups
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.scores import rivals

Derive = Callable[..., pd.DataFrame]


def stages(workspace: Workspace) -> list[Stage]:
    study = workspace.study
    groups, pairs = {station.station: station.group for station in study.stations}, rivals(study)

    def combined(table: Table, make: Callable[..., Product]) -> Stage:
        plan = partial(_plan_combined, workspace, table, make, groups)
        return _stage(table, plan, ["origins", "scores"])

    def derived(table: Table, derive: Derive, sources: Sequence[str], **settings: Any) -> Stage:
        deps = [f"tables/{name}" for name in sources]
        return _stage(table, partial(_plan_derived, workspace, table, derive, deps, settings), deps)

    def difference(table: Table, question: str) -> Stage:
        return derived(table, dates.differences, both, groups=groups, question=question, rivals=pairs)

    both = ["date_errors", "metrics"]
    found = [
        combined(metrics.METRICS, _metrics),
        derived(significance.WILCOXON, significance.wilcoxon_tests, both[::-1], rivals=pairs),
        derived(dates.REPRESENTATIVE_DATES, dates.by_date, both),
        derived(dates.GROUPS, dates.by_group, both, groups=groups),
        derived(dates.VALIDATION, dates.validation, ["metrics", "groups"]),
    ]
    if study.backtests or study.refit == "each_date":
        found.append(combined(metrics.BACKTESTS, _backtests))
    if len(study.schemes) > 1 and set(study.models) != {"persistence"}:
        found.append(difference(dates.DISCHARGE_EFFECT, "discharge"))
    if any(pair.question == "networks" for pair in pairs):
        found.append(difference(dates.NETWORKS, "networks"))
    return found


def _stage(table: Table, plan: partial[Sequence[Target]], deps: Sequence[str]) -> Stage:
    return StudyStage(
        name=f"tables/{table.name}", description=table.description, plan=plan, deps=deps, table=table
    )


def _plan_combined(
    workspace: Workspace, table: Table, make: Callable[..., Product], groups: Groups, stations: Sequence[str]
) -> Sequence[Target]:
    starts = {workspace.path("scores", name): origins(workspace, name).test_start for name in stations}
    combine, settings = (
        partial(make, workspace.lake, starts, groups),
        {"groups": groups, "test_start": starts},
    )
    return [
        Target(workspace.path("tables", table.name), combine, list(starts), settings, ["evaluation.metrics"])
    ]


def _plan_derived(
    workspace: Workspace,
    table: Table,
    derive: Derive,
    deps: Sequence[str],
    settings: Mapping[str, Any],
    stations: Sequence[str],
) -> Sequence[Target]:
    inputs = [workspace.path(name) for name in deps]
    make = partial(_derive, workspace.lake, derive, inputs, settings)
    return [Target(workspace.path("tables", table.name), make, inputs, settings, [derive.__module__])]


def _metrics(lake: Lake, starts: Mapping[str, pd.Timestamp], groups: Groups) -> Product:
    scores = (metrics.select(lake.table(path), origin=start) for path, start in starts.items())
    table = metrics.metrics(pd.concat(scores, ignore_index=True), groups)
    if table.empty:
        raise RivertempError(
            "no station takes part in any of the study's schemes, so there is nothing to score; "
            "supply discharge_m3s, or add no_discharge to `schemes`"
        )
    return Product(table, facts={"test_rows": len(metrics.next_day(table, "study"))})


def _backtests(lake: Lake, starts: Mapping[str, pd.Timestamp], groups: Groups) -> Product:
    scores = (metrics.select(lake.table(path), split="test", season="all") for path in starts)
    return Product(metrics.backtests(pd.concat(scores, ignore_index=True), groups))


def _derive(lake: Lake, derive: Derive, inputs: Sequence[str], settings: Mapping[str, Any]) -> Product:
    return Product(derive(*map(lake.table, inputs), **settings))
