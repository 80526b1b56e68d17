"""A folder that loggers' files are dropped into. Nothing in it is ever moved, changed or deleted."""

import re
import time
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers.limits import check_size
from rivertemp_pipeline.settings import StudyPath
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.table import TableSource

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


class InboxSource(TableSource):
    """The logs in the station's inbox, copied into the lake byte for byte once they stop growing."""

    kind: str = "inbox"
    path: StudyPath  # may hold {station}
    ignore: tuple[str, ...] = ()  # patterns of names to leave out, even if they were taken before
    settle_s: float = Field(2.0, ge=0, le=600)  # how long a file must stay as it is
    quiet_after_h: float | None = Field(48.0, gt=0)  # the UI warns when the newest reading is older

    overlap = "flag"
    live = True

    def folder(self, site: Site) -> Path:
        return Path(str(self.path).replace("{station}", site.station))

    def stamps(self, site: Site) -> dict[str, Stamp]:
        """The files in the inbox and its subfolders, without opening any."""
        folder, found = self.folder(site), {}
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            try:
                if path.is_file() and not self._ignores(name):
                    stat = path.stat()
                    found[name] = Stamp(stat.st_size, stat.st_mtime, stat.st_mode)
            except FileNotFoundError:  # renamed since it was listed
                continue
        return found

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        stamps = self.stamps(site)
        return {"count": len(stamps), "stamps": sha256(ascii(stamps).encode())}

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        folder = self.folder(site)
        versions: dict[str, list[RawFile]] = {}  # the names in order of arrival, each with its newest first
        known = {}
        for file in (file for file in held if not self._ignores(file.name)):
            versions.setdefault(file.name, []).append(file)
            known[lake.require(file.path).sha256] = file
        warnings = [] if folder.is_dir() else [f"the inbox {folder} does not exist yet"]
        for found, stamp in self._settled(site).items():
            name = found.encode(errors="replace").decode()
            try:
                check_size(name, stamp.size)
                data = (folder / found).read_bytes()
            except (RivertempError, OSError) as error:
                warnings.append(f"{name} is set aside: {getattr(error, 'strerror', error)}")
                continue
            if len(data) != stamp.size:
                continue
            if first := known.get(digest := sha256(data)):
                lake.keep(data, first.name, first.origin)  # restores the lake's copy, if that is damaged
            else:
                file = RawFile(name, lake.keep(data, name, str(folder / name)).path, str(folder / name))
                if reason := self._why_unreadable(data, name, site):
                    warnings.append(f"{name} is set aside: {reason}")
                    continue
                older = [old for old in versions.get(name, []) if not data.startswith(lake.read(old.path))]
                versions[name], known[digest] = [file, *older], file
            if len(whole_lines(data)) < len(data):
                warnings.append(f"the last line of {name} may be half written, and waits for its line break")
        return Collected([file for files in versions.values() for file in files], warnings)

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        rows = super().read(whole_lines(data), name, site)
        # A logger's clock starts again in 2000 whenever it loses power. A true log comes there from 1999.
        if "time" not in rows or rows["time"].between("1999-01-01T00Z", "1999-12-30T00Z").any():
            return rows
        if (unset := rows["time"].between("1999-12-31T00Z", "2001-01-01T00Z")).any():
            faults = rows["fault"] if "fault" in rows else pd.Series(None, rows.index, "str")
            rows["fault"] = faults.mask(unset & faults.isna(), "clock_unset")
        return rows

    def _why_unreadable(self, data: bytes, name: str, site: Site) -> str | None:
        try:
            self.read(data, name, site)
        except Exception as error:  # whatever a stray file does to a reader, the other files go on
            return str(error) if isinstance(error, RivertempError) else f"it could not be read ({error!r})"
        return None

    def _ignores(self, name: str) -> bool:
        parts = (name.lower(), *name.lower().split("/"))
        return any(
            fnmatchcase(part, pattern.lower()) for part in parts for pattern in (*NOT_LOGS, *self.ignore)
        )

    def _settled(self, site: Site) -> dict[str, Stamp]:
        """The files that have stopped growing. It waits for those that have only just arrived."""
        before, now = self.stamps(site), time.time()
        youngest = min((abs(now - stamp.modified) for stamp in before.values()), default=self.settle_s)
        if youngest >= self.settle_s:
            return before
        time.sleep(self.settle_s - youngest)
        return {name: stamp for name, stamp in self.stamps(site).items() if before.get(name) == stamp}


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
