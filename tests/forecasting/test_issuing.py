from datetime import date

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.engine.materialize import materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.forecasting.explaining import explain
from rivertemp_pipeline.forecasting.issued_store import keep
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.forecasting.serving import StoredFits
from rivertemp_pipeline.forecasting.week import Request, forecast_week
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.schemas import QUANTILES
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.operational import Refitted, announce
from tests.studies import build, export, made, river, write_study

NUMBERS = ["predicted_c", *QUANTILES, "exceedance_probability"]


def week(workspace, **options):
    (issue,) = run_round(workspace, **options)
    return issue.rows


def kept(workspace, table="forecasts"):
    return export(workspace, table)


def width(rows):
    return (rows["q95"] - rows["q05"]).set_axis(rows["date"])


def test_new_readings_are_forecast_from_the_stored_fit_of_the_best_model(gauge):
    workspace = gauge.on("2021-07-10")
    fits = {path: record for path, record in made(workspace).items() if "/fits/" in path}
    rows = week(workspace)
    assert list(rows["date"]) == list(pd.date_range("2021-07-10", periods=7))
    assert rows[["model", "mode", "status", "age_days"]].iloc[0].tolist() == ["ridge", "past", "current", 1]
    assert "add an open_meteo source" in rows["note"][0]
    assert (np.diff(rows[list(QUANTILES)], axis=1) > 0).all()
    assert fits.items() <= made(workspace).items()

    later = gauge.on("2021-07-20")
    hindcast = export(build(gauge.study, gauge.lake, "predictions"), "predictions")
    same = select(hindcast, model="ridge", mode="past", issued="2021-07-09")
    assert rows["predicted_c"].tolist() == pytest.approx(same["predicted_c"].tolist(), abs=6e-4)
    assert week(later, model="persistence")["predicted_c"].nunique() == 1


def test_the_chance_of_exceeding_a_bound_is_what_the_interval_says(gauge):
    bound = week(gauge.on("2021-07-10"))["q90"][3]
    rows = week(gauge.on("2021-07-10", threshold_c=float(bound)))
    assert rows["exceedance_probability"][3] == pytest.approx(0.1, abs=0.002)


def test_a_late_reading_widens_today_and_an_old_one_never_passes_for_it(gauge):
    fresh = week(gauge.on("2021-07-10"))
    until = gauge.truth[gauge.truth["date"] <= "2021-07-07"]
    late = week(gauge.on("2021-07-10", until), scheduled=True)
    assert late[["status", "age_days", "lead"]].iloc[0].tolist() == ["widened", 3, 3]
    assert late["date"][0] == fresh["date"][0] and width(late).iloc[0] > 1.5 * width(fresh).iloc[0]

    workspace = gauge.on("2021-07-11", until)
    (refusal,) = week(workspace, scheduled=True).itertuples()
    assert refusal.status == "refused" and np.isnan(refusal.predicted_c) and "2021-07-07" in refusal.note
    asked = week(workspace)
    assert set(asked["status"]) == {"outdated"} and asked["note"][0].startswith("not a forecast for today")
    assert list(asked["date"]) == list(pd.date_range("2021-07-08", periods=7))


def test_missing_air_widens_the_intervals_and_says_so(gauge):
    whole = week(gauge.on("2021-07-10"))
    days = gauge.truth[gauge.truth["date"] < "2021-07-10"].copy()
    days.loc[days.index[-6:], "air_temp_c"] = np.nan
    rows = week(gauge.on("2021-07-10", days))
    assert rows["status"][0] == "widened" and "air_temp_c" in rows["note"][0]
    assert width(rows).iloc[0] > 1.1 * width(whole).iloc[0]


@pytest.mark.parametrize("lost", ["air_temp_c", "discharge_m3s"])
def test_a_fit_whose_input_has_left_the_records_does_not_pass_as_current(gauge, lost):
    days = gauge.truth[gauge.truth["date"] < "2021-07-10"].drop(columns=lost)
    rows = week(gauge.on("2021-07-10", days), model="ridge")
    assert list(rows["status"]) == ["refused"] and f"fitted with {lost}" in rows["note"][0]


def test_a_study_that_was_never_built_says_so(tmp_path):
    rows = week(open_study(write_study(tmp_path, {"a": river()}), tmp_path / "lake"))
    assert rows["model"][0] == "pretrained"
    assert "no model has been fitted and scored yet; run `rivertemp build`" in rows["note"][0]


