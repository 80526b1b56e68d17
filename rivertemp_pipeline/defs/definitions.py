"""A study as Dagster definitions, for `rivertemp ui` or for a project of your own."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import dagster as dg

from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.defs.assets import stage_assets
from rivertemp_pipeline.defs.forecast import forecast_definitions
from rivertemp_pipeline.defs.inbox import inbox_definitions
from rivertemp_pipeline.defs.jobs import build_definitions
from rivertemp_pipeline.defs.keys import asset_key, identifier
from rivertemp_pipeline.defs.releases import release_definitions
from rivertemp_pipeline.defs.resources import io_manager, lake_resource
from rivertemp_pipeline.defs.sensors import sensor_definitions
from rivertemp_pipeline.locations import study_files
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace

warnings.filterwarnings(
    "ignore", "Parameter `(backfill_policy|owners)`|Function `multi_observable", dg.BetaWarning
)


def study_definitions(study: str | Path | Workspace, lake: str | Path | None = None) -> dg.Definitions:
    """A study's assets, checks, jobs, schedules and sensors, to merge with your own. It opens no lake."""
    if isinstance(study, Workspace):
        load, lake = partial(getattr, study, "study"), lake or str(study.lake.root)
    else:
        load = partial(load_study, Path(study).resolve())
    loaded = load()
    stages = graph.stages(loaded)
    resources = {
        "rivertemp_lake": lake_resource(str(lake) if lake else None),
        identifier(loaded, "io_manager"): io_manager(loaded, {asset_key(loaded, s.name): s for s in stages}),
    }
    return dg.Definitions.merge(
        dg.Definitions(assets=stage_assets(loaded, stages), resources=resources),
        build_definitions(loaded, stages),
        inbox_definitions(loaded),
        release_definitions(loaded),
        forecast_definitions(loaded),
        sensor_definitions(loaded, load),
    )


def definitions(studies: Sequence[str | Path | Workspace]) -> dg.Definitions:
    """A code location of rivertemp's own. A step has its own workers, so it needs no process for itself."""
    own = dg.Definitions(executor=dg.in_process_executor)
    merged = dg.Definitions.merge(own, *map(study_definitions, studies))
    specs = [spec for each in merged.assets or () for spec in getattr(each, "specs", [each])]
    # The assets that feed a study are defined in the user's own project, and are only shown here.
    absent = {dep.asset_key for spec in specs for dep in spec.deps} - {spec.key for spec in specs}
    return dg.Definitions.merge(merged, dg.Definitions(assets=[dg.AssetSpec(key) for key in absent]))


@dg.definitions
def defs() -> dg.Definitions:
    """What `workspace.yaml` and `rivertemp ui` load."""
    named = os.environ.get("RIVERTEMP_STUDIES", "").split(os.pathsep)
    return definitions(study_files([Path(path) for path in named if path]))
