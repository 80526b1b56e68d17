import subprocess
import sys
from datetime import timedelta

import dagster as dg
import time_machine

from rivertemp_pipeline.defs import running
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.defs.pruning import prune_runs
from rivertemp_pipeline.defs.sqlite_history import history_held_open
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from tests.studies import river, write_study

FOLLOWER = """
import sys, threading
import dagster as dg
instance, heard = dg.DagsterInstance.from_config(sys.argv[1]), threading.Event()
instance.watch_event_logs(sys.argv[2], None, lambda entry, _: "second" in entry.message and heard.set())
print(flush=True)
sys.exit(not heard.wait(30))
"""


def test_the_ui_follows_a_run_whose_log_is_folded_in_only_at_its_end(tmp_path):
    instance = open_instance(Lake(tmp_path))
    run, home = instance.add_run(dg.DagsterRun("job")), tmp_path / "_dagster"
    log = home / f"history/runs/{run.run_id}.db-wal"
    with history_held_open():
        instance.report_engine_event("first", run)
        command = [sys.executable, "-c", FOLLOWER, home, run.run_id]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
            follower.stdout.readline()
            instance.report_engine_event("second", run)
        assert follower.returncode == 0
        assert log.stat().st_size > 0
    assert not log.exists()
    assert [entry.message for entry in instance.all_logs(run.run_id)] == ["first", "second"]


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
    assert not (tmp_path / f"lake/_dagster/history/runs/{replaced}.db").exists()


def test_a_run_that_also_made_other_assets_is_not_pruned(tmp_path):
    workspace = open_study(write_study(tmp_path, stations=["a"]), tmp_path / "lake")
    instance, done = open_instance(workspace.lake), dg.DagsterRunStatus.SUCCESS
    for studies in (["test"], ["test", "other"]):
        assets = {dg.AssetKey([study, "report"]) for study in studies}
        last = instance.add_run(dg.DagsterRun("__ASSET_JOB", asset_selection=assets, status=done))
    with time_machine.travel(timedelta(days=31)):
        prune_runs(workspace, instance)
    assert instance.get_run_ids() == [last.run_id]