@pytest.mark.parametrize("length", [1, 40, 200])
def test_a_station_with_water_alone_is_served_by_persistence_and_told_what_it_lacks(tmp_path, length):
    days = river(400)[["date", "water_temp_c"]][200:][:length]
    study = write_study(tmp_path, {"a": days}, models=["ridge"], schemes=["no_discharge"])
    rows = week(workspace := build(study, tmp_path / "lake", "scores"))
    assert set(rows["predicted_c"]) == {days["water_temp_c"].iloc[-1]}
    assert (np.diff(rows[["q05", "q10", "q50", "q90", "q95"]]) > 0).all()
    assert "it needs air_temp_c" in rows["note"][0] and "rivertemp build" not in rows["note"][0]
    assert explain(workspace).reproduced


def test_every_station_has_its_new_days_before_any_is_forecast(gauge, monkeypatch):
    """A model may read its neighbours."""
    workspace, ready = gauge.on("2021-07-10", stations=["a", {"station": "b", "sources": "a.csv"}]), []

    def look(*_, **__):
        ready.append(workspace.lake.record(workspace.path("daily", "b")) is not None)
        return issuing.refusal("not needed")

    monkeypatch.setattr(issuing, "forecast_week", look)
    run_round(workspace)
    assert ready == [True, True]


def test_workers_issue_the_forecasts_that_one_process_does(gauge, monkeypatch):
    monkeypatch.setattr(issuing, "STATIONS_PER_WORKER", 1)
    stations = ["a", *({"station": name, "sources": "a.csv"} for name in "bc")]
    workspace = gauge.on("2021-07-10", stations=stations)
    shared, alone = run_round(workspace, jobs=2), run_round(workspace)
    assert [(issue.station, issue.status) for issue in shared] == [(name, "current") for name in "abc"]
    assert [issue.wrote for issue in (*shared, *alone)] == [True] * 3 + [False] * 3
    assert all(first.rows.equals(second.rows) for first, second in zip(shared, alone, strict=True))


def test_a_fit_is_read_once_until_its_file_changes(gauge):
    """A pooled fit serves every station, and grows with their number."""
    workspace = gauge.on("2021-07-10")

    def load():
        return StoredFits(workspace, "a", pd.Timestamp("2021-07-10")).load("ridge", "with_discharge")

    first = load()
    assert load().fit is first.fit
    workspace.lake.file(list(first.inputs)[-1]).write_bytes(b"damaged")
    with pytest.raises(RivertempError, match="damaged"):
        load()


def test_a_replay_equals_the_forecast_of_that_day_whatever_came_later(gauge):
    live = week(gauge.on("2021-07-10"))
    days = gauge.truth.copy()
    days.loc[days["date"] >= "2021-07-10", ["water_temp_c", "air_temp_c", "discharge_m3s"]] *= 1.2
    replay = week(gauge.on("2022-02-01", days), today=date(2021, 7, 10))
    pd.testing.assert_frame_equal(replay[NUMBERS], live[NUMBERS])
    assert replay["replayed"].all() and not live["replayed"].any()


def test_no_fit_forecasts_a_day_that_it_has_seen_and_no_day_is_forecast_before_it_begins(gauge):
    workspace = gauge.on("2021-07-10")
    assert "up to 2020-12-31" in week(workspace, today=date(2020, 12, 31))["note"][0]
    assert week(workspace, today=date(2021, 1, 1))["status"][0] == "current"
    with pytest.raises(RivertempError, match="has not begun"):
        week(workspace, today=date(2021, 7, 11))


def test_a_refit_serves_from_its_origin_on_and_a_damaged_one_gives_way(gauge):
    workspace = build(gauge.study, gauge.on("2021-07-10").lake.root, "daily")
    refit = Refitted.of(workspace, date(2021, 7, 1))
    announce(refit)
    stages = graph.needed_for(graph.stages(refit.study), ["scores"])
    materialize_all(StalenessCheck(refit, stages), stages)
    assert week(workspace)["origin"][0] == pd.Timestamp("2021-07-01")
    assert week(workspace, today=date(2021, 6, 30))["origin"][0] == pd.Timestamp("2021-01-01")
    (gauge.lake / refit.path("scores", "a")).write_bytes(b"")
    rows = week(workspace)
    assert rows["origin"][0] == pd.Timestamp("2021-01-01") and "cannot serve" in rows["note"][0]


def test_each_missed_day_gets_a_forecast_or_a_reason(gauge):
    week(gauge.on("2021-07-01"), scheduled=True)
    days = gauge.truth.query("date < '2021-07-02' or '2021-07-06' <= date < '2021-07-08'")
    workspace = gauge.on("2021-07-08", days)
    week(workspace)  # a forecast by hand does not hide the days before it
    assert run_round(workspace, scheduled=True)[0].caught_up == 6
    rows = kept(workspace).groupby("today").first()
    assert list(rows["status"][:6]) == ["current", "current", "widened", "widened", "refused", "refused"]
    assert list(rows["replayed"]) == [False, *[True] * 6, False]
    assert (rows["issued"].dropna() < rows["issued"].dropna().index).all()
    assert run_round(workspace, scheduled=True)[0].caught_up == 0


