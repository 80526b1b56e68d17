import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.cleaning.days import daily_table, local_days
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from rivertemp_pipeline.errors import RivertempError
from tests.logs import log

W, COVERAGE = "water_temp_c", "water_temp_coverage"


def days_of(rows, zone="UTC"):
    return local_days(rows, zone).set_index("date").reindex(columns=[W, "water_temp_max_c", COVERAGE])


def dated(start, **values):
    frame = pd.DataFrame(values, dtype=float)
    return frame.assign(date=pd.date_range(start, periods=len(frame), unit="us"))


def test_a_whole_day_has_its_mean_extremes_and_coverage():
    days = local_days(log(zone="Asia/Kolkata"), "Asia/Kolkata")
    assert days["date"].astype(str).tolist() == ["2024-03-01", "2024-03-02", "2024-03-03"]
    assert days.iloc[:, 1:].to_numpy() == pytest.approx(np.tile([15, 13.5, 16.5, 1], (3, 1)))


@pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("America/New_York", "2024-03-09", [24, 23, 24]),
        ("America/New_York", "2024-11-02", [24, 25, 24]),
        ("America/Sao_Paulo", "2018-11-03", [24, 23, 24]),
        ("America/Havana", "2023-11-04", [24, 25, 24]),
    ],
)
def test_days_follow_daylight_saving(zone, start, hours):
    rows = log(start=start, step="h", zone=zone).assign(precipitation_mm=1.0)
    days = local_days(rows, zone)
    assert days["precipitation_mm"].tolist() == hours
    assert days[COVERAGE].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("hours", "has_mean"),
    [(range(12, 24), False), (range(4, 24), True), (range(5, 24), False), (range(23), False), ([8], False)],
)
def test_a_mean_needs_most_of_the_day_and_its_end(hours, has_mean):
    rows = log(days=1)
    day = days_of(rows[rows["time"].dt.hour.isin(hours)]).iloc[0]
    assert day[COVERAGE] == pytest.approx(len(hours) / 24)
    assert pd.notna(day[W]) == pd.notna(day["water_temp_max_c"]) == has_mean


def test_a_sum_needs_every_hour_and_a_mean_does_not():
    rows = log(days=2, step="h").assign(precipitation_mm=0.5).drop(index=30)
    days = local_days(rows, "UTC")
    assert days["precipitation_mm"].tolist() == pytest.approx([12, np.nan], nan_ok=True)
    assert days[W][1] == pytest.approx(rows[W][24:].mean())


def test_close_readings_do_not_outweigh_the_rest_of_their_day():
    dense = log(days=1, step="min")
    rows = dense[(dense["time"].dt.minute % 10 == 0) | dense["time"].dt.hour.between(13, 17)]
    assert rows[W].mean() > 15.8
    assert days_of(rows).iloc[0][[W, COVERAGE]].tolist() == pytest.approx([15, 1], abs=0.01)


@pytest.mark.parametrize("steps", [("min", "10min"), ("10min", "h"), ("h", "10min"), ("10min", "3h")])
@pytest.mark.parametrize("hour", [9, 15])
def test_a_change_of_interval_costs_no_day(steps, hour):
    change = pd.Timestamp("2024-03-02", tz="UTC") + pd.Timedelta(hours=hour)
    before, after = (log(step=step) for step in steps)
    days = days_of(pd.concat([before[before["time"] < change], after[after["time"] >= change]]))
    assert days[COVERAGE].tolist() == [1, 1, 1]
    assert days[W].tolist() == pytest.approx([15] * 3, abs=0.16 if steps[1] == "3h" else 0.05)


def test_every_other_hour_of_rain_missing_for_a_while_gives_no_sum():
    rows = log(days=2, step="h").assign(precipitation_mm=0.5).drop(index=[30, 32, 34])
    assert local_days(rows, "UTC")["precipitation_mm"].tolist() == pytest.approx([12, np.nan], nan_ok=True)


def test_four_readings_a_day_give_a_mean_but_no_extremes_and_two_give_neither():
    assert days_of(log(step="6h")).iloc[0].tolist() == pytest.approx([15, np.nan, 1], nan_ok=True)
    assert days_of(log(step="12h"))[W].isna().all()


def test_a_logged_extreme_comes_before_that_of_the_readings():
    rows = log(step="h").rename(columns={W: "air_temp_c"})
    days = local_days(rows.assign(air_temp_max_c=rows["air_temp_c"] + 1), "UTC")
    assert days[["air_temp_min_c", "air_temp_max_c"]].iloc[0].tolist() == [13.5, 17.5]


def test_probes_combine_by_their_median_even_on_clocks_of_their_own():
    probes = [log(mean=mean).assign(probe=str(mean)) for mean in (15, 15.1, 15.9)]
    probes[2]["time"] += pd.Timedelta(seconds=7)
    assert days_of(pd.concat(probes))[W].tolist() == pytest.approx([15.1] * 3)


