import json
from dataclasses import asdict, replace
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rivertemp_pipeline.errors import AllowanceError, RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import open_meteo
from rivertemp_pipeline.schemas import WEATHER as ALL_WEATHER
from rivertemp_pipeline.sources.download import today
from rivertemp_pipeline.sources.open_meteo import (
    ARCHIVE,
    OpenMeteoSource,
    Place,
    Question,
    _signed_in,
    grid_cell,
)
from rivertemp_pipeline.sources.protocol import RawFile, Site
from rivertemp_pipeline.sources.weather_forecasts import PREVIOUS_RUNS, current_forecast, previous_runs
from tests.fakes import server
from tests.fakes.collecting import SITE, everything_in, rows_of
from tests.fakes.open_meteo import ERROR_A_LEAD_C, SPANS
from tests.fakes.simulation import simulated_days

WEATHER = OpenMeteoSource(start="2022-01-01", end="2022-06-30")
NEIGHBOURS = {"neighbour": 42.05, "uphill": 42.11}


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
    assert services.open_meteo.requests[-1].query["start_date"] == "2022-06-15"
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


def test_the_limit_of_a_minute_is_waited_out_and_that_of_a_day_is_reported(services, lake, clock, waits):
    def limit(span):
        return server.status(429, {"error": True, "reason": f"{span} API request limit exceeded."})

    services.open_meteo.faults.append(limit("Minutely"))
    assert WEATHER.collect(lake, SITE, []).files
    services.open_meteo.outage = limit("Daily")
    with pytest.raises(AllowanceError, match=r"Open-Meteo.*Daily API request limit") as refusal:
        WEATHER.collect(lake, replace(SITE, latitude=43.0), [])
    assert waits == [61]
    assert f"{refusal.value.retry_at:%F %H:%M}" == "2025-12-21 00:01"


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
    assert len(runs.days.columns) == 10
    for variable in runs.days:
        error = ERROR_A_LEAD_C * leads.to_numpy() * variable.startswith("air_")
        assert runs.days[variable].to_numpy() == pytest.approx(truth[variable].to_numpy() + error, abs=1e-3)
    services.disconnect()
    offline = previous_runs(lake, SITE, date(2023, 12, 20), date(2024, 1, 10))
    assert offline.days.equals(runs.days) and not offline.warnings
    assert "already holds" in previous_runs(lake, SITE, date(2023, 12, 20), date(2024, 1, 11)).warnings[0]


def test_there_are_no_previous_runs_of_long_ago_or_of_today(services, lake):
    assert previous_runs(lake, SITE, date(2019, 1, 1), date(2019, 12, 31)).days.empty
    assert previous_runs(lake, SITE, today(SITE), today(SITE)).days.empty
    assert not services.open_meteo.requests


def cost(services, action):
    before = services.open_meteo.calls
    action()
    return services.open_meteo.calls - before


def a_round(lake, site, variables):
    current_forecast(lake, site)
    return previous_runs(lake, site, today(site) - timedelta(366), today(site), variables)


@pytest.mark.parametrize(("variables", "first", "daily"), [(["air_temp_c"], 19, 1), (ALL_WEATHER, 149, 5.9)])
def test_a_day_costs_the_same_across_new_year_and_ends_as_a_first_download(
    services, lake, clock, tmp_path, variables, first, daily
):
    clock.shift(timedelta(days=9))
    grid_cell(lake, SITE)
    forecast = 22 / 14
    assert cost(services, lambda: a_round(lake, SITE, variables)) == pytest.approx(first + forecast, abs=0.5)
    costs = []
    for _ in range(4):
        clock.shift(timedelta(days=1))
        costs.append(cost(services, lambda: a_round(lake, SITE, variables)) - forecast)
    # On 2 January, December is asked for as a whole.
    month = 0.7 * 31 / 14 * (1 if daily == 1 else 8)
    assert costs == pytest.approx([daily, daily, daily, daily + month])
    fresh = a_round(Lake(tmp_path / "fresh"), SITE, variables)
    pd.testing.assert_frame_equal(a_round(lake, SITE, variables).days, fresh.days)


def test_stations_in_one_cell_and_at_one_height_share_every_download(services, lake, clock):
    services.open_meteo.height_m = lambda latitude, _: 900.0 if latitude > 42.1 else 310.0
    source = OpenMeteoSource(start="2025-01-01")
    neighbour, uphill = (replace(SITE, station=name, latitude=north) for name, north in NEIGHBOURS.items())

    def everything(site):
        return source.collect(lake, site, []).files, a_round(lake, site, ["air_temp_c"]).files

    files = everything(SITE)
    query = services.open_meteo.requests[1].query
    assert [query[key] for key in ("latitude", "longitude", "elevation")] == ["42.0000", "-75.5000", "300"]
    assert cost(services, lambda: everything(neighbour)) == 1  # to find its cell
    assert everything(neighbour) == files
    assert not set(everything(uphill)[0]) & set(files[0])
    assert services.open_meteo.requests[-1].query["elevation"] == "900"


