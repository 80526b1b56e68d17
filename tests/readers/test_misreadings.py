"""Values that look sound one by one: winter in °F, pressure under water, slipped cells, late stamps."""

import numpy as np
import pandas as pd
import pytest

from tests.files import blanks, read, refusal, stamps

DAYS = pd.date_range("2024-01-13", periods=30).strftime("%Y-%m-%d")


def daily(**columns):
    return pd.DataFrame({"date": DAYS, **columns}).to_csv(index=False)


@pytest.fixture
def river(shared):
    table = pd.read_csv(shared / "data/rivers/us9/hale-eddy.csv")
    return table[["date", "water_temp_c", "air_temp_c", "discharge_m3s"]].dropna().reset_index(drop=True)


def wandering(mean, spread, days, seed=0):
    steps = np.random.default_rng(seed).normal(size=days)
    return (mean + spread * pd.Series(steps).ewm(alpha=0.3).mean() * 2.4).round(1).to_numpy()


@pytest.mark.parametrize("heading", ["Air temp", "TMIN"])
def test_a_real_winter_in_fahrenheit_is_asked_about(river, heading):
    winter = river[river["date"].str[5:7] == "01"].head(31)
    in_f = winter[["date", "water_temp_c"]].assign(**{heading: winter["air_temp_c"] * 1.8 + 32})
    table = in_f.to_csv(index=False)
    assert "may be °F" in refusal(table) and blanks(table)["units"] == {heading: None}
    assert read(table, units={heading: "F"}).iloc[:, -1].tolist() == pytest.approx(list(winter["air_temp_c"]))


def test_no_real_month_in_celsius_is_asked_about(river):
    for start in range(0, 720, 30):
        month = river[start : start + 30]
        table = month.rename(columns={"air_temp_c": "air temp", "water_temp_c": "tw"}).to_csv(index=False)
        assert read(table)["air_temp_c"].tolist() == month["air_temp_c"].tolist()


@pytest.mark.parametrize(
    ("water", "air", "swing"),
    [(31.2, 28, 1), (32.2, 28, 1), (0, -29, 9), (4.7, 18, 3), (1.5, 16, 3), (9, 30, 2), (14, 34, 2)],
)
def test_tropical_arctic_glacial_and_dammed_rivers_are_read_as_celsius(water, air, swing):
    for seed in range(3):
        tw, ta = wandering(water, 0.6, 30, seed), wandering(air, swing, 30, seed + 9)
        frame = read(daily(tw=tw, ta=ta))
        assert (list(frame["water_temp_c"]), list(frame["air_temp_c"])) == (list(tw), list(ta))
        assert "'ta' states no unit, and is read as °C" in frame.attrs["notes"]
        assert list(read(daily(tw=tw))["water_temp_c"]) == list(tw)


def test_a_station_is_judged_by_its_own_water():
    sites = (("coast", 27, 30), ("peak", 0.2, -3))
    rows = "".join(f"{day},{site},{water},{air}\n" for day in DAYS for site, water, air in sites)
    assert set(read("date,station,tw,ta\n" + rows)["air_temp_c"]) == {-3, 30}


def test_water_in_fahrenheit_shows_by_its_floor_or_by_the_weather():
    frozen = np.maximum(32, wandering(31.5, 1, 30))
    assert "stays at 32" in refusal(daily(tw=frozen))
    assert "wintry" in refusal(daily(tw=35, air_temp_c=-2))
    assert "wintry" in refusal(daily(tw=35, ta=wandering(25, 9, 30)))
    assert list(read(daily(tw=frozen), columns={"tw": "water_temp_c"})["water_temp_c"]) == list(frozen)


