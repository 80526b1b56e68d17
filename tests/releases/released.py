"""The study that the tests of releases publish, some of its numbers, and how to forge it."""

from dataclasses import replace
from unittest.mock import patch

from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.releases import freezing
from rivertemp_pipeline.releases.release import LakeRelease, frozen_path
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


def freeze_unaudited(workspace, tag):
    """For the tests that are about something else: an audit takes seconds."""
    with patch.object(freezing, "_require_a_pass"):
        freezing.freeze(workspace, tag)


def frozen(release, path):
    return release.lake.root / frozen_path("test", "v1", release.manifest.files[path])


def forged(release, path, data=None, **changes):
    """The release after its author has replaced a file, every hash of it, and the seal."""
    old, report = release.manifest.files[path], release.manifest.report
    data = release.read(path) if data is None else data
    record = replace(old, sha256=sha256(data), **changes)
    release.lake.put(frozen_path("test", "v1", record), data)
    manifest = replace(release.manifest, files={**release.manifest.files, path: record})
    hashes = old.sha256.encode(), record.sha256.encode()
    release = resealed(release, manifest.to_bytes().replace(*hashes))
    return release if path == report else forged(release, report, release.read(report).replace(*hashes))


def resealed(release, manifest):
    descriptor = manifest if isinstance(manifest, bytes) else manifest.to_bytes()
    release.lake.put("test/releases/v1/datapackage.json", descriptor)
    release.lake.put("test/releases/v1/datapackage.sha256", release.seal(descriptor))
    return LakeRelease(release.lake, "test", "v1")


def touched(verdict):
    return {number for finding in verdict.findings for number in finding.numbers}
