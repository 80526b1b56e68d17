"""What the regression models read of the days up to an issue day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.refit import LEADS, Weights
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

Rows = NDArray[np.intp]

COLDEST_AIR_C = -3.0  # colder air makes ice rather than colder water
MEAN_AGES = (4, 15)  # of the means over about the last week and month


def describe_station(days: pd.DataFrame) -> dict[str, Array]:
    """The normals and scales that the features need, from the days that a fit may see."""
    discharge = pd.Series(seasons.column(days, DISCHARGE))
    trickle = 0.02 * discharge.abs().mean() or np.nan
    return {
        "air_normal": seasons.fit_normal(days[AIR]),
        "water_normal": seasons.fit_normal(days[WATER]),
        "flow": np.array([trickle, np.arcsinh(discharge / trickle).mean()]),
        "freezing": np.array([min(0.0, days[WATER].min())]),  # brackish water freezes below 0 °C
    }


@dataclass(frozen=True)
class Known:
    """Each day's inputs with none missing. Up to an issue day, no value depends on a later day."""

    water: Array
    air: Array
    air_staleness: Array  # 0 on a day whose air was observed, rising to 1 over a long gap
    flow: Array  # the logarithm of discharge less its mean, linear near and below zero; 0 without discharge
    rise: Array  # the change in `flow` since the day before
    year_fraction: Array

    @classmethod
    def of(cls, days: pd.DataFrame, station: Weights) -> "Known":
        # An issue day was observed, so a gap before it closes by then and may be interpolated.
        water = days[WATER].interpolate().bfill().to_numpy(float)
        fraction = seasons.year_fraction(pd.DatetimeIndex(days.index))
        staleness = 1 - seasons.fade(0 * seasons.column(days, AIR) + 1, seasons.AIR_MEMORY)
        # As the last air reading ages, the water's own departure from normal becomes the better guide.
        departure = water - seasons.normal_at(station["water_normal"], fraction)
        trickle, mean = station["flow"]
        flow = np.arcsinh(seasons.column(days, DISCHARGE) / trickle) - mean
        return cls(
            water=water,
            air=seasons.filled_air(days, station["air_normal"]) + staleness * departure,
            air_staleness=staleness,
            flow=seasons.fade(flow, seasons.FLOW_MEMORY),
            rise=np.nan_to_num(flow - lagged(flow, 1)),
            year_fraction=fraction,
        )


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
    return following(water) - water[:, None]


def air_gap(air: Array, water: Array) -> Array:
    return np.maximum(air, COLDEST_AIR_C) - water


def recent(known: Known) -> dict[str, Array]:
    """The last days' warming, air and flow, with temperatures taken from the issue day's water."""
    water = known.water
    columns = {"water": water, "flow": known.flow}
    for lag in range(4):
        columns[f"warming{lag}"] = lagged(water, lag) - lagged(water, lag + 1)
        columns[f"air{lag}"] = air_gap(lagged(known.air, lag), water)
        columns[f"rise{lag}"] = lagged(known.rise, lag)
    for age in MEAN_AGES:
        columns[f"water_mean{age}"] = smoothed(water, age) - water
        columns[f"air_mean{age}"] = smoothed(air_gap(known.air, np.zeros(1)), age) - water
    columns["cos"], columns["sin"] = seasons.waves(known.year_fraction, 1).T
    return columns
