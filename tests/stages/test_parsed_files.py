"""Reusing parsed files changes how much is parsed, and no byte of the result."""

import os
import shutil

import pytest

from rivertemp_pipeline.engine.code_versions import reached
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.stages import parsed_files
from tests.projects import Project, inbox, month
from tests.studies import build


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that were parsed."""
    names, read = set(), InboxSource.read
    monkeypatch.setattr(parsed_files, "FEWEST_FILES", 2)
    monkeypatch.setattr(InboxSource, "read", lambda self, *given: names.add(given[1]) or read(self, *given))
    return names


def test_each_change_parses_what_it_touches_and_gives_a_clean_builds_bytes(tmp_path, parsed):
    project = Project(tmp_path)

    def check(expected, **settings):
        parsed.clear()
        project.build(inbox(**settings))
        assert {name[0] for name in parsed} == set(expected)
        clean = Project(tmp_path, shutil.copytree(project.lake, tmp_path / "clean"))
        for folder in ("_cache", "test/readings"):
            shutil.rmtree(clean.lake / folder)
        clean.build(inbox(**settings))
        one, other = (each.workspace.lake.require("test/readings/a.parquet") for each in (project, clean))
        assert (one.sha256, one.facts, one.checks) == (other.sha256, other.facts, other.checks)
        shutil.rmtree(clean.lake)

    hourly = month(2).assign(date=lambda days: days["date"].dt.strftime("%Y-%m-%d 12:00"), air_temp_c=3)
    project.put("inbox/a.csv", month(1))
    project.put("inbox/b.csv", hourly.rename(columns={"date": "time"}))
    project.put("inbox/c.csv", month(3).rename(columns={"water_temp_c": "water temperature"}))
    project.build(inbox())
    project.put("inbox/d.csv", month(4))
    check("d")
    project.put("inbox/a.csv", month(1, level=9))  # replaced: both versions are read
    check("a")
    (tmp_path / "inbox/d.csv").unlink()
    check("")
    check("acd", ignore=["b.csv"])
    check("acd", ignore=["b.csv"], missing=["8.0"])
    os.truncate(next(project.lake.glob("_cache/**/*.bin")), 200)
    project.put("inbox/e.csv", month(5))
    check("acde", ignore=["b.csv"], missing=["8.0"])


def test_the_audit_parses_the_files_itself(tmp_path, parsed, monkeypatch):
    project, read = Project(tmp_path), InboxSource.read
    for number in (1, 2):
        project.put(f"inbox/{number}.csv", month(number))
    with monkeypatch.context() as patch:  # a cache that is wrong, and has the right key
        patch.setattr(
            InboxSource, "read", lambda *given: read(*given).eval("water_temp_c = water_temp_c + 1")
        )
        project.build(inbox(), reconstruction=False)
    with pytest.raises(RivertempError, match=r"(?s)would not pass its audit.*readings/a"):
        freeze(build(project.study, project.lake), "v1")


def test_the_key_covers_the_readers_code():
    modules = {module for module, _ in reached(frozenset([f"{InboxSource.__module__}.InboxSource"]))[0]}
    assert {f"rivertemp_pipeline.readers.{name}" for name in ("reader", "inference", "stamps")} <= modules
