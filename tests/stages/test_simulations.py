import pandas as pd
import pytest
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.errors import RivertempError
from tests.releases.released import freeze_unaudited
from tests.studies import build, export, river, write_study


def test_a_release_reproduces_all_30_published_figures_of_air2stream(shared, tmp_path):
    folder = shared / "data" / "air2stream"
    parameters = pd.read_csv(folder / "parameters.csv", index_col="station").groupby("version")
    variants = [
        {"name": f"air2stream_{version}", "model": "air2stream"}
        | {"parameters": given.drop(columns="version").dropna(axis="columns").to_dict("index")}
        for version, given in parameters
    ]
    stations = str(shared / "data" / "rivers" / "swiss3" / "stations.csv")
    study = write_study(
        tmp_path, stations=stations, models=variants, schemes="with_discharge", reconstruction=False
    )
    figures = pd.read_csv(folder / "published_rmse.csv", dtype=str).melt(["station", "version"])
    figures["id"] = [
        f"simulation_rmse/{row.station}/air2stream_{row.version}/with_discharge/{row.variable}"
        for row in figures.itertuples()
    ]
    claims, lake = tmp_path / "claims.csv", tmp_path / "lake"
    figures[["id", "value"]].to_csv(claims, index=False)

    freeze_unaudited(build(study, lake), "v1")
    command = ["audit", study, "v1", "--claims", claims, "--lake", lake, "--jobs", 1]
    audit = CliRunner().invoke(app, list(map(str, command)))
    assert audit.exit_code == 0 and "30 of 30 claims are correct" in audit.stdout, audit.output


def test_the_errors_are_those_of_the_daily_runs_in_each_scheme_that_a_station_has(tmp_path):
    rivers = {"gauged": river(), "ungauged": river(seed=1).drop(columns="discharge_m3s")}
    study = write_study(tmp_path, rivers, models=["air2stream"], test_start="2020-03-01")
    workspace = build(study, tmp_path / "lake", until="tables/simulation_rmse")
    runs, errors = export(workspace, "simulations"), export(workspace, "simulation_rmse")
    assert errors[["station", "version"]].to_numpy().tolist() == [
        ["gauged", 5],
        ["gauged", 8],
        ["ungauged", 5],
    ]
    later = runs.query("station == 'ungauged' and date >= '2020-03-01'")
    assert errors["validation_days"].iloc[-1] == len(later) == 75
    rmse = ((later["simulated_c"] - later["observed_c"]) ** 2).mean() ** 0.5
    assert errors["validation_rmse_c"].iloc[-1] == pytest.approx(rmse)
    assert rmse < 0.4


def test_a_version_that_needs_discharge_sits_out_no_discharge_unless_that_is_all_there_is(tmp_path):
    models = ["persistence", {"name": "four", "model": "air2stream", "version": 4}]
    workspace = build(write_study(tmp_path, {"a": river()}, models=models), tmp_path / "lake")
    for table in ("metrics", "simulation_rmse"):
        assert set(export(workspace, table).query("model == 'four'")["scheme"]) == {"with_discharge"}
    ungauged = write_study(tmp_path, {"a": river().drop(columns="discharge_m3s")}, models=models)
    with pytest.raises(RivertempError, match="version 4 needs discharge"):
        build(ungauged, tmp_path / "lake")
