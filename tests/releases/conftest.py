import os
import shutil

import pytest
from filelock import FileLock

from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.release import LakeRelease
from tests.releases.released import RIVERS, STUDY, freeze_unaudited
from tests.studies import build, write_study


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """v1, and then v2 after a day of the west's record was revised. Pytest's workers share one build."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "released"
    revised = RIVERS["west"].copy()
    revised.loc[50, "water_temp_c"] += 1
    with FileLock(folder.with_suffix(".lock")):
        for tag, rivers in (("v1", RIVERS), ("v2", RIVERS | {"west": revised})):
            if not (folder / "lake/test/releases" / tag).exists():
                freeze_unaudited(build(write_study(folder, rivers, **STUDY), folder / "lake"), tag)
    return folder


@pytest.fixture
def lake(original, tmp_path):
    return Lake(shutil.copytree(original / "lake", tmp_path / "lake"))


@pytest.fixture
def release(lake):
    return LakeRelease(lake, "test", "v1")
