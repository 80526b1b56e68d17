import json
import logging

import pandas as pd
import pytest

from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.operating import webhook
from tests.fakes.server import status
from tests.fakes.webhook import SECRET
from tests.studies import river, rivertemp, write_study


def test_a_failed_build_calls_once_and_status_tells_why(hook, tmp_path):
    study = write_study(tmp_path, stations=["a", "b"])
    failed = rivertemp("build", study, "--jobs", 1, cwd=tmp_path)
    (call,) = hook.calls()
    assert (call["event"], call["study"]) == ("failure", "test") and "failed for a, b" in call["text"]
    assert hook.requests[0].path == f"/{SECRET}" and SECRET not in failed.stderr

    river().to_csv(tmp_path / "b.csv", index=False)
    shown = rivertemp("status", study, "--check", cwd=tmp_path)
    rows = [line.split(maxsplit=3) for line in shown.stdout.splitlines()]
    assert shown.returncode == 1
    assert rows[1][:3] == ["a", "failed", "raw/file"] and "a.csv is missing" in rows[1][3]
    assert rows[3][:2] == ["(combined)", "stale"]


def test_a_passing_fault_is_retried_and_names_stay_text(hook):
    hook.faults.append(status(503))
    webhook.alert("failure", "<!channel> & co")
    assert [json.loads(request.body)["text"] for request in hook.requests] == [
        "&lt;!channel&gt; &amp; co"
    ] * 2


@pytest.mark.parametrize("address", ["{url}/{secret}", "{closed}/{secret}", "{url}/{secret} x", "{secret}"])
def test_a_webhook_that_fails_stops_nothing_and_its_address_is_never_logged(
    hook, closed_port, monkeypatch, caplog, address
):
    hook.outage = status(404)
    monkeypatch.setenv(webhook.VARIABLE, address.format(url=hook.url, closed=closed_port, secret=SECRET))
    monkeypatch.setattr(webhook.log, "propagate", True)
    with caplog.at_level(logging.DEBUG):
        webhook.alert("failure", "text")
    assert "could not be called" in caplog.text and SECRET not in caplog.text


def test_a_warm_spell_is_told_once_with_its_first_likely_day(hook, tmp_path):
    workspace = open_study(write_study(tmp_path, stations=["a"]), tmp_path / "lake")

    def told(*chances):
        hook.requests.clear()
        dates = pd.date_range("2024-07-01", periods=len(chances))
        week = pd.DataFrame({"station": "a", "date": dates, "exceedance_probability": chances})
        week["status"] = week["exceedance_probability"].isna().map({True: "refused", False: "current"})
        webhook.alert_round(workspace, [week.assign(note="")])
        return [call for call in hook.calls() if call["event"] == "threshold"]

    assert told(0.1, 0.4) == []
    hook.outage = status(500)
    told(0.2, 0.6, 0.9)
    hook.outage = None
    (call,) = told(0.2, 0.6, 0.9)
    assert call["crossings"] == [{"station": "a", "date": "2024-07-02", "probability": 0.6}]
    assert "21 °C at a on 2024-07-02 (60%)" in call["text"]
    refused = float("nan")
    assert [len(told(chance)) for chance in (0.9, refused, 0.9, 0.1, 0.9)] == [0, 0, 0, 0, 1]


def test_a_round_without_a_forecast_calls_once_with_each_stations_reason(hook, tmp_path):
    workspace = open_study(write_study(tmp_path, {"a": river(), "b": river()}), tmp_path / "lake")
    job = definitions([workspace]).resolve_job_def("test_daily_forecast")
    job.execute_in_process()
    job.execute_in_process()
    (call,) = hook.calls()
    assert call["event"] == "refusal" and "there is no forecast for a (the last reading is" in call["text"]
    assert list(call["reasons"]) == ["a", "b"] and "2020-05-14" in call["reasons"]["b"]

    for statuses in (["current", "refused"], ["refused", "refused"]):
        rows = {"station": ["a", "b"], "status": statuses, "date": 0, "exceedance_probability": 0, "note": ""}
        webhook.alert_round(workspace, [pd.DataFrame(rows)])
    assert [list(call["reasons"]) for call in hook.calls()] == [["a", "b"], ["a"]]
