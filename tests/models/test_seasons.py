import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.models import seasons


def wave(days):
    dates = pd.date_range("2021-01-01", periods=days)
    return pd.DataFrame({"air_temp_c": 12 - 9 * np.cos(2 * np.pi * dates.day_of_year / 365)}, dates)


def test_the_normal_of_a_wave_is_that_wave_despite_a_missing_month():
    air = wave(730)["air_temp_c"]
    assert seasons.fit_normal(air[air.index.month != 7]) == pytest.approx([12, -9, 0, 0, 0], abs=0.05)


def test_part_of_a_year_is_not_extrapolated_into_seasons_that_it_missed():
    days = wave(730)
    normal = seasons.fit_normal(days["air_temp_c"][:120])
    usual = seasons.SeasonalNormal.of(days, "air_temp_c", normal)
    assert not seasons.has_seasons(normal)
    assert np.abs(usual.today - days["air_temp_c"]).max() < 3.1  # 20 days behind, at 0.155 °C a day


def test_an_anomaly_fades_through_a_gap_and_none_comes_back_from_later():
    assert seasons.fade(np.array([np.nan, 4, np.nan, np.nan, -1]), 0.5).tolist() == [0, 4, 2, 1, -1]


def test_the_fraction_of_the_year_follows_leap_years():
    dates = pd.date_range("1899-12-01", "2101-02-01", freq="13D")
    assert (seasons.year_fraction(dates) == dates.day_of_year / (365 + dates.is_leap_year)).all()


def test_an_outlook_is_read_by_issue_day_and_lead_whatever_its_order_and_holes():
    days = pd.date_range("2020-01-01", periods=9)
    index = pd.MultiIndex.from_product([days[:7], range(1, 10)], names=["issued", "lead"])
    outlook = pd.DataFrame({"air_temp_c": np.arange(63.0)}, index).sample(frac=0.7, random_state=0)
    wanted = pd.MultiIndex.from_product([days[3:], range(1, 8)])
    expected = outlook["air_temp_c"].reindex(wanted).to_numpy().reshape(6, 7)
    np.testing.assert_array_equal(seasons.foreseen(outlook, days[3:], 7), expected)
