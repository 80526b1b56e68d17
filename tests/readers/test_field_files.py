"""The layouts of field instruments and agencies, and the neighbours of each."""

import numpy as np
import pandas as pd
import pytest

from tests.files import blanks, read, refusal, stamps


def hourly(start, periods, zone="UTC", step="h"):
    return pd.date_range(start, periods=periods, freq=step, tz="UTC", unit="us").tz_convert(zone)


@pytest.mark.parametrize("step", ["15min", "h"])
@pytest.mark.parametrize(("start", "offset"), [("2021-03-13 12:00", "-0800"), ("2021-11-06 13:00", "-0700")])
def test_stamps_that_follow_daylight_saving_under_a_fixed_offset(start, offset, step):
    times = hourly(start, 120, "America/Vancouver", step)
    log = f'"Date Time, GMT {offset}",tw\n' + "".join(f"{t:%F %T},{t.hour / 9:.2f}\n" for t in times)
    assert list(read(log, timezone="America/Vancouver")["time"]) == list(times)
    assert blanks(log) == {"clock": None}
    assert list(read(log, clock="America/Vancouver")["time"]) == list(times)


@pytest.mark.parametrize("start", ["2021-03-13", "2021-11-06"])
def test_a_clock_that_keeps_its_offset_is_believed(start):
    times = hourly(start, 72, "Etc/GMT+8").delete(60)
    log = '"Date Time, GMT-08:00",tw\n' + "".join(f"{time:%F %T},5\n" for time in times)
    assert list(read(log, timezone="America/Vancouver")["time"]) == list(times)


@pytest.mark.parametrize(
    ("written", "misread"), [("%m/%d/%y", "ymd"), ("%d/%m/%Y", "mdy"), ("%m/%d/%Y", "dmy")]
)
def test_dates_that_a_spreadsheet_half_converted_are_turned_back(written, misread):
    def saved(time):
        parts = dict(zip(misread, map(int, f"{time:{written}}".split("/")), strict=True))
        is_date = parts["m"] <= 12
        day = (
            f"{parts['y'] % 2000 + 2000}-{parts['m']:02}-{parts['d']:02}" if is_date else f"{time:{written}}"
        )
        return f"{day} {time:%H:%M},5\n"

    times = hourly("2021-09-25", 100, step="6h")
    assert list(read("time,tw\n" + "".join(map(saved, times)), timezone="UTC")["time"]) == list(times)


def test_a_heading_gives_the_order_of_its_dates():
    assert stamps(read("Date (MM/DD/YYYY),tw\n01/02/2024,5\n")) == ["2024-01-02 00:00"]
    assert stamps(read("Datum,tw\nTT.MM.JJJJ,°C\n01.02.2024,5\n")) == ["2024-02-01 00:00"]


def test_an_unknown_word_for_the_afternoon_is_not_passed_over():
    assert "not in a known date format" in refusal(
        "time,tw\n2024-01-13 08:00 sore,5\n2024-01-13 09:00 sore,5\n", timezone="UTC"
    )


def test_a_campbell_table_without_its_header_block_still_ends_its_days():
    rows = "".join(f"2021-06-{day} 00:00:00,{day},5\n" for day in (17, 18))
    assert stamps(read("TIMESTAMP,RECORD,AirTC_Avg\n" + rows))[0] == "2021-06-16 00:00"
    assert blanks("TIMESTAMP,n,AirTC_Avg\n" + rows) == {"stamp_type": None}


@pytest.mark.parametrize("others", ["Snow depth,Gust", "Soil moisture,n"])
def test_a_temperature_on_land_is_not_the_waters(others):
    assert blanks(f"time,Temp,{others}\n2024-01-13T09:00Z,5,1,1\n") == {"columns": {"Temp": None}}


def test_a_river_may_swing_by_eight_degrees_a_day_and_the_air_by_more():
    def log(swing):
        times = hourly("2021-07-13", 96)
        return "time,Temp\n" + "".join(
            f"{t:%FT%TZ},{15 + swing / 2 * np.sin(t.hour / 3.82):.2f}\n" for t in times
        )

    assert "air_temp_c" in str(read(log(8)).attrs["notes"])
    assert "swings by 15" in refusal(log(16))


def test_daymets_radiation_is_spread_over_the_whole_day(shared):
    frame = read((shared / "failing/daymet_float_years.csv").read_bytes())
    assert frame["shortwave_wm2"][0] == pytest.approx(250.5 * 34560 / 86400)
    camels = "46.8\nYear Mnth Day Hr\tdayl(s)\tsrad(W/m2)\ttmax(C)\n" + "".join(
        f"1980 01 0{day} 12\t43200.00\t200.00\t-6.54\n" for day in (1, 2, 3)
    )
    assert read(camels).iloc[2].tolist() == [pd.Timestamp("1980-01-03"), -6.54, 100]


