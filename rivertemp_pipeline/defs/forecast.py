"""The daily forecast as an asset, with its checks, its job and its schedule."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import dagster as dg

from rivertemp_pipeline.defs import display
from rivertemp_pipeline.defs.assets import asset_key, identifier
from rivertemp_pipeline.defs.instance import DAILY_TAG
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting import decay
from rivertemp_pipeline.forecasting.chart import fan_chart
from rivertemp_pipeline.forecasting.issuing import Issue, issue_forecasts, schedule_zone
from rivertemp_pipeline.forecasting.tables import CURRENT, ISSUED, REFUSED
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.operating.webhook import alert_round
from rivertemp_pipeline.stages.workspace import Workspace

CHECKS = {
    "current": "Every station has a forecast for today, from yesterday's readings.",
    "skill": "The recent forecasts are about as skilful as the model was on validation.",
    "coverage": f"The recent 90 % intervals held at least {decay.LEAST_COVERAGE_PCT} % of the observations.",
}
MOST_SHOWN = 20


class Round(dg.Config):
    today: str | None = None  # YYYY-MM-DD; by default, each station's own


def forecast_definitions(workspace: Workspace) -> dg.Definitions:
    study, key = workspace.study, asset_key(workspace, "forecast")
    if not study.models:
        return dg.Definitions()
    spec = dg.AssetSpec(
        key,
        deps=[asset_key(workspace, name) for name in ("daily", "scores")],
        description="Each station's coming week, from the newest readings and the stored fits. It refreshes "
        "the sources first and makes up for missed days. Every forecast is kept, and scored later.",
        group_name=identifier(workspace, "forecast"),
        metadata=display.schema(ISSUED),
    )

    # The asset updates the records itself: as steps before it, a failed source would leave no stated reason.
    @dg.multi_asset(
        name=identifier(workspace, "forecast"),
        specs=[spec],
        check_specs=[dg.AssetCheckSpec(name, asset=key, description=text) for name, text in CHECKS.items()],
    )
    def forecast(context: dg.AssetExecutionContext, config: Round) -> Iterator[dg.MaterializeResult[None]]:
        today = date.fromisoformat(config.today) if config.today else None
        try:
            issues = issue_forecasts(workspace, today=today, scheduled=True, run=context.run.run_id)
        except RivertempError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        alert_round(workspace, [issue.rows for issue in issues])
        yield dg.MaterializeResult(
            asset_key=key,
            metadata=_metadata(workspace, issues),
            check_results=[_check(name, issues) for name in CHECKS],
        )

    job = dg.define_asset_job(
        identifier(workspace, "daily_forecast"),
        [forecast],
        description="Refresh the sources, clean the new days and issue the forecast. It retrains nothing.",
        tags={DAILY_TAG: "true"},
    )
    schedule = dg.ScheduleDefinition(
        name=identifier(workspace, "every_day"),
        job=job,
        cron_schedule=study.forecast.cron,
        execution_timezone=schedule_zone(study),
        default_status=dg.DefaultScheduleStatus["RUNNING" if study.forecast.scheduled else "STOPPED"],
    )
    return dg.Definitions(assets=[forecast], jobs=[job], schedules=[schedule])


def _metadata(workspace: Workspace, issues: Sequence[Issue]) -> dict[str, Any]:
    metadata = {
        "dagster/row_count": sum(len(issue.rows) for issue in issues),
        "refused": sum(issue.status == REFUSED for issue in issues),
        "missed days made up": sum(issue.caught_up for issue in issues),
        "path": dg.MetadataValue.path(str(workspace.lake.root / workspace.path(ISSUED.name, suffix=""))),
        "preview": display.preview(issues[0].rows),
    }
    if paths := fan_chart(workspace, issues):
        metadata["fan chart"] = display.plot(workspace.lake.read(paths[".png"]))
    return metadata


def _check(name: str, issues: Sequence[Issue]) -> dg.AssetCheckResult:
    found = [
        (issue.station, check)
        for issue in issues
        for check in (
            Check("current", issue.status == CURRENT, "; ".join([issue.status, *issue.notes])),
            *issue.checks,
        )
        if check.name == name
    ]
    failed = [(station, check) for station, check in found if not check.passed]
    return dg.AssetCheckResult(
        check_name=name,
        passed=not failed,
        severity=dg.AssetCheckSeverity.WARN,
        description="\n".join(
            f"{station}: {check.message}" for station, check in (failed or found)[:MOST_SHOWN]
        ),
        metadata={"stations failing": len(failed)},
    )
