"""The names that a study's assets, checks and jobs go by in Dagster."""

import re
from collections.abc import Sequence

import dagster as dg

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.sources.asset import AssetSource
from rivertemp_pipeline.stages.kinds import Kind

UP_TO_DATE = "up_to_date"
STUDY = "study"  # the asset that stands for the study file and all its sources


def asset_key(study: Study, name: str) -> dg.AssetKey:
    """The graph labels an asset by the last part of its key, so that part says what the asset is."""
    match name.split("/"):
        case ["fits", model, scheme]:
            return dg.AssetKey([study.name, "fits", f"{model}_{scheme}_fit"])
        case ["predictions", model, scheme]:
            return dg.AssetKey([study.name, "predictions", f"{model}_{scheme}_predictions"])
        case ["windows", scheme]:
            return dg.AssetKey([study.name, "windows", f"{scheme}_windows"])
    return dg.AssetKey([study.name, *name.split("/")])


def source_key(study: Study, raw: Stage) -> dg.AssetKey:
    return dg.AssetKey([study.name, "sources", f"{raw.name.rpartition('/')[2]}_source"])


def delivery_key(study: Study, upstream: str) -> dg.AssetKey:
    return dg.AssetKey([study.name, "sources", f"{upstream.replace('/', '_')}_delivered"])


def upstream_assets(study: Study, stage: Stage | None = None) -> list[str]:
    """The keys of the user's own assets that feed the study, or this stage of it."""
    sources = (source for station in study.stations for source in station.sources)
    feeds = stage is None or (stage.kind == Kind.RAW and AssetSource in stage.uses)
    return sorted({source.key for source in sources if isinstance(source, AssetSource)}) if feeds else []


def check_names(stage: Stage) -> Sequence[str]:
    return [UP_TO_DATE, *(["schema"] if stage.table else []), *stage.checks]


def identifier(study: Study, name: str) -> str:
    """A name for a job, group or sensor, which may hold only letters, digits and underscores."""
    return re.sub(r"\W", "_", f"{study.name}_{name}")