def test_a_barologger_is_asked_about(shared):
    for name, unit in (("solinst.lev", b"=m"), ("solinst.xle", b">m")):
        content = (shared / "failing" / name).read_bytes().replace(unit, unit[:1] + b"kPa")
        assert "of the air or of the water" in refusal(content, timezone="UTC")


@pytest.mark.parametrize("first", ["01/02/2023", "2/1/2023", "2023-02-01"])
def test_hidroweb_gives_each_day_its_best_value(first):
    days = [f"Chuva{day:02}" for day in range(1, 32)]
    header = ["EstacaoCodigo", "NivelConsistencia", "Data", *days, *(f"{day}Status" for day in days)]
    raw = ["7", "1", first, *['"1,5"'] * 31, *"1" * 31]
    checked = ["7", "2", first, "2", "", "9", *[""] * 28, *"103", *"0" * 28]
    frame = read("\n".join(map(";".join, (header, checked, raw))))
    assert stamps(frame)[-1] == "2023-02-28 00:00"
    np.testing.assert_array_equal(frame["precipitation_mm"], [2, 1.5, np.nan, *[1.5] * 25])


def test_a_long_table_takes_the_unit_of_its_value_and_may_have_two():
    header = "ActivityStartDate,Depth/UnitCode,CharacteristicName,ResultMeasureValue,Result/UnitCode\n"
    table = header + "2021-05-14,m,Flow,2,m3/sec\n2021-05-15,m,Flow,1000,L/s\n2021-05-15,m,Colour,brown,\n"
    columns = dict.fromkeys(blanks(table)["columns"], "discharge_m3s")
    assert read(table, columns=columns)["discharge_m3s"].tolist() == [2, 1]


def test_a_later_table_that_is_not_read_is_reported():
    frame = read("date,tw\n2024-01-13,5\n\nVisits\ndate,who\n2024-01-14,7\n")
    assert len(frame) == 1
    assert "line 4" in frame.attrs["notes"][0] and "the table at line 5" in frame.attrs["notes"][1]


def test_a_whole_arctic_record_of_the_air_in_fahrenheit_is_asked_about(shared):
    for file in sorted((shared / "data/rivers/alaska2").glob("*.csv")):
        if "air_temp_c" in (table := pd.read_csv(file)):
            in_f = table[["date"]].assign(air_temp=table["air_temp_c"] * 1.8 + 32).to_csv(index=False)
            assert blanks(in_f)["units"] == {"air_temp": None}


@pytest.mark.parametrize(
    "text",
    [
        "#YY MM DD hh mm WDIR WTMP DEWP\n#yr mo dy hr mn degT degC degC\n2021 06 14 09 50 300 10 999.0\n",
        "Time Offset = -06:00:00\n\nDate Time,Temperature (°C) (123456)\n2021-06-14 03:50:00,10\n",
        "Zeitbezug:;MEZ\nDatum;Wassertemperatur [°C]\n2021-06-14 10:50;10\n",
        "startDateTime,surfWaterTempMean,waterTempVariance,waterTempNumPts\n2021-06-14T09:50Z,10,1,30\n",
        "TIMESTAMP,WaterT_Avg,WaterT_TMx\n2021-06-14 18:50:00,10,2021-06-14 18:42:00\n",
    ],
)
def test_other_instruments_give_their_water_and_their_clock(text):
    frame = read(text, timezone="Asia/Tokyo").dropna(axis=1)
    assert frame.to_numpy().tolist() == [[pd.Timestamp("2021-06-14 09:50Z"), 10]]


def test_a_plain_value_takes_the_unit_column_wherever_it_stands():
    frame = read("Date/Time,Unit,Value\n2021-06-14T09:50Z,F,32\n", columns={"Value": "water_temp_c"})
    assert frame["water_temp_c"].tolist() == [0]


def test_a_day_366_of_a_common_year_is_not_the_next_new_year():
    assert "line 3" in refusal("year,doy,tw\n2023,365,1\n2023,366,2\n")


@pytest.mark.parametrize(
    ("above", "variable", "expected"),
    [
        ("# Value units: ft^3/s", "discharge_m3s", 35 * 0.3048**3),
        ("#Unit Symbol,Ml/d", "discharge_m3s", 35 / 86.4),
        ("#ts_unitsymbol,l/s", "discharge_m3s", 0.035),
        ("LEVEL\nUNIT: ft\nTEMPERATURE\nUNIT: °F", "water_temp_c", 5 / 3),
        ("Hydrologic unit: 17090003", "discharge_m3s", 35),
    ],
)
def test_a_unit_above_the_header_counts_for_a_mapped_column(above, variable, expected):
    frame = read(f"{above}\nTimestamp,Value\n2021-01-13,35\n", columns={"Value": variable})
    assert frame[variable].tolist() == pytest.approx([expected])


