"""What the regression models read of the days up to an issue day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.refit import LEADS, Weights
from rivertemp_pipeline.models.seasons import Array, SeasonalNormal
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

COLDEST_AIR_C = -3.0  # colder air makes ice rather than colder water
TRUSTED_NORMAL_DAYS = 1000
MEAN_AGES = (4, 15)  # of the means over about the last week and month


def describe_station(days: pd.DataFrame) -> dict[str, Array]:
    """The normals and scales that the features need, from the days that a fit may see."""
    discharge = pd.Series(seasons.column(days, DISCHARGE))
    trickle = 0.02 * discharge.abs().mean() or np.nan
    return {
        "air_normal": seasons.fit_normal(days[AIR]),
        "water_normal": seasons.fit_normal(days[WATER]),
        # A normal from few years fits those years too well, so departures from it would seem to fade.
        "water_drift": np.array([min(1.0, TRUSTED_NORMAL_DAYS / days[WATER].count())]),
        "flow": np.array([trickle, np.arcsinh(discharge / trickle).mean()]),
        "freezing": np.array([min(0.0, days[WATER].min())]),  # brackish water freezes below 0 °C
    }


@dataclass(frozen=True)
class FilledInputs:
    """Each day's inputs with none missing. Up to an issue day, no value depends on a later day."""

    water: Array
    air: Array
    air_staleness: Array  # 0 on a day whose air was observed, rising to 1 over a long gap
    flow: Array  # see `log_flow`; 0 without discharge
    rise: Array  # the change in `flow` since the day before
    usual_air: SeasonalNormal
    usual_water: SeasonalNormal
    season: Array  # (day, 4): two harmonics of the year from its cold side; 0 unless the fit saw the seasons

    @classmethod
    def of(cls, days: pd.DataFrame, station: Weights) -> "FilledInputs":
        # An issue day was observed, so a gap before it closes by then and may be interpolated.
        water = days[WATER].interpolate().bfill().to_numpy(float)
        fraction = seasons.year_fraction(pd.DatetimeIndex(days.index))
        usual_air = SeasonalNormal.of(days, AIR, station["air_normal"])
        usual_water = SeasonalNormal.of(days, WATER, station["water_normal"], station["water_drift"][0])
        southern = usual_air.normal[1] > 0
        staleness = 1 - seasons.fade(0 * seasons.column(days, AIR) + 1, seasons.AIR_MEMORY)
        # As the last air reading ages, the water's own departure from normal becomes the better guide.
        departure = water - usual_water.today
        flow = log_flow(seasons.column(days, DISCHARGE), station)
        return cls(
            water=water,
            air=seasons.filled_air(days, usual_air) + staleness * departure,
            air_staleness=staleness,
            flow=seasons.fade(flow, seasons.FLOW_MEMORY),
            rise=np.nan_to_num(flow - lagged(flow, 1)),
            usual_air=usual_air,
            usual_water=usual_water,
            season=seasons.waves(fraction + southern / 2) * seasons.has_seasons(usual_water.normal),
        )


def log_flow(discharge: Array, station: Weights) -> Array:
    """The logarithm of discharge less the station's mean of it. It is linear near and below zero."""
    trickle, mean = station["flow"]
    return np.asarray(np.arcsinh(discharge / trickle) - mean)


def lagged(values: Array, days: int) -> Array:
    return values[np.maximum(np.arange(len(values)) - days, 0)]


def smoothed(values: Array, days: float) -> Array:
    """An exponential mean whose weights are `days` old on average."""
    return pd.Series(values).ewm(com=days).mean().to_numpy()


def following(values: Array) -> Array:
    """(day, lead): the values of the days after each day, missing past the end."""
    padded = np.concatenate([values[1:], np.full(LEADS, np.nan)])
    return np.lib.stride_tricks.sliding_window_view(padded, LEADS)


def changes(days: pd.DataFrame) -> Array:
    """(day, lead): what there is to learn, missing unless the water and air of both days are known."""
    water = days[WATER].where(windows.fill(days)[AIR].notna()).to_numpy(float)
    return np.asarray(following(water) - water[:, None])


def air_gap(air: Array, water: Array) -> Array:
    return np.maximum(air, COLDEST_AIR_C) - water


def recent(known: FilledInputs) -> dict[str, Array]:
    """The last days' warming, air and flow, with temperatures taken from the issue day's water."""
    water = known.water
    columns = {"water": water * seasons.has_seasons(known.usual_water.normal), "flow": known.flow}
    for lag in range(4):
        columns[f"warming{lag}"] = lagged(water, lag) - lagged(water, lag + 1)
        columns[f"air{lag}"] = air_gap(lagged(known.air, lag), water)
        columns[f"rise{lag}"] = lagged(known.rise, lag)
    for age in MEAN_AGES:
        columns[f"water_mean{age}"] = smoothed(water, age) - water
        columns[f"air_mean{age}"] = smoothed(air_gap(known.air, np.zeros(1)), age) - water
    columns["cos"], columns["sin"] = known.season[:, :2].T
    return columns
