"""Run a study's jobs with no server, so that the runs show in the UI later."""

import os
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache

import dagster as dg

from rivertemp_pipeline.defs import cluster
from rivertemp_pipeline.defs.assets import WORKERS_TAG, asset_key, assets, identifier
from rivertemp_pipeline.defs.history import history_held_open
from rivertemp_pipeline.defs.instance import BUILD_TAG, STUDY_TAG, close_runs, history_faults, open_instance
from rivertemp_pipeline.defs.jobs import jobs
from rivertemp_pipeline.defs.releases import releases
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

_loaded: dict[str, tuple[dg.Definitions, dg.DagsterInstance]] = {}


def run_phase(
    build: str, workspace: Workspace, phase: str, stages: Sequence[str], station: str | None, workers: int
) -> list[str]:
    """Materialize some stages of a phase, here or on the cluster, and return why any of them failed."""
    with history_faults(workspace.lake):
        if build not in _loaded:
            _loaded.clear()
            _loaded[build] = _definitions(workspace), open_instance(workspace.lake)
            close_runs(_loaded[build][1], workspace.study.name, but_for=build)
        instance, tags = _loaded[build][1], {BUILD_TAG: build, STUDY_TAG: workspace.study.name}
        there = cluster.share(stages) if os.environ.get(cluster.BROKER) else []
        if here := tuple(asset_key(workspace, stage) for stage in stages if stage not in there):
            with _heeding_interrupts(), history_held_open():
                result = _job(build, identifier(workspace, phase), here).execute_in_process(
                    QUIET,
                    instance=instance,
                    partition_key=station,
                    raise_on_error=False,
                    tags={**tags, WORKERS_TAG: str(workers)},
                )
            if not (there and result.success):
                return reasons(result.all_events)
        for job, own_tags in cluster.jobs(workspace, phase, there, station):
            with _heeding_interrupts():
                events = dg.execute_job(job, instance, QUIET | cluster.EXECUTION, tags | own_tags).all_events
        return reasons(events)


def close_interrupted(workspace: Workspace) -> None:
    with history_faults(workspace.lake):
        close_runs(open_instance(workspace.lake), workspace.study.name)


def run_publication(workspace: Workspace, tag: str) -> list[str]:
    """Freeze and audit a release, and return why either failed."""
    job = releases(workspace).resolve_job_def(identifier(workspace, "publish"))
    config = {**QUIET, "ops": {identifier(workspace, "releases"): {"config": {"tag": tag}}}}
    with history_faults(workspace.lake), _heeding_interrupts():
        result = job.execute_in_process(config, instance=open_instance(workspace.lake), raise_on_error=False)
    checks = result.get_asset_check_evaluations()
    return reasons(result.all_events) or [str(check.description) for check in checks if not check.passed]


def _definitions(workspace: Workspace) -> dg.Definitions:
    stages = graph.stages(workspace.study)
    return dg.Definitions.merge(dg.Definitions(assets=assets(workspace, stages)), jobs(workspace, stages))


@lru_cache(maxsize=8)
def _job(build: str, name: str, keys: tuple[dg.AssetKey, ...]) -> dg.JobDefinition:
    job = _loaded[build][0].resolve_job_def(name)
    return (
        job if set(keys) == job.asset_layer.selected_asset_keys else job.get_subset(asset_selection=set(keys))
    )


@contextmanager
def _heeding_interrupts() -> Iterator[None]:
    """Dagster takes Ctrl-C for the end of one run, or near that end drops it. It must end the build."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    heard, told = socket.socketpair()
    with heard, told:
        heard.setblocking(False)
        told.setblocking(False)
        before = signal.set_wakeup_fd(told.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
        with suppress(BlockingIOError):
            if {signal.SIGINT, signal.SIGTERM} & set(heard.recv(4096)):
                raise KeyboardInterrupt


def reasons(events: Sequence[dg.DagsterEvent]) -> list[str]:
    """Why a run failed: by its steps, or else by its own last word."""
    steps = [_reason(event) for event in events if event.is_step_failure]
    runs = [event for event in events if event.is_run_failure]
    return steps or [str((run.job_failure_data.error or run).message).strip() for run in runs]


def _reason(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data is not None:
        return str(failure.user_failure_data.description)
    error = failure.error and (failure.error.cause or failure.error)
    return (
        f"{event.step_key}: {error.message.strip() if error else 'failed'} (`rivertemp ui` has the traceback)"
    )
