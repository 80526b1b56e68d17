"""The report. It takes in every table and figure of the study, and each station's series."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing.names import station_names
from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.citations import Citations
from rivertemp_pipeline.publishing.report.page import TEMPLATES, Picture, describe_model, page
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.lineage import Lineage
from rivertemp_pipeline.stages.origins import is_southern, origins
from rivertemp_pipeline.stages.raw import listing_path
from rivertemp_pipeline.stages.station_charts import SERIES_STAGES, StationCharts, StationFiles
from rivertemp_pipeline.stages.workspace import Workspace

MOST_IMAGES = 6  # of a figure that is drawn for each station
LARGEST_IMAGE_BYTES = 600_000  # of a figure of all stations' records, which their own views can stand in for


def stage(graph: Sequence[Stage]) -> Stage:
    """`graph` is every other stage of the study."""
    tables, figures = ([stage for stage in graph if stage.kind == kind] for kind in (Kind.TABLE, Kind.FIGURE))
    records = [
        s for s in graph if s.kind == Kind.RAW or s.name.partition("/")[0] in ("origins", *SERIES_STAGES)
    ]
    return Stage(
        name="report",
        kind=Kind.REPORT,
        description="One self-contained HTML page: findings, each station's charts, tables and lineage.",
        plan=partial(_plan, tables, figures),
        scope="study",
        deps=[stage.name for stage in (*records, *tables, *figures)],
    )


def _plan(
    table_stages: Sequence[Stage], figures: Sequence[Stage], workspace: Workspace, stations: Sequence[str]
) -> Sequence[Target]:
    entries = [workspace.study.by_station[station] for station in stations]
    tables = {workspace.path(stage.name): stage.table for stage in table_stages if stage.table}
    images = {stage.name: _images(workspace, stage, stations) for stage in figures}
    captions = {stage.name: stage.description for stage in figures}
    listings = [
        listing_path(workspace, entry.station, source) for entry in entries for source in entry.sources
    ]
    files = {station: StationFiles.of(workspace, station) for station in stations}
    # The day is taken from the tables' records, and not from the clock, so that the audit gives it again.
    built = max(workspace.lake.require(path).made_at for path in tables)[:10]
    study = _study(workspace, stations) | {"built": built}
    templates = sorted((file for file in TEMPLATES.rglob("*") if file.is_file()), key=lambda file: file.name)
    settings = {
        "study": study,
        "standards": _digest(repr([own.standards for own in files.values()])),
        "captions": captions,
        "formulas": _digest(repr(list(tables.values()))),
        "templates": _digest("".join(file.read_text("utf-8") for file in templates)),
    }
    inputs = [*tables, *(path for paths in images.values() for path in paths), *listings]
    inputs += [path for own in files.values() for path in own.inputs]
    make = partial(_report, workspace.lake, study, tables, images, captions, files)
    return [Target(workspace.path("report", suffix=".html"), make, inputs, settings)]


def _digest(text: str) -> str:
    return sha256(text.encode())[:16]


def _images(workspace: Workspace, stage: Stage, stations: Sequence[str]) -> list[str]:
    targets = [t for at in (stations if stage.per_station else [stations]) for t in stage.plan(workspace, at)]
    return [target.path for target in targets if target.path.endswith(".svg")]


def _study(workspace: Workspace, stations: Sequence[str]) -> dict[str, Any]:
    """All that the page says of the study itself."""
    study = workspace.study
    every = {name: origins(workspace, name) for name in stations if study.models}
    starts = {name: f"{own.test_start:%Y-%m-%d}" for name, own in every.items() if not own.why_young}
    young = {name: own.why_young for name, own in every.items()}
    known = station_names({name: study.by_station[name].name for name in stations})
    credits: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name in stations:
        for source in study.by_station[name].sources:
            credits[source.credit or "", source.terms or ""][known[name]] = None
    return {
        "name": study.name,
        "title": study.title or study.name,
        "simulated": study.simulated,
        "target": study.target,
        "families": sorted({model.family or "" for model in study.models.values()}),
        "credits": [[*credit, list(own)] for credit, own in sorted(credits.items())],
        "stations": [
            study.by_station[name].model_dump(include={"station", "group", "latitude", "longitude"})
            | {"name": known[name], "test_start": starts.get(name), "why_not_scored": young.get(name)}
            | {"southern": is_southern(workspace, name)}
            for name in stations
        ],
        "models": [
            {
                "name": name,
                "description": describe_model(model),
                "settings": json.dumps(model.model_dump(mode="json", exclude_none=True))[1:-1].replace(
                    '"', ""
                ),
            }
            for name, model in study.models.items()
        ],
    }


def _report(
    lake: Lake,
    study: Mapping[str, Any],
    tables: Mapping[str, Table],
    images: Mapping[str, Sequence[str]],
    captions: Mapping[str, str],
    files: Mapping[str, StationFiles],
) -> Product:
    lineage = Lineage(lake.require, study["stations"], lambda: stored["date_errors"].frame)
    citations = Citations(
        lambda table, row, column: lineage.sources(table, lineage.subject(table, row, column)),
        lambda path: (lineage.record(path).facts["name"], lineage.record(path).sha256),
    )
    known = {site["station"]: site["name"] for site in study["stations"]}
    stored: dict[str, Stored] = {
        table.name: Stored(table, lake.table(path), path, lake.require(path).sha256, known, citations.cite)
        for path, table in tables.items()
    }
    pictures = {}
    for stage, paths in images.items():
        name = stage.removeprefix("figures/")
        if paths and not (name == "records" and lake.require(paths[0]).size > LARGEST_IMAGE_BYTES):
            own = {path: lake.read(path) for path in paths[:MOST_IMAGES]}
            pictures[name] = Picture(name, captions[stage], own, len(paths) > MOST_IMAGES)
    charts = StationCharts(lake, stored, study["target"])
    return Product(page(study, stored, pictures, lambda name: charts.of(files[name]), citations).encode())
