"""Conditions a Gaussian process on a site's observed days, in time that grows with the record's length.

The water's difference from its expected course is a regression on given basis functions, plus three
first-order autoregressions that forget at different speeds, plus noise. A Kalman filter runs through the
days, so no day-by-day covariance matrix is ever formed.
"""

from dataclasses import dataclass
from functools import partial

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
    """On an observed day, the mean is the observation and the variance is zero."""

    mean: Array
    variance: Array
    slopes: Array  # on the basis
    unexplained: Array  # `mean` less the regression


def condition(difference: Array, basis: Array, amplitudes: Array) -> Posterior:
    """`difference` is NaN where it was not observed, and each slope on `basis` is standard normal at first.

    `amplitudes` is (day, 4): the usual standard deviation of each autoregression, then of the noise. Their
    scale at this site is estimated, by two rounds of expectation-maximization.
    """
    from scipy.linalg import solve_triangular

    from rivertemp_pipeline.models.pretrained.kalman import run_filter, smooth_gaps

    seen = ~np.isnan(difference)
    if not seen.any():
        nothing = np.zeros(len(seen))
        return Posterior(nothing, prior_variance(basis, amplitudes), np.zeros(basis.shape[1]), nothing)
    columns = np.ascontiguousarray(np.column_stack([basis, np.where(seen, difference, 0)]))
    # Signs that are fixed once stand in for random draws of the slopes.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (basis.shape[1], 3))
    log_scales = np.zeros(PARTS + 1)
    for last in (False, False, True):
        scaled = _scaled(amplitudes, log_scales)
        errors, variance, gains = run_filter(columns, seen, scaled, _MEMORY)
        whitened = errors * np.sqrt(seen / variance)[:, None]
        moments = whitened.T @ whitened
        factor = np.linalg.cholesky(moments[:-1, :-1] + np.eye(basis.shape[1]))
        solve = partial(solve_triangular, factor, lower=True, check_finite=False)
        slopes = solve(solve(moments[:-1, -1]), trans="T")
        if not last:
            draws = columns[:, -1:] - basis @ (slopes[:, None] + solve(signs, trans="T"))
            log_scales = _likeliest_scales(draws, amplitudes, seen, log_scales)
    smooth_gaps(errors, variance, gains, seen, scaled, _MEMORY)
    mean, left = difference.copy(), errors[~seen]
    mean[~seen] = left[:, :-1] @ slopes - left[:, -1]
    variance[seen] = 0
    variance[~seen] += (solve(left[:, :-1].T) ** 2).sum(axis=0)
    return Posterior(mean, variance, slopes, mean - basis @ slopes)


def prior_variance(basis: Array, amplitudes: Array) -> Array:
    return np.asarray((basis**2).sum(axis=1) + (amplitudes**2).sum(axis=1))


def _likeliest_scales(residuals: Array, amplitudes: Array, seen: NDArray[np.bool_], start: Array) -> Array:
    from scipy.optimize import minimize

    from rivertemp_pipeline.models.pretrained.kalman import run_filter

    # The search stops at a relative change, so the weights' calibration depends on this constant too.
    offset, count = -(len(seen) - 1) * np.log(1 - _MEMORY**2).sum(), seen.sum()
    weight = seen / residuals.shape[1]

    def surprise(log_scales: Array) -> float:
        errors, variance, _ = run_filter(residuals, seen, _scaled(amplitudes, log_scales), _MEMORY)
        misfit = ((weight / variance) @ errors**2).sum()
        # The scales share most of their variation: a calm site is calm at every speed.
        shared = log_scales.mean()
        prior = (shared**2 + ((log_scales - shared) ** 2).sum()) / SCALE_SPREAD**2
        return float((misfit + np.log(variance[seen]).sum() + offset + prior) / (count + 10))

    options = {"maxiter": 8, "ftol": 1e-4, "eps": 1e-5}
    return np.asarray(minimize(surprise, start, method="L-BFGS-B", bounds=[(-3, 3)] * 4, options=options).x)


def _scaled(amplitudes: Array, log_scales: Array) -> Array:
    scaled = np.multiply(amplitudes, np.exp(log_scales), order="C")
    scaled[:, PARTS] = np.sqrt(scaled[:, PARTS] ** 2 + SMALLEST_NOISE_C**2)
    return np.asarray(scaled)
