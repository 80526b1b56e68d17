"""Whatever a user does, in whatever order: no byte is lost, releases audit, and healthy stations forecast."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import time_machine
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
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


class OrdinaryUse(RuleBasedStateMachine):
    """A study of two stations: one is a file that is exported again and again, and one has an inbox."""

    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp())
        (self.top / "0/inbox").mkdir(parents=True)
        self.folder, self.changes, self.days = self.top / "0", 0, FIRST_DAYS
        self.names = {"study": "test", "file": "upper", "inbox": "lower", "label": None}
        self.ignored, self.accumulate = None, False
        self.exported, self.logs = range(0), {}  # the rows of RIVER that lie in the file, and in each log
        self.taken_bytes, self.taken_logs, self.taken_exports = set(), {}, set()
        self.fitted, self.releases = set(), []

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

    @initialize()
    def start(self):
        self.export(0)
        self.log("000.csv", 0)
        self.build()

    @rule(days=st.integers(1, 9), new_log=st.booleans())
    def days_pass(self, days, new_log):
        self.days += days
        if self.exported:
            self.export(self.exported.start)
        if self.logs and not new_log:
            self.log(max(self.logs), self.logs[max(self.logs)].start)
        else:
            self.log(f"{self.days - days:03}.csv", self.days - days)

    @rule(days=st.sampled_from([120, 10, 0, None]), accumulate=st.booleans())
    def shorten_remove_or_restore_the_file(self, days, accumulate):
        self.export(0 if days is None else self.days - days)
        self.accumulate = accumulate
        if days == 0:
            (self.folder / "days.csv").unlink()

    @rule(ignore=st.booleans())
    def remove_or_ignore_the_oldest_log(self, ignore):
        self.ignored = min(self.taken_logs) if ignore else None
        if self.logs and not ignore:
            (self.folder / "inbox" / min(self.logs)).unlink()
            del self.logs[min(self.logs)]

    @rule(what=st.sampled_from(["label", "inbox", "file", "study", "folder"]))
    def rename(self, what):
        self.changes += 1
        if what == "folder":
            self.folder = self.folder.rename(self.top / str(self.changes))
        else:
            self.names[what] = f"{what}{self.changes}"
            self.fitted -= {"file", "inbox"} if what == "study" else {what}

    @rule()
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

    @rule()
    def forecast(self):
        workspace = self.open()
        with time_machine.travel(RIVER["date"][self.days].tz_localize("UTC") + pd.Timedelta(hours=7)):
            issues = {issue.station: issue for issue in issue_forecasts(workspace)}
        self.collected(workspace)
        for kind in (kind for kind in self.fitted if self.days - 1 in self.rows(kind)):
            issue = issues[self.names[kind]]
            assert issue.status != "refused" and issue.rows["predicted_c"].count() == 7, issue.notes

    @precondition(lambda self: not self.releases and self.is_whole("file") and self.is_whole("inbox"))
    @rule()
    def publish(self):
        self.open()
        workspace = build(self.folder / "study.yaml", self.folder / "lake")
        self.collected(workspace)
        freeze(workspace, "v1")
        self.releases.append((workspace.study.name, "v1"))

    @rule(with_study=st.booleans())
    def gc(self, with_study):
        workspace = self.open()
        collect_garbage(workspace.lake, [workspace] if with_study else [])

    @invariant()
    def no_byte_is_lost(self):
        raw = [file.read_bytes() for file in self.folder.glob("lake/_raw/*/*")]
        assert all(any(kept.startswith(given) for kept in raw) for given in self.taken_bytes)

    def teardown(self):
        """Every history ends in a gc, a forecast and an audit, since damage to those would last till then."""
        try:
            if self.taken_bytes:
                self.gc(with_study=True)
                self.no_byte_is_lost()
                self.forecast()
            for release in self.releases:
                assert audit(LakeRelease(self.open().lake, *release)).findings == []
        finally:
            shutil.rmtree(self.top)


def test_no_order_of_ordinary_acts_loses_a_byte_a_release_or_a_forecast():
    # Shrinking would take minutes. A failure prints its steps as they were.
    quick = settings(
        max_examples=5, stateful_step_count=16, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    run_machine(OrdinaryUse, settings=quick)
