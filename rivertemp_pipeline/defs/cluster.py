"""A build's runs as jobs for Celery workers, which share only the lake, the broker and the run history."""

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import dagster as dg

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs.assets import WORKERS_TAG, asset_key, assets, identifier
from rivertemp_pipeline.defs.instance import POSTGRES
from rivertemp_pipeline.engine.materialize import stale_files
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, StaleReasons
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256, to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.operational import Refitted
from rivertemp_pipeline.stages.workspace import Workspace

BROKER = "RIVERTEMP_BROKER_URL"
# By name, so that the broker's password is not stored with the run.
EXECUTION: dict[str, Any] = {"execution": {"config": {"broker": {"env": BROKER}, "backend": {"env": BROKER}}}}

# dagster-celery declares its one task again for each step, and Celery warns of that.
warnings.filterwarnings("ignore", module="dagster_celery", message="(?s).*must have a unique name")


def share(stages: Sequence[str]) -> list[str]:
    """The workers' share. Raw files are collected here, where the user's files and credentials are."""
    if not os.environ.get(POSTGRES):
        raise RivertempError(f"the workers must share the run history: set {POSTGRES} beside {BROKER}")
    if not find_spec("dagster_celery"):
        raise RivertempError(f"{BROKER} needs an extra: pip install '.[cluster]'")
    return [stage for stage in stages if not _collects(stage)]


def jobs(
    workspace: Workspace, phase: str, names: Sequence[str], station: str | None
) -> Iterator[tuple[Any, dict[str, str]]]:
    """The jobs to run in turn, with their tags: a step for each fit of a grid, and then the assets.

    A fit that fails in the first is tried again in the second, which tells why.
    """
    stages = graph.stages(workspace.study)
    staleness = StalenessCheck(workspace, stages)
    raw = [stage for stage in stages if _collects(stage.name)]
    # A station's run is trusted. A stage that combines stations must leave out the same ones as we do.
    lacking = (
        [] if station else [s for s in staleness.stations if any(staleness.why_stale(r, s) for r in raw)]
    )
    order = {"lake": str(workspace.lake.root), "study": _share_study(workspace), "lacking": lacking}

    def job(**work: Any) -> Any:
        return dg.build_reconstructable_job(__name__, job_on_worker.__name__, (json.dumps(order | work),))

    fits = []
    for stage in (staleness.stages[name] for name in names):
        if stage.trains and not staleness.why_waiting(stage, station):
            stale = stale_files(staleness, stage, station, staleness.targets(stage, station), None)
            fits += [(stage.name, path) for path in stale if len(stale) > 1]
    if fits:
        yield job(station=station, fits=fits), {"rivertemp/station": station or "pooled"}
    partition = {"dagster/partition": station} if station else {}
    yield job(phase=phase, stages=list(names)), {WORKERS_TAG: "1", **partition}


def _collects(stage: str) -> bool:
    return stage.startswith("raw/")


def _share_study(workspace: Workspace) -> str:
    origin = workspace.origin if isinstance(workspace, Refitted) else None
    data = to_json({"study": workspace.study.resolved(), "refit": origin})
    path = f"_studies/{sha256(data)[:20]}.json"
    workspace.lake.pin(path, json.loads(data))
    return path


@lru_cache(maxsize=4)
def _shared_study(location: str, path: str) -> tuple[Workspace, list[Stage]]:
    lake = Lake(location)
    shared = lake.pinned(path)
    if shared is None:
        raise RivertempError(f"this worker does not see the build's lake, {location}; put it on S3")
    workspace = Workspace(Study.model_validate(shared["study"]), lake)
    if shared["refit"]:
        workspace = Refitted.of(workspace, date.fromisoformat(shared["refit"]))
    return workspace, graph.stages(workspace.study)


@lru_cache(maxsize=16)
def job_on_worker(text: str) -> dg.JobDefinition:
    """Builds the job from an order alone, so a worker needs no study file."""
    from dagster_celery import celery_executor

    order = json.loads(text)
    workspace, stages = _shared_study(order["lake"], order["study"])
    verdicts: StaleReasons = {
        (stage.name, station): "its raw files are not collected" if station in order["lacking"] else None
        for stage in stages
        if _collects(stage.name)
        for station in workspace.study.by_station
    }
    if "fits" in order:
        steps = _fits(workspace, stages, verdicts, order["station"], order["fits"])
        return steps.to_job(executor_def=celery_executor)
    name = identifier(workspace, order["phase"])
    job = dg.define_asset_job(name, [asset_key(workspace, stage) for stage in order["stages"]])
    definitions = dg.Definitions(assets(workspace, stages, verdicts), jobs=[job], executor=celery_executor)
    return definitions.resolve_job_def(name)


def _fits(
    workspace: Workspace,
    stages: Sequence[Stage],
    verdicts: StaleReasons,
    station: str | None,
    fits: Sequence[Sequence[str]],
) -> dg.GraphDefinition:
    def step(number: int, name: str, path: str) -> dg.OpDefinition:
        @dg.op(name=f"fit_{number}", description=path)
        def fit(context: dg.OpExecutionContext) -> None:
            if context.run.is_finished:  # the queue outlives a build that was stopped
                return
            staleness = StalenessCheck(workspace, stages, reasons=verdicts)
            stage = staleness.stages[name]
            targets = [target for target in staleness.targets(stage, station) if target.path == path]
            for make in stale_files(staleness, stage, station, targets, context.run.run_id).values():
                make()

        return fit

    steps = [step(number, *fit) for number, fit in enumerate(fits)]
    return dg.GraphDefinition(identifier(workspace, "grid"), node_defs=steps)
