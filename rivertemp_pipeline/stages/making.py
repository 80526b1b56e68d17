"""Make a stage's stale files, and record what made them."""

import io
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import pandas as pd
from threadpoolctl import threadpool_limits

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Provenance, Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.stages.stage import Stage, StudyStage, Target
from rivertemp_pipeline.stages.survey import Survey
from rivertemp_pipeline.stages.workers import Workers

log = logging.getLogger("rivertemp")


@dataclass(frozen=True)
class Outcome:
    records: Sequence[Record]  # of all the stage's files
    made: Sequence[Record]  # of those that were stale


def materialize(
    survey: Survey, stage: Stage, station: str | None, run: str | None = None, workers: int = 1
) -> Outcome:
    """Bring one stage up to date for one station. It refuses to build on stale files."""
    if station is not None:
        # Judging a pooled fit means surveying every station, for every station. The tables do that once.
        survey.verdicts.update({(s.name, None): None for s in survey.stages.values() if _pools(s)})
    if reason := survey.why_waiting(stage, station):
        raise RivertempError(f"{stage.name} cannot be made yet: {reason}")
    targets = survey.targets(stage, station)
    start = Provenance(stage.name, station, run=run)
    jobs = [
        partial(_make, survey.lake, target, stage.table, replace(start, inputs=survey.input_hashes(target)))
        for target in targets
        if survey.why_target_stale(target, refresh=True)
    ]
    made = []
    with Workers(workers if stage.trains else 1) as pool:
        for record in pool.run(jobs):
            made.append(record)
            if record.facts.get("trained"):
                log.info(f"{station or 'pooled'}: {stage.name}, {len(made)} of {len(jobs)}")
    survey.verdicts[stage.name, station] = None
    return Outcome([survey.lake.require(target.path) for target in targets], made)


def materialize_all(survey: Survey, stages: Sequence[Stage], workers: int = 1) -> None:
    """Bring stages up to date in this process, without Dagster, and stop at the first failure."""
    for stage in stages:
        for station in survey.partitions(stage):
            materialize(survey, stage, station, workers=workers)


def _pools(stage: Stage) -> bool:
    return isinstance(stage, StudyStage) and not stage.needs_every_station


def _make(lake: Lake, target: Target, table: Table | None, start: Provenance) -> Record:
    _use_one_thread()
    with lake.in_use():
        product = target.make()
        content, facts = product.content, dict(product.facts)
        if isinstance(content, pd.DataFrame):
            assert table is not None, f"{start.stage} makes a frame and declares no table"
            frame, buffer = table.conform(content), io.BytesIO()
            frame.to_parquet(buffer, index=False, compression="zstd")
            content, facts = buffer.getvalue(), {**facts, "rows": len(frame), "columns": list(frame.columns)}
        if changed := [path for path, digest in start.inputs.items() if lake.require(path).sha256 != digest]:
            raise RivertempError(f"{changed[0]} changed while {target.path} was being made; build again")
        provenance = replace(
            start,
            settings=target.settings,
            code=target.code_version,
            raw={path: lake.require(path).sha256 for path in product.raw},
            facts=facts,
            checks=product.checks,
        )
        return lake.write(target.path, content, provenance)


@cache
def _use_one_thread() -> None:
    """Workers take a core each, and a sum split over threads would round differently with each count."""
    threadpool_limits(1)
    # These reach the libraries that are yet to load.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
