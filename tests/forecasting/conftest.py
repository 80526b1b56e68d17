import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.locations import open_study
from tests.studies import build, river, write_study

SETTINGS = {"models": ["persistence", "ridge"], "schemes": ["with_discharge"], "test_start": "2021-01-01"}


@pytest.fixture(scope="session")
def fitted_lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    build(write_study(folder, {"a": river(900)}, **SETTINGS), folder / "lake", "scores")
    return folder / "lake"


@pytest.fixture
def gauge(fitted_lake, tmp_path, monkeypatch):
    """A simulated station with fits from before 2021. `on(today)` sets the clock and logs up to its eve."""
    truth, lake = pd.concat([river(900), river(1100)[900:]]), shutil.copytree(fitted_lake, tmp_path / "lake")

    def on(today, days=None, **settings):
        monkeypatch.setattr(issuing, "local_today", lambda *_: pd.Timestamp(today).date())
        days = truth[truth["date"] < today] if days is None else days
        return open_study(write_study(tmp_path, {"a": days}, **SETTINGS | settings), lake)

    return SimpleNamespace(on=on, truth=truth, lake=lake, study=tmp_path / "study.yaml")
