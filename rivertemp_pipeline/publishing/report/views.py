"""A view is the part of a stored table that the report prints, and how it is laid out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
import pandas as pd
from markupsafe import escape

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import persistence_once
from rivertemp_pipeline.evaluation.seen_days import SEEN, is_marked
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.report.cells import Cell, Row, Stored, records
from rivertemp_pipeline.publishing.report.grids import Grid, Heading
from rivertemp_pipeline.schemas import WATER

PLACE = "place"  # one column in a view, which stands for the level, the group and the station


@dataclass(frozen=True)
class View:
    table: str
    name: str = ""  # for `rivertemp export`; it has a "-", which no table's name has
    title: str = ""
    where: Mapping[str, object] = field(default_factory=dict)  # a tuple allows any of its values
    columns: str = ""  # their names, with spaces between; by default, all
    across: str = ""  # keys whose values become headings, over the last of `columns`
    note: str = ""  # by default, the table's description
    order: str = ""
    only: str = ""  # a query that drops the rows which would say nothing
    folded: bool = True

    @property
    def export_name(self) -> str:
        return self.name or f"{self.table.replace('_', '-')}-table"


def of_station(view: View, stations: Sequence[str] = ()) -> View:
    """With only these stations' rows or, with none given, a column that tells the stations apart."""
    if stations:
        return replace(view, where={**view.where, "station": tuple(stations)})
    return replace(view, columns=f"station {view.columns}")


def lay_out(view: View, stored: Stored, most_rows: int | None = None) -> Grid | None:
    """None where the study has nothing for this view."""
    frame, across = _chosen(view, stored), view.across.split()
    labels = _columns(view, stored)[:-1]
    keys = [key for name in labels for key in (("group", "station") if name == PLACE else (name,))]
    if most_rows and len(frame) > most_rows and (not across or len(frame.drop_duplicates(keys)) > most_rows):
        return Grid(view.export_name, *_words(view, stored))
    return _grid(view, stored, stored.rows(frame, [*_columns(view, stored), *across]))


def lay_out_by_station(view: View, stored: Stored, most_rows: int | None = None) -> dict[str, Grid]:
    """Each station's own rows: of more than `most_rows`, the last."""
    frame = _chosen(view, stored).dropna(subset="station")
    counts = frame["station"].value_counts().to_dict()
    frame = frame.groupby("station").tail(most_rows) if most_rows and not view.across else frame
    rows = defaultdict(list)
    for row in stored.rows(frame, [*_columns(view, stored), *view.across.split()]):
        rows[row["station"]].append(row)
    cut = " Only the last rows are shown; the export has every row."
    grids = {name: _grid(view, stored, own, cut * (counts[name] > len(own))) for name, own in rows.items()}
    return {station: grid for station, grid in grids.items() if grid}


def seen_warning(rows: pd.DataFrame | Sequence[Row]) -> str:
    """A sentence to add if some of these scores are of days that shipped weights may have learnt from."""
    rows = records(rows[is_marked(rows)], ("model", "note")) if isinstance(rows, pd.DataFrame) else rows
    models = {row["model"] for row in rows if row.get("model") and SEEN in str(row.get("note"))}
    if not models:
        return ""
    return (
        f" The scores of {' and '.join(map(names.the_model, sorted(models)))} may be too good: the "
        "pre-trained weights may have seen some of these days, at or near a station."
    )


def _columns(view: View, stored: Stored) -> list[str]:
    wanted = view.columns.split() or [str(name) for name in stored.frame.columns]
    if not view.columns and wanted[:3] == ["level", "group", "station"]:
        wanted[:3] = [PLACE]
    return [name for name in wanted if name == PLACE or name in stored.frame]


def _words(view: View, stored: Stored) -> tuple[str, str]:
    return view.title or names.column_name(view.table), view.note or stored.table.description


