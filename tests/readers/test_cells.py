import datetime as dt

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.cells import as_dates, as_numbers, read_cells
from tests.files import workbook

CLEAN = 'station,name,latitude,test_start\n007,"São João, BA",-12.5,2019-10-13\nb,,,\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", ",\r\n").encode("utf-8-sig"),
        b'station, name, latitude, test_start\n007, "S\xc3\xa3o Jo\xc3\xa3o, BA", -12.5, 2019-10-13\nb\n',
        "Estações\n\nStation;Name;Latitude ;Test Start\n007;São João, BA;-12,5;13/10/2019\n;;;\nb;;;".encode(
            "cp1252"
        ),
        workbook(
            Sheet=[
                ["Our stations"],
                ["station", "name", "latitude", "test_start"],
                ["007", "São João, BA", -12.5, dt.date(2019, 10, 13)],
                ["b"],
            ]
        ),
    ],
    ids=["clean", "windows", "spaced", "brazilian", "workbook"],
)
@pytest.mark.parametrize("expect", [(), ("station",)])
def test_a_station_table_reads_the_same_however_it_was_saved(content, expect):
    cells = read_cells(content, "stations.csv", expect)
    assert cells[["station", "name"]].to_numpy().tolist() == [["007", "São João, BA"], ["b", ""]]
    assert as_numbers(cells["latitude"], "").dropna().tolist() == [-12.5]
    assert as_dates(cells["test_start"], "").dropna().tolist() == [pd.Timestamp("2019-10-13")]


def test_a_number_with_two_thousands_points_shows_no_decimal_point():
    areas = read_cells(b"a;b\nx;1.234,5\ny;1.005.501\n", "")["b"]
    assert as_numbers(areas, "").tolist() == [1234.5, 1_005_501]


def test_one_column_is_a_table_and_the_index_is_the_line():
    assert read_cells(b"station\nrio 1\n\nrio 2\n", "")["station"].to_dict() == {2: "rio 1", 4: "rio 2"}


def test_the_padding_of_a_fixed_width_export_is_no_part_of_a_name():
    assert read_cells(b"a,b\n1,Catu\0\0\n", "")["b"].tolist() == ["Catu"]


def test_quotes_in_a_cell_are_the_users_text():
    assert read_cells(b'a,b\n1,"said ""dry"""\n', "")["b"].tolist() == ['said "dry"']


@pytest.mark.parametrize(
    ("content", "parse", "message"),
    [
        (b"a;b\nx;1\ny;north\n", as_numbers, "line 3: 'north' under 'b' is not a number"),
        (b"a;b\nx;1,234\n", as_numbers, "line 2: '1,234' under 'b' may have"),
        (b"a;b\nx;01/02/2024\n", as_dates, "line 2: '01/02/2024' under 'b' could have the day first"),
        (b"a;b\nx;2024-02-30\n", as_dates, "line 2: '2024-02-30' under 'b' is not a date"),
        (b"a,b\nx,1\ny,2,5\n", as_numbers, "line 3 has more cells"),
        (b"b,B\nx,1\n", as_numbers, "two columns called 'b'"),
        (b"\n", as_numbers, "empty"),
    ],
)
def test_bad_cells_are_refused_by_their_line(content, parse, message):
    with pytest.raises(RivertempError, match=message):
        parse(read_cells(content, "table.csv")["b"], "table.csv")


def test_rows_of_units_and_totals_are_not_stations():
    table = "station,name,latitude,depth_m\n-,text,°N,(m)\ncatu,Catu,-12,1\nuna,Una,-13,2\nTotal,,,3\n"
    assert read_cells(table.encode(), "", ("station",))["station"].tolist() == ["catu", "una"]
    assert read_cells(b"claim,value\na,1\nmean,2\n", "")["claim"].tolist() == ["a", "mean"]
