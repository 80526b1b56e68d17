import pandas as pd
import pytest

from rivertemp_pipeline.cleaning.days import daily_table, local_days
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from tests.logs import log
from tests.studies import river

W = "water_temp_c"


def flagged(rows, zone, received):
    return flagged_readings([Feed("own", Files.of([("a.csv", rows)]), received={"a.csv": received})], zone)[0]


@pytest.mark.parametrize(
    ("zone", "received", "last"),
    [
        ("America/Denver", "2024-03-05T02:00:00+00:00", "2024-03-04"),
        ("Pacific/Auckland", "2024-03-04T20:00:00+00:00", "2024-03-05"),
        (None, "2024-03-04T20:00:00+00:00", "2024-03-05"),
    ],
)
def test_days_that_had_not_begun_when_the_file_was_given_fail(zone, received, last):
    readings = flagged(river(9, start="2024-03-01"), zone, received)
    assert set(readings["reason"].dropna()) == {"dated in the future"}
    assert daily_table(readings, zone, ["own"])["date"].max() == pd.Timestamp(last)


def test_a_loggers_clock_may_be_a_day_fast():
    readings = flagged(log(step="h"), "UTC", "2024-03-02T12:00:00+00:00")
    assert readings.loc[readings["flag"] == 1, "time"].max() == pd.Timestamp("2024-03-03T12:00Z")


def test_a_row_from_the_future_gives_way_to_the_true_one_when_it_comes():
    early, late = river(10, start="2024-03-01"), river(10, start="2024-03-11")
    early.loc[4, "date"] = pd.Timestamp("2024-03-15")
    received = {"early": "2024-03-11T00:00:00+00:00", "late": "2024-03-21T00:00:00+00:00"}
    readings, _ = flagged_readings(
        [Feed("own", Files.of([("early", early), ("late", late)]), received=received)], "UTC"
    )
    assert daily_table(readings, "UTC", ["own"])[W][10:].tolist() == late[W].tolist()


@pytest.mark.parametrize(
    ("year", "reason"),
    [
        (1919, "isolated date"),
        (2009, "isolated date"),
        (2021, "isolated date"),
        (2091, "dated in the future"),
    ],
)
def test_a_mistyped_year_does_not_stretch_the_record(year, reason):
    rows = river(100)
    rows.loc[50, "date"] = rows["date"][50].replace(year=year)
    days = local_days(rows, None)
    assert len(days) == 100
    assert days[W].count() == 99
    assert f"1 {reason} (first {rows[W][50]:g} on {year}-02-20)" in days.attrs["notes"][-1]


def test_an_outlook_keeps_its_coming_days_and_a_record_of_the_water_does_not():
    rows = river(7, start=pd.Timestamp.now().date() + pd.Timedelta(days=3))
    assert local_days(rows.drop(columns=W), None)["air_temp_c"].count() == 7
    assert not local_days(rows, None)[W].count()


def test_records_years_apart_are_both_kept():
    assert local_days(pd.concat([river(2, start="2009-01-01"), river(100)]), None)[W].count() == 102
