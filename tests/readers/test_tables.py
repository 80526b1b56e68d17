import datetime as dt

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.readers.errors import UnrecognisedError
from tests.files import blanks, read, refusal, stamps, workbook


@pytest.mark.parametrize(
    ("heading", "cell", "variable", "value"),
    [
        ("Mean daily water temperature", "12", "water_temp_c", 12),
        ("Água (°C)", "12", "water_temp_c", 12),
        ("Water temp (0.1 °C)", "125", "water_temp_c", 12.5),
        ("max_watertemp_c", "12", "water_temp_max_c", 12),
        ("MinAirTemp (C)", "12", "air_temp_min_c", 12),
        ("WaterTempF", "50", "water_temp_c", 10),
        ("Water temperature at 2 m", "12", "water_temp_c", 12),
        ("Dry Creek temp", "12", "water_temp_c", 12),
        ("Water temp", "50 °F", "water_temp_c", 10),
        ("Max water temp (°C)", "12", "water_temp_max_c", 12),
        ("Temperatura mínima do ar", "12", "air_temp_min_c", 12),
        ("temperature_2m_mean (°C)", "12", "air_temp_c", 12),
        ("t2m (K)", "283.15", "air_temp_c", 10),
        ("Tmax", "12", "air_temp_max_c", 12),
        ("Temperatura del aire", "12", "air_temp_c", 12),
        ("Température de l'eau", "12", "water_temp_c", 12),
        ("Lufttemperatur [°C]", "12", "air_temp_c", 12),
        ("Temperatura do ponto de orvalho", "12", "dew_point_c", 12),
        ("Umidade relativa do ar (%)", "80", "humidity_pct", 80),
        ("Discharge, cubic feet per second", "1000", "discharge_m3s", 28.316846592),
        ("streamflow_cfs", "1000", "discharge_m3s", 28.316846592),
        ("X_00060_00003", "1000", "discharge_m3s", 28.316846592),
        ("wind_speed_kmh", "36", "wind_speed_ms", 10),
        ("Wind (mph)", "10", "wind_speed_ms", 4.4704),
        ("Rain (in)", "2", "precipitation_mm", 50.8),
        ("Evaporação (mm/dia)", "2", "evaporation_mm", 2),
        ("Solar radiation (MJ/m²)", "8.64", "shortwave_wm2", 100),
    ],
)
def test_usual_headings_and_units_are_known(heading, cell, variable, value):
    frame = read(f"date;{heading}\n2024-01-13;{cell}\n")
    assert frame.drop(columns="date").to_dict("list") == {variable: [pytest.approx(value)]}


@pytest.mark.parametrize(
    "heading",
    ["Soil temp (°C)", "water_temp_flag", "CPU temperature", "Predicted water temp", "Wind direction"],
)
def test_columns_that_only_resemble_a_variable_are_left_and_noted(heading):
    frame = read(f"date,air_temp_c,{heading}\n2024-01-13,5,12\n")
    assert list(frame) == ["date", "air_temp_c"]
    assert heading in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("time", "2024-01-13T09:30:00-03:00"),
        ("time", "2024-01-13 12:30 UTC"),
        ("time", "13/01/2024 09h30"),
        ("time", "13/01/2024 9h30min0s"),
        ("time", "09:30:00 13.01.2024"),
        ("time", "13 de janeiro de 2024 09:30"),
        ("time", "Sat Jan 13 09:30:00 2024"),
        ("time", "2024/1/13 (Saturday) 9:30:0"),
        ("time", "1/13/2024 9:30:00 a. m."),
        ("time", "202401130930"),
        ("time", "20240113T093000"),
        ("time", "45304.3958333"),
        ("unixtime", "1705149000"),
        ("epoch", "1705149000000"),
        ("time", "2024-01-13,09:30"),
        ("", "2024-01-13 09:30"),
        ("date,time", "2024-01-13 00:00:00,09:30"),
        ("date,hora", "2024-01-13,930"),
        ("date,time (UTC)", "2024-01-13,12:30"),
        ("datetime,tz", "2024-01-13 07:30,EST"),
        ("Date-Time (ADT)", "2024-01-13 09:30"),
        ("Zeit (MEZ)", "13.01.2024 13:30"),
        ("time", "2024-01-13 14:30 MESZ"),
        ("time", "2024/1/13 上午9:30:00"),
        ("Date (YY/MM/DD),time", "24/01/13,09:30"),
        ("local time,time_utc", "2024-01-13 01:00,2024-01-13 12:30"),
        ("ano,mês,dia,hora", "2024,1,13,09:30"),
        ("year,month,day,hour,min", "24,1,13,9,30"),
        ("year,doy,hour", "2024,13,0930"),
    ],
)
def test_usual_spellings_of_a_time_are_known(headings, cells):
    frame = read(f"{headings},water_temp_c\n{cells},5\n", timezone="America/Bahia")
    assert stamps(frame) == ["2024-01-13 12:30"]


