import io
import os
from datetime import date

import dagster as dg
import pandas as pd
import pytest
from pydantic import ValidationError

from rivertemp_pipeline.commands.demo import preview
from rivertemp_pipeline.config.forecast import ForecastSettings
from rivertemp_pipeline.defs.definitions import definitions, study_definitions
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.forecasting.chart import fan_chart
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from tests.studies import rivertemp


def test_old_records_give_their_next_week_as_csv_and_say_that_it_is_not_todays(gauge):
    gauge.on("2021-07-10")
    done = rivertemp("forecast", gauge.study, "--lake", gauge.lake)
    assert done.returncode == 0, done.stderr
    rows = pd.read_csv(io.StringIO(done.stdout))
    assert list(rows["lead"]) == [1, 2, 3, 4, 5, 6, 7] and set(rows["issued"]) == {"2021-07-09"}
    assert set(rows["status"]) == {"outdated"} and "a: not a forecast for today" in done.stderr
    with open_instance(Lake(gauge.lake)) as instance:
        assert instance.get_latest_materialization_event(dg.AssetKey(["test", "forecast"]))

    # The same forecast again writes nothing, so Dagster need not be told.
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    again = rivertemp("forecast", gauge.study, "--lake", gauge.lake, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert again.stdout == done.stdout
    assert "pandas" in imported and not imported & {"dagster", "torch", "sklearn"}
    assert (gauge.lake / "test/fan_chart.png").read_bytes().startswith(b"\x89PNG")

    exported = pd.read_csv(
        io.StringIO(rivertemp("export", gauge.study, "forecasts", "--lake", gauge.lake).stdout)
    )
    pd.testing.assert_frame_equal(exported[rows.columns], rows)


def test_a_replay_leaves_the_chart_of_todays_forecast(gauge):
    workspace = gauge.on("2021-07-10")
    today = fan_chart(workspace, run_round(workspace))[".svg"]
    replay = fan_chart(workspace, run_round(workspace, today=date(2021, 7, 1)))[".svg"]
    assert b"from 2021-07-09" in workspace.lake.read(today)
    assert b"from 2021-06-30" in workspace.lake.read(replay)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--model", "rigde"], "did you mean 'ridge'"),
        (["--today", "2020-05-01", "--model", "ridge"], "not known yet"),
    ],
)
def test_no_forecast_is_a_failure_with_its_reason(gauge, options, told):
    gauge.on("2021-07-10")
    done = rivertemp("forecast", gauge.study, "--lake", gauge.lake, *options)
    assert done.returncode and not done.stdout and told in done.stderr and "Traceback" not in done.stderr


def test_the_preview_names_simulated_data_and_draws_the_fan(gauge, tmp_path, capsys):
    gauge.on("2021-07-10", simulated=True)
    preview(open_study(gauge.study, gauge.lake), tmp_path / "fan.svg")
    assert {"simulated", "2021-07-10", "2021-07-16"} <= set(capsys.readouterr().out.split())
    assert all(text in (tmp_path / "fan.svg").read_text() for text in ("from 2021-07-09", "Simulated data"))
    gauge.on("2021-07-11", simulated=True)
    preview(open_study(gauge.study, gauge.lake), tmp_path / "fan.svg")
    assert "from 2021-07-10" in (tmp_path / "fan.svg").read_text()


def test_a_tick_issues_the_forecast_and_warns_of_a_refusal(gauge):
    def tick(workspace):
        defs = definitions([workspace])
        schedule = defs.resolve_schedule_def("test_every_day")
        assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 5 * * *", "America/Bahia")
        assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
        (request,) = schedule.evaluate_tick(dg.build_schedule_context()).run_requests
        result = defs.resolve_job_def(schedule.job_name).execute_in_process(request.run_config)
        made = result.get_asset_materialization_events()[-1]
        found = result.get_asset_check_evaluations()
        checks = {check.check_name: check for check in found if check.asset_key.path[-1] == "forecast"}
        return made.materialization.metadata, checks

    settings = {"forecast": {"cron": "30 5 * * *", "timezone": "America/Bahia", "scheduled": True}}
    settings |= {"site": "public", "scenarios": {"name": "heat", "air_change_c": 5, "over": "week"}}
    shown, checks = tick(gauge.on("2021-07-10", **settings))
    overview = gauge.study.parent / "public/index.html"
    assert "2021-07-12T03:00:00" in overview.read_text("utf-8")
    assert [row.data["scenario"] for row in shown["week_scenarios"].records] == ["heat"]
    assert shown["dagster/row_count"].value == 7 and "image/webp" in shown["fan chart"].value
    assert [name for name, check in checks.items() if check.passed] == [
        "current",
        "sources",
        "skill",
        "coverage",
    ]

    shown, checks = tick(gauge.on("2021-07-14", gauge.truth.query("date < '2021-07-10'"), **settings))
    assert shown["refused"].value == 1 and shown["missed days issued late"].value == 3
    assert not checks["current"].passed and "2021-07-09" in checks["current"].description
    assert "1 station has no forecast" in overview.read_text("utf-8")


@pytest.mark.parametrize("line", ["0 7 * * *", "*/15 6-18/2 1,15 * 1-5", " 5  0 * 12 0"])
def test_a_cron_line_that_the_study_takes_suits_dagster(line):
    cron = ForecastSettings(cron=line).cron
    assert dg.ScheduleDefinition(job_name="job", cron_schedule=cron).cron_schedule.split() == line.split()


@pytest.mark.parametrize(
    "line", ["7:00", "0 24 * * *", "0 7 * *", "0 9-7 * * *", "*/0 * * * *", "0 7 0 * *", "0 7 30 2 *"]
)
def test_a_bad_cron_line_is_refused_with_the_study(line):
    with pytest.raises(ValidationError, match="cron"):
        ForecastSettings(cron=line)


def test_an_upstream_asset_gives_the_outlook_and_jobs_explain_it_and_compare_plans(gauge):
    @dg.asset(key=["weather", "week"])
    def week():
        return gauge.truth.set_index("date").loc["2021-07-10":"2021-07-16", ["air_temp_c"]]

    def shown(job, **config):
        job = defs.resolve_job_def(job)
        result = job.execute_in_process({"ops": {job.nodes[0].name: {"config": config}}}, instance)
        return result.get_asset_observation_events()[-1].asset_observation_data.asset_observation.metadata

    workspace = gauge.on("2021-07-10", forecast={"outlook": {"kind": "asset", "key": "weather/week"}})
    defs = dg.Definitions.merge(dg.Definitions(assets=[week]), study_definitions(workspace))
    instance, everything = dg.DagsterInstance.ephemeral(), defs.resolve_implicit_global_asset_job_def()
    keys = ["weather/week", "test/sources/weather_week_delivered", "test/forecast"]
    everything.execute_in_process(
        instance=instance, asset_selection=[*map(dg.AssetKey.from_user_string, keys)]
    )
    told = shown("test_explain", station="a")["explanation"].value
    assert "Reproduced exactly" in told and "week.csv, from the asset weather/week" in told
    (first, *_) = shown("test_plans", plans={"low": "2", "high": "20"})["plans"].records
    assert first.data["low (°C)"] != first.data["high (°C)"]
