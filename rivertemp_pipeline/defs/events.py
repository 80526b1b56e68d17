"""Bring Dagster's record of a study's assets into line with the lake's.

Runs, commands, Python and the sensor all come here. Each reports whatever Dagster does not yet know, so a
write that a killed run never told of is reported by the next. The events are written by hand, since Dagster
would give every station of a run one data version.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions import data_version as tags

from rivertemp_pipeline.defs import display
from rivertemp_pipeline.defs.keys import STUDY, asset_key, delivery_key, source_key, upstream_assets
from rivertemp_pipeline.engine.stage import Part, Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record, sha256, to_json
from rivertemp_pipeline.sources.asset import delivered
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

STATE_TAG = "rivertemp/state"  # changes with each write to the asset or to what it depends on

Place = tuple[dg.AssetKey, str | None]


def digest(value: object) -> str:
    return sha256(to_json(value))


def data_version(records: Sequence[Record]) -> str:
    """The SHA-256 of the asset's file, or a hash of its files' hashes."""
    return records[0].sha256 if len(records) == 1 else digest([record.sha256 for record in records])


def source_versions(workspace: Workspace, stages: Iterable[Stage]) -> dict[Part, str]:
    """What each raw stage would collect now, found without the network."""

    def version(stage: Stage, station: str) -> str:
        try:
            return digest([target.settings for target in stage.plan(workspace, station)])
        except RivertempError as error:
            return digest(str(error))

    raw = [stage for stage in stages if stage.kind == Kind.RAW]
    return {(stage.name, station): version(stage, station) for stage in raw for station in workspace.stations}


class Reporter:
    """Reports through a run's `context`, or else as events without a run."""

    def __init__(
        self, workspace: Workspace, instance: dg.DagsterInstance, context: dg.OpExecutionContext | None = None
    ) -> None:
        self.workspace, self.study, self.instance, self.context = (
            workspace,
            workspace.study,
            instance,
            context,
        )
        self.emit: Callable[[Any], None] = (
            context.log_event if context else instance.report_runless_asset_event
        )
        self.staleness = StalenessCheck(workspace, graph.stages(workspace.study))
        self._tags: dict[dg.AssetKey, dict[str | None, Mapping[str, str]]] = {}  # of the latest events
        self._versions: dict[Part, str | None] = {}  # of the parts that were looked at; None if stale
        self._moved: set[dg.AssetKey] = set()
        # A backfill waits for its own runs' events, so these are reported even if Dagster knows of them.
        self.selected: set[Part] = set()

    def made(self, staleness: StalenessCheck, parts: Sequence[Part]) -> None:
        """Report parts that a worker has just finished with, as the build's own look sees them."""
        self.staleness = staleness
        for part in parts:
            self._versions.pop(part, None)
        for part in parts:
            self.report(part)

    def report_all(self) -> None:
        self.staleness = StalenessCheck(self.workspace, graph.stages(self.study))
        self._versions.clear()
        stages = self.staleness.stages.values()
        self.staleness.look_ahead(list(stages))
        for stage in stages:
            for station in self.staleness.partitions(stage):
                self.report((stage.name, station))
        for (name, station), version in source_versions(self.workspace, stages).items():
            self._observe(source_key(self.study, self.staleness.stages[name]), station, version)
        self._observe(asset_key(self.study, STUDY), None, self._study_version())

    def report(self, part: Part) -> str | None:
        """Report a fresh part, after all that it depends on, and give its data version."""
        if part not in self._versions:
            stage, station = self.staleness.stages[part[0]], part[1]
            try:
                fresh = not self.staleness.why_stale(stage, station)
                self._versions[part] = self._report_fresh(stage, station) if fresh else None
            except RivertempError:  # another process has just replaced a file, and will report it
                self._versions[part] = None
        return self._versions[part]

    def materialize(
        self,
        place: Place,
        version: str,
        deps: Mapping[dg.AssetKey, str],
        shown: Mapping[str, Any],
        code: str = "none",
        state: str = "none",
    ) -> None:
        """One event, with the tags by which Dagster judges whether it is stale."""
        pointer = str(self.instance.event_log_storage.get_maximum_record_id() or tags.NULL_EVENT_POINTER)
        own = {tags.DATA_VERSION_TAG: version, tags.DATA_VERSION_IS_USER_PROVIDED_TAG: "true"}
        own |= {tags.CODE_VERSION_TAG: code, STATE_TAG: state}
        for dep, dep_version in deps.items():
            own[tags.get_input_data_version_tag(dep)] = dep_version
            own[tags.get_input_event_pointer_tag(dep)] = pointer
        self.emit(dg.AssetMaterialization(place[0], metadata=shown, partition=place[1], tags=own))
        self._note(place, own)

    def _report_fresh(self, stage: Stage, station: str | None) -> str:
        key, records = asset_key(self.study, stage.name), self.staleness.records(stage, station)
        version, code, deps = data_version(records), stage.code().logic, self._deps(stage, station, records)
        state = digest([[(r.sha256, r.made_at) for r in records], code, sorted(deps.values())])[:20]
        known = self._latest(key).get(station, {})
        is_owed = (stage.name, station) in self.selected or self._moved & deps.keys()
        if known.get(STATE_TAG) != state or (is_owed and "new" not in known):
            shown = display.metadata(self.workspace.lake, stage.table, records)
            self.materialize((key, station), version, deps, shown, code=code, state=state)
        return version

    def _deps(self, stage: Stage, station: str | None, records: Sequence[Record]) -> dict[dg.AssetKey, str]:
        deps = {}
        for dep in (self.staleness.stages[name] for name in stage.deps):
            stations = self.staleness.partitions(dep, [station] if station else [])
            versions = [str(self.report((dep.name, each))) for each in stations]
            deps[asset_key(self.study, dep.name)] = versions[0] if len(versions) == 1 else digest(versions)
        if stage.kind == Kind.RAW:
            collected = digest([record.settings for record in records])
            deps |= self._observe(source_key(self.study, stage), station, collected)
            for key in upstream_assets(self.study, stage):
                deps[delivery_key(self.study, key)] = digest(delivered(self.workspace.lake, key))
        if stage.kind == Kind.REPORT:
            deps |= self._observe(asset_key(self.study, STUDY), None, self._study_version(collected=True))
        return deps

    def _study_version(self, collected: bool = False) -> str:
        """Of the settings and all sources, as they are now or as they were last collected."""
        versions = source_versions(self.workspace, self.staleness.stages.values())
        for name, station in versions if collected else ():
            records = self.staleness.records(self.staleness.stages[name], station)
            versions[name, station] = digest([record.settings for record in records])
        return digest([self.study.resolved(), list(versions.values())])

    def _observe(self, key: dg.AssetKey, station: str | None, version: str) -> dict[dg.AssetKey, str]:
        if self._latest(key, observed=True).get(station, {}).get(tags.DATA_VERSION_TAG) != version:
            own = {tags.DATA_VERSION_TAG: version, tags.DATA_VERSION_IS_USER_PROVIDED_TAG: "true"}
            self.emit(dg.AssetObservation(key, partition=station, tags=own))
            self._note((key, station), own)
        return {key: version}

    def _note(self, place: Place, own: Mapping[str, str]) -> None:
        latest = self._latest(place[0])
        if place[1] not in latest:  # as after a wipe: what follows it was reported before it
            self._moved.add(place[0])
        latest[place[1]] = {**own, "new": ""}

    def _latest(self, key: dg.AssetKey, observed: bool = False) -> dict[str | None, Mapping[str, str]]:
        if key not in self._tags:
            self._tags[key] = _latest_tags(self.instance, key, observed)
        return self._tags[key]


