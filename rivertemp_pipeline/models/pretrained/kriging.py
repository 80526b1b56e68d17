"""Conditions a Gaussian process on a site's observed days, in time that grows with the record's length.

The water's difference from its expected course is a regression on given basis functions, plus three
first-order autoregressions that forget at different speeds, plus noise. The autoregressions have a banded
precision matrix, so no day-by-day covariance matrix is ever formed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.models.seasons import Array

MEMORY_DAYS = np.array([2.0, 9.0, 80.0])
PARTS = len(MEMORY_DAYS)
SCALE_SPREAD = 0.45  # of the logarithm of each amplitude, between sites
SMALLEST_NOISE_C = 0.02
_MEMORY = np.exp(-1 / MEMORY_DAYS)


@dataclass(frozen=True)
class Posterior:
    mean: Array
    variance: Array
    slopes: Array  # on the basis
    unexplained: Array  # `mean` less the regression; on observed days, the observation less the regression


def condition(difference: Array, basis: Array, amplitudes: Array) -> Posterior:
    """`difference` is NaN where it was not observed, and each slope on `basis` is standard normal at first.

    `amplitudes` is (day, 4): the usual standard deviation of each autoregression, then of the noise. Their
    scale at this site is estimated, by two rounds of expectation-maximization.
    """
    seen = ~np.isnan(difference)
    if not seen.any():
        nothing = np.zeros(len(seen))
        return Posterior(nothing, prior_variance(basis, amplitudes), np.zeros(basis.shape[1]), nothing)
    columns = np.column_stack([basis, np.where(seen, difference, 0)])
    # Signs that are fixed once stand in for random draws of the slopes.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (basis.shape[1], 3))
    log_scales = np.zeros(PARTS + 1)
    for last in (False, False, True):
        process = _Process(amplitudes * np.exp(log_scales), seen)
        kriged = process.krige(columns)
        moments = columns.T @ (process.weight[:, None] * (columns - kriged))
        root = np.linalg.inv(np.linalg.cholesky(moments[:-1, :-1] + np.eye(basis.shape[1]))).T
        slopes = root @ (root.T @ moments[:-1, -1])
        if not last:
            draws = columns[:, -1:] - basis @ (slopes[:, None] + root @ signs)
            log_scales = _likeliest_scales(draws, amplitudes, seen, log_scales)
    left = basis - kriged[:, :-1]
    mean = kriged[:, -1] + left @ slopes
    variance = process.variance() + ((left @ root) ** 2).sum(axis=1)
    return Posterior(mean, variance, slopes, np.where(seen, difference, mean) - basis @ slopes)


def prior_variance(basis: Array, amplitudes: Array) -> Array:
    return np.asarray((basis**2).sum(axis=1) + (amplitudes**2).sum(axis=1))


def _likeliest_scales(residuals: Array, amplitudes: Array, seen: NDArray[np.bool_], start: Array) -> Array:
    from scipy.optimize import minimize

    def surprise(log_scales: Array) -> float:
        process = _Process(amplitudes * np.exp(log_scales), seen)
        misfit = process.weight @ (residuals * (residuals - process.krige(residuals))).mean(axis=1)
        # The scales share most of their variation: a calm site is calm at every speed.
        shared = log_scales.mean()
        prior = (shared**2 + ((log_scales - shared) ** 2).sum()) / SCALE_SPREAD**2
        return float((misfit + process.log_determinant() + prior) / (seen.sum() + 10))

    options = {"maxiter": 8, "ftol": 1e-4, "eps": 1e-5}
    return np.asarray(minimize(surprise, start, method="L-BFGS-B", bounds=[(-3, 3)] * 4, options=options).x)


class _Process:
    """The autoregressions and the noise, given which days were observed. Its states run by day, then part."""

    def __init__(self, amplitudes: Array, seen: NDArray[np.bool_]) -> None:
        self.amplitudes, self.seen = amplitudes[:, :PARTS], seen
        self.noise = amplitudes[:, PARTS] ** 2 + SMALLEST_NOISE_C**2
        self.weight = seen / self.noise
        self.band = _precision(self.amplitudes, self.weight)
        self.factor = _cholesky(self.band)

    def krige(self, columns: Array) -> Array:
        """The autoregressions' sum on every day, if each column were the observed values."""
        from scipy.linalg import cho_solve_banded

        pull = (self.amplitudes * self.weight[:, None]) * columns.T[:, :, None]
        states = cho_solve_banded((self.factor, True), pull.reshape(len(pull), -1).T, check_finite=False)
        return np.asarray(np.einsum("cdp,dp->dc", states.T.reshape(pull.shape), self.amplitudes))

    def log_determinant(self) -> float:
        """Of the observed days' covariance, less a constant."""
        return float(2 * np.log(self.factor[0]).sum() + np.log(self.noise[self.seen]).sum())

    def variance(self) -> Array:
        """Each day's precision is what the days before it give, plus what the days after it give."""
        backward = _cholesky(_precision(self.amplitudes[::-1], self.weight[::-1]))
        before, after, own = _blocks(self.factor), _blocks(backward)[::-1], _blocks(self.band)
        precision = before @ before.mT + after @ after.mT - own - np.tril(own, -1).mT
        spread = np.linalg.solve(precision, self.amplitudes[..., None])[..., 0]
        return np.asarray((spread * self.amplitudes).sum(axis=1) + self.noise)


def _precision(amplitudes: Array, weight: Array) -> Array:
    """The states' precision matrix, as LAPACK stores a lower band."""
    band = np.zeros((PARTS + 1, len(weight), PARTS))
    link = _MEMORY**2 / (1 - _MEMORY**2)
    band[0] = 1
    band[0, 1:] += link
    band[0, :-1] += link
    band[PARTS, :-1] = -link / _MEMORY
    for offset in range(PARTS):
        width = PARTS - offset
        band[offset, :, :width] += weight[:, None] * amplitudes[:, offset:] * amplitudes[:, :width]
    return band.reshape(PARTS + 1, -1)


def _cholesky(band: Array) -> Array:
    from scipy.linalg import cholesky_banded

    return np.asarray(cholesky_banded(band, lower=True, check_finite=False))


def _blocks(band: Array) -> Array:
    """(day, part, part): the lower triangle of each day's block on the diagonal."""
    row, column = np.tril_indices(PARTS)
    blocks = np.zeros((band.shape[1] // PARTS, PARTS, PARTS))
    blocks[:, row, column] = band.reshape(PARTS + 1, -1, PARTS)[row - column, :, column].T
    return blocks
