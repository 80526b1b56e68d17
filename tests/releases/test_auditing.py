import os
import re
import shutil
from dataclasses import replace

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.releases import replaying
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.release import LakeRelease
from rivertemp_pipeline.releases.tracing import trace
from rivertemp_pipeline.releases.verdict import Status
from tests.releases.released import EAST, MEAN, WEST, forged, frozen, resealed, touched


def test_an_old_release_recomputes_exactly_after_a_revision(release):
    verdict = audit(release, recompute=True)
    assert (verdict.status, verdict.findings, verdict.notes) == (Status.PASSED, [], [])
    assert verdict.derived > verdict.printed > 50
    made = [record for record in release.manifest.files.values() if not record.stage.startswith("raw")]
    assert sum(counts["same"] for counts in verdict.parts.values()) == len(made)
    source = release.manifest.files["test/tables/metrics.parquet"].source
    assert verdict.sources["tables/metrics"] == {"release": [source], "today": [source]}


def test_workers_give_the_same_verdict_as_one_process(release, monkeypatch):
    path = "test/predictions/lstm/no_discharge/west.parquet"
    rows = release.frame(path)
    release = forged(release, path, rows.assign(predicted_c=rows["observed_c"].fillna(0)).to_parquet())
    release = forged(release, "test/daily/east.parquet", b"no table")
    alone, made_here = audit(release), []
    assert alone.status == Status.FAILED
    assert any(path in finding.problem for finding in alone.findings)
    assert any("could not be made again" in finding.problem for finding in alone.findings)

    make = replaying.Replay.make
    monkeypatch.setattr(replaying, "STATIONS_PER_WORKER", 1)
    monkeypatch.setattr(replaying.Replay, "make", lambda *given: made_here.append(given[2]) or make(*given))
    assert audit(release, workers=2) == alone
    assert set(made_here) == {None}


def killed(*_):
    os._exit(1)


def test_an_audit_goes_on_when_its_workers_are_killed(release, monkeypatch):
    monkeypatch.setattr(replaying, "STATIONS_PER_WORKER", 1)
    monkeypatch.setattr(replaying, "_make_share", killed)
    assert audit(release, workers=2).status == Status.PASSED


def test_one_changed_byte_in_any_frozen_file_is_named(release):
    originals = {path: frozen(release, path).read_bytes() for path in release.manifest.files}
    for path, data in originals.items():
        frozen(release, path).write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert {finding.problem.split()[0] for finding in audit(release).findings} == set(originals)


def test_a_changed_raw_file_names_the_numbers_that_rest_on_it(release):
    (path,) = [path for path in release.manifest.files if path.endswith("/east.csv")]
    frozen(release, path).write_text("date\n")
    (finding,) = audit(release).findings
    assert path in finding.problem
    assert {EAST, MEAN} <= set(finding.numbers)
    assert WEST not in finding.numbers
    with pytest.raises(RivertempError, match=r"east\.csv has changed"):
        trace(release, EAST)


def test_a_changed_number_in_the_report_is_named(release):
    page = frozen(release, release.manifest.report)
    head, mark, tail = page.read_text().partition(f'data-number="{MEAN}"')
    page.write_text(head + mark + tail.replace(">", ">9", 1))
    assert [MEAN] in [list(finding.numbers) for finding in audit(release).findings]


def test_a_changed_manifest_is_refused(lake):
    file = lake.root / "test/releases/v1/datapackage.json"
    file.write_bytes(file.read_bytes().replace(b'"epochs": 2', b'"epochs": 3', 1))
    with pytest.raises(RivertempError, match=r"datapackage\.json does not match"):
        LakeRelease(lake, "test", "v1")


def test_a_manifest_that_names_another_raw_file_than_the_one_used_is_refused(release):
    (raw,) = [record for path, record in release.manifest.files.items() if path.endswith("/east.csv")]
    with pytest.raises(RivertempError, match=r"east\.csv is not the file that"):
        resealed(release, release.descriptor.replace(f"sha256:{raw.sha256}".encode(), b"sha256:00"))


def test_a_release_that_was_copied_over_another_is_refused(lake):
    shutil.copytree(lake.root / "test/releases/v2", lake.root / "test/releases/v1", dirs_exist_ok=True)
    with pytest.raises(RivertempError, match="holds the release test v2"):
        LakeRelease(lake, "test", "v1")


def test_another_models_forecasts_are_blamed_at_their_own_station(release):
    frozen(release, "test/predictions/persistence/no_discharge/east.parquet").unlink()
    found = touched(audit(release))
    assert {EAST, MEAN} <= found and WEST not in found


def test_a_release_from_before_a_column_a_table_and_a_stage_were_added_keeps_its_numbers(release):
    path = release.table_path("extremes")
    rows = release.frame(path).drop(columns="hits")
    release = forged(release, path, rows.to_parquet(), code="older", facts={"columns": list(rows), "rows": 4})
    page = re.sub(r'<a [^>]*(/hits"|"coverage/).*?</a>', "", release.page())
    manifest = forged(release, release.manifest.report, page.encode(), code="older").manifest
    files = {path: r for path, r in manifest.files.items() if r.stage not in ("tables/coverage", "readiness")}
    files[manifest.report] = replace(files[manifest.report], inputs={})
    older = replace(manifest, files=files, tables={p: t for p, t in manifest.tables.items() if p in files})
    verdict = audit(resealed(release, older))
    assert verdict.status == Status.OTHER_VALUES
    assert [name for name, counts in verdict.parts.items() if counts["different"]] == ["report"]


@pytest.mark.parametrize("path", ["_raw/../../secret", "/etc/secret", "C:secret", "_raw/..\\..\\secret"])
def test_a_manifest_that_names_a_file_outside_the_release_is_refused(release, path):
    raw = next(record for record in release.manifest.files.values() if record.stage == "raw")
    files = {**release.manifest.files, path: replace(raw, path=path)}
    with pytest.raises(RivertempError, match="secret is not a valid path"):
        resealed(release, replace(release.manifest, files=files))
