"""A study's folder with its lake, and the ordinary things that a user does to them."""

import shutil

from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from tests.studies import build, made, river, write_study


def month(number, level=8.0):
    """Twenty days of a month of 2020, in a river at about `level` °C."""
    days = river(20, number, f"2020-{number:02}-01")[["date", "water_temp_c"]]
    return days.assign(water_temp_c=(level + days["water_temp_c"].diff().fillna(0) / 2).round(2))


def inbox(path="inbox", **settings):
    return {"kind": "inbox", "path": path, "settle_s": 0, **settings}


class Project:
    def __init__(self, folder, lake=None):
        self.folder, self.lake = folder, lake or folder / "data_lake"

    def put(self, name, days):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        days.to_csv(file, index=False)
        return file

    def build(self, *sources, station="a", **settings):
        """The station's water temperature by date. It sets `warnings` to those of the collection."""
        stations = [{"station": station, "sources": list(sources), "timezone": "UTC"}]
        self.study = write_study(self.folder, stations=stations, models=[], **settings)
        self.workspace = workspace = build(self.study, self.lake, "daily")
        own = workspace.study.stations[0].sources
        records = (made(workspace)[workspace.path("raw", s.kind, station, s.label)] for s in own)
        self.warnings = "; ".join(c.message for record in records for c in record.checks if not c.passed)
        days = workspace.lake.table(workspace.path("daily", station))
        return days.set_index("date")["water_temp_c"].dropna()

    def run(self, *arguments):
        arguments = [*map(str, arguments), "--lake", str(self.lake)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def raw(self):
        return [file.read_bytes() for file in self.lake.glob("_raw/*/*")]

    def as_released(self):
        """Leave the lake as the first release wrote one: with listings, and no histories."""
        shutil.rmtree(self.lake / "_history", ignore_errors=True)
        for record in self.lake.glob("_records/*/raw/*/*/*.json"):
            record.write_text(record.read_text().replace('"history":', '"other":'))
