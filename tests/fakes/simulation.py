"""The simulated river and weather that every fake serves. No value here was observed."""

from functools import cache

import numpy as np
import pandas as pd

FIRST = "2010-01-01"


@cache
def _all_days():
    from tests.studies import river  # here, so that every test does not wait for all the stages to load

    days = river(days=40 * 365, seed=11, start=FIRST).set_index("date").round(1)
    random, air = np.random.default_rng(12), days["air_temp_c"]
    return days.assign(
        air_temp_min_c=air - 4,
        air_temp_max_c=air + 4,
        water_temp_min_c=days["water_temp_c"] - 1,
        water_temp_max_c=days["water_temp_c"] + 1,
        dew_point_c=air - random.uniform(2, 6, len(air)),
        humidity_pct=random.integers(55, 95, len(air)),
        wind_speed_ms=random.uniform(1, 5, len(air)),
        precipitation_mm=2.4 * random.poisson(0.6, len(air)),
        shortwave_wm2=150 + 5 * air,
        sunshine_h=random.uniform(1, 9, len(air)),
        cloud_cover_pct=random.integers(0, 100, len(air)),
    ).round(1)


def simulated_days(first, last):
    """By date, in rivertemp's names and units. A day's values do not depend on the period asked for."""
    return _all_days().loc[str(first) : str(last)].copy()


def simulated_hours(first, last):
    """Each day's values spread over its hours, with a swing in the air temperature that averages to zero."""
    days = simulated_days(first, last)
    hours = days.loc[days.index.repeat(24)]
    hour = np.tile(np.arange(24), len(days))
    hours.index += pd.to_timedelta(hour, unit="h")
    swing = np.round(4 * np.sin(2 * np.pi * (hour - 9) / 24), 1)
    return hours.assign(
        air_temp_c=hours["air_temp_c"] + swing,
        precipitation_mm=hours["precipitation_mm"] / 24,
        sunshine_h=hours["sunshine_h"] / 24,
    )