def test_day_or_month_first_is_asked_and_then_obeyed():
    table = "date,water_temp_c\n01/02/2024,5\n02/02/2024,6\n03/02/2024,7\n04/03/2024,7\n"
    assert "line 2: '01/02/2024'" in refusal(table) and "day_first" in refusal(table)
    assert stamps(read(table, day_first=True))[0] == "2024-02-01 00:00"
    assert stamps(read(table, day_first=False))[0] == "2024-01-02 00:00"


def test_two_digit_years_may_come_first():
    table = "date,water_temp_c\n" + "".join(f"17/07/{day},5\n" for day in range(20, 28))
    assert stamps(read(table))[0] == "2017-07-20 00:00"


@pytest.mark.parametrize("cell", ["2024-02-30", "0224-01-14", "31/31/2024", "yesterday", ""])
def test_a_value_with_a_bad_date_is_refused_by_its_line(cell):
    assert "line 4" in refusal(f"date,water_temp_c\n2024-01-13,5\n\n{cell},6\n2024-01-15,7\n")


def test_totals_remarks_and_a_repeated_header_are_passed_over():
    frame = read(
        "date,water_temp_c\n2024-01-13,5\n# 2024-01-14,9\nDate,water_temp_c\n2024-01-15,7\nMean,6\nby Ana\n"
    )
    assert frame["water_temp_c"].tolist() == [5, 7]


def test_a_second_table_is_read_under_its_own_headings():
    frame = read("date,water_temp_c,air_temp_c\n2024-01-13,5,1\ndate,air_temp_c,tw\n2024-01-14,2,6\n")
    assert frame.iloc[:, 1:].to_numpy().tolist() == [[5, 1], [6, 2]]


def test_clock_times_need_a_zone_but_midnights_are_days():
    assert "timezone" in refusal("time,water_temp_c\n2024-01-13 09:00,5\n2024-01-13 10:00,6\n")
    frame = read("time,water_temp_c\n2024-01-13 00:00:00,5\n2024-01-14 00:00:00,6\n")
    assert frame["date"].dt.day.tolist() == [13, 14]


def test_local_midnight_written_in_utc_keeps_its_day():
    table = "time,water_temp_c\n" + "".join(f"2024-01-{day}T23:00:00Z,5\n" for day in (12, 13, 14))
    assert read(table, timezone="Europe/Zurich")["date"].dt.day.tolist() == [13, 14, 15]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("zone", "start"), [("America/New_York", "2023-11-05"), ("America/Sao_Paulo", "2018-02-17")]
)
def test_the_hour_that_repeats_when_clocks_go_back_is_kept_twice(zone, start, step):
    times = pd.date_range(start, periods=144, freq="20min", tz="UTC", unit="us")
    rows = [f"{time:%Y-%m-%d %H:%M},{row / 10}\n" for row, time in enumerate(times.tz_convert(zone))]
    frame = read("time,air_temp_c\n" + "".join(rows[::step]), timezone=zone)
    assert frame["time"].tolist() == times.tolist()
    assert frame["air_temp_c"].is_monotonic_increasing


