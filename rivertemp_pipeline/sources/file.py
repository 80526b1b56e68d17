"""Files on the user's own disk."""

import glob
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers.limits import opened
from rivertemp_pipeline.settings import StudyPath
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.table import TableSource


class FileSource(TableSource):
    """Files of your own, copied into the lake byte for byte."""

    kind: str = "file"
    path: StudyPath  # may hold {station}, and wildcards
    optional: bool = False  # the station builds without it

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        return {str(path): _digest(path) for path in self._files(site)}

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        kept = {path: lake.keep(path.read_bytes(), path.name, str(path)) for path in self._files(site)}
        return Collected([RawFile(path.name, record.path, str(path)) for path, record in kept.items()])

    def _files(self, site: Site) -> list[Path]:
        wanted = Path(str(self.path).replace("{station}", site.station))
        # The study's own folder may have brackets in its name, so only * is a wildcard.
        pattern = glob.escape(str(wanted)).replace("[*]", "*")
        found = map(Path, sorted(glob.glob(pattern)))  # noqa: PTH207
        # Excel keeps ~$NAME beside a workbook while it is open.
        files = [path for path in found if path.is_file() and not path.name.startswith("~$")]
        if not files and not self.optional:
            raise RivertempError(
                f"{wanted} is missing. Supply it as a table with a row per day and the columns date, "
                "water_temp_c, air_temp_c and, if it was measured, discharge_m3s; or name your own file, "
                "such as a workbook, in the station's `sources`"
            )
        return files


def _digest(path: Path) -> str:
    with opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
