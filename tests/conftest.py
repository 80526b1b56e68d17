import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.fakes.fixtures import closed_port, services  # noqa: F401

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
# An operator's own lake, webhook and cluster are none of the tests' business.
for name in ["DAGSTER_HOME", *(name for name in os.environ if name.startswith("RIVERTEMP_"))]:
    os.environ.pop(name, None)

gc.set_threshold(50_000)  # as the command line does
# Started first, so that no worker is left alone with one of them at the end.
LONGEST = (
    "test_ui_tells_the_truth",
    "test_schedules",
    "test_cluster",
    "test_page",
    "test_kills",
    "test_example",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in LONGEST)


@pytest.fixture(scope="session")
def shared():
    """The folder of real rivers and sample files beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real records in ../shared")
    return folder
