"""One sub-daily series as local days: how much of each day it covers, and the values that this allows."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.calendar import DAY, HOUR_S, midnights, seconds

COVERAGE = "water_temp_coverage"  # the column of `daily`
LEAST_COVERAGE = 0.8
WHOLE = 0.99  # a sum with an hour missing is too low, where a mean is only less sure
LONGEST_STEP_S = 6 * HOUR_S
LONGEST_STEP_FOR_EXTREMES_S = 3 * HOUR_S


def summarise(series: pd.DataFrame, zone: str) -> pd.DataFrame:
    """Each day's coverage, mean, min, max and sum, from its own readings alone.

    `series` has time, date and value, in order and with each time once. A rejected value is empty.
    """
    second, value = seconds(series["time"]), series["value"].to_numpy()
    day, dates = pd.factorize(series["date"])
    last = np.append(np.diff(day) != 0, True)
    # Stamps wander by a second or two, which must not make one reading count for more than another.
    gap = np.where(last, np.nan, np.append(np.diff(second), np.nan))
    gap = np.where(gap > 55, np.round(gap / 30) * 30, gap)
    step = _usual_step(gap, day)
    # A logger whose interval is changed at noon keeps to the new one, which a hole does not.
    again = np.append(False, gap[1:] == gap[:-1]) & (gap <= LONGEST_STEP_FOR_EXTREMES_S)
    own_step = np.where(again | np.roll(again, -1), gap, step[day])
    own_step = np.where(last & np.roll(again, 1), np.roll(gap, 1), own_step)
    weight = np.where(np.isnan(value), 0, np.fmin(gap, own_step))

    start, end = midnights(pd.DatetimeIndex(dates), zone), midnights(pd.DatetimeIndex(dates + DAY), zone)
    logged, of_day = np.bincount(day, weight), pd.Series(value).groupby(day)
    coverage = np.minimum(logged / (end - start), 1)
    over = end - second[last] <= np.maximum(own_step[last], HOUR_S / 2) + 60
    enough = over & (coverage >= LEAST_COVERAGE)
    dense = enough & (step <= LONGEST_STEP_FOR_EXTREMES_S)
    total = np.bincount(day, weight * np.nan_to_num(value))
    # Every other hour missing looks like a new interval, and must not pass for a whole sum.
    whole = over & (np.bincount(day, np.minimum(weight, step[day])) >= WHOLE * (end - start))
    columns = {
        "coverage": coverage,
        "mean": np.divide(total, logged, out=np.full(len(dates), np.nan), where=enough),
        "min": np.where(dense, of_day.min(), np.nan),
        "max": np.where(dense, of_day.max(), np.nan),
        "sum": np.where(whole, of_day.sum(), np.nan),
    }
    return pd.DataFrame(columns, pd.DatetimeIndex(dates, name="date")).round(9)


def _usual_step(gap: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The interval at which most of each day was logged.

    Going by time and not by count, a burst of close readings does not make the rest look like holes.
    """
    gaps = pd.DataFrame({"day": day, "gap": gap}).dropna()
    hole = np.maximum(gaps.groupby("day")["gap"].transform("median"), HOUR_S)
    counts = gaps[gaps["gap"] <= hole].groupby(["day", "gap"]).size().reset_index(name="count")
    spent = (counts["gap"] * counts["count"]).groupby(counts["day"])
    steps = counts[spent.cumsum() >= spent.transform("sum") / 2].groupby("day")["gap"].first()
    # A reading or two a day, whatever their spacing, stand for no more than their own hours.
    steps = steps.where(steps <= LONGEST_STEP_S).reindex(range(day[-1] + 1))
    return steps.fillna(HOUR_S).to_numpy(np.float64)
