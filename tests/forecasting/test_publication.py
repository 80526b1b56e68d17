import io
import json
import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.io import netcdf_file
from typer.testing import CliRunner

import rivertemp_pipeline as rt
from rivertemp_pipeline.cli import app
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting import chart
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.forecasting.publication import feed_of, write_site
from rivertemp_pipeline.publishing.feed import json_schema
from tests.studies import build, export

SCHEMA = Path(__file__).parents[2] / "docs/feed.schema.json"
TODAY = "2021-07-10"


@pytest.fixture(autouse=True)
def without_dagster_or_chart(monkeypatch):
    monkeypatch.setattr("rivertemp_pipeline.defs.running.report_round", lambda *_: None)
    monkeypatch.setattr(chart, "fan_chart", lambda *_: {})


def forecast(gauge, *options):
    words = ["forecast", gauge.study, "--lake", gauge.lake, *options]
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def text_of(page):
    return " ".join(BeautifulSoup(page.read_text("utf-8"), "html.parser").main.get_text().split())


def test_the_feed_the_netcdf_file_and_the_page_hold_the_issued_numbers(gauge, tmp_path):
    station = {"station": "a", "name": "Rhône", "latitude": 46.2, "timezone": "Europe/Zurich"}
    gauge.on(TODAY, stations=[station], site="public", threshold_c=15)
    feed = json.loads(forecast(gauge, "--format", "json", "--netcdf", tmp_path / "week.nc"))
    rows = pd.read_csv(io.StringIO(forecast(gauge)))
    assert SCHEMA.read_text("utf-8") == json_schema(), "run docs/feed_schema.py"
    jsonschema.validate(feed, json.loads(json_schema()))

    (own,) = feed["stations"]
    days = pd.DataFrame(own["series"][0]["forecast"])
    pd.testing.assert_frame_equal(days, rows[list(days)])
    assert (own["at_risk"], own["valid_until"]) == (True, "2021-07-11T22:00:00Z")
    assert json.loads((tmp_path / "public/feed.json").read_text("utf-8"))["stations"] == [own]

    with netcdf_file(tmp_path / "week.nc", mmap=False) as file:
        held = {name: variable[:] for name, variable in file.variables.items()}
    assert list(pd.to_datetime(held["time"].astype(int), unit="m").astype(str)) == list(rows["date"])
    assert held["water_temp_q95_c"][:, 0] == pytest.approx(rows["q95"], abs=1e-5)
    assert (held["station_names"].tobytes().decode(), *held["lat"], *held["lon"]) == ("Rhône", 46.2, -9999)

    first = rows["predicted_c"][0]
    assert f"Sat 10 Jul{first:.1f} °C{1.8 * first + 32:.1f} °F" in text_of(
        tmp_path / "public/stations/a.html"
    )


def test_later_rounds_keep_the_other_stations_and_every_file_that_is_not_the_sites(gauge, tmp_path):
    site, b = tmp_path / "public", {"station": "b", "sources": "a.csv"}
    rt.issue_forecast(gauge.on(TODAY, stations=["a", b], site="public"))
    theirs = {"logo.svg": b"<svg/>", "stations/b-copy.html": (site / "stations/b.html").read_bytes()}
    for path, data in theirs.items():
        (site / path).write_bytes(data)

    def published():
        stations = json.loads((site / "feed.json").read_text("utf-8"))["stations"]
        return {each["station"]: (each["today"], each["series"][0]["model"]) for each in stations}

    before = published()
    forecast(gauge, "--station", "a", "--model", "persistence")
    forecast(gauge, "--station", "a", "--today", "2021-07-01")
    assert published() == before
    rt.issue_forecast(gauge.on("2021-07-11", stations=["a", b], site="public"), "b")
    assert published() == {"a": (TODAY, "ridge"), "b": ("2021-07-11", "pretrained")}

    rt.issue_forecast(gauge.on("2021-07-11", site="public"))
    files = {file.relative_to(site).as_posix() for file in site.rglob("*.*")}
    assert files == {"index.html", "feed.json", "forecast.nc", "stations/a.html", *theirs}

    (site / "index.html").write_text("The agency's home page")
    with pytest.raises(RivertempError, match=r"would replace .*index\.html"):
        rt.issue_forecast(gauge.on("2021-07-12", site="public"))
    assert (site / "index.html").read_text() == "The agency's home page"
    assert published() == {"a": ("2021-07-11", "ridge")}


