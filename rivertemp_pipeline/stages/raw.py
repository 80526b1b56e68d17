"""Raw files: one asset per kind of source, holding a listing for each source of each station."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from inspect import getdoc

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import STATION, Column, Table
from rivertemp_pipeline.sources.protocol import RawFile, Site, Source
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

RAW_FILES = Table(
    "raw_files",
    "The raw files behind a station, each kept byte for byte.",
    {
        "station": STATION,
        "source": Column("text", "The source's label"),
        "name": Column("text", "The file's own name"),
        "path": Column("text", "Where the lake keeps it"),
        "sha256": Column("text", "Its hash"),
        "origin": Column("text", "The path or address that it came from"),
        "credit": Column("text", "Whose data it is"),
        "terms": Column("text", "Its terms of use"),
    },
)


def stages(study: Study) -> list[Stage]:
    kinds = {source.kind: source for station in study.stations for source in station.sources}
    return [
        Stage(
            name=f"raw/{kind}",
            kind=Kind.RAW,
            uses=[type(source)],
            description=getdoc(source) or "",
            plan=partial(_plan, kind),
            table=RAW_FILES,
            checks=["collected"],
        )
        for kind, source in sorted(kinds.items())
    ]


def listing_path(workspace: Workspace, station: str, source: Source) -> str:
    return workspace.path("raw", source.kind, station, str(source.label))


def listed(lake: Lake, path: str) -> list[RawFile]:
    return _files(lake.read(path))


def _files(listing: bytes) -> list[RawFile]:
    rows = from_parquet(listing, ["name", "path", "origin"])
    return [RawFile(*row) for row in rows.itertuples(index=False)]


def _plan(kind: str, workspace: Workspace, station: str) -> Sequence[Target]:
    entry = workspace.study.by_station[station]
    return [
        Target(
            path := listing_path(workspace, station, source),
            partial(_collect, workspace.lake, path, source, entry.site),
            settings={
                "source": source.model_dump(mode="json"),
                "site": asdict(entry.site),
                "files": source.fingerprint(entry.site),
            },
            refresh_after=source.refresh_after,
            live=["files"] if source.live else [],
        )
        for source in entry.sources
        if source.kind == kind
    ]


def _collect(lake: Lake, path: str, source: Source, site: Site) -> Product:
    collected = source.collect(lake, site, _held(lake, path))
    rows = [{**asdict(file), "sha256": lake.require(file.path).sha256} for file in collected.files]
    listing = pd.DataFrame(rows, columns=["name", "path", "origin", "sha256"]).assign(
        station=site.station, source=source.label, credit=source.credit, terms=source.terms
    )
    message = "; ".join(collected.warnings) or f"{source.label}: {len(rows)} raw file(s)"
    check = Check("collected", not collected.warnings, message)
    return Product(listing, [check], raw=[file.path for file in collected.files])


def _held(lake: Lake, path: str) -> list[RawFile]:
    """The last listing, which alone knows of the logs that have left an inbox."""
    with suppress(RivertempError):
        return listed(lake, path)
    record, listing = lake.record(path), lake.root / path
    # It is sound if only its record was damaged, or was not yet written at a kill.
    with suppress(RivertempError, ValueError, OSError):
        files = _files(listing.read_bytes())
        if record is None or all(lake.require(file.path).facts["name"] == file.name for file in files):
            return files
    if record is None and listing.exists():
        raise RivertempError(
            f"{listing} and its record are both damaged; restore them from a backup, or delete it to start "
            "again from what the source has now"
        )
    kept = sorted(map(lake.require, record.raw if record else ()), key=lambda file: file.made_at)
    return [RawFile(file.facts["name"], file.path, file.facts["origin"]) for file in kept]
