"""Signs that a temperature without a unit is in °F, even in winter, when each value could be °C.

The bounds lie above what 14-, 30- and 90-day periods show at about a hundred US and Swiss rivers.
"""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import VARIABLES

FREEZING_F = 31  # a little below, for a sensor's error
_PROBE_CODES = [85, 127.94, 127.9375]  # a DS18B20's errors say nothing of the unit
_WARMEST_MEDIAN = {"water": 37, "air_t": 45, "dew_p": 30}
_WATER_C, _WARMEST_AIR_C = (0, 5, 7, 25), (13, 18, 28, 37)  # below a dam, water of 7 °C meets summer air
_AIR_C, _DAILY_CHANGE_C = (5, 20, 30), (4, 3, 1.4)  # the warmer the air, the steadier
_AFTERNOON_C, _EXTREMES_CHANGE = 7, 1.4  # allowances for daily maxima and minima


def readings(values: pd.Series) -> pd.Series:
    return values[values.notna() & ~values.isin(_PROBE_CODES)]


def cannot_be_celsius(variable: str, known: pd.Series) -> bool:
    impossible = known.between(VARIABLES[variable].high, 400, "neither")
    return bool(impossible.mean() > 0.1 or (known > _WARMEST_MEDIAN[variable[:5]]).mean() > 0.5)


def sign_in_air(variable: str, air: pd.Series, water: pd.Series, days: pd.DataFrame) -> str | None:
    """`water` is in °C and may be empty. `days` has each row's `day`, and its `station` if there are many."""
    together = air.index.intersection(water.index)
    level = air[together].median() if len(together) else air.median()
    beside = water[together].median() if len(together) else _WATER_C[-1]
    if level > np.interp(beside, _WATER_C, _WARMEST_AIR_C) + _AFTERNOON_C * ("_max_" in variable):
        return f"air of {level:g} °C is too warm" + (f" for water of {beside:g} °C" if len(together) else "")
    daily = air.groupby([days[key] for key in days]).mean()
    next_day = daily.index.get_level_values("day").diff() == pd.Timedelta(days=1)
    if len(changes := daily.diff().abs()[next_day]) < 3:
        return None
    usual = np.interp(daily.median(), _AIR_C, _DAILY_CHANGE_C) * (1 + 2.5 / np.sqrt(len(changes)))
    if changes.mean() > usual * (1 if VARIABLES[variable].daily == "mean" else _EXTREMES_CHANGE):
        return f"air of {daily.median():.0f} °C does not change by {changes.mean():.1f} degrees a day"
    return None


def sign_in_water(water: pd.Series, air: pd.Series) -> str | None:
    """`air` is in °C and may be empty."""
    if water.median() < FREEZING_F or air.median() > 20:
        return None
    return f"water of {water.median():g} is more likely near freezing than so hot"
