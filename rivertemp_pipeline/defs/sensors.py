"""The sensors that keep the UI true between runs, and tell the webhook of a failed run."""

import os
import time
from collections.abc import Callable

import dagster as dg

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import steps
from rivertemp_pipeline.defs.events import Reporter, digest, source_versions
from rivertemp_pipeline.defs.in_process import note_location, reasons
from rivertemp_pipeline.defs.instance import COMMAND_TAG, UNDER_WAY, close_abandoned_runs
from rivertemp_pipeline.defs.keys import identifier, is_ours
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.engine.code_versions import forget_code
from rivertemp_pipeline.forecasting import webhook
from rivertemp_pipeline.stages import building, graph

INTERVAL_S = 10
FULL_LOOK_EVERY_S = 900  # for what only time or damage changes
RUNNING = dg.DefaultSensorStatus.RUNNING


def sensor_definitions(study: Study, reload: Callable[[], Study]) -> dg.Definitions:
    @dg.sensor(
        name=identifier(study, "status_sensor"), minimum_interval_seconds=INTERVAL_S, default_status=RUNNING
    )
    def status(context: dg.SensorEvaluationContext, rivertemp_lake: LakeResource) -> dg.SkipReason:
        """Watches the sources, and shows which assets are out of date. It starts no runs."""
        forget_code()
        workspace, instance = rivertemp_lake.workspace(reload()), context.instance
        note_location(context, study)
        close_abandoned_runs(instance, workspace.lake)
        if building.is_building(workspace) or any(
            is_ours(study, run) for run in instance.get_runs(dg.RunsFilter(statuses=UNDER_WAY))
        ):
            return dg.SkipReason("A run is in progress. It reports its own changes.")
        stages = graph.stages(workspace.study)
        seen = digest(
            [
                list(source_versions(workspace, stages).values()),
                workspace.study.resolved(),
                [stage.code().logic for stage in stages],
                [building.activity(workspace, of) for of in ("build", "forecast")],
                [(run.run_id, run.status) for run in instance.get_runs(limit=1)],
                len(instance.get_asset_keys(prefix=[study.name])),  # a wipe takes some away
                time.time() // FULL_LOOK_EVERY_S,
            ]
        )
        if seen != context.cursor:
            # A tick that times out goes on working, so the next one must not start beside it.
            with workspace.lake.lock(f"status-{study.name}").acquire(timeout=INTERVAL_S):
                steps.report_state(Reporter(workspace, instance))
            context.update_cursor(seen)
        if workspace.study != study:
            return dg.SkipReason(
                "The study file has changed. To see its new stations and assets, reload the definitions."
            )
        return dg.SkipReason("The UI matches the lake.")

    @dg.run_failure_sensor(name=identifier(study, "failed_runs"), default_status=RUNNING)
    def failed_runs(context: dg.RunFailureSensorContext) -> None:
        """Calls the webhook when a run fails. The command line calls it for its own runs."""
        run = context.dagster_run
        if is_ours(study, run) and run.tags.get(COMMAND_TAG) != run.run_id:
            told = "; ".join(reasons([*context.get_step_failure_events(), context.failure_event]))
            webhook.alert("failure", f"{run.job_name} failed: {told}", job=run.job_name, run=run.run_id)

    return dg.Definitions(sensors=[status, *([failed_runs] if os.environ.get(webhook.VARIABLE) else [])])
