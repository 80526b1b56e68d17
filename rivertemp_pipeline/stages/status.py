"""What is fresh, stale, waiting or failed, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rivertemp_pipeline.engine.failures import Failure, last_failure
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import hash_in, short_hash
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.operational import Refitted, last_stages, refit_origins
from rivertemp_pipeline.stages.raw import listing_path
from rivertemp_pipeline.stages.workspace import Workspace

COMBINED = "(combined)"


@dataclass(frozen=True)
class State:
    station: str
    stage: str
    state: Literal["fresh", "stale", "waiting", "failed"]
    why: str
    traceback: str | None = None  # of a fault in the code


def stage_states(workspace: Workspace, stations: Sequence[str] = ()) -> list[State]:
    """Each station's stages in order, as a build would find them, and then those that combine stations."""
    stages = graph.stages(workspace.study)
    staleness = StalenessCheck(workspace, stages, refresh=True)
    staleness.look_ahead(stages, stations)
    states, refit = [], list(_refit_stages(workspace))
    for station in [*(sorted(set(stations)) or staleness.stations), *([] if stations else [None])]:
        states += [_state(staleness, stage, station) for stage in stages if _is_at(stage, station)]
        states += [
            _failed(station or COMBINED, f"operational/{stage}", failure)
            for refitted, stage in refit
            if (failure := last_failure(refitted, stage, station))
        ]
    return states


def worst(states: Sequence[State]) -> list[State]:
    """Each station's first stage that failed, waits or is stale, in that order; or else its first warning."""
    by_station: dict[str, list[State]] = {}
    for state in states:
        by_station.setdefault(state.station, []).append(state)
    order = ("failed", "waiting", "stale", "fresh")
    return [min(own, key=lambda s: (order.index(s.state), not s.why)) for own in by_station.values()]


def verify(workspace: Workspace) -> list[str]:
    """Hash every file, and tell which are damaged. Even with size and time stamp intact, they go stale."""
    lake, faults = workspace.lake, []
    records = filter(None, map(lake.record, lake.files(workspace.study.name)))
    for path in sorted({path for record in records for path in (record.path, *record.raw)}):
        try:
            lake.read(path)
        except RivertempError as error:
            faults.append(str(error))
    return [*faults, *_changed_unseen(workspace)]


def _changed_unseen(workspace: Workspace) -> Iterator[str]:
    """Find the files that changed in an inbox while their stamps did not, and make their listing stale."""
    lake = workspace.lake
    kept = set(map(hash_in, lake.raw_files()))
    for entry in workspace.study.stations:
        for inbox in (source for source in entry.sources if isinstance(source, InboxSource)):
            listing = lake.record(listing_path(workspace, entry.station, inbox))
            if listing is None or listing.settings["files"] != inbox.fingerprint(entry.site):
                continue
            if names := [
                name for name, data in inbox.contents(entry.site, []) if short_hash(data) not in kept
            ]:
                lake.outdate(listing.path, "files")
                yield f"{few(names)} changed in {inbox.folder(entry.site)}; the next build reads the changes"


def _is_at(stage: Stage, station: str | None) -> bool:
    return stage.per_station == (station is not None)


def _state(staleness: StalenessCheck, stage: Stage, station: str | None) -> State:
    name, why = station or COMBINED, staleness.why_stale(stage, station)
    if why is None:
        return State(name, stage.name, "fresh", _collection_warnings(staleness, stage, station))
    if failure := last_failure(staleness.project, stage.name, station):
        return _failed(name, stage.name, failure)
    warnings = _collection_warnings(staleness, stage, station)
    return State(name, stage.name, "stale", f"{why}; {warnings}" if warnings else why)


def _failed(station: str, stage: str, failure: Failure) -> State:
    """A download that waits for its service's allowance needs no mending."""
    return State(station, stage, "waiting" if failure.waits else "failed", str(failure), failure.traceback)


def _collection_warnings(staleness: StalenessCheck, stage: Stage, station: str | None) -> str:
    """That a source was down, or a file was skipped. Other warnings only describe the data."""
    try:
        records = staleness.records(stage, station) if "collected" in stage.checks else ()
    except RivertempError:
        return ""
    return "; ".join(check.message for record in records for check in record.checks if not check.passed)


def _refit_stages(workspace: Workspace) -> Iterator[tuple[Refitted, str]]:
    """Those of the newest refit. New days make it stale at once, so only its failures are worth telling."""
    for origin in refit_origins(workspace)[-1:]:
        refitted = Refitted.of(workspace, origin)
        stages = graph.needed_for(graph.stages(refitted.study), last_stages(refitted))
        yield from ((refitted, stage.name) for stage in stages if refitted.moves(stage.name))
