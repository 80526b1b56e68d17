"""A network of simulated gauges that is run for simulated days against the fakes, with their limits."""

import math
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import AllowanceError
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.schemas import AIR
from rivertemp_pipeline.sources.allowance import queues
from rivertemp_pipeline.sources.weather_forecasts import previous_runs
from rivertemp_pipeline.stages import graph
from tests.fakes.open_meteo import SPANS
from tests.studies import build, write_study

FORECAST_HOUR = 12  # UTC


class Network:
    """Each gauge lies in a grid cell of its own, so that none shares a download."""

    def __init__(self, folder, services, clock, count, sources):
        self.services, self.clock, self.ready, self.builds = services, clock, set(), 0
        self.folder = folder
        self.stations = [f"0140{number:04}" for number in range(count)]
        stations = [
            {"station": name, "latitude": 35 + number // 10, "longitude": -85 + number % 10}
            for number, name in enumerate(self.stations)
        ]
        settings = {
            "models": ["ridge"],
            "forecast": {"model": "ridge"},
            "schemes": ["no_discharge"],
            "timezone": "America/New_York",
        }
        self.workspace = open_study(
            write_study(folder, stations=stations, sources=sources, **settings), folder / "lake"
        )

    def queues(self):
        return queues(self.workspace.lake)

    def build(self):
        """Build each station that is not ready yet, as far as the allowances go."""
        stages = graph.needed_for(graph.stages(self.workspace.study), ["scores"])
        staleness, self.builds = StalenessCheck(self.workspace, stages, refresh=True), self.builds + 1
        downloads = [stage for stage in stages if stage.name.startswith("raw/")]
        for station in sorted(set(self.stations) - self.ready):
            for stage in downloads:
                with suppress(AllowanceError):
                    materialize(staleness, stage, station)
            if all(
                self.workspace.lake.record(t.path) for s in downloads for t in staleness.targets(s, station)
            ):
                for stage in stages:
                    materialize(staleness, stage, station)
                self.ready.add(station)
        self.built_at = datetime.now(UTC)

    def wait_until(self, moment):
        """Let time pass, and build whenever a queue says that its downloads can go on."""
        while (due := min((queue.retry_at for queue in self.queues()), default=moment)) < moment:
            self.clock.move_to(max(due, datetime.now(UTC)))
            self.build()
        self.clock.move_to(moment)

    def next_day(self):
        """Wait for the next round of forecasts, and count the stations by their (mode, status)."""
        now = datetime.now(UTC)
        moment = now.replace(hour=FORECAST_HOUR, minute=0, second=0, microsecond=0)
        self.wait_until(moment if moment > now else moment + timedelta(days=1))
        self._review_records()
        issues = run_round(self.workspace, sorted(self.ready)) if self.ready else []
        return Counter((issue.rows.iloc[0].get("mode"), issue.status) for issue in issues)

    def differences_from_a_fresh_download(self):
        """At how many stations the readings or the earlier weather forecasts differ. It lifts the limits."""
        self.services.open_meteo.limits = dict.fromkeys(SPANS, math.inf)
        self.services.usgs.hourly_limit = 10**6
        fresh, today = build(self.folder / "study.yaml", self.folder / "fresh", "readings"), date.today()

        def held(workspace, station):
            site = workspace.study.by_station[station].site
            runs = previous_runs(workspace.lake, site, today - timedelta(366), today, [AIR])
            return workspace.lake.table(workspace.path("readings", station)), runs.days

        pairs = (zip(held(self.workspace, name), held(fresh, name), strict=True) for name in self.stations)
        return sum(not all(ours.equals(theirs) for ours, theirs in pair) for pair in pairs)

    def _review_records(self):
        """USGS approves a day, and revises, withdraws and adds an older value at one gauge each."""
        usgs, today = self.services.usgs, datetime.now(UTC).date()
        first, second, third = (self.stations[(today.day + n) % len(self.stations)] for n in range(3))
        if today.day % 7 == 0:
            usgs.provisional_from = str(today - timedelta(70))
        usgs.changes[first, "mean", str(today - timedelta(100))] = {"value": "9.9"}
        usgs.changes[second, "mean", str(today - timedelta(65))] = None
        usgs.changes[third, "flow", str(today - timedelta(120))] = {"qualifier": ["ESTIMATED"]}
