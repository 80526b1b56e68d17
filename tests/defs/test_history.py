import subprocess
import sys

import dagster as dg

from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.defs.sqlite_history import history_held_open
from rivertemp_pipeline.lake.store import Lake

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
