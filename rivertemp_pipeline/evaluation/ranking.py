"""The one rule that chooses a model, for the report and for the daily forecast."""

import pandas as pd

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.evaluation.metrics import next_day, select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.windows import Scheme

Choice = tuple[str, Scheme]  # a model and a scheme

COLUMNS = ["level", *MODEL, "split", "mode", "lead", "season", "stations", "rmse_c"]  # those read here

# Validation covers a season or less. A baseline that wins it narrowly mostly loses the year that follows. So
# a share of its RMSE is added: this share at one station, and this over the root of n at n stations.
_PERSISTENCE_MARGIN, _RIDGE_MARGIN = 1.0, 0.25
_LEAST_RMSE_C = 0.25  # that the share is taken of: under ice, persistence has no error at all


def ranking(scores: pd.DataFrame, margins: bool = True) -> list[Choice]:
    """Rank the models and schemes by their validation scores in past mode, best first.

    Those that forecast furthest ahead come first, then those scored at most stations, and then those with
    the least mean RMSE over the leads. `scores` are a study's `metrics`, or one origin of a station's.
    With `margins`, persistence has to win clearly, and so has ridge where there is an ensemble.
    """
    rows = select(scores, level="study") if "level" in scores else scores.assign(stations=1)
    rows = select(rows, split="validation", mode="past", season=ALL)
    means = rows.groupby(list(MODEL), as_index=False).agg(
        lead=("lead", "max"), stations=("stations", "max"), rmse_c=("rmse_c", "mean")
    )
    if margins:
        ridge = (means["model"] == "ridge") & ("ensemble" in set(means["model"]))
        share = (means["model"] == PERSISTENCE) * _PERSISTENCE_MARGIN + ridge * _RIDGE_MARGIN
        means["rmse_c"] += share * means["rmse_c"].clip(lower=_LEAST_RMSE_C) / means["stations"] ** 0.5
    order = {"lead": False, "stations": False, "rmse_c": True, "scheme": True, "model": True}
    means = means.sort_values(list(order), ascending=list(order.values()))
    return list(zip(means["model"], means["scheme"], strict=True))


def recommended(metrics: pd.DataFrame) -> pd.Series | None:
    """The study's validation row, a day ahead, of the first in the ranking."""
    for model, scheme in ranking(metrics):
        if len(rows := select(next_day(metrics, "study", "validation"), model=model, scheme=scheme)):
            return rows.iloc[0]
    return None


def best_next_day(metrics: pd.DataFrame) -> pd.Series | None:
    """As `recommended`, if only the next day counted."""
    return recommended(select(metrics, lead=1))


def featured(metrics: pd.DataFrame) -> pd.Series | None:
    """The row of the model that the report examines: the recommended one, unless that is persistence.

    Persistence comes first wherever the other models forecast only one day, and is itself the baseline.
    """
    best = recommended(metrics)
    return best_next_day(metrics) if best is not None and best["model"] == PERSISTENCE else best