def test_what_stands_is_the_last_forecast_issued_and_no_chance_outlives_its_limit(gauge):
    def published(threshold_c):
        return feed_of(gauge.on(TODAY, threshold_c=threshold_c), [], every_station=True).stations[0]

    for threshold_c in (5, 40, 5):
        run_round(gauge.on(TODAY, threshold_c=threshold_c))
    assert (published(5).at_risk, published(5).series[0].edition) == (True, 3)
    assert published(40).at_risk is None and published(40).has_forecast


def test_a_station_with_old_readings_is_not_shown_as_safe_and_its_notes_stay_private(gauge, tmp_path):
    workspace, site = gauge.on(TODAY), tmp_path / "public"
    write_site(workspace, run_round(workspace), site)
    workspace = gauge.on("2021-08-10", gauge.truth[gauge.truth["date"] < TODAY])
    (tmp_path / "a.csv").unlink()
    for scheduled, status in ((False, "outdated"), (True, "refused")):
        (issue,) = run_round(workspace, scheduled=scheduled)
        write_site(workspace, [issue], site)
        assert issue.status == status and "a.csv" in issue.rows["note"].iloc[0]
        assert not any(b"a.csv" in file.read_bytes() for file in site.rglob("*.*"))
        assert "1 station has no forecast" in text_of(site / "index.html")
        assert "Likely range" not in text_of(site / "stations/a.html")
        assert not (site / "forecast.nc").exists()


def test_the_track_record_is_the_test_period_until_enough_forecasts_were_checked(gauge, monkeypatch):
    monkeypatch.setattr("rivertemp_pipeline.forecasting.publication.FEWEST_SCORED", 3)
    records = []
    for day in pd.date_range(TODAY, periods=4):
        workspace = gauge.on(day)
        records.append(feed_of(workspace, run_round(workspace)).stations[0].series[0].track_record)
    assert [record.basis for record in records] == ["test", "test", "test", "issued"]
    rows = export(workspace, "forecasts").query("lead == 1")
    (score,) = records[-1].leads
    assert score.days == 3
    assert score.mae_c == pytest.approx((rows["predicted_c"] - rows["observed_c"]).abs().mean(), abs=1e-3)

    replay = feed_of(workspace, run_round(workspace, today=date(2021, 7, 11))).stations[0].series[0]
    assert replay.observed[-1].date == date(2021, 7, 10)


def test_a_scenario_over_the_week_moves_the_standing_forecast_and_its_chances(gauge):
    scenarios = [{"name": "heat", "air_change_c": 5, "over": "week"}]
    workspace = gauge.on(TODAY, scenarios=scenarios, threshold_c=23)
    assert "no forecast has been issued" in export(workspace, "week_scenarios")["note"][0]
    (issue,) = run_round(workspace)
    assert "run `rivertemp build`" in export(workspace, "week_scenarios")["note"][0]
    build(gauge.study, gauge.lake, "scenario/fit")
    # The simulated water closes 30 % of its distance from 0.8 times the air on each day.
    expected = 0.8 * 5 * (1 - 0.7 ** np.arange(1, 8))
    assert export(workspace, "week_scenarios")["change_c"].to_numpy() == pytest.approx(expected, abs=0.55)
    (row,) = export(workspace, "week_scenario_standards").to_dict("records")
    assert row["week_probability"] == issue.chances["week_probability"][0]
    assert row["scenario_probability"] > row["week_probability"] + 0.3


def test_the_fan_chart_shows_the_stations_most_at_risk_and_counts_the_rest(gauge):
    (issue,) = run_round(gauge.on(TODAY))
    workspace = gauge.on(TODAY, stations=[{"station": f"s{n}", "name": f"Site {n}"} for n in range(31)])
    issues = [
        replace(issue, station=f"s{n}", chances=issue.chances.assign(week_probability=n / 30))
        for n in range(30)
    ]
    issues.append(replace(issue, station="s30", rows=issue.rows.assign(status="refused")))
    assert {panel[0] for panel in chart._panels(workspace, issues)} == {f"Site {n}" for n in range(6, 30)}
    assert re.findall(r"\d+", chart._left_out(issues)) == ["30", "24", "1", "31"]
