"""The report. It takes in every table and figure of the study."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.page import TEMPLATES, Picture, describe_model, page
from rivertemp_pipeline.schemas import VARIABLES, WATER, Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import is_southern, origins
from rivertemp_pipeline.stages.raw import listing_path
from rivertemp_pipeline.stages.workspace import Workspace

MOST_IMAGES = 6  # of a figure that is drawn for each station


def stage(graph: Sequence[Stage]) -> Stage:
    """`graph` is every other stage of the study."""
    tables, figures = ([stage for stage in graph if stage.kind == kind] for kind in (Kind.TABLE, Kind.FIGURE))
    records = [stage for stage in graph if stage.kind == Kind.RAW or stage.name == "origins"]
    return Stage(
        name="report",
        kind=Kind.REPORT,
        description="One self-contained HTML page: findings, tables, figures and each number's lineage.",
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
    study = _study(workspace, stations)
    settings = {
        "study": study,
        "captions": captions,
        "formulas": _digest(repr(list(tables.values()))),
        "templates": _digest("".join(file.read_text("utf-8") for file in sorted(TEMPLATES.iterdir()))),
    }
    inputs = [*tables, *(path for paths in images.values() for path in paths), *listings]
    make = partial(_report, workspace.lake, study, tables, images, captions, listings)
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
    return {
        "name": study.name,
        "title": study.title or study.name,
        "simulated": study.simulated,
        "target": f"daily {'mean ' * (study.target == WATER)}{VARIABLES[study.target].label.lower()}",
        "stations": [
            study.by_station[name].model_dump(include={"station", "name", "group"})
            | {"test_start": starts.get(name), "why_not_scored": young.get(name)}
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
                "pooled": model.scope == "study",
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
    listings: Sequence[str],
) -> Product:
    stored = {
        table.name: Stored(table, lake.table(path), path, lake.require(path).sha256)
        for path, table in tables.items()
    }
    pictures = {
        name.removeprefix("figures/"): Picture(
            captions[name], {path: lake.read(path) for path in paths[:MOST_IMAGES]}, len(paths) > MOST_IMAGES
        )
        for name, paths in images.items()
        if paths
    }
    return Product(page(study, stored, pictures, pd.concat(map(lake.table, listings))).encode())
