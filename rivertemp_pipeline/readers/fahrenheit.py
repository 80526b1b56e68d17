"""Near-certain signs that a temperature without a unit is in °F. Without one, it is read as °C.

Tropical water of 32 °C, summer air above a glacier or a dam, and the Arctic's swings are none.
"""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import VARIABLES

FREEZING_F = 31  # a little below, for a sensor's error
PROBE_CODES = [85, 127.94, 127.9375]  # a DS18B20's errors say nothing of the unit
_WARMEST_MEDIAN = {"water": 37, "air_t": 45, "dew_p": 30}
_WATER_C, WARMEST_AIR_C = (0.5, 4, 8), (20, 30, 38)
_AFTERNOON_C = 8  # the allowance for a daily maximum
_FEWEST_DAYS = 7


def sign_in_size(variable: str, known: pd.Series) -> str | None:
    impossible = known.between(VARIABLES[variable].high, 400, "neither")
    too_hot = impossible.mean() > 0.1 or (known > _WARMEST_MEDIAN[variable[:5]]).mean() > 0.5
    return f"it is very hot for °C (median {known.median():g})" if too_hot else None


def sign_in_air(variable: str, air: pd.Series, water: pd.Series) -> str | None:
    """Both are daily means by station and day; `water` is as read, and NaN where there is none."""
    excess = (air - np.interp(water, _WATER_C, WARMEST_AIR_C))[water <= _WATER_C[-1]].dropna()
    if len(excess) >= _FEWEST_DAYS and excess.median() > _AFTERNOON_C * ("_max_" in variable):
        return f"it stays near {air[excess.index].median():.0f} while the water is close to freezing"
    return None


def sign_in_water(water: pd.Series, air: pd.Series) -> str | None:
    """As above, with `air` as read."""
    if water.count() < _FEWEST_DAYS or water.min() < FREEZING_F:
        return None
    if air[water.notna()].median() < 12 or air[water.notna()].std() > 5:
        return f"it stays above {FREEZING_F} through wintry weather"
    on_ice = water.between(31.75, 32.25).sum() >= max(2 * _FEWEST_DAYS, water.count() / 4)
    if on_ice and water.quantile(0.25) - water.min() < 0.06 and not air.min() > 20:
        return "it rests on 32 for weeks and never falls below, as water does under ice"
    return None
