"""The daily forecast as an asset, with its checks, its job and its schedule."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd
from dagster._core.storage.asset_check_execution_record import COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES
from pydantic import Field

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import display, steps
from rivertemp_pipeline.defs.assets import FORECASTING
from rivertemp_pipeline.defs.checks import Finding, report_findings
from rivertemp_pipeline.defs.events import Reporter, digest
from rivertemp_pipeline.defs.explaining import explain_job, plans_job
from rivertemp_pipeline.defs.instance import DAILY_TAG
from rivertemp_pipeline.defs.jobs import parse_day
from rivertemp_pipeline.defs.keys import asset_key, delivery_key, identifier, io_manager_key
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.evaluation.chances import at_risk
from rivertemp_pipeline.forecasting import decay, week_scenarios
from rivertemp_pipeline.forecasting.chart import fan_chart
from rivertemp_pipeline.forecasting.issuing import Issue, issue_forecasts, schedule_zone
from rivertemp_pipeline.forecasting.publication import site_folder, write_site
from rivertemp_pipeline.forecasting.tables import CURRENT, FORECASTS, ISSUED, REFUSED
from rivertemp_pipeline.forecasting.webhook import alert_round
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.stages.building import note_activity
from rivertemp_pipeline.stages.workspace import twin_name

CHECKS = {
    "current": "Every station has a forecast for today, from yesterday's readings.",
    "sources": "Every station's newest records could be read, and any outlook is recent and complete.",
    "skill": "The recent forecasts have about the same skill as the model had in validation.",
    "coverage": f"The recent 90 % intervals contain at least {decay.LEAST_COVERAGE_PCT} % of readings.",
}
GLANCE = ["station", "target", "model", "status", "date", "predicted_c", "q05", "q95"]
GLANCE += ["exceedance_probability", "note"]


class Round(dg.Config):
    today: str | None = Field(
        None, description="A past day (YYYY-MM-DD) to forecast from. The result is logged, and not stored."
    )
    outlook: str | None = Field(
        None,
        description="A weather forecast file to use instead of forecast.outlook, relative to the study file.",
    )


def forecast_definitions(study: Study) -> dg.Definitions:
    if not study.models:
        return dg.Definitions()
    key = asset_key(study, "forecast")
    spec = dg.AssetSpec(
        key,
        deps=_deps(study),
        description="The forecast of the coming week at each station. To issue today's forecast, materialize "
        "only this asset. A run that includes the report, such as Materialize all, issues no forecast.",
        group_name=identifier(study, FORECASTING),
        metadata=display.schema(FORECASTS),
        skippable=True,
    ).with_io_manager_key(io_manager_key(study))

    @dg.multi_asset(
        name=identifier(study, "forecast"),
        specs=[spec],
        check_specs=[dg.AssetCheckSpec(name, asset=key, description=text) for name, text in CHECKS.items()],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def forecast(
        context: dg.AssetExecutionContext, config: Round, rivertemp_lake: LakeResource
    ) -> Iterator[Any]:
        with steps.step(context.op_execution_context, study, rivertemp_lake) as reporter:
            if not _is_asked_for(context, study):
                yield from _repeat_last(context, key)
                return
            today, run = parse_day(config.today), context.run.run_id
            outlook = config.outlook and Path(study.code_folder or "", config.outlook)
            issues = issue_forecasts(
                reporter.workspace, today=today, scheduled=True, run=run, outlook=outlook, jobs=cores()
            )
            if not _is_replay(issues):
                alert_round(reporter.workspace, [issue for issue in issues if not issue.replayed])
            else:
                context.log.info(
                    f"The forecast from {today}, which is not stored:\n{_glance(issues).to_string()}"
                )
                yield from _repeat_last(context, key)
            yield from steps.outputs_for_dependants(context, {} if _is_replay(issues) else {key: run})
            report_issues(reporter, issues)
            if folder := site_folder(reporter.workspace, issues):
                context.log.info(f"The public site: {write_site(reporter.workspace, issues, folder)}")

    job = dg.define_asset_job(
        identifier(study, "daily_forecast"),
        [forecast],
        description="Fetch and clean the new days, and issue the forecast. No model is trained.",
        tags={DAILY_TAG: "true"},
    )
    schedule = dg.ScheduleDefinition(
        name=identifier(study, "every_day"),
        job=job,
        cron_schedule=study.forecast.cron,
        execution_timezone=schedule_zone(study),
        default_status=dg.DefaultScheduleStatus["RUNNING" if study.forecast.scheduled else "STOPPED"],
    )
    return dg.Definitions(
        assets=[forecast], jobs=[job, explain_job(study), plans_job(study)], schedules=[schedule]
    )


def report_issues(reporter: Reporter, issues: Sequence[Issue]) -> None:
    """Report the records that a round brought up to date, and then its forecasts."""
    workspace, key = reporter.workspace, asset_key(reporter.study, "forecast")
    note_activity(workspace, "forecast")
    steps.report_state(reporter)
    if not issues or _is_replay(issues):
        return
    shown = {
        "dagster/row_count": sum(len(issue.rows) for issue in issues),
        "stations": len(issues),
        "refused": sum(issue.status == REFUSED for issue in issues),
        "missed days issued late": sum(issue.caught_up for issue in issues),
        "path": dg.MetadataValue.path(str(workspace.lake.root / workspace.path(ISSUED.name, suffix=""))),
        "preview": display.as_table(_glance(issues)),
    }
    chances = pd.concat(issue.chances for issue in issues)
    shown["standards at risk"] = len(at_risk(chances, workspace.study.operations.alert_probability))
    if len(chances):
        likeliest = at_risk(chances, 0).nlargest(display.MOST_LISTED, "week_probability")
        shown["standards"] = display.as_table(
            likeliest[["station", "standard", "limit_c", "week_probability"]]
        )
    if folder := workspace.study.site.folder:
        shown["site"] = dg.MetadataValue.path(str(folder))
    for name, rows in week_scenarios.preview(workspace, issues, display.PREVIEW_ROWS).items():
        shown[name] = display.as_table(rows)
    if paths := fan_chart(workspace, issues):
        shown["fan chart"] = display.plot(workspace.lake.read(paths[".png"]))
    deps = dict.fromkeys(_deps(reporter.study), "by_station")
    reporter.materialize(
        (key, None), digest([issue.rows.to_csv() + issue.chances.to_csv() for issue in issues]), deps, shown
    )

    found = [Finding(issue.station, check) for issue in issues for check in _checks(issue)]
    findings = {name: [each for each in found if each.check.name == name] for name in CHECKS}
    if len(issues) < len(workspace.stations):  # a pass at some stations says nothing of the others
        findings = {name: own for name, own in findings.items() if not all(each.check.passed for each in own)}
        for name in CHECKS.keys() - findings.keys():
            if last := _last_result(reporter.instance, dg.AssetCheckKey(key, name)):
                findings[name] = [Finding(None, Check(name, last.passed, last.description or ""))]
    report_findings(reporter, {dg.AssetCheckKey(key, name): own for name, own in findings.items()})


def _deps(study: Study) -> list[dg.AssetKey]:
    scores = ["scores", twin_name("scores")][: len(study.targets)]
    outlooks = [delivery_key(study, key) for key in study.forecast.upstream_assets]
    return [*(asset_key(study, name) for name in ("daily", *scores)), *outlooks]


def _checks(issue: Issue) -> list[Check]:
    statuses = list(issue.rows["status"].unique())
    return [Check("current", statuses == [CURRENT], "; ".join([*statuses, *issue.notes])), *issue.checks]


def _is_replay(issues: Sequence[Issue]) -> bool:
    return all(issue.replayed for issue in issues)


def _glance(issues: Sequence[Issue]) -> pd.DataFrame:
    """Each station's first and last day, of each target."""
    weeks = (rows for issue in issues[: display.MOST_LISTED] for _, rows in issue.rows.groupby("target"))
    ends = (rows.iloc[[0, -1]].drop_duplicates() for rows in weeks)
    return pd.concat(ends, ignore_index=True)[GLANCE]


