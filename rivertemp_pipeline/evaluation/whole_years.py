"""The thermal figures of whole years, from a reconstruction, with their uncertainty.

A reconstruction's errors last for weeks, so a year's figure is far less sure than its days would make it if
they were independent. Whole years are therefore drawn at random: each day follows its own quantiles, and the
days are tied together as autoregressions (a Gaussian copula).
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation.intervals import from_normal_scores
from rivertemp_pipeline.evaluation.thermal import THERMAL, year_of
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import QUANTILES, STATION, Column, Table

DRAWS = 400
# The share of an error's variance, by the days in which it falls to 1/e.
MEMORY_SHARES = {4: 0.3, 60: 0.4, 1000: 0.3}
BOUNDS = {"": 0.5, "_q05": 0.05, "_q95": 0.95}
FIGURES = {
    "mean_water{}_c": Column("number", "The year's mean of the target, °C"),
    "warmest_week{}_c": Column("number", "Its highest seven-day mean (MWAT, or 7DADM for the maximum), °C"),
    "days_above{}": Column("integer", "The number of days on which it was above the threshold"),
}

WHOLE_YEARS = Table(
    "thermal_reconstructed",
    "Each whole year's statistics with the gaps filled: the median and 90 % interval over many random "
    "fillings.",
    {
        "station": STATION,
        "year": THERMAL.columns["year"],
        "target": Column("text", "The variable: the day's mean or its maximum"),
        "days": Column("integer", "The days of the year"),
        "filled_days": Column("integer", "The number of those days that are estimates"),
        "threshold_c": THERMAL.columns["threshold_c"],
        **{
            name.format(bound): Column(column.kind, f"The {level:.0%} quantile of {name.format('')}")
            if bound
            else column
            for name, column in FIGURES.items()
            for bound, level in BOUNDS.items()
        },
    },
    keys=("station", "year"),
)
MOST_ABSENT_DAYS = 7  # with neither water nor air; a year that lacks more is not whole


def whole_years(days: pd.DataFrame, southern: bool, threshold_c: float) -> pd.DataFrame:
    """`days` is a reconstruction by date. A week counts in the year of its last day."""
    rows, calendar = [], days[list(QUANTILES)].asfreq("D").interpolate(limit=MOST_ABSENT_DAYS)
    for year, own in days.groupby(year_of(pd.DatetimeIndex(days.index), southern)):
        last = pd.Timestamp(f"{year}-06-30" if southern else f"{year}-12-31")
        length = (last - (last - pd.DateOffset(years=1))).days
        if len(own) < length - MOST_ABSENT_DAYS:
            continue
        quantiles = calendar.reindex(pd.date_range(end=last, periods=length + 6))
        quantiles.iloc[6:] = quantiles.iloc[6:].ffill().bfill()
        drawn = draw(quantiles.to_numpy(), DRAWS if own["filled"].any() else 1)
        weeks = np.lib.stride_tricks.sliding_window_view(drawn, 7, axis=0).mean(axis=-1)
        figures = drawn[6:].mean(axis=0), np.nanmax(weeks, axis=0), (drawn[6:] > threshold_c).sum(axis=0)
        row = {"year": year, "days": length, "filled_days": length - int((~own["filled"]).sum())}
        for name, values in zip(FIGURES, figures, strict=True):
            row |= {name.format(b): np.quantile(values, q, method="nearest") for b, q in BOUNDS.items()}
        rows.append(row | {"threshold_c": threshold_c})
    return pd.DataFrame(rows)


def draw(quantiles: Array, count: int) -> Array:
    """(day, draw): series whose days have these (day, quantile) values, and whose errors persist."""
    return from_normal_scores(quantiles, _normal_scores(len(quantiles), count))


@lru_cache(maxsize=16)
def _normal_scores(length: int, count: int) -> Array:
    lags = np.abs(np.subtract.outer(*[np.arange(length)] * 2))
    correlation = sum(share * np.exp(-lags / days) for days, share in MEMORY_SHARES.items())
    return np.asarray(np.linalg.cholesky(correlation) @ np.random.default_rng(0).normal(size=(length, count)))
