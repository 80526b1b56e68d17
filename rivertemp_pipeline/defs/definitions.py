"""The definitions factory, which the UI, the command line and the tests all call."""

from collections.abc import Sequence

import dagster as dg

from rivertemp_pipeline.defs.assets import assets
from rivertemp_pipeline.defs.forecast import forecast_definitions
from rivertemp_pipeline.defs.inbox import inbox_definitions
from rivertemp_pipeline.defs.jobs import jobs
from rivertemp_pipeline.defs.releases import releases
from rivertemp_pipeline.defs.schedules import schedules
from rivertemp_pipeline.defs.watch import watch
from rivertemp_pipeline.locations import workspaces_from_environment
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace


def study_definitions(workspace: Workspace) -> dg.Definitions:
    stages = graph.stages(workspace.study)
    return dg.Definitions.merge(
        dg.Definitions(assets=assets(workspace, stages)),
        jobs(workspace, stages),
        inbox_definitions(workspace),
        releases(workspace),
        forecast_definitions(workspace),
        schedules(workspace),
    )


def definitions(workspaces: Sequence[Workspace]) -> dg.Definitions:
    # A process for each step would cost seconds; stations run side by side as runs instead.
    return dg.Definitions.merge(
        dg.Definitions(executor=dg.in_process_executor),
        *map(study_definitions, workspaces),
        watch(workspaces),
    )


@dg.definitions
def defs() -> dg.Definitions:
    """What `workspace.yaml` and `rivertemp ui` load."""
    return definitions(workspaces_from_environment())
