"""The earlier versions of a raw file shrink to their differences, and every byte can still be read."""

import os
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.deltas import Delta
from rivertemp_pipeline.lake.store import Lake, delta_path
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.releases.old_versions import shrink_old_versions
from rivertemp_pipeline.releases.release import LakeRelease
from tests.projects import Project
from tests.studies import build, river

LINES = river(300).to_csv(index=False).encode().splitlines(keepends=True)
EXPORTS = {
    "grows": lambda day: b"".join(LINES[: 200 + day]),
    "last line revised": lambda day: b"".join(LINES[: 200 + day]) + LINES[200 + day][:14] + b",,\n",
    "dated header": lambda day: b"# exported on day %d\n" % day + b"".join(LINES[: 200 + day]),
    "newest first": lambda day: LINES[0] + b"".join(LINES[200 + day : 0 : -1]),
}
TEXT = st.lists(st.sampled_from([b"a", b"b\n", b"\n", b"\r\n", b"\xff\x00"])).map(b"".join)


@given(TEXT, TEXT)
def test_a_delta_gives_back_any_bytes(old, new):
    assert Delta.from_bytes(Delta.between(old, new, "base").to_bytes()).applied_to(new) == old


def daily(lake, versions, origin="/home/a.csv", name="a.csv"):
    """Keep each version in turn, and shrink after each. Returns their bytes by path."""
    kept = {}
    for data in versions:
        kept[lake.keep(data, name, origin).path] = data
        shrink_old_versions(lake)
    return kept


@pytest.mark.parametrize("export", EXPORTS)
def test_only_the_newest_version_stays_whole(tmp_path, export):
    lake = Lake(tmp_path)
    kept = daily(lake, map(EXPORTS[export], range(4)))
    assert list(lake.files("_raw")) == list(kept)[-1:] and len(list(tmp_path.glob("_raw/*"))) == 1
    assert max(file.stat().st_size for file in tmp_path.glob("_deltas/*")) < 200
    assert list(map(lake.read, kept)) == lake.read_all(list(kept)) == list(kept.values())
    assert not lake.lost(kept)


def test_a_version_that_comes_back_is_the_whole_one(tmp_path):
    lake, export = Lake(tmp_path), EXPORTS["dated header"]
    kept = daily(lake, map(export, (0, 1, 0, 2, 1)))
    assert [kept[path] for path in lake.files("_raw")] == [export(1)]
    assert list(map(lake.read, kept)) == list(kept.values())


def test_files_with_little_in_common_or_from_other_places_stay_whole(tmp_path):
    lake = Lake(tmp_path)
    daily(lake, [b"".join(LINES), b"".join(LINES[:100])])
    daily(lake, [b"".join(LINES[:101])], "/elsewhere/a.csv")
    assert len(list(lake.files("_raw"))) == 3


def test_a_kill_at_any_write_loses_nothing(tmp_path, monkeypatch):
    def stopping(call):
        return lambda *given, **named: call(*given, **named) if next(calls) < last else 1 / 0

    for last in range(5):
        lake, calls = Lake(tmp_path / str(last)), count()
        kept = {lake.keep(data, "a.csv", "here").path: data for data in map(EXPORTS["grows"], range(3))}
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            for name in ("put", "discard"):
                patch.setattr(Lake, name, stopping(getattr(Lake, name)))
            shrink_old_versions(lake)
        assert list(map(lake.read, kept)) == list(kept.values())
        shrink_old_versions(lake)
        assert list(map(lake.read, kept)) == list(kept.values()) and len(list(lake.files("_raw"))) == 1


@pytest.mark.parametrize("damage", [lambda file: os.truncate(file, 10), os.remove])
def test_damage_is_refused_and_a_file_that_grew_mends_it(tmp_path, damage):
    lake, export = Lake(tmp_path), EXPORTS["grows"]
    first, last = daily(lake, map(export, range(2)))
    damage(tmp_path / last)
    with pytest.raises(RivertempError, match="damaged"):
        lake.read(first)
    daily(lake, [export(2)])
    assert lake.read(first) == export(0)
    os.truncate(tmp_path / delta_path(first), 10)
    assert lake.lost([first, last]) == [first]


def test_a_shrunk_version_whose_base_is_damaged_is_restored_from_its_source(tmp_path):
    project, first = Project(tmp_path), b"".join(LINES)
    for data in (first, b"".join(LINES[:-9]), first):  # it is back before it was shrunk
        (tmp_path / "a.csv").write_bytes(data)
        project.build({"path": "a.csv"}, reconstruction=False)
    shrink_old_versions(lake := project.workspace.lake)
    os.truncate(lake.file(next(lake.files("_raw"))), 10)
    lake.remove("test/readings/a.parquet")
    with suppress(RivertempError):  # this build finds the damage
        project.build({"path": "a.csv"}, reconstruction=False)
    assert len(project.build({"path": "a.csv"}, reconstruction=False)) == 300


@pytest.mark.parametrize("doomed", range(3))
def test_deleting_one_version_leaves_the_others(tmp_path, doomed):
    lake = Lake(tmp_path)
    kept = daily(lake, map(EXPORTS["dated header"], range(3)))
    collect_garbage(lake, named=[path := list(kept)[doomed]])
    del kept[path]
    assert {path: lake.read(path) for path in lake.raw_files()} == kept


def test_a_replaced_archive_goes_only_if_it_was_downloaded(tmp_path):
    lake = Lake(tmp_path)
    _, newest = daily(lake, [b"1", b"2"], "https://example.org/2025.zip", "2025.zip")
    by_hand = daily(lake, [b"3", b"4"], "/home/2025.zip", "2025.zip")
    assert set(lake.raw_files()) == {newest, *by_hand}


def test_shrunk_versions_are_built_from_and_recovered_and_a_release_keeps_its_own_whole(tmp_path):
    project, source = Project(tmp_path), {"path": "a.csv", "accumulate": True}
    windows = [LINES[0] + b"".join(LINES[day : day + 30]) for day in (1, 3, 5, 7)]
    for data in windows:
        (tmp_path / "a.csv").write_bytes(data)
        days = project.build(source, reconstruction=False)
        if data is windows[0]:
            freeze(build(project.study, project.lake), "v1")
        shrink_old_versions(lake := project.workspace.lake)
    assert len(days) == 36 and sorted(project.raw()) == sorted(windows[::3])
    assert audit(LakeRelease(lake, "test", "v1")).findings == []
    path = next(path for path in lake.raw_files() if lake.read(path) == windows[1])
    project.run("recover", path, tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_bytes() == windows[1]
    with pytest.raises(RivertempError, match="exists already"):
        project.run("recover", path, tmp_path / "a.csv")
