"""A day's round at a station: bring its records up to date, forecast, keep the forecast, and score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issued_store import editions, keep
from rivertemp_pipeline.forecasting.scoring import rescore
from rivertemp_pipeline.forecasting.week import Request, forecast_week
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace


@dataclass(frozen=True)
class Issue:
    station: str
    rows: pd.DataFrame  # today's, as kept
    notes: Sequence[str]
    checks: Sequence[Check]  # on the decay of the earlier forecasts
    caught_up: int  # missed days that now have a forecast or a reason

    @property
    def status(self) -> str:
        return str(self.rows["status"].iloc[0])


def schedule_zone(study: Study) -> str:
    return study.forecast.timezone or next(filter(None, (s.timezone for s in study.stations)), "UTC")


def local_today(study: Study, station: str) -> date:
    return datetime.now(ZoneInfo(study.by_station[station].timezone or schedule_zone(study))).date()


def issue_forecasts(
    workspace: Workspace,
    stations: Sequence[str] = (),
    today: date | None = None,
    model: str | None = None,
    scheduled: bool = False,
    run: str | None = None,
) -> list[Issue]:
    """Forecast some stations, or all. One that cannot be forecast gets a refusal, and the rest go on.

    A `scheduled` round speaks for today alone, so it refuses old readings; and it makes up for missed days.
    """
    study, issues = workspace.study, []
    clocks = {name: local_today(study, name) for name in sorted(set(stations) or study.by_station)}
    if today and today > min(clocks.values()):
        raise RivertempError(
            f"{today} has not begun at every station; give {min(clocks.values())} or earlier"
        )
    staleness = StalenessCheck(workspace, graph.needed_for(graph.stages(workspace.study), ["daily"]))
    for station, now in clocks.items():
        day = pd.Timestamp(today or now)
        request = Request(station, day, day.date() < now, model or study.forecast.model, not scheduled)
        warnings = _update_records(staleness, station, run)
        missed = _missed_days(workspace, station, day) if scheduled else []
        with workspace.lake.in_use():
            for earlier in (replace(request, today=day, replayed=True) for day in missed):
                keep(workspace, earlier, forecast_week(workspace, earlier), run)
            week = forecast_week(workspace, request)
            week = replace(week, notes=[*week.notes, *warnings])
            rows = keep(workspace, request, week, run)
        try:
            checks = rescore(workspace, station, run)
        except RivertempError as error:
            checks = [Check("skill", False, f"the forecasts cannot be scored: {error}")]
        issues.append(Issue(station, rows, week.notes, checks, len(missed)))
    return issues


def _update_records(staleness: StalenessCheck, station: str, run: str | None) -> list[str]:
    """Raw files, readings and days. After a failure, the last daily table serves until too old."""
    try:
        records = [
            r
            for stage in staleness.stages.values()
            for r in materialize(staleness, stage, station, run).records
        ]
    except RivertempError as error:
        return [f"the records could not be brought up to date: {error}"]
    checks = (check for record in records for check in record.checks)
    return [check.message for check in checks if check.name == "collected" and not check.passed]


def _missed_days(workspace: Workspace, station: str, today: pd.Timestamp) -> list[pd.Timestamp]:
    """The days since the first scheduled round that have neither a forecast nor a refusal."""
    pin = workspace.path("pins/schedule", station, suffix=".json")
    workspace.lake.pin(pin, f"{today:%Y-%m-%d}")
    kept = editions(workspace, station)
    days = pd.date_range(workspace.lake.pinned(pin), today)[:-1]
    return [day for day in days if f"{day:%Y-%m-%d}" not in kept]
