"""The pre-trained model serves wherever a fitted one cannot, from a logger's first day and before it."""

from dataclasses import replace
from datetime import UTC, datetime

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.seen_days import is_marked
from rivertemp_pipeline.forecasting import issuing, known
from rivertemp_pipeline.forecasting.chart import fan_chart
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.locations import open_study
from tests.fakes.simulation import simulated_days
from tests.studies import build, export, river, write_study

DAY = pd.Timedelta(days=1)
TRUTH = river(1000, start="2020-01-01").drop(columns="discharge_m3s")


def week(workspace, **options):
    return run_round(workspace, **options)[0].rows


def width(rows):
    return (rows["q95"] - rows["q05"]).to_numpy()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Set the clock. The air is known up to its eve, and the water from `first` up to then, or to `last`."""

    def on(today, first="2021-01-01", last="2030-01-01", air_until="2030-01-01", **settings):
        monkeypatch.setattr(issuing, "local_today", lambda *_: pd.Timestamp(today).date())
        days = TRUTH[TRUTH["date"] < today]
        days = days.assign(
            water_temp_c=days["water_temp_c"].where(days["date"].between(first, last)),
            air_temp_c=days["air_temp_c"].where(days["date"] <= air_until),
        )
        study = write_study(tmp_path, {"a": days}, models=["persistence", "ridge"], **settings)
        return open_study(study, tmp_path / "lake")

    on.build = lambda: build(tmp_path / "study.yaml", tmp_path / "lake", "tables/metrics")
    return on


def test_a_site_is_served_before_its_logger_weeks_later_and_by_its_own_fit_a_year_later(site):
    site("2021-01-01")
    ungauged = week(site.build(), scheduled=True)
    assert list(ungauged["date"]) == list(pd.date_range("2021-01-01", periods=7))
    assert ungauged[["model", "mode", "status"]].iloc[0].tolist() == ["pretrained", "past", "current"]
    assert "no water record" in ungauged["note"][0]

    workspace = site("2021-01-15")  # with no build since
    (issue,) = run_round(workspace, scheduled=True)
    young = issue.rows
    assert young[["model", "status"]].iloc[0].tolist() == ["pretrained", "current"] and issue.caught_up == 13
    assert "14 days of water record, the last on 2021-01-14" in young["note"][0]
    assert width(young)[0] < width(ungauged)[0] / 2
    assert young["predicted_c"][0] == pytest.approx(
        TRUTH.set_index("date")["water_temp_c"]["2021-01-15"], abs=1
    )
    assert all(check.passed for check in issue.checks)
    scores = export(workspace, "forecast_scores").query("lead == 1")
    assert scores["days"].item() == 14 and scores["persistence_rmse_c"].isna().all()
    assert "no model is fitted yet" in week(workspace, model="ridge")["note"].item()

    site("2021-06-15")
    fitted = site.build()
    assert "no fit has learnt from this time of year" in week(fitted)["note"][0]
    assert week(fitted, model="ridge")["origin"][0] == pd.Timestamp("2021-05-04")

    site("2022-01-15")
    grown = week(site.build())
    assert grown[["model", "status", "origin"]].iloc[0].tolist() == [
        "ridge",
        "current",
        pd.Timestamp("2021-10-12"),
    ]
    assert set(week(workspace, model="pretrained")["model"]) == {"pretrained"}


def test_a_summer_logger_is_served_before_it_goes_back_in(site):
    site("2021-05-01", first="2020-05-01", last="2020-10-15")
    workspace = site.build()
    (issue,) = run_round(workspace, scheduled=True)
    rows = issue.rows
    assert rows[["model", "status", "date"]].iloc[0].tolist() == [
        "pretrained",
        "widened",
        pd.Timestamp("2021-05-01"),
    ]
    assert "168 days of water record, the last on 2020-10-15" in rows["note"][0]
    assert rows["persistence_c"].isna().all() and fan_chart(workspace, [issue])


def test_late_air_widens_the_intervals_and_old_air_never_passes_for_today(site):
    fresh = week(site("2021-01-15"))
    late = week(site("2021-01-15", air_until="2021-01-09"))
    assert late["status"][0] == "widened" and "air_temp_c ends on 2021-01-09" in late["note"][0]
    assert width(late)[0] > width(fresh)[0]

    workspace = site("2021-01-15", first="2029-01-01", air_until="2021-01-09")
    assert list(week(workspace, scheduled=True)["status"]) == ["refused"]
    assert set(week(workspace)["status"]) == {"outdated"}
    no_air = week(site("2021-01-15", air_until="2000-01-01")).iloc[0]
    assert no_air["model"] == "persistence" and "it needs air_temp_c" in no_air["note"]


@pytest.mark.parametrize("logged_days", [0, 14])
def test_with_a_weather_forecast_the_intervals_hold_its_error_too(
    services, tmp_path, monkeypatch, logged_days
):
    today = pd.Timestamp(datetime.now(UTC).date())
    water = simulated_days((today - 14 * DAY).date(), (today - DAY).date())[["water_temp_c"]].reset_index()
    archive = {"kind": "open_meteo", "start": (today - 200 * DAY).date(), "variables": ["air_temp_c"]}
    station = {"station": "a", "latitude": 45, "longitude": 0, "timezone": "UTC"}
    station["sources"] = ["a.csv", archive] if logged_days else [archive]
    workspace = open_study(write_study(tmp_path, {"a": water}, stations=[station]), tmp_path / "lake")
    rows = week(workspace, scheduled=True)
    assert rows[["model", "mode", "status"]].drop_duplicates().to_numpy().tolist() == [
        ["pretrained", "weather", "current"]
    ]
    assert list(rows["date"]) == list(pd.date_range(today, periods=7))

    def erratic(*arguments):
        found, files = supply(*arguments)
        errors = 6 * (-1.0) ** pd.DatetimeIndex(found.runs.index.get_level_values("issued")).day_of_year
        return replace(found, runs=found.runs.assign(air_temp_c=found.runs["air_temp_c"] + errors)), files

    supply = known.open_meteo_outlook
    monkeypatch.setattr(known, "open_meteo_outlook", erratic)
    doubtful = week(workspace)
    assert list(doubtful["predicted_c"]) == pytest.approx(list(rows["predicted_c"]), abs=0.15)
    assert (width(doubtful) > width(rows) + 0.05).all()

    def down(*_):
        raise RivertempError("the service is down")

    monkeypatch.setattr(known, "open_meteo_outlook", down)
    past = week(workspace, scheduled=True)
    assert past[["mode", "status", "date"]].iloc[0].tolist() == ["past", "widened", today]


def test_scores_of_forecasts_for_days_that_the_weights_may_have_seen_say_so(tmp_path, monkeypatch):
    """The weights learnt from the South Santiam up to 30 September 2019."""
    near = {"station": "a", "latitude": 44.3918, "longitude": -122.4976}
    for length, today in ((28, "2019-09-29"), (32, "2019-10-03")):
        monkeypatch.setattr(issuing, "local_today", lambda *_, today=today: pd.Timestamp(today).date())
        study = write_study(tmp_path, {"a": river(32, start="2019-09-01")[:length]}, stations=[near])
        workspace = open_study(study, tmp_path / "lake")
        run_round(workspace)
    scores = export(workspace, "forecast_scores")
    assert list(scores["lead"]) == [1, 2, 3, 4] and list(scores["lead"][is_marked(scores)]) == [1, 2]
    assert list(workspace.lake.table(workspace.path("forecast_scores", "a"))["note"].isna()) == [0, 0, 1, 1]
