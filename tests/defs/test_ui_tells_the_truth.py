"""A real webserver and daemon, through a user's day. After each step, the UI must agree with the lake.

With WITH_CLUSTER=1 the same day runs over PostgreSQL, a Celery worker and S3.
"""

import os
import time
from contextlib import ExitStack

import pandas as pd
import pytest

from rivertemp_pipeline.defs.events import data_version
from rivertemp_pipeline.defs.keys import asset_key
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages.building import look
from rivertemp_pipeline.stages.status import COMBINED, stage_states
from tests.logs import as_csv, log
from tests.servers import celery_worker, cluster_servers
from tests.studies import river, rivertemp, write_study
from tests.ui import open_ui

BY_STATION = """query($with: [AssetKeyInput!]) {assetNodes(assetKeys: $with) {
    assetKey {path} partitionKeys dataVersionByPartition staleStatusByPartition}}"""
VIEW = """{assetNodes {
    assetKey {path} isPartitioned dataVersion staleStatus
    assetPartitionStatuses {... on DefaultPartitionStatuses {materializedPartitions failedPartitions}}
    assetMaterializations(limit: 1) {metadataEntries {
        label ... on TextMetadataEntry {text} ... on MarkdownMetadataEntry {mdStr}}}
    assetChecksOrError {... on AssetChecks {checks {name executionForLatestMaterialization {
        status evaluation {description metadataEntries {label ... on JsonMetadataEntry {jsonString}}}}}}}}}"""
LOG = """query($with: ID!) {logsForRun(runId: $with) {... on EventConnection {events {
    ... on MessageEvent {message}}}}}"""
DAYS = 260


class Day:
    def __init__(self, folder, lake):
        self.folder, self.lake, self.ui = folder, lake, None
        self.start = pd.Timestamp.now("UTC").tz_localize(None).normalize() - pd.Timedelta(days=DAYS)
        self.rivers = {name: river(DAYS, seed, self.start) for seed, name in enumerate("ab")}
        self.save()

    def save(self):
        inbox = {"kind": "inbox", "path": "inbox/{station}", "settle_s": 0, "quiet_after_h": None}
        for name in self.rivers:
            (self.folder / "inbox" / name).mkdir(parents=True, exist_ok=True)
        settings = {"models": ["persistence", "ensemble"], "schemes": ["no_discharge"], "timezone": "UTC"}
        self.study = write_study(self.folder, self.rivers, sources=["{station}.csv", inbox], **settings)

    def correct(self, station, row):
        self.rivers[station].loc[row, "water_temp_c"] += 0.2
        self.rivers[station].to_csv(self.folder / f"{station}.csv", index=False)

    def command(self, name, *more):
        return rivertemp(name, self.study, *more, "--lake", self.lake)

    def view(self):
        """By asset, after the study's name."""
        nodes = {"/".join(node["assetKey"]["path"][1:]): node for node in self.ui.ask(VIEW)}
        for node in self.ui.ask(
            BY_STATION, [node["assetKey"] for node in nodes.values() if node["isPartitioned"]]
        ):
            nodes["/".join(node["assetKey"]["path"][1:])] |= node
        return nodes

    def check(self, asset, name):
        checks = self.view()[asset]["assetChecksOrError"]["checks"]
        return next(check["executionForLatestMaterialization"] for check in checks if check["name"] == name)

    def disagreements(self):
        workspace, view, found = open_study(self.study, self.lake), self.view(), []
        staleness, stations = look(workspace), sorted(self.rivers)
        for state in stage_states(workspace):
            node = view["/".join(asset_key(workspace.study, state.stage).path[1:])]
            station = None if state.station == COMBINED else state.station
            (check,) = (c for c in node["assetChecksOrError"]["checks"] if c["name"] == "up_to_date")
            if not (result := (check["executionForLatestMaterialization"] or {}).get("evaluation")):
                found.append((state, "has no check"))
                continue
            listed = "".join(entry.get("jsonString", "") for entry in result["metadataEntries"])
            behind = f'"{station}"' in listed if station else bool(result["metadataEntries"])
            if behind != (state.state != "fresh"):
                found.append((state, result["description"]))
            if state.state == "fresh":
                shown = node["dataVersion"], node["staleStatus"], True
                if station:
                    shown = (
                        node["dataVersionByPartition"][stations.index(station)],
                        node["staleStatusByPartition"][stations.index(station)],
                        station in node["assetPartitionStatuses"]["materializedPartitions"],
                    )
                if shown != (
                    data_version(staleness.records(staleness.stages[state.stage], station)),
                    "FRESH",
                    True,
                ):
                    found.append((state, shown))
        return found

    def agrees(self):
        """The states that `rivertemp status` gives, once the sensor has had its time."""
        deadline = time.monotonic() + 240
        while (found := self.disagreements()) and time.monotonic() < deadline:
            time.sleep(3)
        assert found == []
        return {state.state for state in stage_states(open_study(self.study, self.lake))}


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    with ExitStack() as stack:
        day = Day(folder / "desk", str(folder / "lake"))
        if os.environ.get("WITH_CLUSTER"):
            servers, patch = (
                stack.enter_context(cluster_servers(folder)),
                stack.enter_context(pytest.MonkeyPatch.context()),
            )
            for name, value in {**servers, "XDG_STATE_HOME": str(folder / "state")}.items():
                patch.setenv(name, value)
            day.lake = servers["RIVERTEMP_LAKE"]
            open_study(day.study).lake.root.fs.mkdir("rivers")
            stack.enter_context(celery_worker(folder / "worker"))
        built = day.command("build", "--jobs", 1)
        assert built.returncode == 0 and "DEBUG" not in built.stderr, built.stderr
        day.ui = stack.enter_context(open_ui(day.study, day.lake, folder / "ui.log"))
        assert day.agrees() == {"fresh"}
        yield day


