"""What is fresh and what is stale, by the lake's records alone."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Any

from rivertemp_pipeline.engine.stage import Part, Project, Stage, Target
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record, to_json
from rivertemp_pipeline.lake.store import remembering

REQUESTS_AT_ONCE = 16

StaleReasons = Mapping[Part, str | None]  # None for a part that is fresh


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]


def _changed_files(record: Record, target: Target) -> str:
    """A live source's files are summed up, and the others' are listed by their paths."""
    files = [] if target.live else differing(record.settings["files"], target.settings["files"])
    return f"is older than {few(files) or 'the files of its source'}"


class StalenessCheck:
    """One look at a study. It remembers its answers, so take a new one after another process has built.

    `station` is None for a stage that combines stations.
    """

    def __init__(
        self,
        project: Project,
        stages: Sequence[Stage],
        refresh: bool = False,
        reasons: StaleReasons | None = None,
    ) -> None:
        self.project, self.lake, self.stations = project, project.lake, project.stations
        self.stages = {stage.name: stage for stage in stages}
        self.refresh = refresh  # count a download that is due, or an inbox with new files, as stale
        self.reasons = dict(reasons or {})
        self.seen: dict[str, Record | None] = {}

    def partitions(self, stage: Stage, among: Collection[str] = ()) -> Sequence[str | None]:
        return (sorted(set(among)) or self.stations) if stage.per_station else [None]

    def targets(self, stage: Stage, station: str | None) -> Sequence[Target]:
        if stage.per_station:
            return stage.plan(self.project, station)
        return stage.plan(self.project, [s for s in self.stations if not self._stale_dep(stage.deps, s)])

    def why_stale(self, stage: Stage, station: str | None) -> str | None:
        key = stage.name, station if stage.per_station else None
        if key not in self.reasons:
            with remembering(self.seen):
                self.reasons[key] = self.why_waiting(stage, key[1]) or self._why_outdated(stage, key[1])
        return self.reasons[key]

    def forget(self, parts: Iterable[Part]) -> None:
        """Judge these again, since another process has worked on them."""
        self.seen.clear()
        for part in parts:
            self.reasons.pop(part, None)

    def look_ahead(self, stages: Sequence[Stage], stations: Collection[str] = ()) -> None:
        """Judge stations side by side where that saves waiting for an object store."""
        if self.lake.remote:
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
                for stage in stages:
                    list(threads.map(partial(self.why_stale, stage), self.partitions(stage, stations)))

    def why_waiting(self, stage: Stage, station: str | None, coming: Collection[str] = ()) -> str | None:
        """What upstream keeps this stage from being made, apart from the stages that are `coming`."""
        deps = [name for name in stage.deps if name not in coming]
        if station is not None:
            return self._stale_dep(deps, station)
        behind = {name: reason for name in self.stations if (reason := self._stale_dep(deps, name))}
        if len(behind) == len(self.stations):
            return next(iter(behind.values()))
        if behind and stage.scope == "study":
            return (
                f"it needs every station, and still waits for {few(list(behind))} "
                f"({next(iter(behind.values()))})"
            )
        return None

    def why_target_stale(self, stage: Stage, target: Target, refresh: bool) -> str | None:
        record = self.lake.record(target.path)
        if record is None:
            return "is not built"
        if changed := differing(record.inputs, self.input_hashes(target)):
            return f"has new inputs: {few(changed)}"
        changed = differing(record.settings, json.loads(to_json(target.settings)))
        if changed := [key for key in changed if refresh or key not in target.live]:
            return (
                _changed_files(record, target) if changed == ["files"] else f"has a change in {few(changed)}"
            )
        if record.code != stage.code(target).logic:
            return "was made by other code"
        if not self.lake.intact(record):
            return "is missing or damaged"
        if lost := self.lake.lost(record.raw):
            return f"lists a raw file that is missing or damaged: {few(lost)}"
        if refresh and target.refresh_after is not None:
            age = datetime.now(UTC) - datetime.fromisoformat(record.made_at)
            # A download that fell back on what the lake held is tried again by the next build.
            if age >= target.refresh_after or not all(check.passed for check in record.checks):
                return "is due for a refresh"
        return None

    def input_hashes(self, target: Target) -> dict[str, str]:
        return {path: record.sha256 if (record := self.lake.record(path)) else "" for path in target.inputs}

    def records(self, stage: Stage, station: str | None) -> list[Record]:
        """The records of a fresh stage's files."""
        with remembering(self.seen):
            return [self.lake.require(target.path) for target in self.targets(stage, station)]

    def _stale_dep(self, deps: Sequence[str], station: str) -> str | None:
        return next(filter(None, (self.why_stale(self.stages[name], station) for name in deps)), None)

    def _why_outdated(self, stage: Stage, station: str | None) -> str | None:
        try:
            targets = self.targets(stage, station)
        except RivertempError as error:
            return str(error)
        reasons = ((target.path, self.why_target_stale(stage, target, self.refresh)) for target in targets)
        return next((f"{path} {reason}" for path, reason in reasons if reason), None)
