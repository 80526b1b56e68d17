"""Builds that are killed, interrupted or doubled."""

import itertools
import multiprocessing
import os
import random
import signal
import sys

import dagster as dg
import pytest
from sqlalchemy import Engine, event

from rivertemp_pipeline.defs import running
from rivertemp_pipeline.defs.instance import UNFINISHED, open_instance
from rivertemp_pipeline.locations import open_study
from tests.servers import BIN, started, wait_for
from tests.studies import made, river, write_study

UNTIL = ["tables/metrics"]
SMALL = {"schemes": ["no_discharge"], "models": ["ridge"]}
PRELOADED = [
    "rivertemp_pipeline.defs.jobs",
    "pytest",
    "sklearn.linear_model",
    "tests.studies",
    "dagster._core.storage.sqlite_storage",
]


def build_or_die(study, lake, kind=None, point=None):
    """Build, and die at once at the point'th write to the lake or statement to Dagster's databases."""
    counts = {"lake": itertools.count(), "history": itertools.count()}

    def passing(through):
        if next(counts[through]) == point and through == kind:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_audit(name, arguments):  # a draft is about to be created, or to take its place
        if name in ("open", "os.rename") and str(arguments[0]).endswith(".part"):
            passing("lake")

    sys.addaudithook(on_audit)
    event.listen(Engine, "before_cursor_execute", lambda *_: passing("history"))
    running.build(open_study(study, lake), until=UNTIL)
    (lake / "points").write_text(" ".join(str(next(count)) for count in counts.values()))


def start(*arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(target=build_or_die, args=arguments)
    process.start()
    return process


def outcome(process):
    process.join()
    return process.exitcode


def hashes(workspace):
    return {path: record.sha256 for path, record in made(workspace).items()}


def unfinished(workspace):
    return open_instance(workspace.lake).get_runs(dg.RunsFilter(statuses=UNFINISHED))


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    study = write_study(folder, {"a": river(200)}, **SMALL)
    assert outcome(start(study, folder / "lake")) == 0
    points = dict(
        zip(("lake", "history"), map(int, (folder / "lake/points").read_text().split()), strict=True)
    )
    return study, hashes(open_study(study, folder / "lake")), points


def test_a_build_killed_at_any_point_resumes_to_the_same_files(uninterrupted, tmp_path):
    study, expected, points = uninterrupted
    draw = random.Random(8).sample
    kills = [("lake", point) for point in draw(range(points["lake"]), 7)]
    kills += [("history", point) for point in draw(range(points["history"]), 2)]
    kills += [("history", point) for point in draw(range(10, 100), 1)]  # while it creates its tables
    for kind, point in kills:
        workspace = open_study(study, lake := tmp_path / f"{kind}-{point}")
        assert outcome(start(study, lake, kind, point)) == -signal.SIGKILL
        finished = made(workspace)
        assert all(workspace.lake.read(path) and finished[path].sha256 == expected[path] for path in finished)

        assert outcome(start(study, lake)) == 0, (kind, point)
        assert hashes(workspace) == expected
        assert all(record == workspace.lake.record(path) for path, record in finished.items())
        assert finished.keys() == expected.keys() or not unfinished(workspace)


def test_two_builds_at_once_make_each_file_once(uninterrupted, tmp_path):
    study, expected, _ = uninterrupted
    assert [outcome(build) for build in [start(study, tmp_path), start(study, tmp_path)]] == [0, 0]
    workspace = open_study(study, tmp_path)
    assert hashes(workspace) == expected
    assert len({record.run for record in made(workspace).values()}) == 1


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 2), (signal.SIGTERM, 1)])
def test_a_signal_in_mid_training_stops_every_worker_and_marks_the_runs(tmp_path, stop, jobs):
    models = [
        {"model": "xlstm", "name": name, "epochs": n} for name, n in (("brief", 1), ("endless", 10_000))
    ]
    grid = {"window": 30, "learning_rate": 0.001, "batch_size": 4}
    study = write_study(tmp_path, {"a": river(200), "b": river(200)}, **SMALL | {"models": models}, grid=grid)
    workspace, log = open_study(study, tmp_path / "lake"), tmp_path / "log"

    def training():
        return any(workspace.lake.files("test/fits/brief"))

    instance = open_instance(workspace.lake)
    with started(
        [BIN / "rivertemp", "build", study, "--lake", tmp_path / "lake", "--jobs", jobs], log
    ) as build:
        wait_for(training, build, log, pause_s=0.5)
        build.send_signal(stop)
        assert build.wait(120) == 130
        wait_for(lambda: not group_lives(build.pid))
    assert "Stopped." in log.read_text() and "Traceback" not in log.read_text()
    assert {run.status.name for run in instance.get_runs(dg.RunsFilter(job_name="test_backfill"))} == {
        "FAILURE"
    }
    assert not unfinished(workspace)


def group_lives(group):
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True
