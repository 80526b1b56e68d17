"""The strong, instant baseline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import features, more_weather, planned_flow, seasons
from rivertemp_pipeline.models.more_weather import TakesWeather, Uncorrected
from rivertemp_pipeline.models.protocol import Fit, StationDays, Task
from rivertemp_pipeline.models.refit import LEADS, Weights, fit_twice, predict_twice, require_days
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

PENALTIES = np.logspace(-2, 3, 11)
SHORT_RECORD_PENALTY = {"past": 100, "weather": 10}


class Ridge(TakesWeather):
    """A ridge regression of the change in water temperature, for each station, mode and lead."""

    modes = ("past", "weather", "planned")
    leads = LEADS

    def check(self, history: StationDays) -> None:
        require_days(history)

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        return fit_twice(histories, lambda records, _: self._learn(*records.values()))

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        def forecast(weights: Weights, issued: pd.DatetimeIndex) -> dict[str, Array]:
            plain = self._from_air(weights, station.days, issued, outlook)
            water = {mode: _with_more_weather(weights, mode, own) for mode, own in plain.items()}
            discharge = seasons.planned_discharge(outlook, issued, LEADS)
            if discharge is not None and "planned" in weights:
                plan = _plan(weights, station.days, issued, discharge, plain["weather"])
                water["planned"] = water["weather"] + planned_flow.correction(plan, weights["planned"])
            return {mode: np.maximum(own, weights["freezing"])[..., None] for mode, own in water.items()}

        return predict_twice(fit, station.station, issued, forecast)

    def _learn(self, days: pd.DataFrame) -> Weights:
        weights = dict(_learn_from_air(days))
        if not self.inputs and DISCHARGE not in days:
            return weights
        if self.inputs:
            weights["weather_sizes"] = more_weather.scales(days, self.inputs)
        issued = pd.DatetimeIndex(days.index)
        outlook = windows.observed_outlook(days, issued, LEADS, planned=True)
        observed = seasons.column(days, WATER)[:, None] + features.changes(days)
        plain = self._from_air(weights, days, issued, outlook)
        for mode, own in plain.items() if self.inputs else ():
            weights[f"{mode}/weather"] = more_weather.fit([own], [observed - own.water])[0]
        if (discharge := seasons.planned_discharge(outlook, issued, LEADS)) is not None:
            weights |= planned_flow.describe_station(days, weights)
            errors = observed - _with_more_weather(weights, "weather", plain["weather"])
            plan = _plan(weights, days, issued, discharge, plain["weather"])
            weights["planned"] = planned_flow.fit([plan], [errors])[0]
        return weights

    def _from_air(
        self, weights: Weights, days: pd.DataFrame, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None
    ) -> dict[str, Uncorrected]:
        known, rows = features.FilledInputs.of(days, weights), days.index.get_indexer(issued)
        by_mode, sizes = {}, weights.get("weather_sizes", np.zeros(0))
        for mode, ahead in seasons.outlook_by_mode(outlook).items():
            x, air = _inputs(known, rows, issued, seasons.foreseen(ahead, issued, LEADS))
            water = known.water[rows, None] + weights[f"{mode}/intercept"] + x @ weights[f"{mode}/slopes"]
            by_mode[mode] = Uncorrected(
                water, air, more_weather.departures(days, self.inputs, sizes, issued, ahead)
            )
        return by_mode


def _with_more_weather(weights: Weights, mode: str, plain: Uncorrected) -> Array:
    if "weather_sizes" not in weights:
        return plain.water
    return plain.water + more_weather.correction(plain, weights[f"{mode}/weather"])


def _plan(
    weights: Weights, days: pd.DataFrame, issued: pd.DatetimeIndex, discharge: Array, plain: Uncorrected
) -> planned_flow.Plan:
    known, rows = features.FilledInputs.of(days, weights), days.index.get_indexer(issued)
    return planned_flow.Plan.of(known, weights, rows, discharge, plain.water, plain.air)


def _inputs(
    known: features.FilledInputs, rows: seasons.Rows, issued: pd.DatetimeIndex, foreseen: Array
) -> tuple[Array, Array]:
    """The columns, which are the recent days and then each day's air, and that air from lead 0."""
    usual = known.usual_air.ahead(rows, seasons.fractions_ahead(issued, LEADS))
    ahead = seasons.air_ahead(known.air[rows], foreseen, usual)
    recent = np.column_stack(list(features.recent(known).values()))[rows]
    return np.column_stack([recent, features.air_gap(ahead[:, 1:], known.water[rows, None])]), ahead


def _learn_from_air(days: pd.DataFrame) -> Weights:
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import StandardScaler

    weights = features.describe_station(days)
    known, change = features.FilledInputs.of(days, weights), features.changes(days)
    foreseen = features.following(seasons.column(days, AIR))
    x, _ = _inputs(known, np.arange(len(days)), pd.DatetimeIndex(days.index), foreseen)
    # Part of a year has a trend that will not last, so it gets no intercept and is held near persistence.
    seasonal = seasons.has_seasons(weights["water_normal"])
    scaler = StandardScaler(with_mean=seasonal).fit(x)
    z = scaler.transform(x)
    for mode in SHORT_RECORD_PENALTY:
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
