import calendar

import pytest

from tests.files import read, refusal, stamps, workbook

STATIONS = "date,upper,01408000,notes\n2024-01-13,41,50,ice\n2024-01-14,,59,\n"


def test_a_title_says_what_the_stations_columns_hold():
    frame = read("Daily mean water temperature (°F)\n" + STATIONS).dropna()
    assert frame.iloc[:, 1:].to_numpy().tolist() == [["01408000", 10], ["01408000", 15], ["upper", 5]]
    assert stamps(frame) == ["2024-01-13 00:00", "2024-01-14 00:00", "2024-01-13 00:00"]


def test_a_sheets_name_does_as_well():
    book = workbook(Vazão=[line.split(",") for line in STATIONS.splitlines()])
    assert read(book, station="1408000")["discharge_m3s"].tolist() == [50, 59]


def test_a_bad_cell_of_a_station_is_refused_by_its_line():
    assert "line 4: 'x'" in refusal("Water temperature (°F)\n" + STATIONS.replace("59", "x"))


@pytest.mark.parametrize("title", ["", "Temperature\n", "Air and water temperature\n"])
def test_without_a_plain_title_the_layout_is_named_and_a_column_can_be_mapped(title):
    assert "a column for each station" in refusal(title + STATIONS)
    assert read(title + STATIONS, columns={"upper": "discharge_m3s"})["discharge_m3s"][0] == 41


@pytest.mark.parametrize(
    "headings",
    [
        *("7 am,2 pm", "morning,evening", "lowest,max", "low,high", "value,pH", "ID,Result", "upper,air"),
        *("reading,samples", "upper,NO3 (mg/L)", "superfície,fundo", "ch1,ch2", "upper,Depth (m)"),
    ],
)
def test_hours_statistics_and_other_quantities_are_not_stations(headings):
    assert "no column is a variable" in refusal(f"Water temperature\ndate,{headings}\n2024-01-13,5,6\n")


@pytest.mark.parametrize("headings", ["2009,2011", "High Bridge,Low Falls", "P1,P2", "Do Meio,Fundo Verde"])
def test_stations_may_be_called_like_years_or_after_common_words(headings):
    frame = read(f"Water temperature\ndate,{headings}\n2024-01-13,5,6\n")
    assert frame["station"].tolist() == headings.split(",")


@pytest.mark.parametrize(
    ("keys", "first", "headings", "layout"),
    [
        ("year;month", "2020;1", range(1, 32), "a column for each day"),
        ("Day", "1", calendar.month_abbr[1:], "a column for each month"),
        ("Date", "1 Jan", range(2019, 2024), "a column for each year"),
        ("Date", "Water temp", [f"2024-01-{day}" for day in range(13, 19)], "a column for each date"),
    ],
)
def test_calendars_are_refused_by_their_layout(keys, first, headings, layout):
    message = refusal(";".join([keys, *map(str, headings)]) + f"\n{first}{';2,5' * len(headings)}\n")
    assert layout in message and "a row for each day" in message


@pytest.mark.parametrize("titles", [("2023", "2024"), ("Dezembro 2023", "January")])
def test_sheets_named_after_periods_are_one_record(titles):
    days = ("2023-12-31", "2024-01-01")
    book = workbook(**{title: [["date", "tw"], [day, 5]] for title, day in zip(titles, days, strict=True)})
    assert read(book)["date"].dt.year.tolist() == [2023, 2024]
    assert "read as one record" in str(read(book).attrs["notes"])


@pytest.mark.parametrize("titles", [("2016", "2019"), ("Mayo", "Maro")])
def test_sheets_whose_dates_belie_their_names_are_not_merged(titles):
    days = ("2019-01-13", "2021-01-13")
    book = workbook(**{title: [["date", "tw"], [day, 5]] for title, day in zip(titles, days, strict=True)})
    assert "records on several sheets" in refusal(book)
