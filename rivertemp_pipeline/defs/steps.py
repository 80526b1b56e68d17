"""What the steps that build have in common: they run the engine, and stream its results to Dagster."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import dagster as dg
from dagster._core.events import AssetMaterializationPlannedData

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import cluster
from rivertemp_pipeline.defs.checks import report_checks
from rivertemp_pipeline.defs.display import failing_clearly
from rivertemp_pipeline.defs.events import Reporter
from rivertemp_pipeline.defs.instance import showing_life
from rivertemp_pipeline.defs.keys import asset_key
from rivertemp_pipeline.defs.pruning import prune
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.engine.stage import Part
from rivertemp_pipeline.engine.staleness import few
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.stages import building
from rivertemp_pipeline.stages.workspace import Workspace

MOST_REASONS = 5


@contextmanager
def step(context: dg.OpExecutionContext, study: Study, lake: LakeResource) -> Iterator[Reporter]:
    with failing_clearly(study, context):
        workspace = lake.workspace(study)
        with showing_life(workspace.lake, context.run.run_id):
            prune(workspace, context.instance)
            yield Reporter(workspace, context.instance, context)


def build(
    reporter: Reporter,
    stations: Collection[str] = (),
    until: Collection[str] = (),
    jobs: int | None = None,
    refit: Workspace | None = None,
) -> dict[Part, Failure]:
    """Build, and report each station's files as they are made. It returns the parts that failed."""
    assert reporter.context is not None
    failures = building.build(
        refit or reporter.workspace,
        stations,
        until,
        jobs or cores(),
        reporter.context.run.run_id,
        cluster.on_the_cluster if os.environ.get(cluster.BROKER) else building.on_this_machine,
        (lambda *_: None) if refit else reporter.made,
    )
    for text in dict.fromkeys(failure.traceback for failure in failures.values() if failure.traceback):
        reporter.context.log.error(text)
    return failures


def report_state(reporter: Reporter) -> None:
    reporter.report_all()
    report_checks(reporter)


def finish(reporter: Reporter, failures: Mapping[Part, Failure]) -> None:
    """End a job that builds. A download that waits for its service's allowance is no failure."""
    report_state(reporter)
    failures = {part: failure for part, failure in failures.items() if not failure.waits}
    context = reporter.context
    assert context is not None
    # Dagster shows a partition as failed if a failed run had planned it, as asset jobs do unasked.
    for name, station in failures:
        planned = AssetMaterializationPlannedData(asset_key(reporter.study, name), station)
        event = dg.DagsterEvent.build_asset_materialization_planned_event(
            context.job_name, context.op_handle.name, planned
        )
        context.instance.report_dagster_event(event, context.run.run_id)
    if failures:
        raise failure_of(reporter.study, failures)


def failure_of(study: Study, failures: Mapping[Part, Failure]) -> RivertempError:
    reasons = {station or "the combined stages": failure.reason for (_, station), failure in failures.items()}
    first = f"the build of {study.name} failed for {few(sorted(reasons))}, so it is not up to date"
    lines = [f"{place}: {reason}" for place, reason in sorted(reasons.items())[:MOST_REASONS]]
    return RivertempError("\n".join([f"{first}; `rivertemp status` tells why", *lines]))


def job_of(op: dg.OpDefinition, name: str, description: str, *tags: str) -> dg.JobDefinition:
    graph = dg.GraphDefinition(name, node_defs=[op])
    return graph.to_job(description=description, tags=dict.fromkeys(tags, "true"))


def outputs_for_dependants(
    context: dg.AssetExecutionContext, versions: Mapping[dg.AssetKey, str]
) -> Iterator[dg.MaterializeResult[None]]:
    """Dagster skips a later step of the run unless its input is yielded; a reported event is not enough."""
    steps = context.job_def.graph.dependency_structure.output_to_downstream_inputs_for_node(
        context.op_execution_context.op_handle.name
    )
    awaited = {output.output_name for output in steps}
    for key, version in versions.items():
        if context.assets_def.get_output_name_for_asset_key(key) in awaited:
            yield dg.MaterializeResult(asset_key=key, data_version=dg.DataVersion(version))
