"""`rivertemp gc` frees a user's bytes only if the lake holds them elsewhere, or the user names them."""

import os

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.freezing import freeze
from tests.projects import Project, inbox, month
from tests.studies import build, river


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def versions(project, *frames):
    """Build from each frame in turn as a.csv. Returns the bytes of each."""
    given = []
    for days in frames:
        given.append(project.put("a.csv", days).read_bytes())
        project.build("a.csv")
    return given


def test_a_long_record_that_a_short_export_replaced_is_kept_until_it_is_named(project):
    long, short = versions(project, river(1460), river(1460)[-120:])
    result = project.run("gc", "--why")
    assert sorted(project.raw()) == sorted([long, short]) and "Kept 1 file(s) of yours" in result.stderr
    path, action, size, why = result.stdout.strip().split("\t")
    assert (action, int(size)) == ("keep", len(long)) and str(project.folder / "a.csv") in why
    assert project.run("gc", "--delete", path, "--dry-run").stdout == f"{path}\n" and long in project.raw()
    project.run("gc", "--delete", path)
    assert project.raw() == [short]
    assert len(project.build({"path": "a.csv", "accumulate": True})) == 120 and not project.warnings


def test_the_earlier_versions_of_a_file_that_grew_are_shrunk(project):
    *_, last = versions(project, *(river(100)[:days] for days in (60, 80, 100)))
    shown = project.run("gc", "--dry-run", "--why").stdout
    assert shown.count("only its differences") == 2 and len(project.raw()) == 3
    project.run("gc")
    assert project.raw() == [last]


def test_a_damaged_later_version_stands_in_for_no_earlier_one(project):
    first, last = versions(project, river(100)[:60], river(100))
    os.truncate(next(file for file in project.lake.glob("_raw/*/*") if file.read_bytes() == last), 10)
    project.run("gc")
    assert first in project.raw()


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("event", ["folder renamed", "both folders renamed", "record lost", "listing lost"])
def test_a_log_outlasts_a_rename_or_a_loss_in_the_lake(project, event, released):
    log, name = project.put("inbox/jan.csv", month(1)), "new" if "renamed" in event else "test"
    project.build(inbox())
    log.unlink()
    if released:
        project.as_released()
    for top in {"folder renamed": ["."], "both folders renamed": [".", "_records"]}.get(event, ()):
        (project.lake / top / "test").rename(project.lake / top / "new")
    if "lost" in event:
        next(project.lake.glob(f"{'_records/' * (event == 'record lost')}test/raw/inbox/a/*")).unlink()
    assert project.run("gc").stdout == ""
    assert len(project.build(inbox(), name=name)) == 20


def test_a_download_that_nothing_lists_is_freed_unless_the_user_gave_it_too(project):
    lake = Lake(project.lake)
    for data in (b"1", b"2"):
        lake.keep(data, "a.csv", "https://example.org/a.csv")
    lake.keep(b"2", "a.csv", "/home/a.csv")
    project.run("gc")
    assert project.raw() == [b"2"]


def test_a_named_log_leaves_the_station_unless_a_release_needs_it(project):
    logs = [project.put("inbox/jan.csv", month(1))]
    project.build(inbox())
    freeze(build(project.study, project.lake), "v1")
    logs.append(project.put("inbox/feb.csv", month(2)))
    project.build(inbox())
    for log in logs:
        log.unlink()
    february, january = sorted(Lake(project.lake).files("_raw"), key=lambda path: path[-7:])
    for path, message in ((january, "the release test v1 needs it"), ("../study.yaml", "not a raw file")):
        with pytest.raises(RivertempError, match=message):
            project.run("gc", "--delete", february, "--delete", path)
    assert len(project.raw()) == 2
    project.run("gc", "--delete", february)
    assert set(project.build(inbox()).index.month) == {1}
