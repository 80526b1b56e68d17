import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.fakes.fixtures import closed_port, services  # noqa: F401

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
# An operator's own lake, webhook and cluster are none of the tests' business.
for name in ["DAGSTER_HOME", *(name for name in os.environ if name.startswith("RIVERTEMP_"))]:
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real rivers and sample files beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real records in ../shared")
    return folder
