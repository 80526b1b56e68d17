"""Tests of when a reading says that it was taken."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.calendar import DAY
from rivertemp_pipeline.cleaning.flags import doubt, passing, reject
from rivertemp_pipeline.schemas import WATER, Flag

WRONG_DATES = IMPOSSIBLE, FUTURE, ISOLATED = "impossible clock", "dated in the future", "isolated date"
# A cleared clock starts in 1970; a mistaken epoch adds 30 years, and a dead bus reads 2165.
EARLIEST_LOG, LATEST_DAY = pd.Timestamp("1971-01-01"), pd.Timestamp("2050-01-01")
EARLIEST_ZONE = "Etc/GMT-14"  # where each day begins first
ALONE_DAYS = 366
FEWEST_DAYS = 30  # of a record that a date can be far from


def flag_impossible_dates(readings: pd.DataFrame, zone: str | None) -> None:
    """Fail a wrong clock's readings, and those dated after their file was `received`.

    The day of the build plays no part, so that a later build or audit of the same files gives the same flags.
    """
    timed, dates, received = readings["time"].notna(), readings["date"], readings["received"]
    cleared = (dates < EARLIEST_LOG) & (readings["variable"] == WATER)
    reject(readings, (timed & (cleared | (dates >= LATEST_DAY))).to_numpy(), IMPOSSIBLE)
    # A clock that is fast, or set to another zone, must not cost the last hours of every file.
    future = readings["time"] > received + DAY
    local = received[~timed].dt.tz_convert(zone or EARLIEST_ZONE).dt.tz_localize(None)
    future[~timed] = dates[~timed] > local
    doubt(readings, future.to_numpy(), FUTURE, Flag.FAIL)


def flag_isolated_dates(readings: pd.DataFrame) -> None:
    """Doubt a daily row that is over a year from every other of its source, as 2004 for 2024 would be."""
    daily = readings["time"].isna().to_numpy() & passing(readings)
    isolated = pd.Series(False, readings.index)
    for _, dates in readings.loc[daily, ["source", "date"]].groupby("source")["date"]:
        day = dates.to_numpy("datetime64[D]").astype(np.int64)
        if len(days := np.unique(day)) >= FEWEST_DAYS:
            apart = np.diff(days, prepend=-np.inf, append=np.inf) > ALONE_DAYS
            isolated[dates.index] = np.isin(day, days[apart[:-1] & apart[1:]])
    doubt(readings, isolated.to_numpy(), ISOLATED)
