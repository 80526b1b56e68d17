"""The jobs that ask of the forecast why it said what it said, and what a release would do."""

import dagster as dg
from pydantic import Field

from rivertemp_pipeline.config.forecast import as_plans
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import display, steps
from rivertemp_pipeline.defs.jobs import parse_day
from rivertemp_pipeline.defs.keys import asset_key, identifier
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.explaining import explain
from rivertemp_pipeline.forecasting.plans import RISK, compare, plans_by_station, side_by_side


class ExplainConfig(dg.Config):
    station: str = Field(description="The station's id.")
    today: str | None = Field(
        None, description="The day on which the forecast was issued (YYYY-MM-DD). By default, the newest."
    )
    edition: int | None = Field(
        None, description="Which of that day's forecasts. By default, the one in force."
    )
    target: str | None = Field(
        None, description="The forecast variable. By default, the study's first target."
    )


class PlansConfig(dg.Config):
    plans: dict[str, str] = Field(
        {},
        description='For each name, a discharge in m³/s such as "5", or a file. By default, forecast.plans.',
    )
    stations: list[str] = Field([], description="Where `plans` applies. Required if the study has several.")
    today: str | None = Field(
        None, description="A past day (YYYY-MM-DD) to forecast from. By default, today."
    )


def explain_job(study: Study) -> dg.JobDefinition:
    @dg.op(name=identifier(study, "explain_forecast"), out=dg.Out(dg.Nothing))
    def explain_forecast(
        context: dg.OpExecutionContext, config: ExplainConfig, rivertemp_lake: LakeResource
    ) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            found = explain(
                reporter.workspace, config.station, parse_day(config.today), config.edition, config.target
            )
            shown = {"explanation": display.verbatim(str(found))}
            context.log_event(dg.AssetObservation(asset_key(study, "forecast"), metadata=shown))
            context.log.info(str(found))
            if found.reproduced is False:
                raise RivertempError(found.findings[0])

    about = "Explain an issued forecast: compute it again, and show its inputs, model and raw files."
    return steps.job_of(explain_forecast, identifier(study, "explain"), about)


def plans_job(study: Study) -> dg.JobDefinition:
    @dg.op(name=identifier(study, "compare_plans"), out=dg.Out(dg.Nothing))
    def compare_plans(
        context: dg.OpExecutionContext, config: PlansConfig, rivertemp_lake: LakeResource
    ) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            plans = plans_by_station(study, as_plans(config.plans, study.code_folder), config.stations)
            rows = compare(reporter.workspace, plans, parse_day(config.today), run=context.run.run_id).rows
            steps.report_state(reporter)
            notes = rows[["station", "target", "plan", *RISK, "model", "note"]].drop_duplicates()
            shown = {"plans": display.as_table(side_by_side(rows)), "notes": display.as_table(notes)}
            context.log_event(dg.AssetObservation(asset_key(study, "forecast"), metadata=shown))
            context.log.info(rows.drop(columns="note").to_string(index=False))

    about = "Compare the coming week under several plans for a dam's discharge. No forecast is issued."
    return steps.job_of(compare_plans, identifier(study, "plans"), about)
