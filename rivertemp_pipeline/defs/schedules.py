"""The backfill and the refit: each is one run that builds as the command line does, and its schedule."""

import logging
from collections.abc import Callable

import dagster as dg

from rivertemp_pipeline.defs import building
from rivertemp_pipeline.defs.assets import identifier
from rivertemp_pipeline.defs.instance import BUILDS_TAG, TRAINING_TAG, UNFINISHED
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import schedule_zone
from rivertemp_pipeline.stages.workspace import Workspace

NIGHTLY, MONTHLY = "0 2 * * *", "0 3 1 * *"


def schedules(workspace: Workspace) -> dg.Definitions:
    settings = workspace.study.operations

    def backfill() -> None:
        """Rebuild the stations that are missing or stale, and then the combined tables once."""
        building.build(workspace, jobs=cores())

    def refit() -> None:
        """Fit the models to the newest days, for the daily forecast. The evaluation stays as it is."""
        building.refit(workspace, jobs=cores())

    found = [_schedule(workspace, backfill, settings.backfill, NIGHTLY)]
    found += [_schedule(workspace, refit, settings.refit, MONTHLY)] if workspace.study.models else []
    return dg.Definitions(schedules=found)


def building_job(workspace: Workspace, work: Callable[[], None], tags: dict[str, str]) -> dg.JobDefinition:
    """A job named and described by `work`. The stations' runs that it starts are runs of their own.

    The lake is surveyed in this run, since a tick that surveyed a thousand stations would time out.
    """
    name = identifier(workspace, work.__name__)

    @dg.op(name=f"{name}_stations")
    def step(context: dg.OpExecutionContext) -> None:
        log, handler = logging.getLogger("rivertemp"), _ToRun(context.log)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            work()
        except RivertempError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        finally:
            log.removeHandler(handler)

    tags = {**tags, BUILDS_TAG: workspace.study.name}
    return dg.GraphDefinition(name, node_defs=[step]).to_job(description=work.__doc__, tags=tags)


def is_under_way(instance: dg.DagsterInstance, job: dg.JobDefinition) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, *UNFINISHED]
    return bool(instance.get_runs(dg.RunsFilter(job_name=job.name, statuses=statuses), limit=1))


def _schedule(
    workspace: Workspace, work: Callable[[], None], cron: str | None, default: str
) -> dg.ScheduleDefinition:
    job = building_job(workspace, work, {TRAINING_TAG: "true"})
    return dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        description=work.__doc__,
        cron_schedule=cron or default,
        execution_timezone=schedule_zone(workspace.study),
        should_execute=lambda context: not is_under_way(context.instance, job),
        # Opening the UI must not start downloads or hours of training unasked.
        default_status=dg.DefaultScheduleStatus["RUNNING" if cron else "STOPPED"],
    )


class _ToRun(logging.Handler):
    def __init__(self, log: logging.Logger) -> None:
        super().__init__()
        self.log = log

    def emit(self, record: logging.LogRecord) -> None:
        self.log.log(record.levelno, record.getMessage())
