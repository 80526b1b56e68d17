"""The state of a river on each issue day, from which every part of the ensemble builds its inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rivertemp_pipeline.models import features, planned_flow, seasons
from rivertemp_pipeline.models.features import FilledInputs, lagged, smoothed
from rivertemp_pipeline.models.refit import LEADS, Weights
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import WATER

LAGS = 4


@dataclass(frozen=True)
class State:
    """A row for each issue day. Temperatures are in °C, so that stations can share coefficients."""

    water: Array
    warming: Array  # (day, lag): the change since the day before
    air: Array  # (day, lag)
    rise: Array  # (day, lag)
    water_mean: Array  # (day, 2): over the last week and month, less the day's water
    air_mean: Array  # likewise
    air_anomaly: Array  # (day, 5): of the last three days, the last week and the last month
    flow: Array
    surge: Array  # the flow less its recent mean
    usual_air: Array  # (day, lead) from lead 0
    usual_water: Array  # likewise
    mean_water: Array
    season: Array
    weekday: Array  # (day, 6): three harmonics of the week, which dams follow
    volatility: (
        Array  # (day, 3): the log size of the water's last few changes, its last weeks', and the air's
    )
    air_staleness: Array

    @classmethod
    def of(cls, days: pd.DataFrame, station: Weights, issued: pd.DatetimeIndex) -> "State":
        known, rows = FilledInputs.of(days, station), days.index.get_indexer(issued)
        water, warming = known.water, known.water - lagged(known.water, 1)
        anomaly = known.air - known.usual_air.today
        fractions = seasons.fractions_ahead(issued, LEADS)

        def lags(values: Array, count: int = LAGS) -> Array:
            return np.column_stack([lagged(values, lag)[rows] for lag in range(count)])

        def means(values: Array) -> Array:
            return np.column_stack([smoothed(values, age)[rows] for age in features.MEAN_AGES])

        changes = [(warming, 3), (warming, 15), (known.air - lagged(known.air, 1), 15)]
        volatility = np.column_stack([_log_size(change, age)[rows] for change, age in changes])
        return cls(
            water=water[rows],
            warming=lags(warming),
            air=lags(known.air),
            rise=lags(known.rise),
            water_mean=means(water) - water[rows, None],
            air_mean=means(effective_air_temp(known.air)) - water[rows, None],
            air_anomaly=np.column_stack([lags(anomaly, 3), means(anomaly)]),
            flow=2 * np.tanh(known.flow[rows] / 2),
            surge=2 * np.tanh((known.flow - smoothed(known.flow, 7))[rows] / 2),
            usual_air=known.usual_air.ahead(rows, fractions),
            usual_water=known.usual_water.ahead(rows, fractions),
            mean_water=known.usual_water.level[rows],
            season=known.season[rows],
            weekday=seasons.waves(issued.day_of_week.to_numpy() / 7, 3),
            volatility=volatility - station["unrest"],
            air_staleness=known.air_staleness[rows],
        )

    @property
    def water_anomaly(self) -> Array:
        return np.asarray(self.water - self.usual_water[:, 0])


def describe(days: pd.DataFrame) -> dict[str, Array]:
    """All that `State.of` needs to know of a station."""
    station = features.describe_station(days) | {"unrest": np.zeros(3)}
    station |= planned_flow.describe_station(days, station)
    return station | {"unrest": State.of(days, station, observed(days)).volatility.mean(axis=0)}


def observed(days: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(days.index[days[WATER].notna()])


def effective_air_temp(air: Array) -> Array:
    """The air temperature with a soft floor, since a deep frost makes ice rather than colder water."""
    return np.asarray(np.logaddexp(air, -6.0))


def iciness(water: Array) -> Array:
    """1 at freezing, and near 0 from 8 °C up."""
    return np.asarray(np.exp(-np.maximum(water, 0) / 2.5))


def _log_size(change: Array, age: float) -> Array:
    return np.log(smoothed(change**2, age) + 0.01) / 2
