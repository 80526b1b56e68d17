"""A row is in weather mode only if a weather forecast reached its day."""

from dataclasses import replace
from datetime import UTC, datetime

import pandas as pd

from rivertemp_pipeline.forecasting import weather
from rivertemp_pipeline.forecasting.issuing import run_round
from tests.fakes.simulation import simulated_days
from tests.studies import build, write_study


def test_the_days_beyond_the_weather_forecast_are_in_past_mode(services, tmp_path, monkeypatch):
    def five_days(*arguments):
        found = foreseen(*arguments)
        return replace(found, days=found.days.loc[: today + pd.Timedelta(days=4)])

    today, foreseen = pd.Timestamp(datetime.now(UTC).date()), weather.foreseen
    start, eve = ((today - pd.Timedelta(days=days)).date() for days in (500, 1))
    sources = ["a.csv", {"kind": "open_meteo", "start": start, "variables": ["air_temp_c"]}]
    station = {"station": "a", "latitude": 45, "longitude": 0, "timezone": "UTC", "sources": sources}
    water = simulated_days(start, eve)[["water_temp_c"]].reset_index()
    study = write_study(tmp_path, {"a": water}, stations=[station], models=["ridge"], schemes="no_discharge")
    monkeypatch.setattr(weather, "foreseen", five_days)
    rows = run_round(build(study, tmp_path / "lake", "scores"))[0].rows
    assert list(rows["mode"]) == ["weather"] * 5 + ["past"] * 2
    assert list(rows["lead"]) == [1, 2, 3, 4, 5, 6, 7] and "past mode from lead 6" in rows["note"][0]
