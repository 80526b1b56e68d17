"""Collect a study's inboxes and files together with their histories, and tell which fell out of use."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rivertemp_pipeline.engine.staleness import few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.sources import history
from rivertemp_pipeline.sources.history import History
from rivertemp_pipeline.sources.local import LocalSource, station_path
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.stages.listings import all_listings, collected_from, last_listed
from rivertemp_pipeline.stages.workspace import Workspace

LOCAL_KINDS = ("inbox", "file", "corrections")
HISTORY_FACT = "history"  # of a listing: the note that holds its path's history


def collect_with_history(
    workspace: Workspace, source: LocalSource, site: Site, held: Sequence[RawFile], last: Record | None
) -> Collected:
    """Collect a source, given its last listing and that listing's record, and update its history."""
    lake, paths, before = workspace.lake, source.paths(site), collected_from(last)
    if not all(history.load(lake, path) for path in paths) or (held and not _has_history(last)):
        with lake.lock(history.HISTORY):
            history.start(lake, _wanted(workspace), import_listings(lake))
    with lake.lock(history.note_path(paths[0])):
        own, *others = (history.load(lake, path) or _blank(workspace, source, site, path) for path in paths)
        files = history.merged(own.files, *(other.files for other in others))
        if before[:1] == paths[:1] and not _has_history(last):
            files = history.merged(held, files)
        known = set(files)
        collected = source.collect(lake, site, [file for file in held if file in known], files)
        borrowed = {file for other in others for file in other.files} - set(own.files)
        kept = [file for file in collected.history if file not in borrowed]
        history.save(lake, replace(_blank(workspace, source, site, paths[0]), files=kept))

    warnings = [
        f"the lake has no file from {other.path}, which `moved_from` names; correct it, or take it out"
        for other in others
        if not other.files
    ]
    if own.lake is None and own.accumulates:  # a listing could gather the logs of several folders
        folders = {_came_from(file, "inbox") for file in collected.files if file not in borrowed}
        warnings += [
            f"some logs came from {folder}, an earlier path of this inbox, and are still used. If they are "
            f"another station's, add `ignore: ['{folder}/*']` to the source"
            for folder in sorted(folders - {own.path})
            if Path(folder).is_dir()
        ]
    if source.accumulates:
        left = [path for path in dict.fromkeys([*before, *own.may_follow]) if path not in paths]
        used = {each.path for each in _wanted(workspace, site.station)} if left else set()
        dropped = (history.load(lake, path) for path in left if path not in used)
        warnings += [_how_to_keep(old) for old in dropped if old and old.files and old.accumulates]
    return replace(collected, warnings=[*warnings, *collected.warnings])


def unused_histories(workspace: Workspace) -> list[str]:
    """A message for each path whose files the study used to read, and none of its sources reads now."""
    known, wanted = history.load_all(workspace.lake), _wanted(workspace)
    unused = history.unused(known, wanted)
    new = [each for each in wanted if each.path not in known or known[each.path].moved]
    moved = {old.path for old in history.find_moves(new, unused).values()}
    own = (old for old in unused if old.study == workspace.study.name and old.accumulates)
    return [f"station {old.station}: {_how_to_keep(old)}" for old in own if old.path not in moved]


def import_listings(lake: Lake) -> dict[str, History]:
    """Every history in the lake, after giving one to each path that only listings know of."""
    known = history.load_all(lake)
    found: dict[str, History] = {}
    records = {listing: lake.record(listing) for listing in all_listings(lake)}

    def newest_first(listing: str) -> tuple[bool, float]:
        record = records[listing]
        return record is not None and not lake.intact(record), -record.modified if record else 0

    for listing in sorted(records, key=newest_first):
        study, _, kind, station, _ = listing.split("/")
        paths = collected_from(records[listing])
        if kind not in LOCAL_KINDS or (paths and paths[0] in known):
            continue
        with suppress(RivertempError):  # the damage is reported when its own source is collected
            files = last_listed(lake, listing)
            if not files or (path := paths[0] if paths else _came_from(files[-1], kind)) in known:
                continue
            if newer := found.get(path):
                # The label that was left may have been given up to be rid of another folder's logs.
                own = (file for file in files if _came_from(file, kind) == path)
                found[path] = replace(newer, files=history.merged(newer.files, own))
            else:
                found[path] = History(path, study, station, accumulates=kind == "inbox", files=files)
    for each in found.values():
        history.save(lake, each)
    return known | found


def _came_from(file: RawFile, kind: str) -> str:
    origin = file.origin.replace("\\", "/")
    return station_path(origin.removesuffix(f"/{file.name}") if kind == "inbox" else origin, "")


def _has_history(listing: Record | None) -> bool:
    return listing is not None and HISTORY_FACT in listing.facts


def _wanted(workspace: Workspace, station: str | None = None) -> list[History]:
    """An empty history for each path that the study names, or that one station does."""
    return [
        _blank(workspace, source, entry.site, path)
        for entry in ([workspace.study.by_station[station]] if station else workspace.study.stations)
        for source in entry.sources
        if isinstance(source, LocalSource)
        for path in source.paths(entry.site)
    ]


def _blank(workspace: Workspace, source: LocalSource, site: Site, path: str) -> History:
    lake = workspace.lake.root.as_posix()
    folder = source.study_folder.as_posix() if source.study_folder else None
    return History(path, workspace.study.name, site.station, lake, folder, source.accumulates)


def _how_to_keep(old: History) -> str:
    shown = few(list(dict.fromkeys(file.name for file in old.files)))
    quoted = old.path.replace("'", "''")
    return (
        f"the files that came from {old.path} are no longer used ({shown}), and stay in the lake. If they "
        f"are this station's, add `moved_from: '{quoted}'` to its source"
    )