def test_a_corrected_value_shows_its_station_as_out_of_date(day):
    day.correct("a", 20)
    assert day.agrees() == {"fresh", "stale"}
    view = day.view()
    assert view["raw/file"]["staleStatusByPartition"] == ["STALE", "FRESH"]
    assert view["report"]["staleStatus"] == "STALE"


def test_materializing_that_station_alone_ends_green_with_new_tables_and_issues_nothing(day):
    before = day.view()["tables/metrics"]["dataVersion"]
    assert day.ui.materialize_all(["a"]) == "COMPLETED_SUCCESS"
    assert day.agrees() == {"fresh"}
    assert day.view()["tables/metrics"]["dataVersion"] != before
    assert not list(open_study(day.study, day.lake).lake.files("test/issued"))


def test_a_new_station_is_built_by_materializing_what_is_unsynced(day):
    day.rivers["c"] = river(DAYS, 2, day.start)
    day.save()
    day.ui.reload()
    day.ui.wait(lambda: day.view()["report"]["staleStatus"] == "STALE", pause_s=3)
    assert day.ui.launch(assets=[["test", "report"]])["status"] == "SUCCESS"
    assert day.agrees() == {"fresh"}


def test_a_forecast_tells_of_its_writes_and_warns_of_a_file_that_it_cannot_read(day):
    day.correct("a", DAYS - 2)
    assert day.command("forecast").returncode == 0
    assert day.disagreements() == []
    day.correct("a", DAYS - 3)
    (day.folder / "b.csv").write_text("date,water_temp_c\nsoon,warm\n")
    assert day.ui.launch("test_daily_forecast")["status"] == "SUCCESS"
    assert day.agrees() == {"fresh", "stale", "failed"}
    warning = day.check("forecast", "sources")
    assert warning["status"] == "FAILED" and warning["evaluation"]["description"].startswith("b: ")


def test_a_failed_run_is_on_its_jobs_page_and_runs_again_once_the_file_is_mended(day):
    assert day.command("build", "--jobs", 1).returncode == 1
    assert day.view()["readings"]["assetPartitionStatuses"]["failedPartitions"] == ["b"]
    place = f"{day.ui.place['repositoryName']}@{day.ui.place['repositoryLocationName']}"
    failed, first = day.ui.runs(
        pipelineName="test_backfill", tags=[{"key": ".dagster/repository", "value": place}]
    )
    assert (failed["status"], first["status"]) == ("FAILURE", "SUCCESS")
    clicked = day.ui.launch(assets=[["test", "daily"], ["test", "scores"]], station="b")
    assert clicked["status"] == "FAILURE"
    day.correct("b", DAYS - 1)
    assert day.ui.again(clicked, "FROM_FAILURE")["status"] == "SUCCESS"
    assert day.ui.again(failed, "ALL_STEPS")["status"] == "SUCCESS"
    assert day.agrees() == {"fresh"}


def test_a_bad_log_stays_visible_beside_another_stations_good_one(day):
    (day.folder / "inbox/a/junk.txt").write_text("dear diary\n")
    (day.folder / "inbox/b/one.csv").write_text(as_csv(log(days=1, start=f"{day.start:%Y-%m-%d}")))
    day.ui.wait(lambda: day.ui.runs(pipelineName="test_inbox", statuses=["SUCCESS"]))
    day.ui.wait(lambda: day.agrees() == {"fresh"}, pause_s=3)
    assert day.ui.launch(assets=[["test", "raw", "inbox"]], station="b")["status"] == "SUCCESS"
    result = day.ui.wait(lambda: day.check("raw/inbox", "collected"), pause_s=3)
    assert result["status"] == "FAILED" and "a: junk.txt is skipped" in result["evaluation"]["description"]


def test_publishing_asks_for_a_tag_and_a_number_is_traced_to_its_raw_file(day):
    assert day.ui.start("test_publish")["__typename"] == "RunConfigValidationInvalid"
    published = day.ui.launch("test_publish", config={"ops": {"test_releases": {"config": {"tag": "v1"}}}})
    assert published["status"] == "SUCCESS" and day.agrees() == {"fresh"}
    view = day.view()
    shown = {
        entry["label"]: entry for entry in view["releases"]["assetMaterializations"][0]["metadataEntries"]
    }
    assert shown["hash"]["text"] == view["releases"]["dataVersion"] and "rmse_c" in shown["headline"]["mdStr"]
    number = "metrics/station/a/ensemble/no_discharge/test/past/1/all/rmse_c"
    traced = day.ui.launch(
        "test_audit", config={"ops": {"test_audit_release": {"config": {"number": number}}}}
    )
    told = "\n".join(event.get("message", "") for event in day.ui.ask(LOG, traced["id"])["events"])
    (listing,) = look(open_study(day.study, day.lake)).project.lake.files("test/raw/file/a")
    (raw,) = open_study(day.study, day.lake).lake.require(listing).raw.values()
    assert traced["status"] == "SUCCESS" and raw[:12] in told and "fit.safetensors" in told
