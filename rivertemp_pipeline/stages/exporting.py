"""Read a study's tables back from the lake, by name."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from rivertemp_pipeline.engine.staleness import StalenessCheck, few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace


@dataclass(frozen=True)
class Export:
    lake: Lake
    table: Table
    paths: Sequence[str]  # the files that are fresh
    lacking: dict[str | None, str]  # why a station's part, or the whole, is not

    def parts(self) -> Iterator[pd.DataFrame]:
        """One file at a time, each with the columns of all."""
        present = {name for path in self.paths for name in self.lake.require(path).facts["columns"]}
        columns = [name for name in self.table.columns if name in present]
        if not self.paths and not self.lacking:
            yield self.table.empty()
        for path in self.paths:
            yield self.lake.table(path).reindex(columns=columns)

    def require_whole(self) -> None:
        if self.lacking:
            stations = [station for station in self.lacking if station]
            state = f"lacks {few(stations)}" if stations else "is not up to date"
            reason = next(iter(self.lacking.values()))
            raise RivertempError(f"the table {self.table.name} {state}: {reason}. Run `rivertemp build`")


def find_table(
    workspace: Workspace, name: str, stations: Sequence[str] = (), others: Collection[str] = ()
) -> Export:
    """`others` are tables outside the graph that the caller offers too, and a wrong name may have meant."""
    staleness = StalenessCheck(workspace, graph.stages(workspace.study))
    tables = {stage.table.name: stage.table for stage in staleness.stages.values() if stage.table}
    if name not in tables:
        raise RivertempError(unknown("table", name, [*tables, *others]))
    stages = [stage for stage in staleness.stages.values() if stage.table is tables[name]]
    chosen = stations if stations and stages[0].per_station else staleness.partitions(stages[0])
    paths, lacking = [], {}
    for station in chosen:
        if reason := next(filter(None, (staleness.why_stale(stage, station) for stage in stages)), None):
            lacking[station] = reason
        else:
            records = [record for stage in stages for record in staleness.records(stage, station)]
            paths += [record.path for record in records if "rows" in record.facts]
    return Export(workspace.lake, tables[name], paths, lacking)


def read_table(workspace: Workspace, name: str) -> pd.DataFrame:
    """A whole, up-to-date table, such as "daily", "predictions" or "metrics"."""
    export = find_table(workspace, name)
    export.require_whole()
    return pd.concat(export.parts(), ignore_index=True)
