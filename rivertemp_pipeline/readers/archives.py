"""ZIP and gzip files. Members are read in memory, so no name inside an archive becomes a path."""

import fnmatch
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.errors import listed

Members = Iterator[tuple[str, bytes]]
ZIP, GZIP = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b"
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
# INMET_NE_BA_A413_FEIRA DE SANTANA_01-01-2022_A_31-12-2022.CSV
_INMET_EXTRACT = re.compile(r"INMET_\w+?_\w\w_(\w\d+)_.*_(\d\d-\d\d-\d{4})_A_(\d\d)-(\d\d)-(\d{4})", re.I)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGED as error:
        raise RivertempError(f"{name} cannot be unpacked ({error}); fetch it again, or unpack it") from None


def names(data: bytes, name: str) -> list[str]:
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.namelist()


def gunzip(data: bytes, name: str) -> bytes:
    with _unpacking(name), gzip.open(io.BytesIO(data)) as stream:
        size = 0
        while block := stream.read(2**22):  # gzip states no size that can be trusted, so measure first
            size += len(block)
            limits.check_size(name, size, "unpacks to")
        return gzip.decompress(data)


def members(data: bytes, name: str, pattern: str | None = None, station: str | None = None) -> Members:
    """The name and bytes of each file that matches `pattern`; only those named for `station`, if any are."""
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if len(archive.infolist()) > limits.MAX_MEMBERS:
            raise RivertempError(f"{name} holds more than {limits.MAX_MEMBERS:,} files; unpack those needed")
        files = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
        chosen = _choose(sorted(files), name, pattern, station)
        limits.check_size(name, sum(files[path].file_size for path in chosen), "unpacks to")
        for path in chosen:
            if files[path].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{path} has an unusual compression")  # whose output zipfile cannot bound
            with archive.open(files[path]) as stream:
                yield path, stream.read(files[path].file_size)  # never more than the size that it declared


def _base(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _choose(paths: list[str], name: str, pattern: str | None, station: str | None) -> list[str]:
    chosen = [path for path in paths if not _base(path).startswith(("._", "~$"))]
    if pattern:
        glob = re.compile(fnmatch.translate(pattern), re.I)
        chosen = [p for p in chosen if pattern in (p, _base(p)) or glob.match(p) or glob.match(_base(p))]
        if not chosen:
            raise RivertempError(f"{name} holds no `member` like '{pattern}', only {listed(paths)}")
    if station:
        word = re.compile(rf"(?<![^\W_]){re.escape(station)}(?![^\W_])", re.I)
        named = [path for path in chosen if word.search(_base(path))]
        if not named and chosen and all(_INMET_EXTRACT.match(_base(path)) for path in chosen):
            cause = "INMET's yearly archives hold automatic stations only, with codes such as A413"
            raise RivertempError(f"{name} has no file for station '{station}'; {cause}")
        chosen = named or chosen
    return _latest_extracts(chosen)


def _latest_extracts(paths: list[str]) -> list[str]:
    """INMET has published two extracts of one station in one archive; the one that ends later counts."""
    latest: dict[tuple[str, ...], tuple[str, str]] = {}
    for path in paths:
        extract = _INMET_EXTRACT.match(_base(path))
        key = extract.group(1, 2) if extract else (path,)
        end = "".join(extract.group(5, 4, 3)) if extract else ""
        latest[key] = max(latest.get(key, ("", "")), (end, path))
    return [path for _, path in latest.values()]
