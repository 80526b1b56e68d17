"""Whatever a user does, in whatever order: no byte is lost, releases audit, and healthy stations forecast."""

import tempfile
from pathlib import Path

import pandas as pd
import time_machine
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.releases.release import LakeRelease
from rivertemp_pipeline.stages import graph
from tests.projects import inbox
from tests.studies import build, river, write_study

RIVER = river(400)[["date", "water_temp_c", "air_temp_c"]]
FIRST_DAYS = 240
# Each history has all of these, in an order of its own. Acts that are drawn singly mix too little.
ACTS = [
    *(("days_pass", days, new_log) for days, new_log in ((1, False), (9, True), (4, False), (2, True))),
    *(("export_the_last", days) for days in (120, 10, 0, None)),
    *(("rename", what) for what in ("label", "inbox", "file", "study", "folder")),
    *[("switch_accumulating",), ("switch_ignoring",), ("remove_the_oldest_log",)] * 2,
    *[("build",), ("forecast",), ("gc",)] * 3,
    ("publish",),
]


class OrdinaryUse:
    """A study of two stations: one is a file that is exported again and again, and one has an inbox."""

    def __init__(self, top):
        self.top = top
        (self.top / "0/inbox").mkdir(parents=True)
        self.folder, self.changes, self.days = self.top / "0", 0, FIRST_DAYS
        self.names = {"study": "test", "file": "upper", "inbox": "lower", "label": None}
        self.ignored, self.accumulate = None, False
        self.exported, self.logs = range(0), {}  # the rows of RIVER that lie in the file, and in each log
        self.taken_bytes, self.taken_logs, self.taken_exports = set(), {}, set()
        self.fitted, self.releases = set(), []
        self.export(0)
        self.log("000.csv", 0)

    def open(self):
        sources = {
            "file": {"path": "days.csv", "accumulate": self.accumulate},
            "inbox": inbox(label=self.names["label"], ignore=[self.ignored] if self.ignored else []),
        }
        stations = [{"station": self.names[kind], "sources": source} for kind, source in sources.items()]
        study = write_study(
            self.folder, name=self.names["study"], stations=stations, schemes=["no_discharge"], timezone="UTC"
        )
        return open_study(study, self.folder / "lake")

    def export(self, first):
        self.exported = range(first, self.days)
        RIVER[first : self.days].to_csv(self.folder / "days.csv", index=False)

    def log(self, name, first):
        self.logs[name] = range(first, self.days)
        RIVER[first : self.days].to_csv(self.folder / "inbox" / name, index=False)

    def rows(self, kind):
        """The rows of RIVER that a station should have."""
        if kind == "file":
            return self.taken_exports if self.accumulate and self.taken_exports else set(self.exported)
        return {row for name, rows in self.taken_logs.items() if name != self.ignored for row in rows}

    def collected(self, workspace):
        """Note what the lake was just given, and check that each station has the days that it should."""
        logs = {name: rows for name, rows in self.logs.items() if name != self.ignored}
        files = [*self.folder.glob("days.csv"), *(self.folder / "inbox" / name for name in logs)]
        self.taken_bytes |= {file.read_bytes() for file in files}
        self.taken_logs |= logs
        self.taken_exports |= set(self.exported)
        for kind in (kind for kind in ("file", "inbox") if self.rows(kind)):
            readings = workspace.lake.table(workspace.path("readings", self.names[kind]))
            assert set(readings["date"]) == set(RIVER["date"][sorted(self.rows(kind))])

    def is_whole(self, kind):
        return self.rows(kind) >= set(range(FIRST_DAYS))

    def is_healthy(self, kind):
        """Whether it has yesterday's reading, and enough days to size an interval by."""
        return self.days - 1 in self.rows(kind) and len(self.rows(kind)) >= 120

    def days_pass(self, days, new_log):
        self.days += days
        if self.exported:
            self.export(self.exported.start)
        if self.logs and not new_log:
            self.log(max(self.logs), self.logs[max(self.logs)].start)
        else:
            self.log(f"{self.days - days:03}.csv", self.days - days)

    def export_the_last(self, days):
        """Shorten the file, remove it (0) or restore all of it (None)."""
        self.export(0 if days is None else self.days - days)
        if days == 0:
            (self.folder / "days.csv").unlink()

    def switch_accumulating(self):
        self.accumulate = not self.accumulate

    def switch_ignoring(self):
        self.ignored = None if self.ignored else min(self.taken_logs)

    def remove_the_oldest_log(self):
        if self.logs:
            (self.folder / "inbox" / min(self.logs)).unlink()
            del self.logs[min(self.logs)]

    def rename(self, what):
        self.changes += 1
        if what == "folder":
            self.folder = self.folder.rename(self.top / str(self.changes))
        else:
            self.names[what] = f"{what}{self.changes}"
            self.fitted -= {"file", "inbox"} if what == "study" else {what}

    def build(self):
        workspace, failures = self.open(), {}
        stages = graph.needed_for(graph.stages(workspace.study), ["scores"])
        staleness = StalenessCheck(workspace, stages, refresh=True)
        for stage in stages:
            for station in staleness.partitions(stage):
                try:
                    materialize(staleness, stage, station)
                except RivertempError as error:
                    failures.setdefault(station, error)
        self.collected(workspace)
        for kind in ("file", "inbox"):
            if (failure := failures.get(self.names[kind])) is None:
                self.fitted.add(kind)
            assert failure is None or not self.is_whole(kind), failure

    def forecast(self):
        workspace = self.open()
        with time_machine.travel(RIVER["date"][self.days].tz_localize("UTC") + pd.Timedelta(hours=7)):
            issues = {issue.station: issue for issue in issue_forecasts(workspace)}
        self.collected(workspace)
        for kind in filter(self.is_healthy, self.fitted):
            issue = issues[self.names[kind]]
            assert issue.status != "refused" and issue.rows["predicted_c"].count() == 7, issue.notes

    def publish(self):
        """A release needs every station, so the user first undoes what keeps one from being built."""
        self.ignored = None
        if not self.is_whole("file"):
            self.export(0)
        self.open()
        workspace = build(self.folder / "study.yaml", self.folder / "lake")
        self.collected(workspace)
        self.fitted = {"file", "inbox"}
        freeze(workspace, "v1")
        self.releases.append((workspace.study.name, "v1"))

    def gc(self):
        workspace = self.open()
        collect_garbage(workspace.lake, [workspace])

    def check(self):
        lake = Lake(self.folder / "lake")
        assert set(self.taken_bytes) <= set(lake.read_all(lake.raw_files()))
        for release in self.opened_releases():
            assert not release.damaged(release.manifest.files)

    def opened_releases(self):
        return [LakeRelease(Lake(self.folder / "lake"), *release) for release in self.releases]


# Shrinking would take minutes, so a failure shows its acts as they were.
@settings(max_examples=2, phases=[Phase.generate])
@given(st.permutations(ACTS).filter(lambda acts: acts != ACTS))
def test_no_order_of_ordinary_acts_loses_a_byte_a_release_or_a_forecast(acts):
    with tempfile.TemporaryDirectory() as folder:
        use = OrdinaryUse(Path(folder))
        for name, *arguments in [("build",), *acts, ("gc",), ("days_pass", 1, True), ("forecast",)]:
            note(f"{name}{tuple(arguments)}")
            getattr(use, name)(*arguments)
            use.check()
        (release,) = use.opened_releases()
        assert audit(release).findings == []
