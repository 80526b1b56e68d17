"""The real command, with its workers and its Dagster runs."""

import io
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from rivertemp_pipeline.locations import open_study
from tests.studies import build, made, river, rivertemp, write_study

STUDY = {
    "models": ["persistence", "xlstm"],
    "grid": {"window": [5, 8], "learning_rate": 0.001, "batch_size": 64},
    "epochs": 2,
    "test_start": "2020-02-01",
}


def test_a_bad_station_stops_no_other_and_only_it_is_redone_once_mended(tmp_path):
    gappy = river(seed=1).drop(range(100, 160))
    rivers = {
        "good": gappy,
        "dry": river(seed=2).drop(columns="discharge_m3s"),
        "short": river(30)[["date", "discharge_m3s"]],
    }
    study = write_study(tmp_path, rivers, **STUDY)

    failed = rivertemp("build", study, "--jobs", 2, cwd=tmp_path)
    assert failed.returncode == 1
    assert "Traceback" not in failed.stderr
    before_training = failed.stderr.partition("fits/")[0]
    for message in (
        "short failed: water_temp_c has no values",
        "dry: left out of with_discharge",
        "2019-04-11",
        "is short",
    ):
        assert message in before_training
    partial, metrics = (
        rivertemp("export", study, table, cwd=tmp_path) for table in ("predictions", "metrics")
    )
    assert set(pd.read_csv(io.StringIO(partial.stdout))["station"]) == {"good", "dry"}
    assert (partial.returncode, metrics.returncode, metrics.stdout) == (1, 1, "")
    assert "lacks short" in partial.stderr
    assert "waits for short" in metrics.stderr

    workspace = open_study(study, tmp_path / "data_lake")
    first = made(workspace)
    write_study(tmp_path, rivers | {"short": river(seed=3)}, **STUDY)
    mended = rivertemp("build", study, "--jobs", 2, cwd=tmp_path)
    assert mended.returncode == 0, mended.stderr
    assert "xlstm" in mended.stdout
    second = made(workspace)
    redone = {path: record.station for path, record in second.items() if record != first.get(path)}
    # The mended station can help to fill its neighbour's gap.
    assert [path for path in redone if redone[path] not in ("short", None)] == [
        "test/reconstruction/good.parquet"
    ]

    assert "nothing to do" in rivertemp("build", study, cwd=tmp_path).stderr
    assert made(workspace) == second

    # Rule 5: one process that was never interrupted makes the very same files.
    alone = made(build(study, tmp_path / "alone", "tables"))
    assert {path: record.sha256 for path, record in alone.items()}.items() <= {
        path: record.sha256 for path, record in second.items()
    }.items()

    instance = dg.DagsterInstance.from_config(str(tmp_path / "data_lake/_dagster"))
    run = instance.get_run_by_id(second["test/daily/good.parquet"].run)
    assert (run.job_name, run.remote_job_origin.job_name) == ("test_backfill", "test_backfill")


def test_the_yangtze_study_says_which_files_to_supply(tmp_path):
    assert rivertemp("init", tmp_path, "--from", "yangtze").returncode == 0
    result = rivertemp("build", "assets/yangtze.yaml", "--jobs", 1, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.count(".csv is missing") == 9
    assert f"{Path(tmp_path, 'records/yangtze/cuntan.csv')} is missing" in result.stderr
    assert "date, water_temp_c, air_temp_c" in result.stderr


def test_a_new_workspace_builds_on_one_stations_file_and_is_never_overwritten(tmp_path):
    folder = tmp_path / "My Rivers"
    assert rivertemp("init", folder).returncode == 0
    river().to_csv(folder / "records/my-station.csv", index=False)
    result = rivertemp("build", "assets/my-rivers.yaml", "--jobs", 1, cwd=folder)
    assert result.returncode == 0, result.stderr
    assert "pins that day" in result.stderr
    assert f"first build of my-rivers in the lake {folder / 'data_lake'}" in result.stderr
    assert (folder / "data_lake/my-rivers/report.html").exists()
    assert "exists already" in rivertemp("init", folder).stderr


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli", ["dagster", "torch", "pandas"]),
        ("defs.running", ["dagster", "torch", "numba", "matplotlib", "sklearn", "scipy"]),
        ("defs.definitions", ["torch", "kaggle", "numba", "matplotlib"]),
    ],
)
def test_slow_libraries_load_only_when_needed(module, unwanted):
    code = f"import sys, rivertemp_pipeline.{module}; print(*sys.modules.keys() & {unwanted})"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
        == []
    )
