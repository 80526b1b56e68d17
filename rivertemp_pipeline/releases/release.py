"""Open a release, in a lake or in an archive, and read its frozen files."""

import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from rivertemp_pipeline.config.study_file import study_name
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.disk import when_free
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import Record, sha256
from rivertemp_pipeline.lake.store import OBJECTS, RAW, Lake
from rivertemp_pipeline.locations import open_lake
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.manifest import Manifest
from rivertemp_pipeline.settings import unknown

MANIFEST, SEAL, REPORT = "datapackage.json", "datapackage.sha256", "report.html"
UNFINISHED = "unfinished"  # while a folder has this file, it holds no release
LARGEST_MEMBER_BYTES = 2 * 2**30
PACKERS_OWN = re.compile(r"/$|^__MACOSX/(.*/)?\._|(^|/)\.DS_Store$")  # folders, and what macOS adds to a ZIP


def release_folder(study: str, tag: str) -> str:
    return f"{study}/releases/{tag}"


def tags(lake: Lake, study: str) -> list[str]:
    """A release that has lost a file still counts, so that it fails its audit and its tag stays taken."""
    files = {(file.parent.name, file.name) for file in (lake.root / study / "releases").glob("*/*")}
    begun = {tag for tag, name in files if name in (MANIFEST, SEAL, REPORT)}
    return sorted(tag for tag in begun if (tag, UNFINISHED) not in files)


def frozen_path(study: str, tag: str, record: Record) -> str:
    """Raw files never change, so they stay put. The report is there to be opened; the rest go by hash."""
    if record.path.startswith(f"{RAW}/"):
        return record.path
    if record.stage == "report":
        return f"{release_folder(study, tag)}/{REPORT}"
    return f"{OBJECTS}/{record.sha256[:2]}/{record.sha256}{Path(record.path).suffix}"


class Release(ABC):
    def __init__(self) -> None:
        descriptor, seal = self._bytes(self._own(MANIFEST)), self._bytes(self._own(SEAL))
        if descriptor is None or seal != self.seal(descriptor):
            raise RivertempError(
                f"{self._shown(self._own(MANIFEST))} "
                + ("is missing" if descriptor is None else f"does not match {SEAL} beside it")
                + ", so no number of the release can be trusted; restore both files, or withdraw the release"
            )
        self.descriptor = descriptor
        try:
            self.manifest = Manifest.from_bytes(self.descriptor)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise RivertempError(f"{self._shown(self._own(MANIFEST))} is not a rivertemp release") from None

    @staticmethod
    def seal(descriptor: bytes) -> bytes:
        return f"{sha256(descriptor)}  {MANIFEST}\n".encode()

    @property
    def hash(self) -> str:
        """What to cite: it pins the manifest, which pins every file."""
        return sha256(self.descriptor)

    @abstractmethod
    def _own(self, name: str) -> str:
        """Where the manifest or its seal lies."""

    @abstractmethod
    def _stored(self, path: str) -> str:
        """Where a frozen file lies."""

    @abstractmethod
    def _shown(self, stored: str) -> str: ...

    @abstractmethod
    def _bytes(self, stored: str) -> bytes | None: ...

    def additions(self) -> list[str]:
        """The files that came with the release and are no part of it."""
        return []

    def location(self, path: str) -> str:
        return self._shown(self._stored(path))

    def unverified(self, path: str) -> bytes | None:
        return self._bytes(self._stored(path))

    def read(self, path: str) -> bytes:
        data = self.unverified(path)
        if data is None or sha256(data) != self.manifest.files[path].sha256:
            raise RivertempError(
                f"{path} {'is missing' if data is None else 'has changed'}: {self.location(path)}"
            )
        return data

    def damaged(self, paths: Iterable[str]) -> dict[str, str]:
        """What is wrong with each of these files that does not match its hash."""
        found = {}
        for path in paths:
            try:
                self.read(path)
            except RivertempError as error:
                found[path] = str(error)
        return found

    def frame(self, path: str) -> pd.DataFrame:
        return from_parquet(self.read(path))

    def numbers(self, path: str) -> pd.Series:
        """The numbers of one published table, by id."""
        return numbers.numbers(self.manifest.tables[path], self.frame(path))

    def values(self, path: str, ids: Iterable[str]) -> dict[Any, float]:
        """The numbers in the rows of these ids. Naming all of a large table's takes far more memory."""
        table, rows = self.manifest.tables[path], self.frame(path)
        wanted = numbers.row_ids(table, rows).isin({number.rpartition("/")[0] for number in ids})
        return numbers.numbers(table, rows[wanted]).to_dict()

    def table_path(self, name: str) -> str:
        paths = self.manifest.table_paths
        if name not in paths:
            raise RivertempError(unknown("published table", name, paths))
        return paths[name]

    def page(self) -> str:
        """The report as it stands, changed or not."""
        return (self.unverified(self.manifest.report) or b"").decode(errors="replace")

    def printed_numbers(self) -> list[tuple[str, str]]:
        return numbers.report_numbers(self.page())