def test_swapping_a_probe_at_noon_costs_no_day():
    rows = log().assign(probe=["old"] * 216 + ["new"] * 216)
    assert days_of(rows)[W].tolist() == pytest.approx([15] * 3)


def test_the_most_upstream_place_so_far_gives_the_days():
    below = log(days=4).assign(probe="below", position_m=400.0)
    above = log(days=2, start="2024-03-02", mean=12).assign(probe="above", position_m=0.0)
    assert days_of(pd.concat([below, above]))[W].tolist()[:3] == pytest.approx([15, 12, 12])
    assert len(days_of(pd.concat([below, above]))[W].dropna()) == 3


def test_stations_stay_apart():
    days = local_days(
        pd.concat([log(days=1, mean=m).assign(station=s) for s, m in (("a", 9), ("b", 20))]), "UTC"
    )
    assert dict(zip(days["station"], days[W], strict=True)) == pytest.approx({"a": 9, "b": 20})


def test_clock_times_need_a_zone():
    with pytest.raises(RivertempError, match="give the station a `timezone`"):
        local_days(log(), None)


def test_the_first_source_with_a_sound_value_wins_and_gaps_stay_empty():
    feeds = [
        Feed("own", Files.of([("a", dated("2024-03-01", water_temp_c=[10, np.nan, 99]))])),
        Feed(
            "agency",
            Files.of([("b", dated("2024-03-01", water_temp_c=[1, 2, 3, np.nan, 5], air_temp_c=[7] * 5))]),
        ),
    ]
    days = daily_table(flagged_readings(feeds, None)[0], None, ["own", "agency"])
    assert days[W].tolist() == pytest.approx([10, 2, 3, np.nan, 5], nan_ok=True)
    assert days["water_temp_c_source"].fillna("").tolist() == ["own", "agency", "agency", "", "agency"]
    assert set(days["air_temp_c_source"]) == {"agency"}


def test_dew_point_and_humidity_come_from_each_other():
    # Saturation pressures from the psychrometric tables: 12.28 hPa at 10 °C, 23.39 at 20 °C.
    rows = dated(
        "2024-03-01", air_temp_c=[20] * 3, dew_point_c=[10, np.nan, 5], humidity_pct=[np.nan, 52.5, 80]
    )
    days = daily_table(flagged_readings([Feed("own", Files.of([("a", rows)]))], None)[0], None, ["own"])
    assert days["humidity_pct"].tolist() == pytest.approx([52.5, 52.5, 80], abs=0.1)
    assert days["dew_point_c"].tolist() == pytest.approx([10, 10, 5], abs=0.05)
    assert days["dew_point_c_source"].tolist() == ["own", "derived from humidity_pct", "own"]


def troubled(random, zone):
    """Three probes and an air thermometer, with faults of every kind that favour the hours near midnight."""
    probes = []
    for name in "abc":
        rows = log(days=7, step=random.choice(["20min", "h"]), zone=zone, start="2024-03-07")
        values, per_day = rows[W].to_numpy(copy=True), len(rows) // 7
        for _ in range(6):
            start = random.integers(1, 7) * per_day + random.choice([-3, -2, -1, 0, 1, -per_day // 2])
            part = values[start : start + random.choice([1, 2, 3, per_day])]
            part[:] = [part + 5, part[0], 0, 85, np.nan, 15 + 4 * (part - 15), part - 19][random.integers(7)]
        added_upstream = name == "c" and random.random() < 0.5
        rows = rows.assign(water_temp_c=values, probe=name, position_m=0.0 if added_upstream else 50.0)
        probes.append(rows.iloc[5 * per_day * added_upstream :])
    air = log(days=7, step="h", swing=5, zone=zone, start="2024-03-07").rename(columns={W: "air_temp_c"})
    return pd.concat([*probes, air.assign(precipitation_mm=0.2)], ignore_index=True)


@given(st.integers(0, 2**32), st.integers(1, 6), st.sampled_from(["America/New_York", "Asia/Kathmandu"]))
def test_no_flag_or_daily_value_depends_on_a_later_day(seed, days, zone):
    rows = troubled(np.random.default_rng(seed), zone)
    cut = pd.Timestamp("2024-03-07") + pd.Timedelta(days=days)

    def known_before_the_cut(rows):
        readings, _ = flagged_readings([Feed("log", Files.of([("log.csv", rows)]))], zone)
        daily = daily_table(readings, zone, ["log"]).set_index("date").replace({COVERAGE: {0: np.nan}})
        return readings[readings["date"] < cut].reset_index(drop=True), daily[
            daily.index < cut
        ].stack().dropna()

    then, now = known_before_the_cut(rows[rows["time"] < cut.tz_localize(zone)]), known_before_the_cut(rows)
    pd.testing.assert_frame_equal(then[0], now[0], check_exact=True)
    assert then[1].to_dict() == now[1].to_dict()
