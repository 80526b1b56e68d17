"""Make a release's files again in a scratch lake, each from the release's own copies of its inputs.

If every step gives what the release holds, so does the whole chain. Rounding cannot add up along it, and a
difference is found at the step where it arises.
"""

import logging
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.engine.materialize import materialize, materialize_all
from rivertemp_pipeline.engine.stage import Part, Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing.report.page import with_tag
from rivertemp_pipeline.releases import frozen_study
from rivertemp_pipeline.releases.manifest import is_given, stays_inside
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

STATIONS_PER_WORKER = 8  # with fewer, starting a worker costs more than it saves


class ScratchLake(Lake):
    """Takes the files in `frozen` from a release, and holds any others in a folder of its own."""

    def __init__(self, folder: Path, release: Release) -> None:
        super().__init__(folder)
        self.release, self.frozen = release, dict(release.manifest.files)

    def record(self, path: str) -> Record | None:
        return self.frozen.get(path) or (super().record(path) if stays_inside(path) else None)

    def require(self, path: str) -> Record:
        if (record := self.record(path)) is None:
            raise RivertempError(f"the release has no {path}")
        return record

    def intact(self, record: Record) -> bool:
        return record.path in self.frozen or super().intact(record)

    def read(self, path: str) -> bytes:
        return self.release.read(path) if path in self.frozen else super().read(path)


@dataclass(frozen=True)
class Remade:
    """A file of the release, as today's code makes it."""

    record: Record
    replanned: bool  # today's code gives it other inputs or settings than the release did, or is other code


Results = dict[Part, list[Remade] | Failure]


