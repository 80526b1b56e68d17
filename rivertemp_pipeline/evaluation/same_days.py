"""The forecasts of one station that may be scored: those of the days that every model forecast."""

import pandas as pd

from rivertemp_pipeline.schemas import HYPERPARAMETERS

FIT = ["model", "scheme", *HYPERPARAMETERS]
CONTEST = ["origin", "split", "mode", "lead"]  # the fits that share these are compared with each other


def same_days(predictions: pd.DataFrame, observed: pd.Series) -> pd.DataFrame:
    """Keeps a target day only if it was observed and every fit in its contest forecast it.

    `observed` is the station's water temperature by date. It gives each row `persistence_c`, the value of
    its issue day. `offered` is the number of observed days that any fit in the row's contest forecast.
    """
    rows = predictions.assign(persistence_c=observed.reindex(predictions["issued"]).to_numpy())
    rows = rows.dropna(subset=["observed_c", "persistence_c"])
    rows = rows.astype(dict.fromkeys(["model", "scheme", "split", "mode"], "category"))
    contest = rows.groupby(CONTEST, sort=False).ngroup()
    fits = rows.groupby(FIT, dropna=False, sort=False).ngroup().groupby(contest).transform("nunique")
    present = contest.groupby([contest, rows["date"]], sort=False).transform("size")
    rows["offered"] = rows["date"].groupby(contest).transform("nunique")
    return rows[present == fits].reset_index(drop=True)
