"""Dew point and relative humidity from each other, by the Magnus formula over water."""

import numpy as np
import pandas as pd

# The coefficients of Alduchov and Eskridge (1996).
B, C = 17.625, 243.04


def dew_point_c(air_c: pd.Series, humidity_pct: pd.Series) -> pd.Series:
    vapour = (humidity_pct.where(humidity_pct > 0).clip(upper=100) / 100).apply(np.log) + _exponent(air_c)
    return C * vapour / (B - vapour)


def humidity_pct(air_c: pd.Series, dew_point_c: pd.Series) -> pd.Series:
    return (100 * (_exponent(dew_point_c) - _exponent(air_c)).apply(np.exp)).clip(upper=100)


def _exponent(temp_c: pd.Series) -> pd.Series:
    return B * temp_c / (C + temp_c)
