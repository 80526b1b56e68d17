from datetime import UTC, datetime

import pytest
import time_machine

from rivertemp_pipeline.lake.store import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, in seconds, which are noted and not taken."""
    taken = []
    monkeypatch.setattr("rivertemp_pipeline.sources.service.pause", taken.append)
    return taken


@pytest.fixture
def clock(monkeypatch):
    """A simulated clock, for the product and the fakes alike. A pause moves it on."""
    with time_machine.travel(datetime(2025, 12, 20, 9, tzinfo=UTC), tick=False) as traveller:
        monkeypatch.setattr("rivertemp_pipeline.sources.service.pause", traveller.shift)
        yield traveller