@pytest.mark.parametrize(
    ("header", "variable"),
    [
        ("date,Runoff (mm/d)", "discharge_m3s"),
        ("date,Release\n,ac-ft/day", "discharge_m3s"),
        ("Units: gpm\ndate,Release", "discharge_m3s"),
        ("Daily mean water temperature (°F)\ndate,Upper", "water_temp_c"),
    ],
)
def test_mapping_a_column_does_not_overrule_another_unit_in_the_file(header, variable):
    assert blanks(f"{header}\n2021-01-13,33\n", columns={"column 2": variable})["units"]


def test_a_unit_system_that_the_values_contradict_is_asked_about():
    assert blanks("date,water temp,flow\n2021-01-13,5,100\n", unit_system="us") == {
        "units": {"water temp": None}
    }
    tenths = 'STATION,DATE,PRCP,TMAX,TMAX_ATTRIBUTES,TMIN\nUS1,2021-01-13,25,122,",,7,",-11\n'
    assert blanks(tenths, unit_system="metric") == {"units": {"TMAX": None}}
    frame = read(tenths, unit_system="metric", units={"TMAX": "0.1C"})
    assert frame.iloc[0, 2:].tolist() == [-1.1, 12.2, 2.5]


def test_an_unquoted_decimal_comma_never_costs_a_mapped_column_its_decimals():
    assert "more cells" in refusal("Data,Leitura\n2021-06-15,12,5\n", columns={"Leitura": "water_temp_c"})
    ibutton = "Date/Time,Unit,Value\n2021-06-15 10:00,C,-0,5\n2021-06-15 11:00,C,13\n"
    frame = read(ibutton, columns={"Value": "water_temp_c"}, timezone="UTC")
    assert frame["water_temp_c"].tolist() == [-0.5, 13]


def test_a_header_that_comes_again_brings_its_own_row_of_units():
    parts = ((13, "°C", 2), (14, "°F", 32), (15, "°C", 3))
    text = "".join(f"Date,Water temp\n,{unit}\n2021-01-{day},{value}\n" for day, unit, value in parts)
    assert read(text)["water_temp_c"].tolist() == [2, 0, 3]


@pytest.mark.parametrize(
    "text",
    [
        "Date/Time (LST),tw\n2021-07-14 04:00,10\n",
        "# UTC offset: (UTC-06:00)\ntime,tw\n2021-07-14 04:00,10\n",
        "Time Zone: Pacific Daylight Time\ntime,tw\n2021-07-14 03:00,10\n",
        "time,time zone,tw\n2021-07-14 04:00,CST,10\n",
        "LocalDateTime,UTCOffset,tw\n2021-07-14 03:00,-7.0,10\n",
        "LocalDateTime,UTC offset,tw\n2021-07-14 15:30,5.5,10\n",
        "LocalDateTime,UTC offset,DateTimeUTC,tw\n2021-07-14 03:00,-7,2021-07-14 10:00,10\n",
    ],
)
def test_the_zone_that_a_file_states_comes_before_the_stations(text):
    assert stamps(read(text, timezone="America/Chicago")) == ["2021-07-14 10:00"]


def test_a_weather_stations_air_is_not_water_because_its_site_is_a_creek():
    sensors = ("Water Temperature (S-TMB 1:2-1), *C", "Temperature (S-THB 1:3-1), *C", "RH (S-THB 1:3-2), %")
    header = ",".join(f'"{sensor}, Mill Creek"' for sensor in sensors)
    frame = read(f"Date,{header}\n06/15/21 10:00:00 -0700,12,22,50\n", day_first=False)
    assert frame.iloc[0, 1:].to_dict() == {"water_temp_c": 12, "air_temp_c": 22, "humidity_pct": 50}


def test_a_campbell_day_written_just_after_midnight_is_the_day_before():
    rows = "".join(f"2021-06-{day} 00:01:00,{day},5\n" for day in (17, 18, 19))
    assert stamps(read("TIMESTAMP,RECORD,AirTC_Avg\n" + rows))[0] == "2021-06-16 00:00"


def test_a_trace_of_rain_is_none_and_a_rejected_result_is_missing():
    assert read("date,Rain (in)\n2021-01-13,T\n2021-01-14,1\n")["precipitation_mm"].tolist() == [0, 25.4]
    header = "date,CharacteristicName,ResultMeasureValue,ResultStatusIdentifier\n"
    frame = read(header + "2021-05-14,Water temp,9,Final\n2021-05-15,Water temp,19,Rejected\n")
    assert frame["water_temp_c"].dropna().tolist() == [9]