def _chosen(view: View, stored: Stored) -> pd.DataFrame:
    rows = stored.frame
    wanted = np.ones(len(rows), bool)
    for name, value in view.where.items():
        wanted &= stored.matching(name, value if isinstance(value, tuple) else (value,))
    rows = rows[wanted]
    if rows.empty:
        return rows
    if PLACE in view.columns.split() and rows["station"].nunique() == 1:
        rows = rows.dropna(subset="station")  # its group and the study would only repeat it
    if view.only:
        rows = rows.query(view.only)
    if view.across:
        rows = rows.dropna(subset=view.columns.split()[-1])
    if {"model", "scheme"} <= set(rows) and not {"model", "scheme"} & set(view.across.split()):
        kept = rows.filter(
            [*{*stored.table.keys, *_columns(view, stored), "model", "scheme", "stations", "days"}]
        )
        rows = rows.loc[persistence_once(kept).index] if (rows["model"] == PERSISTENCE).any() else rows
    return rows.sort_values(view.order.split(), kind="stable") if view.order else rows


def _grid(view: View, stored: Stored, rows: Sequence[Row], remark: str = "") -> Grid | None:
    if not rows:
        return None
    columns = [name for name in _columns(view, stored) if name == PLACE or _shows(stored, rows, name)]
    if not columns:
        return None
    title, note = _words(view, stored)
    headings = [_heading(stored, name) for name in columns]
    labels = len(list(takewhile(lambda name: name == PLACE or not stored.is_number(name), columns[:-1])))
    labels = min(labels, sum(name == PLACE or name in stored.table.keys for name in columns)) or 1

    def cells(row: Row, wanted: Sequence[str]) -> list[Cell]:
        return [_place(stored, row) if name == PLACE else stored.cell(row, name) for name in wanted]

    if not view.across:
        body = [cells(row, columns) for row in rows]
        return Grid(view.export_name, title, note + seen_warning(rows) + remark, headings, body, labels)
    *left, value = columns
    keys = [key for name in left for key in (("group", "station") if name == PLACE else (name,))]
    tops: dict[tuple[object, ...], Heading] = {}
    lines: dict[tuple[object, ...], tuple[list[Cell], dict[object, Cell]]] = {}
    for row in rows:
        top, line = tuple(row[name] for name in view.across.split()), tuple(row[key] for key in keys)
        if top not in tops:
            text = ", ".join(cell.text for cell in cells(row, view.across.split()))
            tops[top] = Heading(text, headings[-1].meaning, headings[-1].numeric)
        if line not in lines:
            lines[line] = cells(row, left), {}
        lines[line][1][top] = stored.cell(row, value)
    order = sorted(tops) if all(isinstance(top[0], int) for top in tops) else list(tops)
    body = [[*start, *(values.get(top, Cell()) for top in order)] for start, values in lines.values()]
    headings[-1:] = [tops[top] for top in order]
    return Grid(view.export_name, title, note + seen_warning(rows), headings, body, labels)


def _shows(stored: Stored, rows: Sequence[Row], column: str) -> bool:
    """An empty column is left out, as is one that says nothing new."""
    if column == "note" and "model" in stored.table.keys and "mode" in stored.table.columns:
        return False  # the words above the table tell of upper bounds and of seen days
    if column == "variable" and stored.table.name in ("coverage", "interruptions"):
        return any(row[column] != WATER for row in rows)
    if column == "target" and stored.table.name in ("scenarios", "scenario_exceedances"):
        return any(row[column] != WATER for row in rows)
    if column == "grid_rmse_c":
        return any(row[column] != row["rmse_c"] for row in rows)
    return any(row[column] is not None and (column != "stations" or row[column] != 1) for row in rows)


def _place(stored: Stored, row: Row) -> Cell:
    if row["station"]:
        return stored.cell(row, "station")
    text = f"Group: {row['group']}" if row["group"] else "All stations"
    return Cell(text, f"<b>{escape(text)}</b>")


def _heading(stored: Stored, column: str) -> Heading:
    if column == PLACE:
        return Heading("Station")
    about = stored.table.columns[column]
    return Heading(names.column_name(column), about.meaning, about.kind in ("number", "integer"))
