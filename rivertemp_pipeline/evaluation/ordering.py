"""Keep estimates of a day's maximum at or above those of its mean, quantile by quantile."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import QUANTILES

VALUES = ["predicted_c", *QUANTILES]


def bounded(rows: pd.DataFrame, bounds: pd.DataFrame, on: Sequence[str], above: bool = True) -> pd.DataFrame:
    """`rows` with each value at or above that of the matching row of `bounds`, or else at or below it."""
    names = [name for name in VALUES if name in rows]
    own = rows[names].to_numpy(float)
    other = (
        rows[list(on)].merge(bounds[[*on, *names]], "left", list(on), validate="m:1")[names].to_numpy(float)
    )
    moved = np.where(other > own if above else other < own, other, own)
    return rows.assign(**dict(zip(names, moved.T, strict=True)))


def above_mean_forecasts(maxima: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """One fit's predictions of the maximum, held above those of the mean from no later an origin."""
    case = ["mode", "issued", "lead"]
    means = means[means["selected"] & (means["origin"] <= maxima["origin"].min())]
    return bounded(maxima, means.sort_values("origin").drop_duplicates(case, keep="last"), case)
