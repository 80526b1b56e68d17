"""The lake as a resource, and the IO manager that gives a downstream asset its data frame."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import dagster as dg
import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs.display import failing_clearly
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_lake
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.exporting import read_table
from rivertemp_pipeline.stages.workspace import Workspace


class LakeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where the studies' files are stored: a folder, or an address such as s3://bucket/lake."""

    location: str | None = None  # by default RIVERTEMP_LAKE, or else ./data_lake

    def open(self) -> Lake:
        return open_lake(self.location)

    def workspace(self, study: Study) -> Workspace:
        return Workspace(study, self.open())


@cache
def lake_resource(location: str | None) -> LakeResource:
    """Dagster merges two studies' definitions only if they hold the very same resource."""
    return LakeResource(location=location)


def io_manager(study: Study, stages: Mapping[dg.AssetKey, Stage]) -> dg.IOManagerDefinition:
    @dg.io_manager(required_resource_keys={"rivertemp_lake"}, description=LakeIOManager.__doc__)
    def manager(context: dg.InitResourceContext) -> LakeIOManager:
        return LakeIOManager(context.resources.rivertemp_lake, study, stages)

    return manager


class LakeIOManager(dg.IOManager):
    """Loads a table as one data frame for the selected stations, and other files as {path: bytes}."""

    def __init__(self, lake: LakeResource, study: Study, stages: Mapping[dg.AssetKey, Stage]) -> None:
        self.lake, self.study, self.stages = lake, study, stages

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """The engine has written the files already, each with its record."""

    def load_input(self, context: dg.InputContext) -> pd.DataFrame | dict[str, bytes]:
        workspace = self.lake.workspace(self.study)
        with failing_clearly(self.study):
            if (stage := self.stages.get(context.asset_key)) is None:
                return read_table(workspace, "forecasts")
            staleness, paths = StalenessCheck(workspace, graph.stages(self.study)), list[str]()
            for station in context.asset_partition_keys if stage.per_station else [None]:
                if reason := staleness.why_stale(stage, station):
                    raise RivertempError(f"{stage.name} is not up to date: {reason}. Run `rivertemp build`")
                paths += [target.path for target in staleness.targets(stage, station)]
            if stage.table is None:
                return {path: workspace.lake.read(path) for path in paths}
            tables = [workspace.lake.table(path) for path in paths if path.endswith(".parquet")]
            return pd.concat(tables, ignore_index=True) if tables else stage.table.empty()
