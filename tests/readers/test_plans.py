"""The plan: it can be printed, pasted and overridden, and its questions come at once and suggest nothing."""

import csv
import shlex

import pandas as pd
import pytest
import yaml

from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.units import unit_named, units_of
from rivertemp_pipeline.schemas import VARIABLES
from tests.files import blanks, read, refusal, stamps, workbook, zipped

DAYS = "date,tw\n2024-01-13,5\n2024-01-14,6\n"


def assert_pasting_changes_nothing(content, **options):
    first = read(content, **options)
    plan = yaml.safe_load(first.attrs["plan"])
    again = read(content, **plan)
    pd.testing.assert_frame_equal(again, first)
    assert yaml.safe_load(again.attrs["plan"]) == plan
    return again.attrs["plan"]


def test_a_plan_says_how_each_part_is_known():
    text = "Rio Catu\nData;Hora;Temp;Vazão (L/s);obs\n13/01/2024;09:00;26,4;-999;\n13/01/2024;10:00;26,5;3;\n"
    assert read(text.encode("cp1252"), timezone="America/Bahia").attrs["plan"].splitlines() == [
        "encoding: windows-1252  # assumed",
        'delimiter: ";"  # detected',
        "header_line: 2  # detected",
        "first_line: 3  # detected",
        "date_format: dmy  # detected",
        "stamp_type: instant  # detected",
        "timezone: America/Bahia  # stated",
        "columns:",
        "  Data: date  # detected",
        "  Hora: time  # detected",
        "  Temp: water_temp_c  # assumed",
        '  "Vazão (L/s)": discharge_m3s  # detected',
        "  obs: ignore  # assumed",
        "units:",
        '  "Vazão (L/s)": L/s  # detected',
        "  Temp: C  # assumed",
        'decimal: ","  # detected',
        'missing: ["-999"]  # detected',
    ]


@pytest.mark.parametrize(
    "content",
    [
        DAYS,
        "time,T1,T2,no,null\n2024-01-13T09:00Z,5,6,1,1\n2024-01-13T10:00Z,NA,6,1,1\n",
        "time,temp,temp\n1705149000,5,6\n1705149600,5,7\n",
        "Water temperature (°F)\ndate,upper,lower\n2024-01-13,41,50\n",
        "date,variable,value,unit,flag\n2024-01-13,Tw,41,F,\n2024-01-13,pH,7,,\n2024-01-14,Tw,50,F,bad\n",
        "".join(f"2024-01-13 09:0{minute}:00 Temp: 2{minute}.5 C\n" for minute in range(5)),
        " 2002 1 1 -3.8 -999 1.2\n 2002 1 2 -6.6 4.1 1.2\n",
        ",Water,Air\nDate,Temp,Temp\n,°F,°C\n2024-01-13,50,3\n",
        "time,temp\n2000-01-01 00:00,12.06\n2024-01-13 09:00,12.19\n2024-01-13 09:10,12.31\n",
        workbook(Notes=[["by the lab"]], Data=[line.split(",") for line in DAYS.split()]),
    ],
    ids=range(10),
)
def test_a_pasted_plan_gives_the_same_reading_and_leaves_nothing_to_guess(content):
    plan = assert_pasting_changes_nothing(content, timezone="UTC")
    assert all(line.endswith((":", "# stated")) for line in plan.splitlines())


def test_one_plan_serves_the_files_of_an_archive_that_differ():
    other = "Title\ndate;tw (F)\n15/01/2024;50\n"
    plan = assert_pasting_changes_nothing(zipped({"a.csv": DAYS, "b.csv": other, "README": "Our data."}))
    assert "Detected for each of the 2 tables: delimiter, header_line" in plan


def test_the_plan_of_each_real_layout_can_be_pasted(shared):
    files = [("samples/inmet/83004.txt", ""), ("samples/loggers/ds18b20_four_probes.txt", "--timezone UTC")]
    files += [
        ("samples/inmet/dados_A801_H_2024-10-30_2024-10-30.csv", ""),
        ("samples/usgs/RDB1Example.txt", ""),
    ]
    with (shared / "failing/expected.csv").open() as table:
        files += [(f"failing/{row['file']}", row["options"]) for row in csv.DictReader(table)]
    asked = ("hoboconnect_air", "dates_without", "year_first", "qc_")
    for name, line in (file for file in files if not any(word in file[0] for word in asked)):
        words = shlex.split(line)
        options = {
            key[2:].replace("-", "_"): dict([value.split("=")]) if "=" in value else value
            for key, value in zip(words[::2], words[1::2], strict=True)
        }
        content = (shared / name).read_bytes()
        first = read(content, **options)
        pd.testing.assert_frame_equal(read(content, **yaml.safe_load(first.attrs["plan"])), first, obj=name)


def test_every_unit_is_known_by_the_name_that_a_plan_gives_it():
    assert all(unit_named(unit.name, name) == unit for name in VARIABLES for unit in units_of(name))


