import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.cleaning.days import daily_table
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from rivertemp_pipeline.cleaning.settings import Quality
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.reader import read_file
from tests.logs import log

W = "water_temp_c"


def flagged(rows, zone="UTC", **limits):
    readings, _ = flagged_readings(
        [Feed("log", Files.of([("log.csv", rows)]))], zone, limits=Quality(**limits)
    )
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


@pytest.mark.parametrize("step", ["10min", "3h"])
def test_a_plunge_to_exactly_zero_is_not_ice(step):
    rows = log(step=step)
    rows.loc[10:20, W] = 0.0
    assert left_out(rows) == dict.fromkeys(range(10, 21), (4, "stuck at zero"))


def test_days_that_swing_far_more_than_usual_are_out_of_the_water():
    rows = log(days=30, swing=0.8)
    rows.loc[720:4031, W] = log(days=30, swing=4.5)[W]
    assert left_out(rows) == dict.fromkeys(range(720, 4032), (3, "out of the water"))


STEPS = ["10min", "h", "3h"]


def in_steps_of(size, rows):
    return rows.assign(water_temp_c=(rows[W] / size).round() * size)


def hours(rows):
    return (rows["time"] - rows["time"][0]) / pd.Timedelta(hours=1)


@pytest.mark.parametrize("step", STEPS)
def test_a_desert_stream_passes(step):
    rows = log(days=10, mean=24, swing=9, step=step)
    rows[W] += np.sin(hours(rows) * np.pi / 6) + np.random.default_rng(0).normal(0, 0.05, len(rows))
    assert left_out(in_steps_of(1 / 16, rows)) == {}


def test_a_stream_that_opens_up_in_spring_passes():
    rows = log(days=30, mean=1, swing=1)
    rows[W] *= np.interp(hours(rows) / 24, [10, 11, 20, 24], [0, 1, 1, 5.5])
    assert left_out(rows) == {}


def test_a_range_that_no_river_has_is_out_of_the_water_unless_the_study_allows_it():
    rows = log(mean=22, swing=13)
    assert set(left_out(rows).values()) == {(3, "out of the water")}
    assert left_out(rows, daily_range_c=14) == {}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("drop_c", [8, 13])
def test_hydropeaking_costs_no_day_even_after_a_quiet_week(step, drop_c):
    rows = log(days=14, mean=19, swing=0.6, step=step)
    release = np.interp(hours(rows) % 24, [13, 14.5, 19, 23], [0, drop_c, drop_c, 0])
    rows[W] -= release * (hours(rows) > 7 * 24)
    assert {reason for _, reason in left_out(rows).values()} <= {"rate of change"}
    assert daily_table(flagged(rows), "UTC", ["log"])[W].count() == 14


def test_a_warm_surge_from_a_storm_drain_passes():
    rows = log(days=10, mean=20, swing=0.8)
    rows[W] += np.interp(hours(rows), [160, 161, 164], [0, 4.5, 0])
    assert left_out(rows) == {}


@pytest.mark.parametrize("step", STEPS)
def test_a_noisy_probe_in_a_river_that_swings_passes(step):
    rows = log(days=30, swing=2.5, step=step)
    rows[W] += np.random.default_rng(0).normal(0, 0.2, len(rows))
    assert left_out(rows) == {}


def test_a_cold_front_passes():
    rows = log(days=10, mean=20, swing=0.8)
    rows[W] -= np.interp(hours(rows) / 24, [6, 7], [0, 9])
    assert left_out(rows) == {}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(("swing", "size"), [(0, 1 / 16), (0.04, 1 / 16), (0.3, 1 / 16), (0.7, 0.5)])
def test_springs_and_steady_rivers_may_sit_on_one_value_for_days(step, swing, size):
    rows = log(days=12, mean=26, swing=swing, step=step)
    rows.loc[hours(rows).between(100, 220), W] = 26.0
    assert left_out(in_steps_of(size, rows)) == {}


def test_a_dams_release_may_sit_on_one_value_for_days():
    rows = log(days=12)
    release = np.interp(hours(rows), [100, 104, 220, 230], [0, 1, 1, 0])
    rows[W] = rows[W] * (1 - release) + 6.5 * release
    assert left_out(rows) == {}


def test_one_value_for_a_month_is_suspect_anywhere():
    assert left_out(log(days=32, swing=0, step="h")) == dict.fromkeys(range(720, 768), (3, "flat line"))


def test_a_stuck_probe_stays_suspect_across_a_gap():
    rows = log(days=9, step="h")
    rows.loc[72:, W] = 15.0
    assert set(flagged(rows.drop(index=range(96, 168)))["reason"][72:]) == {"flat line"}


def test_a_probe_left_in_real_air_after_days_in_water_gives_almost_no_days(shared):
    [file] = (shared / "samples/inmet").glob("INMET_NE_BA_A413_*")
    air = read_file(file.read_bytes(), file.name, ReadOptions())[["time", "air_temp_c"]].dropna()
    water = log(days=10, start="2021-12-22", mean=26, swing=1, step="h")
    rows = pd.concat([water, air.rename(columns={"air_temp_c": W})[: 60 * 24]])
    passed = flagged(rows)["flag"] == 1
    assert passed[: len(water)].all()
    assert passed[len(water) :].mean() < 0.1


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


def moved(*places, step="15min"):
    """Six weeks of a probe that is taken from place to place: each is a day, a mean and a swing."""
    rows = log(days=42, step=step)
    for day, mean, swing in places:
        rows.loc[hours(rows) >= day * 24, W] = log(days=42, mean=mean, swing=swing, step=step)[W]
    rows[W] += np.random.default_rng(0).normal(0, 0.02, len(rows))
    days = daily_table(flagged(rows), "UTC", ["log"]).set_index("date")
    return np.flatnonzero(days[W].reindex(pd.date_range("2024-03-01", periods=42)).isna()).tolist()


@pytest.mark.parametrize("step", ["15min", "h"])
@pytest.mark.parametrize("taken", [30, 30.5])
def test_days_in_a_room_after_retrieval_are_out_of_the_water(step, taken):
    assert moved((0, 12, 1.5), (taken, 22.7, 0.2), step=step) == list(range(30, 42))


def test_days_in_a_room_before_deployment_are_lost_and_the_first_in_the_river_are_not():
    assert moved((0, 29, 1), (0.6, 22.7, 0.1), (3.6, 12, 1.5))[-3:] == [1, 2, 3]


@pytest.mark.parametrize("swing", [0.5, 3.5])
def test_the_first_days_after_deployment_pass(swing):
    assert moved((0, 28, 1), (0.5, 12, swing)) == [0]


def test_a_warm_spring_loses_a_week_at_most_after_a_hot_ride():
    assert moved((0, 31, 1), (0.6, 22.7, 0.1))[-1] <= 7


def test_a_warm_steady_river_passes_after_its_probe_was_lifted_for_a_download():
    assert set(moved((0, 23, 0.2), (20.5, 30, 0), (20.55, 23, 0.2))) <= {20}


def test_a_log_that_begins_in_a_room_loses_those_days_and_none_in_the_river():
    assert moved((0, 22.7, 0.05), (3.6, 12, 1.5)) == [0, 1, 2, 3]


def test_a_spring_as_still_and_warm_as_a_room_loses_its_first_week_and_a_slow_river_one_still_day():
    assert moved((0, 22.7, 0.05)) == list(range(7))
    assert moved((0, 22.7, 0.05), (1, 22.7, 0.4)) == [0]
