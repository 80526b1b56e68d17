"""Shrink the earlier versions of raw files, so that a file that grows each day is not kept whole each day."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from filelock import Timeout

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.deltas import Delta
from rivertemp_pipeline.lake.record import Record, to_json
from rivertemp_pipeline.lake.store import RAW, RECORDS, Lake, is_download
from rivertemp_pipeline.releases.release import LakeRelease, frozen_path, tags
from rivertemp_pipeline.stages.listings import all_listings, last_listed

COMPARED = "_activity/versions.json"  # the time stamp of the newest version that has been compared

Step = tuple[Record, Record]  # a version, and the next that is whole in the lake


def shrink_old_versions(lake: Lake) -> None:
    """It is safe during a build: every version stays readable at its path, at every moment."""
    with lake.lock("versions"), lake.in_use():
        if not (steps := versions(lake)):
            return
        since, released = lake.pinned(COMPARED) or 0, released_files(lake)
        for old, delta in deltas(lake, (step for step in steps if step[1].modified > since), released):
            lake.shrink(old, delta)
        lake.put(COMPARED, to_json(max(new.modified for _, new in steps)), sync=False)
    _free_archives(lake, {old.path for old, _ in steps if _is_archive(old)} - released.keys())


def versions(lake: Lake, but: Collection[str] = ()) -> list[Step]:
    """The files that came from one place under one name, oldest first.

    A file that is missing counts too, since a later version that grew from it can mend it.
    """
    recorded = (path[len(RECORDS) + 1 :].removesuffix(".json") for path in lake.files(f"{RECORDS}/{RAW}"))
    missing = sorted(set(recorded).difference(lake.raw_files()))
    named, found = defaultdict(list), defaultdict(list)
    for path in (path for path in (*lake.files(RAW), *missing) if path not in but):
        named[path.rpartition("/")[2]].append(path)
    for name, paths in named.items():
        for record in filter(None, map(lake.record, paths if len(paths) > 1 else ())):
            found[name, record.facts["origin"]].append(record)
    in_order = (sorted(each, key=lambda record: (record.modified, record.size)) for each in found.values())
    return [step for each in in_order for step in pairwise(each)]


def deltas(lake: Lake, steps: Iterable[Step], released: Collection[str]) -> Iterator[tuple[Record, Delta]]:
    """For each version of which the next has over half the bytes. A release's files stay whole."""
    for old, new in steps:
        if old.path in released or _is_archive(old):
            continue
        try:
            later = lake.read(new.path)
            # This also mends a version that was damaged before the file grew.
            earlier = later[: old.size] if lake.is_start_of(old.path, later) else lake.read(old.path)
        except RivertempError:
            continue
        if (delta := Delta.between(earlier, later, new.path)).shared > old.size / 2:
            yield old, delta


def released_files(lake: Lake) -> dict[str, str]:
    """Where each frozen file lies, with a release that names it."""
    return {
        frozen_path(study, tag, record): f"the release {study} {tag}"
        for study in lake.studies()
        for tag in tags(lake, study)
        for record in LakeRelease(lake, study, tag).manifest.files.values()
    }


def _is_archive(record: Record) -> bool:
    return record.path.endswith(".zip") and is_download(record.facts["origin"])


def _free_archives(lake: Lake, replaced: set[str]) -> None:
    """A service such as INMET sends the whole year again each time. A running build puts this off."""
    if replaced and replaced - _listed(lake):
        with suppress(Timeout), lake.alone():
            for path in replaced - _listed(lake) - released_files(lake).keys():
                record = lake.record(path)  # the user may have given the same file meanwhile
                if record and _is_archive(record):
                    lake.remove(path)


def _listed(lake: Lake) -> set[str]:
    return {file.path for listing in all_listings(lake) for file in last_listed(lake, listing)}
