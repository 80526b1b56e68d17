import os
import time

import dagster as dg
import pandas as pd
import pytest

from rivertemp_pipeline.defs.instance import close_abandoned_runs, showing_life
from rivertemp_pipeline.defs.running import build
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.models.persistence import Persistence
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.sources.inbox import InboxSource
from tests.logs import as_csv, log
from tests.sensing import Daemon
from tests.servers import running_ui, wait_for
from tests.studies import build as make
from tests.studies import made, river, write_study


def logged_study(folder, *others, settle_s=0, **settings):
    (folder / "inbox").mkdir()
    sources = [{"kind": "inbox", "path": "inbox", "settle_s": settle_s}, *others]
    return write_study(folder, stations=[{"station": "a", "sources": sources}], timezone="UTC", **settings)


def means(workspace):
    return workspace.lake.table(workspace.path("daily", "a"))["water_temp_c"].tolist()


def test_a_new_file_starts_one_run_and_no_first_training(tmp_path):
    daemon = Daemon(logged_study(tmp_path), tmp_path / "lake")
    assert daemon.tick() == []
    (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
    (tmp_path / "inbox/junk.txt").write_text("dear diary\n")
    assert [run.success for run in daemon.tick()] == [True]
    records = {record.stage: record for record in made(daemon.workspace).values()}
    assert records.keys() == {"raw/inbox", "readings", "daily", "flagged_periods", "figures/flags"}
    assert means(daemon.workspace) == pytest.approx([15] * 3)
    assert "junk.txt is skipped" in records["raw/inbox"].checks[0].message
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
    for _ in range(2):
        assert [run.success for run in daemon.tick()] == [False]
    river(3, start="2024-03-01").to_csv(tmp_path / "weather.csv", index=False)
    now = time.time()
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: now - 1)
    assert daemon.tick() == []
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: now + 61)
    assert [run.success for run in daemon.tick()] == [True]


def test_a_run_under_way_is_waited_for_unless_it_is_lost(tmp_path):
    daemon = Daemon(logged_study(tmp_path, models=[]), tmp_path / "lake")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
    (request,) = daemon.evaluate().run_requests
    lake, started = daemon.workspace.lake, dg.DagsterRunStatus.STARTED
    run = daemon.instance.add_run(dg.DagsterRun("test_inbox", tags=request.tags, status=started))
    with showing_life(lake, run.run_id):
        close_abandoned_runs(daemon.instance, lake)
        assert daemon.evaluate().run_requests == []
        (sign,) = lake.local.rglob("*.alive")
    sign.touch()  # as a kill leaves it
    close_abandoned_runs(daemon.instance, lake)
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


def test_what_a_build_has_made_is_kept_up_to_date_with_the_pooled_fit_at_every_station(tmp_path, monkeypatch):
    monkeypatch.setattr(Persistence, "scope", "study")
    monkeypatch.setattr("rivertemp_pipeline.defs.steps.cores", lambda: 1)
    monkeypatch.setattr(Persistence, "fit", lambda _, task, histories: Fit(notes={"sum": total(histories)}))
    (tmp_path / "inbox").mkdir()
    stations = [
        {"station": "a", "sources": [{"kind": "inbox", "path": "inbox", "settle_s": 0}, "a.csv"]},
        "b",
    ]
    rivers = {name: river(200, start="2023-08-14") for name in "ab"}
    study = write_study(tmp_path, rivers, stations=stations, timezone="UTC", schemes=["no_discharge"])
    (tmp_path / "inbox/one.csv").write_text(as_csv(log(days=1)))
    daemon = Daemon(study, tmp_path / "lake")
    before = made(make(study, tmp_path / "lake"))
    assert daemon.tick() == []
    (tmp_path / "inbox/late.csv").write_text(as_csv(log(days=2, start="2023-08-20")))
    assert [run.success for run in daemon.tick()] == [True]
    assert daemon.tick() == []
    path = "test/predictions/persistence/no_discharge/b.parquet"
    assert made(daemon.workspace)[path].inputs != before[path].inputs
    assert not build(daemon.workspace).worked


def total(histories):
    return sum(float(history.days["water_temp_c"].sum()) for history in histories)


def test_a_quiet_logger_is_reported_once(tmp_path, monkeypatch):
    daemon = Daemon(logged_study(tmp_path), tmp_path / "lake")
    today = pd.Timestamp.now("UTC").strftime("%Y-%m-%d")
    (tmp_path / "inbox/one.csv").write_text(as_csv(log(days=1, start=today)))
    daemon.tick()

    def results():
        daemon.evaluate()
        key = dg.AssetCheckKey(dg.AssetKey(["test", "readings"]), "logger_reporting")
        history = daemon.instance.event_log_storage.get_asset_check_execution_history(key, 10)
        return [record.evaluation for record in history]

    assert results()[0].passed
    later = time.time() + 4 * 86_400
    monkeypatch.setattr("rivertemp_pipeline.defs.inbox.now", lambda: later)
    warning, *earlier = results()
    assert not warning.passed and f"quiet since {today}T23:50" in warning.description
    assert len(results()) == len(earlier) + 1


def test_with_the_real_daemon_a_dropped_file_reaches_the_daily_table(tmp_path):
    study, lake = logged_study(tmp_path, settle_s=1, models=[]), tmp_path / "lake"
    workspace, output = open_study(study, lake), tmp_path / "ui.log"
    with running_ui([study], lake, output) as ui:
        wait_for(lambda: "skipped: nothing to do" in output.read_text(), ui, output)
        (tmp_path / "inbox/one.csv").write_text(as_csv(log()))
        wait_for(lambda: workspace.lake.record(workspace.path("daily", "a")), ui, output)
    assert means(workspace) == pytest.approx([15] * 3)
