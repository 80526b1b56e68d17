"""Puts the report together. The same tables and figures always give the same bytes."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, replace
from inspect import getdoc
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.findings import findings
from rivertemp_pipeline.publishing.report.outline import HEADLINE, OF_MODELS, outline
from rivertemp_pipeline.publishing.report.views import (
    MOST_OPEN_ROWS,
    Grid,
    View,
    heading,
    lay_out,
    seen_warning,
)

TEMPLATES = Path(__file__).with_name("templates")
STATION_FACTS = ("name", "group", "test_start", "why_not_scored")


@dataclass(frozen=True)
class Picture:
    caption: str
    images: Mapping[str, bytes]  # SVG, by the path of its file in the lake
    more: bool = False  # the lake has others like them

    @property
    def sources(self) -> dict[str, str]:
        return {
            path: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            for path, svg in self.images.items()
        }


def describe_model(model: object) -> str:
    return " ".join((getdoc(model) or "").partition("\n\n")[0].split())


def page(
    study: Mapping[str, Any],
    tables: Mapping[str, Stored],
    pictures: Mapping[str, Picture],
    raw_files: pd.DataFrame,
) -> str:
    """`study` holds what the page says of the study and its stations, and `raw_files` is that table."""
    sections = []
    for section in outline(tables, pictures):
        items = [_item(item, tables, pictures) for item in section.items]
        if shown := [item for item in items if item]:
            sections.append((section, shown))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    credits = raw_files.fillna("").groupby(["source", "credit", "terms"])["station"].unique()
    return environment.get_template("report.html").render(
        study=study,
        findings=findings(tables, {station["station"]: station for station in study["stations"]}),
        headline=_item(HEADLINE, tables, pictures),
        sections=sections,
        tables=tables,
        raw_files={station: files.to_dict("records") for station, files in raw_files.groupby("station")},
        credits=credits.reset_index().to_dict("records"),
        station_facts=[key for key in STATION_FACTS if any(station[key] for station in study["stations"])],
        heading=heading,
        most_open_rows=MOST_OPEN_ROWS,
    )


def _item(
    item: View | str, tables: Mapping[str, Stored], pictures: Mapping[str, Picture]
) -> Grid | Picture | None:
    if isinstance(item, str):
        if item in pictures and item in OF_MODELS:
            tested = select(tables["metrics"].frame, split="test")
            return replace(pictures[item], caption=pictures[item].caption + seen_warning(tested))
        return pictures.get(item)
    return lay_out(item, tables[item.table]) if item.table in tables else None
