import io

import numpy as np
import pandas as pd
import pytest

from tests.files import read, refusal, zipped

FEIRA = "INMET_NE_BA_A413_FEIRA DE SANTANA_01-01-2022_A_31-12-2022.CSV"


def yearly(code, rows):
    header = "Data;Hora UTC;PRECIPITAÇÃO TOTAL, HORÁRIO (mm);TEMPERATURA DO AR - BULBO SECO, HORARIA (°C);"
    return "\n".join(["UF:;BA", f"CODIGO (WMO):;{code}", header, *rows]).encode("latin-1")


@pytest.fixture
def sample(shared):
    return lambda name: (shared / "samples/inmet" / name).read_bytes()


def test_the_rain_stamped_at_local_midnight_fell_the_day_before():
    frame = read(yearly("A413", ["2022/01/02;0300 UTC;,2;-,5;", "2022/01/02;0400 UTC;4;-9999;"]))
    by_day = frame.groupby(frame["time"].dt.tz_convert(frame.attrs["timezone"]).dt.day)
    assert by_day["precipitation_mm"].sum().to_dict() == {1: 0.2, 2: 4}
    assert by_day["air_temp_c"].min().dropna().to_dict() == {2: -0.5}


def test_radiation_is_in_watts_and_zero_at_night_but_not_in_an_outage(sample):
    raw = pd.read_csv(io.BytesIO(sample(FEIRA)), sep=";", skiprows=8, encoding="latin-1", decimal=",")
    sun = read(sample(FEIRA)).query("time.dt.minute == 30").set_index("time")["shortwave_wm2"]
    assert sun.sum() == pytest.approx(raw.iloc[:, 6].sum() / 3.6)
    assert sun["2022-01-02":"2022-01-20"].between_time("23:00", "07:00").between(0, 1).all()
    assert np.isnan(sun["2022-01-02 11:30"]) and sun["2022-12-31 15:00":].isna().all()


def test_the_faulty_header_is_repaired(sample):
    day = read(sample("83004.txt")).set_index("date").loc["1995-01-02"]
    names = [
        "air_temp_c",
        "air_temp_max_c",
        "air_temp_min_c",
        "sunshine_h",
        "evaporation_mm",
        "precipitation_mm",
    ]
    assert day[names].tolist() == [23.32, 28.9, 19.9, 1.3, 1.1, 3.2]


@pytest.mark.parametrize("variable", ["air_temp_c", "humidity_pct", "wind_speed_ms"])
def test_three_readings_a_day_give_the_means_that_inmet_publishes(sample, variable):
    whole = sample("DAYFULL_3stations_2018-2019.csv")
    without_means = whole.replace(
        b"Temp Comp Media;Umidade Relativa Media;Velocidade do Vento Media", b"a;b;c"
    )
    published, computed = (read(each, station="Alagoinhas") for each in (whole, without_means))
    both = published[variable].notna() & computed[variable].notna()
    assert both.sum() > 500 and "time" not in computed
    np.testing.assert_allclose(computed[variable][both], published[variable][both], atol=0.001)


def test_a_conventional_table_export_gives_days(sample):
    day = read(sample("PATOS (82791).csv")).set_index("date").loc["2010-01-02"]
    assert day[["air_temp_max_c", "air_temp_min_c", "precipitation_mm"]].tolist() == [33.5, 17.5, 54.2]


def test_a_conventional_hourly_export_gives_its_rain_to_the_day_it_was_read():
    rows = ["2020-01-01;1200;7;25;", "2020-01-01;1800;null;30;", "2020-01-02;0000;null;24;"]
    header = "Data Medicao;Hora Medicao;PRECIPITACAO TOTAL, HORARIO(mm);"
    header += "TEMPERATURA DO AR - BULBO SECO, HORARIA(°C);"
    frame = read("\n".join(["Codigo Estacao: 83249", "", header, *rows]))
    assert frame.dropna(subset="precipitation_mm")["date"].tolist() == [pd.Timestamp("2020-01-01")]
    assert frame.dropna(subset="air_temp_c")["time"].dt.hour.tolist() == [12, 18, 0]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode(),
        lambda text: text.upper().encode("cp1252"),
        lambda text: text.encode("ascii", "replace"),
        lambda text: text.encode().decode("latin-1").encode(),
        lambda text: (
            text.replace("00 UTC", "00").replace(";0000;", ";0;").replace(";0100;", ";100;").encode()
        ),
    ],
)
def test_a_file_saved_again_reads_the_same(sample, resave):
    text = "\n".join(sample(FEIRA).decode("latin-1").splitlines()[:60])
    pd.testing.assert_frame_equal(read(resave(text)), read(text.encode("latin-1")))


def test_dates_are_day_first_unless_a_spreadsheet_turned_them():
    for dates, month in ((["01/02/2022", "02/02/2022"], 2), (["1/2/2022", "1/13/2022"], 1)):
        frame = read(yearly("A413", [f"{date};{hour}00 UTC;;20;" for date in dates for hour in (14, 15)]))
        assert set(frame["time"].dt.month) == {month}


def test_a_users_own_portuguese_table_is_not_taken_for_inmets_utc():
    assert "timezone" in refusal(
        "Estacao;Data;Hora;Precipitacao\n1;13/01/2024;09:00;1\n1;13/01/2024;10:00;2\n"
    )


def test_one_station_is_read_from_a_yearly_archive_and_its_later_extract_counts():
    archive = zipped(
        {
            "2026/INMET_NE_BA_A401_SALVADOR_01-01-2026_A_31-08-2026.CSV": b"broken",
            "2026/INMET_NE_BA_A413_FEIRA_01-01-2026_A_31-07-2026.CSV": yearly(
                "A413", ["2026/01/01;1400 UTC;;20;"]
            ),
            "INMET_NE_BA_A413_FEIRA_01-01-2026_A_30-09-2026.csv": yearly(
                "A413", ["2026/01/01;1400 UTC;;21;"]
            ),
        }
    )
    assert read(archive, station="a413")["air_temp_c"].dropna().tolist() == [21]
    assert "automatic stations only" in refusal(archive, station="83249")


def test_a_bdmep_export_reads_the_same_zipped(sample):
    names = ["dados_83587_D_1990-01-01_2020-12-31.csv", "dados_A045_D_2008-10-02_2024-03-14.csv"]
    archive = zipped({f"$2a$10$x/{name}": sample(name) for name in names})
    pd.testing.assert_frame_equal(read(archive, station="83587"), read(sample(names[0])))
    assert read(archive)["station"].value_counts().to_dict() == {"83587": 11323, "A045": 5643}
    assert "'83587'" in refusal(sample(names[0]), station="83249")
