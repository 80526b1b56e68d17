"""Files that could be misread without a sign: each gives its right value, or a message with the cause."""

import datetime as dt

import pytest

from tests.files import blanks, read, refusal, stamps, workbook

DAY = "2024-01-13"


def first_row(text, **options):
    return read(text, **options).filter(like="_").iloc[0].to_dict()


def probe_log(headings, cells=""):
    return f"time,{headings}\n" + "".join(f"{DAY}T09:0{m}Z,{cells}{2 + m / 16}\n" for m in range(9))


def test_unstated_units_are_asked_for_at_once_and_the_answer_can_be_pasted():
    table = f"date,tw,flow,Wind,PRCP,RH,Pressure\n{DAY},5,1000,36,2,0.8,101.3\n"
    offered = blanks(table)
    assert offered["units"] == dict.fromkeys(["flow", "Wind", "PRCP", "RH", "Pressure"])
    assert blanks(table, **offered) == offered  # pasted unread, it answers nothing
    units = {"flow": "cfs", "Wind": "m/s", "PRCP": "mm", "RH": "fraction", "Pressure": "kPa"}
    assert first_row(table, units=units)["discharge_m3s"] == pytest.approx(28.316847)


def test_units_that_leave_no_doubt_need_not_be_stated():
    assert first_row(f"data;Vazão;Chuva;Umidade;Pressão\n{DAY};3;2;80;1013\n") == {
        "discharge_m3s": 3,
        "humidity_pct": 80,
        "precipitation_mm": 2,
        "pressure_hpa": 1013,
    }
    assert first_row(f"date,x\n{DAY},3\n", columns={"x": "discharge_m3s"}) == {"discharge_m3s": 3}


@pytest.mark.parametrize(
    "text",
    [
        f"Temperatures in degrees Fahrenheit\ndate,Water temp\n{DAY},35\n",
        f"date,Water temp (°F),Air temp\n{DAY},35,20\n",
        f"date,tw,Flow\n,degC,acre-ft/d\n{DAY},5,100\n",
    ],
)
def test_a_unit_mentioned_elsewhere_is_not_passed_over(text):
    assert blanks(text)["units"]


@pytest.mark.parametrize(
    "text",
    [
        f"date,water temp,unit,discharge,discharge_units\n{DAY},35.6,degF,1000,L/s\n",
        f"date,variable,value\n{DAY},water_temp_c,2\n{DAY},discharge_m3s,1\n",
        "Data;Parâmetro;Valor;Unidade\n"
        f"{DAY};Temperatura da água;35,6;°F\n{DAY};pH;7;\n{DAY};Vazão;1000;L/s\n",
        "time,parameter_code,statistic_id,value,unit_of_measure\n"
        f"{DAY},00010,00003,2,degC\n{DAY},00010,00008,9,degC\n{DAY},00060,00003,35.3146667,ft^3/s\n",
    ],
)
def test_variables_and_units_may_be_named_in_cells(text):
    assert first_row(text) == pytest.approx({"water_temp_c": 2, "discharge_m3s": 1})


def test_a_long_table_keeps_stations_flags_and_units_apart():
    table = "site,date,variable,value,unit,flag\n" + "".join(
        f"{site},{DAY},{row}\n" for site, row in [("a", "Tw,5,C,"), ("b", "TW,6, c,bad"), ("b", "Ta,7,C,ok")]
    )
    assert read(table).fillna(0).iloc[:, 1:].to_numpy().tolist() == [["a", 5, 0], ["b", 0, 7]]
    assert "several units" in refusal(table + f"c,{DAY},Tw,40,F,\n")


def test_a_value_that_its_flag_rejects_is_missing():
    rows = ["5,good,1,", "25,Rejected,2,Estimated", "6,E,3,X", "7,4,4,fail"]
    table = "date,tw,QC flag,Q (cms),Q_flag\n" + "".join(f"2024-01-2{i},{r}\n" for i, r in enumerate(rows))
    assert read(table).fillna(0).iloc[:, 1:].to_numpy().tolist() == [[5, 1], [0, 2], [0, 3], [7, 0]]
    assert read(f"date,water temp,water quality\n{DAY},5,bad\n")["water_temp_c"].tolist() == [5]
    assert read(table, bad_flags=[4, "x"]).count().tolist() == [4, 1, 2]


@pytest.mark.parametrize(
    "header",
    [
        "Date,Water temperature (°C),,\n,Max,Min,Mean",
        ",Water temperature (°C),,\nDate,Max,Min,Mean",
        ",Water,,\nDate,Tmax,Tmin,Tmean",
    ],
)
def test_a_heading_over_several_columns_serves_each(header):
    expected = {"water_temp_c": 5, "water_temp_min_c": 4, "water_temp_max_c": 6}
    assert first_row(f"{header}\n{DAY},6,4,5\n") == expected


