"""Correct a forecast by a water record that ended weeks or months ago, such as last summer's.

The networks make too little of such a record at an unusual site, and would give a tailwater the warmth of an
ordinary river. So forecasts that know no water are tried on the observed days, and a Gaussian process carries
their errors to the days ahead. Its settings were chosen on days before `test_start`.
"""

from dataclasses import dataclass

import numpy as np

from rivertemp_pipeline.models.pretrained.history import OLD_RECORD_DAYS
from rivertemp_pipeline.models.pretrained.record import Record
from rivertemp_pipeline.models.seasons import Array, Rows

TRIALS = 48
# The parts of an error, as shares of the forecast's standard deviation.
LASTING, SEASONAL, PASSING, DAILY = 0.3, 0.45, 0.25, 0.45
SEASON_WIDTH, PASSING_DAYS, NOISE_C = 1.1, 50, 0.65
DAMPING = 0.15  # how sites differ in their swing about the year's mean air temperature
UNUSUAL_C = 2.0  # the further the two estimates lie apart beyond this, the less the networks' counts
DEVIATIONS_IN_INTERVAL = 3.29


@dataclass(frozen=True)
class Blind:
    """Forecasts that knew no water temperature."""

    rows: Rows  # the days that they are for
    values: Array  # (day, column)

    @property
    def deviation(self) -> Array:
        return np.asarray((self.values[:, -1] - self.values[:, 1]) / DEVIATIONS_IN_INTERVAL)


def trial_rows(record: Record, last: int) -> Rows:
    """Observed days up to the row `last`, evenly spread, that have the air of the day before."""
    rows = np.arange(max(last - OLD_RECORD_DAYS, 0), last) + 1
    rows = rows[np.isfinite(record.water[rows] + record.air[rows - 1])]
    return np.asarray(rows[np.linspace(len(rows) - 1, 0, min(len(rows), TRIALS)).round().astype(int)])


def corrected(values: Array, coming: Blind, trials: Blind, water: Array, mean_air: float) -> Array:
    """Move the (day, column) `values` towards `coming`, once that is corrected by the errors of `trials`."""
    errors, level = water[trials.rows] - trials.values[:, 0], max(mean_air, 0)
    weights = np.linalg.solve(_covariance(trials, trials, level) + NOISE_C**2 * np.eye(len(errors)), errors)
    apart = np.maximum(coming.values[:, 0] + _covariance(coming, trials, level) @ weights, 0) - values[:, 0]
    share = (1 + apart**2 / (apart**2 + UNUSUAL_C**2)) / 2
    # A bound that rests on the freezing point stays there, or a river under ice would fall outside it.
    return np.where(values > 0, np.maximum(values + (share * apart)[:, None], 0), values)


def _covariance(first: Blind, second: Blind, level: float) -> Array:
    days = np.abs(first.rows[:, None] - second.rows)
    season = np.exp(-2 * (np.sin(np.pi * days / 365.25) / SEASON_WIDTH) ** 2)
    shared = LASTING**2 + SEASONAL**2 * season + PASSING**2 * np.exp(-days / PASSING_DAYS)
    swings = np.outer(first.values[:, 0] - level, second.values[:, 0] - level)
    sizes = np.outer(first.deviation, second.deviation)
    return np.asarray(sizes * (shared + DAILY**2 * (days == 0)) + DAMPING**2 * swings)
