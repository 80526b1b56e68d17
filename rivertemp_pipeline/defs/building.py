"""A build: the jobs of a study in turn, for the stations that are stale, with the stations side by side."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.stage import Stage, StationStage, Workspace
from rivertemp_pipeline.stages.survey import Survey, few
from rivertemp_pipeline.stages.workers import Workers

log = logging.getLogger("rivertemp")


@dataclass(frozen=True)
class Built:
    worked: bool  # something was missing or stale
    whole: bool  # the stages that combine stations are fresh


def build(workspace: Workspace, stations: Sequence[str] = (), jobs: int = 1) -> Built:
    """Materialize what is missing or stale, at all stations or some. Raises once all that can be is done."""
    stages, build_id = graph.stages(workspace), uuid.uuid4().hex
    survey = Survey(workspace, stages, refresh=True)
    failures: dict[str | None, list[str]] = {}
    worked = False
    with Workers(jobs) as workers:
        for phase, members in graph.phases(stages).items():
            parts = sorted(set(stations)) if stations and isinstance(members[0], StationStage) else None
            due = {
                station: names
                for station in parts or survey.partitions(members[0])
                if station not in failures and (names := _due(survey, members, station))
            }
            if not due:
                continue
            log.info(f"{phase}: {few([station or 'all stations' for station in due])}")
            runs = [
                partial(_run, build_id, workspace, phase, [stage.name for stage in stale], station, share)
                for (station, stale), share in zip(due.items(), _shares(jobs, len(due)), strict=True)
            ]
            for station, reasons in workers.run(runs):
                if reasons:
                    failures[station] = list(dict.fromkeys(reasons))
            survey, worked = Survey(workspace, stages), True
            for station, stale in due.items():
                _report(survey, stale, station)
                for reason in failures.get(station, ()):
                    log.error(f"{station or workspace.study.name} failed: {reason}")

    waiting = next(
        filter(None, (survey.why_stale(stage, None) for stage in stages[::-1] if _combines(stage))), None
    )
    if failures:
        failed = few(sorted(station or "the combined stages" for station in failures))
        raise RivertempError(
            f"the build failed for {failed}, as told above, so the study's tables are not up to date"
        )
    if waiting and not stations:
        raise RivertempError(f"an input changed during the build ({waiting}); build again")
    return Built(worked, whole=not waiting)


def _combines(stage: Stage) -> bool:
    return not isinstance(stage, StationStage)


def _due(survey: Survey, members: Sequence[Stage], station: str | None) -> list[Stage]:
    """A phase's stale stages, less those that wait for a failed or unbuilt part of an earlier phase."""
    due: dict[str, Stage] = {}
    for stage in members:
        if survey.why_stale(stage, station) and not survey.why_waiting(stage, station, coming=due):
            due[stage.name] = stage
    return list(due.values())


def _shares(jobs: int, runs: int) -> list[int]:
    """The workers for each run's fits: one, except that the last round divides the idle cores."""
    last = runs % jobs
    return [1] * (runs - last) + [jobs // max(last, 1)] * last


def _run(
    build_id: str, workspace: Workspace, phase: str, stages: Sequence[str], station: str | None, workers: int
) -> tuple[str | None, list[str]]:
    # Dagster takes longer to load than a build with nothing to do takes altogether.
    from rivertemp_pipeline.defs.running import run_phase

    return station, run_phase(build_id, workspace, phase, stages, station, workers)


def _report(survey: Survey, stages: Sequence[Stage], station: str | None) -> None:
    """Print the notices and failed checks of the stages that were made."""
    records = [
        r for stage in stages if not survey.why_stale(stage, station) for r in survey.records(stage, station)
    ]
    messages = [record.facts["notice"] for record in records if "notice" in record.facts]
    messages += [
        f"warning: {check.message}" for record in records for check in record.checks if not check.passed
    ]
    for message in dict.fromkeys(messages):
        log.warning(f"  {station or survey.workspace.study.name}: {message}")
