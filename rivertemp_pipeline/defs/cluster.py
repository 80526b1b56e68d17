"""A build's work as tasks for Celery workers, which share only the lake and the broker."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.engine.materialize import stale_files
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256, to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages import building, graph
from rivertemp_pipeline.stages.building import Done, Order
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.operational import Refitted
from rivertemp_pipeline.stages.workspace import Workspace

BROKER, TASK = "RIVERTEMP_BROKER_URL", "rivertemp.make"
POLL_S = 0.2


def celery_app() -> Any:
    if not find_spec("celery"):
        raise RivertempError(f"{BROKER} needs an extra: pip install '.[cluster]'")
    from celery import Celery

    app = Celery("rivertemp", broker=os.environ[BROKER], backend=os.environ[BROKER])
    app.conf.result_backend_transport_options = {"retry_policy": {"max_retries": 3}}
    return app


def on_the_cluster(workspace: Workspace, orders: Sequence[Order], workers: Workers) -> Iterator[Done]:
    """Collect the raw files here, where the user's files and keys are. Then send each fit of a grid as a task
    of its own, and last each order. A fit that fails alone is tried again in its order, which tells why.
    """
    raw = [stage.name for stage in graph.stages(workspace.study) if stage.kind == Kind.RAW]
    here = [replace(order, stages=own) for order in orders if (own := [s for s in order.stages if s in raw])]
    yield from building.on_this_machine(workspace, here, workers)
    orders = [replace(order, stages=[s for s in order.stages if s not in raw], workers=1) for order in orders]

    staleness = building.look(workspace, refresh=False)
    lacking = [s for s in workspace.stations if any(staleness.why_stale(staleness.stages[n], s) for n in raw)]
    shared = {"lake": str(workspace.lake.root), "study": _share_study(workspace), "lacking": lacking}
    shared["build"] = building.activity(workspace, "build")
    fits = []
    for order in orders:
        for stage in (staleness.stages[name] for name in order.stages):
            if stage.trains and not staleness.why_waiting(stage, order.station):
                stale = stale_files(
                    staleness, stage, order.station, staleness.targets(stage, order.station), None
                )
                fits += [(replace(order, stages=[stage.name]), path) for path in stale if len(stale) > 1]
    list(_send(shared, fits))
    yield from _send(shared, [(order, None) for order in orders if order.stages])


def _send(shared: Mapping[str, Any], tasks: Sequence[tuple[Order, str | None]]) -> Iterator[Done]:
    from kombu.exceptions import OperationalError
    from redis import RedisError

    try:
        with celery_app() as app:
            waiting = [
                (o, app.send_task(TASK, [{**shared, "order": vars(o), "fit": fit}])) for o, fit in tasks
            ]
            while waiting:
                time.sleep(POLL_S)
                for order, result in [task for task in waiting if task[1].ready()]:
                    waiting.remove((order, result))
                    if result.failed():
                        yield (
                            order,
                            {order.stages[0]: Failure.of(RivertempError(f"on a worker: {result.result}"))},
                        )
                    else:
                        yield order, {name: Failure(**fields) for name, fields in result.result.items()}
                    result.forget()
    except (OperationalError, RedisError, RuntimeError) as error:  # its message may hold the password
        raise RivertempError(
            f"the broker cannot be reached ({type(error).__name__}); check {BROKER}"
        ) from None


def _share_study(workspace: Workspace) -> str:
    origin = workspace.origin if isinstance(workspace, Refitted) else None
    data = to_json({"study": workspace.study.resolved(), "refit": origin})
    path = f"_studies/{sha256(data)[:20]}.json"
    workspace.lake.put(path, data, sync=False)
    return path


@lru_cache(maxsize=4)
def _shared_study(location: str, path: str) -> Workspace:
    lake = Lake(location)
    shared = lake.pinned(path)
    if shared is None:
        raise RivertempError(f"this worker does not see the build's lake, {location}; put it on S3")
    workspace = Workspace(Study.model_validate(shared["study"]), lake)
    return Refitted.of(workspace, date.fromisoformat(shared["refit"])) if shared["refit"] else workspace


def make(task: Mapping[str, Any]) -> dict[str, Any]:
    """A worker's part. It takes the raw files on trust, since it lacks the user's files to judge them by."""
    workspace, order = _shared_study(task["lake"], task["study"]), Order(**task["order"])
    if building.activity(workspace, "build") != task["build"]:  # the queue outlives a build that was stopped
        return {}
    stages = graph.stages(workspace.study)
    reasons: dict[Any, str | None] = {
        (stage.name, station): "its raw files are not collected" if station in task["lacking"] else None
        for stage in stages
        if stage.kind == Kind.RAW
        for station in workspace.stations
    }
    if task["fit"] is None:
        return {name: vars(each) for name, each in building.carry_out(workspace, order, reasons)[1].items()}
    staleness = StalenessCheck(workspace, stages, reasons=reasons)
    stage = staleness.stages[order.stages[0]]
    targets = [target for target in staleness.targets(stage, order.station) if target.path == task["fit"]]
    for job in stale_files(staleness, stage, order.station, targets, order.run).values():
        job()
    return {}
