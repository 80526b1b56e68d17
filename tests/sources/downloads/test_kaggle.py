import sys

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.sources import service
from rivertemp_pipeline.sources.kaggle import KaggleSource
from tests.fakes import server
from tests.fakes.collecting import SITE, everything_in, values_of
from tests.fakes.inmet import zipped
from tests.fakes.kaggle import SIGNATURE, data_set
from tests.fakes.simulation import simulated_days

LATEST = KaggleSource(dataset="corcova/caturiverbahia")
FIRST = KaggleSource(dataset="corcova/caturiverbahia", version=1)


def downloads(services):
    return sum(request.path.startswith("/storage/") for request in services.kaggle.requests)


def test_the_latest_version_is_recorded_and_fetched_once_without_credentials(services, lake, capfd):
    files = LATEST.collect(lake, SITE, []).files
    assert (files[0].name, files[0].origin[-11:]) == ("caturiverbahia-v2.zip", "/versions/2")
    truth = simulated_days("2022-01-01", "2023-06-30")["water_temp_c"]
    assert list(values_of(lake, LATEST, files, "water_temp_c")) == list(truth)
    assert LATEST.collect(lake, SITE, files).files == files
    assert downloads(services) == 1
    assert not any("authorization" in request.headers for request in services.kaggle.requests)
    assert "kaggle" not in sys.modules
    assert capfd.readouterr() == ("", "")

    services.kaggle.versions[3] = data_set("2022-01-01", "2022-01-05")
    assert [file.name for file in LATEST.collect(lake, SITE, files).files] == ["caturiverbahia-v3.zip"]


def test_a_pinned_version_is_asked_for_once_and_no_secret_gets_out(services, lake, monkeypatch, capfd):
    monkeypatch.setenv("KAGGLE_API_TOKEN", "t0psecret")
    monkeypatch.setenv("VERBOSE", "1")
    files = FIRST.collect(lake, SITE, []).files
    assert lake.read(files[0].path) == services.kaggle.versions[1]
    assert "Bearer t0psecret" in [
        request.headers.get("authorization") for request in services.kaggle.requests
    ]
    services.kaggle.requests.clear()
    assert FIRST.collect(lake, SITE, []).files == files
    assert not services.kaggle.requests

    services.kaggle.outage = server.status(400, {"code": 400, "message": "t0psecret"})
    with pytest.raises(RivertempError, match="HTTP 400") as failure:
        LATEST.collect(lake, SITE, [])
    told = everything_in(lake.root) + f"{failure.value}{capfd.readouterr()}".encode()
    assert b"t0psecret" not in told
    assert SIGNATURE.encode() not in told


def test_each_passing_fault_is_retried(services, lake, waits):
    services.kaggle.faults.extend([server.status(429, Retry_After="7"), server.cut, server.web_page])
    assert lake.read(FIRST.collect(lake, SITE, []).files[0].path) == services.kaggle.versions[1]
    assert (len(waits), waits[0]) == (3, 7)


def test_a_version_that_kaggle_does_not_tell_is_called_unknown_and_serves_offline(
    services, lake, monkeypatch
):
    services.kaggle.tells_version = False
    files = LATEST.collect(lake, SITE, []).files
    assert files[0].name == "caturiverbahia-unknown-version.zip"
    services.disconnect()
    monkeypatch.setattr(service, "ATTEMPTS", 1)
    offline = LATEST.collect(lake, SITE, files)
    assert offline.files == files
    assert "cannot be reached" in offline.warnings[0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (server.status(200, {"code": 404, "message": "Not found"}), "may be misspelt, or it is private"),
        (server.endless, "more than the limit"),
    ],
)
def test_a_lasting_refusal_is_reported_at_once(services, lake, fault, message):
    services.kaggle.outage = fault
    with pytest.raises(RivertempError, match=f"Kaggle .*{message}"):
        FIRST.collect(lake, SITE, [])
    assert downloads(services) == 1


def test_a_child_that_gets_no_answer_is_ended(services, lake, monkeypatch):
    monkeypatch.setenv("RIVERTEMP_TIMEOUT_S", "2")
    monkeypatch.setattr(service, "ATTEMPTS", 1)
    services.kaggle.failing_path, services.kaggle.outage = "/", server.silence
    with pytest.raises(RivertempError, match=r"Kaggle .* timed out"):
        FIRST.collect(lake, SITE, [])


def test_unknown_columns_are_listed_with_the_mapping_that_reads_them():
    data = zipped({"simulated.csv": "date,s1\n2022-01-01,24.5\n2022-01-02,24.7\n"})
    with pytest.raises(RivertempError, match=r"(?s)s1.*columns:"):
        LATEST.read(data, "set.zip", SITE)
    mapped = KaggleSource(dataset="a/b", columns={"s1": "water_temp_c"})
    assert list(mapped.read(data, "set.zip", SITE)["water_temp_c"]) == [24.5, 24.7]
