"""Each fault against each service that is asked directly. Kaggle's are in its own file."""

import gzip
from datetime import date
from types import SimpleNamespace

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.sources import inmet, service, transfer
from rivertemp_pipeline.sources.inmet import InmetSource
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.sources.usgs import UsgsSource
from tests.fakes import server
from tests.fakes.collecting import SITE
from tests.fakes.inmet import extracts, zipped

PERIOD = {"start": "2022-01-01", "end": "2022-01-20"}
GAUGE = UsgsSource(site="01426500", **PERIOD)
SOURCES = {
    "USGS": GAUGE,
    "Open-Meteo": OpenMeteoSource(**PERIOD),
    "INMET": InmetSource(site="A413", **PERIOD),
}
FAULTS = {
    "rate limit, HTTP 429": server.status(429),
    "HTTP 503": server.status(503),
    "interrupted the transfer": server.cut,
    "page": server.web_page,
    "damaged|something other": server.garbled,
}


@pytest.fixture(params=SOURCES)
def case(request, services, monkeypatch):
    monkeypatch.setattr(inmet, "_today", lambda: date(2022, 2, 10))
    services.inmet.zips[2022] = zipped(extracts(["A413"], 2022, "01-10"))
    services.open_meteo.last_day = "2022-01-15"  # so that a refresh has days to ask for
    source = SOURCES[request.param]
    return SimpleNamespace(name=request.param, source=source, fake=getattr(services, source.kind))


def test_passing_faults_are_retried_with_growing_pauses(case, lake, waits, monkeypatch):
    monkeypatch.setattr(service, "ATTEMPTS", 6)
    monkeypatch.delenv("RIVERTEMP_RETRY_WAIT_S")
    case.fake.faults.extend(FAULTS.values())
    collected = case.source.collect(lake, SITE, [])
    assert (len(collected.files), collected.warnings, waits) == (1, (), [0.5, 1, 2, 4, 8])


def test_a_lasting_fault_is_named_and_spoils_nothing(case, services, lake):
    files = case.source.collect(lake, SITE, []).files
    kept = {path: lake.read(path) for path in lake.files("_raw")}
    services.inmet.zips[2022] = zipped(extracts(["A413"], 2022, "01-20"))
    for message, case.fake.outage in FAULTS.items():
        collected = case.source.collect(lake, SITE, files)
        assert collected.files == files
        with pytest.raises(RivertempError, match=f"^{case.name}.*({message}).*already holds"):
            raise RivertempError(collected.warnings[0])
    assert {path: lake.read(path) for path in lake.files("_raw")} == kept


def test_with_no_network_and_an_empty_lake_the_source_is_named(case, services, lake):
    services.disconnect()
    with pytest.raises(
        RivertempError, match=f"station river: {case.name}.* cannot be reached.* holds nothing"
    ):
        case.source.collect(lake, SITE, [])


def test_only_the_first_station_sits_through_the_pauses(case, services, lake, waits):
    files = case.source.collect(lake, SITE, []).files
    case.fake.outage = server.status(502)
    assert all(case.source.collect(lake, SITE, files).warnings for _ in range(5))
    assert len(waits) == service.ATTEMPTS - 1
    case.fake.outage = None
    assert not case.source.collect(lake, SITE, files).warnings


def test_only_the_first_station_sits_through_the_timeouts(case, lake, monkeypatch):
    monkeypatch.setenv("RIVERTEMP_TIMEOUT_S", "0.05")
    attempts, request = [], transfer._request
    monkeypatch.setattr(transfer, "_request", lambda *given: attempts.append(given) or request(*given))
    case.fake.outage = server.silence
    for _ in range(3):
        with pytest.raises(RivertempError, match=f"{case.name}.* timed out"):
            case.source.collect(lake, SITE, [])
    assert len(attempts) == service.ATTEMPTS


@pytest.mark.parametrize(
    ("fault", "message"),
    [(server.endless, "more than the limit"), (server.status(429, Retry_After="3600"), "rate limit")],
)
def test_what_waiting_cannot_mend_is_not_asked_twice(case, lake, fault, message):
    case.fake.outage = fault
    with pytest.raises(RivertempError, match=message):
        case.source.collect(lake, SITE, [])
    assert len(case.fake.requests) == 1


def test_a_reply_that_inflates_past_the_limit_is_refused(services, lake, monkeypatch):
    monkeypatch.setattr(transfer.limits, "MAX_JSON_BYTES", 2**20)
    services.usgs.outage = lambda _: server.Response(
        gzip.compress(bytes(2**21)), 200, {"Content-Encoding": "gzip"}
    )
    with pytest.raises(RivertempError, match="more than the limit of 1 MiB"):
        GAUGE.collect(lake, SITE, [])


def test_a_transfer_that_trickles_meets_its_deadline(services, lake, monkeypatch):
    monkeypatch.setattr(transfer, "DEADLINE_IN_TIMEOUTS", 0)
    with pytest.raises(RivertempError, match="too slow"):
        GAUGE.collect(lake, SITE, [])


def test_an_empty_reply_does_not_erase_the_days_held(services, lake):
    files = GAUGE.collect(lake, SITE, []).files
    services.usgs.series = {}
    collected = GAUGE.collect(lake, SITE, files)
    assert collected.files == files
    assert "sent no rows" in collected.warnings[0]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("RIVERTEMP_USGS_URL", "http://me:t0psecret@127.0.0.1"),
        ("RIVERTEMP_TIMEOUT_S", "soon"),
        ("API_USGS_PAT", "t0psecret and more"),
    ],
)
def test_a_bad_variable_is_named_and_not_shown(services, lake, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value.replace("127.0.0.1", services.usgs.url.removeprefix("http://")))
    with pytest.raises(RivertempError, match=variable) as failure:
        GAUGE.collect(lake, SITE, [])
    assert "t0psecret" not in str(failure.value)
    assert not services.usgs.requests
