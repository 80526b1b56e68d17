"""What every source of records does: bring raw files into the lake, and read one of them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, ClassVar, Literal

import pandas as pd
from pydantic import field_validator

from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.settings import Settings, Slug, unknown


@dataclass(frozen=True)
class Site:
    """What a source may know of the station that it serves."""

    station: str
    latitude: float | None = None
    longitude: float | None = None
    timezone: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # the station table's other columns


@dataclass(frozen=True)
class RawFile:
    name: str
    path: str  # in the lake, from Lake.keep
    origin: str  # the path or address that it came from, with no secret in it


@dataclass(frozen=True)
class Collected:
    files: Sequence[RawFile]  # oldest first: where two overlap, the later one revises the earlier
    warnings: Sequence[str] = ()
    history: Sequence[RawFile] = ()  # of a LocalSource: all that it has taken, whether listed or not


class Source(Settings):
    """One entry of a station's `sources`. Its docstring describes its asset in the UI."""

    kind: str
    label: Slug | None = None  # its name in the tables; by default, its kind
    variables: tuple[str, ...] | None = None  # take only these
    credit: str = ""
    terms: str = ""

    refresh_after: ClassVar[timedelta | None] = None  # how long a download stays current
    live: ClassVar[bool] = False  # files may arrive during a build
    # Where two of its files differ: an error, the later wins, or the earlier does and the other is flagged.
    overlap: ClassVar[Literal["refuse", "revise", "flag"]] = "refuse"

    @field_validator("variables")
    @classmethod
    def _known_variables(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for name in names or ():
            if name not in VARIABLES:
                raise ValueError(unknown("variable", name, VARIABLES))
        return names

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        """What changes when there is something new to collect, found without the network."""
        return {}

    def state(self, lake: Lake, site: Site) -> Mapping[str, Any]:
        """What tells that there is something new: the fingerprint, unless the source needs the lake too."""
        return self.fingerprint(site)

    @abstractmethod
    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        """Keep the source's files in the lake and list them all. `held` is the last listing."""

    @abstractmethod
    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        """One raw file's rows for this station, in the form of `readers.reader.read_file`."""
