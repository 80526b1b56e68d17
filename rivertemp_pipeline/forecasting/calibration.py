"""Intervals from a fit's trials: its forecasts of earlier days that it has not learnt from."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import pandas as pd

from rivertemp_pipeline.models.seasons import Array, year_fraction
from rivertemp_pipeline.schemas import QUANTILES, WATER

INTERVALS = {0.8: ("q10", "q90"), 0.9: ("q05", "q95")}
NARROWEST_C = 0.02  # records are often rounded to a tenth of a degree
SEASON_DAYS = 30  # the standard deviation of the weights over the calendar
WHOLE_YEAR_WEIGHT = 15  # in days: a season with few trials leans on all of them
GAP_DAYS = 14
SCORES = np.array([NormalDist().inv_cdf(level) for level in QUANTILES.values()])


def scorable(trials: pd.DataFrame, fewest: int, leads: pd.Series) -> pd.DataFrame | None:
    """The trials whose target was observed, or None if one of the leads has too few."""
    seen = trials.dropna(subset="observed_c")
    return seen if leads.map(seen["lead"].value_counts()).fillna(0).min() >= fewest else None


def calibrated(week: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """`week` with the intervals that would have held in `trials`: a split conformal forecast, by lead.

    A model's own intervals are only ever stretched. Without any, the size of the season's errors stands in.
    """
    own = week["q50"].notna().all()
    if not own:
        week, trials = _sized(week, trials), _sized(trials, trials)
    factors: dict[str, pd.Series] = {}
    for level, bounds in INTERVALS.items():
        needed = _stretch_needed(trials, *bounds).groupby(trials["lead"])
        by_lead = {lead: part.quantile(min(1, level * (1 + 1 / len(part)))) for lead, part in needed}
        factors |= dict.fromkeys(bounds, week["lead"].map(by_lead).clip(lower=1 if own else 0))
    return _stretched(week, factors)


def widened(week: pd.DataFrame, by_lead: pd.Series) -> pd.DataFrame:
    return _stretched(week, dict.fromkeys(QUANTILES, week["lead"].map(by_lead).fillna(1)))


def with_variance(week: pd.DataFrame, by_lead: pd.Series) -> pd.DataFrame:
    """Widen `week` by an independent, normal error."""
    variance = by_lead.reindex(week["lead"]).fillna(0).to_numpy()
    return with_quantiles(week, _with_normal_error(week[list(QUANTILES)].to_numpy(), variance))


def with_quantiles(week: pd.DataFrame, quantiles: Array) -> pd.DataFrame:
    return week.assign(**dict(zip(QUANTILES, quantiles.T, strict=True)))


def allowing_for_outlook(quantiles: Array, forecasts: Array) -> Array:
    """Widen the (lead, level) `quantiles` by how far each of the outlook's errors moves the forecast.

    `forecasts` are by (variant, lead), one for each of `Foreseen.variants`. The model itself tells how much
    the weather matters here and now, so this needs no water record.
    """
    return _with_normal_error(quantiles, np.nansum((forecasts[1:] - forecasts[0]) ** 2, axis=0))


def _with_normal_error(quantiles: Array, variance: Array) -> Array:
    median = quantiles[:, SCORES == 0]
    reach = np.sqrt((quantiles - median) ** 2 + SCORES**2 * variance[:, None])
    return np.asarray(median + np.sign(SCORES) * reach)


def as_wide_as(week: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """`week`, with no bound nearer to its median than that of `other`, which has the same leads."""
    own, least = (rows[list(QUANTILES)].sub(rows["q50"], axis="index").to_numpy() for rows in (week, other))
    bounds = week[["q50"]].to_numpy() + np.where(np.abs(own) > np.abs(least), own, least)
    return with_quantiles(week, bounds)


def cost_of_gaps(
    predict: Callable[[pd.DataFrame, pd.DatetimeIndex], pd.DataFrame],
    days: pd.DataFrame,
    trial_days: pd.DatetimeIndex,
) -> pd.Series:
    """By lead, how much wider the gaps in the last two weeks of `days` should make an interval.

    The same gaps are cut into every earlier fortnight, and what that moves the forecasts by is added to
    their error. Any widening that the model does by itself is taken off.
    """
    age = (days.index[-1] - days.index).days
    gaps = days.isna().to_numpy()[::-1][age % GAP_DAYS]
    issued = trial_days[(days.index[-1] - trial_days).days % GAP_DAYS == 0]
    whole, cut = (predict(known, issued).set_index(["issued", "lead"]) for known in (days, days.mask(gaps)))
    whole, cut = whole.dropna(subset="observed_c").align(cut, join="inner", axis="index")
    terms = {
        "error": (whole["predicted_c"] - whole["observed_c"]) ** 2 + NARROWEST_C**2,
        "moved": (whole["predicted_c"] - cut["predicted_c"]) ** 2,
        "whole": whole["q95"] - whole["q05"],
        "cut": cut["q95"] - cut["q05"],
    }
    mean = pd.DataFrame(terms).groupby("lead").mean()
    return ((1 + mean["moved"] / mean["error"]) ** 0.5 / (mean["cut"] / mean["whole"]).fillna(1)).clip(
        lower=1
    )


def above_freezing(week: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    """Brackish water freezes below 0 °C, so the record's own lowest value counts too."""
    floor = min(0.0, days[WATER].min())
    return week.assign(**{name: week[name].clip(lower=floor) for name in ("predicted_c", *QUANTILES)})


def _sized(rows: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """With each bound one typical error, of that lead and time of year, away from the forecast."""
    size, lead = np.zeros(len(rows)), rows["lead"].to_numpy()
    season = year_fraction(pd.DatetimeIndex(rows["date"]))
    for ahead, part in trials.groupby("lead"):
        errors = (part["predicted_c"] - part["observed_c"]).abs().to_numpy()
        apart = np.abs(season[lead == ahead, None] - year_fraction(pd.DatetimeIndex(part["date"])))
        weights = np.exp(-0.5 * (365 * np.minimum(apart, 1 - apart) / SEASON_DAYS) ** 2)
        weights += WHOLE_YEAR_WEIGHT / len(errors)
        size[lead == ahead] = np.maximum(weights @ errors / weights.sum(axis=1), NARROWEST_C)
    sides = {name: np.sign(level - 0.5) for name, level in QUANTILES.items()}
    return rows.assign(**{name: rows["predicted_c"] + side * size for name, side in sides.items()})


def _stretch_needed(trials: pd.DataFrame, low: str, high: str) -> pd.Series:
    miss = trials["observed_c"] - trials["q50"]
    reach = (trials[high].where(miss > 0, trials[low]) - trials["q50"]).abs()
    return miss.abs() / reach.clip(lower=NARROWEST_C)


def _stretched(week: pd.DataFrame, factors: dict[str, pd.Series]) -> pd.DataFrame:
    median = week["q50"]
    bounds = [median + factors.get(name, 1) * (week[name] - median) for name in QUANTILES]
    return with_quantiles(week, np.sort(np.column_stack(bounds), axis=1))
