"""Values that are not those of their own row: running totals, weekly means, and another station's."""

import numpy as np
import pandas as pd
import pytest

from tests.files import blanks, read, refusal

RAIN = "precipitation_mm"


def showers(count, seed=0):
    random = np.random.default_rng(seed)
    return (random.exponential(5, count) * (random.random(count) < 0.4)).round(1)


def table(values, heading="Rain (mm)", freq="D"):
    dates = pd.date_range("2024-01-01", periods=len(values), freq=freq)
    return pd.DataFrame({"date": dates, heading: np.round(values, 1)}).to_csv(index=False)


@pytest.mark.parametrize(("freq", "reset"), [("D", 999), ("D", 30), ("h", 24)])
def test_a_running_total_is_asked_about_and_then_gives_the_rain_that_fell(freq, reset):
    rain = showers(120) * (np.arange(120) % reset > 0)
    text = table(pd.Series(rain).groupby(np.arange(120) // reset).cumsum(), freq=freq)
    assert blanks(text, timezone="UTC", columns={"Rain (mm)": RAIN}) == {"running_total": {"Rain (mm)": None}}
    found = read(text, timezone="UTC", running_total={"Rain (mm)": True})[RAIN]
    assert np.isnan(found[0]) and list(found[1:]) == pytest.approx(rain[1:])
    assert read(text, timezone="UTC", running_total={RAIN: False})[RAIN].sum() > 3 * rain.sum()


def test_a_total_is_taken_by_station_and_time_and_not_across_a_gap():
    rows = [
        "a,03,12",
        "a,01,10",
        "a,02,12.5",
        "a,04,13",
        "a,04,13",
        "a,08,20",
        "a,09,1",
        "b,01,50",
        "b,02,53",
    ]
    text = "station,date,Cumulative rain (mm)\n" + "\n".join(row.replace(",", ",2024-01-", 1) for row in rows)
    assert "running total" in refusal(text)
    found = read(text, running_total={RAIN: True})[RAIN]
    assert list(found.fillna(-1)) == [-1, 2.5, 0, 0.5, -1, 1, -1, 3]


def test_rain_of_each_day_is_not_taken_for_a_total():
    for seed in range(20):
        assert list(read(table(rain := showers(30, seed)))[RAIN]) == list(rain)


@pytest.mark.parametrize(
    ("heading", "freq", "values"),
    [
        ("Rain (mm)", "h", np.maximum(np.arange(24) - 12, 0) * 0.4),
        ("Evaporation (mm)", "h", np.arange(13) * 0.1),
        ("Evaporation (mm)", "D", 3.5 - 3 * np.cos(np.arange(180) / 58)),
    ],
    ids=["a storm that gathers", "a morning", "a spring"],
)
def test_amounts_that_rise_are_read_as_they_are_and_their_total_is_asked_about(heading, freq, values):
    found = read(table(values, heading, freq), timezone="UTC")
    assert list(found.iloc[:, -1]) == list(values.round(1))
    total = table(np.tile(values, 5).cumsum(), heading, freq)
    assert "running total" in refusal(total, timezone="UTC")


WARMING = 5 + np.arange(12) * 0.7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(WARMING, "water_temp_c", "7D"), "has a value only every 7 days"),
        (table(WARMING, "discharge_m3s", "SMS"), "has a value only every 14 days"),
        (table(WARMING.repeat(7), "water_temp_c"), "changes only every 7 days"),
        (table(np.kron(WARMING, [1, *[np.nan] * 29]), "air_temp_c"), "has a value only every 30 days"),
    ],
)
def test_values_of_whole_weeks_or_months_are_asked_about(text, message):
    assert message in refusal(text) and blanks(text) == {"stamp_type": None}
    assert read(text, stamp_type="day").iloc[0, 1] == 5


