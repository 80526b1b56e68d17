"""The Kalman filter and smoother of a sum of autoregressions and noise, for many series at once.

Each autoregression has unit variance, and keeps `memory` of its value from one day to the next.
`amplitudes` is (day, part + 1): how much of each is in the day's value, then the noise's standard deviation.
The loops are compiled, since each day depends on the one before.
"""

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.models.recurrent.compiling import compiled
from rivertemp_pipeline.models.seasons import Array


@compiled("(f8[:, ::1], b1[::1], f8[:, ::1], f8[::1])")
def run_filter(
    columns: Array, seen: NDArray[np.bool_], amplitudes: Array, memory: Array
) -> tuple[Array, Array, Array]:
    """Predict each column from its observed days before each day.

    It gives the errors by (day, column), their variance by day, and the gains by (day, part).
    """
    (days, width), parts = columns.shape, len(memory)
    errors, variance, gains = columns.copy(), np.empty(days), np.zeros((days, parts))
    states, covariance = np.zeros((parts, width)), np.zeros((parts, parts))
    for day in range(days):
        error, gain, total = errors[day], gains[day], amplitudes[day, parts] ** 2
        for i in range(parts):
            covariance[i, i] += 1 - memory[i] ** 2 if day else 1
            amplitude = amplitudes[day, i]
            for j in range(parts):
                gain[i] += covariance[i, j] * amplitudes[day, j]
            total += amplitude * gain[i]
            for column in range(width):
                error[column] -= amplitude * states[i, column]
        variance[day] = total
        for i in range(parts):
            gain[i] /= total
        for i in range(parts):
            pull, kept = gain[i] * seen[day], memory[i]
            for column in range(width):
                states[i, column] = kept * (states[i, column] + pull * error[column])
            for j in range(parts):
                covariance[i, j] = kept * memory[j] * (covariance[i, j] - pull * gain[j] * total)
    return errors, variance, gains


@compiled("(f8[:, ::1], f8[::1], f8[:, ::1], b1[::1], f8[:, ::1], f8[::1])")
def smooth_gaps(
    errors: Array, variance: Array, gains: Array, seen: NDArray[np.bool_], amplitudes: Array, memory: Array
) -> None:
    """Correct the filter's errors and variance on the days that were not seen, by the days after them."""
    (days, width), parts = errors.shape, len(memory)
    # The gradient and the curvature of the later days' log likelihood, with respect to the states.
    gradient, curvature = np.zeros((parts, width)), np.zeros((parts, parts))
    explained, bent = np.empty(width), np.empty(parts)
    for day in range(days - 1, -1, -1):
        error, gain, total, bend = errors[day], gains[day], variance[day], 0.0
        explained[:] = bent[:] = 0
        for i in range(parts):
            for column in range(width):
                gradient[i, column] *= memory[i]
                explained[column] += gain[i] * gradient[i, column]
            for j in range(parts):
                curvature[i, j] *= memory[i] * memory[j]
                bent[i] += curvature[i, j] * gain[j]
            bend += gain[i] * bent[i]
        if seen[day]:
            own = amplitudes[day]
            for i in range(parts):
                for column in range(width):
                    gradient[i, column] += own[i] * (error[column] / total - explained[column])
                for j in range(parts):
                    curvature[i, j] += (
                        own[i] * own[j] * (1 / total + bend) - own[i] * bent[j] - bent[i] * own[j]
                    )
        else:
            variance[day] -= total**2 * bend
            for column in range(width):
                error[column] -= total * explained[column]
