import sys

import pytest

from rivertemp_pipeline.config import plugins
from rivertemp_pipeline.engine import code_versions

MINE = '''
import io

import pandas as pd

from rivertemp_pipeline.models.protocol import Fit, Forecaster
from rivertemp_pipeline.schemas import STATION, Column, Table
from rivertemp_pipeline.sources.file import FileSource
from rivertemp_pipeline.stages.declare import figure, table

from shared_numbers import LIMIT_C, OFFSET_C, SCALE


class Warmer(Forecaster):
    """Tomorrow is a little warmer than today."""

    step_c: float = 0.1

    def tasks(self):
        return [{"part": 1}]

    def fit(self, task, histories):
        return Fit(notes={"step_c": self.step_c + OFFSET_C})

    def predict(self, fit, station, issued, outlook=None):
        today = station.days.loc[issued, "water_temp_c"].to_numpy()
        return pd.DataFrame(
            {"mode": "past", "issued": issued, "lead": 1, "predicted_c": today + fit.notes["step_c"]}
        )


class TideGauge(FileSource):
    def read(self, data, name, site):
        rows = pd.read_csv(io.BytesIO(data), parse_dates=["date"])
        return rows.assign(discharge_m3s=rows["discharge_m3s"] * SCALE)


HOT = Table("hot", "Hot days.", {"station": STATION, "days": Column("integer", "Count")}, ("station",))


def days_above(limit_c):
    def count(daily, unused=None):
        return pd.DataFrame({"days": [(daily["water_temp_c"] > limit_c).sum()]})

    return table(HOT, each_station=True)(count)


hot = days_above(LIMIT_C)
'''


@pytest.fixture
def own_code(tmp_path, monkeypatch):
    """A folder with a user's modules. Calling it forgets them, as a new process would."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(plugins, "_study_folders", set())
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "shared_numbers.py").write_text("LIMIT_C = 15\nOFFSET_C = 0\nSCALE = 1\n")

    def forget():
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]
        code_versions.forget_code()

    yield forget
    forget()
