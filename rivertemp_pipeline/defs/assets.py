"""A study's stages as Dagster assets, below its sources. `stages.graph` is the table of contents."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import display, steps
from rivertemp_pipeline.defs.checks import report_checks
from rivertemp_pipeline.defs.events import Reporter, digest
from rivertemp_pipeline.defs.keys import (
    STUDY,
    UP_TO_DATE,
    asset_key,
    check_names,
    delivery_key,
    identifier,
    io_manager_key,
    source_key,
    upstream_assets,
)
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.sources.asset import deliver
from rivertemp_pipeline.stages.kinds import Kind

# The UI lists groups by name, so they are numbered in the order of the data's flow.
SOURCES, PUBLISHING, FORECASTING = "1_sources", "6_publishing", "7_daily_forecast"
GROUPS = {
    Kind.RAW: SOURCES,
    Kind.CLEANED: "2_cleaning",
    Kind.SPLIT: "3_training",
    Kind.FIT: "3_training",
    Kind.PREDICTIONS: "4_testing",
    Kind.SCORES: "4_testing",
    Kind.TABLE: "5_results",
    Kind.FIGURE: "5_results",
    Kind.REPORT: PUBLISHING,
}
CHECKS = {
    UP_TO_DATE: "The asset is up to date at every station: no source, setting or code upstream has changed. "
    "If this check fails, materialize the asset. That also updates everything that it depends on.",
    "schema": "The table has the columns, types and keys that the data dictionary gives.",
}


def stage_assets(study: Study, stages: Sequence[Stage]) -> list[dg.AssetsDefinition]:
    """One step makes any selection of the assets, and first whatever is stale above them."""
    by_key = {asset_key(study, stage.name): stage for stage in stages}
    stations = dg.StaticPartitionsDefinition(sorted(study.by_station))
    checks = [
        dg.AssetCheckSpec(name, asset=key, description=CHECKS.get(name))
        for key, stage in by_key.items()
        for name in check_names(stage)
    ]

    @dg.multi_asset(
        name=identifier(study, "build"),
        specs=[_spec(study, stage, stations) for stage in stages],
        check_specs=checks,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def build(context: dg.AssetExecutionContext, rivertemp_lake: LakeResource) -> Iterator[Any]:
        selected = [stage for key, stage in by_key.items() if key in context.selected_asset_keys]
        chosen = context.partition_keys if any(stage.per_station for stage in selected) else []
        with steps.step(context.op_execution_context, study, rivertemp_lake) as reporter:
            parts = {s.name: [(s.name, at) for at in (chosen if s.per_station else [None])] for s in selected}
            reporter.selected = {part for own in parts.values() for part in own}
            needed = chosen if all(stage.per_station for stage in selected) else []
            # The report stands for the whole study, also for the tables that it does not show.
            until = [stage.name for stage in (stages if stages[-1] in selected else selected)]
            failures = steps.build(reporter, needed, until) if selected else {}
            reporter.report_all()
            versions, lacking = dict[dg.AssetKey, str](), []
            for name, own in parts.items():
                lacking += (stale := [part for part in own if not reporter.report(part)])
                versions |= {} if stale else {asset_key(study, name): str(reporter.report(own[0]))}
            if outputs := list(steps.outputs_for_dependants(context, versions)):
                yield from outputs  # Dagster's own events for these lack the metadata, so ours must follow
                reporter = Reporter(reporter.workspace, context.instance, reporter.context)
                reporter.report_all()
            report_checks(reporter)
            if lacking and failures:
                raise steps.failure_of(study, failures)
            if lacking:
                why = reporter.staleness.why_stale(reporter.staleness.stages[lacking[0][0]], lacking[0][1])
                raise RivertempError(f"the inputs kept changing: {why}")

    sources = [
        dg.AssetSpec(
            source_key(study, stage),
            description=f"The source of the raw files. A sensor watches it for changes. {stage.description}",
            group_name=identifier(study, SOURCES),
            partitions_def=stations,
        )
        for stage in stages
        if stage.kind == Kind.RAW
    ]
    whole = dg.AssetSpec(
        asset_key(study, STUDY),
        description="The study file and all its sources. When one changes, the report shows as unsynced.",
        group_name=identifier(study, PUBLISHING),
    )

    @dg.multi_observable_source_asset(  # type: ignore[untyped-decorator]
        name=identifier(study, "observe"), specs=[*sources, whole], can_subset=True
    )
    def observe(context: dg.AssetExecutionContext, rivertemp_lake: LakeResource) -> Iterator[Any]:
        with steps.step(context.op_execution_context, study, rivertemp_lake) as reporter:
            steps.report_state(reporter)
        yield from ()

    return [build, observe, *(_delivery(study, key) for key in upstream_assets(study))]


def _spec(study: Study, stage: Stage, stations: dg.StaticPartitionsDefinition) -> dg.AssetSpec:
    deps = [asset_key(study, name) for name in stage.deps]
    deps += [source_key(study, stage)] if stage.kind == Kind.RAW else []
    deps += [delivery_key(study, key) for key in upstream_assets(study, stage)]
    deps += [asset_key(study, STUDY)] if stage.kind == Kind.REPORT else []
    return dg.AssetSpec(
        asset_key(study, stage.name),
        deps=deps,
        description=stage.description,
        group_name=identifier(study, GROUPS[Kind(stage.kind)]),
        partitions_def=stations if stage.per_station else None,
        code_version=stage.code().logic,
        kinds={str(stage.kind)},
        metadata=display.schema(stage.table) if stage.table else {},
        skippable=True,
    ).with_io_manager_key(io_manager_key(study))


def _delivery(study: Study, upstream: str) -> dg.AssetsDefinition:
    @dg.asset(
        key=delivery_key(study, upstream),
        ins={"rows": dg.AssetIn(dg.AssetKey.from_user_string(upstream))},
        description=f"A copy of the asset {upstream}, stored in the lake as a raw file.",
        group_name=identifier(study, SOURCES),
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def delivery(rows: Any, rivertemp_lake: LakeResource) -> dg.MaterializeResult[None]:
        with display.failing_clearly(study):
            parts = rows if isinstance(rows, dict) else {None: rows}  # a partitioned asset comes by partition
            if not all(isinstance(part, pd.DataFrame) for part in parts.values()):
                raise RivertempError(f"the asset {upstream} must return a pandas data frame")
            if parts.keys() & study.by_station.keys():
                parts = {name: part.assign(station=name) for name, part in parts.items()}
            frame = pd.concat(parts[name] for name in sorted(parts, key=str))
            path = deliver(rivertemp_lake.open(), upstream, frame)
        shown: dict[str, Any] = {"path": path, "dagster/row_count": len(frame)}
        return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(digest(path)))

    return delivery
