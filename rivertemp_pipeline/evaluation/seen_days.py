"""Mark the scores of days that a model's shipped weights may have learnt from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation.metrics import NOTE
from rivertemp_pipeline.schemas import Table

SEEN = "may be too good: the pre-trained weights may have seen some of these days, at or near the station"
# Of a list of the splits that have such days. `headline` marks the origin that is the station's test_start.
COLUMNS = ["station", "group", "model", "origin", "split", "headline"]


def with_note(table: Table) -> Table:
    if "note" in table.columns:
        return table
    return replace(table, columns={**table.columns, "note": replace(NOTE, optional=True)})


def is_marked(rows: pd.DataFrame) -> pd.Series:
    return rows.reindex(columns=["note"])["note"].astype("str").str.contains(SEEN, regex=False, na=False)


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
    # A row is about its station, or else its group, or else the whole study.
    about["place"] = ("station " + about["station"]).fillna("group " + about["group"]).fillna("")
    seen = seen.astype("str")
    places = ("station " + seen["station"], "group " + seen["group"], "")
    known = pd.MultiIndex.from_frame(
        pd.concat(seen.assign(place=p) for p in places)[["place", "model", *case]]
    )
    hit = np.zeros(len(rows), bool)
    for side in ("model", "baseline"):
        hit |= pd.MultiIndex.from_frame(about[["place", side, *case]]).isin(known)
    notes = rows.reindex(columns=["note"])["note"].astype("str")
    hit &= ~is_marked(rows).to_numpy()
    return rows.assign(note=np.where(hit, (notes + f"; {SEEN}").fillna(SEEN), notes))
