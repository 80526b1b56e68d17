"""The equation of air2stream, its integration and its calibration.

    dTw/dt = [a1 + a2 Ta - a3 Tw + θ (a5 + a6 cos(2π (t - a7)) - a8 Tw)] / θ^a4

θ is the discharge over its mean and t the fraction of the year. A parameter that a version lacks is 0.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import VARIABLES, WATER

WARM_UP_DAYS = 365
UNOBSERVED_START_C = 4.0
HIGHEST_C = float(VARIABLES[WATER].high)

# The authors' bounds, but for negative a3 and a8: with those the water runs away from its equilibrium.
LOWER = np.array([-5, -5, 0, -1, 0, 0, 0, 0], dtype=float)
UPPER = np.array([15, 1.5, 5, 1, 20, 10, 1, 5], dtype=float)
# A slow and a fast river, each with its warmest inflow in the northern and in the southern summer.
STARTS = [
    np.array([a1, a2, a3, 0.0, a5, a6, a7, a8])
    for a1, a2, a3, a5, a6, a8 in [(0.5, 0.15, 0.2, 0.5, 0.3, 0.05), (5, 0.8, 1.5, 5, 3, 1)]
    for a7 in (0.58, 0.08)
]


@dataclass(frozen=True)
class Forcing:
    """Arrays of (run, day), or of (day,) for a single run, with no value missing."""

    air: Array
    theta: Array
    year_fraction: Array


@numba.njit(cache=True, boundscheck=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _crank_nicolson(start: Array, gain: Array, loss: Array) -> Array:
    """Daily steps of dTw/dt = gain - loss Tw, which stop at freezing."""
    water = np.empty_like(gain)
    for run in range(len(start)):
        water[run, 0] = start[run]
        for day in range(1, gain.shape[1]):
            kept = water[run, day - 1] * (2 - loss[run, day - 1])
            stepped = (kept + gain[run, day - 1] + gain[run, day]) / (2 + loss[run, day])
            water[run, day] = min(max(stepped, 0.0), HIGHEST_C)
    return water


def _rates(parameters: Array, forcing: Forcing) -> tuple[Array, Array]:
    a1, a2, a3, a4, a5, a6, a7, a8 = parameters
    theta, depth = forcing.theta, forcing.theta**a4
    inflow = a5 + a6 * np.cos(2 * np.pi * (forcing.year_fraction - a7))
    gain, loss = (a1 + a2 * forcing.air + theta * inflow) / depth, (a3 + theta * a8) / depth
    return np.atleast_2d(gain), np.atleast_2d(loss)


def integrate(parameters: Array, forcing: Forcing, start: Array) -> Array:
    """The water temperature of each (run, day), given that of each run's first day."""
    return np.asarray(_crank_nicolson(np.array(start, dtype=float), *_rates(parameters, forcing)))


def simulate(parameters: Array, forcing: Forcing, first_observation: float) -> Array:
    """One free run, which starts where a warm-up pass over its first year ends."""
    gain, loss = _rates(parameters, forcing)
    # The pass ends on the first day again. A period under a year would end in another season, so has none.
    year = WARM_UP_DAYS if gain.shape[1] >= WARM_UP_DAYS else 0
    gain, loss = (np.concatenate([rate[:, :year], rate], axis=1) for rate in (gain, loss))
    start = np.array([UNOBSERVED_START_C if np.isnan(first_observation) else first_observation])
    return np.asarray(_crank_nicolson(start, gain, loss)[0, year:])


def calibrate(free: NDArray[np.bool_], forcing: Forcing, observed: Array, starts: list[Array]) -> Array:
    """The parameters whose free run has the least squared error, by bounded least squares from each start."""
    seen = ~np.isnan(observed)
    lower, upper = LOWER.copy(), UPPER.copy()
    lower[6], upper[6] = -np.inf, np.inf  # the phase a7 wraps round the year instead

    def complete(values: Array) -> Array:
        parameters = np.zeros(len(free))
        parameters[free] = values
        parameters[6] %= 1
        return parameters

    def errors(values: Array) -> Array:
        return np.asarray((simulate(complete(values), forcing, observed[0]) - observed)[seen])

    bounds = (lower[free], upper[free])
    distinct = np.unique([start[free] for start in starts], axis=0)
    trials = [
        least_squares(errors, x, bounds=bounds, x_scale="jac", ftol=1e-6, max_nfev=60) for x in distinct
    ]
    return complete(min(trials, key=lambda trial: trial.cost).x)
