"""One job for each phase of a study's build."""

from collections.abc import Sequence

import dagster as dg

from rivertemp_pipeline.defs.assets import asset_key, identifier
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.stages.graph import PHASES, phases
from rivertemp_pipeline.stages.workspace import Workspace


def jobs(workspace: Workspace, graph: Sequence[Stage]) -> dg.Definitions:
    return dg.Definitions(
        jobs=[
            dg.define_asset_job(
                identifier(workspace, phase),
                dg.AssetSelection.assets(*(asset_key(workspace, stage.name) for stage in stages)),
                description=PHASES[phase],
            )
            for phase, stages in phases(graph).items()
        ]
    )
