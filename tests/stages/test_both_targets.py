"""A study of the mean and the maximum, from its build to its forecast and its audit."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import LakeRelease
from rivertemp_pipeline.releases.tracing import trace
from rivertemp_pipeline.schemas import QUANTILES
from tests.studies import build, export, made, river, write_study

MEAN, MAXIMUM = "water_temp_c", "water_temp_max_c"
SETTINGS = {
    "models": ["ridge"],
    "schemes": ["no_discharge"],
    "test_start": "2020-03-01",
    "quality": {"daily_tests": False},
}
STANDARDS = [
    {"name": "rearing", "statistic": "7dadm", "limit_c": 19.5},
    {"name": "weekly", "statistic": "weekly_mean", "limit_c": 30, "start": "05-01", "end": "09-30"},
]


def rivers(days=540):
    """`a` has maxima barely above its means, `late` only recent ones, `plain` none, and `top` no means."""
    found = {name: river(600, seed)[:days] for seed, name in enumerate(("a", "late", "plain"))}
    above = np.random.default_rng(0).exponential(0.02, 600).round(3)[:days]
    found["a"][MAXIMUM] = found["a"][MEAN] + above
    found["late"][MAXIMUM] = (found["late"][MEAN] + 1).where(found["late"]["date"] >= "2020-02-01")
    found["a"].loc[300:320, MEAN] = found["a"].loc[310:330, MAXIMUM] = np.nan
    return found | {"top": river(600, 3)[:days].rename(columns={MEAN: MAXIMUM})}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The mean alone is built first. `before` has the records of that build."""
    folder = tmp_path_factory.mktemp("both")
    first = write_study(folder, {"a": rivers()["a"]}, **SETTINGS)
    before = made(build(first, folder / "lake", "scores"))
    study = write_study(folder, rivers(), **SETTINGS, standards=STANDARDS)
    return build(study, folder / "lake"), before


def test_adding_the_maximum_remakes_no_file_of_the_mean(built):
    workspace, before = built
    now = made(workspace)
    assert {path: now[path].made_at for path in before} == {path: r.made_at for path, r in before.items()}
    assert "test/fits_max/ridge/no_discharge/a/2020-03-01/fit.safetensors" in now


def test_an_export_has_both_targets_and_late_maxima_get_a_test_of_their_own(built):
    scores = export(built[0], "metrics").dropna(subset="station").groupby("target")["station"].unique()
    assert scores.map(list).to_dict() == {MEAN: ["a", "late", "plain"], MAXIMUM: ["a", "late", "top"]}
    starts = export(built[0], "origins").set_index(["target", "station"])["origin"]
    assert (
        starts[MAXIMUM, "a"] == starts[MEAN, "late"] == pd.Timestamp("2020-03-01") < starts[MAXIMUM, "late"]
    )
    assert "target" not in export(built[0], "metrics_max")


def test_no_prediction_of_the_maximum_is_below_that_of_the_mean(built):
    rows = export(built[0], "predictions", ["a"])
    wide = rows.pivot(index=["model", "mode", "issued", "lead"], columns="target", values="predicted_c")
    wide = wide.dropna()
    assert (wide[MAXIMUM] >= wide[MEAN]).all()
    assert 0 < (wide[MAXIMUM] == wide[MEAN])["ridge"].mean() < 0.5  # two separate fits did cross


def test_no_filled_maximum_is_below_the_mean(built):
    wide = export(built[0], "reconstruction").pivot(index=["station", "date"], columns="target")
    for name in QUANTILES:
        assert (wide[name, MAXIMUM] >= wide[name, MEAN]).all()


def test_a_release_passes_its_audit_and_traces_a_score_of_the_maximum(built):
    freeze(built[0], "v1")
    number = "metrics_max/station/late/ridge/no_discharge/test/past/1/all/rmse_c"
    chain = trace(LakeRelease(built[0].lake, "test", "v1"), number)
    (own,) = (entry for entry in chain["predictions"] if "predictions_max" in entry["path"])
    assert own["days"] == chain["row"]["days"]
    assert any("fits_max/ridge/no_discharge/late" in entry["path"] for entry in chain["fits"])


