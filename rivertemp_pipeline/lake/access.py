"""Read one file or record, on the disk (given as text) or in an object store. A missing one is None."""

import json
import os
from functools import lru_cache
from typing import Any

from upath import UPath

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.disk import read_whole, when_free
from rivertemp_pipeline.lake.record import Record

MARKER = "format.json"
MOST_REMEMBERED = 20_000


def connect(address: str) -> tuple[UPath, bytes | None]:
    """An object store's root, and its marker."""
    # Other machines write there too, so no listing is kept. To read in parts, s3fs first asks for the size.
    options: dict[str, Any] = {"max_concurrency": 1} if address.startswith("s3") else {}
    try:
        root = UPath(address, use_listings_cache=False, **options)
        return root, get_bytes(root / MARKER)
    except ImportError:
        raise RivertempError(f"the lake {address} needs an extra: pip install '.[s3]'") from None
    except Exception as error:  # each store has errors of its own
        raise RivertempError(
            f"the lake {address} cannot be reached ({error}); check its address and your credentials"
        ) from None


def get_bytes(file: str | UPath) -> bytes | None:
    try:
        if isinstance(file, str):
            return when_free(lambda: read_whole(file))
        return bytes(file.fs.cat_file(file.path))
    except FileNotFoundError:
        return None


def get_stat(file: str | UPath) -> Any:
    try:
        return os.stat(file) if isinstance(file, str) else file.stat()  # noqa: PTH116
    except FileNotFoundError:
        return None


def get_record(file: str | UPath) -> Record | None:
    try:
        return Record.from_dict(json.loads(get_bytes(file) or b""))
    except (ValueError, TypeError, KeyError):
        return None


def get_raw_record(file: str) -> Record | None:
    """Each look at an inbox asks for thousands, which hardly ever change, so each is parsed once."""
    stat = get_stat(file)
    return (
        _record_as_at(file, stat.st_ino, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns) if stat else None
    )


@lru_cache(MOST_REMEMBERED)
def _record_as_at(file: str, *stamp: int) -> Record | None:
    return get_record(file)
