"""Freeze a study's report, its tables and everything beneath them."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record, sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing.report.page import with_tag
from rivertemp_pipeline.releases.auditing import MOST_PROBLEMS, audit
from rivertemp_pipeline.releases.manifest import Manifest, environment, first_clash
from rivertemp_pipeline.releases.release import (
    MANIFEST,
    REPORT,
    SEAL,
    UNFINISHED,
    LakeRelease,
    Release,
    frozen_path,
    release_folder,
    tags,
)
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.settings import Slug, complaint
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.workspace import Workspace


def freeze(workspace: Workspace, tag: str, run: str | None = None, workers: int = 1) -> Manifest:
    """Publish a release. It exists only once it has passed its audit, so a failure or a kill leaves none."""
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
        folder = release_folder(study, tag)
        try:
            lake.put(f"{folder}/{UNFINISHED}", b"")
            _write(lake, manifest)
            _require_a_pass(LakeRelease(lake, study, tag, unfinished=True), workspace.study, workers)
        except BaseException:
            for name in (MANIFEST, SEAL, REPORT, UNFINISHED):
                lake.discard(f"{folder}/{name}")
            raise
        lake.discard(f"{folder}/{UNFINISHED}")
    return manifest


def _write(lake: Lake, manifest: Manifest) -> None:
    for path, record in manifest.files.items():
        data, copy = lake.read(path), frozen_path(manifest.name, manifest.tag, record)
        data = with_tag(data, manifest.tag) if path == manifest.report else data
        if sha256(data) != record.sha256:
            raise RivertempError(f"{path} was rebuilt while it was being frozen; publish again")
        if not lake.file(copy).exists() or lake.file(copy).read_bytes() != data:
            lake.put(copy, data)
    folder, descriptor = release_folder(manifest.name, manifest.tag), manifest.to_bytes()
    lake.put(f"{folder}/{SEAL}", Release.seal(descriptor))
    lake.put(f"{folder}/{MANIFEST}", descriptor)


def _require_a_pass(release: LakeRelease, study: Study, workers: int) -> None:
    if findings := audit(release, workers=workers, own_study=study).findings:
        problems = "\n".join(f"- {finding.problem}" for finding in findings[:MOST_PROBLEMS])
        more = f"\n- and {len(findings) - MOST_PROBLEMS:,} more" * (len(findings) > MOST_PROBLEMS)
        raise RivertempError(
            f"{release.tag} is not published, because it would not pass its audit:\n{problems}{more}\n"
            f"Delete the files that come out differently from the lake {release.lake.root}, build, and "
            "publish again"
        )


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
    report = workspace.path("report", suffix=".html")
    page = with_tag(workspace.lake.read(report), tag)
    files[report] = replace(files[report], sha256=sha256(page), size=len(page))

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
        own = origins(workspace, station["station"])
        if not own.why_young:  # else the study's own day stays, since the station's maxima may use it
            station["test_start"] = f"{own.test_start:%Y-%m-%d}"
    return study
