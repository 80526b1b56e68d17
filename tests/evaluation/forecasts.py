"""Predictions made by hand, whose errors are known."""

import pandas as pd

from rivertemp_pipeline.evaluation.metrics import SCORES, station_scores
from rivertemp_pipeline.evaluation.same_days import same_days
from rivertemp_pipeline.schemas import PREDICTIONS
from tests.studies import river

START = pd.Timestamp("2019-01-02")


def water(days=366, seed=0):
    return river(days, seed).set_index("date")["water_temp_c"]


def forecast(observed, model, error, **columns):
    """A day ahead from each day of `observed`, wrong by `error`."""
    rows = pd.DataFrame({"issued": observed.index[:-1], "date": observed.index[1:]})
    rows = rows.assign(observed_c=observed.to_numpy()[1:], predicted_c=observed.to_numpy()[1:] + error)
    usual = {"station": "a", "scheme": "no_discharge", "origin": START, "selected": True, "split": "test"}
    rows = rows.assign(**{**usual, "model": model, "mode": "past", "lead": 1, **columns})
    return PREDICTIONS.conform(rows.reindex(columns=list(PREDICTIONS.columns)))


def scored(observed, *forecasts, station="a", southern=False, threshold_c=21.0):
    rows = same_days(pd.concat(forecasts, ignore_index=True), observed)
    return SCORES.conform(station_scores(rows, southern, threshold_c).assign(station=station))
