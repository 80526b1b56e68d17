"""The jobs that build and refit a study, and their schedules."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import dagster as dg
from pydantic import Field

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import steps
from rivertemp_pipeline.defs.assets import FORECASTING
from rivertemp_pipeline.defs.instance import TRAINING_TAG, is_under_way
from rivertemp_pipeline.defs.keys import asset_key, identifier
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import schedule_zone
from rivertemp_pipeline.stages import graph, operational
from rivertemp_pipeline.stages.building import waiting_downloads

NIGHTLY, MONTHLY = "0 2 * * *", "0 3 1 * *"
JOBS = "The number of worker processes. By default, one for each core."


class BuildConfig(dg.Config):
    stations: list[str] = Field([], description="The ids of the stations to build. By default, all.")
    until: list[str] = Field(
        [], description="Build only these stages, such as daily, and what they depend on."
    )
    jobs: int | None = Field(None, description=JOBS)


class RefitConfig(dg.Config):
    origin: str | None = Field(
        None, description="Train on the days before this date (YYYY-MM-DD). By default, today."
    )
    jobs: int | None = Field(None, description=JOBS)


def backfill_job(study: Study) -> dg.JobDefinition:
    @dg.op(name=identifier(study, "backfill_stations"), out=dg.Out(dg.Nothing))
    def backfill(context: dg.OpExecutionContext, config: BuildConfig, rivertemp_lake: LakeResource) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            failures = steps.build(reporter, study.known(config.stations), config.until, config.jobs)
            steps.finish(reporter, failures)

    return steps.job_of(
        backfill,
        identifier(study, "backfill"),
        "Build everything that is missing or out of date.",
        TRAINING_TAG,
    )


def refit_job(study: Study) -> dg.JobDefinition:
    @dg.op(name=identifier(study, "refit_stations"), out=dg.Out(dg.Nothing))
    def refit(context: dg.OpExecutionContext, config: RefitConfig, rivertemp_lake: LakeResource) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            today = datetime.now(ZoneInfo(schedule_zone(study))).date()
            origin = parse_day(config.origin) or today
            if origin > today:
                raise RivertempError(f"a refit's origin cannot be after today, {today}")
            refitted = operational.Refitted.of(reporter.workspace, origin)
            operational.announce(refitted)
            until = operational.last_stages(refitted)
            failures = steps.build(reporter, until=until, jobs=config.jobs, refit=refitted)
            steps.report_state(reporter)
            paths = {name: refitted.path(operational.LAST_STAGE, name) for name in refitted.stations}
            if done := {name: r.sha256 for name, path in paths.items() if (r := refitted.lake.record(path))}:
                shown = {"origin": str(origin), "stations": len(done), "SHA-256 of the scores": done}
                reporter.materialize((asset_key(study, "refit"), None), str(origin), {}, shown)
            if not all(failure.waits for failure in failures.values()):
                raise steps.failure_of(study, failures)

    about = "Train the models again with the newest days, for the daily forecast. Test scores do not change."
    return steps.job_of(refit, identifier(study, "refit"), about, TRAINING_TAG)


def parse_day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise RivertempError(f"'{text}' is not a date; write it as YYYY-MM-DD") from None


def build_definitions(study: Study, stages: Sequence[Stage]) -> dg.Definitions:
    phases = [
        dg.define_asset_job(
            identifier(study, phase),
            dg.AssetSelection.assets(*(asset_key(study, stage.name) for stage in members)),
            description=f"{graph.PHASES[phase]} Upstream assets are updated first, if needed.",
        )
        for phase, members in graph.phases(stages).items()
    ]
    backfill = backfill_job(study)
    own = dg.Definitions(
        jobs=phases,
        schedules=[_schedule(study, backfill, study.operations.backfill, NIGHTLY)],
        sensors=[_download_sensor(study, backfill)] if _downloads(study) else [],
    )
    if not study.models:
        return own
    refit = dg.AssetSpec(
        asset_key(study, "refit"),
        deps=[asset_key(study, "daily")],
        description="The models, trained again with the newest days for the daily forecast. "
        f"To update them, launch the job {identifier(study, 'refit')}.",
        group_name=identifier(study, FORECASTING),
    )
    monthly = _schedule(study, refit_job(study), study.operations.refit, MONTHLY)
    return dg.Definitions.merge(own, dg.Definitions(assets=[refit], schedules=[monthly]))


def _downloads(study: Study) -> bool:
    return any(source.refresh_after is not None for station in study.stations for source in station.sources)


def _download_sensor(study: Study, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=identifier(study, "download_sensor"), job=job, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def sensor(context: dg.SensorEvaluationContext, rivertemp_lake: LakeResource) -> dg.SensorResult:
        """Continues a download that stopped at the data service's rate limit, once it is allowed again."""
        waiting = waiting_downloads(rivertemp_lake.workspace(study))
        due = [queue for queue in waiting if queue.retry_at <= datetime.now(UTC)]
        if due and not is_under_way(context.instance, job.name):
            return dg.SensorResult([dg.RunRequest(" ".join(queue.retry_at.isoformat() for queue in due))])
        return dg.SensorResult(skip_reason=". ".join(map(str, waiting)) or "No download is waiting.")

    return sensor


def _schedule(study: Study, job: dg.JobDefinition, cron: str | None, default: str) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        description=job.description,
        cron_schedule=cron or default,
        execution_timezone=schedule_zone(study),
        should_execute=lambda context: not is_under_way(context.instance, job.name),
        # Opening the UI must not start downloads or hours of training unasked.
        default_status=dg.DefaultScheduleStatus["RUNNING" if cron else "STOPPED"],
    )
