"""What a release says of a file, or hides in it, must not steer the audit's later steps."""

import zipfile

import pytest

from rivertemp_pipeline.evaluation.metrics import METRICS
from rivertemp_pipeline.lake.parquet import to_parquet
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.comparing import difference
from rivertemp_pipeline.releases.release import ArchivedRelease, write_archive
from rivertemp_pipeline.releases.replaying import replaying
from rivertemp_pipeline.releases.verdict import Status
from rivertemp_pipeline.schemas import DAILY
from tests.releases.released import forged

DAYS, ORIGINS = "test/daily/east.parquet", "test/origins/east.parquet"


def test_a_column_that_was_emptied_or_hidden_is_not_taken_for_one_that_later_code_added(release):
    path = release.table_path("metrics")
    rows = release.frame(path)

    def differs(data):
        return difference(path, METRICS, data, release.read(path), 1e-5, new_columns=True) is not None

    assert differs(to_parquet(rows.assign(bias_c=float("nan")), METRICS))
    assert differs(rows.assign(bias_c=0.0).set_index("bias_c").to_parquet())
    assert not differs(to_parquet(rows.drop(columns="bias_c"), METRICS))
    assert not differs(rows.drop(columns="bias_c").to_parquet())


def test_later_steps_read_todays_columns_and_facts_whatever_the_manifest_says(release):
    release = forged(release, DAYS, to_parquet(release.frame(DAYS).drop(columns="discharge_m3s"), DAILY))
    facts = release.manifest.files[ORIGINS].facts
    release = forged(release, ORIGINS, facts={**facts, "why_young": "it would spoil the mean"})
    with replaying(release, ()) as replay:
        for stage in (stage for stage in replay.stages if stage.name in ("daily", "origins")):
            replay.accept(*replay.make(stage, "east"))
        assert replay.lake.table(DAYS)["discharge_m3s"].count() == 500
        assert "why_young" not in replay.lake.require(ORIGINS).facts


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_files_that_were_added_to_an_archive_keep_it_from_passing(release, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "rivertemp_pipeline.releases.auditing.Rederivation.run", lambda *_: None
    )  # it is slow
    write_archive(release, tmp_path / "plain.zip")
    with (
        zipfile.ZipFile(tmp_path / "plain.zip") as plain,
        zipfile.ZipFile(tmp_path / "v1.zip", "w") as archive,
    ):
        for name in ("test/report.html", "test/tables/metrics.csv", "test/", "__MACOSX/test/._report.html"):
            archive.writestr(name, "")
        for name in plain.namelist():
            archive.writestr(name, plain.read(name))
    assert ArchivedRelease(tmp_path / "plain.zip").additions() == []
    (finding,) = audit(ArchivedRelease(tmp_path / "v1.zip")).findings
    assert finding.status == Status.INCOMPLETE
    assert "also holds test/report.html, test/tables/metrics.csv:" in finding.problem
