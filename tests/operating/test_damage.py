"""A full disk, damaged files, and two writers at one file."""

import errno
import os
import resource
import shutil
import threading
from pathlib import Path

import pytest

from rivertemp_pipeline.defs import running
from rivertemp_pipeline.engine import materialize as making
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Provenance
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import building, status
from tests.logs import as_csv, log
from tests.studies import build, made, river, rivertemp, write_study

DAILY = "test/daily/a.parquet"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    study = write_study(folder, {"a": river(200)}, schemes=["no_discharge"])
    return study, build(study, folder / "lake", "scores").lake.root


@pytest.fixture
def copy(built, tmp_path):
    return built[0], shutil.copytree(built[1], tmp_path / "lake")


def hashes(workspace):
    return {path: record.sha256 for path, record in made(workspace).items()}


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


DAMAGE = {"flipped": flip, "cut": lambda file: os.truncate(file, 10), "deleted": Path.unlink}


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("pattern", ["test/daily/*", "test/fits/**/*.safetensors", "_raw/*/*"])
def test_a_damaged_file_is_made_again_and_nothing_else_changes(copy, pattern, how):
    study, lake = copy
    (file,) = lake.glob(pattern)
    whole, before = file.read_bytes(), hashes(open_study(study, lake))
    DAMAGE[how](file)
    assert hashes(build(study, lake, "scores")) == before
    assert file.read_bytes() == whole


@pytest.mark.parametrize("text", ["", '{"path": 1', "[]", "null", "{}", "\xff"])
def test_a_file_whose_record_is_damaged_is_made_again(copy, text):
    study, lake = copy
    before = hashes(open_study(study, lake))
    (lake / f"_records/{DAILY}.json").write_bytes(text.encode("latin-1"))
    assert hashes(build(study, lake, "scores")) == before


def test_silent_damage_is_found_by_verifying(copy):
    study, lake = copy
    stamp = (lake / DAILY).stat().st_mtime_ns
    flip(lake / DAILY)
    os.utime(lake / DAILY, ns=(stamp, stamp))
    workspace = open_study(study, lake)
    status.verify(workspace)
    assert status.worst(status.stage_states(workspace))[0].why == f"{DAILY} is missing or damaged"


def test_verifying_reports_a_damaged_forecast_which_no_build_can_remake(copy):
    study, lake = copy
    Lake(lake).write(path := "test/issued/a/2020-01-01_001.parquet", b"issued", Provenance("issued"))
    assert status.verify(open_study(study, lake)) == []
    flip(lake / path)
    (fault,) = status.verify(open_study(study, lake))
    assert path in fault and fault.endswith("restore it from a backup")


def test_no_file_is_put_on_record_against_an_input_that_changed_while_it_was_made(copy, monkeypatch):
    study, lake = copy
    Lake(lake).remove(origins := "test/origins/a.parquet")
    table = Lake.table

    def read_and_then_change(self, path, *columns):
        frame = table(self, path, *columns)
        if path == DAILY:
            self.write(DAILY, frame[:-1].to_parquet(), Provenance("daily"))
        return frame

    monkeypatch.setattr(Lake, "table", read_and_then_change)
    with pytest.raises(RivertempError, match=f"{DAILY} changed while {origins} was being made"):
        build(study, lake, "origins")
    assert Lake(lake).record(origins) is None


def test_a_damaged_raw_file_that_has_left_the_inbox_is_reported_until_it_is_supplied_again(tmp_path):
    (tmp_path / "inbox").mkdir()
    station = {
        "station": "a",
        "timezone": "UTC",
        "sources": {"kind": "inbox", "path": "inbox", "settle_s": 0},
    }
    study, original = write_study(tmp_path, stations=[station], models=[]), tmp_path / "inbox/one.csv"
    original.write_text(as_csv(log()))
    before = hashes(build(study, tmp_path / "lake", "daily"))
    original.unlink()
    os.truncate(next(tmp_path.glob("lake/_records/_raw/*/*")), 10)  # its record alone can be had again
    assert hashes(build(study, tmp_path / "lake", "daily")) == before
    os.truncate(next(tmp_path.glob("lake/_raw/*/*")), 10)
    with pytest.raises(RivertempError, match=r"one\.csv.* damaged.*original.*backup"):
        build(study, tmp_path / "lake", "daily")
    original.write_text(as_csv(log()))
    assert hashes(build(study, tmp_path / "lake", "daily")) == before


