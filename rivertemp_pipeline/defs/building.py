"""A build: the jobs of a study in turn, for the stations that are stale, with the stations side by side."""

import logging
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from zoneinfo import ZoneInfo

from filelock import FileLock, Timeout

from rivertemp_pipeline.engine.failures import last_failure
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, few
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages import graph, operational
from rivertemp_pipeline.stages.workspace import Workspace

SECOND_TRIES = 2

log = logging.getLogger("rivertemp")


@dataclass(frozen=True)
class Built:
    worked: bool  # something was missing or stale
    whole: bool  # the stages that combine stations are fresh


def build(
    workspace: Workspace, stations: Sequence[str] = (), jobs: int = 1, until: Collection[str] = ()
) -> Built:
    """Materialize what is missing or stale: at all stations or some, in all stages or those `until` needs.

    The command line, the schedules and the sensor all come here. It raises when it has done all it can.
    """
    stages, lock = graph.stages(workspace.study), build_lock(workspace.lake, workspace.study.name)
    stages = graph.needed_for(stages, until) if until else stages
    if is_building(workspace):
        log.info(f"Another build of {workspace.study.name} is running; waiting for it to end.")
    with lock:
        try:
            staleness, failures, worked = _run_phases(
                StalenessCheck(workspace, stages, refresh=True), stations, jobs
            )
            for _try in range(SECOND_TRIES):
                if not (worked and _overtaken(staleness, stations)):
                    break
                log.info("An input changed during the build, or was found damaged; going round again.")
                staleness, failures, _ = _run_phases(staleness, stations, jobs)
        except BaseException:
            from rivertemp_pipeline.defs.running import close_interrupted

            with suppress(RivertempError):
                close_interrupted(workspace)
            raise
        last = (staleness.why_stale(stage, None) for stage in stages[::-1] if _combines(stage))
        waiting = next(filter(None, last), None)
    if failures:
        failed = few(sorted(station or "the combined stages" for station in failures))
        raise RivertempError(
            f"the build of {workspace.study.name} failed for {failed}, so it is not up to date; "
            "`rivertemp status` tells why"
        )
    if waiting and not stations:
        raise RivertempError(f"the inputs kept changing during the build ({waiting}); build again")
    return Built(worked, whole=not waiting)


def refit(workspace: Workspace, origin: date | None = None, jobs: int = 1) -> Built:
    """Fit the models to the days before `origin`, by default today, for the daily forecast alone."""
    from rivertemp_pipeline.forecasting.issuing import schedule_zone

    today = datetime.now(ZoneInfo(schedule_zone(workspace.study))).date()
    if not workspace.study.models:
        raise RivertempError(f"{workspace.study.name} has no models to refit")
    if origin and origin > today:
        raise RivertempError(f"a refit's origin cannot be after today, {today}")
    refitted = operational.Refitted.of(workspace, origin or today)
    operational.announce(refitted)
    return build(refitted, jobs=jobs, until=[operational.LAST_STAGE])


def build_lock(lake: Lake, study: str) -> FileLock:
    return lake.lock(f"build-{study}")


def is_building(workspace: Workspace) -> bool:
    with suppress(Timeout), build_lock(workspace.lake, workspace.study.name).acquire(blocking=False):
        return False
    return True


def _run_phases(
    staleness: StalenessCheck, stations: Sequence[str], jobs: int
) -> tuple[StalenessCheck, set[str | None], bool]:
    """The last staleness, the stations that failed, and whether there was anything to do."""
    workspace, stages, build_id = staleness.project, list(staleness.stages.values()), uuid.uuid4().hex
    failed: set[str | None] = set()
    earlier: list[Stage] = []
    worked = False
    with Workers(jobs) as workers:
        for phase, members in graph.phases(stages).items():
            earlier += members
            staleness.look_ahead(earlier, stations)
            due = {
                station: names
                for station in staleness.partitions(members[0], stations)
                if station not in failed and (names := _due(staleness, members, station))
            }
            if not due:
                continue
            if phase == "pool":  # a new pooled fit changes the predictions of every station in it
                stations = ()
            log.info(f"{phase}: {few([station or 'all stations' for station in due])}")
            runs = [
                partial(_run, build_id, workspace, phase, [stage.name for stage in stale], station, share)
                for (station, stale), share in zip(due.items(), _shares(jobs, len(due)), strict=True)
            ]
            failures = {station: reasons for station, reasons in workers.run(runs) if reasons}
            staleness, worked, failed = StalenessCheck(workspace, stages), True, failed | failures.keys()
            staleness.look_ahead(earlier, stations)
            for station, stale in due.items():
                _report(staleness, stale, station)
                for reason in dict.fromkeys(failures.get(station, ())):
                    log.error(f"{station or workspace.study.name} failed: {reason}")
    return staleness, failed, worked


def _overtaken(staleness: StalenessCheck, stations: Sequence[str]) -> bool:
    """Whether work is left that has not itself failed, as when the daily forecast brought in a new day."""
    left: dict[str | None, list[str]] = {}
    for stage in staleness.stages.values():
        for station in staleness.partitions(stage, stations):
            if staleness.why_stale(stage, station) and not staleness.why_waiting(stage, station):
                left.setdefault(station, []).append(stage.name)
    return any(
        not any(last_failure(staleness.project, name, station) for name in names)
        for station, names in left.items()
    )


def _combines(stage: Stage) -> bool:
    return not stage.per_station


def _due(staleness: StalenessCheck, members: Sequence[Stage], station: str | None) -> list[Stage]:
    """A phase's stale stages, less those that wait for a failed or unbuilt part of an earlier phase."""
    due: dict[str, Stage] = {}
    for stage in members:
        if staleness.why_stale(stage, station) and not staleness.why_waiting(stage, station, coming=due):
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


def _report(staleness: StalenessCheck, stages: Sequence[Stage], station: str | None) -> None:
    """Print the notices and failed checks of the stages that were made."""
    if isinstance(refitted := staleness.project, operational.Refitted):  # it has no test days to warn of
        stages = [stage for stage in stages if not refitted.moves(stage.name)]
    records = [
        r
        for stage in stages
        if not staleness.why_stale(stage, station)
        for r in staleness.records(stage, station)
    ]
    messages = [record.facts["notice"] for record in records if "notice" in record.facts]
    messages += [
        f"warning: {check.message}" for record in records for check in record.checks if not check.passed
    ]
    for message in dict.fromkeys(messages):
        log.warning(f"  {station or staleness.project.study.name}: {message}")
