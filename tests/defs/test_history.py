import queue
from datetime import timedelta

import dagster as dg
import time_machine
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus, PartitionBackfill

from rivertemp_pipeline.defs import running
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.defs.pruning import prune_runs
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from tests.studies import river, write_study


def test_the_ui_follows_a_run_and_no_file_is_left_but_the_one(tmp_path):
    with open_instance(Lake(tmp_path)) as instance, open_instance(Lake(tmp_path)) as webserver:
        run, heard = instance.add_run(dg.DagsterRun("job")), queue.Queue()
        webserver.watch_event_logs(run.run_id, None, lambda entry, _: heard.put(entry.message))
        for message in ("first", "second"):
            instance.report_engine_event(message, run)
            assert heard.get(timeout=60) == message
    assert [file.name for file in (tmp_path / "_dagster/history/runs").iterdir()] == ["index.db"]


def test_a_history_that_dagsters_own_storage_wrote_is_read_and_carried_on(tmp_path):
    (home := tmp_path / "_dagster").mkdir()
    with dg.DagsterInstance.local_temp(str(home), {"telemetry": {"enabled": False}}) as instance:
        old = instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED))
        instance.report_engine_event("before", old)
        instance.report_runless_asset_event(dg.AssetMaterialization("days", "before"))
    with open_instance(Lake(tmp_path)) as instance:
        instance.report_run_failed(old, "after")
        instance.report_runless_asset_event(dg.AssetMaterialization("days", "after"))
        assert [entry.message for entry in instance.all_logs(old.run_id)] == ["before", "after"]
        assert len(instance.fetch_run_status_changes(dg.DagsterEventType.RUN_FAILURE, 5).records) == 1
        events = instance.fetch_materializations(dg.AssetKey("days"), 5).records
        assert [event.asset_materialization.description for event in events] == ["after", "before"]


def test_the_daemon_leaves_a_backfill_alone_until_its_run_ends_and_the_ui_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr("dagster._daemon.controller.DEFAULT_DAEMON_INTERVAL_SECONDS", 30)
    requested = BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])
    with open_instance(Lake(tmp_path)) as daemon, open_instance(Lake(tmp_path)) as webserver:
        daemon.get_backfill_settings()
        daemon.add_backfill(PartitionBackfill("b", BulkActionStatus.REQUESTED, False, {}, 0.0))
        assert len(daemon.get_backfills(requested)) == 1
        started = dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags={"dagster/backfill": "b"})
        daemon.add_run(started)
        assert [len(each.get_backfills(requested)) for each in (daemon, webserver)] == [0, 1]
        daemon.report_run_failed(started)
        assert len(daemon.get_backfills(requested)) == 1


def test_old_runs_go_unless_a_release_names_them_or_the_ui_shows_their_files(tmp_path):
    def build(days, **options):
        study = write_study(tmp_path, {"a": river().head(days)}, models=[], reconstruction=False)
        running.build(workspace := open_study(study, tmp_path / "lake"), **options)
        return workspace

    assert not running.run_publication(build(100), "v1")
    build(101, until=["daily"])
    instance = open_instance((workspace := build(102)).lake)
    prune_runs(workspace, instance)
    shown, replaced, *published = instance.get_run_ids()
    with time_machine.travel(timedelta(days=31)):
        prune_runs(workspace, instance)
    assert instance.get_run_ids() == [shown, *published] and len(published) == 2
    assert instance.all_logs(shown) and not instance.all_logs(replaced)


def test_a_run_that_also_made_other_assets_is_not_pruned(tmp_path):
    workspace = open_study(write_study(tmp_path, stations=["a"]), tmp_path / "lake")
    instance, done = open_instance(workspace.lake), dg.DagsterRunStatus.SUCCESS
    for studies in (["test"], ["test", "other"]):
        assets = {dg.AssetKey([study, "report"]) for study in studies}
        last = instance.add_run(dg.DagsterRun("__ASSET_JOB", asset_selection=assets, status=done))
    with time_machine.travel(timedelta(days=31)):
        prune_runs(workspace, instance)
    assert instance.get_run_ids() == [last.run_id]