def test_the_archive_is_asked_only_for_the_variables_and_days_that_are_lacking(services, lake):
    air = WEATHER.model_copy(update={"variables": ("air_temp_c",)})
    files = air.collect(lake, SITE, []).files
    assert services.open_meteo.requests[-1].query["daily"] == "temperature_2m_mean"
    assert cost(services, lambda: air.collect(lake, SITE, files)) == 0
    longer = air.model_copy(update={"start": date(2021, 12, 1)})
    rows = rows_of(lake, longer, longer.collect(lake, SITE, files).files)
    assert services.open_meteo.requests[-1].query["end_date"] == "2021-12-31"
    assert list(rows["air_temp_c"]) == list(simulated_days("2021-12-01", "2022-06-30")["air_temp_c"])


def test_daily_refreshes_of_the_archive_leave_about_a_file_a_month(services, lake, clock):
    source, files = OpenMeteoSource(start="2025-11-01"), []
    for _ in range(20):
        clock.shift(timedelta(days=3))
        files = source.collect(lake, SITE, files).files
    assert len(files) <= 5
    assert_simulated(rows_of(lake, source, files).set_index("date"), "2025-11-01", "2026-02-13")


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 90), st.integers(0, 90)), min_size=3, max_size=4)
)
def test_stations_that_share_a_cell_each_get_their_own_period_whatever_came_before(
    services, tmp_path_factory, steps
):
    lake, held = Lake(tmp_path_factory.mktemp("lake")), {}
    for station, start, length in steps:
        first = date(2022, 1, 1) + timedelta(start)
        source = OpenMeteoSource(start=first, end=first + timedelta(length))
        held[station] = source.collect(lake, replace(SITE, station=station), held.get(station, [])).files
        assert_simulated(rows_of(lake, source, held[station]).set_index("date"), first, source.end)


def test_what_was_downloaded_at_a_stations_own_point_is_kept_and_continued(services, lake, clock):
    """The names and the note are those of a lake from before stations shared cells."""

    def kept(product, service, block, headings, first, last):
        (reply,) = Question(service, Place.own(SITE), block, headings, {}).ask(lake, first, last)
        name = f"open-meteo-{product}_42.0031_-75.3835_utc-5_{first}_{last}.json"
        return RawFile(name, lake.keep(reply.data, name, reply.origin).path, reply.origin)

    hourly = [name for name in open_meteo.HOURLY if name != "sunshine_duration"]
    headings = [f"{name}_previous_day{lead}" for name in hourly for lead in range(1, 8)]
    runs = kept("runs", PREVIOUS_RUNS, "hourly", headings, date(2024, 1, 2), date(2025, 12, 26))
    note = "_downloads/open_meteo/open-meteo-runs_42.0031_-75.3835_utc-5_2024-01-02.json"
    lake.put(note, json.dumps([asdict(runs)]).encode())
    archive = kept("era5", ARCHIVE, "daily", list(open_meteo.DAILY), date(2025, 1, 1), date(2025, 12, 19))
    clock.shift(timedelta(days=1))
    source = OpenMeteoSource(start="2025-01-01", variables=["air_temp_c"])
    assert cost(services, lambda: source.collect(lake, SITE, [archive])) == 1
    sunshine = 0.7 * 372 / 14
    assert cost(services, lambda: a_round(lake, SITE, ALL_WEATHER)) == pytest.approx(22 / 14 + 4.9 + sunshine)
    assert {request.query["latitude"] for request in services.open_meteo.requests} == {"42.0031"}
    assert a_round(lake, SITE, ALL_WEATHER).days.notna().all(axis=None)


def test_a_paid_key_travels_in_a_header_to_the_customer_host_and_lifts_the_limits(
    services, lake, monkeypatch
):
    monkeypatch.setenv("OPEN_METEO_API_KEY", "t0psecret\n")
    services.open_meteo.key, services.open_meteo.limits = "t0psecret", dict.fromkeys(SPANS, 0)
    assert WEATHER.collect(lake, SITE, []).files and current_forecast(lake, SITE).files
    assert b"t0psecret" not in everything_in(lake.root)
    services.open_meteo.key = "another"
    with pytest.raises(RivertempError, match="API key is invalid"):
        current_forecast(lake, SITE)

    monkeypatch.delenv(ARCHIVE.variable)  # only the address is worked out below: nothing is sent
    service, headers = _signed_in(ARCHIVE)
    assert service.address == "https://customer-archive-api.open-meteo.com/v1/archive"
    assert headers == {"X-Api-Key": "t0psecret"}
    monkeypatch.setenv(ARCHIVE.variable, ARCHIVE.default)
    assert _signed_in(ARCHIVE) == (ARCHIVE, {})
