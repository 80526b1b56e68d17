"""What a forecast's quantiles say of a threshold, and how well they held."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rivertemp_pipeline.schemas import QUANTILES

LEVELS = np.array(list(QUANTILES.values()))


def exceedance_probability(forecasts: pd.DataFrame, threshold_c: ArrayLike) -> NDArray[np.float64]:
    """The chance that the water is above the threshold; 0 or 1 for a forecast with no quantiles.

    Temperature is taken as linear in the normal score between neighbouring quantiles, which is exact for a
    normal forecast. Each tail goes on at the slope from the median to the outermost quantile.
    """
    limit = np.broadcast_to(np.asarray(threshold_c, float), len(forecasts))
    probability = (forecasts["predicted_c"].to_numpy(float) > limit).astype(np.float64)
    quantiles = forecasts.reindex(columns=list(QUANTILES)).to_numpy(float)
    given = ~np.isnan(quantiles).any(axis=1)
    if not given.any():
        return probability
    from scipy.special import ndtr, ndtri

    knots, scores, median = quantiles[given], ndtri(LEVELS), len(LEVELS) // 2
    below = (knots <= limit[given, None]).sum(axis=1)
    low = np.where(below == len(LEVELS), median, np.maximum(below - 1, 0))
    high = np.where(below == 0, median, np.minimum(below, len(LEVELS) - 1))
    start, end = (knots[np.arange(len(knots)), side] for side in (low, high))
    # Quantiles coincide on a frozen river. A tail with no spread holds nothing.
    outside = np.where(below == 0, -np.inf, np.inf)
    share = np.divide(limit[given] - start, end - start, out=outside, where=end > start)
    probability[given] = ndtr(-(scores[low] + share * (scores[high] - scores[low])))
    return probability


def from_normal_scores(quantiles: NDArray[np.float64], normal: NDArray[np.float64]) -> NDArray[np.float64]:
    """(day, draw): the temperatures at these normal scores, given (day, quantile) values.

    They are linear in the score between quantiles, go on at the same slope beyond, and stop at freezing.
    """
    from scipy.special import ndtri

    scores = ndtri(LEVELS)
    upper = np.searchsorted(scores, normal).clip(1, len(scores) - 1)
    low, high = (np.take_along_axis(quantiles, side, axis=1) for side in (upper - 1, upper))
    drawn = low + (high - low) * (normal - scores[upper - 1]) / (scores[upper] - scores[upper - 1])
    return np.asarray(np.maximum(drawn, np.minimum(quantiles[:, :1], 0)))


def pinball_loss(forecasts: pd.DataFrame) -> NDArray[np.float64]:
    """The mean over the quantiles, °C; NaN for a forecast with none."""
    miss = forecasts[["observed_c"]].to_numpy(float) - forecasts[list(QUANTILES)].to_numpy(float)
    return np.asarray(np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(axis=1))


def covered(forecasts: pd.DataFrame, low: str, high: str) -> pd.Series:
    """1 where the observation lies between two quantiles or on one, 0 where not, NaN without them."""
    inside = forecasts["observed_c"].between(forecasts[low], forecasts[high])
    return inside.astype(float).where(forecasts[low].notna())
