"""Long-term trends: Sen's slope, and a seasonal Kendall test that allows for serial correlation.

Each calendar month is compared only with itself in other years. The variance is that of Hirsch and Slack
(1984), which allows for correlated months within a year and for missing ones. It is then raised for any
correlation between one year and the next, which their test leaves out.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation.seasons import ALL, SEASON, SEASONS, season_of
from rivertemp_pipeline.evaluation.significance import ALPHA
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, STATION, WATER, Column, Table

TEMPERATURES = (WATER, "water_temp_max_c", AIR)
FEWEST_YEARS = 10  # with fewer, the covariances of the months cannot be estimated
FEWEST_MONTH_DAYS = 24
HIGHEST_CORRELATION = 0.9

TRENDS = Table(
    "trends",
    f"The trend of each temperature that has {FEWEST_YEARS} years of observed monthly means.",
    {
        "station": STATION,
        "variable": Column("text", "The daily mean or maximum water temperature, or the air temperature"),
        "season": SEASON,
        "first": Column("date", "The first day of the first month used"),
        "last": Column("date", "The last day of the last month used"),
        "months": Column("integer", f"The months used: those with {FEWEST_MONTH_DAYS} observed days or more"),
        "slope_per_decade_c": Column(
            "number", "Sen's slope: the median change in ten years, over all pairs of one month's means, °C"
        ),
        "slope_low_c": Column("number", "The lower end of its 95 % confidence interval, °C per decade"),
        "slope_high_c": Column("number", "The upper end, °C per decade"),
        "year_correlation": Column(
            "number", "r: the correlation of one year with the next, without the trend"
        ),
        "p_value": Column(
            "number",
            "Two-sided, of the seasonal Kendall test: Hirsch and Slack's variance, times (1 + r) / (1 - r) "
            "if r > 0",
        ),
        "verdict": Column("text", f"warming or cooling if p_value < {ALPHA}, or else no clear trend"),
    },
    keys=("station", "variable", "season"),
)


@dataclass(frozen=True)
class Kendall:
    score: float  # S: the pairs of years that rose, less those that fell
    variance: float  # of S without a trend, by Hirsch and Slack
    ranks: Array  # each year's rank about the middle, summed over its months

    @property
    def z(self) -> float:
        """The normal score, with the correction for continuity."""
        return float(self.score - np.sign(self.score)) / math.sqrt(self.variance) if self.variance else 0.0


def trends(days: pd.DataFrame, southern: bool) -> pd.DataFrame:
    """The rows of TRENDS, less the station. `days` is indexed by date."""
    rows, is_long = [], pd.DatetimeIndex(days.index).year.nunique() >= FEWEST_YEARS
    for variable in (name for name in TEMPERATURES if name in days and is_long):
        months = days[variable].resample("MS")
        means = months.mean()[months.count() >= FEWEST_MONTH_DAYS]
        seasons = season_of(pd.DatetimeIndex(means.index), southern)
        for season in (ALL, *SEASONS):
            own = means if season == ALL else means[seasons == season]
            if row := _row(own, december_ahead=season != ALL):
                rows.append({"variable": variable, "season": season, **row})
    return pd.DataFrame(rows, columns=list(TRENDS.columns)[1:])


def _row(means: pd.Series, december_ahead: bool) -> dict[str, object] | None:
    """A month counts if it has enough years itself. A season keeps its December with the months after it."""
    means = means[means.groupby(pd.DatetimeIndex(means.index).month).transform("size") >= FEWEST_YEARS]
    if means.empty:
        return None
    dates = pd.DatetimeIndex(means.index)
    years = dates.year + (december_ahead & (dates.month == 12))
    values = np.full((years.max() - years.min() + 1, 12), np.nan)
    values[years - years.min(), dates.month - 1] = means
    last = dates[-1] + pd.offsets.MonthEnd()
    return {"first": dates[0], "last": last, "months": len(means), **trend(values)}


def trend(values: Array) -> dict[str, object]:
    """Of an array of (year, month) that has a row for every year, with NaN for a missing month."""
    early, late = np.triu_indices(len(values), 1)
    slopes = (values[late] - values[early]) / (late - early)[:, None]
    slopes = np.sort(slopes[~np.isnan(slopes)])

    def without(slope: float) -> Kendall:
        # Rounded, so that the pair which gave the slope is a tie on every machine.
        return kendall((values - slope * np.arange(len(values))[:, None]).round(9))

    slope = float(np.median(slopes))
    correlation = _year_correlation(without(slope).ranks)
    deviation = math.sqrt(max((1 + correlation) / (1 - correlation), 1))
    z, critical = kendall(values).z / deviation, NormalDist().inv_cdf(1 - ALPHA / 2) * deviation
    # The interval holds each slope that, when taken out of the record, leaves no significant trend.
    ends = (bisect_left(slopes, end, key=lambda each: -without(each).z) for end in (-critical, critical))
    low, high = (slopes[min(place, len(slopes) - 1)] for place in ends)
    p_value, direction = math.erfc(abs(z) / math.sqrt(2)), "warming" if z > 0 else "cooling"
    return {
        "slope_per_decade_c": 10 * slope,
        "slope_low_c": 10 * low,
        "slope_high_c": 10 * high,
        "year_correlation": correlation,
        "p_value": p_value,
        "verdict": direction if p_value < ALPHA else "no clear trend",
    }


def kendall(values: Array) -> Kendall:
    """A pair with a missing value counts as a tie, which gives Hirsch and Slack's mean rank for it."""
    rose = np.nansum(np.sign(values[:, None] - values[None]), axis=-1)  # (year, earlier year)
    pairs, ranks = rose[np.tril_indices(len(values), -1)], rose.sum(axis=1)
    return Kendall(float(pairs.sum()), float(pairs @ pairs + ranks @ ranks) / 3, ranks)


def _year_correlation(ranks: Array) -> float:
    """At lag 1, plus the 2 / n by which taking out a mean and a slope lowers it."""
    if not ranks.any():
        return 0.0
    return min(float(ranks[1:] @ ranks[:-1] / (ranks @ ranks)) + 2 / len(ranks), HIGHEST_CORRELATION)