@pytest.mark.parametrize(
    ("headings", "cells", "pressure"),
    [
        ("Pressure (PSI),Temperature (C),Depth (ft)", "15.1,5,1.2", None),
        ("Pressure[mbar],Temperature[°C]", "1062,5", None),
        ("Pressure (hPa),Water temp", "1062,5", None),
        ("Pressure (kPa),Water temp,Air temp", "106.2,5,2", None),
        ("Pressure (mbar),Water temp,Air temp,Level", "1062,5,2,0.5", None),
        ("Pressure (hPa),Baro pressure (kPa),Water temp,RH", "1062,101,5,80", 1010),
        ("Pressure (hPa),Water temp,Air temp", "1010,5,2", 1010),
        ("Pressure (hPa),Water temp,RH,Stage", "1010,5,80,0.5", 1010),
        ("Air pressure (kPa),Water temp", "101,5", 1010),
        ("pressure_hpa,Water temp", "1010,5", 1010),
    ],
)
def test_only_the_airs_pressure_is_read(headings, cells, pressure):
    row = read(f"time,{headings}\n2024-01-13T09:00Z,{cells}\n").iloc[0]
    assert (row["water_temp_c"], row.get("pressure_hpa")) == (5, pressure)


def test_the_user_settles_a_pressure():
    assert "under water" in refusal(daily(RH=80, Pressure=1095))
    assert read(daily(tw=5, Pressure=990), columns={"Pressure": "pressure_hpa"})["pressure_hpa"][0] == 990


def test_a_barologgers_temperature_is_not_taken_for_the_waters():
    log = "time,Barometric pressure (kPa),Temperature (C)\n2024-01-13T09:00Z,99,5\n"
    assert "of the air or of the water" in refusal(log)


@pytest.mark.parametrize("ending", ["", ",", ",ok"])
@pytest.mark.parametrize("lacking", [1, 2])
def test_a_row_that_lacks_a_middle_cell_is_refused_by_its_line(river, lacking, ending):
    header, *rows = river[200:300].to_csv(index=False).splitlines()
    rows[1] = ",".join(np.delete(rows[1].split(","), lacking))
    lines = [header + ",note" * bool(ending), *(row + ending for row in rows)]
    assert "line 3 has fewer cells" in refusal("\n".join(lines))


def test_rows_may_leave_out_the_empty_cells_at_their_end(river):
    river.loc[(river.index % 9 == 0) | river.index.isin(range(50, 150)), "discharge_m3s"] = np.nan
    river.loc[100:110, "air_temp_c"] = np.nan
    trimmed = "\n".join(line.rstrip(",") for line in river.to_csv(index=False).splitlines())
    assert blanks(trimmed) == {"short_rows": None}
    np.testing.assert_array_equal(read(trimmed, short_rows="trimmed").iloc[:, 1:], river.iloc[:, 1:])


@pytest.mark.parametrize("seed", range(20))
def test_a_row_that_lacks_a_cell_never_gives_air_as_water_however_alike_they_are(seed):
    random = np.random.default_rng(seed)
    lines = daily(tw=wandering(20, 1, 30, seed), ta=wandering(20, 1, 30, seed + 1)).splitlines()
    row = random.integers(1, 31)
    lines[row] = ",".join(np.delete(lines[row].split(","), random.integers(1, 3)))
    assert f"line {row + 1} has fewer cells" in refusal("\n".join(lines))
    frame = read("\n".join(lines), short_rows="skip")
    assert frame.index[frame["water_temp_c"].isna()].tolist() == [row - 1]
    assert f"in the middle: line {row + 1}" in str(frame.attrs["notes"])


def test_a_row_may_leave_out_a_remark_at_its_end():
    assert read("date,tw,ta,note\n2024-01-13,5,1,ice\n2024-01-14,6,2\n")["air_temp_c"].tolist() == [1, 2]


def test_a_probe_that_stops_does_not_cost_the_other_if_rows_are_trimmed():
    lines = [f"2024-01-13T09:{minute:02}Z,25.1" + ",25.2" * (minute < 28) for minute in range(30)]
    for options, counts in (({}, [28, 28]), ({"short_rows": "trimmed"}, [30, 28])):
        frame = read("\n".join(["time,temp1,temp2", *lines]), **options)
        assert frame.groupby("probe")["water_temp_c"].count().tolist() == counts


@pytest.mark.parametrize(
    ("ending", "last"), [("2", np.nan), ("2\n", 2), ("25", 25), ("25.6", 25.6), ("9", 9)]
)
@pytest.mark.parametrize("more", ["", ",ok"])
def test_a_log_cut_inside_its_last_number_loses_only_that(ending, last, more):
    lines = "".join(f"2024-01-13T09:0{minute}Z,25.4{more}\n" for minute in range(9))
    ending = ending.replace("\n", more + "\n")
    frame = read(f"time,tw{',note' * bool(more)}\n{lines}2024-01-13T09:09Z,{ending}")
    np.testing.assert_array_equal(frame["water_temp_c"], [25.4] * 9 + [last])


