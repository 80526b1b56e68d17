"""The studies in assets/, from download to tables. Only their periods and training are cut short."""

from pathlib import Path

import pytest
import yaml

from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.locations import open_study
from tests.fakes import server
from tests.fakes.collecting import everything_in
from tests.fakes.inmet import extracts, zipped
from tests.fakes.simulation import simulated_days
from tests.studies import build, export, rivertemp

ASSETS = Path(__file__).parents[3] / "assets"
BDMEP = """Nome: SIMULATED
Codigo Estacao: 83249
Latitude: -12.14
Longitude: -38.42
Altitude: 130.92
Situacao: Desativada
Data Inicial: 2022-03-01
Data Final: 2022-03-02
Periodicidade da Medicao: Diaria

Data Medicao;TEMPERATURA MEDIA COMPENSADA, DIARIA(°C);
2022-03-01;9,5;
2022-03-02;null;
"""


def shortened(name, folder, start, end):
    study = yaml.safe_load((ASSETS / name).read_text(encoding="utf-8"))
    for source in study.get("sources") or study["stations"][0]["sources"]:
        if "start" in source:
            source.update(start=start, end=end)
    (folder / "assets").mkdir()
    return study, folder / "assets" / name


def test_us_rivers_names_the_gauges_of_the_benchmark(shared):
    study = yaml.safe_load((ASSETS / "us-rivers.yaml").read_text(encoding="utf-8"))
    table = (shared / "data/rivers/us9/stations.csv").read_text()
    assert len(load_study(ASSETS / "us-rivers.yaml").stations) == 9
    for s in study["stations"]:
        assert (
            f"{s['station']},{s['labels']['usgs_site']},{s['group']},{s['latitude']},{s['longitude']}"
            in table
        )


def test_us_rivers_builds_with_workers_and_then_without_a_network(services, tmp_path, monkeypatch):
    monkeypatch.setenv("API_USGS_PAT", "t0psecret")
    study, path = shortened("us-rivers.yaml", tmp_path, "2022-01-01", "2023-06-30")
    path.write_text(
        yaml.safe_dump({**study, "models": ["persistence", "ridge"], "schemes": ["with_discharge"]})
    )
    lake = tmp_path / "lake"
    built = rivertemp("build", path, "--lake", lake, "--jobs", 2)
    assert built.returncode == 0, built.stderr
    assert (len(services.usgs.requests), len(services.open_meteo.requests)) == (9, 2 * 9)  # cell, and days
    assert b"t0psecret" not in everything_in(lake) + built.stderr.encode()

    workspace = open_study(path, lake)
    assert export(workspace, "metrics")["station"].nunique() >= 9
    daily = export(workspace, "daily").query("station == 'hale-eddy'")
    truth = simulated_days("2022-01-01", "2023-06-30")
    for variable in ("water_temp_c", "discharge_m3s", "air_temp_c", "shortwave_wm2"):
        assert list(daily[variable]) == pytest.approx(list(truth[variable]), abs=1e-3)

    services.disconnect()
    study["sources"][0]["end"] = "2023-07-31"
    path.write_text(
        yaml.safe_dump({**study, "models": ["persistence", "ridge"], "schemes": ["with_discharge"]})
    )
    offline = rivertemp("build", path, "--lake", lake, "--jobs", 1, "--station", "hale-eddy")
    assert offline.returncode == 0, offline.stderr
    assert "uses what the lake already holds" in offline.stderr


def test_catu_builds_from_kaggle_inmet_and_an_export_of_alagoinhas(services, tmp_path):
    study, path = shortened("catu.yaml", tmp_path, "2022-01-01", "2023-06-30")
    tiny = {"model": "pinn_lstm", "pinn_epochs": 2, "hybrid_epochs": 1}
    path.write_text(
        yaml.safe_dump({**study, "models": [tiny if m == "pinn_lstm" else m for m in study["models"]]})
    )
    without = export(build(path, tmp_path / "lake", until="daily"), "daily")
    assert set(without["air_temp_c_source"].dropna()) == {"feira-de-santana"}

    (tmp_path / "records/catu").mkdir(parents=True)
    (tmp_path / "records/catu/dados_83249_D_2022-03-01_2022-03-02.csv").write_text(BDMEP, encoding="utf-8")
    workspace = build(path, tmp_path / "lake")
    daily, truth = export(workspace, "daily").set_index("date"), simulated_days("2022-03-01", "2022-03-02")
    march = daily.loc[truth.index]
    assert list(march["air_temp_c"]) == pytest.approx([9.5, truth["air_temp_c"].iloc[1]])
    assert list(march["air_temp_c_source"]) == ["alagoinhas", "feira-de-santana"]
    assert list(march["water_temp_c"]) == list(truth["water_temp_c"])
    assert set(export(workspace, "metrics")["model"]) >= {"persistence", "pinn_lstm", "pinn_lstm_no_physics"}


def test_catu_builds_from_zips_saved_where_the_messages_say_when_both_services_refuse(services, tmp_path):
    study, path = shortened("catu.yaml", tmp_path, "2022-01-01", "2023-06-30")
    path.write_text(yaml.safe_dump(study))
    services.inmet.outage = server.reset
    services.kaggle.failing_path, services.kaggle.outage = "/", server.status(403)
    by_hand = {
        "inmet": {f"{year}.zip": zipped(extracts(["A413"], year)) for year in (2022, 2023)},
        "kaggle": {"archive.zip": services.kaggle.versions[2]},
    }
    addresses = {"inmet": "/2023.zip", "kaggle": "https://www.kaggle.com/datasets/corcova/caturiverbahia"}
    for kind, files in by_hand.items():
        with pytest.raises(RivertempError, match=addresses[kind]) as failure:
            build(path, tmp_path / "lake", until=f"raw/{kind}")
        assert "network" not in str(failure.value)
        folder = Path(str(failure.value).rpartition("in the folder ")[2])
        assert folder.is_relative_to(tmp_path / "records")
        folder.mkdir(parents=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)
    daily = export(build(path, tmp_path / "lake", until="daily"), "daily").set_index("date")
    truth = simulated_days("2022-01-02", "2023-06-30")
    for variable in "water_temp_c", "air_temp_c":
        assert list(daily.loc[truth.index, variable]) == pytest.approx(list(truth[variable]))
