"""The questions that the significance tests ask, and the pairs of errors that answer them."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.schemas import Column

PERSISTENCE = "persistence"

COMPARISON = {
    "question": Column(
        "text",
        "persistence: a model against it; discharge: with against without; networks: xLSTM against LSTM; "
        "physics: the hybrid against the same network without physics",
    ),
    **MODEL,
    "baseline": Column("text", "The model that it is compared with or, for discharge, the scheme"),
}


class Rivals(NamedTuple):
    question: str
    model: str
    baseline: str


def pairs(rows: pd.DataFrame, rivals: Sequence[Rivals], on: Sequence[str]) -> pd.DataFrame:
    """Each `error` beside its `baseline_error` for every question, matched on the columns `on`.

    `rows` have `model`, `scheme`, `error` and `persistence_error`.
    """
    rows = rows[[*MODEL, *on, "error", "persistence_error"]].astype(dict.fromkeys(MODEL, "str"))
    learnt = rows[rows["model"] != PERSISTENCE]
    against = learnt.rename(columns={"persistence_error": "baseline_error"})
    parts = [against.assign(question=PERSISTENCE, baseline=PERSISTENCE)]
    for question, model, baseline in [Rivals("discharge", "with_discharge", "no_discharge"), *rivals]:
        varied, fixed = ("scheme", "model") if question == "discharge" else ("model", "scheme")
        other = learnt.loc[learnt[varied] == baseline, [fixed, *on, "error"]]
        matched = learnt[learnt[varied] == model].merge(other.rename(columns={"error": "baseline_error"}))
        parts.append(matched.drop(columns="persistence_error").assign(question=question, baseline=baseline))
    return pd.concat(parts, ignore_index=True)
