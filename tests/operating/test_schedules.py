"""The backfill, the refit and the daily round, left to themselves."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import dagster as dg
import pandas as pd

from rivertemp_pipeline.defs import running
from rivertemp_pipeline.defs.checks import report_checks
from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.defs.events import Reporter
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.errors import AllowanceError
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.forecasting.scoring import find_issued
from rivertemp_pipeline.locations import open_studies, open_study
from rivertemp_pipeline.sources.allowance import Queue
from rivertemp_pipeline.sources.usgs import UsgsSource
from rivertemp_pipeline.stages import building, status
from tests.fakes.server import status as answer
from tests.fakes.simulation import simulated_days
from tests.fakes.webhook import SECRET
from tests.logs import as_csv, log
from tests.sensing import Daemon
from tests.servers import running_ui, wait_for
from tests.studies import build, export, made, river, write_study


def remade(workspace, before):
    """The stations whose files were written since, with None for the combined ones."""
    return {record.station for path, record in made(workspace).items() if before.get(path) != record}


def test_no_schedule_of_a_shipped_study_starts_unasked(tmp_path):
    defs = definitions(open_studies(sorted(Path(__file__).parents[2].glob("assets/*.yaml")), tmp_path))
    assert {schedule.default_status.name for schedule in defs.schedules} == {"STOPPED"}


def test_cron_and_zone_come_from_the_study_and_a_tick_waits_for_the_last(tmp_path):
    study = write_study(tmp_path, stations=["a"], timezone="America/Bahia", operations={"refit": "0 4 * * 1"})
    schedule = definitions([open_study(study, tmp_path)]).resolve_schedule_def("test_refit_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 4 * * 1", "America/Bahia")
    instance = open_instance(open_study(study, tmp_path).lake)
    assert len(schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests) == 1
    instance.add_run(dg.DagsterRun("test_refit", status=dg.DagsterRunStatus.STARTED))
    assert not schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests


def test_with_the_real_daemon_a_tick_rebuilds_the_stale_stations_and_then_the_tables(tmp_path, hook):
    settings = {"schemes": ["no_discharge"], "operations": {"backfill": "* * * * *"}}
    study = write_study(tmp_path, {name: river(200) for name in "ab"}, **settings)
    broken = write_study(tmp_path / "broken", stations=["x"], name="broken", **settings)
    workspace = open_study(study, tmp_path / "lake")
    before = made(build(study, tmp_path / "lake"))
    write_study(tmp_path, {"a": river(200), "b": river(200, seed=1)}, **settings)
    instance, output = open_instance(workspace.lake), tmp_path / "ui.log"
    # As a power cut leaves it. It would keep every later tick from running.
    instance.add_run(dg.DagsterRun("test_backfill", status=dg.DagsterRunStatus.STARTED))

    def done():
        return instance.get_runs(
            dg.RunsFilter(job_name="test_backfill", statuses=[dg.DagsterRunStatus.SUCCESS])
        )

    with running_ui([study, broken], tmp_path / "lake", output) as ui:
        wait_for(lambda: hook.requests and done(), ui, output, pause_s=1)
    assert remade(workspace, before) == {"b", None}
    assert {state.state for state in status.stage_states(workspace)} == {"fresh"}
    assert "broken_backfill failed: the build of broken failed for x" in hook.calls()[0]["text"]
    assert SECRET not in output.read_text()


def test_one_changed_station_of_101_is_noticed_where_dagster_stops_judging(tmp_path):
    rivers = {f"s{number:03}": river(5) for number in range(101)}
    study = write_study(tmp_path, rivers, models=[])
    workspace = build(study, tmp_path / "lake", "tables/coverage")
    assert not running.build(workspace, until=["tables/coverage"]).worked
    before = made(workspace)
    river(6).to_csv(tmp_path / "s097.csv", index=False)
    reporter = Reporter(workspace, instance := dg.DagsterInstance.ephemeral())
    report_checks(reporter)
    key = dg.AssetCheckKey(dg.AssetKey(["test", "tables", "coverage"]), "up_to_date")
    assert "waits for s097" in instance.get_latest_asset_check_evaluation_record(key).evaluation.description
    assert building.build(workspace, until=["tables/coverage"]) == {}
    assert remade(workspace, before) == {"s097", None}


def test_a_download_that_waits_is_no_failure_and_the_sensor_carries_it_on(tmp_path, monkeypatch):
    def refuse(*_):
        raise AllowanceError("the allowance is used up", queue.retry_at)

    soon = datetime.now(UTC) + timedelta(hours=1)
    queue = Queue("USGS", ["01426500"], soon, soon)
    monkeypatch.setattr(UsgsSource, "collect", refuse)
    monkeypatch.setattr(building, "queues", lambda _: [queue])
    stations = ["a", {"station": "01426500", "sources": [{"kind": "usgs"}]}]
    study = write_study(tmp_path, {"a": river(200)}, stations=stations, schemes=["no_discharge"])
    daemon = Daemon(study, tmp_path / "lake")
    assert not running.build(daemon.workspace).whole
    assert daemon.workspace.lake.record("test/scores/a.parquet")
    assert "should be complete at about" in daemon.evaluate("download_sensor").skip_message
    queue = replace(queue, retry_at=datetime.now(UTC))
    assert len(daemon.evaluate("download_sensor").run_requests) == 1


def test_a_refit_serves_the_forecast_from_its_origin_on_and_leaves_the_evaluation_alone(tmp_path):
    settings = {"models": ["ridge"], "schemes": ["no_discharge"], "test_start": "2019-09-01"}
    study = write_study(tmp_path, {"a": river(500)}, **settings)
    before = made(workspace := build(study, tmp_path / "lake", "scores"))
    running.refit(workspace, date(2020, 5, 1))
    assert all(workspace.lake.record(path) == record for path, record in before.items())
    assert not running.build(workspace, until=["scores"]).worked

    def origin(today):
        (issue,) = issue_forecasts(workspace, today=today)
        return str(issue.rows["origin"].iloc[0].date())

    assert (origin(date(2020, 4, 30)), origin(date(2020, 5, 10))) == ("2019-09-01", "2020-05-01")
    write_study(tmp_path, {"a": river(500)}, **settings | {"models": [{"model": "ridge", "name": "other"}]})
    workspace = build(study, tmp_path / "lake", "scores")
    assert origin(date(2020, 5, 10)) == "2019-09-01"


def test_a_month_with_an_outage_downtime_and_a_late_log_ends_as_one_fresh_build(
    tmp_path, services, hook, monkeypatch
):
    def on(today):
        monkeypatch.setattr("rivertemp_pipeline.sources.download.today", lambda _: today.date())
        monkeypatch.setattr("rivertemp_pipeline.forecasting.issuing.local_today", lambda *_: today.date())

    monkeypatch.setattr(UsgsSource, "refresh_after", timedelta(0))  # a day passes between ticks
    monkeypatch.setattr("rivertemp_pipeline.defs.forecast.fan_chart", lambda *_: {})
    (tmp_path / "inbox").mkdir()
    month = pd.date_range("2024-05-01", "2024-05-30")
    sources = [{"kind": "inbox", "path": "inbox", "settle_s": 0}, {"kind": "usgs", "start": "2023-11-01"}]
    simulated_days("2023-11-01", "2024-05-30")[["air_temp_c"]].to_csv(tmp_path / "air.csv")
    station = {
        "station": "01426500",
        "timezone": "UTC",
        "test_start": "2024-04-01",
        "sources": [*sources, "air.csv"],
    }
    water = simulated_days(month[0].date(), month[-1].date())["water_temp_c"]
    study = write_study(
        tmp_path,
        stations=[station],
        models=["ridge"],
        schemes=["no_discharge"],
        threshold_c=float(water.median()),
    )
    on(month[0])
    workspace = build(study, tmp_path / "lake", "scores")
    fits = {path: record for path, record in made(workspace).items() if "/fits/" in path}
    job = definitions([workspace]).resolve_job_def("test_daily_forecast")
    for today in month[~month.day.isin([20, 21, 22])]:  # the machine is off
        on(today)
        services.usgs.outage = answer(503) if 8 <= today.day <= 13 else None
        if today.day == 25:
            (tmp_path / "inbox/late.csv").write_text(as_csv(log(days=4, start="2024-05-09", mean=14)))
        assert job.execute_in_process().success

    fresh = build(study, tmp_path / "fresh", "daily")
    daily = export(workspace, "daily")
    pd.testing.assert_frame_equal(daily, export(fresh, "daily"))
    assert daily["water_temp_c_source"].value_counts()["inbox"] == 4
    assert all(workspace.lake.record(path) == record for path, record in fits.items())
    issued = pd.concat(find_issued(workspace, "forecasts").parts())
    assert set(issued["today"]) == set(month)
    assert issued["predicted_c"].notna().all()
    standing_in = issued.query("model == 'pretrained'")
    assert set(standing_in["today"].dt.day) == {10, 11, 12, 13}  # the last reading is of the 6th
    assert standing_in["note"].str.contains("HTTP 503").all()
    assert set(issued.query("replayed")["today"].dt.day) == {20, 21, 22}
    calls = hook.calls()
    assert calls and all(call["crossings"][0]["week_probability"] >= 0.5 for call in calls)
