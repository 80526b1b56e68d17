"""Free the files that nothing needs. A file that the user gave goes only if they name it."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from filelock import Timeout

from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import CACHE, OBJECTS, RAW, RECORDS, Lake, delta_path, is_download
from rivertemp_pipeline.releases.old_versions import deltas, released_files, versions
from rivertemp_pipeline.sources import history
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.histories import LOCAL_KINDS, import_listings
from rivertemp_pipeline.stages.listings import all_listings, collected_from, last_listed
from rivertemp_pipeline.stages.parsed_files import cache_path
from rivertemp_pipeline.stages.raw import listing_path
from rivertemp_pipeline.stages.workspace import Workspace, twin_name

# Only what a build can make again.
REMAKEABLE = ("windows", "fits", "predictions", "scores", "scenario", "tables", "figures")


@dataclass(frozen=True)
class Unused:
    size: int
    why: str  # it is freed, or kept


@dataclass(frozen=True)
class Garbage:
    freed: dict[str, Unused]
    kept: dict[str, Unused]  # the user's files that nothing uses


def collect_garbage(
    lake: Lake, workspaces: Sequence[Workspace] = (), dry_run: bool = False, named: Collection[str] = ()
) -> Garbage:
    """Free what nothing needs, the outdated files of `workspaces`, and the raw files that are `named`."""
    try:
        with lake.alone():
            listings = {path: {file.path for file in last_listed(lake, path)} for path in all_listings(lake)}
            unplanned = [path for workspace in workspaces for path in _unplanned(workspace)]
            released = released_files(lake)
            needed = _needed(lake, listings, set(unplanned)) | released
            _check_named(lake, named, needed)
            listed = {path for paths in listings.values() for path in paths}
            freed, kept = _judge_raw(lake, {*needed, *listed}, named)
            left = _left_behind(listings, workspaces)
            kept |= {path: why for path, why in left.items() if path not in needed and path not in freed}
            freed |= dict.fromkeys(unplanned, "the study no longer needs it")
            freed |= {path: "no release needs it" for path in lake.files(OBJECTS) if path not in needed}
            freed |= dict.fromkeys(lake.drafts(), "an interrupted write left it")
            caches = set(lake.files(CACHE)) - set(map(cache_path, listings))
            freed |= dict.fromkeys(sorted(caches), "no source uses this cache")
            shrunk = list(deltas(lake, versions(lake, but=freed), released))
            smaller = {old.path: f"only its differences from {delta.base} stay" for old, delta in shrunk}
            kept = {path: why for path, why in kept.items() if path not in smaller}
            garbage = Garbage(_with_sizes(lake, freed | smaller), _with_sizes(lake, kept))
            if not dry_run:
                _make_dependants_whole(lake, freed)
                if named:
                    _forget(lake, set(named), listings)
                for path in freed:
                    lake.remove(path)
                for old, delta in shrunk:
                    lake.shrink(old, delta)
            return garbage
    except Timeout:
        raise RivertempError(
            f"the lake {lake.root} is being written to; free it when the build has ended"
        ) from None


def _judge_raw(lake: Lake, used: set[str], named: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The raw files to free and the unused ones to keep, each with the reason."""
    freed, kept = dict.fromkeys(named, "you named it"), {}
    for path in (path for path in lake.raw_files() if path not in freed and path not in used):
        record = lake.record(path)
        origin = record.facts["origin"] if record else "an unknown place"
        if is_download(origin):
            freed[path] = f"it was downloaded from {origin}, and nothing needs it"
        else:
            kept[path] = f"it came from {origin}, and may be the only copy"
    return freed, kept


def _make_dependants_whole(lake: Lake, going: Collection[str]) -> None:
    """A shrunk version must outlast the later one that it is put together from."""
    for path in sorted(set(lake.raw_files()).difference(lake.files(RAW), going)):
        if (delta := lake.delta(path)) and delta.base in going:
            with suppress(RivertempError):  # it is lost already
                lake.put(path, lake.read(path))


