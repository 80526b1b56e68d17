from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.chances import chances, correlation
from rivertemp_pipeline.evaluation.standards import Season, Standard
from rivertemp_pipeline.schemas import QUANTILES

DATES = pd.date_range("2024-07-01", periods=7)
BEFORE = pd.date_range(end="2024-06-30", periods=10)
MEANS, DEVIATIONS = np.linspace(17, 19, 7), np.linspace(0.5, 1.5, 7)
COVARIANCE = correlation(np.arange(1.0, 8)) * np.outer(DEVIATIONS, DEVIATIONS)


def week(means=MEANS, deviations=DEVIATIONS, dates=DATES):
    values = {name: means + NormalDist().inv_cdf(level) * deviations for name, level in QUANTILES.items()}
    return pd.DataFrame({"date": dates, "predicted_c": means, **values})


def standard(statistic, limit_c, start="01-01", end="12-31"):
    return Standard("s", statistic, (Season(start, end, limit_c),))


def test_a_weekly_chance_is_that_of_the_sum_of_observed_and_correlated_days():
    observed = pd.Series(np.linspace(20, 17, 10), BEFORE)
    rows = chances(standard("7dadm", 17.8), week(), observed)
    for ahead, row in enumerate(rows.itertuples(), 1):
        total = observed.tail(7 - ahead).sum() + MEANS[:ahead].sum()
        exact = NormalDist(total / 7, COVARIANCE[:ahead, :ahead].sum() ** 0.5 / 7)
        assert row.probability == pytest.approx(1 - exact.cdf(17.8), abs=0.015)
        assert row.q95 == pytest.approx(exact.inv_cdf(0.95), abs=0.05)
        assert row.observed_days == 7 - ahead


def test_the_chance_of_any_hot_day_is_the_multivariate_normals():
    from scipy.stats import multivariate_normal

    rows = chances(standard("daily_max", 19.5), week(), pd.Series(17.0, BEFORE))
    assert list(rows["probability"]) == pytest.approx(
        [1 - NormalDist(*d).cdf(19.5) for d in zip(MEANS, DEVIATIONS, strict=True)]
    )
    exact = 1 - multivariate_normal(MEANS, COVARIANCE, seed=0, abseps=1e-3).cdf(np.full(7, 19.5))
    assert rows["week_probability"].iloc[0] == pytest.approx(exact, abs=0.02)
    assert exact < 1 - (1 - rows["probability"]).prod() - 0.1  # as it would be for independent days


def test_only_the_days_in_season_count():
    rows = chances(standard("daily_max", 18.5, "10-01", "07-02"), week(), pd.Series(17.0, BEFORE))
    assert list(rows["date"]) == list(DATES[:2])
    assert rows["week_probability"].max() < 0.05
    assert chances(standard("7dadm", 5, "10-01", "05-01"), week(), pd.Series(17.0, BEFORE)).empty


def test_a_missing_day_is_interpolated_and_a_later_observation_is_not_used():
    line = pd.Series(np.arange(17.0), BEFORE.union(DATES))
    certain = week(line[DATES].to_numpy(), 0)
    gappy = line.drop(BEFORE[[5, 8, 9]]).mask(lambda days: days.index >= DATES[0], 40)
    rows = chances(standard("weekly_mean", 9.5), certain, gappy)
    assert list(rows["q50"]) == pytest.approx(list(line.rolling(7).mean()[DATES]))
    assert list(rows["probability"]) == [0, 0, 0, 1, 1, 1, 1]
    assert list(rows["observed_days"]) == [3, 2, 2, 1, 0, 0, 0]


def test_with_no_record_a_week_is_almost_as_unsure_as_a_day():
    flat = week(np.full(7, 18.0), np.ones(7))
    blind, fresh = (
        chances(standard("7dadm", 18), flat, pd.Series(18.0, dates)).iloc[-1]
        for dates in (BEFORE[:0], BEFORE)
    )
    assert fresh["q95"] - 18 < 0.8 * 1.645 < 0.9 * 1.645 < blind["q95"] - 18 < 1.645