def latest_events(
    instance: dg.DagsterInstance, key: dg.AssetKey, observed: bool = False
) -> Sequence[dg.EventLogRecord]:
    """The newest materialization, or observation, of each of an asset's partitions."""
    fetch = instance.fetch_observations if observed else instance.fetch_materializations
    kind = dg.DagsterEventType["ASSET_OBSERVATION" if observed else "ASSET_MATERIALIZATION"]
    ids = list(instance.event_log_storage.get_latest_storage_id_by_partition(key, kind).values())
    return fetch(dg.AssetRecordsFilter(key, storage_ids=ids or None), limit=len(ids) or 1).records


def _latest_tags(
    instance: dg.DagsterInstance, key: dg.AssetKey, observed: bool
) -> dict[str | None, Mapping[str, str]]:
    """By partition. One that a run has planned since then has no state, so that it is reported again."""
    store, records = instance.event_log_storage, latest_events(instance, key, observed)
    found = {record.partition_key: dict(record.event_log_entry.tags or {}) for record in records}
    planned: Iterable[str | None] = ()
    if any(found) and not observed:
        planned = store.get_latest_asset_partition_materialization_attempts_without_materializations(key)
    elif records and not observed and (last := instance.get_latest_planned_materialization_info(key)):
        planned = [None] if last.storage_id > records[0].storage_id else []
    for partition in planned:
        found.get(partition, {}).pop(STATE_TAG, None)
    return {**found}