def test_a_clock_that_ignores_daylight_saving_is_told_its_fixed_zone():
    table = "time,water_temp_c\n2024-03-10 01:30,5\n2024-03-10 02:30,6\n"
    message = refusal(table, timezone="America/New_York")
    assert "line 3" in message and "Etc/GMT+5" in message


@pytest.mark.parametrize(
    "dates",
    [("2024-01-01", "2024-02-01", "2024-03-01"), ("2024-01-31", "2024-02-29", "2024-03-31"), ("2024-01",)],
)
def test_monthly_values_are_refused(dates):
    assert "daily or finer" in refusal("date,water_temp_c\n" + "".join(f"{date},5\n" for date in dates))


def test_fahrenheit_without_its_unit_is_asked_about():
    table = "date,water temp\n2024-01-13,51\n2024-01-14,50\n"
    assert "units" in refusal(table) and "may be °F" in refusal(table)
    for key in ("Water Temp", "water_temp_c"):
        assert read(table, units={key: "°F"})["water_temp_c"][1] == 10


def test_an_unknown_unit_is_refused():
    assert "acre-ft/d" in refusal("date,Discharge (acre-ft/d)\n2024-01-13,5\n")
    assert "furlongs" in refusal("date,flow\n2024-01-13,5\n", units={"flow": "furlongs"})
    assert "0.1 °F" in refusal("date,Water temp (0.1 °F)\n2024-01-13,35\n")


@pytest.mark.parametrize("headings", ["Temperatura,Chuva", "temp_max,air_temp_c", "Temp (°C),flow"])
def test_a_daily_temperature_that_does_not_say_of_what_is_asked_about(headings):
    assert "of the air or of the water" in refusal(f"date,{headings}\n2024-01-13,25,3\n")


def test_two_daily_columns_for_one_variable_are_asked_about():
    table = "date,water temp up,water temp down\n2024-01-13,5,6\n"
    assert "columns" in refusal(table)
    assert read(table, columns={"water temp down": "water_temp_c"})["water_temp_c"].tolist() == [6]


def test_a_thousands_mark_is_told_by_other_cells_or_asked_about():
    assert read("date;flow cms;tw\n2024-01-13;1.234;5,5\n")["discharge_m3s"][0] == 1234
    assert read('date,flow cms\n2024-01-13,"1,234"\n2024-01-14,987.5\n')["discharge_m3s"][0] == 1234
    assert read("date;flow cms\n2024-01-13;1.234,5\n")["discharge_m3s"][0] == 1234.5
    assert read("date;tw\n2024-01-13;12,345\n")["water_temp_c"][0] == 12.345
    assert "decimal" in refusal("date;flow cms\n2024-01-13;5,5\n2024-01-14;6.25\n2024-01-15;1,250\n")
    table = "date;flow cms\n2024-01-13;987\n2024-01-14;1.234\n"
    assert "line 3" in refusal(table) and "decimal" in refusal(table)
    assert [read(table, decimal=mark)["discharge_m3s"][1] for mark in ".,"] == [1.234, 1234]


def test_cells_beyond_a_heading_of_signs_alone_are_refused():
    assert "more cells" in refusal("date,tw,#\n2024-01-13,5,1,2\n")


def test_unquoted_decimal_commas_between_commas_are_refused():
    assert "line 2" in refusal("date,water_temp_c,air_temp_c\n2024-01-13,5,5,3,1\n2024-01-14,6,5,4,2\n")


def test_text_among_numbers_is_refused_unless_it_is_said_to_mean_missing():
    table = "date,water_temp_c\n2024-01-13,5\n2024-01-14,frozen\n2024-01-15,99\n"
    assert "line 3: 'frozen'" in refusal(table)
    assert read(table, missing=["Frozen", 99])["water_temp_c"].count() == 1


