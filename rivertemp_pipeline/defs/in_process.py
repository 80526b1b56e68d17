"""Run a job in this process, with no server, as a run that the UI lists under its job and can re-execute."""

import json
import signal
import socket
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs.display import AS_TYPED
from rivertemp_pipeline.defs.instance import (
    COMMAND_TAG,
    close_abandoned_runs,
    history_faults,
    open_instance,
    showing_life,
)
from rivertemp_pipeline.defs.resources import lake_resource
from rivertemp_pipeline.stages.workspace import Workspace

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
OWN_LOCATION = json.dumps(["rivertemp_pipeline.defs.definitions", "__repository__"])  # of `rivertemp ui`


def run_job(workspace: Workspace, job: dg.JobDefinition, config: Mapping[str, Any]) -> list[str]:
    """Run a job of one op, and return why it failed."""
    lake, run = workspace.lake, str(uuid.uuid4())
    resources = {"rivertemp_lake": lake_resource(str(lake.root))}
    bound = dg.Definitions(jobs=[job], resources=resources).resolve_job_def(job.name)
    with history_faults(lake), open_instance(lake) as instance:
        close_abandoned_runs(instance, lake)
        key = _location_key(workspace.study)
        location, repository = json.loads(
            instance.run_storage.get_cursor_values({key}).get(key, OWN_LOCATION)
        )
        origin = RemoteJobOrigin(
            RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), repository), job.name
        )
        # `execute_in_process` has no parameter for the origin.
        instance.create_run_for_job = partial(instance.create_run_for_job, remote_job_origin=origin)  # type: ignore[method-assign]
        with showing_life(lake, run), _heeding_interrupts():
            result = bound.execute_in_process(
                {**QUIET, "ops": {job.nodes[0].name: {"config": config}}},
                instance=instance,
                raise_on_error=False,
                run_id=run,
                tags={COMMAND_TAG: run},
            )
    return reasons(result.all_events)


def note_location(context: dg.SensorEvaluationContext, study: Study) -> None:
    """Keep the name of the code location that holds the study, which a command cannot know by itself."""
    if context.code_location_origin:
        place = json.dumps([context.code_location_origin.location_name, context.repository_name])
        context.instance.run_storage.set_cursor_values({_location_key(study): place})


def _location_key(study: Study) -> str:
    return f"rivertemp/{study.name}/location"


@contextmanager
def _heeding_interrupts() -> Iterator[None]:
    """Dagster takes Ctrl-C for a run's failure, or near its end drops it. It must end the command."""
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
    if (told := failure.user_failure_data) is not None:
        as_typed = told.metadata.get(AS_TYPED)
        return str(as_typed.value if as_typed else told.description)
    error = failure.error and (failure.error.cause or failure.error)
    return (
        f"{event.step_key}: {error.message.strip() if error else 'failed'} (`rivertemp ui` has the traceback)"
    )
