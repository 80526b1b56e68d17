"""What a new user types, slips included."""

import re
import socket
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError
from tests.studies import river, rivertemp, write_study

ROOT = Path(__file__).parents[2]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("command", [["forecast"], ["export", "metrics"], ["publish", "v1"], ["refit"]])
def test_a_command_in_the_wrong_folder_names_the_lake_and_starts_no_second_one(tmp_path, command):
    study, lake = write_study(tmp_path, {"upper": river()}), tmp_path / "elsewhere"
    with pytest.raises(RivertempError, match=f"not been built in the lake {re.escape(str(lake))}"):
        run(command[0], study, *command[1:], "--lake", lake)
    assert not lake.exists()


def test_the_ui_refuses_a_busy_port_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    study = write_study(tmp_path, {"upper": river()})
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = rivertemp("ui", study, "--port", other.getsockname()[1], cwd=tmp_path, timeout=120)
    assert done.returncode == 1
    assert "choose another with --port" in done.stderr


def test_the_example_in_a_new_study_works_once_it_is_uncommented(tmp_path):
    run("init", tmp_path / "2024")
    file = tmp_path / "2024/assets/2024.yaml"
    text = re.sub(r"(?m)^stations: .*", "", file.read_text())
    file.write_text(re.sub(r"(?m)^# (?=stations:|  )", "", text))
    study = load_study(file)
    assert study.name == "2024"
    assert [station.sources[0].path.name for station in study.stations] == ["rivers.xlsx", "weir pool.csv"]


def test_the_readmes_study_names_the_files_that_it_says(tmp_path):
    (text,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    (tmp_path / "study.yaml").write_text(text)
    upper, lower = (station.sources[0] for station in load_study(tmp_path / "study.yaml").stations)
    assert upper.path == tmp_path / "{station}.csv"
    assert (lower.path, lower.sheet) == (tmp_path / "rivers.xlsx", "Weir Pool")


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout == f"rivertemp {project['version']}\n"
