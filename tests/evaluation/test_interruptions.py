import pandas as pd

from rivertemp_pipeline.evaluation.interruptions import interruptions
from rivertemp_pipeline.evaluation.thermal import thermal_years
from rivertemp_pipeline.schemas import FLAGGED_PERIODS


def record(dates):
    days = pd.DataFrame({"water_temp_c": 9.0}, pd.DatetimeIndex(dates, name="date"))
    readings = days.reset_index().melt("date").assign(flag=1)
    return days, readings


def test_each_gap_is_dated_and_explained():
    days, readings = record(pd.date_range("2020-01-01", periods=20))
    days = days.drop(days.index[[2, 3, 8, 14]])
    readings.loc[8, "flag"] = 4
    found = interruptions(days, readings.drop([2, 3]), FLAGGED_PERIODS.empty())
    assert found[["start", "end", "days", "reason"]].to_numpy().tolist() == [
        ["2020-01-03", "2020-01-04", 2, "no readings"],
        ["2020-01-09", "2020-01-09", 1, "readings left out"],
        ["2020-01-15", "2020-01-15", 1, "too few readings"],
    ]


def test_only_a_missed_visit_is_a_gap_in_weekly_samples():
    days, readings = record(pd.date_range("2020-01-01", periods=9, freq="7D").delete(4))
    assert list(interruptions(days, readings, FLAGGED_PERIODS.empty())["days"]) == [13]


def test_a_count_of_days_above_the_threshold_comes_with_the_days_that_it_is_of():
    days = pd.DataFrame({"water_temp_c": [25.0, 26, 20, 19]}, pd.date_range("2020-07-01", periods=4))
    (year,) = thermal_years(days.assign(water_temp_max_c=[None, None, None, 21.0]), False, 24).itertuples()
    assert (year.days_mean_above, year.mean_days, year.days_max_above, year.max_days) == (2, 4, 0, 1)
    assert (year.warmest_day_c, year.warmest_day) == (26, pd.Timestamp("2020-07-02"))
