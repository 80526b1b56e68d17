"""What the command line and Python call, so that each write is an event in Dagster.

Dagster takes longer to load than a build with nothing to do takes altogether, so it is imported late.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.stages.building import has_work, look, waiting_downloads
from rivertemp_pipeline.stages.workspace import Workspace

if TYPE_CHECKING:
    from rivertemp_pipeline.forecasting.issuing import Issue


@dataclass(frozen=True)
class Built:
    worked: bool  # something was missing or stale
    whole: bool  # the stages that combine stations are fresh


def build(
    workspace: Workspace, stations: Sequence[str] = (), jobs: int = 1, until: Collection[str] = ()
) -> Built:
    """Make what is missing or stale, as a run of the study's backfill job. It raises if a station fails."""
    staleness = look(workspace, until)
    if worked := has_work(staleness, stations):
        from rivertemp_pipeline.defs.in_process import run_job
        from rivertemp_pipeline.defs.jobs import backfill_job

        config = {"stations": list(stations), "until": list(until), "jobs": jobs}
        _raise(run_job(workspace, backfill_job(workspace.study), config))
        staleness = look(workspace, until, refresh=False)
    stages = staleness.stages.values()
    behind = next(filter(None, (staleness.why_stale(s, None) for s in stages if not s.per_station)), None)
    if behind and not stations and not waiting_downloads(workspace):
        raise RivertempError(f"the inputs kept changing during the build ({behind}); build again")
    return Built(worked, whole=not behind)


def refit(workspace: Workspace, origin: date | None = None, jobs: int = 1) -> None:
    """Fit the models to the days before `origin`, by default today, for the daily forecast alone."""
    from rivertemp_pipeline.defs.in_process import run_job
    from rivertemp_pipeline.defs.jobs import refit_job

    if not workspace.study.models:
        raise RivertempError(f"{workspace.study.name} has no models to refit")
    config = {"jobs": jobs, **({"origin": str(origin)} if origin else {})}
    _raise(run_job(workspace, refit_job(workspace.study), config))


def run_publication(workspace: Workspace, tag: str) -> list[str]:
    """Audit and freeze a release, and return why that failed."""
    from rivertemp_pipeline.defs.in_process import run_job
    from rivertemp_pipeline.defs.releases import publish_job

    return run_job(workspace, publish_job(workspace.study), {"tag": tag})


def report_round(workspace: Workspace, issues: Sequence["Issue"]) -> None:
    """Tell Dagster of a forecast that no run issued. A fault in the run history only warns."""
    from rivertemp_pipeline.defs.events import Reporter
    from rivertemp_pipeline.defs.forecast import report_issues
    from rivertemp_pipeline.defs.instance import history_faults, open_instance
    from rivertemp_pipeline.defs.pruning import prune

    try:
        with history_faults(workspace.lake), open_instance(workspace.lake) as instance:
            report_issues(Reporter(workspace, instance), issues)
            prune(workspace, instance)
    except RivertempError as error:
        logging.getLogger("rivertemp").warning(f"warning: {error}")


def _raise(reasons: Sequence[str]) -> None:
    if reasons:
        raise RivertempError(reasons[0])
