"""Local files, written so that a kill leaves all of one or none, and a power cut does not undo it."""

import ntpath
import os
import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rivertemp_pipeline.settings import ON_WINDOWS

Result = TypeVar("Result")

DRAFT = re.compile(r"(^|/)\.[0-9a-f]{32}\.part$")
BUSY_FOR_S = 5.0


def write_whole(file: Path, data: bytes, sync: bool) -> None:
    target = any_length(file)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as opened:
            opened.write(data)
            if sync:
                opened.flush()
                os.fsync(opened.fileno())
        when_free(lambda: draft.replace(target))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)


def when_free(action: Callable[[], Result]) -> Result:
    """Try again while a file is busy: Windows does not replace or delete one that a program has open."""
    deadline = time.monotonic() + BUSY_FOR_S
    while True:
        try:
            return action()
        except PermissionError as error:
            if not ON_WINDOWS:
                raise
            if time.monotonic() > deadline:
                reason = f"{error.strerror}; close any program that has this file open"
                raise PermissionError(error.errno, reason, error.filename) from None
        time.sleep(0.05)


def spelt(root: Path, path: str) -> str:
    """As `any_length(root / path)`, for the loops over thousands of files in which a Path costs most."""
    return extended(f"{root}/{path}") if ON_WINDOWS else f"{root}/{path}"


def read_whole(file: str) -> bytes:
    with open(file, "rb", buffering=0) as opened:  # noqa: PTH123
        return opened.readall()


def any_length(path: Path) -> Path:
    """The same path, in the form that Windows accepts beyond 260 characters."""
    return Path(extended(str(path.absolute()))) if ON_WINDOWS else path


def extended(absolute: str) -> str:
    r"""`C:\a` as `\\?\C:\a`, and `\\server\share` as `\\?\UNC\server\share`."""
    path = ntpath.normpath(absolute)  # Windows takes this form literally, so it must hold no `..` or `/`
    if path.startswith("\\\\?\\"):
        return path
    return f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"


def sync_folders(file: Path, root: Path) -> None:
    """Sync a file's folders, which puts its name on the disk. Windows cannot open a folder to do so."""
    for folder in () if ON_WINDOWS else file.parents:
        if folder.is_relative_to(root):
            opened = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(opened)
            finally:
                os.close(opened)
