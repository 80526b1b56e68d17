"""What must not stop the forecast: other code, changed files, and faults at another station."""

import json
import shutil
from datetime import date
from types import SimpleNamespace

import pandas as pd
import pytest

from rivertemp_pipeline.engine.materialize import materialize, materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.operational import Refitted, announce
from tests.studies import build, made, river, write_study

RIVERS = {name: river(600, seed) for seed, name in enumerate("abc")}
SETTINGS = {
    "models": ["persistence", "ridge", "ensemble"],
    "schemes": ["no_discharge"],
    "test_start": "2020-03-01",
}
TODAY = date(2020, 8, 23)  # the day after the records end
NUMBERS = ["model", "predicted_c", "q05", "q95"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("basin")
    build(write_study(folder, RIVERS, **SETTINGS), folder / "lake", "tables/metrics")
    return folder


@pytest.fixture
def basin(built, tmp_path, monkeypatch):
    monkeypatch.setattr(issuing, "local_today", lambda *_: TODAY)
    folder = shutil.copytree(built, tmp_path / "basin")

    def study(stations="abc", **settings):
        return open_study(
            write_study(folder, stations=list(stations), **SETTINGS | settings), folder / "lake"
        )

    return SimpleNamespace(folder=folder, study=study)


def issues(workspace, **options):
    return {issue.station: issue for issue in run_round(workspace, **options)}


def build_what_can_be(workspace):
    stages = graph.needed_for(graph.stages(workspace.study), ["tables/metrics"])
    staleness, failed = StalenessCheck(workspace, stages, refresh=True), set()
    for stage in stages:
        for station in staleness.partitions(stage):
            try:
                materialize(staleness, stage, station)
            except RivertempError:
                failed.add(station)
    return failed


def refit(workspace):
    refitted = Refitted.of(workspace, date(2020, 8, 1))
    announce(refitted)
    stages = graph.needed_for(graph.stages(refitted.study), ["scores"])
    materialize_all(StalenessCheck(refitted, stages), stages)


def spoil_weights(workspace, folder):
    """As after an upgrade that changed the layout of a model's weights."""
    for path in list(workspace.lake.files(f"test/{folder}")):
        fit = stored.from_bytes(workspace.lake.read(path))
        renamed = Fit({f"{name}_old": array for name, array in fit.arrays.items()}, fit.notes)
        workspace.lake.write(path, stored.to_bytes(renamed), workspace.lake.require(path))


@pytest.mark.parametrize("refitted", [False, True])
def test_a_fit_made_by_other_code_serves_as_before(basin, refitted):
    workspace = basin.study(models=["persistence", "ridge"])
    if refitted:
        refit(workspace)
    before = issues(workspace)["a"].rows
    assert before[["model", "origin"]].iloc[0].tolist() == [
        "ridge",
        pd.Timestamp("2020-08-01" if refitted else "2020-03-01"),
    ]
    for file in (basin.folder / "lake/_records/test").rglob("*.safetensors.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"code": "earlier"}))
    pd.testing.assert_frame_equal(issues(workspace)["a"].rows, before)


def test_a_fit_serves_with_its_own_settings_until_the_next_build(basin):
    before = issues(basin.study(), stations=["a"], model="ensemble")["a"]
    changed = basin.study(models=["persistence", "ridge", {"model": "ensemble", "seed": 1}])
    after = issues(changed, stations=["a"], model="ensemble")["a"]
    pd.testing.assert_frame_equal(after.rows[NUMBERS], before.rows[NUMBERS])
    assert "ensemble keeps its earlier settings" in after.rows["note"][0]


def test_weights_that_cannot_be_read_give_way_to_an_older_fit_and_then_to_the_next_model(basin):
    workspace = basin.study(models=["persistence", "ridge"], forecast={"model": "ridge"})
    refit(workspace)
    spoil_weights(workspace, "operational/2020-08-01/fits/ridge")
    first = issues(workspace, stations=["a"])["a"].rows.iloc[0]
    assert (first["model"], first["origin"]) == ("ridge", pd.Timestamp("2020-03-01"))
    assert "ridge (no_discharge), as refitted on 2020-08-01, cannot serve" in first["note"]

    spoil_weights(workspace, "fits/ridge")
    first = issues(workspace, stations=["a"])["a"].rows.iloc[0]
    assert (first["model"], first["status"]) == ("persistence", "current")
    assert "and ridge (no_discharge) cannot serve" in first["note"]
    assert issues(workspace, stations=["a"], model="ridge")["a"].status == "refused"


def test_a_file_cut_to_its_last_120_days_is_still_forecast_and_so_are_the_others(basin):
    workspace = basin.study(forecast={"model": "ridge"})
    before = issues(workspace)
    RIVERS["a"].tail(120).to_csv(basin.folder / "a.csv", index=False)
    after = issues(workspace)
    assert [(issue.status, issue.rows["model"][0]) for issue in after.values()] == [("current", "ridge")] * 3
    assert list(after["a"].rows["predicted_c"]) == pytest.approx(
        list(before["a"].rows["predicted_c"]), abs=0.02
    )
    pd.testing.assert_frame_equal(after["b"].rows, before["b"].rows)


@pytest.mark.parametrize(
    ("step", "status", "failing"),
    [("materialize", "current", ["sources"]), ("keep", "refused", []), ("rescore", "current", ["skill"])],
)
def test_no_fault_at_one_station_ends_the_round(basin, monkeypatch, step, status, failing):
    real = getattr(issuing, step)

    def faulty(*arguments):
        if any(getattr(each, "station", each) == "a" for each in arguments[1:3]):
            raise ZeroDivisionError("a fault in the code")
        return real(*arguments)

    monkeypatch.setattr(issuing, step, faulty)
    found = issues(basin.study(forecast={"model": "ridge"}), scheduled=True)
    assert [issue.status for issue in found.values()] == [status, "current", "current"]
    assert [check.name for issue in found.values() for check in issue.checks if not check.passed] == failing
    assert "ZeroDivisionError: a fault in the code" in repr([found["a"].notes, found["a"].checks])


def test_a_model_that_fails_at_one_station_gives_way_there_alone(basin, monkeypatch):
    real = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda *given: [][0] if given[2].station == "a" else real(*given))
    found = issues(basin.study(forecast={"model": "ridge"}))
    assert [issue.rows["model"][0] for issue in found.values()] == ["ensemble", "ridge", "ridge"]
    assert "ridge (no_discharge) cannot serve: IndexError" in found["a"].rows["note"][0]


def test_a_damaged_pin_of_the_schedule_leaves_todays_forecast(basin):
    workspace = basin.study()
    workspace.lake.put("test/pins/schedule/a.json", b"{")
    issue = issues(workspace, stations=["a"], scheduled=True)["a"]
    assert issue.status == "current" and "missed days cannot be issued" in issue.rows["note"][0]


def test_a_station_keeps_its_place_in_the_pool_while_its_file_is_missing(basin):
    def pooled():
        return {path: record for path, record in made(workspace).items() if "/fits/ensemble/" in path}

    workspace = basin.study(forecast={"model": "ensemble"})
    before, fits = issues(workspace), pooled()
    assert all(check.passed for issue in before.values() for check in issue.checks)
    (basin.folder / "b.csv").rename(basin.folder / "away.csv")
    assert build_what_can_be(workspace) == {"b", None}
    missing = issues(workspace)
    (basin.folder / "away.csv").rename(basin.folder / "b.csv")
    for after in (missing, issues(workspace)):
        for station, issue in after.items():
            pd.testing.assert_frame_equal(issue.rows[NUMBERS], before[station].rows[NUMBERS])
    assert pooled() == fits
    assert [s for s, issue in missing.items() if not issue.checks[0].passed] == ["b"]
    assert missing["b"].checks[0].name == "sources" and "b.csv" in missing["b"].checks[0].message


def test_a_pool_that_is_refitted_holds_a_missing_station_and_drops_a_removed_one(basin):
    (basin.folder / "b.csv").unlink()
    workspace = basin.study("ab", forecast={"model": "ensemble"})
    build_what_can_be(workspace)
    fit = workspace.lake.require("test/fits/ensemble/no_discharge/2020-03-01/fit.safetensors")
    assert set(fit.settings["sites"]) == {"a", "b"}
    assert [issue.rows["model"][0] for issue in issues(workspace).values()] == ["ensemble"] * 2


def test_days_of_another_target_or_that_a_model_refused_are_no_last_good_days(basin):
    def pool(workspace):
        (stage,) = (s for s in graph.stages(workspace.study) if s.name == "fits/ensemble/no_discharge")
        return set(stage.plan(workspace, ["a"])[0].settings["sites"])

    assert pool(basin.study()) == {"a", "b", "c"}
    assert pool(basin.study(target="water_temp_max_c")) == {"a"}
    lake, path = basin.study().lake, "test/windows/no_discharge/b/2020-03-01.parquet"
    lake.write(path, b"days that failed the check of readiness", lake.require(path))
    assert pool(basin.study()) == {"a", "c"}
