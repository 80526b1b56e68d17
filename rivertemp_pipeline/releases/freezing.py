"""Freeze a study's report, its tables and everything beneath them."""

from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record, sha256
from rivertemp_pipeline.releases.manifest import Manifest, environment, first_clash
from rivertemp_pipeline.releases.release import MANIFEST, SEAL, Release, frozen_path, release_folder, tags
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.settings import Slug, complaint
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.workspace import Workspace


def freeze(workspace: Workspace, tag: str, run: str | None = None) -> Manifest:
    """The release's own folder is written last, so one that is interrupted earlier does not exist."""
    lake, study = workspace.lake, workspace.study.name
    try:
        TypeAdapter(Slug).validate_python(tag)
    except ValidationError as error:
        raise RivertempError(f"the tag {complaint(error.errors()[0])}") from None
    with lake.lock(f"publish-{study}"), lake.in_use():
        if tag.lower() in map(str.lower, tags(lake, study)):
            raise RivertempError(
                f"{study} has a release {tag} already, and a release never changes; use a new tag"
            )
        manifest = _describe(workspace, tag, run)
        descriptor = manifest.to_bytes()
        for path, record in sorted(manifest.files.items(), key=lambda file: file[0] == manifest.report):
            data, copy = lake.read(path), frozen_path(study, tag, record)
            if sha256(data) != record.sha256:
                raise RivertempError(f"{path} was rebuilt while it was being frozen; publish again")
            if not (lake.root / copy).exists() or (lake.root / copy).read_bytes() != data:
                lake.put(copy, data)
        lake.put(f"{release_folder(study, tag)}/{SEAL}", Release.seal(descriptor))
        lake.put(f"{release_folder(study, tag)}/{MANIFEST}", descriptor)
    return manifest


def _describe(workspace: Workspace, tag: str, run: str | None) -> Manifest:
    staleness = StalenessCheck(workspace, graph.stages(workspace.study))
    files: dict[str, Record] = {}
    tables: dict[str, Table] = {}
    for stage in staleness.stages.values():
        for station in staleness.partitions(stage):
            # A failed check that blocks leaves its file unmade or stale, so it is refused here too.
            if reason := staleness.why_stale(stage, station):
                raise RivertempError(
                    f"only a whole, fresh build can be published, and {reason}; run `rivertemp build`"
                )
            records = staleness.records(stage, station)
            files |= {record.path: record for record in records}
            files |= {path: workspace.lake.require(path) for record in records for path in record.raw}
            if stage.table and stage.kind == Kind.TABLE:
                tables |= {record.path: stage.table for record in records}
    if clash := first_clash(files):
        raise RivertempError(f"{clash}, since a build is under way; publish when it has ended")

    credits = {
        (s.credit or f"{s.label} (no credit given)", s.terms)
        for station in workspace.study.stations
        for s in station.sources
    }
    sources = [{"title": credit, "terms": terms} for credit, terms in sorted(credits)]
    created = datetime.now(UTC).isoformat(timespec="milliseconds")
    return Manifest(_resolved(workspace), tag, created, run, environment(), sources, tables, files)


def _resolved(workspace: Workspace) -> dict[str, Any]:
    study = workspace.study.resolved()
    for station in study["stations"] if workspace.study.models else ():
        station["test_start"] = f"{origins(workspace, station['station']).test_start:%Y-%m-%d}"
    return study