def _is_asked_for(context: dg.AssetExecutionContext, study: Study) -> bool:
    """Issuing is an act of its own: bringing the whole graph up to date must not do it."""
    backfill = context.run.tags.get("dagster/backfill")
    found = context.instance.get_backfill(backfill) if backfill else None
    selected = (found and found.asset_selection) or context.job_def.asset_layer.selected_asset_keys
    return bool(context.selected_asset_keys) and asset_key(study, "report") not in selected


def _repeat_last(context: dg.AssetExecutionContext, key: dg.AssetKey) -> Iterator[Any]:
    """Leave the asset as it is. A run that says nothing of an asset or a check would hide its last result."""
    last = context.instance.get_latest_materialization_event(key)
    event = (last and last.asset_materialization) or dg.AssetMaterialization(key)
    if context.selected_asset_keys:
        note = {"note": "This run issued no forecast." + " The last forecast is shown." * bool(last)}
        context.log_event(dg.AssetMaterialization(key, metadata={**event.metadata, **note}, tags=event.tags))
    for check in context.selected_asset_check_keys:
        if result := _last_result(context.instance, check):
            yield dg.AssetCheckResult(
                passed=result.passed,
                asset_key=key,
                check_name=check.name,
                metadata=result.metadata,
                severity=result.severity,
                description=result.description,
            )


def _last_result(instance: dg.DagsterInstance, check: dg.AssetCheckKey) -> dg.AssetCheckEvaluation | None:
    done = COMPLETED_ASSET_CHECK_EXECUTION_RECORD_STATUSES
    found = instance.event_log_storage.get_asset_check_execution_history(check, limit=1, status=done)
    return found[0].evaluation if found else None
