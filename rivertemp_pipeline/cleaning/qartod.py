"""Quality control of sub-daily water temperature, after the tests of the QARTOD manuals (U.S. IOOS).

Each test sees the readings that passed those before it, and nothing later than the end of a reading's day.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.cleaning.calendar import HOUR_S, seconds
from rivertemp_pipeline.cleaning.coverage import LONGEST_STEP_S
from rivertemp_pipeline.cleaning.exposure import out_of_water
from rivertemp_pipeline.cleaning.flags import Mask, Trace, doubt, passing, rows_by_series, series_numbers
from rivertemp_pipeline.cleaning.settings import Quality
from rivertemp_pipeline.schemas import AIR, VARIABLES, WATER, Flag

# The DS18B20's power-on value and failed conversion, then the codes of the DallasTemperature library.
ERROR_CODES_C = (85, 127.94, -127, -196.6, -250, -251, -252, -253, -254)
NEIGHBOURS_S = 1.05 * HOUR_S  # readings further apart say nothing of each other
DAY_S = 24 * HOUR_S
STILLEST_S = 30 * DAY_S  # even a spring moves a probe's last digit now and then


def error_codes(readings: pd.DataFrame) -> Mask:
    values, codes = readings["value"].to_numpy(), np.zeros(len(readings), bool)
    extreme = np.abs(values) > 80
    codes[extreme] = (np.abs(values[extreme, None] - ERROR_CODES_C) < 0.05).any(axis=1)
    return codes & (readings["variable"] == WATER).to_numpy()


def stuck_at_zero(trace: Trace, limits: Quality) -> Mask:
    """A bus held low reads exactly 0 °C with a valid checksum. A river does not get there in one step."""
    starts, run = _runs(trace)
    hours = np.maximum(np.diff(trace.second) / HOUR_S, 1)
    plunge = np.append(False, trace.raw[:-1] > 2 * limits.spike_c * hours)
    return np.asarray((trace.raw == 0) & plunge[starts][run])


def spike(trace: Trace, limits: Quality) -> Mask:
    """Far from the median of itself and two readings on each side. A step or a steep ramp is not."""
    near = np.full((len(trace.value), 5), np.nan)
    near[:, 0] = trace.value
    for lag in (1, 2):
        close = trace.second[lag:] - trace.second[:-lag] <= NEIGHBOURS_S
        near[lag:, lag] = np.where(close, trace.value[:-lag], np.nan)
        near[:-lag, -lag] = np.where(close & (trace.day[lag:] == trace.day[:-lag]), trace.value[lag:], np.nan)
    count, rows = (~np.isnan(near)).sum(axis=1), np.arange(len(near))
    near.sort(axis=1)
    low, high = near[rows, (count - 1) // 2], near[rows, count // 2]
    return np.asarray((trace.value < low - limits.spike_c) | (trace.value > high + limits.spike_c))


def flat_line(trace: Trace, limits: Quality) -> Mask:
    """One value for many hours by the end of the day, where the water had been on the move."""
    starts, run = _runs(trace)
    logged = np.append(0, np.minimum(np.diff(trace.second), LONGEST_STEP_S)).cumsum()
    lasted = pd.Series(logged - logged[starts][run]).groupby([run, trace.day]).transform("max").to_numpy()
    flat = (lasted >= limits.flat_hours * HOUR_S) & (trace.value > limits.ice_c)
    stuck = np.zeros(len(starts), bool)
    for start in np.flatnonzero(starts)[np.unique(run[flat & (run > 0)])]:
        before = trace.value[np.searchsorted(logged, logged[start] - 2 * DAY_S) : start]
        # A spring was steady already, a coarse probe has few values, and a dam's release is colder.
        moving = np.ptp(before) >= 1 and len(np.unique(before)) >= 6
        stuck[run[start]] = moving and trace.value[start] > np.quantile(before, 0.25) - 1
    return np.asarray(flat & (stuck[run] | (lasted >= STILLEST_S)))


def _runs(trace: Trace) -> tuple[Mask, NDArray[np.int64]]:
    """Where each run of equal readings starts, and the run of each reading."""
    starts = np.append(True, np.diff(trace.raw) != 0)
    return starts, np.cumsum(starts) - 1


def rate_of_change(trace: Trace, limits: Quality) -> Mask:
    # Between close readings the change is held to half an hour's worth, or noise would count as a rate.
    hours = np.maximum(np.diff(trace.second) / HOUR_S, 0.5)
    return np.append(False, np.abs(np.diff(trace.value)) > limits.rate_c_per_h * hours)


TESTS: dict[str, tuple[Callable[[Trace, Quality], Mask], Flag]] = {
    "stuck at zero": (stuck_at_zero, Flag.FAIL),
    "spike": (spike, Flag.FAIL),
    "flat line": (flat_line, Flag.SUSPECT),
    "out of the water": (out_of_water, Flag.SUSPECT),
    "rate of change": (rate_of_change, Flag.SUSPECT),
}


def flag_water(readings: pd.DataFrame, limits: Quality) -> None:
    """Run every test. The readings are sorted by series and time, and have their `raw` values."""
    logged = (readings["variable"] == WATER).to_numpy() & readings["time"].notna().to_numpy()
    if not logged.any():
        return
    doubt(readings, logged & _frozen_in_air(readings, logged), "out of the water")
    everything = Trace(
        seconds(readings["time"]),
        readings["date"].to_numpy(),
        readings["value"].to_numpy(),
        readings["raw"].to_numpy(),
        _air_in_the_same_hour(readings),
        readings["accepted"].to_numpy(),
    )
    series = series_numbers(readings)
    for reason, (test, flag) in TESTS.items():
        failed = np.zeros(len(readings), bool)
        for rows in rows_by_series(series, logged & passing(readings)):
            failed[rows] = test(everything[rows], limits)
        doubt(readings, failed, reason, flag)
    _flag_disagreement(readings, logged & passing(readings), series, limits)


def _frozen_in_air(readings: pd.DataFrame, logged: Mask) -> Mask:
    """The days of a probe with several readings that are too cold for water, yet believable for air."""
    cold = logged & readings["value"].between(-55, VARIABLES[WATER].low, inclusive="left").to_numpy()
    if not cold.any():
        return cold
    counts = pd.Series(cold).groupby([series_numbers(readings), readings["date"].to_numpy()]).transform("sum")
    return counts.to_numpy() >= 6


def _air_in_the_same_hour(readings: pd.DataFrame) -> NDArray[np.float64]:
    air = (readings["variable"] == AIR).to_numpy() & readings["time"].notna().to_numpy() & passing(readings)
    if not air.any():
        return np.full(len(readings), np.nan)
    hour = pd.Series(_slots(readings, HOUR_S))
    return hour.map(readings["value"][air].groupby(hour[air]).median()).to_numpy(np.float64)


def _slots(readings: pd.DataFrame, length_s: float) -> NDArray[np.float64]:
    """A number for each stretch of time. One that midnight divides, as in India, gets two."""
    return seconds(readings["time"]) // length_s * 2 + seconds(readings["date"]) // DAY_S % 2


def _flag_disagreement(
    readings: pd.DataFrame, rows: Mask, series: NDArray[np.int64], limits: Quality
) -> None:
    """Far from the median of the probes at its place. Of three, the odd one fails; two are both suspect."""
    if not rows.any() or np.ptp(series[rows]) == 0:
        return
    place = readings.groupby(["source", "position_m"], dropna=False).ngroup().to_numpy()
    keys = [place[rows], _slots(readings, 600)[rows], series[rows]]
    of_probe = readings["value"][rows].groupby(keys, sort=False)
    means = of_probe.mean()
    together, own = means.groupby(level=[0, 1], sort=False), of_probe.ngroup().to_numpy()
    apart, outvoted = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    apart[rows] = ((means - together.transform("median")).abs() > limits.disagreement_c).to_numpy()[own]
    outvoted[rows] = (together.transform("size") > 2).to_numpy()[own]
    doubt(readings, apart & outvoted, "probes disagree", Flag.FAIL)
    doubt(readings, apart, "probes disagree")
