"""The sensors that watch the runs themselves: for those that were killed, and those that failed."""

import os
from collections.abc import Sequence

import dagster as dg

from rivertemp_pipeline.defs.instance import BUILD_TAG, close_abandoned_runs
from rivertemp_pipeline.defs.running import reasons
from rivertemp_pipeline.operating import webhook
from rivertemp_pipeline.stages.workspace import Workspace


def watch(workspaces: Sequence[Workspace]) -> dg.Definitions:
    @dg.sensor(minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def abandoned_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Fails the runs of a build that was killed, which would hold up the queue."""
        close_abandoned_runs(context.instance, workspaces[0].lake)
        return dg.SkipReason("it starts no runs")

    @dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def failed_runs(context: dg.RunFailureSensorContext) -> None:
        """Calls the webhook. A build speaks for all its stations' runs at once."""
        run = context.dagster_run
        if BUILD_TAG not in run.tags:
            told = "; ".join(reasons([*context.get_step_failure_events(), context.failure_event]))
            webhook.alert("failure", f"{run.job_name} failed: {told}", job=run.job_name, run=run.run_id)

    return dg.Definitions(
        sensors=[abandoned_runs, *([failed_runs] if os.environ.get(webhook.VARIABLE) else [])]
    )
