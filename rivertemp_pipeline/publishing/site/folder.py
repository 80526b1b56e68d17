"""Write the site into a folder that may hold other files, which are never replaced or deleted.

A file is the site's own if it starts with the signature of this study and this path. So no list of files can
be lost, and a copy that someone made under another name is theirs.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.disk import any_length, when_free, write_whole
from rivertemp_pipeline.publishing import feed as feeds
from rivertemp_pipeline.publishing import netcdf
from rivertemp_pipeline.publishing.feed import signature
from rivertemp_pipeline.publishing.site.pages import INDEX, STATIONS, page_path

SIGNED_WITHIN = 1024  # bytes


def require_free(folder: Path, study: str, stations: list[str]) -> None:
    """Raise if the site would replace a file that it did not write."""
    for place in (folder / STATIONS, folder, *folder.parents):
        if place.exists() and not place.is_dir():
            raise RivertempError(f"the site needs the folder {place}, which is a file; choose another folder")
    for path in (INDEX, feeds.FILE, netcdf.FILE, *map(page_path, stations)):
        if os.path.lexists(folder / path) and not _is_own(folder, study, path):
            raise RivertempError(
                f"the site would replace {folder / path}, which rivertemp did not write for the study "
                f"{study}; move that file, or give the site a folder of its own"
            )


def write_files(folder: Path, study: str, files: Mapping[str, Callable[[], bytes]]) -> None:
    """Replace each file in one step, in order, and then delete the site's own files that are not among them.

    A page holds all that it shows, so a reader never gets parts of two rounds in one.
    """
    for path, make in files.items():
        write_whole(folder / path, make(), sync=False)
    pages = (f"{STATIONS}/{file.name}" for file in (folder / STATIONS).glob("*.html"))
    for path in (netcdf.FILE, *pages):
        if path not in files and _is_own(folder, study, path):
            when_free(any_length(folder / path).unlink)


def _is_own(folder: Path, study: str, path: str) -> bool:
    file = any_length(folder / path)
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        # Without case, since Windows and macOS keep a file's first spelling when a station's id changes.
        return signature(study, path).lower().encode() in opened.read(SIGNED_WITHIN).lower()
