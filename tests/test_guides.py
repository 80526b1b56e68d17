"""The guides, followed in order in one folder, as a reader would."""

import io
import re
import shlex
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from tests.logs import as_csv, log
from tests.studies import river

GUIDES = Path(__file__).parents[1] / "docs/guides"
ZONE, DAYS = "America/Los_Angeles", 200


def supply_files():
    today = pd.Timestamp.now(ZONE).tz_localize(None).normalize()
    days = river(DAYS + 7, start=today - pd.Timedelta(days=DAYS)).set_index("date").rename_axis("Date")
    days, coming = days[:DAYS], days[DAYS:]
    days["water_temp_c"].rename("Water temperature (°C)").to_csv("water.csv")
    (days["discharge_m3s"] * 35.315).rename("Discharge (cfs)").to_csv("flow.csv")
    air = (days["air_temp_c"] * 1.8 + 32).round(1).rename("Air temperature (°F)")
    air.to_csv("weather.csv", sep=";", decimal=",", date_format="%d/%m/%Y")
    coming["air_temp_c"].to_csv("outlook.csv")
    Path("inbox/creek").mkdir(parents=True)
    logged = log(days=10, start=f"{today - pd.Timedelta(days=10):%F}", step="1h", zone=ZONE)
    Path("inbox/creek/export.csv").write_text(as_csv(logged))


def follow(guide):
    """What each command printed, by its first word; and the names that the Python blocks made."""
    found = {}
    for language, text in re.findall(r"(?s)```(\w+)\n(.*?)```", (GUIDES / f"{guide}.md").read_text("utf-8")):
        if language == "yaml":
            study = Path("study.yaml")
            study.write_text(text if text.startswith("name:") else study.read_text("utf-8") + text, "utf-8")
        elif language == "python":
            exec(text, found)
        for line in text.splitlines() if language == "sh" else ():
            words = shlex.split(line.partition(">")[0])[1:]
            if words[0] != "ui":
                done = CliRunner().invoke(app, words + ["--jobs", "1"] * (words[0] == "build"))
                assert done.exit_code == 0, (line, done.output, done.exception)
                found[words[0]] = done.stdout
    return found


def week_of(found):
    return pd.read_csv(io.StringIO(found["forecast"]))


def test_the_guides_work_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RIVERTEMP_LAKE", raising=False)
    supply_files()
    assert list(week_of(follow("first-forecast"))["lead"]) == [1, 2, 3, 4, 5, 6, 7]
    assert set(week_of(follow("new-logger"))["model"]) == {"pretrained"}
    assert set(week_of(follow("every-morning"))["mode"]) == {"weather"}
    assert "Alder Creek" in Path("public/index.html").read_text("utf-8")
    notebook = follow("notebook")
    assert len(notebook["week"]) == notebook["outlook"]["air_temp_c"].count() == 7
    assert "water.csv" in follow("defend-a-number")["explain"]
