"""The user's own outlook and release plans, at a simulated station."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rivertemp_pipeline as rt
from rivertemp_pipeline.cli import app
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.forecasting.own_outlook import OwnOutlooks
from rivertemp_pipeline.readers import outlooks
from tests.studies import write_study

AIR, FLOW, DAY = "air_temp_c", "discharge_m3s", pd.Timedelta(days=1)
TODAY = pd.Timestamp("2021-07-10")


def coming(gauge, first=TODAY, days=7):
    return gauge.truth[gauge.truth["date"] >= first].head(days)[["date", AIR]]


def issue(gauge, outlook=None, today=TODAY, **settings):
    if outlook is not None:
        outlook.to_csv(gauge.study.with_name("week.csv"), index=False)
    return run_round(gauge.on(today, forecast={"outlook": {"path": "week.csv", **settings}}))[0]


def width(rows):
    return (rows["q95"] - rows["q05"]).to_numpy()


def test_an_outlook_is_used_kept_and_never_taken_for_perfect(gauge):
    trusted, typical = issue(gauge, coming(gauge), error_c=0).rows, issue(gauge)
    truth = gauge.truth.set_index("date")["water_temp_c"][trusted["date"]]
    assert set(trusted["mode"]) == {"weather"} and list(trusted["predicted_c"]) == pytest.approx(
        list(truth), abs=0.4
    )
    assert (width(typical.rows) > 2 * width(trusted)).all() and "typical error of 1.5 to 3.4" in typical.rows[
        "note"
    ][0]
    assert all(check.passed for check in typical.checks)

    later = gauge.on("2021-07-20", forecast={"outlook": "week.csv"})
    coming(gauge, days=17).assign(air_temp_c=30).to_csv(gauge.study.with_name("week.csv"), index=False)
    replay = run_round(later, today=TODAY.date())[0].rows
    assert replay[["predicted_c", "q95"]].equals(typical.rows[["predicted_c", "q95"]])


def test_a_stale_short_or_missing_outlook_is_said_to_be_so(gauge):
    issue(gauge, coming(gauge, days=9))
    stale = issue(gauge, today=TODAY + 4 * DAY)
    assert list(stale.rows["mode"]) == ["weather"] * 5 + ["past"] * 2 and not stale.checks[0].passed
    for text in "stale: it is of 2021-07-10, 4 days old", "short: its air_temp_c ends on 2021-07-18":
        assert text in stale.rows["note"][0] and text in stale.checks[0].message
    over = issue(gauge, today=TODAY + 9 * DAY).rows
    assert set(over["mode"]) == {"past"} and "stale: it ends on 2021-07-18" in over["note"][0]
    with pytest.raises(rt.RivertempError, match="csv cannot be read"):
        run_round(gauge.on(TODAY), outlook="typo.csv")
    lost = issue(gauge, path="gone.csv")
    assert lost.status == "current" and "gone.csv cannot be read" in lost.checks[0].message


def test_an_outlook_of_the_week_after_a_historical_record_serves(gauge):
    coming(gauge, TODAY + DAY).to_csv(file := gauge.study.with_name("week.csv"), index=False)
    rows = run_round(gauge.on("2024-01-01", gauge.truth[gauge.truth["date"] < TODAY]), outlook=file)[0].rows
    assert set(rows["mode"]) == {"weather"} and rows["status"][0] == "outdated"
    assert "no air_temp_c for 2021-07-10, so it is interpolated" in rows["note"][0]


def test_the_bias_is_learnt_from_the_kept_outlooks_and_from_an_archive_without_hindsight(gauge):
    def run(day, bias=2):
        return coming(gauge, day).assign(air_temp_c=lambda days: days[AIR] + bias)

    file, past = gauge.study.with_name("week.csv"), pd.date_range(end=TODAY - DAY, periods=30)
    workspace = gauge.on(TODAY, forecast={"outlook": "week.csv"})
    for day in past[-5:]:
        run(day).to_csv(file, index=False)
        OwnOutlooks(workspace, workspace.study.forecast.outlook, keeps=True).on("a", day, is_over=False)
    issue(gauge, run(TODAY))
    learnt = workspace.lake.require("test/issued/a/2021-07-10_001.parquet").facts["air_bias_c"]
    assert list(learnt.values()) == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.1, 0, 0])  # a twentieth for each

    runs = [run(day).assign(issued=day) for day in past] + [run(TODAY + DAY, 20).assign(issued=TODAY + DAY)]
    pd.concat(runs).to_csv(file.with_name("archive.csv"), index=False)
    rows = issue(gauge, archive="archive.csv").rows
    truth = gauge.truth.set_index("date")["water_temp_c"][rows["date"]]
    assert list(rows["predicted_c"]) == pytest.approx(list(truth), abs=0.4) and pd.isna(rows["note"][0])
    assert width(rows).max() < 0.8


def test_a_file_of_many_stations_is_read_once_and_no_station_takes_anothers_flow(tmp_path, monkeypatch):
    def supplied(rows):
        rows.to_csv(tmp_path / "week.csv", index=False)
        own = OwnOutlooks(workspace, workspace.study.forecast.outlook)
        return [own.on(station, TODAY, is_over=False) for station in "abc"]

    reads, read = [], outlooks.read_outlook
    monkeypatch.setattr(outlooks, "read_outlook", lambda *given: reads.append(1) or read(*given))
    workspace = rt.open_study(
        write_study(tmp_path, stations=list("abc"), forecast={"outlook": "week.csv"}), tmp_path
    )
    week = pd.DataFrame({"date": pd.date_range(TODAY, periods=7), AIR: 10, FLOW: 3})
    a, b, c = supplied(pd.concat([week.assign(station="A"), week.assign(station="b", air_temp_c=20)]))
    assert (a.outlook.days[AIR].mean(), b.outlook.days[AIR].mean(), len(reads)) == (10, 20, 1)
    assert FLOW in a.outlook.days and c.outlook is None and "no whole day for c" in c.warnings[0]
    dam, _, other = supplied(week.drop(columns=AIR).assign(station="a"))
    assert FLOW in dam.outlook.days and other.outlook is None and not other.warnings
    assert supplied(week.drop(columns=AIR).assign(station="misspelt"))[0].warnings
    for shared in supplied(week):
        assert FLOW not in shared.outlook.days and "add a column `station`" in shared.warnings[0]


def test_plans_are_compared_side_by_side_and_one_beyond_the_flows_seen_is_told(gauge):
    planned = issue(gauge, coming(gauge).assign(discharge_m3s=8)).rows
    assert set(planned["mode"]) == {"planned"} and "extrapolation" not in planned["note"][0]
    coming(gauge, days=3).assign(discharge_m3s=500).to_csv(gauge.study.with_name("flush.csv"), index=False)
    workspace = gauge.on(
        TODAY, forecast={"outlook": "week.csv", "plans": {"a": {"base": 8, "flush": "flush.csv"}}}
    )
    files = list(workspace.lake.files(""))
    usual, flush = (rows.reset_index() for _, rows in rt.compare_plans(workspace).groupby("plan", sort=False))
    assert (
        usual[["predicted_c", "q95"]].equals(planned[["predicted_c", "q95"]]) and not usual["change_c"].any()
    )
    assert flush["change_c"].any() and np.allclose(
        flush["change_c"], flush["predicted_c"] - usual["predicted_c"]
    )
    assert set(usual["standard"]) == {"threshold"}
    assert usual["week_probability"].min() >= usual["exceedance_probability"].max() - 0.002
    assert "500 m³/s lies outside the flows that the fit has seen" in flush["note"][0]
    assert "the plan ends on 2021-07-12" in flush["note"][0] and list(workspace.lake.files("")) == files

    gauge.on(TODAY)  # with no weather
    shown = CliRunner().invoke(
        app, ["plans", str(gauge.study), "--lake", str(gauge.lake), "low=2", "high=20"]
    )
    assert shown.stdout.count(",planned,") == 14 and "low (°C)  high (°C)" in shown.stderr
    with pytest.raises(rt.RivertempError, match="the model takes no plan"):
        rt.compare_plans(workspace, {"low": 2}, model="persistence", today=date(2021, 7, 9))
