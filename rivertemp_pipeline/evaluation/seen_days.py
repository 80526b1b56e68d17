"""Mark the scores of days that a model's shipped weights may have learnt from."""

from dataclasses import replace

import pandas as pd

from rivertemp_pipeline.evaluation.metrics import NOTE
from rivertemp_pipeline.schemas import Table

SEEN = "may be too good: the pre-trained weights may have seen some of these days, at or near the station"
ON_A_FIGURE = "Some scores may be too good: the pre-trained weights may have seen their days"
# Of a list of the splits that have such days. `headline` marks the origin that is the station's test_start.
COLUMNS = ["station", "group", "model", "origin", "split", "headline"]


def with_note(table: Table) -> Table:
    if "note" in table.columns:
        return table
    return replace(table, columns={**table.columns, "note": replace(NOTE, optional=True)})


def is_marked(rows: pd.DataFrame) -> pd.Series:
    return rows.reindex(columns=["note"])["note"].astype("str").str.contains(SEEN, regex=False, na=False)


def has_marked_tests(rows: pd.DataFrame) -> bool:
    return "note" in rows and bool((is_marked(rows) & (rows.get("split", "test") == "test")).any())


def marked(rows: pd.DataFrame, seen: pd.DataFrame, validation_too: bool = False) -> pd.DataFrame:
    """`rows` of any table of scores, with SEEN in the `note` of those that rest on one of the `seen` splits.

    A row with no origin is of the headline fits, and one with no split is of the test.
    """
    if seen.empty or rows.empty:
        return rows
    seen = seen if "origin" in rows else seen[seen["headline"]]
    seen = seen if "split" in rows or validation_too else seen[seen["split"] == "test"]
    case = [name for name in ("origin", "split") if name in rows]
    about = rows.reindex(columns=["station", "group", "model", "baseline", *case]).astype("str")
    known = set()
    for station, group, *rest in seen[["station", "group", "model", *case]].astype("str").to_numpy():
        known |= {(place, *rest) for place in (("station", station), ("group", group), ("study", ""))}
    hit = ~is_marked(rows).to_numpy() & [
        (_place(station, group), model, *rest) in known or (_place(station, group), baseline, *rest) in known
        for station, group, model, baseline, *rest in about.to_numpy()
    ]
    notes = rows.reindex(columns=["note"])["note"].astype("str")
    return rows.assign(note=notes.mask(hit, (notes + f"; {SEEN}").fillna(SEEN)))


def _place(station: object, group: object) -> tuple[str, str]:
    """A row is about its station, or else its group, or else the whole study."""
    if isinstance(station, str):
        return "station", station
    return ("group", group) if isinstance(group, str) else ("study", "")
