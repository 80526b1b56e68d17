import json
import re
import shutil
import zipfile
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.defs.releases import releases
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases import auditing
from rivertemp_pipeline.releases.auditing import audit, audit_releases
from rivertemp_pipeline.releases.chains import describe
from rivertemp_pipeline.releases.claims import check_claims
from rivertemp_pipeline.releases.differences import moved
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.releases.lineage import Lineage
from rivertemp_pipeline.releases.release import ArchivedRelease, LakeRelease, frozen_path, write_archive
from rivertemp_pipeline.releases.tracing import look_up, trace
from tests.studies import build, river, rivertemp, write_study

STUDY = {
    "models": ["persistence", "lstm"],
    "schemes": ["no_discharge"],
    "grid": {"window": [5, 8], "learning_rate": 0.001, "batch_size": 64},
    "epochs": 2,
}
RIVERS = {"east": river(seed=1), "west": river(seed=2)}
EAST, WEST = (f"metrics/station/{name}/lstm/no_discharge/test/past/1/all/rmse_c" for name in RIVERS)
MEAN = "metrics/study/lstm/no_discharge/test/past/1/all/rmse_c"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """v1, and then v2 after a day of the west's record was revised."""
    folder = tmp_path_factory.mktemp("released")
    freeze(build(write_study(folder, RIVERS, **STUDY), folder / "lake"), "v1")
    revised = RIVERS["west"].copy()
    revised.loc[50, "water_temp_c"] += 1
    freeze(build(write_study(folder, RIVERS | {"west": revised}, **STUDY), folder / "lake"), "v2")
    return folder


@pytest.fixture
def lake(original, tmp_path):
    return Lake(shutil.copytree(original / "lake", tmp_path / "lake"))


@pytest.fixture
def release(lake):
    return LakeRelease(lake, "test", "v1")


def frozen(release, path):
    return release.lake.root / frozen_path("test", "v1", release.manifest.files[path])


def test_an_old_release_audits_and_recomputes_exactly_after_a_revision(release):
    for result in (audit(release), audit(release, recompute=True)):
        assert (result.findings, result.notes) == ([], [])
        assert result.derived > result.printed > 50


def test_diff_names_the_revised_file(lake, release):
    changes = moved(release, LakeRelease(lake, "test", "v2")).set_index("id")
    assert EAST not in changes.index
    for number in (WEST, MEAN):
        assert changes.loc[number, "old"] != changes.loc[number, "new"]
        assert changes.loc[number, "cause"].startswith("the raw file west.csv of west changed")


def test_diff_names_a_changed_setting_and_gc_frees_only_what_nothing_needs(original, lake, tmp_path):
    def rebuilt(rivers=None, **changes):
        return build(
            write_study(tmp_path, rivers, **STUDY | changes, stations=list(RIVERS)),
            lake.root,
            "raw" if rivers else None,
        )

    rebuilt({**RIVERS, "east": river(seed=7)})  # a raw file that no release ever names
    rebuilt(RIVERS)
    workspace = rebuilt(epochs=1, grid={**STUDY["grid"], "window": 5})
    freeze(workspace, "v3")
    changes = moved(LakeRelease(lake, "test", "v1"), LakeRelease(lake, "test", "v3")).set_index("id")
    assert "model.epochs changed from 2 to 1" in changes.loc[EAST, "cause"]

    freed = collect_garbage(lake, [workspace])
    assert [path.rsplit("/", 1)[1] for path in freed if path.startswith("_")] == ["east.csv"]
    assert sum("window-8" in path for path in freed) == 2
    assert not any((lake.root / path).exists() for path in freed)
    draft = f"test/daily/.{'0' * 32}.part"  # as a killed writer leaves one
    (lake.root / draft).write_text("half")
    assert collect_garbage(lake, [workspace]) == {draft: 4}
    for tag in ("v1", "v2", "v3"):
        kept = LakeRelease(lake, "test", tag)
        assert all(kept.read(path) for path in kept.manifest.files)
    freeze(workspace, "v4")


