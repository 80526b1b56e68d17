"""Run a study's jobs in this process, with no server, so that the runs show in the UI later."""

from collections.abc import Sequence
from functools import lru_cache

import dagster as dg

from rivertemp_pipeline.defs.assets import WORKERS_TAG, asset_key, identifier
from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.stages.stage import Workspace

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

_loaded: dict[str, tuple[dg.Definitions, dg.DagsterInstance]] = {}


def run_phase(
    build: str, workspace: Workspace, phase: str, stages: Sequence[str], station: str | None, workers: int
) -> list[str]:
    """Materialize some stages of a phase as one run, and return why any of them failed."""
    if build not in _loaded:
        _loaded.clear()
        _loaded[build] = definitions([workspace]), open_instance(workspace.lake)
    keys = tuple(asset_key(workspace, stage) for stage in stages)
    result = _job(build, identifier(workspace, phase), keys).execute_in_process(
        QUIET,
        instance=_loaded[build][1],
        partition_key=station,
        raise_on_error=False,
        tags={WORKERS_TAG: str(workers), "rivertemp/build": build},
    )
    return _failures(result)


def run_publication(workspace: Workspace, tag: str) -> list[str]:
    """Freeze and audit a release, and return why either failed."""
    job = definitions([workspace]).resolve_job_def(identifier(workspace, "publish"))
    config = {**QUIET, "ops": {identifier(workspace, "releases"): {"config": {"tag": tag}}}}
    result = job.execute_in_process(config, instance=open_instance(workspace.lake), raise_on_error=False)
    checks = result.get_asset_check_evaluations()
    return _failures(result) or [str(check.description) for check in checks if not check.passed]


def _failures(result: dg.ExecuteInProcessResult) -> list[str]:
    failures = [_reason(event) for event in result.get_step_failure_events()]
    return failures or ([] if result.success else ["the run was interrupted"])


@lru_cache(maxsize=8)
def _job(build: str, name: str, keys: tuple[dg.AssetKey, ...]) -> dg.JobDefinition:
    job = _loaded[build][0].resolve_job_def(name)
    return (
        job if set(keys) == job.asset_layer.selected_asset_keys else job.get_subset(asset_selection=set(keys))
    )


def _reason(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data is not None:
        return str(failure.user_failure_data.description)
    error = failure.error and (failure.error.cause or failure.error)
    return (
        f"{event.step_key}: {error.message.strip() if error else 'failed'} (`rivertemp ui` has the traceback)"
    )
