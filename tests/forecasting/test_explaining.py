import json
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rivertemp_pipeline as rt
from rivertemp_pipeline.cli import app
from rivertemp_pipeline.forecasting import blocks
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.forecasting.shares import SHARES
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.releases.garbage import collect_garbage
from tests.studies import build, river


def issue(gauge, warmer=0, **options):
    week = gauge.truth.query("'2021-07-10' <= date <= '2021-07-16'").drop(columns="water_temp_c")
    week.assign(air_temp_c=week["air_temp_c"] + warmer).to_csv(gauge.study.with_name("week.csv"), index=False)
    workspace = gauge.on("2021-07-10", forecast={"outlook": "week.csv"})
    return workspace, run_round(workspace, **options)[0].rows


def test_a_forecast_is_reproduced_and_traced_after_a_revision_a_refit_and_gc(gauge):
    workspace, first = issue(gauge)
    issue(gauge, model="pretrained")
    original = gauge.study.with_name("a.csv").read_bytes()
    build(gauge.study, gauge.on("2021-07-12").lake.root, "daily")  # the file grows
    gauge.study.with_name("week.csv").unlink()
    revised = gauge.truth.assign(water_temp_c=gauge.truth["water_temp_c"] * 1.1)
    gauge.on("2021-07-20", revised, models=["persistence"])
    workspace = build(gauge.study, gauge.lake, "scores")
    collect_garbage(workspace.lake, [workspace])
    for folder in gauge.lake, gauge.lake / "_records":
        shutil.rmtree(folder / "test/fits")

    trial = rt.explain(workspace, "a", "2021-07-10", edition=2)
    assert trial.reproduced and trial.rows["model"][0] == "pretrained"
    found = rt.explain(workspace)
    assert found.reproduced and found.rows["predicted_c"].equals(first["predicted_c"])
    np.testing.assert_allclose(found.rows[SHARES].sum(axis="columns"), first["predicted_c"], atol=0.003)
    records, outlook = found.raw.itertuples()
    assert (outlook.name, outlook.found) == ("week.csv", f"in the lake as {outlook.path}")
    assert workspace.lake.read(records.path) == original


def test_a_warmer_outlook_is_put_down_to_the_weather(gauge):
    usual, warm = (rt.explain(issue(gauge, warmer)[0]).rows for warmer in (0, 5))
    change = warm[["predicted_c", *SHARES]] - usual[["predicted_c", *SHARES]]
    assert list(change["weather_c"]) == pytest.approx(list(4 * (1 - 0.7 ** usual["lead"])), abs=0.3)
    assert change[["last_reading_c", "season_c", "flow_c"]].abs().max().max() < 0.1
    assert usual["last_reading_c"].equals(usual["persistence_c"])


def test_a_maximum_that_was_derived_from_the_mean_is_reproduced(gauge):
    workspace = gauge.on("2021-07-10", target=["water_temp_c", "water_temp_max_c"])
    run_round(workspace)
    mean, maximum = rt.explain(workspace), rt.explain(workspace, target="water_temp_max_c")
    assert mean.reproduced and maximum.reproduced and (maximum.rows["adjustment_c"] > 0).all()
    total = maximum.rows[[*SHARES, "adjustment_c"]].sum(axis="columns")
    np.testing.assert_allclose(total, maximum.rows["predicted_c"], atol=0.003)


def test_the_command_fails_if_the_forecast_comes_out_otherwise(gauge, monkeypatch):
    def explain(*options):
        return CliRunner().invoke(app, ["explain", str(gauge.study), "--lake", str(gauge.lake), *options])

    gauge.on("2021-07-10")
    assert "no forecast has been issued" in str(explain().exception)
    run_round(gauge.on("2021-07-10"))
    assert json.loads(explain("--json").stdout)["reproduced"] is True
    assert "the first is of 2021-07-10" in str(explain("--today", "2021-07-09").exception)
    predict = Ridge.predict
    monkeypatch.setattr(
        Ridge, "predict", lambda *given: predict(*given).eval("predicted_c = predicted_c + 0.002")
    )
    assert (result := explain()).exit_code and "NOT reproduced" in result.stdout

    run_round(gauge.on("2021-08-10", gauge.truth[:921]), scheduled=True)
    refused = rt.explain(rt.open_study(gauge.study, gauge.lake), today=date(2021, 8, 10))
    assert refused.reproduced is None and "No forecast was given: the last reading" in str(refused)


def test_each_day_adds_as_little_to_a_long_record_as_to_a_short_one(tmp_path):
    def cost(length):
        lake, days = Lake(tmp_path / str(length)), river(length + 64).drop(columns="date")
        days.loc[:700, "discharge_m3s"] = np.nan
        blocks.store(lake, "used", days[:length])
        before = set(lake.files("used"))
        versions = [blocks.store(lake, "used", days[: length + new]) for new in range(4, 65, 4)]
        pd.testing.assert_frame_equal(
            blocks.load(lake, json.loads(json.dumps(versions[4]))), days[: length + 20], check_exact=True
        )
        return len(json.dumps(versions)) + sum(
            len(lake.read(path)) for path in set(lake.files("used")) - before
        )

    assert cost(4096 * 3 + 600) < 1.5 * cost(600)
