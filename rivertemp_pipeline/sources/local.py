"""The base of the sources on the user's own disk, whose earlier files the lake remembers."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.settings import StudyPath, as_list
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.table import TableSource


class LocalSource(TableSource):
    """A source whose history belongs to its path, whatever its label, station or study is called."""

    path: StudyPath  # may hold {station}
    # Earlier paths, whose history it reads too.
    moved_from: Annotated[tuple[StudyPath, ...], BeforeValidator(as_list)] = Field(
        (), exclude_if=lambda paths: not paths
    )
    _study_folder: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _remember_the_study_folder(self, info: ValidationInfo) -> Self:
        self._study_folder = (info.context or {}).get("folder", self._study_folder)
        return self

    @property
    def study_folder(self) -> Path | None:
        return self._study_folder

    @property
    def accumulates(self) -> bool:
        """Whether it reads files that are no longer at its path."""
        return True

    def paths(self, site: Site) -> list[str]:
        """Its path at this station, and then those that it moved from."""
        return [station_path(str(path), site.station) for path in (self.path, *self.moved_from)]

    @abstractmethod
    def collect(
        self, lake: Lake, site: Site, held: Sequence[RawFile], history: Sequence[RawFile] = ()
    ) -> Collected:
        """Keep the files at its path. `history` has all that were taken from there, preferred ones first."""

    def why_unreadable(self, data: bytes, name: str, site: Site) -> str | None:
        try:
            self.read(data, name, site)
        except Exception as error:  # whatever a stray file does to a reader, the other files go on
            return str(error) if isinstance(error, RivertempError) else f"it could not be read ({error!r})"
        return None


def station_path(path: str, station: str) -> str:
    """The one spelling of a source's path at a station. A lake may also name paths of another system."""
    path = path.replace("{station}", station)
    return (os.path.realpath(path) if Path(path).is_absolute() else path).replace("\\", "/")
