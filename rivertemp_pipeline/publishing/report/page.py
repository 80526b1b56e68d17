"""Puts the report together. The same files always give the same bytes."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import getdoc
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.publishing import maps, names
from rivertemp_pipeline.publishing.latex import to_latex
from rivertemp_pipeline.publishing.report import charts, findings, verdicts
from rivertemp_pipeline.publishing.report.cells import day_in_words
from rivertemp_pipeline.publishing.report.citations import Citations
from rivertemp_pipeline.publishing.report.grids import PROSE, Grid
from rivertemp_pipeline.publishing.report.outline import OF_A_STATION, outline
from rivertemp_pipeline.publishing.report.sections import Section
from rivertemp_pipeline.publishing.report.sentences import Finding, Tables
from rivertemp_pipeline.publishing.report.views import View, lay_out, lay_out_by_station, seen_warning

TEMPLATES = Path(__file__).with_name("templates")
UNRELEASED = '<span id="release" data-tag="">Not a release</span>'
OF_MODELS = {"overview", "forecasts", "skill_by_lead", "seasons", "discharge_effect", "peaks", "attribution"}

ALL_WELL = Finding(
    Markup("No fault was found in the records."),
    Markup("None has stopped, or has a long gap or a flagged water temperature."),
)

ROOM = 120  # digits on a line of a wide screen, or of A4 in small type
DATE = 12  # text up to the width of a date stays on one line
MOST_ROWS, MOST_OPEN_ROWS, MOST_STATION_ROWS = 150, 20, 50
# These keep the file small enough to email.
MOST_VALUES, MOST_STATION_VALUES = 1_000_000, 250_000  # in the stations' charts
MOST_STATIONS_IN_FULL = 150  # with more, each station's tables come without their downloads
MOST_STATIONS_WITH_TABLES = 300  # with more, a station has only that of its gaps and flags


@dataclass(frozen=True)
class Picture:
    name: str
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
    if getattr(model, "physics", True) is False:
        return (
            "The hybrid network without physics: the same layers and training, without the heat equation "
            "in the loss."
        )
    return " ".join((getdoc(model) or "").partition("\n\n")[0].split())


def with_tag(page: bytes, tag: str) -> bytes:
    """A release's copy of the report, which differs from the build's only by naming the release."""
    named = f'<span id="release" data-tag="{escape(tag)}">Release {escape(tag)}</span>'
    return page.replace(UNRELEASED.encode(), named.encode(), 1)


def page(
    study: Mapping[str, Any],
    tables: Tables,
    pictures: Mapping[str, Picture],
    station_charts: Callable[[str], Sequence[charts.Chart]],
    citations: Citations,
) -> str:
    """`study` holds what the page says of the study and its stations. The tables cite into `citations`."""
    stations = {site["station"]: site for site in study["stations"]}
    if "metrics" in tables:
        warning = seen_warning(select(tables["metrics"].frame[["model", "split", "note"]], split="test"))
        pictures = {
            n: replace(p, caption=p.caption + warning * (n in OF_MODELS)) for n, p in pictures.items()
        }
    scored = any(site["test_start"] for site in stations.values())
    brief = {
        "The rivers": list(findings.of_the_rivers(tables, stations)),
        "The forecasts": list(findings.of_the_forecasts(tables["metrics"], study["target"]))
        if scored
        else [],
        "What needs attention": list(findings.to_attend_to(tables, stations)) or [ALL_WELL],
    }
    sections = []
    for section in outline(tables, pictures, study["families"]):
        if items := list(_items(section, tables, pictures)):
            sections.append((section, _answers(section, tables), items))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "study": study,
        "names": names,
        "rows_of": _rows_of,
        "latex": lambda grid: to_latex(grid, study["simulated"]),
        "verbatim": lambda name: Markup((TEMPLATES / name).read_text("utf-8")),
        "room": ROOM,
    }
    return environment.get_template("report.html").render(
        built=day_in_words(study["built"]),
        release=Markup(UNRELEASED),
        brief=brief,
        pictures=pictures,
        sections=sections,
        tables=tables,
        station_names=tables["thermal"].stations,
        warmest=findings.warmest_station(tables["thermal"]),
        map=maps.place({name: (site["latitude"], site["longitude"]) for name, site in stations.items()}),
        above=set(tables["exceedances"].frame.query("days_above > 0")["station"]),
        untested=findings.untested(tables, stations),
        views=_station_views(stations, tables, station_charts),
        in_full=len(stations) <= MOST_STATIONS_IN_FULL,
        left_out=[view for views in OF_A_STATION.values() for view in views if not _has_room(view, stations)],
        citations=citations,
    )


def _answers(section: Section, tables: Tables) -> list[Finding]:
    if section.anchor == "trends":
        return list(findings.of_the_trends(tables["trends"]))
    if section.anchor == "intervals":
        return list(findings.of_the_intervals(tables["metrics"]))
    chosen = verdicts.choice(tables["metrics"]) if section.question == PERSISTENCE else ()
    return [*chosen, *(verdicts.answers(tables, section.question) if section.question else ())]


def _items(
    section: Section, tables: Tables, pictures: Mapping[str, Picture]
) -> Iterator[tuple[Grid | Picture, bool]]:
    """Each with whether it starts unfolded. A table does if its section would show nothing else."""
    count = 0
    for item in section.items:
        if isinstance(item, View):
            if item.table in tables and (grid := lay_out(item, tables[item.table], MOST_ROWS)):
                yield (
                    grid,
                    not (item.folded and (count or section.question))
                    and len(grid.rows) <= MOST_OPEN_ROWS + 1,
                )
                count += 1
        elif item in pictures:
            yield pictures[item], True
            count += 1


def _has_room(view: View, stations: findings.Stations) -> bool:
    return len(stations) <= MOST_STATIONS_WITH_TABLES or view.table == "interruptions"


def _station_views(
    stations: findings.Stations, tables: Tables, station_charts: Callable[[str], Sequence[charts.Chart]]
) -> Iterator[tuple[Mapping[str, Any], list[tuple[Any, Any]]]]:
    """One station at a time: its charts with their series, and its tables with None."""
    grids = {
        after: [
            lay_out_by_station(view, tables[view.table], MOST_STATION_ROWS)
            for view in views
            if view.table in tables and _has_room(view, stations)
        ]
        for after, views in OF_A_STATION.items()
    }
    most = min(MOST_VALUES // len(stations), MOST_STATION_VALUES)
    for station, site in stations.items():
        own = {chart.name: chart for chart in charts.thinned(station_charts(station), most)}
        items: list[tuple[Any, Any]] = []
        for name in charts.NAMES:
            items += [(own[name], charts.encoded(own[name]))] if name in own else []
            items += [(each[station], None) for each in grids.get(name, ()) if station in each]
        yield site, items


def _rows_of(grid: Grid) -> Markup:
    """A table as HTML. A cell's class tells a row's label, a number, and short or wrapped text."""
    kinds = [' class="l s"' if width < DATE else " class=l" for width in grid.widths[: grid.labels]]
    for top, width in list(zip(grid.headings, grid.widths, strict=True))[grid.labels :]:
        kinds.append(
            " class=n" if top.numeric else " class=w" if width > PROSE else " class=s" * (width < DATE)
        )
    head = "".join(f"<th{kind}>{escape(top.text)}" for kind, top in zip(kinds, grid.headings, strict=True))
    rows = (
        "".join(f"<td{kind}>{cell.markup}" for kind, cell in zip(kinds, row, strict=True))
        for row in grid.rows
    )
    # The page's script and styles fit the table to a screen or to paper by this width.
    start = f'<table style="--width:{sum(grid.least_widths):.0f}">'
    body = "</tr>\n<tr>".join(rows)  # a line break in a row's last cell would keep it from counting as empty
    return Markup(f"{start}<thead><tr>{head}</thead>\n<tbody><tr>{body}</tbody></table>")