def test_occasional_samples_and_a_dams_weekly_flows_are_read():
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 6, 15, 27, 34, 50], "D")
    assert len(read(pd.DataFrame({"date": dates, "water_temp_c": WARMING[:6]}).to_csv(index=False))) == 6
    assert len(read(table(WARMING.repeat(7), "discharge_m3s"))) == 84


@pytest.mark.parametrize("words", ["weekly mean", "30-day average", "smoothed", "estimated", "gap-filled"])
def test_a_temperature_whose_heading_says_that_it_is_derived_is_asked_about(words):
    text = table(WARMING, heading := f"Water temp {words} (°C)")
    assert blanks(text) == {"columns": {heading: None}}
    assert len(read(text, columns={heading: "water_temp_c"})) == 12
    both = f"date,{heading},Water temp (°C)\n2024-01-01,5,6\n"
    assert list(read(both)["water_temp_c"]) == [6]


@pytest.mark.parametrize("line", ["Station: {}", "# Site name = {}", "Station ID:,{}", ",Gauge: {}"])
@pytest.mark.parametrize("header", ["date,water_temp_c\n", "Date,Tw (C)\n", ""])
@pytest.mark.parametrize("names", [("Upper", "Weir Pool"), ("0142", "0143")])
def test_lines_that_name_stations_part_their_rows(line, header, names):
    text = (
        f"{line.format(names[0])}\ndate,water_temp_c\n2024-01-01,5\n2024-01-02,6\n\n"
        f"{line.format(names[1])}\n{header}2024-01-03,15\n2024-01-04,16\n"
        f"{line.format(names[0] + ' (continued)')}\n{header}2024-01-04,7\n"
    )
    found = read(text).groupby("station")["water_temp_c"].agg(list)
    assert found.to_dict() == {names[0]: [5, 6, 7], names[1]: [15, 16]}
    assert list(read(text, station=names[1])["water_temp_c"]) == [15, 16]


@pytest.mark.parametrize(
    "rows", [("date", "2024-01-01", "2024-01-02"), ("date,time", "2024-01-01,10:00", "2024-01-01,11:00")]
)
@pytest.mark.parametrize("remark", ["River: frozen over", "River: Aare (0142)"])
def test_a_remark_that_looks_like_a_stations_line_costs_no_rows(rows, remark):
    start = f"River: Aare\n{rows[0]},water_temp_c\n{rows[1]},5\n{remark}\n"
    text = f"{start}{rows[2]},6\n"
    assert "line 4" in (message := refusal(text, timezone="UTC")) and "only a remark" in message
    assert list(read(text, timezone="UTC", layout="rows")["water_temp_c"]) == [5, 6]
    assert list(read(start, timezone="UTC")["water_temp_c"]) == [5]


def test_one_station_named_above_each_month_is_one_record():
    text = "".join(f"Station: Upper  Month: {x}\ndate,water_temp_c\n2024-0{x}-0{x},5\n" for x in (1, 2))
    assert list(read(text)) == ["date", "water_temp_c"] and len(read(text)) == 2


def test_tables_under_different_titles_are_not_joined_unasked():
    def under(*titles):
        return "".join(f"{x}\n\ndate,water_temp_c\n2024-01-1{i},5\n\n" for i, x in enumerate(titles))

    assert "different titles, 'Upper', 'Lower'" in refusal(under("Upper", "Lower"))
    assert refusal(under("Marsh Creek", "Juniper Creek")) and refusal(under("Site 1", "Site 2"))
    assert len(read(under("Upper", "Lower"), layout="rows")) == 2
    assert len(read(under("Upper in May 2023", "Upper in June 2024"))) == 2
    assert len(read(under("# exported on 2024-02-01T10:22:03", "# exported on 2024-03-01T09:05:11"))) == 2
    assert len(read(under("Printed 01/02/24 9:05 AM", "Printed 01/03/24 4:10 PM"))) == 2
    assert len(read(under("WY2023", "WY2024"))) == 2
