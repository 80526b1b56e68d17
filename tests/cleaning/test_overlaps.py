import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from rivertemp_pipeline.errors import RivertempError
from tests.logs import log

W = "water_temp_c"


def combined(overlap, *files):
    named = [(f"{number}.csv", rows) for number, rows in enumerate(files)]
    return flagged_readings([Feed("log", Files.of(named), overlap=overlap)], "UTC")[0]


@given(st.lists(st.tuples(st.integers(0, 143), st.integers(1, 144)), min_size=1, max_size=5))
def test_overlapping_dumps_give_each_reading_once(dumps):
    rows = log(days=1).assign(fault=pd.Series(dtype="str"))
    rows.loc[::7, [W, "fault"]] = [np.nan, "bad_crc"]
    rows.loc[3::11, W] = -127.0
    files = [rows[start : start + length] for start, length in dumps]
    expected = pd.concat(files).drop_duplicates("time").sort_values("time")
    readings = combined("flag", *files)
    assert readings["time"].tolist() == expected["time"].tolist()
    np.testing.assert_array_equal(readings["value"], expected[W])


def test_two_of_the_users_files_that_conflict_are_both_named():
    days = pd.DataFrame({"date": pd.date_range("2024-03-01", periods=3, unit="us"), W: [10.0, 11, 12]})
    assert len(combined("refuse", days, days[1:])) == 3
    with pytest.raises(RivertempError, match=r"2024-03-02: 11 in 0\.csv and 11\.5 in 1\.csv"):
        combined("refuse", days, days[1:].assign(water_temp_c=[11.5, 12]))


def test_in_an_inbox_the_first_reading_stands_and_its_rival_fails():
    rows = log(days=1)[:1]
    readings = combined("flag", rows, rows.assign(water_temp_c=9.0))
    assert readings[["value", "flag"]].to_numpy().tolist() == [[rows[W][0], 1], [9, 4]]


def test_a_faulty_row_never_displaces_a_sound_one():
    rows = log(days=1)[:1]
    readings = combined("refuse", rows.assign(water_temp_c=9.0, fault="clock_unset"), rows)
    assert readings[["value", "flag"]].to_numpy().tolist() == [[rows[W][0], 1], [9, 4]]


def test_a_later_download_revises_an_earlier_one_even_to_missing():
    dates = pd.date_range("2024-03-01", periods=3, unit="us")
    earlier = pd.DataFrame({"date": dates, W: [10.0, 11, 12], "discharge_m3s": 5.0})
    readings = combined("revise", earlier, pd.DataFrame({"date": dates[1:], W: [11.5, np.nan]}))
    assert readings.groupby("variable")["value"].agg(list).to_dict() == {
        W: [10, 11.5],
        "discharge_m3s": [5] * 3,
    }
