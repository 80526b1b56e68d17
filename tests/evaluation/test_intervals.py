import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.schemas import QUANTILES


def chance(quantiles, threshold_c):
    row = pd.DataFrame([quantiles], columns=list(QUANTILES)).assign(predicted_c=quantiles[2])
    return exceedance_probability(row, threshold_c)[0]


@pytest.mark.parametrize("threshold_c", [10, 16, 17.2, 19, 20, 22.9, 24, 30])
def test_a_normal_forecast_gives_the_normal_probability(threshold_c):
    quantiles = norm.ppf(list(QUANTILES.values()), 20, 2)
    assert chance(quantiles, threshold_c) == pytest.approx(norm.sf(threshold_c, 20, 2))


def test_a_skewed_forecast_is_honoured_at_each_quantile():
    quantiles = [1, 1.2, 2, 6, 11]
    assert [chance(quantiles, value) for value in quantiles] == pytest.approx([0.95, 0.9, 0.5, 0.1, 0.05])


def test_a_forecast_without_spread_is_certain():
    assert list(exceedance_probability(pd.DataFrame({"predicted_c": [20.0, 21.0, 22.0]}), 21)) == [0, 0, 1]
    assert [chance([0.0] * 5, threshold_c) for threshold_c in (-1, 0, 1)] == [1, 0, 0]


@given(st.lists(st.integers(0, 8), min_size=5, max_size=5).map(sorted))
def test_the_chance_never_rises_with_the_threshold(quantiles):
    chances = np.array([chance(quantiles, threshold_c) for threshold_c in np.arange(-1, 10, 0.5)])
    assert (np.diff(chances) <= 0).all()
    assert chances[0] <= 1 and chances[-1] >= 0
