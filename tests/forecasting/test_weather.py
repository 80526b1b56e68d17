"""Against the loopback fake of Open-Meteo, whose weather is simulated."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.forecasting.open_meteo_outlook import open_meteo_outlook
from rivertemp_pipeline.forecasting.weather import foreseen
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import WEATHER
from rivertemp_pipeline.sources.protocol import Site
from tests.fakes import open_meteo as fake
from tests.fakes.simulation import simulated_days, simulated_hours
from tests.studies import build, export, write_study

DAY = pd.Timedelta(days=1)


@pytest.fixture
def today():
    return pd.Timestamp(datetime.now(UTC).date())


@pytest.fixture
def workspace(services, tmp_path, today):
    """Water from a file that ends yesterday, and air from the archive, which is five days late."""
    start = today - 800 * DAY
    water = simulated_days(start.date(), (today - DAY).date())[["water_temp_c"]].reset_index()
    archive = {"kind": "open_meteo", "start": start.date(), "variables": ["air_temp_c"]}
    station = {
        "station": "a",
        "latitude": 45,
        "longitude": 0,
        "timezone": "UTC",
        "sources": ["a.csv", archive],
    }
    settings = {"models": ["persistence", "ridge"], "schemes": ["no_discharge"]}
    study = write_study(tmp_path, {"a": water}, stations=[station], **settings)
    return build(study, tmp_path / "lake", "scores")


def week(workspace, **options):
    return run_round(workspace, **options)[0].rows


def test_the_bias_of_the_weather_forecast_is_taken_off(workspace, services, today, monkeypatch):
    def too_warm(first, last):
        days = simulated_days(first, last)
        leads = np.clip((days.index - today).days + 1, 1, 7)
        return days.assign(air_temp_c=days["air_temp_c"] + 1.0 * leads)

    monkeypatch.setattr(fake, "ERROR_A_LEAD_C", 1.0)
    monkeypatch.setattr(fake, "simulated_days", too_warm)
    rows = week(workspace)
    assert rows[["model", "mode", "status"]].iloc[0].tolist() == ["ridge", "weather", "current"]
    truth = simulated_days(today.date(), (today + 6 * DAY).date())["water_temp_c"]
    assert list(rows["predicted_c"]) == pytest.approx(list(truth), abs=0.4)  # the river's own noise is 0.1
    record = workspace.lake.require(f"test/issued/a/{today:%Y-%m-%d}_001.parquet")
    assert list(record.facts["air_bias_c"].values()) == pytest.approx(range(1, 8), abs=0.01)
    assert {path.split("/")[-1].split("_")[0] for path in record.raw} == {
        "open-meteo-forecast",
        "open-meteo-runs",
    }


def test_intervals_take_in_the_weather_forecasts_error_and_a_replay_uses_the_runs_of_its_day(
    workspace, today, monkeypatch
):
    def noisy(first, last):
        hours = simulated_hours(first, last)
        error = [np.random.default_rng(day.toordinal()).normal(0, 3) for day in hours.index[::24]]
        return hours.assign(air_temp_c=hours["air_temp_c"] + np.repeat(error, 24))

    monkeypatch.setattr(fake, "simulated_hours", noisy)
    perfect = export(workspace, "predictions").query("model == 'ridge' and mode == 'weather' and lead == 7")
    perfect = perfect[perfect["date"] < today - 5 * DAY]
    assert (perfect["predicted_c"] - perfect["observed_c"]).abs().quantile(0.9) < 0.25
    # The water takes 0.24 of a day's air and keeps 0.7 of its warmth, so 3 °C of noise leaves 1 °C in it.
    rows = week(workspace)
    assert rows["q95"][6] - rows["q50"][6] == pytest.approx(1.645 * 0.72 / np.sqrt(1 - 0.49), rel=0.4)

    replay = week(workspace, today=(today - 30 * DAY).date())
    hindsight = simulated_days((today - 30 * DAY).date(), (today - 24 * DAY).date())["water_temp_c"]
    assert set(replay["mode"]) == {"weather"} and replay["replayed"].all()
    assert np.abs(replay["predicted_c"] - hindsight.to_numpy()).max() > 0.4


def test_without_the_service_it_falls_back_and_says_why(workspace, services):
    services.disconnect()
    rows = week(workspace)
    assert set(rows["mode"]) == {"past"} and len(rows) == 7 and rows["status"][0] == "widened"
    assert "Open-Meteo's forecast at 127.0.0.1" in rows["note"][0]


def test_with_few_earlier_runs_it_allows_for_a_typical_error_and_takes_the_users_own_plan(
    workspace, services, today, tmp_path
):
    services.open_meteo.first_run = f"{today - 10 * DAY:%Y-%m-%d}"
    pd.DataFrame({"date": [today], "discharge_m3s": 5}).to_csv(tmp_path / "plan.csv", index=False)
    rows = week(workspace, outlook=tmp_path / "plan.csv")
    assert set(rows["mode"]) == {"weather"} and rows["status"][0] == "current"
    assert "typical error" in rows["note"][0] and "the fit reads no discharge" in rows["note"][0]
    assert rows["q95"][6] - rows["q50"][6] > 1  # the fake's forecasts are all but perfect


def test_every_input_is_forecast_and_one_that_the_service_lacks_is_named(services, tmp_path, today):
    days = simulated_days((today - 200 * DAY).date(), (today - 5 * DAY).date()).assign(evaporation_mm=1.0)
    days.loc[today - 100 * DAY :, "humidity_pct"] = np.nan  # so its bias is unknown
    lake, site = Lake(tmp_path), Site("a", 45, 0, "UTC")
    outlook, _ = open_meteo_outlook(lake, site, days, today, replayed=False)
    ahead = foreseen(outlook, days, today - DAY)
    inputs = [name for name in WEATHER if name in days and name != "evaporation_mm"]
    truth = simulated_days(today.date(), (today + 6 * DAY).date())
    for name in "sunshine_h", "humidity_pct":
        assert list(ahead.days.loc[truth.index, name]) == pytest.approx(list(truth[name]), abs=1e-3)
    assert outlook.runs[inputs].notna().all(axis=None)
    assert ahead.notes == [
        "Open-Meteo forecasts no evaporation_mm, so a model that reads it must estimate it"
    ]

    assert not open_meteo_outlook(Lake(tmp_path / "other"), site, days, today, False, ["air_temp_c"])[0].notes
    assert services.open_meteo.requests[-1].query["hourly"].count(",") == 6