def test_the_yearly_counts_are_those_of_the_record(built):
    years = export(built[0], "exceedances").set_index(["station", "standard", "year"])
    weeks = rivers()["a"].set_index("date")[MAXIMUM].rolling(7).mean()
    assert years.loc[("a", "rearing", 2019), "days_above"] == (weeks["2019"] > 19.5).sum() > 0
    estimated = years.loc[("plain", "rearing", 2019)]
    assert estimated["days"] == 0 < estimated["reconstructed_days_above_q05"]
    assert export(built[0], "standards")["exceeded"].sum() == years["days_above"].sum()


@pytest.fixture
def forecast_on(built, tmp_path, monkeypatch):
    """Issue the forecast of a day, from a copy of the lake and the records up to its eve."""
    lake = shutil.copytree(built[0].lake.root, tmp_path / "lake")

    def on(day, stations=(), records=None, **settings):
        monkeypatch.setattr(issuing, "local_today", lambda *_: pd.Timestamp(day).date())
        known = {name: days[days["date"] < day] for name, days in (records or rivers(600)).items()}
        study = write_study(tmp_path, known, **SETTINGS | {"standards": STANDARDS} | settings)
        workspace = open_study(study, lake)
        return workspace, {issue.station: issue for issue in issuing.run_round(workspace, stations)}

    return on


def by_target(issue):
    return [issue.rows[issue.rows["target"] == name].set_index("date") for name in (MEAN, MAXIMUM)]


def test_every_station_is_served_a_maximum_that_is_not_below_its_mean(forecast_on):
    workspace, issues = forecast_on("2020-07-10")
    for issue in issues.values():
        mean, maximum = by_target(issue)
        assert len(mean) == 7 and (maximum[list(QUANTILES)] >= mean[list(QUANTILES)]).all(axis=None)
        assert set(issue.chances["standard"]) == {"rearing", "weekly"}
    assert by_target(issues["a"])[1]["model"].eq("ridge").all()
    assert any("raised to the mean's" in note for note in issues["a"].notes)
    assert any("since the station has no maxima" in note for note in issues["plain"].notes)
    first_days = {
        name: issue.chances.query("standard == 'rearing'").iloc[0] for name, issue in issues.items()
    }
    assert (first_days["a"]["observed_days"], first_days["plain"]["observed_days"]) == (6, 0)

    forecast_on("2020-07-20", ["a"])
    kept = export(workspace, "forecast_standards", ["a"]).query("today < '2020-07-11'")
    pd.testing.assert_frame_equal(
        kept.drop(columns="observed_c"),
        issues["a"].chances.sort_values("standard", kind="stable", ignore_index=True),
    )
    weeks = rivers(600)["a"].set_index("date")[MAXIMUM].rolling(7).mean()["2020-07-10":"2020-07-16"]
    assert list(kept["observed_c"][:7]) == pytest.approx(list(weeks), abs=1e-6)
    assert set(export(workspace, "forecast_scores", ["a"])["target"]) == {MEAN, MAXIMUM}


def test_a_change_of_limit_or_target_during_the_day_gives_new_editions_and_keeps_the_old(forecast_on):
    forecast_on("2020-07-10", ["a"], target=MAXIMUM, standards=STANDARDS[:1])
    for limit_c in (19.5, 19.5, 25):
        standards = [STANDARDS[0] | {"limit_c": limit_c}, STANDARDS[1]]
        workspace, _ = forecast_on("2020-07-10", ["a"], standards=standards)
    editions = export(workspace, "forecasts").groupby("target")["edition"].unique().map(list).to_dict()
    assert editions == {MEAN: [2], MAXIMUM: [1, 2, 3]}
    kept = export(workspace, "forecast_standards").query("standard == 'rearing'")
    assert kept.groupby("edition")["limit_c"].first().to_dict() == {1: 19.5, 2: 19.5, 3: 25}


def test_a_mean_with_no_recent_reading_gives_way_to_the_maximum(forecast_on):
    records = rivers(600)
    records["a"].loc[540:, MEAN] = np.nan
    records["a"].loc[540:, MAXIMUM] -= np.minimum(np.arange(60) / 2, 6)
    (issue,) = forecast_on("2020-07-20", ["a"], records)[1].values()
    mean, maximum = by_target(issue)
    assert "lowered to the maximum's" in mean["note"].iloc[0] and "raised" not in maximum["note"].iloc[0]
    assert (mean["predicted_c"] <= maximum["predicted_c"]).all()
