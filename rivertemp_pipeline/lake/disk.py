"""Write a local file so that a kill leaves all of it or none, and a power cut does not undo it."""

import os
import re
import uuid
from pathlib import Path

DRAFT = re.compile(r"(^|/)\.[0-9a-f]{32}\.part$")


def write_whole(file: Path, data: bytes, sync: bool) -> None:
    draft = file.with_name(f".{uuid.uuid4().hex}.part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as opened:
            opened.write(data)
            if sync:
                opened.flush()
                os.fsync(opened.fileno())
        draft.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)


def sync_folders(file: Path, root: Path) -> None:
    """A file's name is on the disk only once its folder is synced, and so is each new folder's."""
    for folder in file.parents if os.name == "posix" else ():
        if folder.is_relative_to(root):
            opened = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(opened)
            finally:
                os.close(opened)
