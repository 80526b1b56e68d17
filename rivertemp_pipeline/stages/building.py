"""A build: a study's phases in turn, for the stations that are stale, with the stations side by side."""

import logging
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from filelock import Timeout

from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.engine.materialize import NotReadyError, materialize
from rivertemp_pipeline.engine.stage import Part, Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, StaleReasons, few
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.sources.allowance import Queue, queues
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.operational import Refitted
from rivertemp_pipeline.stages.workspace import Workspace

SECOND_TRIES = 2

log = logging.getLogger("rivertemp")


@dataclass(frozen=True)
class Order:
    """What one worker is asked to make."""

    stages: Sequence[str]
    station: str | None
    run: str | None
    workers: int = 1  # for its fits

    @property
    def parts(self) -> list[Part]:
        return [(name, self.station) for name in self.stages]


Done = tuple[Order, dict[str, Failure]]  # with the stages that failed
Executor = Callable[[Workspace, Sequence[Order], Workers], Iterator[Done]]


def carry_out(workspace: Workspace, order: Order, reasons: StaleReasons | None = None) -> Done:
    """Make each stage that does not wait for one that failed. `reasons` are taken on trust."""
    staleness, failures = StalenessCheck(workspace, graph.stages(workspace.study), reasons=reasons), {}
    for name in order.stages:
        if staleness.stages[name].scope == "study":  # the build has just found its inputs fresh
            deps = [staleness.stages[dep] for dep in staleness.stages[name].deps]
            staleness.reasons |= {(dep.name, at): None for dep in deps for at in staleness.partitions(dep)}
        try:
            materialize(staleness, staleness.stages[name], order.station, order.run, order.workers)
        except NotReadyError:
            continue
        except Exception as error:
            failures[name] = Failure.of(error)
            staleness.reasons[name, order.station] = failures[name].reason
    return order, failures


def on_this_machine(workspace: Workspace, orders: Sequence[Order], workers: Workers) -> Iterator[Done]:
    return workers.run([partial(carry_out, workspace, order) for order in orders])


def look(workspace: Workspace, until: Collection[str] = (), refresh: bool = True) -> StalenessCheck:
    """A new look at all the stages, or at those that `until` needs."""
    stages = graph.stages(workspace.study)
    return StalenessCheck(workspace, graph.needed_for(stages, until) if until else stages, refresh)


def has_work(
    staleness: StalenessCheck, stations: Collection[str] = (), but: Collection[str | None] = ()
) -> bool:
    """Whether a stage is stale and could be made now, apart from at the stations in `but`."""
    stages = list(staleness.stages.values())
    staleness.look_ahead(stages, stations)
    return any(
        station not in but
        and staleness.why_stale(stage, station)
        and not staleness.why_waiting(stage, station)
        for stage in stages
        for station in staleness.partitions(stage, stations)
    )


def build(
    workspace: Workspace,
    stations: Collection[str] = (),
    until: Collection[str] = (),
    jobs: int = 1,
    run: str | None = None,
    execute: Executor = on_this_machine,
    on_done: Callable[[StalenessCheck, Sequence[Part]], None] = lambda *_: None,
) -> dict[Part, Failure]:
    """Make what is missing or stale: at all stations or some, in all stages or those that `until` needs.

    One station's failure stops no other. It returns the parts that failed. `on_done` is told of each order's
    parts, with a look that knows of them.
    """
    failures: dict[Part, Failure] = {}
    with _turn(workspace), Workers(min(jobs, len(workspace.stations))) as workers:
        for again in range(1 + SECOND_TRIES):
            staleness = look(workspace, until, refresh=not again)
            if not has_work(staleness, stations, but={station for _, station in failures}):
                break
            if again:
                log.info("An input changed during the build, or was found damaged; building again.")
                staleness = look(workspace, until, refresh=False)
            for phase, members in graph.phases(list(staleness.stages.values())).items():
                if phase == "tables":  # the orders take this look on trust, so it must be recent
                    staleness = look(workspace, until, refresh=False)
                if not (due := _due(staleness, members, stations, failures)):
                    continue
                if phase == "pool":  # a new pooled fit changes the predictions of every station in it
                    stations = ()
                log.info(f"{phase}: {few([station or 'all stations' for station in due])}")
                if staleness.refresh:  # from here on, a download that is due no longer counts
                    staleness = look(workspace, until, refresh=False)
                for orders in _batches(staleness, due, run, jobs):
                    for order, failed in execute(workspace, orders, workers):
                        failures |= {(name, order.station): failure for name, failure in failed.items()}
                        staleness.forget(order.parts)
                        _tell(workspace, staleness, order, failed.values())
                        on_done(staleness, order.parts)
    for queue in waiting_downloads(workspace):
        log.warning(f"{queue}. While the UI runs, that build starts by itself.")
    return failures


