"""What the lake took from a path stays with that path."""

import os
import shutil

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.sources.inbox import InboxSource
from tests.projects import Project, inbox, month
from tests.studies import build, export, river, write_study
from tests.upgrade.old_project import unpack


@pytest.fixture(params=["today's lake", "a lake without histories"])
def project(request, tmp_path):
    """January has left the inbox, and February is in it."""
    project = Project(tmp_path / "first")
    january = project.put("inbox/jan.csv", month(1))
    project.build(inbox())
    january.unlink()
    project.put("inbox/feb.csv", month(2))
    assert len(project.build(inbox())) == 40
    if "without" in request.param:
        project.as_released()
    return project


@pytest.mark.parametrize(
    ("source", "names"),
    [(inbox(label="hobo"), {}), (inbox(), {"station": "b"}), (inbox(), {"name": "other"})],
)
def test_a_new_name_keeps_the_logs_that_have_left(project, source, names):
    assert len(project.build(source, **names)) == 40 and not project.warnings


def test_a_mended_path_drops_the_other_river_and_says_so(project):
    project.put("right/feb.csv", month(2, level=20))
    water = project.build(inbox("right"))
    assert len(water) == 20 and water.min() > 15
    for told in (project.warnings, project.run("status", project.study).output):
        assert "no longer used (jan.csv, feb.csv)" in told
        assert f"moved_from: '{project.folder / 'inbox'}'" in told
    water = project.build(inbox())
    assert len(water) == 40 and water.max() < 15


def test_moved_from_keeps_the_logs_and_can_be_taken_back(project):
    shutil.rmtree(project.folder / "inbox")
    project.put("new/mar.csv", month(3))
    assert len(project.build(inbox("new"), station="b")) == 20 and "jan.csv" in project.warnings
    assert project.run("gc", project.study, "--why").stdout.count("\tkeep\t") == 2
    project.put("new/mar.csv", month(3, level=9))  # the warning ends, and the note stays
    project.build(inbox("new"), station="b")
    assert not project.warnings and "jan.csv" in project.run("status", project.study).stderr
    assert len(project.build(inbox("new", moved_from="inbox"), station="b")) == 60 and not project.warnings
    assert "no longer used" not in project.run("status", project.study).stderr
    assert len(project.build(inbox("new"), station="b")) == 20 and "jan.csv" in project.warnings
    project.build(inbox("new", moved_from="typo"), station="b")
    assert "the lake has no file from" in project.warnings


def test_a_folder_that_is_renamed_with_its_station_keeps_its_logs(project):
    (project.folder / "inbox").rename(project.folder / "b")
    assert len(project.build(inbox("{station}"), station="b")) == 40 and not project.warnings


def test_a_second_inbox_listed_first_takes_no_log_of_the_other(project):
    project.put("second/mar.csv", month(3))
    project.build(inbox("second"), inbox())
    readings = export(project.workspace, "readings")
    assert readings.groupby("source").size().to_dict() == {"inbox": 20, "inbox-2": 40}
    assert not project.warnings


def test_two_studies_with_one_name_keep_their_inboxes_apart(project, tmp_path):
    twin = Project(tmp_path / "twin", project.lake)
    twin.put("inbox/mar.csv", month(3))
    assert set(twin.build(inbox()).index.month) == {3}
    assert set(project.build(inbox()).index.month) == {1, 2}


@pytest.mark.parametrize("how", ["moved", "copied", "moved apart", "only the study moved"])
def test_a_project_in_another_folder_keeps_its_logs_under_new_names(project, tmp_path, how):
    if how != "copied":
        (project.folder / "inbox/feb.csv").unlink()
    moved = Project(tmp_path / "else/where", {"moved apart": tmp_path / "lake"}.get(how))
    shutil.copytree(project.folder, moved.folder)
    if how == "moved apart":
        (moved.folder / "data_lake").rename(moved.lake)
    if how == "only the study moved":
        moved.lake = project.lake
    if how != "copied":
        shutil.rmtree(project.folder / "inbox")
    assert len(moved.build(inbox(label="hobo"), station="b")) == 40 and not moved.warnings
    if how == "moved":  # and back, with a log that came and went meanwhile
        march = moved.put("inbox/mar.csv", month(3))
        moved.build(inbox())
        march.unlink()
        shutil.rmtree(project.folder)
        moved.folder.rename(project.folder)
        assert len(project.build(inbox())) == 60


