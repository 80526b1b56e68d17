import pytest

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
