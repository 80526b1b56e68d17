"""Reuse the rows of files that an earlier build has parsed, so that one new log does not cost thousands.

The cache is never needed: if it is missing or damaged, the files are parsed again. An audit works in a
scratch lake, so it does not see this one's.
"""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from rivertemp_pipeline.cleaning.files import File, Files
from rivertemp_pipeline.engine.code_versions import code_version
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import sha256, to_json
from rivertemp_pipeline.lake.store import CACHE, Lake
from rivertemp_pipeline.lake.versions import library_versions
from rivertemp_pipeline.sources.protocol import Site, Source

FEWEST_FILES = 20  # fewer are quick to parse


def parse_files(
    lake: Lake, listing: str, source: Source, site: Site, raw: Sequence[tuple[str, bytes]]
) -> Files:
    """The rows of these files, given by name and content, as a built-in source reads them."""
    if len(raw) < FEWEST_FILES:
        return Files.of([(name, source.read(data, name, site)) for name, data in raw])
    code = code_version(type(source), parse_files).logic
    reading = sha256(to_json([source, asdict(site), code, library_versions()]))
    path, keys = cache_path(listing), [f"{sha256(data)[:32]} {name}" for name, data in raw]
    known, held = _load(lake, path, reading)
    cached = set(known)
    new = {key: file for key, file in zip(keys, raw, strict=True) if key not in cached}
    parsed = Files.of([(name, source.read(data, name, site)) for name, data in new.values()])
    files, number = held.followed_by(parsed), {key: n for n, key in enumerate([*known, *new])}
    # The versions of one file repeat its rows, so keeping them would outgrow the data.
    versions = Counter(name for name, _ in raw)
    single = [key for key, (name, _) in zip(keys, raw, strict=True) if versions[name] == 1]
    if single != known:
        _save(lake, path, reading, single, files.take([number[key] for key in single]))
    return files.take([number[key] for key in keys])


def cache_path(listing: str) -> str:
    return f"{CACHE}/{listing.removesuffix('.parquet')}.bin"


def _save(lake: Lake, path: str, reading: str, keys: Sequence[str], files: Files) -> None:
    """A seal, a line of text on the files, and their rows as Parquet."""
    about = json.dumps([keys, [vars(file) for file in files.each]]).encode()
    rows = files.rows.to_parquet(index=False, compression="zstd")
    data = zlib.compress(about + b"\n" + rows, level=1)
    lake.put(path, _seal(reading, data) + data, sync=False)


def _load(lake: Lake, path: str, reading: str) -> tuple[list[str], Files]:
    """Nothing, unless the cache is undamaged and was made by the same `reading`."""
    seal, _, data = (lake.get(path) or b"").partition(b"\n")
    if seal + b"\n" != _seal(reading, data):
        return [], Files.of([])
    about, _, rows = zlib.decompress(data).partition(b"\n")
    keys, each = json.loads(about)
    return keys, Files([File(**file) for file in each], from_parquet(rows))


def _seal(reading: str, data: bytes) -> bytes:
    return f"{reading} {sha256(data)}\n".encode()