class Replay:
    def __init__(self, workspace: Workspace, workers: int = 1) -> None:
        assert isinstance(workspace.lake, ScratchLake)
        self.workspace, self.workers = workspace, workers
        self.lake, self.release = workspace.lake, workspace.lake.release
        held = {record.stage for record in self.release.manifest.files.values()}
        self.stages = graph.stages(workspace.study, also=held)
        self.staleness = self._taking_as_fresh(self.stages)

    def steps(self, train: bool) -> Iterator[tuple[Stage, str | None, list[Remade] | Failure | None]]:
        """Each stage and station in order, with what it made again. Unless `train`, a fit gives None.

        Raw stages are never run: they read outside the lake. A step starts only when the caller has taken
        the steps that it depends on, so it sees what `accept` has done to them.
        """
        count = max(min(self.workers, len(self.workspace.stations) // STATIONS_PER_WORKER), 1)
        with Workers(count) as workers:
            for stages in _independent([stage for stage in self.stages if stage.kind != Kind.RAW]):
                steps = [(stage, station) for stage in stages for station in self.staleness.partitions(stage)]
                parts = [(stage.name, station) for stage, station in steps if stage.kind != Kind.FIT]
                fits = [(stage.name, station) for stage, station in steps if stage.kind == Kind.FIT]
                made = self._share_out(parts, workers) | self.make_each(fits if train else ())
                yield from ((stage, station, made.get((stage.name, station))) for stage, station in steps)

    def planned(self, stage: Stage, station: str | None) -> list[str]:
        return [target.path for target in self.staleness.targets(stage, station)]

    def _share_out(self, parts: Sequence[Part], workers: Workers) -> Results:
        if (count := min(workers.count, len(parts))) <= 1:
            return self.make_each(parts)
        jobs = [partial(_make_share, self.workspace, parts[first::count]) for first in range(count)]
        try:
            return {part: made for share in workers.run(jobs) for part, made in share.items()}
        except Exception:  # as when memory runs out; the verdict must not depend on the workers
            logging.getLogger("rivertemp").warning("A worker failed, so the audit goes on in one process.")
            workers.count = 1
            return self.make_each(parts)

    def make_each(self, parts: Sequence[Part]) -> Results:
        results: Results = {}
        for name, station in parts:
            try:
                results[name, station] = self.make(self.staleness.stages[name], station)
            except Exception as error:  # today's code may ask for what an older file lacks
                results[name, station] = Failure.of(error)
        return results

    def make(self, stage: Stage, station: str | None) -> list[Remade]:
        """Run one step. Later steps read the release's files still, and any that it lacks from here."""
        targets = [t for t in self.staleness.targets(stage, station) if t.path in self.lake.frozen]
        stale = {t.path for t in targets if self.staleness.why_target_stale(stage, t, refresh=False)}
        hidden = {target.path: self.lake.frozen.pop(target.path) for target in targets}
        try:
            materialize(self.staleness, stage, station, workers=self.workers)
            return [Remade(self.lake.require(path), path in stale) for path in hidden]
        finally:
            self.lake.frozen |= hidden

    def as_released(self, remade: Remade) -> bytes:
        """Today's bytes of the file. The report gets the release's tag."""
        path, manifest = remade.record.path, self.release.manifest
        data = self.lake.file(path).read_bytes()
        return with_tag(data, manifest.tag) if path == manifest.report else data

    def accept(self, remade: Remade) -> None:
        """Give later steps today's facts and settings of a file, and today's file if it has more columns.

        What the manifest says of them is not verified, and could steer those steps.
        """
        now, then = remade.record, self.lake.frozen.pop(remade.record.path)
        wanted = set(now.facts.get("columns", ())) if now.sha256 != then.sha256 else set()
        if not wanted or wanted <= set(self.release.frame(now.path)):
            self.lake.frozen[now.path] = replace(then, facts=now.facts, settings=now.settings)

    def from_raw_files(self, table: str) -> pd.DataFrame:
        """A table when each step reads today's files. What the single steps have made is used again."""
        self.lake.frozen = {path: record for path, record in self.lake.frozen.items() if is_given(path)}
        raw = [stage for stage in self.stages if stage.kind == Kind.RAW]
        needed = [stage for stage in graph.needed_for(self.stages, [table]) if stage.kind != Kind.RAW]
        materialize_all(self._taking_as_fresh(raw), needed, self.workers)
        return self.lake.table(self.workspace.path(table))

    def _taking_as_fresh(self, stages: Collection[Stage]) -> StalenessCheck:
        stations = (None, *self.workspace.stations)
        fresh = {(stage.name, station): None for stage in stages for station in stations}
        return StalenessCheck(self.workspace, self.stages, reasons=fresh)


def _make_share(workspace: Workspace, parts: Sequence[Part]) -> Results:
    return Replay(workspace).make_each(parts)


def _independent(stages: Sequence[Stage]) -> list[list[Stage]]:
    """The stages in their order, cut into groups in which none reads another."""
    groups: list[list[Stage]] = []
    for stage in stages:
        if not groups or any(other.name in stage.deps for other in groups[-1]):
            groups.append([])
        groups[-1].append(stage)
    return groups


def _scratch_workspace(release: Release, allowed: Collection[str], folder: Path) -> Workspace:
    lake = ScratchLake(folder / "lake", release)
    study, files = deepcopy(dict(release.manifest.study)), release.manifest.files.values()
    # A test_start that the lake had pinned is pinned here too, so that the plans are as they were.
    pinned = {record.station for record in files if record.stage == "origins" and record.settings["pin"]}
    pins = {("pins", s["station"]): s.pop("test_start") for s in study["stations"] if s["station"] in pinned}
    pins |= {
        ("pins/reach", r.station): r.facts.get("test_start") for r in files if r.stage == "reach/history"
    }
    pins |= {
        ("pins_max", r.station): r.facts["test_start"]
        for r in files
        if r.stage == "origins_max" and r.settings["pin"]
    }
    workspace = Workspace(frozen_study.load(study, allowed, folder / "absent"), lake)
    for (place, station), day in pins.items():
        if day and station in workspace.study.by_station:
            lake.pin(workspace.path(place, station, suffix=".json"), day)
    return workspace


@contextmanager
def replaying(release: Release, allowed: Collection[str], workers: int = 1) -> Iterator[Replay]:
    """`allowed` is the outside code that may be imported."""
    with tempfile.TemporaryDirectory(prefix="rivertemp-") as folder:
        yield Replay(_scratch_workspace(release, allowed, Path(folder)), workers)
