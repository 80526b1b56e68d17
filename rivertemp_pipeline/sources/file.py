"""Files on the user's own disk."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers.limits import opened
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.sources.history import matching, merged
from rivertemp_pipeline.sources.local import LocalSource
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site


class FileSource(LocalSource):
    """Files of your own, copied into the lake byte for byte."""

    kind: str = "file"
    optional: bool = False  # the station builds without it
    accumulate: bool = Field(False, exclude_if=lambda on: not on)  # read its earlier versions too

    @property
    def accumulates(self) -> bool:
        return self.accumulate

    @property
    def overlap(self) -> Literal["refuse", "revise"]:  # type: ignore[override]
        return "revise" if self.accumulate else "refuse"

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        return {str(path): _digest(path) for path in self._files(site, self.optional or self.accumulate)}

    def collect(
        self, lake: Lake, site: Site, held: Sequence[RawFile], history: Sequence[RawFile] = ()
    ) -> Collected:
        files, earlier = [], list(history or held)
        for path in self._files(site, self.optional or (self.accumulate and bool(earlier))):
            data = path.read_bytes()
            files.append(RawFile(path.name, lake.keep(data, path.name, str(path)).path, str(path)))
            starts = [old for old in earlier if old.name == path.name and lake.is_start_of(old.path, data)]
            # A file that has grown stands in for its earlier versions, but only if it can be read.
            if set(starts) <= {files[-1]} or not self.why_unreadable(data, path.name, site):
                earlier = [old for old in earlier if old not in starts]
        versions = merged(reversed(files), earlier)
        older = versions[len(merged(files)) :]
        if not self.accumulate:
            return Collected(
                files, self._lost_days(lake, site, set(held or history[:1]), older, files), versions
            )
        warnings = [] if files or self.optional else [f"{self._wanted(site)} is missing"]
        for file, data in zip(older, lake.read_all([file.path for file in older]), strict=True):
            if reason := self.why_unreadable(data, file.name, site):
                warnings.append(
                    f"an earlier version of {file.name} is skipped: {reason}. To use its days, run "
                    f"`rivertemp recover {file.path} COPY`, correct the copy and list it as another source. "
                    f"To end this warning, run `rivertemp gc --delete {file.path}`"
                )
            else:
                files.insert(0, file)
        return Collected(files, warnings, versions)

    def _lost_days(
        self, lake: Lake, site: Site, held: set[RawFile], older: Sequence[RawFile], files: Sequence[RawFile]
    ) -> list[str]:
        """A warning, if the files that were replaced or removed had days that the present ones lack."""
        lost = self._days(lake, site, [file for file in older if file in held])
        if lost is None:  # the last version could not be read, so the one before it counts
            lost = next(filter(None, (self._days(lake, site, [file]) for file in older)), None)
        present = self._days(lake, site, files) if lost else None
        if lost is None or present is None or not (lost := lost - present):
            return []
        return [
            f"{self._wanted(site)} no longer has {len(lost):,} day(s) that it had before, between "
            f"{min(lost):%Y-%m-%d} and {max(lost):%Y-%m-%d}, so they are not used. The lake keeps the "
            "earlier version: to use its days too, add `accumulate: true` to the source"
        ]

    def _days(self, lake: Lake, site: Site, files: Iterable[RawFile]) -> set[pd.Timestamp] | None:
        """The local days on which the files have a value, or None if one of them cannot be read."""
        days: set[pd.Timestamp] = set()
        for file in files:
            try:
                rows = self.read(lake.read(file.path), file.name, site)
            except RivertempError:
                return None
            rows = rows[rows.filter(self.variables or list(VARIABLES)).notna().any(axis=1)]
            if "time" in rows and len(rows):
                clock = rows["time"].dt.tz_convert(site.timezone or rows.attrs.get("timezone") or "UTC")
                days.update(clock.dt.tz_localize(None).dt.floor("D").dropna().unique())
            if "date" in rows:
                days.update(rows["date"].dropna().unique())
        return days

    def _wanted(self, site: Site) -> str:
        return str(self.path).replace("{station}", site.station)

    def _files(self, site: Site, optional: bool) -> list[Path]:
        # Excel keeps ~$NAME beside a workbook while it is open.
        found = matching(self._wanted(site))
        files = [path for path in found if path.is_file() and not path.name.startswith("~$")]
        if not files and not optional:
            wanted = Path(self._wanted(site))
            beside = [path.name for path in matching(str(wanted.parent / "*")) if path.is_file()]
            if "{station}" not in str(self.path) and (
                close := get_close_matches(wanted.name, beside, 1, 0.85)
            ):
                raise RivertempError(f"{wanted} is missing; did you mean {close[0]}?")
            raise RivertempError(
                f"{self._wanted(site)} is missing. Supply it as a table with a row per day and the columns "
                "date, water_temp_c, air_temp_c and, if it was measured, discharge_m3s; or name your own "
                "file, such as a workbook, in the station's `sources`"
            )
        return files


def _digest(path: Path) -> str:
    with opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
