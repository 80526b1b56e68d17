import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.scenarios import Scenario, exceedances, figures
from rivertemp_pipeline.evaluation.standards import Season, Standard
from rivertemp_pipeline.models.air2stream.response import Response, calibrate
from tests.studies import build, export, made, river, write_study


def mixed(days, air_change_c=0.0, discharge_factor=1.0):
    """A simulated river that relaxes towards the air, and is cooled by an inflow at 6 °C."""
    water, flow = [8.0], discharge_factor * days["discharge_m3s"] / 30
    for air, share in zip(days["air_temp_c"][1:] + air_change_c, flow[1:], strict=True):
        water.append((water[-1] + 0.5 * (air + 3) + 6 * share) / (1.5 + share))
    return pd.Series(water, days.index)


@pytest.fixture(scope="module")
def response():
    days = river(1461).set_index("date")
    days["water_temp_c"] = mixed(days) + np.random.default_rng(0).normal(0, 0.3, len(days))
    return Response(calibrate(days[:1096]), days)


@pytest.mark.parametrize(
    "change", [{"air_change_c": 2}, {"discharge_factor": 0.7}, {"air_change_c": -1, "discharge_factor": 1.5}]
)
def test_the_changes_are_those_of_the_river_that_was_simulated(response, change):
    days, scenario = response.days, Scenario(name="s", **change)
    true = mixed(days, **change) - mixed(days)
    summer = figures(response, scenario, southern=False).set_index("figure").loc["summer mean"]
    assert summer["change_c"] == pytest.approx(true[days.index.month.isin([6, 7, 8])].mean(), rel=0.1)
    assert summer["change_low_c"] <= summer["change_c"] <= summer["change_high_c"] != summer["change_low_c"]
    assert summer["note"].startswith("an extrapolation")

    standard = Standard("weekly", "weekly_mean", (Season("01-01", "12-31", 18.0),))
    (row,) = exceedances(response, scenario, [standard], southern=False).to_dict("records")
    before, after = ((days["water_temp_c"] + each).rolling(7).mean().gt(18).sum() for each in (0, true))
    assert row["days_above"] == before
    assert row["change_days"] == pytest.approx(after - before, rel=0.15)


def test_a_change_in_winter_leaves_the_summer_alone(response):
    rows = figures(response, Scenario(name="s", air_change_c=3, months=[12, 1, 2]), southern=False)
    mean, summer, _ = rows["change_c"]
    assert (mean > 0.3, summer) == (True, pytest.approx(0, abs=1e-6))


def test_the_note_says_how_much_of_the_input_is_new(response):
    note = figures(response, Scenario(name="s", discharge_factor=0.1), southern=False)["note"][0]
    assert int(note.split()[-5]) > 90


def test_a_river_that_the_air_does_not_explain_is_refused(response):
    later = response.days.index.year == 2022
    usual = response.days["water_temp_c"].groupby(response.days.index.day_of_year).transform("mean")
    dammed = response.days.assign(water_temp_c=usual.rolling(31, 1, True).mean().where(later))
    with pytest.raises(RivertempError, match="do not explain this river"):
        figures(Response(response.fit, dammed), Scenario(name="s", air_change_c=2), southern=False)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"name": "wet", "precipitation_factor": 2}, "reads only air temperature and discharge"),
        ({"name": "same"}, "changes nothing"),
        ({"name": "dry", "discharge_factor": -30}, "discharge_factor"),
        ({"name": "hot", "air_change_c": 2, "stations": "b"}, "unknown station 'b'"),
    ],
)
def test_a_scenario_that_cannot_be_run_is_refused_in_the_study(tmp_path, scenario, message):
    with pytest.raises(RivertempError, match=message):
        load_study(write_study(tmp_path, {"a": river(5)}, scenarios=[scenario]))


def test_a_study_refuses_station_by_station_and_keeps_its_fits_frozen(tmp_path):
    def built(days, *scenarios):
        rivers = {"dry": river(1000)[:days].drop(columns="discharge_m3s"), "young": river(30)}
        study = write_study(tmp_path, rivers, scenarios=scenarios, test_start="2021-01-01")
        workspace = build(study, tmp_path / "lake", "tables/scenario")
        return workspace, {path: r.made_at for path, r in made(workspace).items() if "scenario/fit" in path}

    warmer = {"name": "warmer", "air_change_c": 2}
    _, fits = built(900, warmer)
    workspace, later = built(1000, warmer, {"name": "less", "discharge_factor": 0.7})
    assert later == fits != {}
    rows = export(workspace, "scenarios").groupby(["station", "scenario"]).first()
    assert rows.loc[("dry", "warmer"), "change_c"] == pytest.approx(2 * 0.8, abs=0.25)
    assert "reads no discharge" in rows.loc[("dry", "less"), "note"]
    assert "too short" in rows.loc[("young", "warmer"), "note"]
    assert rows["change_c"].count() == export(workspace, "scenario_exceedances")["change_days"].count() == 1
