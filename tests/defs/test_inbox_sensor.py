import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from rivertemp_pipeline.defs.building import build
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.sources.inbox import InboxSource
from tests.logs import as_csv, log
from tests.sensing import Daemon
from tests.studies import river, write_study

pytestmark = pytest.mark.filterwarnings("ignore::dagster.PreviewWarning")


def logged_study(folder, *others, settle_s=0, **settings):
    (folder / "inbox").mkdir()
    sources = [{"kind": "inbox", "path": "inbox", "settle_s": settle_s}, *others]
    return write_study(folder, stations=[{"station": "a", "sources": sources}], timezone="UTC", **settings)


def made(result):
    assert result.success
    return {"/".join(event.asset_key.path[1:]) for event in result.get_asset_materialization_events()}


def means(workspace):
    return workspace.lake.table(workspace.path("daily", "a"))["water_temp_c"].tolist()


def test_a_new_file_starts_one_run_and_no_first_training(tmp_path):
    daemon = Daemon(logged_study(tmp_path), tmp_path / "lake")
    assert daemon.tick() == []
    (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
    (tmp_path / "inbox/junk.txt").write_text("dear diary\n")
    (run,) = daemon.tick()
    assert made(run) == {"raw/inbox", "readings", "daily", "figures/flags"}
    assert means(daemon.workspace) == pytest.approx([15] * 3)
    checks = {check.check_name: check for check in run.get_asset_check_evaluations()}
    assert not checks["collected"].passed and "junk.txt is set aside" in checks["collected"].description
    assert daemon.tick() == []


def test_the_sensor_waits_for_a_file_to_stop_growing(tmp_path):
    daemon = Daemon(logged_study(tmp_path, settle_s=600), tmp_path / "lake")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
    assert daemon.evaluate().run_requests == []
    os.utime(tmp_path / "inbox/one.csv", (0, 0))
    assert len(daemon.evaluate().run_requests) == 1


def test_a_failed_run_is_retried_at_once_and_then_less_often(tmp_path, monkeypatch):
    daemon = Daemon(logged_study(tmp_path, "weather.csv"), tmp_path / "lake")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
    keys = []
    for _ in range(2):
        keys += [request.run_key for request in daemon.evaluate().run_requests]
        assert [run.success for run in daemon.tick()] == [False]
    assert len(set(keys)) == 2
    river(3, start="2024-03-01").to_csv(tmp_path / "weather.csv", index=False)
    now = time.time()
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: now - 1)
    assert daemon.tick() == []
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: now + 61)
    assert [run.success for run in daemon.tick()] == [True]


def test_a_run_under_way_is_waited_for_unless_it_is_lost(tmp_path, monkeypatch):
    daemon = Daemon(logged_study(tmp_path, models=[]), tmp_path / "lake")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
    (request,) = daemon.evaluate().run_requests
    daemon.instance.add_run(
        dg.DagsterRun(request.job_name, tags=request.tags, status=dg.DagsterRunStatus.STARTED)
    )
    assert daemon.evaluate().run_requests == []
    later = time.time() + 3 * 3600
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: later)
    assert len(daemon.evaluate().run_requests) == 1


def test_a_file_that_arrives_during_a_build_waits_for_the_next(tmp_path, monkeypatch):
    workspace = open_study(logged_study(tmp_path, models=[]), tmp_path / "lake")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log(days=1)))
    read = InboxSource.read

    def read_and_drop(*arguments):
        (tmp_path / "inbox/two.csv").write_text(as_csv(log(days=2)))
        return read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(InboxSource, "read", read_and_drop)
        assert build(workspace).whole and len(means(workspace)) == 1
    assert build(workspace).worked and len(means(workspace)) == 2


def test_what_a_build_has_made_is_kept_up_to_date(tmp_path):
    study = logged_study(tmp_path, "history.csv", schemes=["no_discharge"])
    river(200, start="2023-08-14").to_csv(tmp_path / "history.csv", index=False)
    (tmp_path / "inbox/one.csv").write_text(as_csv(log(days=1)))
    daemon = Daemon(study, tmp_path / "lake")
    assert build(daemon.workspace).worked
    assert daemon.tick() == []
    (tmp_path / "inbox/two.csv").write_text(as_csv(log(days=2)))
    assert "predictions/persistence/no_discharge" in made(*daemon.tick())
    assert all(run.success for run in daemon.tick())
    assert daemon.tick() == []
    assert not build(daemon.workspace).worked


def test_a_quiet_logger_is_reported_once(tmp_path, monkeypatch):
    daemon = Daemon(logged_study(tmp_path), tmp_path / "lake")
    today = pd.Timestamp.now("UTC").strftime("%Y-%m-%d")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log(days=1, start=today)))
    daemon.tick()
    assert [event.passed for event in daemon.evaluate().asset_events] == [True]
    later = time.time() + 4 * 86_400
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: later)
    (warning,) = daemon.evaluate().asset_events
    assert not warning.passed and f"quiet since {today}T23:50" in warning.description
    assert daemon.evaluate().asset_events == []


def test_with_the_real_daemon_a_dropped_file_reaches_the_daily_table(tmp_path):
    study, lake = logged_study(tmp_path, settle_s=1, models=[]), tmp_path / "lake"
    workspace, output = open_study(study, lake), tmp_path / "ui.log"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with output.open("w") as file:
        ui = subprocess.Popen(
            [Path(sys.executable).with_name("rivertemp"), "ui", study, "--lake", lake, "--port", str(port)],
            cwd=tmp_path,
            stdout=file,
            stderr=file,
            start_new_session=True,
            # `dagster dev` cannot be stopped if it inherits an ignored SIGINT, as under a script's `&`.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def wait_for(condition):
        deadline = time.monotonic() + 400
        while not condition():
            assert ui.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.5)

    try:
        wait_for(lambda: "skipped: nothing to do" in output.read_text())
        (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
        wait_for(lambda: workspace.lake.record(workspace.path("daily", "a")))
    finally:
        ui.send_signal(signal.SIGINT)
        try:
            ui.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(ui.pid, signal.SIGKILL)
    assert means(workspace) == pytest.approx([15] * 3)
