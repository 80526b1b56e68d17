"""The lake's one reader and writer."""

import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from upath import UPath

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.access import (
    MARKER,
    MOST_REMEMBERED,
    connect,
    get_bytes,
    get_raw_record,
    get_record,
    get_stat,
)
from rivertemp_pipeline.lake.deltas import Delta
from rivertemp_pipeline.lake.disk import (
    DRAFT,
    any_length,
    spelt,
    sync_folders,
    when_free,
    write_whole,
)
from rivertemp_pipeline.lake.locks import Locks
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import Provenance, Record, sha256, to_json
from rivertemp_pipeline.lake.versions import library_versions
from rivertemp_pipeline.settings import UNFIT_ON_WINDOWS

FORMAT = 2  # format 1 had no deltas
# A study's name cannot start with "_", so the lake's own folders never clash with one.
RAW, RECORDS, OBJECTS, DELTAS, CACHE = "_raw", "_records", "_objects", "_deltas", "_cache"

log = logging.getLogger("rivertemp")
_remembered: ContextVar[dict[str, Record | None] | None] = ContextVar("remembered", default=None)


@contextmanager
def remembering(records: dict[str, Record | None]) -> Iterator[None]:
    """Read each record only once, into `records`. On an object store every reading is a request."""
    if len(records) > MOST_REMEMBERED:
        records.clear()
    token = _remembered.set(records)
    try:
        yield
    finally:
        _remembered.reset(token)


def short_hash(data: bytes) -> str:
    """As much of a raw file's hash as its path holds."""
    return sha256(data)[:20]


def hash_in(raw_path: str) -> str:
    return raw_path.split("/")[1]


def delta_path(raw_path: str) -> str:
    """Where a raw file's differences from a later version lie, once it has been shrunk."""
    return f"{DELTAS}/{raw_path.removeprefix(f'{RAW}/').replace('/', '_')}.json.gz"


def is_download(origin: str) -> bool:
    """Whether a raw file came from a service. Every other one is the user's."""
    return origin.startswith(("http://", "https://"))


