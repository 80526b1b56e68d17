"""A study as Dagster definitions, for `rivertemp ui` or for a project of your own."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._record import replace

from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.defs.assets import stage_assets
from rivertemp_pipeline.defs.forecast import forecast_definitions
from rivertemp_pipeline.defs.inbox import inbox_definitions
from rivertemp_pipeline.defs.jobs import build_definitions
from rivertemp_pipeline.defs.keys import asset_key, io_manager_key
from rivertemp_pipeline.defs.releases import release_definitions
from rivertemp_pipeline.defs.resources import io_manager, lake_resource
from rivertemp_pipeline.defs.sensors import sensor_definitions
from rivertemp_pipeline.errors import RivertempError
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
        io_manager_key(loaded): io_manager(loaded, {asset_key(loaded, s.name): s for s in stages}),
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
    parts = [study_definitions(study) for study in studies]
    if len({frozenset(part.resources or ()) for part in parts}) < len(parts):
        raise RivertempError("each study needs a name of its own; in Dagster, '-' and '.' count as '_'")
    merged = dg.Definitions.merge(dg.Definitions(executor=dg.in_process_executor), *parts)
    specs = [spec for each in merged.assets or () for spec in getattr(each, "specs", [each])]
    # The assets that feed a study, and their deliveries, run in the user's own project. Here they only show.
    absent = {dep.asset_key for spec in specs for dep in spec.deps} - {spec.key for spec in specs}
    assets: list[Any] = [dg.AssetSpec(key) for key in absent]
    for each in merged.assets or ():
        if isinstance(each, dg.AssetsDefinition) and absent.intersection(each.dependency_keys):
            assets += each.specs
        else:
            assets.append(each)
    return replace(merged, assets=assets)


@dg.definitions
def defs() -> dg.Definitions:
    """What `workspace.yaml` and `rivertemp ui` load."""
    named = os.environ.get("RIVERTEMP_STUDIES", "").split(os.pathsep)
    return definitions(study_files([Path(path) for path in named if path]))
