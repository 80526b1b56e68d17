"""The forecasts of one station that may be scored: those of the days that every model forecast."""

import pandas as pd

from rivertemp_pipeline.schemas import HYPERPARAMETERS

FIT = ["model", "scheme", *HYPERPARAMETERS]
CONTEST = ["origin", "split", "mode", "lead"]  # the fits that share these are compared with each other
# A model whose input stops would shrink every rival's score to its own few days. It is left unscored if it
# has less than these shares of the contest's days, and of its own days under its other scheme.
SHARE_OF_CONTEST, SHARE_OF_OTHER_SCHEME = 0.1, 0.5


def same_days(predictions: pd.DataFrame, observed: pd.Series) -> pd.DataFrame:
    """Keeps a target day only if it was observed and every fit in its contest forecast it.

    `observed` is the station's water temperature by date. It gives each row `persistence_c`, the value of
    its issue day. `offered` is the number of observed days that any fit in the row's contest forecast.
    """
    rows = predictions.assign(persistence_c=observed.reindex(predictions["issued"]).to_numpy())
    rows = rows.dropna(subset=["observed_c", "persistence_c"], ignore_index=True)
    rows = rows.astype(dict.fromkeys(["model", "scheme", "split", "mode"], "category"))
    contest, fit = (rows.groupby(keys, dropna=False, sort=False).ngroup() for keys in (CONTEST, FIT))
    rows["offered"] = rows["date"].groupby(contest).transform("nunique")

    days = fit.groupby([contest, fit]).transform("size")
    days = days.groupby([contest, rows["model"], rows["scheme"]]).transform("min")
    at_best = days.groupby([contest, rows["model"]]).transform("max")
    rivals = (days >= SHARE_OF_CONTEST * rows["offered"]) & (days >= SHARE_OF_OTHER_SCHEME * at_best)
    rows, contest, fit = rows[rivals], contest[rivals], fit[rivals]

    present = contest.groupby([contest, rows["date"]], sort=False).transform("size")
    return rows[present == fit.groupby(contest).transform("nunique")].reset_index(drop=True)
