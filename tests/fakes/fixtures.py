"""Fixtures that keep every test, and its child processes, away from the real services."""

import os
import socket
from types import SimpleNamespace

import pytest

from tests.fakes.inmet import Inmet
from tests.fakes.kaggle import Kaggle
from tests.fakes.open_meteo import OpenMeteo
from tests.fakes.usgs import Usgs

ADDRESSES = {  # the variable of the environment: its fake, and the path there
    "RIVERTEMP_INMET_URL": ("inmet", ""),
    "RIVERTEMP_KAGGLE_URL": ("kaggle", ""),
    "RIVERTEMP_USGS_URL": ("usgs", ""),
    "RIVERTEMP_OPEN_METEO_ARCHIVE_URL": ("open_meteo", "/archive"),
    "RIVERTEMP_OPEN_METEO_FORECAST_URL": ("open_meteo", "/forecast"),
    "RIVERTEMP_OPEN_METEO_PREVIOUS_RUNS_URL": ("open_meteo", "/previous-runs"),
}


@pytest.fixture(scope="session", autouse=True)
def closed_port():
    """The address of every service by default: a port that this run holds and does not listen on."""
    with socket.socket() as held, pytest.MonkeyPatch.context() as patch:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        for name in [name for name in os.environ if name.startswith(("KAGGLE_", "API_USGS_", "OPEN_METEO_"))]:
            patch.delenv(name)
        for name in ADDRESSES:
            patch.setenv(name, address)
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        patch.setenv("RIVERTEMP_RETRY_WAIT_S", "0.001")
        yield address


@pytest.fixture
def services(closed_port, monkeypatch, tmp_path_factory):
    """Fakes of all the services, under a home with no credentials. `services.disconnect()` cuts them off."""
    fakes = {"inmet": Inmet(), "kaggle": Kaggle(), "open_meteo": OpenMeteo(), "usgs": Usgs()}
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)

    def connect():
        for name, (fake, path) in ADDRESSES.items():
            monkeypatch.setenv(name, fakes[fake].url + path)

    def disconnect():
        for name in ADDRESSES:
            monkeypatch.setenv(name, closed_port)

    connect()
    yield SimpleNamespace(**fakes, connect=connect, disconnect=disconnect)
    for fake in fakes.values():
        fake.close()
