"""Where the lake and the studies are."""

import os
from collections.abc import Sequence
from pathlib import Path

from rivertemp_pipeline.config.study_file import SUFFIXES, load_study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages.workspace import Workspace


def open_lake(location: str | Path | None = None) -> Lake:
    return Lake(location or os.environ.get("RIVERTEMP_LAKE") or "data_lake")


def open_study(study: str | Path, lake: str | Path | None = None) -> Workspace:
    return Workspace(load_study(Path(study)), open_lake(lake))


def study_files(named: Sequence[Path]) -> list[Path]:
    """The studies named, or else those in ./assets."""
    found = list(named) or sorted(path for path in Path("assets").glob("*") if path.suffix in SUFFIXES)
    if not found:
        raise RivertempError("there is no study in ./assets; name one, or start with `rivertemp init DIR`")
    return [path.resolve() for path in found]


def open_studies(files: Sequence[Path], lake: str | Path | None = None) -> list[Workspace]:
    workspaces = [open_study(file, lake) for file in files]
    names = [workspace.study.name for workspace in workspaces]
    if twins := [str(file) for file, name in zip(files, names, strict=True) if names.count(name) > 1]:
        raise RivertempError(f"each study needs a name of its own; see {' and '.join(twins)}")
    return workspaces
