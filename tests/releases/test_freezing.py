import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.defs.running import run_publication
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.releases.auditing import audit_releases
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.releases.release import LakeRelease, write_archive
from tests.releases.released import EAST, frozen
from tests.studies import rivertemp


def test_unchanged_files_are_stored_once(lake, release):
    later = LakeRelease(lake, "test", "v2")
    assert release.location("test/daily/east.parquet") == later.location("test/daily/east.parquet")
    assert release.location("test/daily/west.parquet") != later.location("test/daily/west.parquet")


def test_a_release_that_lost_its_manifest_fails_and_keeps_its_tag_and_files(original, lake):
    (lake.root / "test/releases/v1/datapackage.json").unlink()
    passed, description = audit_releases(lake, "test")
    assert not passed and "v1/datapackage.json is missing" in description
    with pytest.raises(RivertempError, match="is missing"):
        collect_garbage(lake)
    with pytest.raises(RivertempError, match="already"):
        freeze(open_study(original / "study.yaml", lake.root), "v1")


def test_the_dagster_check_sees_damage_to_an_earlier_release(original, lake, release):
    frozen(release, "test/daily/west.parquet").unlink()
    (failure,) = run_publication(open_study(original / "study.yaml", lake.root), "v3")
    assert "v1 FAILED: test/daily/west.parquet is missing" in failure


def test_an_archive_is_traced_without_the_lake_or_the_study(release, tmp_path):
    write_archive(release, tmp_path / "v1.zip")
    shutil.rmtree(release.lake.root)
    result = CliRunner().invoke(app, ["audit", str(tmp_path / "v1.zip"), EAST, "--json"])
    assert json.loads(result.stdout)["raw"][0]["name"] == "east.csv"
    with zipfile.ZipFile(tmp_path / "v1.zip") as archive:
        for resource in json.loads(archive.read("datapackage.json"))["resources"]:
            assert resource["type"] == "file"
            assert resource["hash"] == f"sha256:{sha256(archive.read(resource['path']))}"


def test_publishing_refuses_a_used_tag_a_bad_tag_and_a_stale_build(original, lake, tmp_path):
    workspace = open_study(original / "study.yaml", lake.root)
    for tag, message in (("v1", "already"), ("V1", "already"), ("../v9", "cannot be used in a file name")):
        with pytest.raises(RivertempError, match=message):
            freeze(workspace, tag)
    changed = replace(workspace, study=workspace.study.model_copy(update={"threshold_c": 5.0}))
    with pytest.raises(RivertempError, match="whole, fresh build"):
        freeze(changed, "v9")


def test_the_commands_publish_through_dagster_and_exit_by_the_verdict(original, lake):
    arguments = [str(original / "study.yaml"), "v3", "--lake", str(lake.root)]
    published = rivertemp("publish", *arguments)
    assert published.returncode == 0, published.stderr
    assert LakeRelease(lake, "test", "v3").manifest.run
    assert "passed" in CliRunner().invoke(app, ["audit", *arguments]).stdout
    (lake.root / published.stdout.strip()).write_text("")
    failed = CliRunner().invoke(app, ["audit", *arguments])
    assert (failed.exit_code, "report.html has changed" in failed.stdout) == (1, True)
