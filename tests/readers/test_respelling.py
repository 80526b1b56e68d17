"""Re-spelling a clean table changes nothing. The expected frame is built without the reader."""

import csv
import datetime as dt
import gzip
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from rivertemp_pipeline.errors import RivertempError
from tests.files import read, workbook, zipped

HEADINGS = {  # each with the conversion from our unit
    "water_temp_c": {
        "water_temp_c": lambda c: c,
        "Water Temperature (°C)": lambda c: c,
        "Temperatura da água": lambda c: c,
        "Stream temp, °F": lambda c: c * 1.8 + 32,
        "Tw [K]": lambda c: c + 273.15,
    },
    "air_temp_c": {
        "air_temp_c": lambda c: c,
        "Temp. do ar (ºC)": lambda c: c,
        "AirTemp_degF": lambda c: c * 1.8 + 32,
    },
    "discharge_m3s": {
        "discharge_m3s": lambda q: q,
        "Vazão (m³/s)": lambda q: q,
        "Flow (ft³/s)": lambda q: q / 0.028316846592,
        "Q (L/s)": lambda q: q * 1000,
    },
    "wind_speed_ms": {"wind_speed_ms": lambda u: u, "Velocidade do vento (km/h)": lambda u: u * 3.6},
}
DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%d-%b-%y",
    "%Y%m%d",
]
CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S.000"]
MISSING = ["", "NA", "NaN", "null", "-999", "-9999", "#N/A", "-"]


@st.composite
def tables(draw):
    step = draw(st.sampled_from([dt.timedelta(days=1), dt.timedelta(hours=6), dt.timedelta(minutes=10)]))
    start = dt.datetime.combine(draw(st.dates(dt.date(2005, 1, 1), dt.date(2030, 1, 1))), dt.time())
    random, rows = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(3, 25))
    times = [start.replace(day=14) + row * step for row in range(rows)]  # its eve cannot be a month
    values = {name: random.uniform(0, 30, rows).round(2) for name in HEADINGS}
    for column in values.values():
        column[1:][random.random(rows - 1) < 0.2] = np.nan
    if step.days:
        return pd.DataFrame({"date": pd.DatetimeIndex(times).as_unit("us"), **values})
    return pd.DataFrame({"time": pd.DatetimeIndex(times, tz="UTC").as_unit("us"), **values})


def respelt_rows(draw, table, mark):
    daily, day, missing = "date" in table, draw(st.sampled_from(DAYS)), draw(st.sampled_from(MISSING))
    when = table["date"] if daily else table["time"].dt.tz_convert("America/Bahia")
    if daily:
        columns = {draw(st.sampled_from(["date", "Data", "Day"])): when.dt.strftime(day)}
    elif draw(st.booleans()):
        columns = {"Date": when.dt.strftime(day), "Hora": when.dt.strftime(draw(st.sampled_from(CLOCKS)))}
    else:
        columns = {"Timestamp": when.dt.strftime(f"{day} {draw(st.sampled_from(CLOCKS))}")}
    for name, spellings in HEADINGS.items():
        heading = draw(st.sampled_from(sorted(spellings)))
        values = spellings[heading](table[name])
        columns[heading] = [missing if np.isnan(v) else f"{v:.8f}".replace(".", mark) for v in values]
    columns["Remarks"] = ["cleaned, São João; ok" if row % 3 else "" for row in range(len(table))]
    headings = draw(st.permutations(list(columns)))
    body = [[list(columns[heading])[row] for heading in headings] for row in range(len(table))]
    body = draw(st.permutations(body + body[: draw(st.integers(0, 2))] + [[]] * draw(st.integers(0, 2))))
    case = draw(st.sampled_from([str, str.upper, str.lower]))
    title = draw(st.sampled_from([[], [["Rio Catu, 2019"], []], [["Exported", "2024-01-31"], ["By", "lab"]]]))
    return [*title, [case(heading.replace("AirTemp", "Air Temp")) for heading in headings], *body]


def assert_same(frame, table):
    pd.testing.assert_frame_equal(frame, table, check_like=True, rtol=0, atol=1e-6)


@settings(max_examples=150)
@given(tables(), st.data())
def test_a_table_reads_the_same_however_it_was_saved(table, data):
    draw, text = data.draw, io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
    ).writerows(respelt_rows(draw, table, draw(st.sampled_from(".,"))))
    content = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"])))
    pack = draw(st.sampled_from([bytes, gzip.compress, lambda each: zipped({"a/b.csv": each})]))
    assert_same(read(pack(content), timezone="America/Bahia"), table)


@settings(max_examples=15)
@given(tables(), st.data())
def test_a_workbook_of_text_cells_reads_the_same(table, data):
    rows = respelt_rows(data.draw, table, ",")
    assert_same(read(workbook(Notes=[["Logged by the lab"]], Data=rows), timezone="America/Bahia"), table)


@settings(max_examples=15)
@given(tables())
def test_typed_cells_read_the_same(table):
    naive = table.assign(time=table["time"].dt.tz_localize(None)) if "time" in table else table
    excel = io.BytesIO()
    naive.to_excel(excel, index=False)
    for content in (excel.getvalue(), table.to_parquet(), naive.set_index(naive.columns[0]).to_parquet()):
        assert_same(read(content, timezone="UTC"), table)


def test_a_table_of_many_blocks_reads_as_pandas_reads_it():
    random, rows = np.random.default_rng(0), 60_000
    table = pd.DataFrame(
        {
            "time": pd.date_range("2000-01-01", periods=rows, freq="10min", tz="UTC", unit="us"),
            "station": pd.array(np.repeat(["0140", "a", "b"], rows // 3), dtype="str"),
            "water_temp_c": random.normal(15, 3, rows),
        }
    )
    regular = table.to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%SZ")
    assert len(regular) > 2 * 2**20
    for text in (regular, regular + "end of file\n"):
        pd.testing.assert_frame_equal(read(text.encode()), table, check_exact=True)


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(data):
    content = bytearray(
        data.draw(
            st.sampled_from(
                [
                    b"date,station,water_temp_c\n2024-01-13,a,1.5\n2024-01-14,a,2.5\n2024-01-14,b,3\n",
                    b'"Date Time, GMT-05:00";Temp\n1/13/24 1:00 PM;1,5\n1/13/24 2:00 PM;2,5\n',
                    b"time,probe,water_temp_c,fault\n2024-01-13T00:10Z,a,1.5,\n2024-01-13T00:20Z,a,,x\n",
                    b"Data;Hora (UTC);Temp. Ins. (C);Chuva (mm)\n"
                    b"13/01/2024;0000;1,5;0\n13/01/2024;1200;2;0\n",
                    b"10:00:00.123 -> 2024/1/13 10:00:00 Temp: 1.5 C\n"
                    b"10:01:00.123 -> 2024/1/13 10:01:00 Temp: 2.5 C\n",
                    b" 2002 1 1 -3.8 -999 1.2\n 2002 1 2 -6.6 4.1 1.2\n",
                ]
            )
        )
    )
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(content)))
        noise = data.draw(st.lists(st.sampled_from(b'\n\r",;:-/ .09Z\0\xff'), max_size=3))
        content[start : start + data.draw(st.integers(0, 12))] = noise
    try:
        frame = read(bytes(content), timezone="America/Sao_Paulo")
    except RivertempError as error:
        assert "river.csv" in str(error)
    else:
        assert (frame.filter(["time", "date"]).notna().sum(axis=1) == 1).all()
