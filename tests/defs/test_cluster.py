"""Two Celery workers, with real Redis and PostgreSQL servers and the lake on an S3 server."""

import os
import re
import signal
from contextlib import ExitStack

import pytest

from rivertemp_pipeline.defs import running
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.models.recurrent import gpu
from tests.servers import BIN, PASSWORD, celery_worker, cluster_servers, started, wait_for
from tests.studies import build, made, river, rivertemp, write_study

STUDY = {
    "models": ["xlstm"],
    "schemes": ["no_discharge"],
    "grid": {"window": [5, 8], "learning_rate": [0.001, 0.002, 0.004], "batch_size": 64},
    "epochs": 2,
    "test_start": "2019-09-01",
}


def tasks(log, state):
    """The ids of the tasks that a worker's log shows as received or succeeded."""
    return set(re.findall(rf"Task rivertemp.make\[([\w-]+)\] {state}", log.read_text()))


def test_a_cluster_that_loses_a_worker_in_mid_fit_gives_the_local_numbers(tmp_path, monkeypatch):
    study, log = write_study(tmp_path / "desk", {"a": river(300)}, **STUDY), tmp_path / "build.log"
    with ExitStack() as stack:
        servers = stack.enter_context(cluster_servers(tmp_path))
        for name, value in {**servers, "XDG_STATE_HOME": str(tmp_path / "desk/state")}.items():
            monkeypatch.setenv(name, value)
        workspace = open_study(study)
        workspace.lake.root.fs.mkdir("rivers")
        instance = open_instance(workspace.lake)
        workers = {name: stack.enter_context(celery_worker(tmp_path / name)) for name in ("one", "two")}
        coordinator = stack.enter_context(started([BIN / "rivertemp", "build", study, "--jobs", 1], log))

        def fit_under_way():
            training = "train: a" in log.read_text()
            return training and tasks(tmp_path / "two/log", "received") - tasks(
                tmp_path / "two/log", "succeeded"
            )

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
        assert lost <= tasks(tmp_path / "one/log", "succeeded")

        published = rivertemp("publish", study, "v1")
        assert "Published and audited" in published.stderr, published.stderr
        assert PASSWORD not in repr(instance.get_runs()) + log.read_text()
        assert PASSWORD not in next(tmp_path.glob("desk/state/**/dagster.yaml")).read_text()
        there = made(workspace)

    monkeypatch.setattr(gpu, "present", lambda: False)  # the workers train on the CPU
    here = made(build(study, tmp_path / "local"))
    assert {path: record.sha256 for path, record in here.items()} == {
        path: record.sha256 for path, record in there.items()
    }


def test_a_broker_that_is_down_is_named_without_its_password(tmp_path, monkeypatch, closed_port):
    monkeypatch.setenv("RIVERTEMP_BROKER_URL", closed_port.replace("http://", f"redis://:{PASSWORD}@"))
    with pytest.raises(RivertempError, match="the broker cannot be reached") as failed:
        running.build(open_study(write_study(tmp_path, {"a": river()}), tmp_path / "lake"))
    assert PASSWORD not in str(failed.value)