def test_an_issued_forecast_is_never_rewritten_and_is_scored_as_days_arrive(gauge):
    workspace = gauge.on("2021-07-10")
    first = week(workspace)
    record = workspace.lake.require("test/issued/a/2021-07-10_001.parquet")
    assert "test/fits/ridge/with_discharge/a/2021-01-01/fit.safetensors" in record.inputs and record.code
    assert week(workspace)["edition"][0] == 1 and kept(workspace, "forecast_scores").empty

    revised = gauge.truth[gauge.truth["date"] < "2021-07-10"].copy()
    revised.loc[revised.index[-1], "water_temp_c"] += 1
    assert week(gauge.on("2021-07-10", revised))["edition"][0] == 2
    workspace = gauge.on("2021-07-13")
    build(gauge.study, gauge.lake, "scores")
    collect_garbage(workspace.lake)
    assert workspace.lake.require(record.path) == record and workspace.lake.intact(record)

    observed = gauge.truth.query("'2021-07-10' <= date < '2021-07-13'")["water_temp_c"].to_numpy()
    assert kept(workspace)["observed_c"].dropna().tolist() == [*observed, *observed]
    scores = kept(workspace, "forecast_scores")
    assert list(scores["days"]) == [1, 1, 1]
    assert list(scores["bias_c"]) == pytest.approx(list(first["predicted_c"][:3] - observed))


def test_both_checks_warn_when_the_river_stops_following_the_air(gauge):
    week(gauge.on("2021-07-01"), scheduled=True)
    days = gauge.truth.query("date < '2021-07-23'").copy()
    days.loc[days["date"] >= "2021-07-01", "water_temp_c"] = 12 + 0.1 * np.sin(np.arange(22))  # a new dam
    (issue,) = run_round(gauge.on("2021-07-23", days, quality={"daily_tests": False}), scheduled=True)
    assert {check.name: check.passed for check in issue.checks} == {
        "sources": True,
        "skill": False,
        "coverage": False,
    }


def test_a_broken_file_leaves_the_last_good_days_in_service_and_is_told(gauge):
    week(gauge.on("2021-07-10"))
    workspace = gauge.on("2021-07-11")
    gauge.study.with_name("a.csv").write_text("not,a\nriver,record\n")
    (issue,) = run_round(workspace, scheduled=True)
    assert issue.rows["age_days"][0] == 2 and "could not be brought up to date" in issue.rows["note"][0]
    assert [check.name for check in issue.checks if not check.passed] == ["sources"]


def test_a_fit_with_discharge_does_not_serve_once_the_flow_has_stopped(gauge):
    def without_flow(count):
        days = gauge.truth[gauge.truth["date"] < "2021-07-10"].copy()
        days.loc[days.index[-count:], "discharge_m3s"] = np.nan
        return days

    assert week(gauge.on("2021-07-10", without_flow(7)))["scheme"][0] == "with_discharge"
    row = week(gauge.on("2021-07-10", without_flow(8))).iloc[0]
    assert (row.model, row.scheme) == ("pretrained", "no_discharge") and "none after 2021-07-01" in row.note

    gauge.on("2021-07-10", without_flow(100), schemes=["with_discharge", "no_discharge"])
    rows = week(build(gauge.study, gauge.lake, "scores"))
    assert rows[["model", "scheme", "status"]].iloc[0].tolist() == ["ridge", "no_discharge", "current"]


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_replay_adds_nothing_to_the_record_and_leaves_no_days_to_make_up(gauge, scheduled):
    workspace = build(gauge.study, gauge.on("2021-07-10").lake.root, "daily")
    files = list(workspace.lake.files("test"))
    (replay,) = run_round(workspace, today=date(2021, 7, 1), scheduled=scheduled)
    assert replay.status == "current" and replay.replayed and not replay.wrote
    assert list(workspace.lake.files("test")) == files
    assert run_round(workspace, scheduled=True)[0].caught_up == 0
    assert set(kept(workspace)["today"]) == {pd.Timestamp("2021-07-10")}


def test_a_first_day_that_an_old_replay_pinned_is_not_made_up_from(gauge):
    workspace = gauge.on("2021-07-10")
    workspace.lake.pin("test/pins/schedule/a.json", "2021-06-20")
    request = Request("a", pd.Timestamp("2021-06-20"), replayed=True)
    keep(workspace, request, forecast_week(workspace, request), None)
    assert run_round(workspace, scheduled=True)[0].caught_up == 0
    assert run_round(gauge.on("2021-07-12"), scheduled=True)[0].caught_up == 1