def _left_behind(listings: dict[str, set[str]], workspaces: Sequence[Workspace]) -> dict[str, str]:
    """The files that are listed only under a station or label that these studies no longer have."""
    studies = tuple(f"{workspace.study.name}/" for workspace in workspaces)
    present = {
        listing_path(workspace, entry.station, source)
        for workspace in workspaces
        for entry in workspace.study.stations
        for source in entry.sources
    }
    old = {name for name in listings if name.startswith(studies) and name not in present}
    used = {path for name, paths in listings.items() if name not in old for path in paths}
    return {
        path: f"it was last used by {name}, and may be the only copy"
        for name in sorted(old)
        for path in sorted(listings[name] - used)
    }


def _needed(lake: Lake, listings: dict[str, set[str]], going: set[str]) -> dict[str, str]:
    """What needs each file, leaving out the listings that a history can make again."""
    needed = {path: name for name, paths in listings.items() if not _is_local(name) for path in paths}
    for study in lake.studies():
        records = (r for r in _records(lake, study) if r.path not in going and not _is_local(r.path))
        needed |= {path: record.path for record in records for path in record.parents}
    return needed


def _is_local(path: str) -> bool:
    return path.partition("/")[2].startswith(tuple(f"raw/{kind}/" for kind in LOCAL_KINDS))


def _check_named(lake: Lake, named: Collection[str], needed: dict[str, str]) -> None:
    histories = history.load_all(lake).values() if named else ()
    raw = {*lake.raw_files(), *(file.path for each in histories for file in each.files)}
    for path in named:
        require_raw(lake, path, raw)
        if path in needed:
            raise RivertempError(f"{path} cannot be deleted while {needed[path]} needs it; nothing was freed")


def require_raw(lake: Lake, path: str, raw: Collection[str]) -> None:
    if path not in raw:
        raise RivertempError(
            f"{path} is not a raw file of the lake {lake.root}; give its path as "
            f"`rivertemp gc --dry-run --why` shows it, starting with {RAW}/"
        )


def _forget(lake: Lake, named: set[str], listings: dict[str, set[str]]) -> None:
    """Take files out of every history, and remove their listings, which the next build makes again."""
    changed = set()
    for each in import_listings(lake).values():
        if len(files := [file for file in each.files if file.path not in named]) < len(each.files):
            history.save(lake, replace(each, files=files))
            changed.add(each.path)
    for listing, paths in listings.items():
        # A listing may warn of a file in its history without listing it.
        if paths & named or changed.intersection(collected_from(lake.record(listing))):
            lake.remove(listing)


def _with_sizes(lake: Lake, reasons: dict[str, str]) -> dict[str, Unused]:
    files = {path: lake.file(path if lake.file(path).exists() else delta_path(path)) for path in reasons}
    return {path: Unused(file.stat().st_size, reasons[path]) for path, file in files.items() if file.exists()}


def _records(lake: Lake, folder: str) -> Iterator[Record]:
    """The records in a folder, even if it was renamed since they were written."""
    for file in (lake.file(path) for path in lake.files(f"{RECORDS}/{folder}") if path.endswith(".json")):
        try:
            yield Record.from_dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError, KeyError):
            raise RivertempError(f"{file} is damaged, so what it needs is unknown; build first") from None


def _unplanned(workspace: Workspace) -> list[str]:
    """The files of models, grid points or stations that the study no longer has, once it is wholly built."""
    staleness = StalenessCheck(workspace, graph.stages(workspace.study))
    parts = [
        (stage, station) for stage in staleness.stages.values() for station in staleness.partitions(stage)
    ]
    if any(staleness.why_stale(*part) for part in parts):
        return []
    planned = {target.path for part in parts for target in staleness.targets(*part)}
    folders = [
        f"{workspace.study.name}/{folder}/" for name in REMAKEABLE for folder in {name, twin_name(name)}
    ]
    found = (record.path for folder in folders for record in _records(workspace.lake, folder))
    return [path for path in found if path not in planned and path.startswith(tuple(folders))]
