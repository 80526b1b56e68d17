"""The names that a study's assets, checks and jobs go by in Dagster."""

import re
from collections.abc import Sequence

import dagster as dg

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.sources.asset import AssetSource
from rivertemp_pipeline.stages.graph import PHASES
from rivertemp_pipeline.stages.kinds import Kind

JOBS = ("backfill", "refit", "inbox", "publish", "audit", "daily_forecast", "explain", "plans", *PHASES)
UP_TO_DATE = "up_to_date"
STUDY = "study"  # the asset that stands for the study file and all its sources


def asset_key(study: Study, name: str) -> dg.AssetKey:
    """The graph labels an asset by the last part of its key, so that part says what the asset is."""
    folder, *rest = name.split("/")
    kind, _, target = folder.partition("_")  # as in fits_max
    if label := {"fits": "fit", "predictions": "predictions", "windows": "windows"}.get(kind):
        rest = ["_".join(filter(None, [*rest, target, label]))]
    return dg.AssetKey([study.name, folder, *rest])


def source_key(study: Study, raw: Stage) -> dg.AssetKey:
    return dg.AssetKey([study.name, "sources", f"{raw.name.rpartition('/')[2]}_source"])


def delivery_key(study: Study, upstream: str) -> dg.AssetKey:
    return dg.AssetKey([study.name, "sources", f"{upstream.replace('/', '_')}_delivered"])


def upstream_assets(study: Study, stage: Stage | None = None) -> list[str]:
    """The keys of the user's own assets that feed the study, or this stage of it."""
    sources = (source for station in study.stations for source in station.sources)
    feeds = stage is None or (stage.kind == Kind.RAW and AssetSource in stage.uses)
    keys = {source.key for source in sources if isinstance(source, AssetSource)} if feeds else set()
    return sorted({*keys, *(study.forecast.upstream_assets if stage is None else ())})


def check_names(stage: Stage) -> Sequence[str]:
    return [UP_TO_DATE, *(["schema"] if stage.table else []), *stage.checks]


def identifier(study: Study, name: str) -> str:
    """A name for a job, group or sensor, which may hold only letters, digits and underscores."""
    return re.sub(r"\W", "_", f"{study.name}_{name}")


def io_manager_key(study: Study) -> str:
    """A resource's key must not start with a digit, as a study's name may."""
    return f"rivertemp_{identifier(study, 'io_manager')}"


def is_ours(study: Study, run: dg.DagsterRun) -> bool:
    assets = {key.path[0] for key in run.asset_selection or ()}
    return study.name in assets or run.job_name in [identifier(study, job) for job in JOBS]