@pytest.mark.parametrize(
    "heading",
    ["T2MDEW", "Heat index (°C)", "Room temp", "Temp compensated EC", "Water temp threshold", "roof"],
)
def test_other_temperatures_are_not_the_waters(heading):
    assert "water_temp_c" not in read(probe_log(f"air_temp_c,{heading}", "3,"))


def test_a_temperature_among_weather_and_beside_the_waters_is_the_airs():
    row = first_row(f"Date,Temperature,Humidity,Water Temperature\n{DAY},25,80,24\n")
    assert (row["air_temp_c"], row["water_temp_c"]) == (25, 24)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (probe_log("stage"), "no column is a variable"),
        (f"time,0.5 m,2 m\n{DAY}T09:00Z,5,4\n", "no column is a variable"),
        (f"date,7,14,21\n{DAY},5,6,7\n", "no column is a variable"),
        ("2024,1,13,9,5.5,2.2\n2024,1,14,9,5.3,2.1\n", "no column is a variable"),
        (probe_log("Catu temp,Una temp", "3,"), "of the air or of the water"),
        ('"Plot Title: Catu air"\n' + probe_log('"Temp, °C"'), "of the air or of the water"),
        (f"site,date,tw\nMinho,{DAY},5\nMinho,2024-01-1x,6\n", "line 3"),
        (f"date,tw,date,ta\n{DAY},5,2024-01-14,1\n2024-01-14,6,2024-01-15,2\n", "side by side"),
        (f"date        tw    ta\n{DAY}  5.0   1.0\n2024-01-14        2.0\n", "line 3 has fewer cells"),
        ("ID,time,tw\n" + "".join(f"{s},{DAY} 0{h}:00,{s}\n" for h in (1, 2) for s in (5, 9)), "'ID' tells"),
        ("time,tw\n" + "".join(f"{DAY} {h % 12 or 12}:00,{h}\n" for h in range(24)), "12-hour clock"),
        (
            "time,tw\n"
            + "".join(f"01/0{d}/2024 {h}:00,5\n" for d in (2, 3, 4) for h in (6, 18))
            + "21/04/2024 6:00,5\n",
            "day first",
        ),
        (f"Started {DAY}\n" + "".join(f"{h}:00:00 Temp: {h}.5 C\n" for h in (22, 23, 0, 1, 2)), "line 4"),
    ],
)
def test_a_table_that_could_mean_something_else_is_refused(text, cause):
    assert cause in refusal(text, timezone="UTC")


def test_dates_that_a_spreadsheet_half_swapped_are_turned_back_or_asked_about():
    days = [dt.date(2024, day, 1) if day <= 12 else f"{day}/01/2024" for day in range(1, 20)]
    rows = [[day, number] for number, day in enumerate(days, 1)]
    frame = read(workbook(Data=[["date", "tw"], *rows]))
    assert list(frame["date"]) == [dt.datetime(2024, 1, int(day)) for day in frame["water_temp_c"]]
    shuffled = workbook(Data=[["date", "tw"], *rows[::3], *rows[2::3], *rows[1::3]])
    assert blanks(shuffled) == {"spreadsheet_order": None}
    assert read(shuffled, spreadsheet_order="mdy").equals(frame)


def test_a_misspelt_heading_in_the_settings_is_refused():
    assert "'Leitura'" in refusal(f"date,tw,Leitura\n{DAY},5,1\n", columns={"Leitur": "air_temp_c"})


@pytest.mark.parametrize(
    "text",
    [
        "# Time zone: UTC\ntime,tw\n2024-07-13 15:00,5\n",
        "time,tw\nUTC,degC\n2024-07-13 15:00,5\n",
        "latitude,timezone\n-12,America/Bahia\n\ntime,tw\n2024-07-13T12:00,5\n",
        "time,timezone,tw\n2024-07-13 12:00,America/Bahia,5\n",
        "Date-Time (CST),tw\n07/13/2024 09:00,5\n",
        "date_time_gmt_06_00,tw\n07/13/2024 09:00,5\n",
        "# Exported 2025-01-01 10:00 UTC\ntime,tw\n2024-07-13 10:00,5\n",
        "date,time (UTC),AM/PM,tw\n2024-07-13,03:00,PM,5\n",
        "date,hour,tw,min,max\n2024-07-13,10,5,4,6\n",
    ],
)
def test_all_that_a_file_says_of_its_clock_counts(text):
    assert stamps(read(text, timezone="America/Chicago")) == ["2024-07-13 15:00"]


def test_a_days_value_stamped_at_its_end_keeps_its_day():
    assert read(f"date,tw\n{DAY} 24:00,5\n2024-01-14 24:00,6\n")["date"].dt.day.tolist() == [13, 14]


@pytest.mark.parametrize(
    "reading", ["Temperatura: 21,5 C", "Temperature for the device 1 (index 0) is: 21.5"]
)
def test_a_captured_number_is_read_whole(reading):
    capture = "".join(f"13/01/2024 09:0{minute}:00 {reading}\n" for minute in range(5))
    assert read(capture, timezone="UTC")["water_temp_c"].tolist() == [21.5] * 5
