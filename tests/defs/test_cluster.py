"""Two Celery workers, with real Redis and PostgreSQL servers and the lake on an S3 server."""

import os
import signal
from contextlib import ExitStack

import dagster as dg
import pytest

from rivertemp_pipeline.defs import building
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.models.recurrent import gpu
from tests.servers import BIN, PASSWORD, cluster_servers, started, wait_for
from tests.studies import build, made, river, rivertemp, write_study

STUDY = {
    "models": ["xlstm"],
    "schemes": ["no_discharge"],
    "grid": {"window": [5, 8], "learning_rate": [0.001, 0.002, 0.004], "batch_size": 64},
    "epochs": 2,
    "test_start": "2019-09-01",
}


def fit_starts(instance):
    """The workers that have taken each fit, and the fits that are done."""
    taken, done = {}, set()
    for run in instance.get_runs(dg.RunsFilter(job_name="test_grid")):
        for event in filter(None, (entry.dagster_event for entry in instance.all_logs(run.run_id))):
            if event.is_engine_event and (worker := event.engine_event_data.metadata.get("Celery worker")):
                taken.setdefault(event.step_key, []).append(worker.value.partition("@")[0])
            elif event.is_step_success:
                done.add(event.step_key)
    return taken, done


def test_a_cluster_that_loses_a_worker_in_mid_fit_gives_the_local_numbers(tmp_path, monkeypatch):
    study, log = write_study(tmp_path / "desk", {"a": river(300)}, **STUDY), tmp_path / "build.log"
    with ExitStack() as stack:
        servers = stack.enter_context(cluster_servers(tmp_path))
        for name, value in {**servers, "XDG_STATE_HOME": str(tmp_path / "desk/state")}.items():
            monkeypatch.setenv(name, value)
        workspace = open_study(study)
        workspace.lake.root.fs.mkdir("rivers")
        instance, workers = open_instance(workspace.lake), {}
        for name in ("one", "two"):
            (folder := tmp_path / name).mkdir()
            command = ["-A", "rivertemp_pipeline.defs.worker", "worker", "-c", 1, "-n", f"{name}@localhost"]
            environment = {**os.environ, "XDG_STATE_HOME": str(folder), "RIVERTEMP_LEASE_S": "12"}
            workers[name] = stack.enter_context(
                started([BIN / "celery", *command], folder / "log", cwd=folder, env=environment)
            )
        coordinator = stack.enter_context(started([BIN / "rivertemp", "build", study, "--jobs", 1], log))

        def fit_under_way():
            taken, done = fit_starts(instance)
            return next((step for step in taken.keys() - done if taken[step] == ["two"]), None)

        def caught():
            if fit_under_way():  # looked at again while the worker stands still, so that it cannot slip by
                os.killpg(workers["two"].pid, signal.SIGSTOP)
                if step := fit_under_way():
                    return step
                os.killpg(workers["two"].pid, signal.SIGCONT)
            return None

        lost = wait_for(caught, coordinator, log, pause_s=0.3)
        os.killpg(workers["two"].pid, signal.SIGKILL)
        assert coordinator.wait(600) == 0, log.read_text()
        taken, done = fit_starts(instance)
        assert (len(done), taken[lost]) == (6, ["two", "one"])

        published = rivertemp("publish", study, "v1")
        assert "Published and audited" in published.stderr, published.stderr
        assert PASSWORD not in repr(instance.get_runs()) + log.read_text()
        assert PASSWORD not in next(tmp_path.glob("desk/state/**/dagster.yaml")).read_text()
        there = made(workspace)

    monkeypatch.setattr(gpu, "present", lambda: False)  # the workers' steps train on the CPU
    here = made(build(study, tmp_path / "local"))
    assert {path: record.sha256 for path, record in here.items()} == {
        path: record.sha256 for path, record in there.items()
    }


def test_workers_without_a_shared_run_history_are_refused(tmp_path, monkeypatch, closed_port):
    monkeypatch.setenv("RIVERTEMP_BROKER_URL", closed_port.replace("http", "redis"))
    with pytest.raises(RivertempError, match="set RIVERTEMP_POSTGRES_URL"):
        building.build(open_study(write_study(tmp_path, {"a": river()}), tmp_path / "lake"))
