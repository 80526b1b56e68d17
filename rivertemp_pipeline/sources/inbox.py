"""A folder that loggers' files are dropped into. Nothing in it is ever moved, changed or deleted."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatch, translate
from functools import cache, lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.access import MOST_REMEMBERED
from rivertemp_pipeline.lake.disk import read_whole
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.lake.store import Lake, hash_in, short_hash
from rivertemp_pipeline.readers.limits import check_size
from rivertemp_pipeline.sources.local import LocalSource
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site

# Hidden files, transfers under way, and what editors and file managers leave behind.
NOT_LOGS = (
    ".*",
    "~$*",
    "*~",
    "*.part",
    "*.partial",
    "*.filepart",
    "*.tmp",
    "*.crdownload",
    "thumbs.db",
    "desktop.ini",
)
NOT_TEXT = (b"PK\x03\x04", b"PAR1", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")  # ZIP and xlsx, Parquet, gzip, xls


class Stamp(NamedTuple):
    size: int
    modified: float
    mode: int  # a file that could not be opened is tried again once its permissions change
    changed: int  # POSIX's ctime: a copy that keeps the size and the time stamp still changes it


class InboxSource(LocalSource):
    """The logs in the station's inbox, copied into the lake byte for byte once they stop growing."""

    kind: str = "inbox"
    ignore: tuple[str, ...] = ()  # patterns of names to leave out, even if they were taken before
    settle_s: float = Field(2.0, ge=0, le=600)  # how long a file must stay as it is
    quiet_after_h: float | None = Field(48.0, gt=0)  # the UI warns when the newest reading is older

    overlap = "flag"
    live = True

    def folder(self, site: Site) -> Path:
        return Path(str(self.path).replace("{station}", site.station))

    def stamps(self, site: Site) -> dict[str, Stamp]:
        """The files in the inbox and its subfolders, without opening any."""
        folder, found, ignored = self.folder(site), {}, _ignored(self.ignore)
        for parent, _, names in os.walk(folder):
            inside = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
            for name in (name for name in names if not ignored(inside + name)):
                try:
                    stat = os.stat(f"{parent}/{name}")  # noqa: PTH116
                except OSError:  # renamed since it was listed, or a broken link
                    continue
                if S_ISREG(stat.st_mode):
                    found[inside + name] = Stamp(stat.st_size, stat.st_mtime, stat.st_mode, stat.st_ctime_ns)
        return {name: found[name] for name in sorted(found, key=lambda name: name.replace("/", "\0"))}

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        stamps = self.stamps(site)
        numbers = np.array([(s.size, s.modified * 1e6, s.mode, s.changed) for s in stamps.values()], np.int64)
        return {"count": len(stamps), "stamps": sha256(ascii(list(stamps)).encode() + numbers.tobytes())}

    def collect(
        self, lake: Lake, site: Site, held: Sequence[RawFile], history: Sequence[RawFile] = ()
    ) -> Collected:
        folder, history = self.folder(site), history or held
        versions: dict[str, list[RawFile]] = {}  # the names in order of arrival, each with its newest first
        for file in history:
            versions.setdefault(file.name, []).append(file)
        known = {hash_in(file.path): file for file in history if not self._withdraws(file)}
        warnings = [] if folder.is_dir() else [f"the inbox {folder} does not exist yet"]
        readable = set(held)
        for name, data in self.contents(site, warnings):
            if (digest := short_hash(data)) in known:
                file = known[digest]
                lake.keep(data, file.name, file.origin)  # restores the lake's copy, if that is damaged
                if file.name == name:  # it may be an earlier version that has come back
                    versions[name] = [file, *(old for old in versions[name] if old != file)]
            else:
                file = RawFile(name, lake.keep(data, name, str(folder / name)).path, str(folder / name))
                if reason := self.why_unreadable(data, name, site):
                    warnings.append(f"{name} is skipped: {reason}")
                    continue
                older = [old for old in versions.get(name, []) if not lake.is_start_of(old.path, data)]
                versions[name], known[digest] = [file, *older], file
                readable.add(file)
            if len(whole_lines(data)) < len(data):
                warnings.append(
                    f"the last line of {name} may be half written, so it is not read until it ends with a "
                    "line break"
                )
        history, listed = [file for files in versions.values() for file in files], []
        for file in (file for file in history if not self._withdraws(file)):
            # Another station may have taken it, or this one with other settings.
            if file not in readable and (
                reason := self.why_unreadable(lake.read(file.path), file.name, site)
            ):
                warnings.append(f"{file.name} is skipped: {reason}")
            else:
                listed.append(file)
        return Collected(listed, warnings, history)

    def contents(self, site: Site, warnings: list[str]) -> Iterator[tuple[str, bytes]]:
        """The name and bytes of each settled file. For one that cannot be opened, it adds a warning."""
        folder = self.folder(site)
        for found, stamp in self._settled(site).items():
            name = found.encode(errors="replace").decode()
            try:
                check_size(name, stamp.size)
                data = read_whole(f"{folder}/{found}")
            except (RivertempError, OSError) as error:
                warnings.append(f"{name} is skipped: {getattr(error, 'strerror', error)}")
                continue
            if len(data) == stamp.size:
                yield name, data

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        rows = super().read(whole_lines(data), name, site)
        # A logger's clock starts again in 2000 whenever it loses power. A true log comes there from 1999.
        if "time" not in rows or rows["time"].between("1999-01-01T00Z", "1999-12-30T00Z").any():
            return rows
        if (unset := rows["time"].between("1999-12-31T00Z", "2001-01-01T00Z")).any():
            faults = rows["fault"] if "fault" in rows else pd.Series(None, rows.index, "str")
            rows["fault"] = faults.mask(unset & faults.isna(), "clock_unset")
        return rows

    def _withdraws(self, file: RawFile) -> bool:
        """Whether `ignore` matches a file that was taken: by its name, or by the whole path it came from."""
        whole = (Path(pattern).as_posix() for pattern in self.ignore if Path(pattern).is_absolute())
        by_name = _ignored(self.ignore)(file.name)
        return by_name or any(fnmatch(Path(file.origin).as_posix(), each) for each in whole)

    def _settled(self, site: Site) -> dict[str, Stamp]:
        """The files that have stopped growing. It waits for those that have only just arrived."""
        before, now = self.stamps(site), time.time()
        youngest = min((abs(now - stamp.modified) for stamp in before.values()), default=self.settle_s)
        if youngest >= self.settle_s:
            return before
        time.sleep(self.settle_s - youngest)
        return {name: stamp for name, stamp in self.stamps(site).items() if before.get(name) == stamp}


@cache
def _ignored(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test of whether a name, or any of its folders, matches one of these patterns or of NOT_LOGS."""
    match = re.compile("|".join(translate(pattern.lower()) for pattern in (*NOT_LOGS, *patterns))).match
    return lru_cache(MOST_REMEMBERED)(lambda name: any(map(match, (name.lower(), *name.lower().split("/")))))


def whole_lines(data: bytes) -> bytes:
    """The file without a last line that may have been cut, as 12.5 is from 12.56.

    A line with no line break is whole if it is spelt like a line above it, and like the start of none.
    """
    if data.startswith(NOT_TEXT) or data.endswith((b"\n", b"\r")):
        return data
    tail = data[-65_536:].translate(bytes.maketrans(b"123456789", b"000000000"))
    *above, last = re.split(rb"[\r\n]\x00?", tail)  # the zero byte is UTF-16's
    whole = last in above and not any(line.startswith(last) and line != last for line in above)
    return data if whole or not above or b"0" not in last else data[: -len(last)]