def waiting_downloads(workspace: Workspace) -> list[Queue]:
    return [queue for queue in queues(workspace.lake) if workspace.study.by_station.keys() & queue.stations]


def is_building(workspace: Workspace) -> bool:
    with suppress(Timeout), workspace.lake.lock(f"build-{workspace.study.name}").acquire(blocking=False):
        return False
    return True


def activity(workspace: Workspace, of: str) -> str:
    """A token that changes whenever a "build" starts or ends, or a "forecast" is issued."""
    return str(workspace.lake.pinned(f"_activity/{workspace.study.name}/{of}.json"))


def note_activity(workspace: Workspace, of: str) -> None:
    with suppress(OSError):  # a full disk is told of by whatever fails on it
        workspace.lake.put(f"_activity/{workspace.study.name}/{of}.json", to_json(uuid.uuid4()), sync=False)


@contextmanager
def _turn(workspace: Workspace) -> Iterator[None]:
    if is_building(workspace):
        log.info(f"Another build of {workspace.study.name} is running; waiting for it to end.")
    with workspace.lake.lock(f"build-{workspace.study.name}"):
        note_activity(workspace, "build")
        try:
            yield
        finally:
            note_activity(workspace, "build")


def _due(
    staleness: StalenessCheck, members: Sequence[Stage], stations: Collection[str], failed: Collection[Part]
) -> dict[str | None, list[str]]:
    """A phase's stale stages by station, less those that wait for a failed or unbuilt part."""
    staleness.look_ahead(
        graph.needed_for(list(staleness.stages.values()), [s.name for s in members]), stations
    )
    due: dict[str | None, list[str]] = {}
    for station in staleness.partitions(members[0], stations):
        names: list[str] = []
        for stage in members:
            stale = (stage.name, station) not in failed and staleness.why_stale(stage, station)
            if stale and not staleness.why_waiting(stage, station, coming=names):
                names.append(stage.name)
        due |= {station: names} if names else {}
    return due


def _batches(
    staleness: StalenessCheck, due: Mapping[str | None, list[str]], run: str | None, jobs: int
) -> Iterator[list[Order]]:
    """Orders that can run side by side: one for each station, or for each combined stage that is ready."""
    if None not in due:
        yield [Order(due[at], at, run, n) for at, n in zip(due, _shares(jobs, len(due)), strict=True)]
        return
    left = list(due[None])
    while ready := [name for name in left if not staleness.why_waiting(staleness.stages[name], None)]:
        left = [name for name in left if name not in ready]
        fits = [name for name in ready if staleness.stages[name].trains]
        shares = dict(zip(fits, _shares(jobs, len(fits)), strict=True))
        yield [Order([name], None, run, shares.get(name, 1)) for name in dict.fromkeys([*fits, *ready])]


def _shares(jobs: int, orders: int) -> list[int]:
    """The workers for each order's fits: one, except that the last round divides the idle cores."""
    last = orders % jobs
    return [1] * (orders - last) + [jobs // max(last, 1)] * last


def _tell(workspace: Workspace, staleness: StalenessCheck, order: Order, failed: Collection[Failure]) -> None:
    """Log the notices and warnings of the stages that were made, and why the others failed."""
    stages, place = [staleness.stages[name] for name in order.stages], order.station or workspace.study.name
    if isinstance(workspace, Refitted):  # it has no test days to warn of
        stages = [stage for stage in stages if stage.kind in (Kind.RAW, Kind.CLEANED)]
    made = (stage for stage in stages if not staleness.why_stale(stage, order.station))
    records = [record for stage in made for record in staleness.records(stage, order.station)]
    messages = [record.facts["notice"] for record in records if "notice" in record.facts]
    messages += [f"warning: {c.message}" for record in records for c in record.checks if not c.passed]
    for message in dict.fromkeys(messages):
        log.warning(f"  {place}: {message}")
    for message in dict.fromkeys(f"{'waits' if each.waits else 'failed'}: {each.reason}" for each in failed):
        log.error(f"{place} {message}")
