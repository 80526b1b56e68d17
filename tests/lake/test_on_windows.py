"""What Windows needs, as far as it can be checked elsewhere."""

from pathlib import Path

import pytest

from rivertemp_pipeline import settings
from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake import disk
from rivertemp_pipeline.lake.store import Lake
from tests.studies import write_study


@pytest.mark.parametrize("station", ["con", "NUL.x", "com1", "upper."])
def test_an_id_that_windows_reserves_is_refused_only_there(tmp_path, monkeypatch, station):
    file = write_study(tmp_path, stations=["conway", "aux-1", "a.con", station])
    monkeypatch.setattr(settings, "ON_WINDOWS", False)
    assert station in load_study(file).by_station
    monkeypatch.setattr(settings, "ON_WINDOWS", True)
    with pytest.raises(RivertempError, match=f"Windows cannot have a file or folder named '{station}'"):
        load_study(file)


@pytest.mark.parametrize(
    ("path", "extended"),
    [
        (r"C:\lake\..\lake/a.json", r"\\?\C:\lake\a.json"),
        (r"\\server\share\lake", r"\\?\UNC\server\share\lake"),
        (r"\\?\C:\lake", r"\\?\C:\lake"),
    ],
)
def test_a_path_gets_the_form_without_a_length_limit(path, extended):
    assert disk.extended(path) == extended


def test_a_write_waits_for_a_reader_to_close_the_file_and_then_says_what_to_do(tmp_path, monkeypatch):
    file, replace, refusals = tmp_path / "a", Path.replace, [2]

    def busy(draft, target):
        refusals[0] -= 1
        if refusals[0] >= 0:
            raise PermissionError(13, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(disk, "ON_WINDOWS", True)
    monkeypatch.setattr(disk, "extended", str)
    monkeypatch.setattr(Path, "replace", busy)
    disk.write_whole(file, b"first", sync=False)

    refusals[0] = 1000
    monkeypatch.setattr(disk, "BUSY_FOR_S", 0.1)
    with pytest.raises(PermissionError, match="close any program that has this file open"):
        disk.write_whole(file, b"second", sync=False)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("a", b"first")]


@pytest.mark.parametrize(
    ("name", "kept"), [("Aux.csv", "_Aux.csv"), ("log.", "_log"), ("auxiliary.csv", "auxiliary.csv")]
)
def test_a_raw_file_is_kept_under_a_name_that_windows_can_hold(tmp_path, name, kept):
    record = Lake(tmp_path).keep(b"1", name, "a test")
    assert (Path(record.path).name, record.facts["name"]) == (kept, name)
