import json
import logging
from functools import partial

import pandas as pd
import pytest

from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.forecasting import webhook
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import CHANCES
from rivertemp_pipeline.locations import open_study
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


def issue(station, status="current", **chances):
    """`chances` has each standard's by day. The week's is a tenth above the highest."""
    parts = [
        pd.DataFrame({"probability": own, "date": pd.date_range("2024-07-01", periods=len(own))}).assign(
            station=station,
            standard=name,
            statistic="daily_mean",
            limit_c=21,
            week_probability=max(own) + 0.1,
        )
        for name, own in chances.items()
    ]
    rows = pd.DataFrame({"status": [status], "target": "water_temp_c", "note": ""})
    return Issue(station, rows, [], [], chances=pd.concat([CHANCES.empty(), *parts]))


def crossings(hook, workspace, *issues):
    hook.requests.clear()
    webhook.alert_round(workspace, issues)
    return [each for call in hook.calls() if call["event"] == "threshold" for each in call["crossings"]]


def test_a_warm_spell_is_told_once_with_its_first_likely_day(hook, tmp_path):
    told = partial(crossings, hook, open_study(write_study(tmp_path, stations=["a"]), tmp_path / "lake"))
    assert told(issue("a", threshold=[0.1, 0.3])) == []
    hook.outage = status(500)
    told(warm := issue("a", threshold=[0.2, 0.6, 0.9]))
    hook.outage = None
    (crossing,) = told(warm)
    assert crossing.items() >= {"station": "a", "date": "2024-07-02", "probability": 0.6}.items()
    assert "above 21 °C this week (threshold), 60 % on 2024-07-02" in hook.calls()[0]["text"]
    rounds = (warm, issue("a", "refused"), warm, issue("a", threshold=[0.1]), warm)
    assert [len(told(each)) for each in rounds] == [0, 0, 0, 0, 1]


def test_each_standard_has_its_own_spell_which_ends_with_its_season(hook, tmp_path):
    standards = [{"name": name, "statistic": "daily_mean", "limit_c": 21} for name in ("eggs", "fry")]
    workspace = open_study(write_study(tmp_path, stations=["a"], standards=standards), tmp_path / "lake")

    def told(**chances):
        return {each["standard"]: each["date"] for each in crossings(hook, workspace, issue("a", **chances))}

    # No single day is likely, but the week is.
    assert told(eggs=[0.3, 0.45, 0.4], fry=[0.1]) == {"eggs": "2024-07-02"}
    assert list(told(eggs=[0.8], fry=[0.8])) == ["fry"]
    assert told(fry=[0.8]) == {}
    assert list(told(eggs=[0.8], fry=[0.8])) == ["eggs"]


def test_a_round_without_a_forecast_calls_once_with_each_stations_reason(hook, tmp_path):
    workspace = open_study(write_study(tmp_path, {"a": river(), "b": river()}), tmp_path / "lake")
    job = definitions([workspace]).resolve_job_def("test_daily_forecast")
    job.execute_in_process()
    job.execute_in_process()
    (call,) = hook.calls()
    assert call["event"] == "refusal" and "there is no forecast for a (the last reading is" in call["text"]
    assert list(call["reasons"]) == ["a", "b"] and "2020-05-14" in call["reasons"]["b"]

    for statuses in (["current", "refused"], ["refused", "refused"]):
        webhook.alert_round(workspace, list(map(issue, "ab", statuses)))
    assert [list(call["reasons"]) for call in hook.calls()] == [["a", "b"], ["a"]]