def test_all_questions_come_in_one_message_and_a_pasted_blank_answers_none():
    table = "time;temp;RH;flow;wind\n01/02/2024 09:00;55;80;1.234;3\n"
    table += "".join(f"01/02/2024 1{hour}:00;56;81;987\n" for hour in range(3))
    offered = blanks(table)
    assert offered == {
        **dict.fromkeys(["short_rows", "date_format", "timezone", "unit_system", "decimal"]),
        "columns": {"temp": None},
        "units": {"temp": None, "flow": None, "wind": None},
    }
    assert blanks(table, **offered) == offered
    answers = {"short_rows": "trimmed", "date_format": "mdy", "timezone": "UTC", "decimal": ","}
    answers |= {"unit_system": "us", "columns": {"temp": "air_temp_c"}}
    row = read(table, **offered | answers).iloc[0]
    assert row.tolist()[1:] == pytest.approx([12.7777778, 1234 * 0.3048**3, 80, 3 * 0.44704])


def test_answering_air_or_water_does_not_answer_the_unit():
    table = "Temperatures in °F\ndate,temp\n2024-01-13,33\n"
    assert blanks(table, **blanks(table) | {"columns": {"temp": "air_temp_c"}})["units"] == {"temp": None}


def test_the_questions_of_all_files_in_an_archive_come_together():
    archive = zipped({"a.csv": "date,flow\n2024-01-13,5\n", "b.csv": "date,wind\n2024-01-13,5\n"})
    assert blanks(archive)["units"] == {"flow": None, "wind": None}


def test_a_minimum_takes_its_maximums_unit_and_is_never_above_it():
    table = "date,tmax,tmin\n" + "".join(f"2024-01-{day},50,32\n" for day in range(13, 23))
    assert read(table, units={"tmax": "F"}).iloc[0, 1:].tolist() == [0, 10]
    assert "'tmin' is above 'tmax'" in refusal(table, units={"tmax": "F", "tmin": "C"})
    once = read(table + "2024-01-23,32,50\n", unit_system="us")
    assert once.count().tolist() == [11, 10, 10] and "line 12" in str(once.attrs["notes"])


def test_any_preamble_has_a_way_in():
    preamble = 'A "quote, never closed\n' + "date,1;2;3\n" * 400
    text = (preamble + "quand!eau\nJJMMAAAA!°C\n13012024!5\n14012024!6\nfin!7\n").encode("cp850")
    options = {"encoding": "cp850", "delimiter": "!", "header_line": 402, "last_line": 405}
    options |= {"date_format": "%d%m%Y", "columns": {"quand": "date", "eau": "water_temp_c"}}
    frame = read(text, **options)
    assert frame.to_numpy().tolist() == [[pd.Timestamp("2024-01-13"), 5], [pd.Timestamp("2024-01-14"), 6]]
    assert frame.attrs["notes"] == [
        "skipped, above the header or the data: lines 1-401",
        "skipped, after `last_line`: line 406",
    ]


def test_the_parts_of_a_date_can_be_mapped():
    columns = {f"column {n}": kind for n, kind in enumerate(["air_temp_c", "day", "month", "year"], 1)}
    assert stamps(read("x\n5 13 1 2024\n6 14 1 2024\n", columns=columns))[1] == "2024-01-14 00:00"


def test_a_clock_overrules_the_heading_and_a_timezone_does_not():
    log = '"Date Time, GMT-05:00",tw\n2024-01-13 09:00,5\n'
    assert stamps(read(log, timezone="Asia/Tokyo")) == ["2024-01-13 14:00"]
    assert stamps(read(log, clock="UTC-03:30")) == ["2024-01-13 12:30"]


def test_what_a_stamp_stands_for_can_be_stated():
    assert stamps(read(DAYS, stamp_type="day_ending"))[0] == "2024-01-12 00:00"
    assert "time" in read(DAYS, stamp_type="instant", timezone="UTC")
    readings = "date,tw,rain (mm)\n" + "".join(f"2024-01-13,{value},\n" for value in (4, 5, 9))
    assert "times of day are missing" in refusal(readings)
    assert read(readings, stamp_type="day_of_readings").fillna(-1).iloc[:, 1:].to_numpy().tolist() == [
        [6, -1]
    ]


@pytest.mark.parametrize("name", ["宜昌", "Łódź", "São João"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_short_text_keeps_its_letters(name, encoding):
    content = f"station,date,tw\n{name},2024-01-13,5\n".encode(encoding)
    assert read(content, encoding=encoding if encoding == "gb18030" else None)["station"][0] == name


@pytest.mark.parametrize(
    "given", [{"encoding": "zip"}, {"delimiter": '"'}, {"clock": "Mars"}, {"date_format": "%Y%Q"}]
)
def test_a_bad_setting_is_refused(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        ReadOptions(**given)
