"""Signs that a temperature without a unit may be in °F. Without one, it is read as °C.

Tropical water of 32 °C, summer air above a glacier or a dam, and the Arctic's swings are none.
"""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import VARIABLES

FREEZING_F = 31  # a little below, for a sensor's error
_WARMEST_MEDIAN = {"water": 37, "air_t": 45, "dew_p": 30}
_WATER_C, _WARMEST_AIR_C = (0.5, 4, 8), (20, 30, 38)
AFTERNOON_C = 8  # the allowance for a daily maximum
FEWEST_VALUES = 7


def sign_in_size(variable: str, values: pd.Series) -> str | None:
    known = values.dropna()
    impossible = known.between(VARIABLES[variable].high, 600, "neither")
    too_hot = impossible.mean() > 0.1 or (known > _WARMEST_MEDIAN[variable[:5]]).mean() > 0.5
    return f"it is very hot for °C (median {known.median():g})" if too_hot else None


def sign_beside(variable: str, values: pd.Series, water: pd.Series, air: pd.Series) -> str | None:
    """`water` and `air` are as read, at the same times and places, and NaN where there is none."""
    if variable.startswith("water") and values.count() >= FEWEST_VALUES and values.min() >= FREEZING_F:
        if air[values.notna()].median() < 12 or air[values.notna()].std() > 5:
            return f"it stays above {FREEZING_F} through wintry weather"
        on_ice = values.between(31.75, 32.25).sum() >= max(2 * FEWEST_VALUES, values.count() / 4)
        if on_ice and values.quantile(0.25) - values.min() < 0.06 and not air.min() > 20:
            return "it rests on 32 for weeks and never falls below, as water does under ice"
    elif variable.startswith("air"):
        values = values - AFTERNOON_C * ("_max_" in variable)
        excess = (values - np.interp(water, _WATER_C, _WARMEST_AIR_C))[water <= _WATER_C[-1]].dropna()
        if len(excess) >= FEWEST_VALUES and excess.median() > 0:
            return "it is very warm for °C while the water is close to freezing"
        if values[~(water > _WATER_C[-1])].quantile(0.9) > 36:
            return "much of it is as hot as only deserts are in °C"
    return None
