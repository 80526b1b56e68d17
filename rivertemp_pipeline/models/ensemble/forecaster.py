"""The ensemble as a forecaster."""

from collections.abc import Sequence

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.ensemble import blend
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.models.refit import (
    LEADS,
    Weights,
    fit_twice,
    has_enough_days,
    predict_twice,
    require_days,
)
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR


class Ensemble(Forecaster):
    """A regression blended with a small network. Both pool the stations, and it gives quantiles."""

    scope = "study"
    modes = ("past", "weather")
    weather_inputs = (AIR,)
    leads = LEADS

    seed: int = Field(42, ge=0, description="Seeds the network's first weights and its batches.")

    def check(self, history: StationDays) -> None:
        require_days(history)

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        # A station that only lends its days was checked at its own origin, not at this one.
        usable = [history for history in histories if has_enough_days(history.days)]
        return fit_twice(usable, lambda records, _: blend.learn(list(records.values()), self.seed))

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        place = sorted(fit.notes["last_day"]).index(station.station)

        def forecast(weights: Weights, issued: pd.DatetimeIndex) -> dict[str, Array]:
            air = seasons.air_by_mode(outlook, issued, LEADS)
            return blend.forecast(weights, place, station.days, issued, air)

        return predict_twice(fit, station.station, issued, forecast)
