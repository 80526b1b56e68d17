"""Raw files: one asset per kind of source, holding a listing for each source of each station."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from inspect import getdoc

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import STATION, Column, Table
from rivertemp_pipeline.sources.history import note_path
from rivertemp_pipeline.sources.local import LocalSource
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site, Source
from rivertemp_pipeline.stages.histories import HISTORY_FACT, collect_with_history
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.listings import last_listed, parse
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
    return parse(lake.read(path))


def _plan(kind: str, workspace: Workspace, station: str) -> Sequence[Target]:
    entry = workspace.study.by_station[station]
    return [
        Target(
            path := listing_path(workspace, station, source),
            partial(_collect, workspace, path, source, entry.site),
            settings={
                "source": source.model_dump(mode="json"),
                "site": asdict(entry.site),
                "files": source.state(workspace.lake, entry.site),
            },
            refresh_after=source.refresh_after,
            live=["files"] if source.live else [],
        )
        for source in entry.sources
        if source.kind == kind
    ]


def _collect(workspace: Workspace, path: str, source: Source, site: Site) -> Product:
    lake, facts = workspace.lake, {}
    if isinstance(source, LocalSource):
        collected = collect_with_history(workspace, source, site, last_listed(lake, path), lake.record(path))
        facts[HISTORY_FACT] = note_path(source.paths(site)[0])
    else:
        collected = source.collect(lake, site, last_listed(lake, path))
    if not isinstance(collected, Collected):
        raise RivertempError(
            f"{type(source).__name__}.collect must return a Collected, not a {type(collected).__name__}"
        )
    rows = [{**vars(file), "sha256": lake.require(file.path).sha256} for file in collected.files]
    listing = pd.DataFrame(rows, columns=["name", "path", "origin", "sha256"]).assign(
        station=site.station, source=source.label, credit=source.credit, terms=source.terms
    )
    message = "; ".join(collected.warnings) or f"{source.label}: {len(rows)} raw file(s)"
    check = Check("collected", not collected.warnings, message)
    return Product(listing, [check], facts, raw=[file.path for file in collected.files])
