import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.cleaning.days import daily_table, local_days
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from rivertemp_pipeline.cleaning.settings import Quality
from tests.logs import log
from tests.studies import river

W, LOW, HIGH = "water_temp_c", "water_temp_min_c", "water_temp_max_c"


def left_out(days, **limits):
    """The reason for each rejected row."""
    readings, _ = flagged_readings([Feed("own", Files.of([("a.csv", days)]))], None, limits=Quality(**limits))
    reasons = days["date"].map(readings[readings["flag"] != 1].groupby("date")["reason"].first())
    return reasons.dropna().to_dict()


@pytest.mark.parametrize("variable", [W, LOW, HIGH])
@pytest.mark.parametrize("value", [0.0, 39.0, 41.5])
@pytest.mark.parametrize("row", [130, 149])
def test_one_wild_day_is_rejected_even_if_it_is_the_last(variable, value, row):
    days = river(150).rename(columns={W: variable})
    days.loc[row, variable] = value
    assert left_out(days) == {row: "jump"}
    assert left_out(days, daily_tests=False) == {}


def test_a_probe_that_fails_to_zero_is_rejected_until_it_moves():
    days = river(400)
    days.loc[150:349, W] = 0.0
    assert left_out(days) == dict.fromkeys(range(150, 350), "jump")


def test_weeks_of_one_value_are_rejected_from_their_fourth_day():
    days = river(200)
    days.loc[100:139, W] = days[W][100]
    assert left_out(days) == dict.fromkeys(range(103, 140), "flat line")


def test_a_winter_under_ice_passes_even_if_it_begins_in_a_gap():
    days = river(800, start="2019-07-01")
    days[W] = (days[W] - 9).clip(lower=0)
    assert left_out(days) == {}
    days = river(250, start="2019-07-01").drop(index=range(100, 104))
    days.loc[104:, W] = 0.0
    assert max(left_out(days)) < 125


@pytest.mark.parametrize(("swing", "size"), [(0.02, 0.1), (0.2, 0.5), (0.3, 1)])
def test_a_spring_or_a_coarse_thermometer_may_repeat_itself(swing, size):
    days = river(1100)
    days[W] = ((12 + swing * days[W]) / size).round() * size
    assert len(left_out(days)) <= 11


def test_a_wrong_value_after_a_long_gap_is_out_of_season():
    days = river(1000).drop(index=range(830, 930))
    days.loc[930, W] = 3.0
    assert left_out(days) == {930: "out of season"}


def test_a_real_change_of_level_costs_days_and_not_the_record():
    days = river(300)
    days.loc[200:, W] -= 7
    assert 0 < len(left_out(days)) <= 7


def test_a_river_that_has_changed_for_good_is_out_of_season_for_one_year_at_most():
    days = river(2200)
    days.loc[1100:, W] += 12
    assert 1100 == min(left_out(days)) < max(left_out(days)) < 1100 + 365 + 15


def test_a_wrong_first_value_costs_one_good_day():
    days = river(100)
    days.loc[0, W] = 40.0
    assert list(left_out(days)) == [1]


def test_the_return_from_a_long_fault_passes_at_once():
    days = river(800)
    days.loc[500:599, W] -= 12
    assert max(left_out(days)) < 600


@given(st.integers(0, 2**32), st.integers(1, 1199))
def test_no_flag_depends_on_a_later_day(seed, cut):
    random, days = np.random.default_rng(seed), river(1200, seed % 7)[["date", W]]
    for start in [*random.integers(0, 1200, 12), max(cut - 3, 0)]:
        part = days.loc[start : start + random.choice([0, 2, 8, 60]), W]
        days.loc[part.index, W] = [part + 9, part - 6, part.iloc[0], 0, np.nan][random.integers(5)]
    assert left_out(days[:cut]) == {row: why for row, why in left_out(days).items() if row < cut}


def dated(**values):
    days = pd.DataFrame(values, dtype=float)
    return days.assign(date=pd.date_range("2024-03-01", periods=len(days), unit="us"))


@pytest.mark.parametrize("kind", ["water", "air"])
def test_an_extreme_on_the_wrong_side_of_its_mean_fails(kind):
    names = [f"{kind}_temp_min_c", f"{kind}_temp_c", f"{kind}_temp_max_c"]
    rows = dated(
        **dict(zip(names, ([9, 9, 10.1, 11, 10], [10, 10, 10, None, 10], [11, 9.9, 11, 9, 10]), strict=True))
    )
    assert left_out(rows) == {1: "maximum too low", 2: "minimum too high", 3: "maximum too low"}
    assert local_days(rows, None)[names].notna().sum(axis="columns").tolist() == [3, 2, 2, 0, 3]


def test_a_maximum_below_the_mean_of_another_source_is_not_kept():
    feeds = [
        Feed("log", Files.of([("a", log(days=2))])),
        Feed("agency", Files.of([("b", dated(water_temp_max_c=[14, 16]))])),
    ]
    days = daily_table(flagged_readings(feeds, "UTC")[0], "UTC", ["agency", "log"])
    assert days[HIGH].tolist() == pytest.approx([np.nan, 16], nan_ok=True)
    assert days[f"{HIGH}_source"].fillna("").tolist() == ["", "agency"]


def test_air_extremes_stand_in_for_the_mean_but_not_in_its_short_gaps():
    rows = dated(air_temp_min_c=[2] * 40, air_temp_max_c=[11] * 40, air_temp_c=[None, 6, *[None] * 38])
    days = daily_table(flagged_readings([Feed("own", Files.of([("a", rows)]))], None)[0], None, ["own"])
    assert days["air_temp_c"].tolist() == pytest.approx([6.5, 6, *[np.nan] * 31, *[6.5] * 7], nan_ok=True)
    assert days["air_temp_c_source"][:2].tolist() == ["derived from air_temp_min_c and air_temp_max_c", "own"]
    [note] = local_days(rows.drop(columns="air_temp_c"), None).attrs["notes"]
    assert "on 40 days, air_temp_c is the mean" in note