class LakeRelease(Release):
    def __init__(self, lake: Lake, study: str, tag: str, unfinished: bool = False) -> None:
        known = [tag] if unfinished else tags(lake, study)
        if not known:
            raise RivertempError(f"{study} has no release in {lake.root}; make one with `rivertemp publish`")
        if tag not in known:
            raise RivertempError(unknown("release", tag, known))
        self.lake, self.study, self.tag = lake, study, tag
        super().__init__()
        if (self.manifest.name, self.manifest.tag) != (study, tag):
            raise RivertempError(
                f"{self._shown(release_folder(study, tag))} holds the release {self.manifest.name} "
                f"{self.manifest.tag}: it was renamed or copied over; put it back"
            )

    def _own(self, name: str) -> str:
        return f"{release_folder(self.study, self.tag)}/{name}"

    def _stored(self, path: str) -> str:
        return frozen_path(self.study, self.tag, self.manifest.files[path])

    def _shown(self, stored: str) -> str:
        return str(self.lake.root / stored)

    def _bytes(self, stored: str) -> bytes | None:
        return self.lake.get(stored)


class ArchivedRelease(Release):
    """Nothing is unpacked: members are read in place."""

    def __init__(self, file: Path) -> None:
        if not zipfile.is_zipfile(file):
            raise RivertempError(f"{file} is missing, or is not an archive from `rivertemp archive`")
        self.file = file.resolve()
        super().__init__()

    def additions(self) -> list[str]:
        """A second member of one name counts too, since another program may unpack that one."""
        names = Counter(_opened(self.file, self.file.stat().st_mtime_ns).namelist())
        others = names - Counter([MANIFEST, SEAL, *self.manifest.files])
        return sorted(name for name in others if not PACKERS_OWN.search(name))

    def _own(self, name: str) -> str:
        return name

    def _stored(self, path: str) -> str:
        return path

    def _shown(self, stored: str) -> str:
        return f"{stored} in {self.file}"

    def _bytes(self, stored: str) -> bytes | None:
        try:
            archive = _opened(self.file, self.file.stat().st_mtime_ns)
            if archive.getinfo(stored).file_size > LARGEST_MEMBER_BYTES:
                raise RivertempError(f"{self._shown(stored)} unpacks to more than the limit of 2 GiB")
            return archive.read(stored)
        except (KeyError, zipfile.BadZipFile, zlib.error, EOFError):
            return None


@lru_cache(maxsize=2)
def _opened(file: Path, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(file)


def open_release(study: Path, tag: str, lake: str | Path | None = None) -> LakeRelease:
    """Only the study's name is read from its file, so a release opens whatever became of the rest.

    The name itself will do in place of the file.
    """
    is_name = str(study) == study.stem and not study.is_file()
    return LakeRelease(open_lake(lake), study.name if is_name else study_name(study), tag)


def write_archive(release: Release, file: Path) -> None:
    """One ZIP that is a Frictionless data package, with each file at its readable path."""
    if file.exists():
        raise RivertempError(f"{file} exists already; name another file")
    draft = file.with_name(f".{file.name}.part")
    try:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(MANIFEST, release.descriptor)
            archive.writestr(SEAL, release.seal(release.descriptor))
            for path in release.manifest.files:
                archive.writestr(path, release.read(path))
        when_free(lambda: draft.replace(file))
    finally:
        draft.unlink(missing_ok=True)
