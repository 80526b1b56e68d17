"""The study that the tests of releases publish, and some of its numbers."""

from rivertemp_pipeline.releases.release import frozen_path
from tests.studies import river

STUDY = {
    "models": ["persistence", "lstm"],
    "schemes": ["no_discharge"],
    "grid": {"window": [5, 8], "learning_rate": 0.001, "batch_size": 64},
    "epochs": 2,
}
RIVERS = {"east": river(seed=1), "west": river(seed=2)}
EAST, WEST = (f"metrics/station/{name}/lstm/no_discharge/test/past/1/all/rmse_c" for name in RIVERS)
MEAN = "metrics/study/lstm/no_discharge/test/past/1/all/rmse_c"


def frozen(release, path):
    return release.lake.root / frozen_path("test", "v1", release.manifest.files[path])
