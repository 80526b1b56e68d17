"""The ensemble's quantiles: a regression for the error's size, times the shape of the errors so scaled."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rivertemp_pipeline.models.ensemble.state import State, effective_air_temp, iciness
from rivertemp_pipeline.models.pooling import pooled_ridge
from rivertemp_pipeline.models.refit import FEWEST_DAYS, LEADS, Weights
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import QUANTILES

ITERATIONS, SHARED_PENALTY, OWN_PENALTY = 4, 100, 500
# Errors on new days are (a + b / days of record) times those on fitted days. These are a, b at the first lead
# and b at the last, as found on held-out years of real rivers; see docs/forecast-models.md.
OPTIMISM = {"past": (1.01, 28, 62), "weather": (1.05, 30, 115), "planned": (1.05, 50, 150)}
SMALLEST_ERROR_C = 0.02  # records are often rounded to a tenth of a degree
# Normal errors of mean size 1. They give the shape where a lead has few errors of its own.
PRIOR_ERRORS = np.array([NormalDist(0, np.sqrt(np.pi / 2)).inv_cdf((i + 0.5) / 50) for i in range(50)])


@dataclass(frozen=True)
class Forecasts:
    """One station's forecasts in one mode."""

    state: State
    air: Array  # (day, lead) from lead 0
    change: Array  # (day, lead)
    doubts: tuple[Array, ...] = ()  # more signs of a large error, each by (day, lead)


def typical(errors: Array) -> Array:
    """The mean size of (day, lead) errors, by lead. One cautious error stands in for a lead without any."""
    cautious = np.sqrt(np.arange(1, LEADS + 1))
    size = (np.nansum(np.abs(errors), axis=0) + cautious) / (np.isfinite(errors).sum(axis=0) + 1)
    return np.asarray(np.maximum(size, SMALLEST_ERROR_C))


def fit(mode: str, stations: Sequence[Forecasts], errors: Sequence[Array]) -> dict[str, Array]:
    """From the errors on the training days: `slopes` and `size` by station, and the pool's `shape`."""
    size = np.array([typical(error) for error in errors])
    slopes, shapes = [], []
    for lead in range(LEADS):
        signs = [_signs(forecasts, lead) for forecasts in stations]
        relative = [error[:, lead] / own[lead] for error, own in zip(errors, size, strict=True)]
        # Fisher scoring of a gamma regression with a log link.
        own = np.zeros((len(stations), signs[0].shape[1]))
        for _ in range(ITERATIONS):
            logs = (x @ slope for x, slope in zip(signs, own, strict=True))
            working = (
                log + np.minimum(np.abs(error) / np.exp(log), 5) - 1
                for log, error in zip(logs, relative, strict=True)
            )
            rows = ((x, y, np.ones(len(y))) for x, y in zip(signs, working, strict=True))
            own = pooled_ridge(rows, SHARED_PENALTY, OWN_PENALTY)
        scaled = [error / np.exp(x @ slope) for error, x, slope in zip(relative, signs, own, strict=True)]
        shapes.append(np.nanquantile(np.concatenate([PRIOR_ERRORS, *scaled]), list(QUANTILES.values())))
        slopes.append(own)
    days = np.array([np.isfinite(error).any(axis=1).sum() for error in errors])
    return {
        "slopes": np.stack(slopes, axis=1),
        "size": size * _optimism(mode, days),
        "shape": np.array(shapes),
    }


def offsets(forecasts: Forecasts, weights: Weights, station: int) -> Array:
    """Each quantile less the forecast, by (day, lead, quantile). They rise with the quantile."""
    logs = np.column_stack([_signs(forecasts, lead) @ s for lead, s in enumerate(weights["slopes"][station])])
    size = np.maximum(weights["size"][station] * np.exp(np.clip(logs, -3, 2)), SMALLEST_ERROR_C)
    return np.asarray(size[..., None] * weights["shape"])


def _optimism(mode: str, days: Array) -> Array:
    """By (station, lead), how much larger errors are on new days than on the `days` that were fitted."""
    always, first, last = OPTIMISM[mode]
    by_lead = first + (last - first) * (np.sqrt(np.arange(1, LEADS + 1)) - 1) / (np.sqrt(LEADS) - 1)
    return np.asarray(always + by_lead / np.maximum(days[:, None], FEWEST_DAYS))


def _signs(forecasts: Forecasts, lead: int) -> Array:
    """What tells a calm forecast from an uncertain one. It reads the air up to its own lead only."""
    state, change = forecasts.state, forecasts.change[:, lead]
    jump = np.abs(np.diff(effective_air_temp(forecasts.air[:, : lead + 2])))[:, -3:].mean(axis=1)
    return np.column_stack(
        [
            *(np.full(len(change), 3.0), state.season, 2 * state.volatility),
            *(state.flow, np.tanh(np.abs(state.rise[:, 0])), state.surge),
            *(3 * iciness(state.water + change), 3 * iciness(3 * (state.water + change))),
            *(np.log1p(np.abs(change)), np.log1p(jump), np.tanh(change), np.tanh(state.water_anomaly / 3)),
            *(doubt[:, lead] for doubt in forecasts.doubts),
        ]
    )