def test_an_unclosed_quote_cannot_swallow_rows():
    assert "line 2" in refusal('date,water_temp_c,note\n2024-01-13,5,"wet\n2024-01-14,6,\n2024-01-15,7,\n')


def test_lines_are_counted_through_quoted_line_breaks():
    assert "line 5" in refusal('date,"water\ntemp",note\n2024-01-13,5,"one\ntwo"\n2024-01-14,x,\n')


def test_duplicate_dates_merge_if_they_agree_and_are_refused_if_not():
    table = "date,water_temp_c,air_temp_c\n2024-01-13,5,\n2024-01-14,6,1\n2024-01-13,5,2\n"
    assert read(table).iloc[:, 1:].to_numpy().tolist() == [[5, 2], [6, 1]]
    message = refusal(table + "2024-01-14,7,1\n")
    assert "lines 3 and 5" in message and "2024-01-14" in message


def test_one_station_is_taken_from_a_long_file():
    table = "site_no,date,water_temp_c\n01408000,2024-01-13,5\nSão João,2024-01-13,6\n"
    assert read(table)["station"].tolist() == ["01408000", "São João"]
    assert read(table, station="USGS-1408000")["water_temp_c"].tolist() == [5]
    assert read(table.encode("cp1252"), station="sa\u0303o joa\u0303o")["water_temp_c"].tolist() == [6]
    assert "'01408000', 'São João'" in refusal(table, station="catu")


def test_group_names_and_a_row_of_units_complete_the_headings():
    frame = read(",Water,Air,\nDate,Temp,Temp,Flow\n,°F,°C,L/s\n2024-01-13,50,3,500\n")
    assert frame.iloc[0, 1:].to_dict() == {"water_temp_c": 10, "air_temp_c": 3, "discharge_m3s": 0.5}


def test_unknown_columns_give_a_mapping_that_works_when_pasted():
    table = 'quando,"Leitura: ""A""",nivel\n2024-01-13,5,2\n'
    with pytest.raises(UnrecognisedError):
        read(table)
    mapping = blanks(table)["columns"]
    assert mapping == {'Leitura: "A"': None, "nivel": None}
    assert read(table, columns=mapping | {'Leitura: "A"': "water_temp_c"})["water_temp_c"].tolist() == [5]


def test_headings_that_are_distances_give_positions():
    frame = read("time,0,9.3,0.1 km\n2024-01-13T09:00Z,5,6,7\n")
    assert frame[["position_m", "water_temp_c"]].to_numpy().tolist() == [[0, 5], [9.3, 6], [100, 7]]
    with pytest.raises(UnrecognisedError):
        read("date,01408000,01408029\n2024-01-13,5,6\n")


def test_a_workbook_with_two_records_asks_for_the_sheet():
    rows = [["date", "flow (m3/s)"], [dt.date(2024, 1, 13), 1.234], [dt.date(2024, 1, 14), "2,5"]]
    book = workbook(Catu=rows, Pojuca=rows[:2])
    assert "'Catu', 'Pojuca'" in refusal(book) and "sheet" in refusal(book)
    assert read(book, sheet="catu")["discharge_m3s"].tolist() == [1.234, 2.5]
    assert "no sheet 'Una'" in refusal(book, sheet="Una")


def test_the_frame_can_be_edited():
    frame = read("time,water_temp_c\n2024-01-13T09:00Z,5.5\n")
    frame.loc[0, "water_temp_c"] = 6
    frame.loc[0, "time"] += pd.Timedelta(hours=1)
    assert stamps(frame) == ["2024-01-13 10:00"]


def test_air2streams_format_equals_the_same_river_as_a_table(shared):
    frame = read((shared / "data/air2stream/MAH_2369_cc.txt").read_bytes())
    table = pd.read_csv(shared / "data/rivers/swiss3/mentue.csv", parse_dates=["date"]).head(len(frame))
    assert len(frame) == 2922 and (frame["date"] == table["date"]).all()
    np.testing.assert_allclose(frame.iloc[:, 1:], table[frame.columns[1:]])