def test_a_slipped_line_of_a_log_costs_only_itself():
    lines = [f"2024-01-13T09:{minute:02}Z,12.5,25.1,3.3" for minute in range(30)]
    lines[9] = "2024-01-13T09:09Z,25.1,3.3"
    frame = read("\n".join(["time,tw,air_temp_c,vcc", *lines]))
    assert frame.iloc[9, 1:].dropna().to_dict() == {"fault": "unreadable"}
    assert frame["water_temp_c"].dropna().tolist() == [12.5] * 29


def capture(round_):
    times = pd.date_range("2024-01-13 23:40", periods=5, freq="10min")
    return "".join(
        round_.format(d=f"{t:%Y-%m-%d}", c=f"{t:%H:%M:%S}", t=i + 0.5) for i, t in enumerate(times)
    )


@pytest.mark.parametrize(
    "text",
    [
        capture("Temp: {t} C at {d} {c}\n"),
        capture("Temp: {t} C\n{d} {c}\n"),
        capture("Temp: {t} C\nDate: {d}\nTime: {c}\n"),
        capture("Date: {d}\nTemp: {t} C\nTime: {c}\n"),
        capture("Time: {c}\nTemp: {t} C\nDate: {d}\n"),
        "Started 2024-01-13 23:39:00\nDevices: 1\n" + capture("Temp: {t} C\nTime: {d} {c}\n"),
        capture("{d} {c}\n-----\nTemp: {t} C\n"),
        capture("{d} {c}\n\nTemp: {t} C\n"),
        capture("{d} {c}\nTemp: {t} C\n") + "2024-01-14 00:30:00\n",
        "--- Miniterm on /dev/ttyUSB0  9600,8,N,1 ---\nTemp: 9.5 C\n" + capture("{d} {c}\nTemp: {t} C\n"),
        "Temp: 9.5 C\n\n" + capture("{d} {c}\nTemp: {t} C\n\n"),
    ],
)
def test_a_captured_reading_gets_its_own_stamp_above_or_below_it(text):
    frame = read(text, timezone="UTC")
    assert frame["water_temp_c"].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert stamps(frame)[1:3] == ["2024-01-13 23:50", "2024-01-14 00:00"]


def test_stamps_that_follow_their_readings_are_noted():
    for round_, noted in (("Temp: {t} C\n{d} {c}\n", True), ("{d} {c}\nTemp: {t} C\n", False)):
        assert ("taken to follow" in str(read(capture(round_), timezone="UTC").attrs["notes"])) == noted


@pytest.mark.parametrize(
    "text",
    [
        "Logger ready\n" + capture("Temp: {t} C\n{d} {c}\n") + "Temp: 9.5 C\n",
        "2024-01-13 23:30:00\n-----\n" + capture("Temp: {t} C\n{d} {c}\n-----\n"),
    ],
)
def test_a_capture_that_could_be_cut_at_either_end_is_refused(text):
    assert "whichever belongs to an incomplete set" in refusal(text, timezone="UTC")


@pytest.mark.parametrize("short", ["2024-01-15,7", "a,2024-01-15,,30"])
def test_a_row_that_lacks_a_label_or_a_remark_is_refused_too(short):
    table = "station,date,tw,note,Q (cms)\na,2024-01-13,5,ice,31\na,2024-01-14,6,wet,32\n"
    assert "line 4 has fewer cells" in refusal(table + short)
    assert len(read(table + "Mean,5.5")) == 2


def test_a_date_printed_once_a_day_heads_that_day():
    times = pd.date_range("2024-01-13 22:00", periods=60, freq="h")
    text = "".join(f"{t:%Y-%m-%d}\n" * (t.hour == 0) + f"Temp: 5.5 C\n{t:%H:%M:%S}\n" for t in times)
    assert stamps(read(text, timezone="UTC")) == [f"{time:%Y-%m-%d %H:%M}" for time in times[2:]]
