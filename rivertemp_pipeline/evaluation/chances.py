"""The chance that a forecast's days break a standard.

A forecast that is too cold for tomorrow is too cold for the day after as well, so whole weeks are drawn at
random: each day follows its own quantiles, and the days' errors are tied together (a Gaussian copula).
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation.intervals import exceedance_probability, from_normal_scores
from rivertemp_pipeline.evaluation.standards import STATISTICS, Standard
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import QUANTILES
from rivertemp_pipeline.windows import DAY

DRAWS = 4000
# Of `correlation`, fitted on validation days by benchmarks/standards.py.
GROWTH, MEMORY_DAYS = 0.46, 7.4
# Long after a reading, most of the error is in the site's level, which a week does not change.
FORGOTTEN_DAYS, LASTING_SHARE = 30, 0.57
BOUNDS = ("q05", "q50", "q95")


def correlation(
    ages: Array, growth: float = GROWTH, memory_days: float = MEMORY_DAYS, lasting: float = LASTING_SHARE
) -> Array:
    """Between the errors of the days that lie these numbers of days after the last reading."""
    earlier, later = np.minimum.outer(ages, ages), np.maximum.outer(ages, ages)
    passing = (earlier / later) ** growth * np.exp((earlier - later) / memory_days)
    return np.asarray(passing + (1 - passing) * lasting * (ages[0] - 1) / (FORGOTTEN_DAYS - 1))


def chances(
    standard: Standard, week: pd.DataFrame, observed: pd.Series, estimated: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each day of `week` on which the standard applies, with the chance of breaking it.

    `week` has the `date` and quantiles of a forecast of the standard's variable, and `observed` that variable
    by date. `estimated` may have quantiles for days between the last reading and the week. Any other day
    that a statistic lacks is interpolated.
    """
    week = week.sort_values("date")
    dates = pd.DatetimeIndex(week["date"])
    limits = standard.limits(dates).to_numpy()
    applies, observed = ~np.isnan(limits), observed[observed.index < dates[0]].dropna()
    calendar = pd.date_range(dates[0] - (standard.days - 1) * DAY, dates[-1])
    uncertain = week if estimated is None else pd.concat([estimated, week])
    rows = calendar.get_indexer(dates)
    values = standard.values(_drawn_days(calendar, uncertain, observed))[rows]
    above = values > limits[:, None]
    daily, bounds = above.mean(axis=1), np.quantile(values, [QUANTILES[name] for name in BOUNDS], axis=1)
    if standard.days == 1:  # these need no draws
        daily, bounds = exceedance_probability(week, limits), week[list(BOUNDS)].to_numpy().T
    seen = np.cumsum(calendar.isin(observed.index))
    found = {
        "standard": standard.name,
        "statistic": standard.statistic,
        "date": dates,
        "limit_c": limits,
        **dict(zip(BOUNDS, bounds, strict=True)),
        "observed_days": seen[rows] - np.pad(seen, (standard.days, 0))[rows],
        "probability": daily,
        "week_probability": daily.max(where=applies, initial=above.any(axis=0).mean()),
    }
    return pd.DataFrame(found)[applies]


def at_risk(rows: pd.DataFrame, probability: float) -> pd.DataFrame:
    """Of each station's standard whose week has this chance, its first such day, or else its likeliest."""
    rows = rows[rows["week_probability"] >= probability].sort_values("date")
    rows = rows.sort_values("probability", key=lambda chance: -chance.clip(upper=probability), kind="stable")
    return rows.drop_duplicates(["station", "standard"]).sort_values(["station", "standard"])


def chance(probability: float) -> str:
    """No forecast is certain, so none rounds to 0 or 100 %."""
    if probability < 0.01:
        return "under 1 %"
    return "over 99 %" if probability > 0.99 else f"{100 * probability:.0f} %"


def warning(row: Mapping[Any, Any]) -> str:
    """A row of `at_risk` in words."""
    label = STATISTICS[row["statistic"]].label.lower()
    return (
        f"{chance(row['week_probability'])} chance that the {label} is above {row['limit_c']:g} °C this week "
        f"({row['standard']}), {chance(row['probability'])} on {row['date']:%F}"
    )


def _drawn_days(calendar: pd.DatetimeIndex, uncertain: pd.DataFrame, observed: pd.Series) -> Array:
    """(day, draw): what was observed, joined to random courses of the `uncertain` days."""
    dates = pd.DatetimeIndex(uncertain["date"])
    first_age = min(
        (dates[0] - observed.index.max()).days if len(observed) else FORGOTTEN_DAYS, FORGOTTEN_DAYS
    )
    scores = _normal_scores(tuple((dates - dates[0]).days + first_age))
    drawn = from_normal_scores(uncertain[list(QUANTILES)].to_numpy(float), scores)
    observed = observed[observed.index >= calendar[0] - FORGOTTEN_DAYS * DAY]
    known = np.vstack([np.repeat(observed.to_numpy(float)[:, None], DRAWS, axis=1), drawn])
    known_days = (pd.DatetimeIndex([*observed.index, *dates]) - calendar[0]).days
    place = np.interp(np.arange(len(calendar)), known_days, np.arange(len(known)))
    before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
    return np.asarray(known[before] + (place - before)[:, None] * (known[after] - known[before]))


@lru_cache(maxsize=64)
def _normal_scores(ages: tuple[int, ...]) -> Array:
    """(day, draw). The same draws serve every forecast, so that equal forecasts give equal chances."""
    tied = np.linalg.cholesky(correlation(np.array(ages, float)))
    half = tied @ np.random.default_rng(0).normal(size=(len(ages), DRAWS // 2))
    return np.hstack([half, -half])
