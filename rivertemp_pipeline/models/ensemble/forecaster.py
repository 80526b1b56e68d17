"""The ensemble as a forecaster."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import features, neighbours
from rivertemp_pipeline.models.ensemble import blend, validation
from rivertemp_pipeline.models.ensemble.state import observed
from rivertemp_pipeline.models.more_weather import TakesWeather
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained, by_mode
from rivertemp_pipeline.models.pretrained.record import OTHER_WEATHER
from rivertemp_pipeline.models.protocol import Fit, StationDays, Task
from rivertemp_pipeline.models.refit import (
    LEADS,
    Weights,
    has_enough_days,
    named,
    notes_on,
    predict_twice,
    require_days,
)
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import DISCHARGE, WATER


class Ensemble(TakesWeather):
    """A regression and a small network that pool the stations, blended with the pre-trained model."""

    scope = "study"
    modes = ("past", "weather", "planned")
    leads = LEADS
    site_keys = Pretrained.site_keys
    uses_shipped_weights: ClassVar[bool] = True

    inputs: tuple[str, ...] = Field(
        OTHER_WEATHER,
        validate_default=True,
        description="Weather variables to use in addition to the air temperature.",
    )
    neighbours: int = Field(
        0,
        ge=0,
        le=50,
        description="The number of nearest stations whose last days it also reads, in past mode.",
    )
    seed: int = Field(
        42, ge=0, description="The random seed for the network's initial weights and its batches."
    )

    def check(self, history: StationDays) -> None:
        require_days(history)

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        # A station that only lends its days was checked at its own origin, not at this one.
        usable = sorted((h for h in histories if has_enough_days(h.days)), key=lambda h: h.station)
        whole, guides = {history.station: history.days for history in usable}, {}
        for history in usable:
            issued = observed(history.days)
            outlook = windows.observed_outlook(history.days, issued, LEADS, planned=True)
            guides[history.station] = self._guide(history, issued, outlook)

        near = (
            neighbours.nearest({h.station: h.site for h in usable}, self.neighbours)
            if self.neighbours
            else {}
        )

        def learn(records: dict[str, pd.DataFrame]) -> Weights:
            pool = [(days, guides[station]) for station, days in records.items()]
            places = {station: place for place, station in enumerate(records)}
            weights = dict(blend.learn(pool, self.inputs, self.seed))
            weights["places"] = np.array([places.get(station, -1) for station in whole])
            for station in filter(near.get, records):
                days = neighbours.joined(records[station], {name: whole[name] for name in near[station]})
                errors = self._errors(weights, places[station], records[station], guides[station])
                weights[f"neighbours/{station}"] = neighbours.fit(days, near[station], observed(days), errors)
            return weights

        arrays, pool_of = named("final", learn(whole)), dict[str, str]()
        for number, (served, records) in enumerate(validation.pools(whole)):
            arrays |= named(f"validation{number}", learn(records))
            pool_of |= dict.fromkeys(served, f"validation{number}")
        return Fit(arrays, {**notes_on(whole), "validation": pool_of, "neighbours": near})

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        number = sorted(fit.notes["last_day"]).index(station.station)

        def forecast(weights: Weights, issued: pd.DatetimeIndex) -> dict[str, Array]:
            place = int(weights["places"][number]) if "places" in weights else number
            guide = self._guide(station, issued, outlook)
            values = blend.forecast(weights, place, station.days, self.inputs, issued, outlook, guide)
            if names := neighbours.named_by(fit.notes, station.station):
                shift = neighbours.correction(
                    station.days, names, issued, weights[f"neighbours/{station.station}"]
                )
                values["past"] = np.maximum(
                    values["past"] + shift[..., None], weights["station/freezing"][place]
                )
            return values

        return predict_twice(fit, station.station, issued, forecast)

    def _errors(self, weights: Weights, place: int, days: pd.DataFrame, guide: blend.Guide) -> Array:
        """By (issue day, lead), in past mode, on the `days` that the weights learnt from."""
        issued = observed(days)
        values = blend.forecast(
            weights, place, days, self.inputs, issued, None, {"past": guide["past"][: len(issued)]}
        )
        water = features.following(days[WATER].to_numpy(float))[days.index.get_indexer(issued)]
        return np.asarray(water - values["past"][..., 0])

    def _guide(
        self, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None
    ) -> blend.Guide:
        days = station.days.filter([WATER, DISCHARGE, *self.weather_inputs])
        outlook = None if outlook is None else outlook.filter([DISCHARGE, *self.weather_inputs])
        forecasts = by_mode(StationDays(station.station, days, station.site), issued, outlook)
        water = days[WATER].to_numpy()[days.index.get_indexer(issued), None]
        return {mode: values[..., 0] - water for mode, values in forecasts.items()}
