"""Reads what a station's charts are drawn from, for the report and for an export."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from rivertemp_pipeline.evaluation.interruptions import FLAG
from rivertemp_pipeline.evaluation.metrics import next_day
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing.report.cells import Row, records
from rivertemp_pipeline.publishing.report.charts import Chart, Records, charts
from rivertemp_pipeline.publishing.report.sentences import Tables, model_with_inputs
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.stages.workspace import Workspace

SERIES_STAGES = ("readings", "daily", "reconstruction", "predictions")
SERIES = ("date", WATER, MAXIMUM, "filled", "q05", "q95")
FORECAST = ["origin", "selected", "mode", "split", "lead", "date", "predicted_c", "q05", "q95"]


@dataclass(frozen=True)
class StationFiles:
    station: str
    readings: str
    daily: str
    origins: str
    reconstruction: str | None
    predictions: Mapping[tuple[str, str], str]  # by model and scheme
    standards: Sequence[Standard]

    @classmethod
    def of(cls, workspace: Workspace, station: str) -> "StationFiles":
        study = workspace.study
        return cls(
            station,
            workspace.path("readings", station),
            workspace.path("daily", station),
            workspace.path("origins", station),
            workspace.path("reconstruction", station) if study.reconstruction else None,
            {
                (m, s): workspace.path("predictions", m, s, station)
                for m in study.models
                for s in study.schemes
            },
            study.standards_at(station),
        )

    @property
    def inputs(self) -> list[str]:
        return [self.readings, self.daily, *filter(None, [self.reconstruction]), *self.predictions.values()]


class StationCharts:
    def __init__(self, lake: Lake, tables: Tables, target: str) -> None:
        self.lake, self.target = lake, target
        self.interruptions: dict[str, list[Row]] = defaultdict(list)
        for row in records(tables["interruptions"].frame):
            self.interruptions[row["station"]].append(row)
        self.models: dict[str, tuple[str, str]] = {}
        if "metrics" in tables and (best := tables["metrics"].featured) is not None:
            # The model that the report examines or, at a station without its inputs, the nearest to it.
            rows = next_day(tables["metrics"].frame, "station")
            order = {name: rows[name] == best[name] for name in ("model", "scheme")}
            rows = rows.loc[(2 * order["model"] + order["scheme"]).sort_values(kind="stable").index]
            self.models = {
                row["station"]: (row["model"], row["scheme"]) for row in records(rows[["station", *order]])
            }

    def of(self, files: StationFiles) -> list[Chart]:
        lake, interruptions = self.lake, self.interruptions[files.station]
        facts = lake.require(files.readings).facts
        needs_readings = facts["logged_water"] or any(row["kind"] == FLAG for row in interruptions)
        filled = (
            files.reconstruction
            if files.reconstruction and lake.require(files.reconstruction).facts["filled_days"]
            else None
        )
        forecasts, model = None, self.models.get(files.station)
        if model:
            start = pd.Timestamp(lake.require(files.origins).facts["test_start"])
            rows = lake.table(files.predictions[model], FORECAST)
            wanted = (rows["origin"].to_numpy() == start) & rows["selected"].to_numpy()
            forecasts = rows[wanted & (rows["split"].array == "test") & (rows["mode"].array == "past")]
        found = Records(
            self._table(files.daily, SERIES),
            interruptions,
            lake.table(files.readings) if needs_readings else None,
            facts["timezone"],
            self._table(filled, SERIES) if filled else None,
            forecasts,
            model_with_inputs(*model) if model else "",
            files.standards,
        )
        return charts(found, self.target)

    def _table(self, path: str, wanted: Sequence[str]) -> pd.DataFrame:
        return self.lake.table(
            path, [name for name in self.lake.require(path).facts["columns"] if name in wanted]
        )
