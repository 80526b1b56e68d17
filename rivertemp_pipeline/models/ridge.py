"""The strong, instant baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.models import features, seasons
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.models.refit import LEADS, Weights, fit_twice, predict_twice, require_days
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR

PENALTIES = np.logspace(-2, 3, 11)
SHORT_RECORD_PENALTY = {"past": 100, "weather": 10}


class Ridge(Forecaster):
    """A ridge regression of the change in water temperature, for each station, mode and lead."""

    modes = ("past", "weather")
    weather_inputs = (AIR,)
    leads = LEADS

    def check(self, history: StationDays) -> None:
        require_days(history)

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        return fit_twice(histories, lambda records, _: _learn(*records.values()))

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        def forecast(weights: Weights, issued: pd.DatetimeIndex) -> dict[str, Array]:
            known, rows = features.Known.of(station.days, weights), station.days.index.get_indexer(issued)
            by_mode = {}
            for mode, foreseen in seasons.air_by_mode(outlook, issued, LEADS).items():
                x = _inputs(known, rows, issued, foreseen)
                water = known.water[rows, None] + weights[f"{mode}/intercept"] + x @ weights[f"{mode}/slopes"]
                by_mode[mode] = np.maximum(water, weights["freezing"])[..., None]
            return by_mode

        return predict_twice(fit, station.station, issued, forecast)


def _inputs(known: features.Known, rows: seasons.Rows, issued: pd.DatetimeIndex, foreseen: Array) -> Array:
    """The recent days, then the air of each day ahead."""
    usual = known.usual_air.ahead(rows, seasons.fractions_ahead(issued, LEADS))
    ahead = seasons.air_ahead(known.air[rows], foreseen, usual)[:, 1:]
    recent = np.column_stack(list(features.recent(known).values()))[rows]
    return np.column_stack([recent, features.air_gap(ahead, known.water[rows, None])])


def _learn(days: pd.DataFrame) -> Weights:
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import StandardScaler

    weights = features.describe_station(days)
    known, change = features.Known.of(days, weights), features.changes(days)
    foreseen = features.following(seasons.column(days, AIR))
    x = _inputs(known, np.arange(len(days)), pd.DatetimeIndex(days.index), foreseen)
    # Part of a year has a trend that will not last, so it gets no intercept and is held near persistence.
    seasonal = seasons.has_seasons(weights["water_normal"])
    scaler = StandardScaler(with_mean=seasonal).fit(x)
    z = scaler.transform(x)
    for mode in Ridge.modes:
        slopes, intercept = np.zeros((x.shape[1], LEADS)), np.zeros(LEADS)
        for lead in range(LEADS):
            width = x.shape[1] - LEADS + (lead + 1 if mode == "weather" else 0)
            seen = ~np.isnan(change[:, lead])
            if seen.sum() > 1:  # a lead that the record never spans is left to persistence
                penalties = PENALTIES if seasonal else [SHORT_RECORD_PENALTY[mode] * (lead + 1)]
                model = RidgeCV(penalties, fit_intercept=seasonal).fit(z[seen, :width], change[seen, lead])
                slopes[:width, lead] = model.coef_ / scaler.scale_[:width]
                intercept[lead] = model.intercept_ - seasonal * scaler.mean_ @ slopes[:, lead]
        weights |= {f"{mode}/slopes": slopes, f"{mode}/intercept": intercept}
    return weights
