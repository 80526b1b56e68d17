"""Reads an outlook: a table like any other, whose rows may also name their run and their ensemble member."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.grids import Table, plain
from rivertemp_pipeline.readers.headings import BARE, meaning_of, role_of
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.reader import FileReader
from rivertemp_pipeline.readers.records import Record
from rivertemp_pipeline.readers.stamps import StampCells, looks_like_date
from rivertemp_pipeline.readers.units import fold

LABELS = {
    "issued": r"issued?(?: (?:date|day|time|on|at))?|(?:run|base|init|initiali[sz]ation) (?:date|time)|init"
    r"|(?:forecast )?reference time",
    "member": r"(?:ens(?:emble)? )?member(?: id| no| number)?|ens|ensemble|reali[sz]ation",
}
STAMPS = ("stamp", "day", "hour")
MEMBER_IN_HEADING = re.compile(r"(?i)[ _]member[ _]?(\d+)")
OF_ANY_OUTLOOK = re.compile(r"(?i)[ _]*(?<![a-z])(?:forecast|predicted|planned)(?![a-z])[ _]*")
RELEASE = re.compile(r"(?i)(?<![a-z])(?:release|outflow)(?![a-z])")


def read_outlook(data: bytes, name: str, options: ReadOptions) -> pd.DataFrame:
    """The rows of `read_file`, with `member`, which may be empty text, and `issued`, which may be missing."""
    rows = _OutlookReader(options).read(data, name)
    labels = rows.pop("probe").fillna("") if "probe" in rows else pd.Series("", rows.index)
    codes, texts = pd.factorize(labels)
    issued, members = zip(
        *(text.partition("|")[::2] if "|" in text else ("", "") for text in texts), strict=True
    )
    rows["member"] = np.array(members)[codes]
    rows["issued"] = _issue_days(issued, codes, rows, name)
    return rows


class _OutlookReader(FileReader):
    """The reader keeps the rows of each `probe` apart, so the run and the member travel in that column."""

    def _table(self, table: Table, plan: Plan) -> Record:
        mapped = {fold(heading) for heading in plan.stated.columns}
        table = _members_down(table)
        labels = {
            label: column
            for column, heading in enumerate(map(fold, table.headings))
            for label, pattern in LABELS.items()
            if re.fullmatch(pattern, heading) and heading not in mapped
        }
        headings = [text if fold(text) in mapped else _as_in_a_record(text) for text in table.headings]
        columns = list(table.columns)
        if labels:
            texts = [columns[labels[x]].cast("string").fill_null("") if x in labels else "" for x in LABELS]
            for column in labels.values():
                headings[column], columns[column] = (
                    "",
                    pa.chunked_array([pa.nulls(len(table.lines), "string")]),
                )
            first = min(labels.values())
            headings[first], columns[first] = "probe", pc.binary_join_element_wise(*texts, "|")
        stamps = [cells for text, cells in zip(headings, columns, strict=True) if role_of(text) in STAMPS]
        if stamps and not plan.stated.stamp_type and all(len(cells.unique()) <= 2 for cells in stamps):
            plan = plan.copy()  # so short a table might be a log, but as an outlook it is of days
            plan.stated = plan.stated.model_copy(update={"stamp_type": "day"})
            plan.choose("stamp_type", "day")
        return super()._table(replace(table, headings=headings, columns=columns), plan)


def _as_in_a_record(heading: str) -> str:
    """In an outlook everything is forecast, and a temperature that does not say of what is the air's."""
    heading = RELEASE.sub("discharge", OF_ANY_OUTLOOK.sub(" ", heading)).strip()
    meaning = meaning_of(heading)
    return f"air {heading}" if meaning and meaning.doubt == BARE else heading


def _members_down(table: Table) -> Table:
    """Gives rows of its own to each member that has columns, such as `temperature_2m_member01`."""
    members: dict[str, dict[str, pa.ChunkedArray]] = {}
    for heading, cells in zip(table.headings, table.columns, strict=True):
        found = MEMBER_IN_HEADING.search(heading)
        members.setdefault(found[1] if found else "", {})[MEMBER_IN_HEADING.sub("", heading)] = cells
    shared = members.pop("", {})
    if not members:
        return table
    headings = list(dict.fromkeys(heading for own in (shared, *members.values()) for heading in own))
    if len(headings) == len(shared):  # the columns with no number are the control run
        members["control"] = {}
    count, empty = len(table.lines), pa.chunked_array([pa.nulls(len(table.lines), "string")])
    parts = [[(shared | own).get(heading, empty) for own in members.values()] for heading in headings]
    columns = [pa.chunked_array([c for cells in part for c in cells.cast("string").chunks]) for part in parts]
    columns.append(pa.chunked_array([pa.repeat(member, count) for member in members]))
    lines = pd.Index(np.tile(table.lines, len(members)))
    return Table(table.name, [*headings, "member"], columns, lines, above=table.above)


def _issue_days(texts: tuple[str, ...], codes: np.ndarray, rows: pd.DataFrame, name: str) -> pd.Series:
    """Where day and month could be either way round, a run was made close to the days that it forecasts."""
    if not any(texts):
        return pd.Series(pd.NaT, rows.index, "datetime64[us]")
    days = rows["time"].dt.tz_localize(None) if "time" in rows else rows["date"]
    cells = StampCells(pa.chunked_array([[plain(text) for text in texts]]))
    wrong = [text for text in texts if not (looks_like_date(plain(text)) or plain(text).isdigit())]
    readings = [] if wrong else [pd.Series(cells.read(x).wall[codes], rows.index) for x in cells.formats()[0]]
    if not (readings := [each for each in readings if each.notna().all()]):
        raise RivertempError(
            f"{name}: the day of issue '{(wrong or texts)[0]}' is not a date; write YYYY-MM-DD on every row"
        )
    nearest = min(readings, key=lambda each: (days - each).abs().mean())
    return pd.Series(nearest.dt.floor("D").dt.as_unit("us"))