@pytest.mark.parametrize("names", [{"station": "b"}, {"name": "other"}])
def test_a_project_copied_for_another_river_takes_no_log_of_the_first_and_says_so(project, tmp_path, names):
    copy = Project(shutil.copytree(project.folder, tmp_path / "second"))
    (copy.folder / "inbox/feb.csv").unlink()
    copy.put("inbox/feb.csv", month(2, 20))
    water = copy.build(inbox(), **names)
    assert len(water) == 20 and water.min() > 15
    assert f"moved_from: '{project.folder.as_posix()}/inbox'" in copy.warnings
    assert len(copy.build(inbox(moved_from="../first/inbox"), **names).loc["2020-01"]) == 20


def test_an_ignore_that_is_taken_back_loses_nothing_even_to_gc(project):
    assert len(project.build(inbox(ignore=["jan*"]))) == 20
    project.run("gc")
    assert len(project.build(inbox())) == 40


def test_the_released_lake_keeps_its_logs_when_it_is_moved_and_renamed_at_once(tmp_path):
    lake = unpack(tmp_path) / "data_lake"
    before = pd.read_parquet(lake / "rivers/daily/lower.parquet").dropna(subset="water_temp_c")
    stations = [{"station": "mouth", "timezone": "UTC", "sources": inbox(label="hobo")}]
    workspace = build(write_study(tmp_path, name="rivers", stations=stations, models=[]), lake, "daily")
    after = export(workspace, "daily").dropna(subset="water_temp_c")
    assert not (tmp_path / "inbox/2020.csv").exists() and after["date"].min().year == 2020
    assert list(after["date"]) == list(before["date"])


def test_an_old_listing_that_mixed_two_folders_is_kept_whole_and_can_be_parted(tmp_path):
    project = Project(tmp_path)
    project.put("wrong/jan.csv", month(1))
    project.put("inbox/feb.csv", month(2))
    project.build(inbox("wrong"))
    project.build(inbox(moved_from="wrong"))
    project.as_released()
    (record,) = project.lake.glob("_records/test/raw/inbox/a/*")
    record.write_text(record.read_text().replace("moved_from", "other_key"))
    assert len(project.build(inbox())) == 40 and f"ignore: ['{tmp_path}/wrong/*']" in project.warnings
    assert set(project.build(inbox(ignore=[f"{tmp_path}/wrong/*"])).index.month) == {2}


