"""Stations with too little record to fit: a new logger, a site with none, and how they grow up."""

import html
import re

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.seen_days import is_marked
from rivertemp_pipeline.models.registry import MODELS
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.stages.origins import origins
from tests.studies import build, export, made, river, write_study

AIR_ONLY = river(400)[["date", "air_temp_c"]]


def logger(days, seed=1, start="2019-01-01"):
    return river(1200, seed, start)[:days]


def report_of(workspace):
    page = workspace.lake.read("test/report.html").decode()
    return html.unescape(re.sub(r"<[^>]*>", "", page))


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr(style, "render", lambda *_: {".png": b"png", ".svg": b"<svg/>"})


def test_a_study_of_young_stations_alone_is_built_and_published_whatever_its_models(tmp_path):
    rivers = {"new": logger(14), "ungauged": AIR_ONLY}
    places = [{"station": name, "latitude": 45, "longitude": n} for n, name in enumerate(rivers)]
    study = write_study(tmp_path, rivers, stations=places, models=list(MODELS), backtests=1)
    workspace = build(study, tmp_path / "lake")
    assert export(workspace, "metrics").empty and not any("/fits/" in path for path in made(workspace))
    assert "Too little record to score yet: new and ungauged." in report_of(workspace)
    assert "it has 14 observed days" in export(workspace, "readiness", ["new"])["reason"][0]
    assert not (tmp_path / "lake/test/pins").exists()
    assert [each["test_start"] for each in freeze(workspace, "v1").study["stations"]] == [None, None]


def test_a_new_station_changes_no_score_of_the_others(tmp_path, no_drawing):
    settings = {"models": ["persistence", "ridge"], "schemes": "no_discharge", "test_start": "2019-12-01"}
    alone = build(write_study(tmp_path, {"old": river(400)}, **settings), tmp_path / "lake", "tables/metrics")
    before, fits = export(alone, "metrics"), {p: r for p, r in made(alone).items() if "/fits/" in p}
    rivers = {"old": river(400), "new": logger(14, start="2020-01-15"), "ungauged": AIR_ONLY}
    rivers["no-air"] = river(400, 2)[["date", "water_temp_c"]]
    workspace = build(write_study(tmp_path, rivers, **settings), tmp_path / "lake")
    assert "it has air temperature on none of its observed days before 2019-12-01" in report_of(workspace)
    pd.testing.assert_frame_equal(export(workspace, "metrics"), before)
    assert fits.items() <= made(workspace).items()
    assert "(without discharge) is recommended" in report_of(workspace)
    assert "to score yet: new, no-air and ungauged" in report_of(workspace)

    rivers["no-air"] = river(400, 2)
    rivers["new"] = logger(200, start="2020-01-15")  # it began after the study's test_start
    workspace = build(write_study(tmp_path, rivers, **settings), tmp_path / "lake")
    assert set(export(workspace, "metrics")["station"].dropna()) == {"old", "new", "no-air"}
    assert "2019-12-01 leaves too few days" in made(workspace)["test/origins/new.parquet"].facts["notice"]
    starts = [each["test_start"] for each in freeze(workspace, "v1").study["stations"]]
    assert starts == ["2019-12-01", "2020-06-13", *["2019-12-01"] * 2]  # a young one keeps the study's day


def test_an_early_test_start_moves_on_until_it_leaves_a_year_to_learn_from(tmp_path):
    def days_to_learn(days):
        own = origins(build(write_study(tmp_path, {"a": logger(days)}), tmp_path / "lake", "origins"), "a")
        return None if own.why_young else (own.test_start - pd.Timestamp("2019-01-01")).days

    growth = {14: None, 119: None, 120: 90, 180: 90, 400: 300, 600: 300, 604: 453, 1200: 453}
    assert {days: days_to_learn(days) for days in growth} == growth


def test_a_test_start_that_suits_no_station_is_refused(tmp_path):
    study = write_study(tmp_path, {"a": logger(200), "b": logger(200, 2)}, test_start="2009-06-01")
    with pytest.raises(RivertempError, match=r"no station has 90 observed days before .* 2009-06-01"):
        build(study, tmp_path / "lake", "tables/metrics")


@pytest.mark.parametrize("settings", [{}, {"test_start": "2019-10-01"}])
def test_a_record_that_has_lost_its_past_is_not_taken_for_a_new_station(tmp_path, settings):
    build(write_study(tmp_path, {"a": logger(400)}, **settings), tmp_path / "lake", "origins")
    with pytest.raises(RivertempError, match="too few days"):
        build(write_study(tmp_path, {"a": logger(400)[380:]}, **settings), tmp_path / "lake", "origins")


def test_a_station_that_has_lost_its_air_temperature_fails(tmp_path):
    build(write_study(tmp_path, {"a": logger(200)}, models=["ridge"]), tmp_path / "lake", "origins")
    study = write_study(tmp_path, {"a": logger(200).drop(columns="air_temp_c")}, models=["ridge"])
    with pytest.raises(RivertempError, match="ridge needs air_temp_c, which has no values"):
        build(study, tmp_path / "lake", "readiness")


def test_a_water_column_that_was_not_recognised_is_named(tmp_path):
    days = river(200).rename(columns={"water_temp_c": "sonde7"})
    workspace = build(write_study(tmp_path, {"a": days}), tmp_path / "lake", "origins")
    (check,) = made(workspace)["test/origins/a.parquet"].checks
    assert not check.passed and re.search(r"sonde7.*columns: \{HEADING: water_temp_c\}", check.message)


def test_scores_on_days_that_the_weights_may_have_seen_say_so_everywhere(tmp_path):
    """The weights learnt from the South Santiam up to September 2019, and from nothing in Brazil."""
    near = {"latitude": 44.3918, "longitude": -122.4976}
    stations = [
        {"station": "seen", "test_start": "2019-06-01", **near},
        {"station": "later", "test_start": "2019-10-01", **near},
        {"station": "far", "test_start": "2019-06-01", "latitude": -12.0, "longitude": -38.0},
    ]
    rivers = {each["station"]: river(330) for each in stations}
    settings = {"models": ["persistence", "pretrained"], "schemes": "no_discharge", "reconstruction": False}
    workspace = build(write_study(tmp_path, rivers, stations=stations, **settings), tmp_path / "lake")

    metrics = export(workspace, "metrics").fillna({"station": "all"})
    marked = metrics[is_marked(metrics)]
    assert set(marked["model"]) == {"pretrained"}
    assert set(marked.query("split == 'test'")["station"]) == {"seen", "all"}
    assert set(marked.query("split == 'validation'")["station"]) == {"seen", "later", "all"}
    assert marked.query("mode == 'weather'")["note"].str.startswith("upper bound").all()
    for name in ("scores", "diebold_mariano", "representative_dates", "monthly_peaks"):
        rows = export(workspace, name)
        rows = rows.query("split == 'test'") if "split" in rows else rows
        assert is_marked(rows).equals((rows["model"] == "pretrained") & (rows["station"] == "seen")), name
    for name in ("wilcoxon", "groups", "validation", "extremes"):
        assert is_marked(export(workspace, name)).any(), name
    for name, has_scores in {"overview": True, "skill_by_lead": True, "records": False}.items():
        assert (b"may be too good" in workspace.lake.read(f"test/figures/{name}.svg")) == has_scores, name
    assert "The test scores of the pre-trained model may be too good." in report_of(workspace)
    assert report_of(workspace).count("The scores of the pre-trained model may be too good") > 10
