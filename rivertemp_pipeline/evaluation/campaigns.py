"""Validation on a later, separate campaign, as the Catu paper validates on its logger's year."""

import pandas as pd

from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.evaluation.metrics import MEASURES, score
from rivertemp_pipeline.schemas import STATION, Column, Table

SHORTEST_GAP_DAYS = 180
SHOWN = ["days", "rmse_c", "mae_c", "r2", "variance_ratio", "bias_c", "persistence_rmse_c"]

CAMPAIGNS = Table(
    "campaigns",
    "One-day forecasts over each later campaign: test days that follow half a year or more with no record.",
    {
        "station": STATION,
        **MODEL,
        "first_day": Column("date", "The campaign's first observed day"),
        "last_day": Column("date", "Its last observed day"),
        "history_end": Column("date", "The last observed day before test_start"),
        "gap_days": Column("integer", "The days without a water temperature just before the campaign"),
        **{name: MEASURES[name] for name in SHOWN},
    },
    keys=("station", *MODEL, "first_day"),
)


def later_campaigns(observed: pd.Series, test_start: pd.Timestamp) -> pd.DataFrame:
    """`observed` is a station's water temperature by date. The index of the result is `first_day`."""
    dates = observed.dropna().index.to_series()
    gap_days = dates.diff().dt.days - 1
    first_day = dates.where((gap_days >= SHORTEST_GAP_DAYS) & (dates >= test_start)).ffill()
    spans = dates.groupby(first_day.rename("first_day")).max().to_frame("last_day")
    return spans.assign(history_end=dates[dates < test_start].max(), gap_days=gap_days.reindex(spans.index))


def campaigns(rows: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """`rows` are one station's test forecasts, from `same_days`, and `spans` its `later_campaigns`."""
    first_day = spans.index.to_series().reindex(rows["date"], method="ffill").to_numpy()
    rows = rows.assign(first_day=first_day).dropna(subset="first_day")
    return score(rows, [*MODEL, "first_day"], threshold_c=0)[SHOWN].reset_index().join(spans, on="first_day")