@pytest.mark.parametrize("fault", ["listing", "record", "kill", "both"])
def test_logs_that_have_left_the_inbox_outlast_a_fault_in_their_listing(tmp_path, fault):
    (inbox := tmp_path / "inbox").mkdir()
    source = {"kind": "inbox", "path": "inbox", "settle_s": 0}
    study = write_study(
        tmp_path, stations=[{"station": "a", "timezone": "UTC", "sources": source}], models=[]
    )
    lake, records = tmp_path / "lake", []
    for start in ("2024-05-01", "2024-06-01"):
        (file := inbox / f"{start}.csv").write_text(as_csv(log(days=4, start=start)))
        before = hashes(build(study, lake, "daily"))
        file.unlink()
        (listing,), (record,) = lake.glob("test/raw/inbox/a/*"), lake.glob("_records/test/raw/inbox/a/*")
        records.append(record.read_bytes())
    for file in {"listing": [listing], "record": [record], "both": [listing, record]}.get(fault, ()):
        os.truncate(file, 10)
    if fault == "kill":  # between the listing and its record
        record.write_bytes(records[0])
    if fault == "both":
        with pytest.raises(RivertempError, match="both damaged"):
            build(study, lake, "daily")
    else:
        assert hashes(build(study, lake, "daily"))[DAILY] == before[DAILY]


def test_a_damaged_pin_is_reported_and_the_test_period_does_not_slide(copy):
    study, lake = copy
    os.truncate(lake / "test/pins/a.json", 3)
    (lake / "test/origins/a.parquet").unlink()
    with pytest.raises(RivertempError, match=r"the pin .*a\.json is damaged"):
        build(study, lake, "scores")


def test_a_damaged_format_marker_is_reported(tmp_path):
    (tmp_path / "format.json").write_text("")
    with pytest.raises(RivertempError, match=r"format\.json is damaged"):
        Lake(tmp_path)


def test_a_full_disk_is_named_and_leaves_nothing_half_written(built, tmp_path, monkeypatch):
    study, whole = built
    workspace, opening = open_study(study, tmp_path), Path.open

    def fill_up(file, mode="r", *arguments, **options):
        opened = opening(file, mode, *arguments, **options)
        if mode == "wb" and file.is_relative_to(tmp_path / "test/fits"):
            opened.write(b"half")
            opened.close()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return opened

    with monkeypatch.context() as patch, pytest.raises(RivertempError, match="failed for a"):
        patch.setattr(Path, "open", fill_up)
        running.build(workspace, until=["scores"])
    why = status.worst(status.stage_states(workspace))[0].why
    assert "No space left on device" in why and "fit.safetensors" in why
    assert not list(workspace.lake.drafts()) and not list(workspace.lake.files("test/fits"))
    running.build(workspace, until=["scores"])
    assert hashes(workspace) == hashes(open_study(study, whole))


def test_a_disk_too_full_for_dagsters_own_files_is_named_and_recovered_from(built, tmp_path):
    study, whole = built

    def limit():  # the system then refuses to let a file grow, as a full disk does
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    full = rivertemp("build", study, "--lake", tmp_path, "--jobs", 1, preexec_fn=limit)
    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert "run history" in full.stderr and "If the disk is full" in full.stderr
    workspace = open_study(study, tmp_path)
    running.build(workspace, until=["scores"])
    assert hashes(workspace) == hashes(open_study(study, whole))


def test_a_reader_waits_for_a_writer_that_is_between_the_file_and_its_record(tmp_path, monkeypatch):
    lake, read = Lake(tmp_path), []
    lake.write("s/a", b"old", Provenance("daily"))
    reader, note = threading.Thread(target=lambda: read.append(Lake(tmp_path).read("s/a"))), lake._note

    def slowly(*arguments):
        reader.start()
        reader.join(0.3)
        note(*arguments)

    monkeypatch.setattr(lake, "_note", slowly)
    lake.write("s/a", b"new", Provenance("daily"))
    reader.join()
    assert read == [b"new"]


def test_a_build_beside_a_run_from_the_ui_makes_no_file_twice(built, tmp_path, monkeypatch):
    study, paths, make = built[0], [], making._make
    monkeypatch.setattr(making, "_make", lambda *given: paths.append(given[2].path) or make(*given))
    run = threading.Thread(target=build, args=(study, tmp_path, "scores"))
    run.start()
    workspace = build(study, tmp_path, "scores")
    run.join()
    assert sorted(paths) == sorted(made(workspace))


def test_a_build_that_a_new_day_overtakes_goes_round_again(tmp_path, monkeypatch):
    study = write_study(tmp_path, {"a": river(200)[:-1]}, schemes=["no_discharge"])
    workspace, run = open_study(study, tmp_path / "lake"), building.carry_out

    def after_the_daily_round(*arguments):
        if "scores" in arguments[1].stages:
            river(200).to_csv(tmp_path / "a.csv", index=False)
            build(study, tmp_path / "lake", "daily")
        return run(*arguments)

    monkeypatch.setattr(building, "carry_out", after_the_daily_round)
    running.build(workspace, until=["scores"])
    assert len(workspace.lake.table(DAILY)) == 200
    assert not running.build(workspace, until=["scores"]).worked


def test_a_killed_writers_draft_is_no_file_of_the_lake(tmp_path):
    lake = Lake(tmp_path)
    lake.put("s/a", b"1")
    (tmp_path / f"s/.{'0' * 32}.part").touch()
    assert (list(lake.files("s")), list(lake.drafts())) == (["s/a"], [f"s/.{'0' * 32}.part"])
