import numpy as np
import pytest

from rivertemp_pipeline.errors import RivertempError
from tests.reaches import described, sensors
from tests.studies import build, export, river, write_study

RIVER = {"velocity": 0.1, "dispersion": 50, "loss": 2e-5}


def study_of(folder, water, reach, **settings):
    water.to_csv(folder / "brook.csv")
    station = {"station": "brook", "timezone": "UTC", "reach": reach, "sources": ["brook.csv"]}
    return write_study(folder, stations=[station], **{"models": [], **settings})


def test_the_real_reach_beats_a_calibrated_numerical_model(shared, tmp_path):
    files = [str(shared / "data/reach" / name) for name in ("water_temp_c.csv", "weather.csv")]
    station = {"station": "brook", "timezone": "America/New_York", "reach": {}, "sources": files}
    study = write_study(tmp_path, stations=[station], models=[], test_start="2012-06-17")
    scores = export(build(study, tmp_path / "lake"), "reach_scores").set_index(["split", "predictor"])
    assert scores.loc[("test", "inlet"), "rmse_c"] == pytest.approx(0.198, abs=0.001)
    assert scores.loc[("test", "pinn"), "rmse_c"] < 0.133


def test_a_reach_yields_its_field_coefficients_offsets_and_plot(tmp_path):
    water = sensors(np.linspace(0, 5000, 6), days=4, step_s=1800, noise_c=0.03, **RIVER)
    water[3000] += 0.15
    workspace = build(study_of(tmp_path, water, {"velocity_ms": 0.1}), tmp_path / "lake")

    field = export(workspace, "reach_field").pivot(index="time", columns="position_m", values="water_temp_c")
    assert field.shape == (192, 21)
    error = (field[water.columns[1:]] - water.iloc[:, 1:])["2024-06-04":].to_numpy()
    scores = export(workspace, "reach_scores").query("split == 'test'").set_index("predictor")
    assert scores.loc["pinn", ["readings", "rmse_c"]].tolist() == pytest.approx(
        [240, np.sqrt(np.mean(error**2))]
    )
    assert scores.loc["pinn_with_offsets", "rmse_c"] < 0.05
    assert export(workspace, "reach_sensors").set_index("position_m")["offset_c"].idxmax() == 3000
    sources = export(workspace, "reach_coefficients").set_index("coefficient")["source"]
    assert sources[["velocity_ms", "dispersion_m2s", "shade"]].tolist() == ["given", "learnt", "assumed"]
    assert b"Distance downstream" in workspace.lake.read(workspace.path("figures/reach/brook", suffix=".svg"))


def test_two_sensors_are_enough(tmp_path):
    water = sensors([0, 2000], days=4, step_s=3600, noise_c=0.03, **RIVER)
    scores = export(build(study_of(tmp_path, water, {}), tmp_path / "lake"), "reach_scores")
    assert scores.query("split == 'test' and predictor == 'pinn'")["rmse_c"].item() < 0.06


def test_a_described_reach_needs_only_its_inlet_and_new_days_refit_nothing(tmp_path):
    water = sensors([0], days=6, **RIVER).set_axis(["water_temp_c"], axis="columns")
    reach, records = described(**RIVER, length_m=5000), []
    for part in (water[:"2024-06-04"], water):
        workspace = build(study_of(tmp_path, part, reach), tmp_path / "lake")
        records.append(workspace.lake.require(workspace.path("reach/fit/brook", suffix=".safetensors")))
    assert records[0] == records[1]
    assert len(export(workspace, "reach_field")) == 21 * len(water)
    assert export(workspace, "reach_scores").empty


@pytest.mark.parametrize(("length_m", "follows"), [(5000, True), (400_000, False)])
def test_a_reach_too_long_to_resolve_fails_a_check(tmp_path, length_m, follows):
    slow = {"velocity": 0.1, "dispersion": 1, "loss": 0.0, "length_m": length_m}
    water = sensors([0], days=6, step_s=3600, **slow).set_axis(["water_temp_c"], axis="columns")
    workspace = build(study_of(tmp_path, water, described(**slow)), tmp_path / "lake", until="reach/field")
    (check,) = workspace.lake.require(workspace.path("reach/field/brook")).checks
    assert check.passed == follows


def test_a_reach_that_only_describes_a_gauge_has_no_field(tmp_path):
    study = study_of(tmp_path, river(200).set_index("date"), {"length_m": 1000}, models=["persistence"])
    assert export(build(study, tmp_path / "lake", until="tables/reach"), "reach_coefficients").empty


def test_a_reach_shorter_than_its_sensors_stops_before_training(tmp_path):
    study = study_of(tmp_path, sensors([0, 900], **RIVER), {"length_m": 500})
    with pytest.raises(RivertempError, match="length_m is 500"):
        build(study, tmp_path / "lake", until="reach/history")
