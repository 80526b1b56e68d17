"""The lake's one reader and writer."""

import io
import json
import logging
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, ReadWriteLock
from upath import UPath

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Provenance, Record, sha256, to_json
from rivertemp_pipeline.lake.versions import library_versions

FORMAT = 1
# A study's name cannot start with "_", so the lake's own folders never clash with one.
RAW, RECORDS, OBJECTS = "_raw", "_records", "_objects"

log = logging.getLogger("rivertemp")


class Lake:
    """Files at readable paths, each with a record of what made it under `_records`.

    A file is written before its record and counts only while the two agree, so a kill between them, or
    later damage, makes it stale and never wrong.
    """

    def __init__(self, location: str | Path) -> None:
        self.root: Path | UPath = UPath(location) if "://" in str(location) else Path(location).resolve()
        marker = self.root / "format.json"
        found = json.loads(marker.read_bytes())["format"] if marker.exists() else FORMAT
        if found > FORMAT:
            raise RivertempError(
                f"the lake {self.root} has format {found}, and this rivertemp reads up to {FORMAT}: upgrade"
            )

    def record(self, path: str) -> Record | None:
        try:
            return Record.from_dict(json.loads((self.root / RECORDS / f"{path}.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def require(self, path: str) -> Record:
        record = self.record(path)
        if record is None:
            raise RivertempError(f"{path} is not in the lake {self.root}; run `rivertemp build`")
        return record

    def intact(self, record: Record) -> bool:
        file = self.root / record.path
        try:
            stat = file.stat()
        except FileNotFoundError:
            return False
        untouched = stat.st_mtime == record.modified
        return stat.st_size == record.size and (untouched or sha256(file.read_bytes()) == record.sha256)

    def read(self, path: str) -> bytes:
        """The file's bytes, checked against its record."""
        record, file = self.require(path), self.root / path
        data = file.read_bytes() if file.exists() else None
        if data is None or sha256(data) != record.sha256:
            # Damage can leave the time stamp alone. Forgetting it makes the next build hash the file.
            self._note(replace(record, modified=0))
            remedy = "restore it from a backup" if path.startswith(RAW) else "build again to remake it"
            raise RivertempError(f"{file} is missing or damaged: it is not the file on record; {remedy}")
        return data

    def table(self, path: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.read(path)), columns=list(columns) if columns else None)

    def write(self, path: str, data: bytes, provenance: Provenance) -> Record:
        self.put(path, data)
        record = Record(
            **{name: getattr(provenance, name) for name in Provenance.__dataclass_fields__},
            path=path,
            sha256=sha256(data),
            size=len(data),
            modified=(self.root / path).stat().st_mtime,
            made_at=datetime.now(UTC).isoformat(timespec="seconds"),
            libraries=library_versions(),
        )
        self._note(record)
        return record

    def _note(self, record: Record) -> None:
        self.put(f"{RECORDS}/{record.path}.json", to_json(record.as_dict()))

    def keep(self, data: bytes, name: str, origin: str) -> Record:
        """Store a raw file byte for byte, once for all studies, at a path that holds its hash."""
        path = (
            f"{RAW}/{sha256(data)[:20]}/{re.sub(r'[^A-Za-z0-9._-]', '_', name)[-120:].lstrip('.') or 'file'}"
        )
        record = self.record(path)
        if record is None:
            return self.write(path, data, Provenance("raw", facts={"name": name, "origin": origin}))
        if not self.intact(record):
            log.warning(f"the raw file {self.root / path} was damaged, and is restored from {origin}")
            self.put(path, data)
        return record

    def pinned(self, path: str) -> Any:
        """A decision that an earlier build took and later ones must keep, or None."""
        file = self.root / path
        return json.loads(file.read_bytes()) if file.exists() else None

    def pin(self, path: str, value: Any) -> None:
        if self.pinned(path) is None:
            self.put(path, to_json(value))

    def put(self, path: str, data: bytes) -> None:
        """Write atomically, with no record: for the lake's own bookkeeping."""
        if path != "format.json" and not (self.root / "format.json").exists():
            self.put("format.json", to_json({"format": FORMAT}))
        file = self.root / path
        if not isinstance(file, Path):
            file.write_bytes(data)  # an object store's put is atomic already
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{uuid.uuid4().hex}.part")
        try:
            draft.write_bytes(data)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, path: str) -> None:
        (self.root / RECORDS / f"{path}.json").unlink(missing_ok=True)
        (self.root / path).unlink(missing_ok=True)

    def lock(self, name: str) -> FileLock:
        return FileLock(self._lock_file(name))

    def in_use(self) -> AbstractContextManager[object]:
        """Held by any number of writers, so that `rivertemp gc` frees nothing that one is about to name."""
        return ReadWriteLock(self._lock_file("in-use"), is_singleton=False).read_lock()

    def alone(self) -> AbstractContextManager[object]:
        """Raises filelock's Timeout while the lake is in use."""
        return ReadWriteLock(self._lock_file("in-use"), is_singleton=False).write_lock(timeout=5)

    def _lock_file(self, name: str) -> Path:
        # An object store has no locks, so those of a remote lake hold only on one machine.
        home = self.root if isinstance(self.root, Path) else Path.cwd()
        (home / "_locks").mkdir(parents=True, exist_ok=True)
        return home / "_locks" / f"{name}.lock"

    def files(self, folder: str) -> Iterator[str]:
        """The paths of the files under a folder of the lake."""
        for file in sorted((self.root / folder).rglob("*"), key=str):
            if file.is_file():
                yield file.as_posix().removeprefix(self.root.as_posix()).lstrip("/")
