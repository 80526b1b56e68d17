"""The tables that come from a station's daily record alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from rivertemp_pipeline.evaluation.coverage import coverage
from rivertemp_pipeline.evaluation.heat_budget import heat_budget
from rivertemp_pipeline.evaluation.lags import lag_correlations
from rivertemp_pipeline.evaluation.thermal import thermal_years
from tests.studies import river


def calendar(start, **columns):
    frame = pd.DataFrame(columns, dtype=float)
    return frame.set_axis(pd.date_range(start, periods=len(frame)))


def test_lags_agree_with_scipy_across_gaps_and_ties():
    days = river(800).set_index("date").round(1)
    days.iloc[100:130, 0] = days.iloc[300:310, 2] = np.nan
    table = lag_correlations(days, southern=True).set_index(["season", "lag_days"])
    for season, months in {"all": range(1, 13), "summer": (12, 1, 2)}.items():
        both = days.assign(earlier=days["discharge_m3s"].shift(3))[["water_temp_c", "earlier"]].dropna()
        both = both[both.index.month.isin(months)]
        assert list(table.loc[(season, 3), ["days", "spearman"]]) == pytest.approx(
            [len(both), spearmanr(both)[0]]
        )


def test_anomalies_find_the_true_lag_beneath_a_shared_season():
    season, pulses = np.sin(np.arange(1100) * 2 * np.pi / 365.25), np.random.default_rng(0).normal(size=1100)
    water, flow = 12 + 10 * season - 0.3 * np.roll(pulses, 3), np.exp(3 + season + 0.1 * pulses)
    days = calendar("2018-01-01", water_temp_c=water, discharge_m3s=flow)
    year = lag_correlations(days, southern=False).query("season == 'all'")
    assert (year["spearman"] > 0.95).all()
    assert list(year["spearman_anomalies"]) == pytest.approx([0, 0, -1, 0], abs=0.1)


def test_lags_need_discharge_that_varies_and_anomalies_need_a_year():
    days = river(200).set_index("date")
    assert lag_correlations(days.drop(columns="discharge_m3s"), False).empty
    assert lag_correlations(days.assign(discharge_m3s=0.0), False)["spearman"].isna().all()
    short = lag_correlations(days, False)
    assert short["spearman"].notna().all() and short["spearman_anomalies"].isna().all()


def test_a_week_is_seven_consecutive_observed_days():
    means = [18] * 7 + [np.nan] + [30] * 6 + [np.nan, 21]
    days = calendar("2020-07-01", water_temp_c=means, water_temp_max_c=np.add(means, 2))
    (year,) = thermal_years(days, False, 21).to_dict("records")
    assert (year["max_weekly_mean_c"], year["max_7dadm_c"]) == (18, 20)
    assert year["max_7dadm_end"] == pd.Timestamp("2020-07-07")
    assert (year["days"], year["summer_days"], year["days_mean_above"], year["days_max_above"]) == (
        14,
        14,
        6,
        7,
    )


def test_means_never_pass_as_maxima_and_a_southern_summer_stays_whole():
    (year,) = thermal_years(calendar("2019-12-25", water_temp_c=[25] * 14), True, 21).to_dict("records")
    assert (year["year"], year["days_mean_above"]) == (2020, 14)
    assert np.isnan(year["max_7dadm_c"]) and np.isnan(year["days_max_above"])


def test_coverage_counts_gaps_and_flags_even_where_every_reading_failed():
    days = calendar("2020-01-01", water_temp_c=[np.nan, 1, np.nan, np.nan, 2, 3, np.nan])
    readings = pd.DataFrame({"variable": ["water_temp_c"] * 5 + ["air_temp_c"], "flag": [1, 1, 3, 4, 9, 4]})
    water, air = coverage(days, readings).drop(columns=["first", "last"]).to_numpy().tolist()
    assert water == ["water_temp_c", 3, 60, 2, 4, 1, 1]
    assert (air[1], air[-1]) == (0, 1)


def test_storage_follows_equation_5_and_needs_no_weather():
    table = heat_budget(calendar("2020-01-01", water_temp_c=[10, 9.5, 9, np.nan, 20, 19.5]), 2.0, None)
    (storage,) = table.to_dict("records")
    assert storage["days"] == 3
    assert storage["mean_wm2"] == pytest.approx(-1000 * 4186 * 2 * 0.5 / 86_400)


def test_the_budgets_terms_have_the_papers_orders_of_magnitude():
    terms = heat_budget(river(365).set_index("date"), 2.0, 45.0).set_index("term")
    assert terms["median_size_wm2"].drop("sensible").between(10, 300).all()
    fluxes = terms["mean_wm2"][["shortwave", "longwave", "latent", "sensible"]]
    assert terms["mean_wm2"]["surface"] == pytest.approx(fluxes.sum())
