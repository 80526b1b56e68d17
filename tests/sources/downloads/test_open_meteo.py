import json
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import open_meteo
from rivertemp_pipeline.sources.download import today
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.sources.protocol import Site
from rivertemp_pipeline.sources.weather_forecasts import current_forecast, previous_runs
from tests.fakes import server
from tests.fakes.collecting import SITE, rows_of
from tests.fakes.open_meteo import ERROR_A_LEAD_C
from tests.fakes.simulation import simulated_days

WEATHER = OpenMeteoSource(start="2022-01-01", end="2022-06-30")


def assert_simulated(days, first, last):
    truth = simulated_days(first, last)
    assert list(days.index) == list(truth.index)
    assert len(days.columns) == 10
    assert days.to_numpy() == pytest.approx(truth[days.columns].to_numpy(), abs=1e-3)


def test_the_archive_arrives_in_our_units_and_its_late_days_follow(services, lake):
    services.open_meteo.last_day = "2022-06-20"
    files = WEATHER.collect(lake, SITE, []).files
    assert_simulated(rows_of(lake, WEATHER, files).set_index("date"), "2022-01-01", "2022-06-20")
    assert WEATHER.collect(lake, SITE, files).files == files
    services.open_meteo.last_day = "2022-06-25"
    files = WEATHER.collect(lake, SITE, files).files
    assert services.open_meteo.requests[-1].query["start_date"] == "2022-05-01"
    assert_simulated(rows_of(lake, WEATHER, files).set_index("date"), "2022-01-01", "2022-06-25")


@pytest.mark.parametrize(
    ("site", "zone"),
    [
        (SITE, "Etc/GMT+5"),
        (replace(SITE, timezone="Australia/Sydney"), "Etc/GMT-10"),
        (replace(SITE, timezone="Europe/London"), "GMT"),
        (Site("river", -12.2, -38.4), "Etc/GMT+3"),
    ],
)
def test_days_are_asked_for_in_standard_time_whatever_the_season(services, lake, site, zone):
    OpenMeteoSource(start=today(site) - timedelta(10)).collect(lake, site, [])
    assert services.open_meteo.requests[0].query["timezone"] == zone


def test_a_moved_station_gets_all_its_weather_anew(services, lake):
    files = WEATHER.collect(lake, SITE, []).files
    assert not set(WEATHER.collect(lake, replace(SITE, latitude=43.0), files).files) & set(files)


def test_a_gauge_number_stands_in_for_coordinates(services, lake):
    for _ in range(2):
        WEATHER.collect(lake, Site("river", labels={"usgs_site": "01426500"}), [])
    query = services.open_meteo.requests[0].query
    assert (query["latitude"], query["longitude"], len(services.usgs.requests)) == ("42.0031", "-75.3835", 1)
    with pytest.raises(RivertempError, match="river needs a `latitude` and a `longitude`"):
        WEATHER.collect(lake, Site("river"), [])


def test_the_limit_of_a_minute_is_waited_out_and_that_of_a_day_is_reported(services, lake, waits):
    def limit(span):
        return server.status(429, {"error": True, "reason": f"{span} API request limit exceeded."})

    services.open_meteo.faults.append(limit("Minutely"))
    assert WEATHER.collect(lake, SITE, []).files
    services.open_meteo.outage = limit("Daily")
    with pytest.raises(RivertempError, match=r"Open-Meteo.*Daily API request limit"):
        WEATHER.collect(lake, SITE, [])
    assert waits == [61]


def test_a_real_hourly_reply_is_turned_to_utc_and_metres_a_second(shared):
    document = json.loads((shared / "samples/open_meteo/historical_weather.json").read_bytes())
    first = open_meteo.read(document, "sample").iloc[0]
    assert first["time"] == pd.Timestamp("1953-01-30T22:00Z")
    assert (first["air_temp_c"], first["wind_speed_ms"]) == pytest.approx((5.8, 23.2 / 3.6))


@pytest.mark.parametrize("values", [[1.0], ["warm", "cold"], None])
def test_arrays_that_do_not_line_up_are_refused(values):
    daily = {"time": ["2022-01-01", "2022-01-02"], "temperature_2m_mean": values}
    with pytest.raises(RivertempError, match="not a whole reply"):
        open_meteo.read({"daily": daily, "daily_units": {"temperature_2m_mean": "°C"}}, "reply")


def test_the_forecast_bridges_the_archives_delay_and_is_never_an_old_one(services, lake):
    forecast = current_forecast(lake, SITE)
    assert_simulated(forecast.days, today(SITE) - timedelta(14), today(SITE) + timedelta(7))
    assert json.loads(lake.read(forecast.files[0].path))["simulated"]
    services.disconnect()
    with pytest.raises(RivertempError, match=r"station river: Open-Meteo's forecast .* cannot be reached"):
        current_forecast(lake, SITE)


def test_a_previous_run_is_filed_under_the_day_by_which_it_was_known(services, lake):
    services.open_meteo.first_run = "2024-01-01 06:00"
    runs = previous_runs(lake, SITE, date(2023, 12, 20), date(2024, 1, 10))
    issued, leads = (runs.days.index.get_level_values(name) for name in ("issued", "lead"))
    targets = issued + pd.to_timedelta(leads, unit="D")
    truth = simulated_days("2024-01-01", "2024-01-31").loc[targets]
    assert (targets.min(), issued.max()) == (pd.Timestamp("2024-01-02"), pd.Timestamp("2024-01-10"))
    assert list(runs.days.loc["2024-01-10"].index.get_level_values("lead")) == [1, 2, 3, 4, 5, 6, 7]
    for variable in runs.days:
        error = ERROR_A_LEAD_C * leads.to_numpy() * variable.startswith("air_")
        assert runs.days[variable].to_numpy() == pytest.approx(truth[variable].to_numpy() + error, abs=1e-3)
    services.disconnect()
    offline = previous_runs(lake, SITE, date(2023, 12, 20), date(2024, 1, 10))
    assert offline.days.equals(runs.days)
    assert "already holds" in offline.warnings[0]


def test_there_are_no_previous_runs_of_long_ago_or_of_today(services, lake):
    assert previous_runs(lake, SITE, date(2019, 1, 1), date(2019, 12, 31)).days.empty
    assert previous_runs(lake, SITE, today(SITE), today(SITE)).days.empty
    assert not services.open_meteo.requests
