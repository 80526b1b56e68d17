import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.cleaning.days import daily_table
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from rivertemp_pipeline.cleaning.settings import Quality
from rivertemp_pipeline.sources.formats.options import ReadOptions
from rivertemp_pipeline.sources.formats.reader import read_file
from tests.logs import log

W = "water_temp_c"


def flagged(rows, zone="UTC", **limits):
    readings, _ = flagged_readings([Feed("log", [("log.csv", rows)])], zone, limits=Quality(**limits))
    return readings[readings["variable"] == W].reset_index(drop=True)


def left_out(rows, **limits):
    readings = flagged(rows, **limits)
    assert len(readings) == len(rows)
    return {row.Index: (row.flag, row.reason) for row in readings[readings["flag"] != 1].itertuples()}


def sample(shared, name, zone):
    rows = read_file((shared / "samples/loggers" / name).read_bytes(), name, ReadOptions(timezone=zone))
    return flagged(rows, zone)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (-127, "error code"),
        (85, "error code"),
        (127.9375, "error code"),
        (50, "range"),
        (-3, "range"),
        (25, "spike"),
    ],
)
@pytest.mark.parametrize("row", [0, 143, 144, 200, 431])
def test_a_bad_value_fails_and_its_neighbours_pass(value, reason, row):
    rows = log()
    rows.loc[row, W] = value
    assert left_out(rows) == {row: (4, reason)}


def test_a_spike_of_two_readings_fails():
    rows = log()
    rows.loc[200:201, W] += 5
    assert left_out(rows) == {200: (4, "spike"), 201: (4, "spike")}


def test_a_release_from_a_dam_costs_only_its_first_reading():
    rows = log(swing=0.3)
    rows.loc[200:, W] -= 5
    assert left_out(rows) == {200: (3, "rate of change")}


def test_a_stuck_probe_is_suspect_from_the_day_on_which_that_is_known():
    rows = log(days=4)
    rows.loc[216:431, W] = 16.0
    assert left_out(rows) == dict.fromkeys(range(288, 432), (3, "flat line"))
    assert left_out(rows, flat_hours=48) == {}


@pytest.mark.parametrize("ice", [0.0, -0.0625, 0.4375])
def test_weeks_under_ice_pass(ice):
    rows = log(days=40)
    rows[W] = np.maximum(3 - np.arange(len(rows)) / 200, ice)
    assert left_out(rows) == {}


def test_a_plunge_to_exactly_zero_is_not_ice():
    rows = log()
    rows.loc[200:400, W] = 0.0
    assert left_out(rows) == dict.fromkeys(range(200, 401), (4, "stuck at zero"))


def test_days_that_swing_far_more_than_usual_are_out_of_the_water():
    rows = log(days=30, swing=0.8)
    rows.loc[720:4031, W] = log(days=30, swing=4.5)[W]
    assert left_out(rows) == dict.fromkeys(range(720, 4032), (3, "out of the water"))


def test_a_stream_that_always_swings_widely_passes():
    assert left_out(log(days=10, swing=5)) == {}
    assert left_out(log(days=10, swing=7), daily_range_c=16) == {}


def test_a_probe_that_follows_the_air_is_out_of_the_water():
    rows = log(swing=1).assign(air_temp_c=log(swing=3)[W])
    rows.loc[288:, W] = rows["air_temp_c"] + 0.2
    assert left_out(rows) == dict.fromkeys(range(288, 432), (3, "out of the water"))


def test_a_frosty_night_in_the_air_spoils_its_day():
    readings = flagged(log(days=1, mean=0, swing=2.5))
    assert set(readings["reason"]) == {"range", "out of the water"}


@pytest.mark.parametrize("time", ["1970-01-01T00:10Z", "2054-03-01T00:00Z", "2165-01-01T00:00Z"])
def test_an_impossible_clock_fails_and_adds_no_days(time):
    rows = log()
    rows.loc[200, "time"] = pd.Timestamp(time)
    readings = flagged(rows)
    assert readings.loc[readings["flag"] == 4, "reason"].tolist() == ["impossible clock"]
    assert len(daily_table(readings, "UTC", ["log"])) == 3


@pytest.mark.parametrize(
    ("offsets", "flags"), [((0, 0.3, 3), [1, 1, 4]), ((0, 3), [3, 3]), ((0, 0.9), [1, 1])]
)
def test_probes_that_disagree(offsets, flags):
    rows = pd.concat([log(mean=15 + offset).assign(probe=f"p{n}") for n, offset in enumerate(offsets)])
    assert flagged(rows).groupby("probe")["flag"].unique().map(list).tolist() == [[flag] for flag in flags]


def test_probes_at_different_places_may_differ():
    rows = pd.concat([log(mean=15 + n * 4).assign(probe=f"p{n}", position_m=100.0 * n) for n in range(2)])
    assert left_out(rows) == {}


def test_beaver_creek_keeps_its_winter_and_loses_its_days_in_the_air(shared):
    readings = sample(shared, "hobo_edited_beaver_creek.csv", "Etc/GMT+8")
    rejected = (readings["flag"] != 1).set_axis(readings["date"])
    assert len(readings) == 17_480
    assert rejected["2020-11-01":"2021-03-31"].mean() < 0.01
    assert rejected["2020-06-05":].mean() < 0.01
    assert rejected["2020-06-02":"2020-06-04"].all()


@pytest.mark.parametrize(
    "name", ["hobo_charlies_creek.csv", "hobo_r4streams_degF.csv", "mayfly_strawberry_creek.csv"]
)
def test_sound_real_logs_pass(shared, name):
    assert (sample(shared, name, "Etc/GMT+5")["flag"] != 1).mean() < 0.01