def test_a_round_says_whether_it_wrote(gauge):
    workspace = gauge.on("2021-07-10")
    assert [run_round(workspace)[0].wrote for _ in range(2)] == [True, False]
    assert run_round(workspace, model="persistence")[0].wrote


def test_the_issued_tables_are_read_up_to_date_without_writing(gauge, monkeypatch):
    def read_only(*_, **__):
        raise PermissionError("the lake is read-only")

    week(gauge.on("2021-07-10"))
    gauge.on("2021-07-13")
    workspace = build(gauge.study, gauge.lake, "daily")
    for writing in ("put", "_lock_file"):
        monkeypatch.setattr(Lake, writing, read_only)
    assert kept(workspace)["observed_c"].count() == 3
    assert list(kept(workspace, "forecast_scores")["lead"]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"target": "water_temp_max_c"}, "was fitted to water_temp_c"),
        ({"models": ["air2stream"]}, "rivertemp build"),
        ({"name": "unbuilt"}, "rivertemp build"),
    ],
)
def test_fits_that_do_not_answer_the_study_give_way(gauge, settings, reason):
    days = gauge.truth.assign(water_temp_max_c=gauge.truth["water_temp_c"] + 2)
    row = week(gauge.on("2021-07-10", days, **settings)).iloc[0]
    assert row.model == "pretrained" and reason in row.note


def test_the_daily_maximum_is_forecast_and_scored_against_maxima(gauge):
    means = week(gauge.on("2021-07-10"))
    days = gauge.truth.assign(water_temp_max_c=gauge.truth["water_temp_c"] + 3)
    gauge.on("2021-07-20", days, target="water_temp_max_c")
    workspace = build(gauge.study, gauge.lake, "scores")
    maxima = week(workspace, today=date(2021, 7, 10))
    assert list(maxima["predicted_c"] - means["predicted_c"]) == pytest.approx([3] * 7, abs=0.3)
    week(gauge.on("2021-07-10", days[days["date"] < "2021-07-10"], target="water_temp_max_c"))
    week(gauge.on("2021-07-20", days, target="water_temp_max_c"))
    observed = kept(workspace).query("today < '2021-07-11'").pivot_table("observed_c", "date", "target")
    assert list(observed["water_temp_max_c"] - observed["water_temp_c"]) == pytest.approx([3] * 7)


@pytest.mark.parametrize(
    ("model", "leads"),
    [
        (
            {
                "model": "lstm",
                "epochs": 2,
                "grid": {"window": [5, 8], "learning_rate": 0.01, "batch_size": 64},
            },
            1,
        ),
        ({"model": "pinn_lstm", "physics": False, "pinn_epochs": 1, "hybrid_epochs": 1}, 7),
        ({"model": "air2stream"}, 7),
        ({"model": "ensemble"}, 7),
    ],
    ids=lambda value: value["model"] if isinstance(value, dict) else "",
)
def test_every_model_is_served_as_it_was_tested_with_intervals(tmp_path, model, leads):
    study = write_study(tmp_path, {"a": river(400)}, models=[model], schemes=["no_discharge"])
    workspace = build(study, tmp_path / "lake", "scores")
    rows = week(workspace, today=date(2020, 1, 20))
    tested = select(export(workspace, "predictions"), selected=True, mode="past", issued="2020-01-19")
    assert len(rows) == leads and (rows["q05"] < rows["q95"]).all()
    for column in ["predicted_c", *tested[list(QUANTILES)].dropna(axis="columns")]:
        assert list(rows[column]) == pytest.approx(list(tested[column].clip(lower=0)), abs=1e-3)


def test_the_hashes_on_record_are_of_what_was_read_though_a_build_overtakes_the_forecast(gauge, monkeypatch):
    workspace, read = gauge.on("2021-07-10"), {}

    def overtaken(*arguments, **options):
        forecast = forecast_week(*arguments, **options)
        read.update(made(workspace))
        gauge.on("2021-07-10", gauge.truth[:921].assign(water_temp_c=lambda days: days["water_temp_c"] + 1))
        build(gauge.study, gauge.lake, "scores")
        return forecast

    monkeypatch.setattr(issuing, "forecast_week", overtaken)
    week(workspace)
    inputs = workspace.lake.require("test/issued/a/2021-07-10_001.parquet").inputs
    assert len(inputs) == 3
    for path, digest in inputs.items():
        assert digest == read[path].sha256 != workspace.lake.require(path).sha256
