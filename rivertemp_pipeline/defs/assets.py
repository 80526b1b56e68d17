"""One Dagster asset for each stage of a study. `stages.graph` is the table of contents."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

import dagster as dg

from rivertemp_pipeline.defs import display
from rivertemp_pipeline.defs.instance import UNFINISHED
from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, StaleReasons
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.errors import CheckError, RivertempError
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS, explain
from rivertemp_pipeline.stages.operational import Refitted
from rivertemp_pipeline.stages.workspace import Workspace

WORKERS_TAG = "rivertemp/workers"

# Checks on partitioned assets are a preview in Dagster 1.13, which the lock holds us to.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)


def asset_key(workspace: Workspace, stage: str) -> dg.AssetKey:
    stage = f"operational/{stage}" if isinstance(workspace, Refitted) and workspace.moves(stage) else stage
    return dg.AssetKey([workspace.study.name, *stage.split("/")])


def identifier(workspace: Workspace, name: str) -> str:
    """A name for a job, group or sensor, which may hold only letters, digits and underscores."""
    return re.sub(r"\W", "_", f"{workspace.study.name}_{name}")


def _workers(context: dg.AssetExecutionContext) -> int:
    """A build divides the cores among its runs. Other runs share them with those that are left now.

    A backfill's last station, or one that is materialized alone, would otherwise leave cores idle.
    """
    if WORKERS_TAG in context.run.tags:
        return int(context.run.tags[WORKERS_TAG])
    if not context.has_partition_key:
        return cores()
    left = context.instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *UNFINISHED]))
    return math.ceil(cores() / max(left, 1))


def assets(
    workspace: Workspace, graph: Sequence[Stage], verdicts: StaleReasons | None = None
) -> list[dg.AssetsDefinition]:
    """`verdicts` are taken on trust, where this machine lacks the files to judge by."""
    stations = dg.StaticPartitionsDefinition(sorted(workspace.study.by_station))

    @lru_cache(maxsize=1)
    def survey_of(run: str) -> StalenessCheck:
        return StalenessCheck(workspace, graph, reasons=verdicts)

    def asset(stage: Stage) -> dg.AssetsDefinition:
        key = asset_key(workspace, stage.name)
        partitions = stations if stage.per_station else None
        checks = [*(["schema"] if stage.table else []), *stage.checks]
        spec = dg.AssetSpec(
            key,
            deps=[asset_key(workspace, name) for name in stage.deps],
            description=stage.description,
            group_name=identifier(workspace, stage.name.split("/")[0]),
            partitions_def=partitions,
            metadata=display.schema(stage.table) if stage.table else {},
        )

        @dg.multi_asset(
            name=identifier(workspace, stage.name),
            specs=[spec],
            check_specs=[dg.AssetCheckSpec(name, asset=key, partitions_def=partitions) for name in checks],
        )
        def body(
            context: dg.AssetExecutionContext,
        ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
            station, run = context.partition_key if partitions else None, context.run
            workers = _workers(context) if stage.trains else 1
            if run.is_finished:  # a cluster's queue outlives a build that was stopped
                raise dg.Failure("the run has ended", allow_retries=False)
            try:
                outcome = materialize(survey_of(run.run_id), stage, station, run.run_id, workers)
            except RivertempError as error:
                if isinstance(error, CheckError) and error.check in checks:
                    yield dg.AssetCheckResult(passed=False, check_name=error.check, description=str(error))
                raise dg.Failure(str(error), allow_retries=False) from None
            except STORAGE_FAULTS as error:
                raise dg.Failure(explain(error)) from error
            yield display.result(workspace.lake, key, outcome, checks)

        return body

    return [asset(stage) for stage in graph]
