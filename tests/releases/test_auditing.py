import re
import shutil
from dataclasses import replace

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.releases import auditing
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.release import LakeRelease, frozen_path
from rivertemp_pipeline.releases.tracing import trace
from tests.releases.released import EAST, MEAN, WEST, frozen


def test_an_old_release_audits_and_recomputes_exactly_after_a_revision(release):
    for result in (audit(release), audit(release, recompute=True)):
        assert (result.findings, result.notes) == ([], [])
        assert result.derived > result.printed > 50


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


def forged(release, path, data, **changes):
    """The release after its author has replaced a file, and every hash of it, and the seal."""
    record = replace(release.manifest.files[path], sha256=sha256(data), **changes)
    release.lake.put(frozen_path("test", "v1", record), data)
    manifest = replace(release.manifest, files={**release.manifest.files, path: record})
    old = release.manifest.files[path].sha256
    return resealed(release, manifest.to_bytes().replace(old.encode(), record.sha256.encode()))


def resealed(release, descriptor):
    release.lake.put("test/releases/v1/datapackage.json", descriptor)
    release.lake.put("test/releases/v1/datapackage.sha256", release.seal(descriptor))
    return LakeRelease(release.lake, "test", "v1")


def touched(result):
    return {number for finding in result.findings for number in finding.numbers}


def test_a_forged_number_word_or_missing_row_fails_when_its_table_is_derived_again(release):
    path = release.table_path("metrics")
    table = release.frame(path)
    table.loc[table["station"].eq("east") & table["model"].eq("lstm"), "bias_c"] += 1e-7
    release = forged(release, path, table[table["level"].eq("study") | table["lead"].ne(7)].to_parquet())
    path = release.table_path("wilcoxon")
    release = forged(release, path, release.frame(path).assign(verdict="better").to_parquet())
    found = touched(audit(release))
    assert EAST not in found
    assert {
        EAST.replace("rmse_c", "bias_c"),
        "metrics/station/east/persistence/no_discharge/test/past/7/all/rmse_c",
        "wilcoxon/stations/persistence/lstm/no_discharge/persistence/past/1/verdict",
    } <= found


def test_a_forged_sentence_or_a_number_rounded_in_the_authors_favour_fails(release):
    page, text = release.page(), dict(release.printed_numbers())[MEAN]
    edited = page.replace("No model beat persistence on validation.", "Use lstm.")
    (finding,) = audit(forged(release, release.manifest.report, edited.encode())).findings
    assert "it has 'Use lstm. Taking" in finding.problem
    edited = page.replace(f">{text}</a>", f">{float(text):.0f}</a>")
    assert MEAN in touched(audit(forged(release, release.manifest.report, edited.encode())))


def test_a_forged_fit_fails_when_it_is_trained_again(release):
    first, second = (
        path for path in release.manifest.files if path.startswith("test/fits/lstm/no_discharge/east")
    )
    data = release.read(second) + b" "
    (finding,) = audit(forged(release, first, data), recompute=True).findings
    assert first in finding.problem


def test_a_manifest_that_names_another_raw_file_than_the_one_used_is_refused(release):
    (raw,) = [record for path, record in release.manifest.files.items() if path.endswith("/east.csv")]
    with pytest.raises(RivertempError, match=r"east\.csv is not the file that"):
        resealed(release, release.descriptor.replace(f"sha256:{raw.sha256}".encode(), b"sha256:00"))


def test_a_release_that_was_copied_over_another_is_refused(lake):
    shutil.copytree(lake.root / "test/releases/v2", lake.root / "test/releases/v1", dirs_exist_ok=True)
    with pytest.raises(RivertempError, match="holds the release test v2"):
        LakeRelease(lake, "test", "v1")


def test_a_release_from_before_a_column_a_table_and_a_stage_were_added_still_audits(release):
    path = release.table_path("extremes")
    release = forged(release, path, release.frame(path).drop(columns="hits").to_parquet(), code="older")
    page = re.sub(r'<a [^>]*/hits".*?</a>', "", release.page())
    manifest = forged(release, release.manifest.report, page.encode(), code="older").manifest
    files = {path: r for path, r in manifest.files.items() if r.stage not in ("tables/thermal", "readiness")}
    files[manifest.report] = replace(files[manifest.report], inputs={})
    page = re.sub(r'<a [^>]*"thermal/.*?</a>', "", page).encode()
    older = replace(manifest, files=files, tables={p: t for p, t in manifest.tables.items() if p in files})
    result = audit(forged(resealed(release, older.to_bytes()), manifest.report, page))
    assert result.findings == []
    assert "tables/extremes" in result.notes[1]


def test_another_models_forecasts_are_blamed_at_their_own_station(release):
    frozen(release, "test/predictions/persistence/no_discharge/east.parquet").unlink()
    found = touched(audit(release))
    assert {EAST, MEAN} <= found and WEST not in found


def test_another_environment_is_named(release, monkeypatch):
    elsewhere = auditing.environment() | {"numpy": "9.9"}
    monkeypatch.setattr(auditing, "environment", lambda: elsewhere)
    result = audit(release)
    assert result.findings == []
    assert "is now 9.9" in result.notes[0]
    elsewhere |= {**release.manifest.environment, "dagster": "9.9"}
    assert audit(release).notes == []  # it computes nothing, so the audit stays exact
