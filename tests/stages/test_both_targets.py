"""A study of the mean and the maximum, from its build to its forecast and its audit."""

import numpy as np
import pandas as pd
import pytest

from tests.studies import build, export, made, river, write_study

MEAN, MAXIMUM = "water_temp_c", "water_temp_max_c"
SETTINGS = {
    "models": ["persistence", "ridge"],
    "schemes": ["no_discharge"],
    "test_start": "2020-03-01",
    "reconstruction": False,
    "quality": {"daily_tests": False},
}
STANDARDS = [
    {"name": "rearing", "statistic": "7dadm", "limit_c": 19.5},
    {"name": "weekly", "statistic": "weekly_mean", "limit_c": 30, "start": "05-01", "end": "09-30"},
]


def rivers(days=540):
    """`a` has maxima barely above its means, `late` only recent ones, and `plain` none."""
    found = {name: river(600, seed)[:days] for seed, name in enumerate(("a", "late", "plain"))}
    above = np.random.default_rng(0).exponential(0.02, 600).round(3)[:days]
    found["a"][MAXIMUM] = found["a"][MEAN] + above
    found["late"][MAXIMUM] = (found["late"][MEAN] + 1).where(found["late"]["date"] >= "2020-02-01")
    return found


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The mean alone is built first. `before` has the records of that build."""
    folder = tmp_path_factory.mktemp("both")
    before = made(build(write_study(folder, rivers(), **SETTINGS), folder / "lake", "scores"))
    study = write_study(folder, rivers(), **SETTINGS, standards=STANDARDS)
    return build(study, folder / "lake", ("scores", "tables/metrics", "standards", "tables/exceed")), before


def test_adding_the_maximum_remakes_no_file_of_the_mean(built):
    workspace, before = built
    now = made(workspace)
    assert {path: now[path].made_at for path in before} == {path: r.made_at for path, r in before.items()}
    assert "test/fits_max/ridge/no_discharge/a/2020-03-01/fit.safetensors" in now


def test_an_export_has_both_targets_and_late_maxima_get_a_test_of_their_own(built):
    scores = export(built[0], "metrics").dropna(subset="station").groupby("target")["station"].unique()
    assert scores.map(list).to_dict() == {MEAN: ["a", "late", "plain"], MAXIMUM: ["a", "late"]}
    starts = export(built[0], "origins").set_index(["target", "station"])["origin"]
    assert (
        starts[MAXIMUM, "a"] == starts[MEAN, "late"] == pd.Timestamp("2020-03-01") < starts[MAXIMUM, "late"]
    )
    assert "target" not in export(built[0], "metrics_max")


def test_no_prediction_of_the_maximum_is_below_that_of_the_mean(built):
    rows = export(built[0], "predictions", ["a"])
    wide = rows.pivot(index=["model", "mode", "issued", "lead"], columns="target", values="predicted_c")
    assert (wide[MAXIMUM] >= wide[MEAN]).all()
    assert 0 < (wide[MAXIMUM] == wide[MEAN])["ridge"].mean() < 0.5  # two separate fits did cross


def test_the_yearly_counts_are_those_of_the_record(built):
    years = export(built[0], "exceedances").set_index(["station", "standard", "year"])
    weeks = rivers()["a"].set_index("date")[MAXIMUM].rolling(7).mean()
    assert years.loc[("a", "rearing", 2019), "days_above"] == (weeks["2019"] > 19.5).sum() > 0
    assert list(years.loc["plain"].index.unique("standard")) == ["weekly"]
    assert export(built[0], "standards")["exceeded"].sum() == years["days_above"].sum()