def test_a_lake_in_an_object_store_keeps_histories_and_frees_what_grew(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    project = Project(tmp_path / "first", f"memory://{tmp_path.name}")
    for days in (10, 20):
        log = project.put("inbox/jan.csv", month(1)[:days])
        project.build(inbox())
    log.unlink()
    assert project.run("gc", "--why").stdout.count("only its differences") == 1
    project.folder = project.folder.rename(tmp_path / "second")
    assert len(project.build(inbox(label="hobo"))) == 20


def test_a_damaged_history_is_named_and_can_be_made_again(tmp_path):
    project = Project(tmp_path)
    log = project.put("inbox/jan.csv", month(1))
    project.build(inbox())
    log.unlink()
    (note,) = project.lake.glob("_history/*")
    note.write_text("{")
    with pytest.raises(RivertempError, match=f"{note.name}.* is damaged"):
        project.build(inbox())
    note.unlink()
    assert len(project.build(inbox())) == 20


def test_a_station_is_not_stopped_by_another_stations_log_in_a_shared_inbox(tmp_path):
    project = Project(tmp_path)
    project.put("inbox/jan.csv", pd.concat([month(1).assign(station=name) for name in "ac"]))
    project.put("inbox/feb.csv", month(2))
    assert len(project.build(inbox())) == 40
    assert len(project.build(inbox(), station="b")) == 20 and "jan.csv is skipped" in project.warnings


@pytest.mark.parametrize("stamps", ["tell", "do not tell"])
def test_a_log_replaced_by_one_of_the_same_size_and_time_is_taken_in(tmp_path, monkeypatch, stamps):
    project = Project(tmp_path)
    if stamps != "tell":  # as on Windows, or a FAT drive
        monkeypatch.setattr(InboxSource, "fingerprint", lambda *_: {"count": 1})
    for level in (20, 15):
        log = project.put("inbox/jan.csv", month(1))
        log.write_text(month(1, level).to_csv(index=False, float_format="%.2f"))
        os.utime(log, (1e9, 1e9))
        if stamps != "tell" and project.lake.exists():
            verified = project.run("status", project.study, "--verify", "--check")
            assert verified.exit_code == 1 and "jan.csv changed" in verified.stderr
        assert project.build(inbox()).mean() == pytest.approx(level, abs=1)


def test_an_earlier_version_that_is_put_back_stands_again(tmp_path):
    project = Project(tmp_path)
    for level in (8, 12, 8):
        project.put("inbox/jan.csv", month(1, level))
        assert project.build(inbox()).mean() == pytest.approx(level, abs=1)


def test_a_file_that_loses_days_says_so_and_can_accumulate_afterwards(tmp_path):
    project, days = Project(tmp_path), river(400)
    project.put("a.csv", days[:300])
    project.build("a.csv")
    project.put("a.csv", days[:350].assign(air_temp_c=9.0))
    assert len(project.build("a.csv")) == 350 and not project.warnings
    (tmp_path / "a.csv").write_text("an export that failed\n")
    with pytest.raises(RivertempError):
        project.build("a.csv")
    project.put("a.csv", days[-120:])
    assert len(project.build("a.csv")) == 120
    assert (
        "no longer has 280 day(s) that it had before, between 2019-01-01 and 2019-10-07" in project.warnings
    )
    project.run("gc")
    assert len(project.build({"path": "a.csv", "accumulate": True, "label": "rolling"})) == 400
    project.run("gc", "--delete", project.warnings.split("--delete ")[1].split("`")[0])
    assert len(project.build({"path": "a.csv", "accumulate": True})) == 400 and not project.warnings


def test_a_version_that_grew_and_cannot_be_read_stands_in_for_no_earlier_one(tmp_path):
    project, days, source = Project(tmp_path), river(90), {"path": "a.csv", "accumulate": True}
    file = project.put("a.csv", days[:60])
    project.build(source)
    file.write_text(file.read_text() + "2019-01-01,25.0,1.0,1.0\n2019-02-30,1,2,3,4,5\n")
    with pytest.raises(RivertempError):
        project.build(source)
    project.put("a.csv", days[60:])
    assert len(project.build(source)) == 90
    project.run("gc")
    project.run("gc", "--delete", project.warnings.split("--delete ")[1].split("`")[0])
    assert len(project.build(source)) == 90 and not project.warnings


def test_rolling_exports_accumulate_and_the_newest_value_stands(tmp_path):
    project, days, source = Project(tmp_path), river(90), {"path": "a.csv", "accumulate": True}
    expected = days.set_index("date")["water_temp_c"].copy()
    for number, start in enumerate((0, 20, 40)):
        export = days[start : start + 50].assign(water_temp_c=lambda d, n=number: d["water_temp_c"] + n / 4)
        expected.update(export.set_index("date")["water_temp_c"])
        file = project.put("a.csv", export)
        water = project.build(source)
    assert list(water) == pytest.approx(list(expected)) and not project.warnings
    file.unlink()
    assert len(project.build(source)) == 90 and "a.csv is missing" in project.warnings


def test_a_file_that_leaves_a_pattern_is_told_of(tmp_path):
    project = Project(tmp_path)
    january, _ = (project.put(f"a-{number}.csv", month(number)) for number in (1, 2))
    project.build("a-*.csv")
    january.rename(january := tmp_path / "a-jan.csv")
    assert len(project.build("a-*.csv")) == 40 and not project.warnings
    january.unlink()
    assert len(project.build("a-*.csv")) == 20 and "no longer has 20 day(s)" in project.warnings