def test_unchanged_files_are_stored_once(lake, release):
    later = LakeRelease(lake, "test", "v2")
    assert release.location("test/daily/east.parquet") == later.location("test/daily/east.parquet")
    assert release.location("test/daily/west.parquet") != later.location("test/daily/west.parquet")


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
    job = releases(open_study(original / "study.yaml", lake.root)).resolve_job_def("test_publish")
    assert not job.execute_in_process(raise_on_error=False).success  # it has no tag
    result = job.execute_in_process({"ops": {"test_releases": {"config": {"tag": "v3"}}}})
    (check,) = result.get_asset_check_evaluations()
    assert not check.passed
    assert "v3 is published, and its audit passed" in check.description
    assert "v1 FAILED: test/daily/west.parquet is missing" in check.description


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


def test_diff_names_the_model_that_cost_another_its_days_and_not_a_mere_move(tmp_path):
    days = river()
    days.loc[440:450, "air_temp_c"] = None
    settings = STUDY | {"epochs": 1}
    for tag, window in (("v1", 3), ("v2", 9)):
        settings["grid"] = {**STUDY["grid"], "window": window}
        freeze(build(write_study(tmp_path / tag, {"east": days}, **settings), tmp_path / "lake"), tag)
    changes = moved(*(LakeRelease(Lake(tmp_path / "lake"), "test", tag) for tag in ("v1", "v2")))
    cause = changes.set_index("id").loc[EAST.replace("lstm", "persistence"), "cause"]
    assert cause == "the setting model.grid.window changed from [3] to [9]"


def test_a_chain_counts_the_days_that_its_number_is_about(release):
    for number, count in (
        ("diebold_mariano/east/persistence/lstm/no_discharge/persistence/past/1/rmse_c", "days"),
        ("validation/lstm/no_discharge/rmse_c", "days"),
        ("groups/study/lstm/no_discharge/all/mean_error_c", "count"),
        ("monthly_peaks/east/lstm/no_discharge/2020-03-01/predicted_c", "days"),
    ):
        chain = trace(release, number)
        own = [entry for entry in chain["predictions"] if "/lstm/" in entry["path"]]
        assert sum(entry["rows" if count == "count" else "days"] for entry in own) == chain["row"][count] > 0


def test_a_chain_shows_each_stations_figure_and_only_its_selected_fit(release):
    chain = trace(release, MEAN)
    assert (
        chain["by_station"]["east"]["rmse_c"] + chain["by_station"]["west"]["rmse_c"]
    ) / 2 == pytest.approx(chain["value"])
    fits = [line for line in describe(chain) if "best of 2 on validation" in line]
    assert len(fits) == "\n".join(describe(chain)).count(".safetensors") == 2
    assert f"window {trace(release, EAST.replace('rmse_c', 'window'))['printed']}," in fits[0]


def test_a_number_of_every_table_can_be_traced(release):
    for path in release.manifest.tables:
        ids = release.numbers(path).index
        for number in ids[:1].union(ids[-1:]):
            assert re.search(r"raw +/.*(east|west)\.csv", "\n".join(describe(trace(release, number))))


def test_another_environment_is_named(release, monkeypatch):
    elsewhere = auditing.environment() | {"numpy": "9.9"}
    monkeypatch.setattr(auditing, "environment", lambda: elsewhere)
    result = audit(release)
    assert result.findings == []
    assert "is now 9.9" in result.notes[0]
    elsewhere |= {**release.manifest.environment, "dagster": "9.9"}
    assert audit(release).notes == []  # it computes nothing, so the audit stays exact


def test_a_number_is_traced_to_its_own_fit_and_raw_file(original, release):
    chain = trace(release, EAST)
    rows = release.frame("test/predictions/lstm/no_discharge/east.parquet").query(
        "selected and split == 'test'"
    )
    assert chain["value"] == pytest.approx(((rows["predicted_c"] - rows["observed_c"]) ** 2).mean() ** 0.5)
    (forecasts,), (raw,), (windows,) = chain["predictions"], chain["raw"], chain["windows"]
    assert forecasts["rows"] == chain["row"]["days"] == len(rows)
    assert {fit["task"]["window"]: fit["selected"] for fit in chain["fits"]} == {
        window: window == rows["window"].iloc[0] for window in (5, 8)
    }
    assert set(windows["mean"]) == {"water_temp_c", "air_temp_c"}
    assert (raw["origin"], raw["sha256"]) == (
        str(original / "east.csv"),
        sha256((original / "east.csv").read_bytes()),
    )
    assert MEAN in look_up(release, trace(release, MEAN)["printed"])
    assert EAST in look_up(release, f"{chain['value']:.7f}")
    for text in ("nan", "1e999", "0,749"):
        with pytest.raises(RivertempError, match="neither a number"):
            look_up(release, text)


