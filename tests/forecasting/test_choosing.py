"""The report and the forecast choose a model by one rule."""

import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.locations import open_study
from tests.stages.test_report import Page
from tests.studies import build, export, river, write_study


def steady():
    """Below a dam that opens just before the validation days, on which persistence is thus best."""
    days = river(600, 2)
    return days.assign(
        water_temp_c=8 + np.where(days.index < 380, days["water_temp_c"], days.index / 100) / 10
    )


STATIONS = [{"station": "a"}, {"station": "b", "test_start": "2020-07-01"}, {"station": "dam"}]
SETTINGS = {
    "stations": STATIONS,
    "models": ["persistence", "ridge"],
    "schemes": ["no_discharge"],
    "test_start": "2020-03-01",
    "quality": {"daily_tests": False},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choice")
    rivers = {"a": river(600), "b": river(600, 1), "dam": steady()}
    return build(write_study(folder, rivers, **SETTINGS), folder / "lake")


@pytest.fixture
def served(built, tmp_path, monkeypatch):
    monkeypatch.setattr(issuing, "local_today", lambda *_: date(2020, 8, 23))
    folder = shutil.copytree(built.lake.root.parent, tmp_path / "copy")

    def first_rows(today=None, **settings):
        workspace = open_study(write_study(folder, **SETTINGS | settings), folder / "lake")
        return pd.concat(issue.rows.head(1) for issue in run_round(workspace, today=today)).set_index(
            "station"
        )

    return first_rows


def test_every_station_is_served_by_the_model_that_the_report_recommends(built, served):
    own = select(export(built, "scores"), station="dam", split="validation", mode="past", season="all")
    assert own.groupby("model")["rmse_c"].mean().idxmin() == "persistence"
    assert "ridge regression (without discharge) is recommended." in Page(built).findings
    rows = served()
    assert set(rows["model"]) == {"ridge"} and not rows["note"].str.contains("validation").any()


def test_a_model_that_the_study_names_is_served_with_that_reason(served):
    rows = served(forecast={"model": "persistence"})
    assert set(rows["model"]) == {"persistence"}
    assert "forecast.model names persistence, where ridge (no_discharge) is recommended" in rows["note"]["a"]


def test_a_replay_does_not_choose_by_days_that_were_still_to_come_at_another_station(served):
    early = served(date(2020, 6, 30))
    assert list(early["model"][["a", "dam"]]) == ["ridge", "persistence"]
    assert "this station's validation days alone" in early["note"]["dam"]
    assert set(served(date(2020, 7, 1))["model"]) == {"ridge"}
