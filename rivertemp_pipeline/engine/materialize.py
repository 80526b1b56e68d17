"""Make a stage's stale files, and record what made them."""

import logging
import math
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial

import pandas as pd
from threadpoolctl import threadpool_limits

from rivertemp_pipeline.engine.failures import noting_failure
from rivertemp_pipeline.engine.stage import Stage, Target
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.engine.workers import Workers, cores
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.parquet import to_parquet
from rivertemp_pipeline.lake.record import Provenance, Record
from rivertemp_pipeline.lake.store import Lake, remembering

DOWNLOADS_AT_ONCE = 4
PROGRESS_EVERY_S = 10


class RateLimitFilter(logging.Filter):
    """A line for every fit would scroll the warnings away."""

    due = -math.inf

    def filter(self, record: logging.LogRecord) -> bool:
        if shown := record.created >= self.due:
            self.due = record.created + PROGRESS_EVERY_S
        return shown


progress = logging.getLogger("rivertemp.progress")
progress.addFilter(RateLimitFilter())


class NotReadyError(RivertempError):
    """Something upstream is stale."""


@dataclass(frozen=True)
class Outcome:
    records: Sequence[Record]  # of all the stage's files
    made: Sequence[Record]  # of those that were stale


def materialize(
    staleness: StalenessCheck, stage: Stage, station: str | None, run: str | None = None, workers: int = 1
) -> Outcome:
    """Bring one stage up to date for one station. It refuses to build on stale files."""
    if station is not None:
        # Judging a pooled fit means judging every station, for every station. The tables do that once.
        staleness.reasons.update(
            {(s.name, None): None for s in staleness.stages.values() if s.scope == "pool"}
        )
    if reason := staleness.why_waiting(stage, station):
        raise NotReadyError(f"{stage.name} cannot be made yet: {reason}")
    project, made = staleness.project, []
    # A run that finds another at the same work waits, and then finds it done.
    turn = staleness.lake.lock(project.path(stage.name, station or "_combined", suffix=""))
    with turn, noting_failure(project, stage.name, station):
        targets = staleness.targets(stage, station)
        jobs = stale_files(staleness, stage, station, targets, run)
        if any(target.batched for target in targets if target.path in jobs) and stage.can_batch():
            batched = [replace(target, make=target.batched or target.make) for target in targets]
            jobs, workers = stale_files(staleness, stage, station, batched, run), 1
        with Workers(workers if stage.trains else 1) as pool:
            for record in pool.run(list(jobs.values())):
                made.append(record)
                if record.facts.get("trained"):
                    progress.info(f"{station or 'pooled'}: {stage.name}, {len(made)} of {len(jobs)}")
        records = [staleness.lake.require(target.path) for target in targets]
    staleness.reasons[stage.name, station] = None
    staleness.seen.update({record.path: record for record in records})
    return Outcome(records, made)


def stale_files(
    staleness: StalenessCheck, stage: Stage, station: str | None, targets: Sequence[Target], run: str | None
) -> dict[str, Callable[[], Record]]:
    """By path, a self-contained job that makes each of the targets that is stale."""
    jobs: dict[str, Callable[[], Record]] = {}
    with remembering({}):
        for target in targets:
            if staleness.why_target_stale(stage, target, refresh=True):
                inputs, (code, source) = staleness.input_hashes(target), stage.code(target)
                start = Provenance(stage.name, station, inputs, code=code, source=source, run=run)
                jobs[target.path] = partial(_make, staleness.lake, stage, target, start)
    return jobs


def materialize_all(staleness: StalenessCheck, stages: Sequence[Stage], workers: int = 1) -> None:
    """Bring stages up to date in this process, without Dagster, and stop at the first failure."""
    for stage in stages:
        for station in staleness.partitions(stage):
            materialize(staleness, stage, station, workers=workers)


def _slot(lake: Lake, target: Target, trains: bool) -> AbstractContextManager[None]:
    """The cap on all runs together: a build starts its own, which Dagster's queue cannot hold back."""
    if trains:
        return lake.slot("fits", cores())
    return nullcontext() if target.refresh_after is None else lake.slot("downloads", DOWNLOADS_AT_ONCE)


def _make(lake: Lake, stage: Stage, target: Target, start: Provenance) -> Record:
    _use_one_thread()
    with _slot(lake, target, stage.trains), lake.in_use():
        product = target.make()
        if lost := lake.lost(product.raw):
            raise lake.damaged(lost[0])
        content, facts = product.content, dict(product.facts)
        if isinstance(content, pd.DataFrame):
            assert stage.table is not None, f"{start.stage} makes a frame and declares no table"
            frame = stage.table.conform(content)
            content = to_parquet(frame, stage.table)
            facts |= {"rows": len(frame), "columns": list(frame.columns)}
        if changed := [path for path, digest in start.inputs.items() if lake.require(path).sha256 != digest]:
            raise NotReadyError(f"{changed[0]} changed while {target.path} was being made; build again")
        provenance = replace(
            start,
            settings=target.settings,
            raw={path: lake.require(path).sha256 for path in product.raw},
            facts=facts,
            checks=product.checks,
        )
        return lake.write(target.path, content, provenance, sync=not target.inputs)


@cache
def _use_one_thread() -> None:
    """Workers take a core each, and a sum split over threads would round differently with each count."""
    threadpool_limits(1)
    # These reach the libraries that are yet to load.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
