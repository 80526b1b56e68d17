"""One table or figure of the report by its name, as it is shown there, for an export."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import pandas as pd

from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.publishing.names import station_names
from rivertemp_pipeline.publishing.report import charts
from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.grids import Grid
from rivertemp_pipeline.publishing.report.outline import FAMILIES, OF_A_STATION, outline
from rivertemp_pipeline.publishing.report.views import View, lay_out, of_station
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.exporting import find_table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.station_charts import StationCharts, StationFiles
from rivertemp_pipeline.stages.workspace import Workspace

DPI = 300


class ReportParts:
    """Nothing is written to the lake, and what is out of date is refused."""

    def __init__(self, workspace: Workspace, stations: Sequence[str] = ()) -> None:
        self.workspace, self.stations = workspace, workspace.study.known(stations)
        self.staleness = StalenessCheck(workspace, graph.stages(workspace.study))
        self.names = station_names({entry.station: entry.name for entry in workspace.study.stations})

    def grids(self, name: str) -> list[Grid]:
        """One table by the name beneath it on the page, or all that the report shows of a stored table."""
        shown = list(self._views())
        views = [view for view in shown if name in (view.export_name, view.table)]
        if not views and "-" in name:
            raise RivertempError(unknown("table of the report", name, [view.export_name for view in shown]))
        grids = [grid for view in views if (grid := self._grid(view, self.tables[view.table]))]
        if not grids and "-" not in name:
            found = find_table(self.workspace, name, self.stations)
            found.require_whole()
            stored = Stored(found.table, pd.concat(found.parts(), ignore_index=True), stations=self.names)
            grids = list(filter(None, [lay_out(View(name), stored)]))
        if not grids:
            raise RivertempError(f"{name} has no rows{' for that station' * bool(self.stations)} to show")
        return grids

    def image(self, name: str, suffix: str) -> bytes:
        """A figure of the study, or a chart of one station. A PNG has 300 dots an inch."""
        figures = [stage for stage in self.staleness.stages.values() if stage.kind == Kind.FIGURE]
        stages = {stage.name.removeprefix("figures/"): stage for stage in figures}
        if name not in (*stages, *charts.NAMES):
            raise RivertempError(unknown("figure", name, [*stages, *charts.NAMES]))
        if name not in stages:
            return self._chart(name)[suffix]
        station = self._one_station(name) if stages[name].per_station else None
        self._require_fresh(stages[name].name, station)
        for target in self.staleness.targets(stages[name], station):
            if target.path.endswith(suffix):
                image = (
                    target.make(dpi=DPI).content
                    if suffix == ".png"
                    else self.workspace.lake.read(target.path)
                )
                assert isinstance(image, bytes)
                return image
        raise RivertempError(f"the figure {name} has nothing to show for {station or 'this study'}")

    @cached_property
    def tables(self) -> Mapping[str, Stored]:
        found = {}
        for stage in self.staleness.stages.values():
            if stage.kind == Kind.TABLE and stage.table:
                self._require_fresh(stage.name, None)
                rows = self.workspace.lake.table(self.workspace.path(stage.name))
                found[stage.table.name] = Stored(stage.table, rows, stations=self.names)
        return found

    def _views(self) -> Iterator[View]:
        """Both papers' too, whatever the study's models."""
        sections = outline(self.tables, (), set().union(*FAMILIES.values()))
        items = [item for section in sections for item in section.items]
        items += [view for views in OF_A_STATION.values() for view in views]
        return (item for item in items if isinstance(item, View) and item.table in self.tables)

    def _grid(self, view: View, stored: Stored) -> Grid | None:
        if any(view in views for views in OF_A_STATION.values()) and len(self.stations) != 1:
            view = of_station(view)
        if self.stations and "station" in stored.frame:
            view = of_station(view, self.stations)
        return lay_out(view, stored)

    def _chart(self, name: str) -> dict[str, bytes]:
        from rivertemp_pipeline.publishing.figures.charts import chart_figure
        from rivertemp_pipeline.publishing.figures.style import render

        station, study = self._one_station(name), self.workspace.study
        reader = StationCharts(self.workspace.lake, self.tables, study.target)
        for chart in reader.of(StationFiles.of(self.workspace, station)):
            if chart.name == name:
                return render(partial(chart_figure, chart, self.names[station]), study.simulated, DPI)
        raise RivertempError(f"the chart {name} has nothing to show for {station}")

    def _one_station(self, name: str) -> str:
        if len(stations := self.stations or self.workspace.stations) != 1:
            raise RivertempError(f"{name} is drawn for one station at a time; name it with --station")
        return stations[0]

    def _require_fresh(self, stage: str, station: str | None) -> None:
        if reason := self.staleness.why_stale(self.staleness.stages[stage], station):
            raise RivertempError(f"{stage} is not up to date: {reason}. Run `rivertemp build`")
