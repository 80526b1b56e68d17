"""ZIPs that the user has saved with a browser, for a service that refuses programs."""

import re
from collections.abc import Iterable
from pathlib import Path

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.limits import opened
from rivertemp_pipeline.sources.service import TransferError


def newest_zip(folder: Path, stem: str = ".*") -> Path | None:
    """`stem` is a pattern. A browser saves a second copy of 2022.zip as "2022 (1).zip"."""
    pattern = re.compile(rf"(?!\.){stem}( ?\(\d+\))?\.zip", re.IGNORECASE)
    found = (path for path in folder.glob("*") if pattern.fullmatch(path.name) and path.is_file())
    return max(found, key=lambda path: (path.stat().st_mtime, path.name), default=None)


def stamps(files: Iterable[Path | None]) -> dict[str, str]:
    """What changes when a file is saved again. These files are too large to hash at every look."""
    return {str(path): f"{path.stat().st_size} bytes at {path.stat().st_mtime_ns}" for path in files if path}


def read_zip(path: Path) -> bytes:
    from rivertemp_pipeline.sources.transfer import check_zip

    with opened(path) as file:
        data = file.read()
    try:
        check_zip(data)
    except TransferError as error:
        raise RivertempError(f"{path} is {error.problem.removeprefix('sent ')}; save it again") from None
    return data
