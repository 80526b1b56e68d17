"""What commit 7315fb9 stored must open whole, and go on working, under today's code."""

import io
import json
import zipfile

import pandas as pd
import pytest
import time_machine
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.release import ArchivedRelease, LakeRelease
from tests.studies import build, export
from tests.upgrade.old_project import unpack

HASH = "6a9da288be9e506de39d6734a43eb0974e973085794e8555ded23cec343e2adb"  # as `publish` printed it
RMSE = "metrics/study/ridge/no_discharge/test/past/1/all/rmse_c"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path))
    return tmp_path


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments)))


def contents(project, *folders):
    files = (file for folder in folders for file in (project / "data_lake" / folder).rglob("*"))
    return {file: file.read_bytes() for file in files if file.is_file()}


def test_every_file_of_the_lake_the_release_and_the_archive_opens(project):
    lake, records = Lake("data_lake"), project / "data_lake/_records"
    paths = [json.loads(file.read_bytes())["path"] for file in records.rglob("*.json")]
    assert len(paths) > 100 and all(lake.read(path) for path in paths)
    assert all(len(lake.table(path).columns) for path in paths if path.endswith(".parquet"))
    with zipfile.ZipFile("v1.zip") as archive:
        for release in (LakeRelease(lake, "rivers", "v1"), ArchivedRelease(project / "v1.zip")):
            assert (release.hash, len(release.manifest.files)) == (HASH, 75)
            assert all(release.read(path) == archive.read(path) for path in release.manifest.files)
    for where in (["v1.zip"], ["study.yaml", "v1"]):
        chain = json.loads(run("audit", *where, RMSE, "--json"))
        assert chain["printed"] == "0.548"
        assert {raw["name"] for raw in chain["raw"]} >= {"2020.csv", "2021.csv", "upper.csv"}


def test_the_issued_forecasts_are_exported_as_they_were_issued(project):
    issued = pd.concat(map(pd.read_parquet, sorted(project.glob("data_lake/rivers/issued/*/*.parquet"))))
    rows = table("export", "study.yaml", "forecasts").sort_values(["station", "today", "lead"])
    assert len(rows) == 2 * 2 * 7
    assert list(rows["predicted_c"]) == list(issued["predicted_c"])
    assert rows["observed_c"].count() == 2 * 2


def test_a_build_and_gc_lose_nothing(project):
    kept = ("_objects", "rivers/releases", "rivers/issued", "rivers/pins")
    before, days = contents(project, *kept), pd.read_parquet("data_lake/rivers/daily/lower.parquet")
    raw = contents(project, "_raw").values()
    workspace = build("study.yaml", "data_lake")
    run("gc", "study.yaml")
    assert contents(project, *kept).items() >= before.items()
    assert set(raw) <= set(workspace.lake.read_all(workspace.lake.raw_files()))
    after = export(workspace, "daily").query("station == 'lower'").set_index("date")["water_temp_c"]
    assert after["2020-09-01":"2020-12-31"].count() > 115  # of the log that has left the inbox
    assert after.dropna().index.equals(days.set_index("date")["water_temp_c"].dropna().index)
    assert not LakeRelease(workspace.lake, "rivers", "v1").damaged(
        ArchivedRelease(project / "v1.zip").manifest.files
    )


def test_it_forecasts_from_the_refit_before_any_build(project):
    fits = contents(project, "rivers/fits", "rivers/operational")
    with time_machine.travel("2021-06-04T17:00Z"):
        week = table("forecast", "study.yaml")
    assert week.groupby("station")["predicted_c"].count().to_dict() == {"lower": 6, "upper": 6}  # from 2 June
    assert "persistence" not in set(week["model"])
    rows = table("export", "study.yaml", "forecasts")
    assert set(rows.query("today == '2021-06-04'")["origin"]) == {"2021-06-01"}
    assert contents(project, "rivers/fits", "rivers/operational") == fits


@pytest.mark.parametrize(
    "release", [["v1.zip", "--recompute"], ["study.yaml", "v1"]], ids=["archive", "lake"]
)
def test_the_audit_never_takes_the_release_for_altered(project, release):
    result = CliRunner().invoke(app, ["audit", *release, "--json", "--jobs", "1"])
    verdict = json.loads(result.stdout)
    assert (verdict["status"], result.exit_code) in [("passed", 0), ("other_values", 3)]
    unchecked = [name for name, counts in verdict["parts"].items() if counts["not checked"]]
    assert unchecked == ([] if "--recompute" in release else ["fits"]), verdict["findings"]
    assert verdict["printed"] > 1000 and verdict["parts"]["tables"]["same"] > 5


def test_explain_says_what_can_be_told_of_an_old_forecast(project):
    told = run("explain", "study.yaml", "--station", "upper")
    assert "It cannot be reproduced" in told and "It read rivers/daily/upper.parquet, SHA-256" in told
