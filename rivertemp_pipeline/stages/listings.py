"""Read a source's listing of raw files, even after damage, and the paths that it was collected from."""

from collections.abc import Iterator
from contextlib import suppress

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import RECORDS, Lake
from rivertemp_pipeline.sources.local import station_path
from rivertemp_pipeline.sources.protocol import RawFile


def parse(listing: bytes) -> list[RawFile]:
    rows = from_parquet(listing, ["name", "path", "origin"])
    return [RawFile(*row) for row in rows.itertuples(index=False)]


def last_listed(lake: Lake, path: str) -> list[RawFile]:
    """The files of a listing, by the listing or by its record, whichever is sound."""
    with suppress(RivertempError):
        return parse(lake.read(path))
    record, listing = lake.record(path), lake.file(path)
    # It is sound if only its record was damaged, or was not yet written at a kill.
    with suppress(RivertempError, ValueError, OSError):
        files = parse(listing.read_bytes())
        if record is None or all(lake.require(file.path).facts["name"] == file.name for file in files):
            return files
    if record is None and listing.exists():
        raise RivertempError(
            f"{listing} and its record are both damaged; restore them from a backup, or delete it to start "
            "again from what the source has now"
        )
    kept = sorted(map(lake.require, record.raw if record else ()), key=lambda file: file.made_at)
    return [RawFile(file.facts["name"], file.path, file.facts["origin"]) for file in kept]


def all_listings(lake: Lake) -> Iterator[str]:
    """The listings of every study, as STUDY/raw/KIND/STATION/LABEL.parquet, with or without a record."""
    for study in lake.studies():
        recorded = (file.removeprefix(f"{RECORDS}/") for file in lake.files(f"{RECORDS}/{study}/raw"))
        paths = {*lake.files(f"{study}/raw"), *(file.removesuffix(".json") for file in recorded)}
        yield from sorted(path for path in paths if path.endswith(".parquet") and path.count("/") == 4)


def collected_from(record: Record | None) -> list[str]:
    """The path of a listing's source, and those that it had moved from. Empty if it has no path."""
    source = record.settings.get("source", {}) if record else {}
    paths = [source["path"], *source.get("moved_from", ())] if "path" in source else []
    return [station_path(path, str(record and record.station)) for path in paths]
