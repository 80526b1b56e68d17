"""A view is the part of a stored table that the report prints, and how it is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup, escape

from rivertemp_pipeline.evaluation.levels import PLACE as PLACES
from rivertemp_pipeline.evaluation.metrics import UPPER_BOUND, persistence_once
from rivertemp_pipeline.evaluation.seen_days import is_marked
from rivertemp_pipeline.publishing.report.cells import Stored

MOST_ROWS = 500
MOST_OPEN_ROWS = 20
PLACE = "place"  # one column in a view, which stands for PLACES

UNITS = {"_c": "°C", "_pct": "%", "_wm2": "W/m²", "_m": "m"}
WORDS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "mse": "MSE",
    "r2": "R²",
    "sd": "SD",
    "7dadm": "7DADM",
    "brier": "Brier",
}
HEADINGS = {
    "p_value": "p",
    "p_holm": "p (Holm)",
    "lead": "Days ahead",
    "lag_days": "Lag, days",
    "longest_gap_days": "Longest gap, days",
    "coverage_80_pct": "In the 80 % interval, %",
    "coverage_90_pct": "In the 90 % interval, %",
    "width_80_c": "Width of the 80 % interval, °C",
    "max_weekly_mean_c": "Warmest 7-day mean, °C",
    "max_7dadm_c": "Warmest 7-day mean of maxima, °C",
    "max_weekly_mean_end": "Week to",
    "max_7dadm_end": "Week to",
    "days_mean_above": "Days with mean above",
    "days_max_above": "Days with maximum above",
    **{
        f"{name}{bound}{unit}": f"{text}{words}"
        for name, unit, text in (
            ("mean_water", "_c", "Mean, °C"),
            ("warmest_week", "_c", "Warmest week, °C"),
            ("days_above", "", "Days above"),
        )
        for bound, words in (("_q05", ": low"), ("_q95", ": high"))
    },
}


@dataclass(frozen=True)
class View:
    table: str
    title: str = ""
    where: Mapping[str, object] = field(default_factory=dict)  # a tuple allows any of its values
    columns: str = ""  # their names, with spaces between; by default, all
    across: str = ""  # keys whose values become headings, over the last of `columns`
    note: str = ""  # by default, the table's description
    order: str = ""
    only: str = ""  # a query that drops the rows which would say nothing


@dataclass(frozen=True)
class Heading:
    text: str
    meaning: str = ""
    numeric: bool = False


@dataclass(frozen=True)
class Grid:
    """A view, ready for the page. One that is too long has no rows, and the page says how to export it."""

    table: str
    title: str
    note: str
    headings: Sequence[Heading] = ()
    rows: Sequence[Sequence[Markup]] = ()

    @property
    def open(self) -> bool:
        return 0 < len(self.rows) <= MOST_OPEN_ROWS


def heading(column: str) -> str:
    if column in HEADINGS:
        return HEADINGS[column]
    ending = next((ending for ending in UNITS if column.endswith(ending)), "")
    text = " ".join(WORDS.get(word, word) for word in column.removesuffix(ending).split("_"))
    return text[0].upper() + text[1:] + (f", {UNITS[ending]}" if ending else "")


def lay_out(view: View, stored: Stored) -> Grid | None:
    """None where the study has nothing for this view."""
    rows, across = _rows(view, stored.frame), view.across.split()
    wanted = view.columns.split() or list(rows.columns)
    columns = [name for name in wanted if name == PLACE or _shows(rows, name)]
    if rows.empty or (across and wanted[-1] not in columns):
        return None
    title, note = view.title or heading(view.table), view.note or stored.table.description
    note += seen_warning(rows)
    lines = list(range(len(rows)))
    if across:
        rows = rows.dropna(subset=columns[-1])
        labels = [key for name in columns[:-1] for key in (PLACES if name == PLACE else [name])]
        lines = rows.groupby(labels, dropna=False, sort=False).ngroup().tolist()
    if max(lines) >= MOST_ROWS:
        return Grid(view.table, title, note)

    cells = stored.cells(rows, [name for name in (*columns, *across) if name != PLACE])
    if PLACE in columns:
        cells[PLACE] = pd.Series(list(map(_place, rows["group"], rows["station"])), rows.index, dtype=object)
    headings = [_heading(stored, name) for name in columns]
    if not across:
        return Grid(view.table, title, note, headings, cells[columns].to_numpy().tolist())
    tops = ["\n".join(cell.unescape() for cell in keys) for keys in cells[across].to_numpy()]
    order = list(dict.fromkeys(tops))
    body: dict[int, list[Markup]] = {}
    for line, top, (*names, value) in zip(lines, tops, cells[columns].to_numpy(), strict=True):
        body.setdefault(line, names + [Markup()] * len(order))[len(names) + order.index(top)] = value
    headings[-1:] = [Heading(top, headings[-1].meaning, numeric=True) for top in order]
    return Grid(view.table, title, note, headings, list(body.values()))


def seen_warning(rows: pd.DataFrame) -> str:
    """A sentence to add if some of these scores are of days that shipped weights may have learnt from."""
    if "model" not in rows or not (models := sorted(set(rows.loc[is_marked(rows), "model"]))):
        return ""
    return (
        f" The scores of {' and '.join(models)} may be too good: the pre-trained weights may have seen some "
        "of these days, at or near a station."
    )


def _rows(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    for name, value in view.where.items():
        rows = rows[rows[name].isin(value if isinstance(value, tuple) else [value])]
    if PLACE in view.columns.split() and rows["station"].nunique() == 1:
        rows = rows.dropna(subset="station")  # its group and the study would only repeat it
    if view.only:
        rows = rows.query(view.only)
    if {"model", "scheme"} <= set(rows) and not {"model", "scheme"} & set(view.across.split()):
        rows = persistence_once(rows)
    return rows.sort_values(view.order.split(), kind="stable") if view.order else rows


def _shows(rows: pd.DataFrame, column: str) -> bool:
    """An empty column is left out, as is one that says nothing new."""
    if column == "note":  # the note above the table tells of seen days
        return bool((rows[column].notna() & (rows[column] != UPPER_BOUND) & ~is_marked(rows)).any())
    needless = {"stations": 1, "grid_rmse_c": rows.get("rmse_c")}.get(column)
    return bool((rows[column].notna() & (needless is None or rows[column] != needless)).any())


def _place(group: object, station: object) -> Markup:
    if isinstance(station, str):
        return escape(station)
    return Markup("<b>{}</b>").format(group if isinstance(group, str) else "All stations")


def _heading(stored: Stored, column: str) -> Heading:
    if column == PLACE:
        return Heading("")
    about = stored.table.columns[column]
    return Heading(heading(column), about.meaning, about.kind in ("number", "integer"))
