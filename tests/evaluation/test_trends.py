import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from rivertemp_pipeline.evaluation.trends import kendall, trend, trends
from tests.studies import river


def test_one_month_is_the_plain_kendall_test_and_sen_slope():
    years = np.arange(25)
    values = (0.03 * years + np.random.default_rng(0).normal(size=25)).round(1)  # with ties
    test = kendall(values[:, None])
    p_value = 2 * stats.norm.sf(abs(test.score) / np.sqrt(test.variance))
    assert p_value == pytest.approx(stats.kendalltau(years, values, method="asymptotic").pvalue)
    assert trend(values[:, None])["slope_per_decade_c"] == pytest.approx(10 * stats.theilslopes(values).slope)


def test_the_variance_is_that_of_shuffled_years_even_with_months_missing():
    random = np.random.default_rng(1)
    values = random.normal(size=(12, 1)) + random.normal(size=(12, 4))
    values[random.random(values.shape) < 0.2] = np.nan
    scores = [kendall(random.permutation(values)).score for _ in range(3000)]
    assert kendall(values).variance == pytest.approx(np.var(scores), rel=0.08)


def test_a_persistent_record_without_a_trend_is_seldom_given_one():
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(2).normal(size=(200, 420)))
    found = [trend(values)["p_value"] < 0.05 for values in noise[:, 60:].reshape(200, 30, 12)]
    assert np.mean(found) < 0.1


def test_a_known_trend_is_found_across_a_gap_of_years():
    days = river(365 * 20, start="2000-01-01").set_index("date")
    days["water_temp_c"] += 0.8 * np.arange(len(days)) / 3652.5
    days.loc["2005":"2009", "water_temp_c"] = np.nan
    rows = trends(days, southern=False).set_index(["variable", "season"])
    water = rows.loc["water_temp_c", "all"]
    assert water["slope_per_decade_c"] == pytest.approx(0.8, abs=0.2)
    assert 0 < water["slope_low_c"] < 0.8 < water["slope_high_c"]
    assert (water["verdict"], water["months"]) == ("warming", 180)
    assert rows.loc[("air_temp_c", "all"), "verdict"] == "no clear trend"


@pytest.mark.parametrize(("southern", "season"), [(False, "summer"), (True, "winter")])
def test_a_seasonal_logger_has_a_trend_only_for_its_season_and_after_ten_years(southern, season):
    days = river(3650, start="2000-01-01").set_index("date")[["water_temp_c"]]
    days = days[days.index.month.isin([6, 7, 8])]
    assert list(trends(days, southern)["season"]) == ["all", season]
    assert trends(days[: pd.Timestamp("2009-06-20")], southern).empty
