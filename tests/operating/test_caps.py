"""What may run at once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import dagster as dg
import pytest
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._daemon.run_coordinator import QueuedRunCoordinatorDaemon

from rivertemp_pipeline.defs import instance as instances
from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.engine import materialize as making
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.locations import open_study
from tests.servers import wait_for
from tests.studies import write_study


def held_up(started, go):
    started.append(None)
    assert go.wait(400)
    return Product(b"")


@pytest.mark.parametrize(
    ("trains", "refresh_after", "at_once"), [(True, None, 2), (False, timedelta(1), 4), (False, None, 6)]
)
def test_runs_side_by_side_share_the_cores_for_fits_and_four_places_for_downloads(
    tmp_path, monkeypatch, trains, refresh_after, at_once
):
    monkeypatch.setattr(making, "cores", lambda: 2)
    workspace = open_study(write_study(tmp_path, stations=list("abcdef")), tmp_path / "lake")
    started, go = [], threading.Event()

    def plan(_, station):
        return [Target(f"test/x/{station}", partial(held_up, started, go), refresh_after=refresh_after)]

    stage = Stage(name="x", kind="fit", description="", plan=plan, trains=trains)
    with ThreadPoolExecutor(6) as runs:
        outcomes = runs.map(
            lambda name: making.materialize(StalenessCheck(workspace, [stage]), stage, name), "abcdef"
        )
        wait_for(lambda: len(started) >= at_once)
        time.sleep(0.5)  # for any other to slip in
        count = len(started)
        go.set()
        assert (count, [len(outcome.made) for outcome in outcomes]) == (at_once, [1] * 6)


def test_the_daily_forecast_gets_past_a_wide_build_and_other_runs_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(instances, "cores", lambda: 2)
    workspace = open_study(write_study(tmp_path, stations=["a"]), tmp_path / "lake")
    instance, defs = instances.open_instance(workspace.lake), definitions([workspace])
    started = partial(dg.DagsterRun, status=dg.DagsterRunStatus.STARTED)
    instance.add_run(started("test_backfill", tags=defs.resolve_job_def("test_backfill").run_tags))
    for number in range(16):  # as on a cluster
        instance.add_run(started("test_train", tags={"dagster/partition": f"s{number}"}))
    for name in ("test_refit", "test_prepare", *["test_daily_forecast"] * 3):
        tags = {"dagster/partition": "a"} if name == "test_prepare" else defs.resolve_job_def(name).run_tags
        origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "all"), name)
        instance.add_run(
            dg.DagsterRun(name, tags=tags, status=dg.DagsterRunStatus.QUEUED, remote_job_origin=origin)
        )
    due = QueuedRunCoordinatorDaemon(1)._get_runs_to_dequeue(
        instance, instance.get_concurrency_config(), None
    )
    assert [run.job_name for run in due] == ["test_daily_forecast"] * 2
