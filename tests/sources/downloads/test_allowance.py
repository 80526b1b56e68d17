"""A small network within scaled limits. benchmarks/allowances.py runs 100 stations within the real ones."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rivertemp_pipeline.errors import AllowanceError
from rivertemp_pipeline.sources import allowance, open_meteo
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.sources.usgs import UsgsSource
from tests.fakes.collecting import SITE
from tests.fakes.network import Network
from tests.fakes.open_meteo import SPANS


def scale_limits(services, monkeypatch, *limits):
    services.open_meteo.limits = dict(zip(SPANS, limits, strict=True))
    scaled = replace(open_meteo.ALLOWANCE, limits=dict(zip(SPANS.values(), limits, strict=True)))
    monkeypatch.setattr(open_meteo, "ALLOWANCE", scaled)


def test_a_first_download_goes_on_for_days_while_the_ready_stations_are_served(
    services, clock, monkeypatch, tmp_path
):
    scale_limits(services, monkeypatch, 40, 250, 300)
    services.usgs.series = {name: services.usgs.series[name] for name in ("mean", "flow")}
    services.usgs.hourly_limit, services.usgs.provisional_from = 20, "2025-10-01"
    clock.move_to(datetime(2025, 12, 30, 9, tzinfo=UTC))
    sources = [{"kind": "usgs", "start": "2025-01-01"}, {"kind": "open_meteo", "start": "2022-11-01"}]
    network = Network(tmp_path, services, clock, 3, sources)

    network.build()
    (queue,) = network.queues()
    assert (len(network.ready), queue.stations) == (2, network.stations[2:])
    assert "complete at about 2025-12-31 00:01 UTC" in str(queue)
    assert network.next_day() == {("weather", "current"): 2}
    refused = services.open_meteo.refused
    for _ in range(3):
        assert network.next_day() == {("weather", "current"): 3}
    assert not network.queues() and network.builds == 2
    assert (services.open_meteo.refused, services.usgs.refused) == (refused, 0)

    assert network.differences_from_a_fresh_download() == 0


def collect_all(source, lake, sites):
    """The stations that got their download."""
    done = []
    for site in sites:
        try:
            source.collect(lake, site, [])
            done.append(site)
        except AllowanceError as error:
            assert error.retry_at == allowance.queues(lake)[0].retry_at and "complete at about" in str(error)
    return done


def test_the_queue_ends_when_it_said_it_would(services, lake, clock, monkeypatch):
    scale_limits(services, monkeypatch, 20, 80, 160)
    source = OpenMeteoSource(start="2025-01-01", end="2025-10-07")  # 20 calls
    waiting, promised = [replace(SITE, station=f"s{n}", latitude=30.0 + n) for n in range(12)], None
    while waiting := [site for site in waiting if not collect_all(source, lake, [site])]:
        (queue,) = allowance.queues(lake)
        promised = promised or queue.done_at
        clock.move_to(queue.retry_at)
    assert promised > datetime(2025, 12, 22, tzinfo=UTC)
    assert abs(datetime.now(UTC) - promised) < timedelta(minutes=5)
    assert not allowance.queues(lake)


def test_first_downloads_leave_room_to_refresh_the_gauges_that_are_held(services, lake, clock):
    services.usgs.hourly_limit = 10
    source = UsgsSource(start="2025-10-01")
    sites = [replace(SITE, station=f"014265{number:02}") for number in range(9)]
    assert collect_all(source, lake, sites) == sites[:7]
    assert not any(source.collect(lake, site, []).warnings for site in sites[:7])
    clock.move_to(allowance.queues(lake)[0].retry_at)
    assert collect_all(source, lake, sites[7:]) == sites[7:]
    assert not services.usgs.refused and not allowance.queues(lake)


def test_a_key_ends_the_wait_at_once(services, lake, clock, monkeypatch):
    services.usgs.hourly_limit = 0
    source = UsgsSource(site="01426500", start="2025-12-01")
    services.usgs.answered_at = [datetime.now(UTC).timestamp()]
    with pytest.raises(AllowanceError, match="A key in API_USGS_PAT raises the limit"):
        source.collect(lake, SITE, [])
    monkeypatch.setenv("API_USGS_PAT", "key")
    assert source.collect(lake, SITE, []).files and not allowance.queues(lake)


def test_a_server_of_ones_own_that_never_refuses_is_never_waited_for(services, lake, clock, monkeypatch):
    scale_limits(services, monkeypatch, 1, 10, 10)
    services.open_meteo.limits = dict.fromkeys(SPANS, 10**6)
    sites = [replace(SITE, latitude=30.0 + number) for number in range(4)]
    assert collect_all(OpenMeteoSource(start="2025-10-01"), lake, sites) == sites


def test_an_earlier_start_that_must_wait_keeps_the_new_days_coming(services, lake, clock, monkeypatch):
    scale_limits(services, monkeypatch, 1, 40, 40)
    source = OpenMeteoSource(start="2025-01-01")
    files = source.collect(lake, SITE, []).files
    clock.shift(timedelta(hours=23))
    services.open_meteo.limits["Minutely"] = 600
    OpenMeteoSource(start="2025-01-01").collect(lake, replace(SITE, latitude=30.0), [])
    partly = OpenMeteoSource(start="2024-01-01").collect(lake, SITE, files)
    assert partly.files[-1].name.endswith("2025-12-20.json") and "wait for the free" in partly.warnings[0]
    assert allowance.queues(lake)[0].stations == [SITE.station]
