"""Read a study's tables back from the lake, by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import WATER, Column, Table
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace, twin_name

TARGET = Column("text", "The row's variable: the day's mean or its maximum")


@dataclass(frozen=True)
class Export:
    lake: Lake
    table: Table
    paths: Sequence[str]  # the files that are fresh
    lacking: dict[str | None, str]  # why a station's part, or the whole, is not
    stations: Sequence[str]  # whose rows are wanted; by default, all

    def parts(self) -> Iterator[pd.DataFrame]:
        """One file at a time, each with the columns of all. A table without files gives its header."""
        part = None
        for part in self._read():
            yield part[part["station"].isin(self.stations)] if self.stations and "station" in part else part
        if part is None and not self.lacking:
            yield self.table.empty()

    def _read(self) -> Iterator[pd.DataFrame]:
        present = {name for path in self.paths for name in self.lake.require(path).facts["columns"]}
        columns = [name for name in self.table.columns if name in present]
        return (self.lake.table(path).reindex(columns=columns) for path in self.paths)

    def require_whole(self) -> None:
        if self.lacking:
            stations = [station for station in self.lacking if station]
            state = f"lacks {few(stations)}" if stations else "is not up to date"
            reason = next(iter(self.lacking.values()))
            raise RivertempError(f"the table {self.table.name} {state}: {reason}. Run `rivertemp build`")


@dataclass(frozen=True)
class BothTargets(Export):
    """A table of the mean followed by its twin for the maximum, with a column that tells them apart."""

    targets: Mapping[str, str]  # by path

    def _read(self) -> Iterator[pd.DataFrame]:
        for path, part in zip(self.paths, super()._read(), strict=True):
            yield part.assign(target=self.targets[path]).filter(list(self.table.columns))


def find_table(workspace: Workspace, name: str, stations: Sequence[str] = ()) -> Export:
    """Find any table of the study by its name. Nothing is written to the lake."""
    # The issued forecasts stand outside the graph, and the code that scores them imports this module.
    from rivertemp_pipeline.forecasting import own_outlook, scoring, week_scenarios

    workspace.study.known(stations)
    if name in scoring.TABLES:
        return scoring.find_issued(workspace, name, stations)
    if name == own_outlook.OUTLOOKS.name:
        kept = filter(
            workspace.lake.record, (workspace.path(name, at) for at in stations or workspace.stations)
        )
        return Export(workspace.lake, own_outlook.OUTLOOKS, list(kept), {}, stations)
    if name in week_scenarios.TABLES:
        return week_scenarios.find_week_table(workspace, name, stations)
    staleness = StalenessCheck(workspace, graph.stages(workspace.study))
    tables = {stage.table.name: stage.table for stage in staleness.stages.values() if stage.table}
    if name not in tables:
        raise RivertempError(unknown("table", name, [*tables, *scoring.TABLES, *week_scenarios.TABLES]))
    stages = [stage for stage in staleness.stages.values() if stage.table and stage.table.name == name]
    if twin_name(stages[0].name) == stages[0].name or len(workspace.study.targets) == 1:
        return _find(staleness, stages, stations)
    twins = [staleness.stages[twin_name(stage.name)] for stage in stages]
    mean, maximum = _find(staleness, stages, stations), _find(staleness, twins, stations)
    both = replace(
        mean.table, columns={"target": TARGET, **mean.table.columns}, keys=("target", *mean.table.keys)
    )
    targets = dict.fromkeys(mean.paths, WATER) | dict.fromkeys(maximum.paths, MAXIMUM)
    return BothTargets(workspace.lake, both, list(targets), maximum.lacking | mean.lacking, stations, targets)


def _find(staleness: StalenessCheck, stages: Sequence[Stage], stations: Sequence[str]) -> Export:
    assert stages[0].table is not None
    chosen = stations if stations and stages[0].per_station else staleness.partitions(stages[0])
    paths, lacking = [], {}
    for station in chosen:
        if reason := next(filter(None, (staleness.why_stale(stage, station) for stage in stages)), None):
            lacking[station] = reason
        else:
            records = [record for stage in stages for record in staleness.records(stage, station)]
            paths += [record.path for record in records if "rows" in record.facts]
    return Export(staleness.lake, stages[0].table, paths, lacking, stations)


def read_table(workspace: Workspace, name: str, stations: Sequence[str] = ()) -> pd.DataFrame:
    """An up-to-date table, such as "daily", "metrics" or "forecasts", or some stations' rows of it."""
    export = find_table(workspace, name, stations)
    export.require_whole()
    return pd.concat(export.parts(), ignore_index=True)