class Lake(Locks):
    """Files at readable paths, each with a record of what made it under `_records`.

    A file is written before its record and counts only while the two agree, so a kill between them, or
    later damage, makes it stale and never wrong.
    """

    def __init__(self, location: str | Path) -> None:
        self.remote = "://" in str(location) and not str(location).startswith("file://")
        self.root: Path | UPath
        if self.remote:
            self.root, marker = connect(str(location))
            # An object store has no locks and cannot hold SQLite, so these stay on each machine.
            state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
            self.local = state / "rivertemp" / sha256(str(self.root).rstrip("/").encode())[:12]
        else:
            self.root = self.local = Path(str(location).removeprefix("file://")).resolve()
            marker = get_bytes(self._place(MARKER))
        self._marked = marker is not None
        try:
            found = FORMAT if marker is None else int(json.loads(marker)["format"])
        except (ValueError, TypeError, KeyError):
            raise RivertempError(
                f"{self.root / MARKER} is damaged, or does not belong to a lake; restore it, or choose "
                "another --lake"
            ) from None
        if found > FORMAT:
            raise RivertempError(
                f"the lake {self.root} has format {found}, and this rivertemp reads up to {FORMAT}: upgrade"
            )

    def file(self, path: str) -> Path | UPath:
        """Where to open a file, in a form that has no limit of length on Windows. Messages show `root`."""
        file = self.root / path
        return any_length(file) if isinstance(file, Path) else file

    def _place(self, path: str) -> str | UPath:
        return spelt(self.root, path) if isinstance(self.root, Path) else self.root / path

    def record(self, path: str) -> Record | None:
        known = _remembered.get()
        if known and path in known:
            return known[path]
        file = self._place(f"{RECORDS}/{path}.json")
        record = get_raw_record(file) if isinstance(file, str) and path.startswith(RAW) else get_record(file)
        record = record if record and record.path == path else None
        if known is not None:
            known[path] = record
        return record

    def require(self, path: str) -> Record:
        record = self.record(path)
        if record is None and path.startswith(f"{RAW}/"):
            return self._recover(path)
        if record is None:
            raise RivertempError(f"{path} is not in the lake {self.root}; run `rivertemp build`")
        return record

    def _recover(self, path: str) -> Record:
        """A raw file cannot be made again, but its path holds its hash, so its record can."""
        data = self.get(path)
        if data is None or hash_in(path) != short_hash(data):
            raise self.damaged(path)
        facts = {"name": path.rpartition("/")[2], "origin": "unknown, since its record was damaged"}
        return self.write(path, data, Provenance("raw", facts=facts))

    def intact(self, record: Record) -> bool:
        if (stat := get_stat(file := self._place(record.path))) is None:
            if not record.modified:  # a reading has failed, perhaps since a later version is damaged
                return sha256(self.get(record.path) or b"") == record.sha256
            return self.delta(record.path) is not None
        untouched = stat.st_mtime == record.modified
        return stat.st_size == record.size and (untouched or sha256(get_bytes(file) or b"") == record.sha256)

    def lost(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if not ((record := self.record(path)) and self.intact(record))]

    def read(self, path: str) -> bytes:
        """The file's bytes, checked against its record."""
        if (data := self._on_record(path)) is not None:
            return data
        with self._writing(path), remembering({}):  # a writer may have been between the file and its record
            if (data := self._on_record(path)) is not None:
                return data
            # Damage can leave the time stamp alone. Forgetting it makes the next build hash the file.
            self._note(replace(self.require(path), modified=0))
        raise self.damaged(path)

    def damaged(self, path: str) -> RivertempError:
        remedy = "build again to remake it"
        if path.startswith(RAW):
            remedy = "supply its original again, or restore it from a backup"
        elif path.split("/")[1:2] in (["issued"], ["used"], ["outlooks"]):
            remedy = "restore it from a backup"
        return RivertempError(
            f"{self.root / path} is missing or damaged: it is not the file on record; {remedy}"
        )

    def _on_record(self, path: str) -> bytes | None:
        record, data = self.require(path), self.get(path)
        return data if data is not None and sha256(data) == record.sha256 else None

    def get(self, path: str) -> bytes | None:
        """The file's bytes, unchecked. A shrunk version is put together from the later ones."""
        chain: dict[str, Delta] = {}
        while (data := get_bytes(self._place(path))) is None:
            if path in chain or (delta := self.delta(path)) is None:
                return None
            chain[path], path = delta, delta.base
        for delta in reversed(chain.values()):
            data = delta.applied_to(data)
        return data

    def read_all(self, paths: Sequence[str]) -> list[bytes]:
        """As `read`, but many versions of one raw file take one step each."""
        found, names = dict[str, bytes](), set[str]()
        for record in sorted(map(self.require, paths), key=lambda record: -record.modified):
            name = record.path.rpartition("/")[2]
            delta = self.delta(record.path) if name in names else None
            data = delta.applied_to(found[delta.base]) if delta and delta.base in found else None
            found[record.path] = data if data and sha256(data) == record.sha256 else self.read(record.path)
            names.add(name)
        return [found[path] for path in paths]

    def table(self, path: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return from_parquet(self.read(path), columns)

    def write(self, path: str, data: bytes, provenance: Provenance, sync: bool = True) -> Record:
        with self._writing(path):
            self.put(path, data, sync)
            record = Record(
                **{name: getattr(provenance, name) for name in Provenance.__dataclass_fields__},
                path=path,
                sha256=sha256(data),
                size=len(data),
                modified=self.file(path).stat().st_mtime,
                made_at=datetime.now(UTC).isoformat(timespec="seconds"),
                libraries=library_versions(),
            )
            self._note(record, sync)
        return record

    def _writing(self, path: str) -> FileLock:
        return self.lock(f"files/{sha256(path.encode())[:2]}")

    def _note(self, record: Record, sync: bool = True) -> None:
        self.put(f"{RECORDS}/{record.path}.json", to_json(record.as_dict()), sync)

    def keep(self, data: bytes, name: str, origin: str) -> Record:
        """Store a raw file byte for byte, once for all studies, at a path that holds its hash."""
        path = f"{RAW}/{short_hash(data)}/{_safe_name(name)}"
        record = self.record(path)
        # What a user gives is theirs from then on, even if the same file was downloaded before.
        given = record is not None and is_download(record.facts["origin"]) and not is_download(origin)
        if record is None or record.sha256 != sha256(data) or given:
            return self.write(path, data, Provenance("raw", facts={"name": name, "origin": origin}))
        if not self.intact(record):
            log.warning(f"the raw file {self.root / path} was damaged, and is restored from {origin}")
            self.put(path, data)
        elif not get_stat(self._place(path)):  # a shrunk version has come back, and is the newest again
            with self._writing(path):
                self.put(path, data)
                self._note(record := replace(record, modified=self.file(path).stat().st_mtime))
        return record

    def delta(self, path: str) -> Delta | None:
        """It counts only while the raw file itself is absent."""
        data = get_bytes(self._place(delta_path(path))) if path.startswith(f"{RAW}/") else None
        return Delta.from_bytes(data) if data else None

    def shrink(self, record: Record, delta: Delta) -> None:
        """Replace a raw file by a delta, once that is on the disk and has given the file's bytes back.

        The base must be whole, so that no versions depend on each other in a ring. Callers take turns.
        """
        if (base := get_bytes(self._place(delta.base))) is None:
            return
        self.put(MARKER, to_json({"format": FORMAT}))  # older code would free a base
        self.put(delta_path(record.path), delta.to_bytes())
        if (written := self.delta(record.path)) and sha256(written.applied_to(base)) == record.sha256:
            self.discard(record.path)
            with suppress(OSError):  # the folder may have the same bytes under another name
                any_length(self.local / record.path).parent.rmdir()

    def raw_files(self) -> list[str]:
        """The paths of all raw files, whole or shrunk."""
        names = (path.removeprefix(f"{DELTAS}/").removesuffix(".json.gz") for path in self.files(DELTAS))
        return sorted({*self.files(RAW), *(f"{RAW}/{name.replace('_', '/', 1)}" for name in names)})

    def is_start_of(self, raw_path: str, data: bytes) -> bool:
        """Whether `data` begins with every byte of a raw file, as it does when that file has grown."""
        record = self.record(raw_path)
        return record is not None and sha256(data[: record.size]) == record.sha256

    def outdate(self, path: str, setting: str) -> None:
        """Make a file stale, by taking one of its settings off the record."""
        with self._writing(path):
            record = self.require(path)
            self._note(replace(record, settings={**record.settings, setting: None}))

    def pinned(self, path: str) -> Any:
        """A decision that an earlier build took and later ones must keep, or None.

        Notes in the lake's own folders can be had again, so a damaged one counts as absent.
        """
        data = get_bytes(self._place(path))
        try:
            return None if data is None else json.loads(data)
        except ValueError:
            if path.startswith("_"):
                return None
            raise RivertempError(
                f"the pin {self.root / path} is damaged; restore it from a backup, or delete it to have its "
                "date chosen again"
            ) from None

    def pin(self, path: str, value: Any) -> None:
        with self._writing(path):
            if self.pinned(path) is None:
                self.put(path, to_json(value))

    def put(self, path: str, data: bytes, sync: bool = True) -> None:
        """Write atomically, with no record. Only what can be made again may do without `sync` to the disk."""
        if path != MARKER and not self._marked:
            self.put(MARKER, to_json({"format": FORMAT}))
            self._marked = True
        file = self.root / path
        if not isinstance(file, Path):
            file.fs.pipe_file(file.path, data)  # an object store's put is atomic already
            return
        write_whole(file, data, sync)
        if sync:
            sync_folders(file, self.local)

    def remove(self, path: str) -> None:
        self.discard(f"{RECORDS}/{path}.json")
        self.discard(path)
        if path.startswith(f"{RAW}/"):
            self.discard(delta_path(path))

    def discard(self, path: str) -> None:
        """Undo a `put`."""
        file = self.file(path)
        with suppress(FileNotFoundError):
            when_free(file.unlink) if isinstance(file, Path) else file.fs.rm_file(file.path)

    def discard_folder(self, folder: str) -> None:
        place = self.file(folder)
        with suppress(FileNotFoundError):
            shutil.rmtree(place) if isinstance(place, Path) else place.fs.rm(place.path, recursive=True)

    def files(self, folder: str) -> Iterator[str]:
        """The paths of the files under a folder of the lake."""
        return (path for path in self._find(folder) if not DRAFT.search(path))

    def studies(self) -> list[str]:
        """The name of each study that has files or records here."""
        tops = (top for top in (self.root, self.root / RECORDS) if top.is_dir())
        return sorted(
            {each.name for top in tops for each in top.iterdir() if each.name[0] != "_" and each.is_dir()}
        )

    def drafts(self) -> Iterator[str]:
        """What writers that were killed have left behind."""
        return filter(DRAFT.search, self._find(""))

    def _find(self, folder: str) -> list[str]:
        if isinstance(root := self.root, Path):
            local = any_length(root)
            tops = os.walk(local / folder, followlinks=True)
            inside = ((Path(top).relative_to(local), names) for top, _, names in tops)
            return sorted((top / name).as_posix() for top, names in inside for name in names)
        return sorted(name.removeprefix(root.path).lstrip("/") for name in root.fs.find((root / folder).path))


def _safe_name(name: str) -> str:
    """A file's name as every system can hold it, so that a lake can be copied to any."""
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", name)[-120:].lstrip(".") or "file"
    return f"_{safe.rstrip('.')}" if UNFIT_ON_WINDOWS.fullmatch(safe) else safe