def test_claims_hold_to_their_printed_precision(release):
    value = trace(release, MEAN)["value"]
    claimed = [f"{value:.1f}", f"{value:.4f}", f"{value + 0.002:.3f}"]
    text = "id,value\n" + "".join(f"{MEAN},{claim}\n" for claim in claimed) + "metrics/none/rmse_c,1\n"
    assert [claim.holds for claim in check_claims(release, text.encode(), "claims.csv")] == [
        True,
        True,
        False,
        False,
    ]


def test_an_archive_audits_without_the_lake_or_the_study(release, tmp_path):
    write_archive(release, tmp_path / "v1.zip")
    shutil.rmtree(release.lake.root)
    result = CliRunner().invoke(app, ["audit", str(tmp_path / "v1.zip"), EAST, "--json"])
    assert json.loads(result.stdout)["raw"][0]["name"] == "east.csv"
    assert audit(ArchivedRelease(tmp_path / "v1.zip")).findings == []
    with zipfile.ZipFile(tmp_path / "v1.zip") as archive:
        for resource in json.loads(archive.read("datapackage.json"))["resources"]:
            assert resource["type"] == "file"
            assert resource["hash"] == f"sha256:{sha256(archive.read(resource['path']))}"


def test_publishing_refuses_a_used_tag_a_bad_tag_and_a_stale_build(original, lake, tmp_path):
    workspace = open_study(original / "study.yaml", lake.root)
    for tag, message in (("v1", "already"), ("V1", "already"), ("../v9", "unfit for a path")):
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


def test_every_number_in_a_us9_report_leads_to_the_raw_files_of_its_stations(shared, tmp_path):
    folder = shared / "data/rivers/us9"
    settings = STUDY | {
        "models": ["persistence", "lstm", "xlstm"],
        "epochs": 1,
        "schemes": ["no_discharge", "with_discharge"],
    }
    workspace = build(
        write_study(tmp_path, stations=str(folder / "stations.csv"), **settings), tmp_path / "lake"
    )
    freeze(workspace, "v1")
    release = LakeRelease(workspace.lake, "test", "v1")
    hashes = {name: sha256((folder / f"{name}.csv").read_bytes()) for name in workspace.study.by_station}
    printed, lineage, walked = dict(release.printed_numbers()), Lineage(release.manifest), 0
    for path in release.manifest.tables:
        values = release.numbers(path).to_dict()
        for subject, ids in lineage.by_subject(path, release.frame(path)):
            raw = {record.sha256 for record in lineage.own(path, subject).values() if record.stage == "raw"}
            stations = [
                entry.station
                for entry in workspace.study.stations
                if subject.station in (None, entry.station) and subject.group in (None, entry.group)
            ]
            assert raw and raw <= {hashes[station] for station in stations}
            for number in printed.keys() & ids:
                assert numbers.agrees(printed[number], values[number])
                walked += 1
    assert walked == len(printed) > 500


def test_diff_names_each_new_version_of_a_log_in_an_inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    sources = [{"kind": "inbox", "path": "inbox", "settle_s": 0}]
    study = write_study(tmp_path, stations=["a"], sources=sources, models=[])
    for month in (1, 2, 3):
        river(10, month, f"2020-0{month}-01").to_csv(tmp_path / "inbox/log.csv", index=False)
        workspace = build(study, tmp_path / "lake")
        freeze(workspace, f"v{month}")
    for tags in (("v1", "v2"), ("v2", "v3")):
        causes = moved(*(LakeRelease(workspace.lake, "test", tag) for tag in tags))["cause"]
        assert len(causes) and causes.str.startswith("the raw file log.csv of a changed").all()
