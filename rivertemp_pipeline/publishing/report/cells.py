"""The stored tables that a report draws on, and how their cells are written into the page."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from rivertemp_pipeline.evaluation import ranking
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.numbers import printed, row_ids
from rivertemp_pipeline.schemas import Table

Row = dict[str, Any]  # an empty cell is None, ID holds the row's id, and COUNT its counts in words
Cite = Callable[[str, Row, str], int]  # from a table's path, a row and a column to a number's sources

ID, COUNT = " id", " count"
COUNTS = ("stations", "pairs", "count", "days", "readings", "months", "calibration_days", "validation_days")
ABOUT = ("station", "group", "model", "scheme", "baseline", "origin", "date", "season", "note")
AS_GIVEN = ("group", "probe", "model", "baseline")  # a user's own words keep their case


class Cell(NamedTuple):
    text: str = ""
    markup: str = ""  # HTML


@dataclass(frozen=True)
class Stored:
    table: Table
    frame: pd.DataFrame
    path: str = ""
    sha256: str = ""
    stations: Mapping[str, str] = field(default_factory=dict)  # their names, by id
    cite: Cite = lambda *_: 0
    cited: set[str] = field(default_factory=set)  # the columns whose numbers the page shows
    _masks: dict[object, np.ndarray] = field(default_factory=dict)

    def rows(self, frame: pd.DataFrame, columns: Iterable[str]) -> list[Row]:
        """Some of its rows, with these columns and all that a number's lineage asks for."""
        if frame.empty:
            return []
        found = records(frame, {*self.table.keys, *ABOUT, *COUNTS, *columns})
        for row, row_id in zip(found, row_ids(self.table, frame).tolist(), strict=True):
            counts = (f"{name} {row[name]}" for name in COUNTS if isinstance(row.get(name), int))
            row |= {ID: row_id, COUNT: ", ".join(counts)}
        return found

    @cached_property
    def recommended(self) -> pd.Series | None:
        """Of `metrics`, as is `featured`."""
        return ranking.recommended(self.frame)

    @cached_property
    def featured(self) -> pd.Series | None:
        return ranking.featured(self.frame)

    def matching(self, column: str, values: tuple[object, ...]) -> np.ndarray:
        """Which rows have one of these values. Many views ask the same of a table of a million rows."""
        if (column, values) not in self._masks:
            self._masks[column, values] = self.frame[column].isin(values).to_numpy(bool)
        return self._masks[column, values]

    def row(self, label: Any) -> "Cells":
        return Cells(self, self.rows(self.frame.loc[[label]], self.frame.columns)[0])

    def is_number(self, column: str) -> bool:
        return self.table.columns[column].kind in ("number", "integer") and column not in self.table.keys

    def cell(self, row: Row, column: str) -> Cell:
        """A number carries its id, its count and its sources, for the pop-up and for the audit."""
        value = row.get(column)
        if value is None:
            return Cell()
        text = printed(self.table, column, value)
        if self.is_number(column):
            self.cited.add(column)
            about = f'data-from={self.cite(self.path, row, column)} data-count="{row[COUNT]}"'
            return Cell(text, f'<a href=#lineage data-number="{row[ID]}/{escape(column)}" {about}>{text}</a>')
        if column.endswith(("station", "neighbour")) and text in self.stations:
            return Cell(self.stations[text], station_link(text, self.stations[text]))
        name = names.value_name(column, text)
        if self.table.columns[column].kind == "text" and (
            column not in AS_GIVEN or text in names.MODELS or name != text
        ):
            name = names.capital(name)
        return Cell(name, str(escape(name)))


class Cells:
    """One row's cells for a sentence. Only those that it asks for are cited."""

    def __init__(self, stored: Stored, values: Row) -> None:
        self.stored, self.values = stored, values

    def __getitem__(self, column: str) -> Markup:
        value = self.values[column]
        if isinstance(value, pd.Timestamp):
            return Markup(day_in_words(value))
        return Markup(self.stored.cell(self.values, column).markup)


def records(frame: pd.DataFrame, only: Collection[str] | None = None) -> list[Row]:
    columns = {str(name): frame[name] for name in frame.columns if only is None or name in only}
    cells = (
        [
            None if empty else value
            for value, empty in zip(own.tolist(), pd.isna(own.array).tolist(), strict=True)
        ]
        for own in columns.values()
    )
    return (
        [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
        if columns
        else [{} for _ in frame.index]
    )


def station_link(station: str, name: str) -> str:
    return f'<a href="#station={escape(station)}">{escape(name)}</a>'


def day_in_words(day: str | pd.Timestamp) -> str:
    """In English, whatever the machine's locale."""
    stamp = pd.to_datetime(day)
    return f"{stamp.day} {stamp.month_name()} {stamp.year}"
