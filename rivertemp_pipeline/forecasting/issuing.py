"""A day's round at a station: bring its records up to date, forecast, keep the forecast, and score."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

from rivertemp_pipeline.config.forecast import as_outlook
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.code_versions import refuse_edited_code
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issued_store import chance_rows, editions, issued_rows, keep
from rivertemp_pipeline.forecasting.own_outlook import OwnOutlooks
from rivertemp_pipeline.forecasting.scoring import TABLES, rescore
from rivertemp_pipeline.forecasting.tables import CHANCES, REFUSED
from rivertemp_pipeline.forecasting.targets import TargetWeek, forecast_targets
from rivertemp_pipeline.forecasting.week import Request, forecast_week, refusal
from rivertemp_pipeline.lake.record import Check, to_json
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace

SOURCES = "sources"  # the check that fails when a station's newest records could not all be taken in
STATIONS_PER_WORKER = 16  # with fewer, starting a worker costs more than it saves
MOST_WORKERS = 4  # each takes memory, and beyond these the wait is for Dagster and the site

Updates = dict[str, tuple[list[str], bool]]  # see `_update_station`


@dataclass(frozen=True)
class Issue:
    station: str
    rows: pd.DataFrame  # today's as kept, target by target; a replay's are not kept, and have no edition
    notes: Sequence[str]
    checks: Sequence[Check]  # `sources`, and but for a replay those on the decay of the earlier forecasts
    caught_up: int = 0  # missed days that now have a forecast or a reason
    wrote: bool = True  # False only if the station's files in the lake are known to be as they were
    chances: pd.DataFrame = field(default_factory=CHANCES.empty)  # of breaking the standards
    warnings: Sequence[str] = ()  # those of `notes` that tell of a missing, stale or short outlook

    @property
    def replayed(self) -> bool:
        return bool(self.rows["replayed"].iloc[0])

    @property
    def status(self) -> str:
        """That of the first target that has a forecast."""
        return next((str(status) for status in self.rows["status"] if status != REFUSED), REFUSED)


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
    outlook: str | Path | None = None,
    jobs: int = 1,
) -> list[Issue]:
    """Forecast some stations, or all. One that cannot be forecast gets a refusal, and the rest go on.

    A `today` that is over is replayed, which adds nothing to the issued forecasts. A `scheduled` round
    speaks for today alone, so it refuses old readings; and it makes up for missed days. An `outlook` is
    a file that takes the place of the study's. Many stations are shared among up to `jobs` processes.
    """
    issues = run_round(workspace, stations, today, model, scheduled, run, outlook, jobs)
    if run is None and any(issue.wrote for issue in issues):  # a Dagster run reports its own writes
        from rivertemp_pipeline.defs.running import report_round

        report_round(workspace, issues)
    return issues


def run_round(
    workspace: Workspace,
    stations: Sequence[str] = (),
    today: date | None = None,
    model: str | None = None,
    scheduled: bool = False,
    run: str | None = None,
    outlook: str | Path | None = None,
    jobs: int = 1,
) -> list[Issue]:
    """Do the work of `issue_forecasts`, without telling Dagster."""
    study = workspace.study
    requests = requests_for(study, stations, today, model, scheduled)
    settings = as_outlook(outlook, study.forecast.outlook) if outlook else study.forecast.outlook
    outlooks = OwnOutlooks(workspace, settings, not all(request.replayed for request in requests), run)
    if outlook:
        outlooks.require([request.station for request in requests])
    count = round_workers(len(requests), jobs)
    # One share for each worker, since each share reads the outlook's files and the study.
    shares = [requests[first::count] for first in range(count)]
    with Workers(count) as workers:
        updated = workers.run([partial(update_records, workspace, share, run) for share in shares])
        updates = {station: update for share in updated for station, update in share.items()}
        issued = workers.run([partial(_issue_each, outlooks, share, updates, run) for share in shares])
        return sorted(chain.from_iterable(issued), key=lambda issue: issue.station)


def round_workers(stations: int, jobs: int) -> int:
    return max(min(jobs, MOST_WORKERS, stations // STATIONS_PER_WORKER), 1)


def _issue_each(
    outlooks: OwnOutlooks, requests: Sequence[Request], updates: Updates, run: str | None
) -> list[Issue]:
    study, issues = outlooks.workspace.study, []
    for request in requests:
        station = request.station
        warnings, updated = updates[station]
        try:
            issue = (_replay if request.replayed else _issue)(outlooks, request, warnings, run)
        except Exception as error:
            week = refusal(f"the forecast could not be kept: {Failure.of(error).reason}").noting(warnings)
            issue = Issue(station, issued_rows(study, request, week), week.notes, [])
        warnings, updated = [*warnings, *issue.warnings], updated or station in outlooks.written
        sources = Check(SOURCES, not warnings, "; ".join(warnings) or "the records are up to date")
        issues.append(replace(issue, checks=[sources, *issue.checks], wrote=updated or issue.wrote))
    return issues


def requests_for(
    study: Study, stations: Sequence[str], today: date | None, model: str | None, scheduled: bool
) -> list[Request]:
    """One for each of `stations`, or for all. Without `today`, each station goes by its own clock."""
    clocks = {name: local_today(study, name) for name in sorted(set(stations) or study.by_station)}
    if today and today > min(clocks.values()):
        raise RivertempError(
            f"{today} has not begun at every station; give {min(clocks.values())} or earlier"
        )
    return [
        Request(station, pd.Timestamp(today or now), (today or now) < now, model, not scheduled)
        for station, now in clocks.items()
    ]


def update_records(workspace: Workspace, requests: Sequence[Request], run: str | None) -> Updates:
    """`_update_station` by station. All come before any forecast, since a model may read the neighbours."""
    refuse_edited_code()
    staleness = StalenessCheck(workspace, graph.needed_for(graph.stages(workspace.study), ["daily"]))
    return {request.station: _update_station(staleness, request.station, run) for request in requests}


def _replay(outlooks: OwnOutlooks, request: Request, warnings: Sequence[str], _: str | None) -> Issue:
    weeks = _weeks(outlooks, request, warnings)
    rows = [issued_rows(each.workspace.study, request, each.week) for each in weeks]
    return replace(_as_issue(request.station, weeks, rows), wrote=False)


def _weeks(outlooks: OwnOutlooks, request: Request, warnings: Sequence[str] = ()) -> list[TargetWeek]:
    weeks = forecast_targets(outlooks.workspace, request, partial(forecast_week, outlooks=outlooks))
    return [replace(each, week=each.week.noting(warnings)) for each in weeks]


def _kept(request: Request, weeks: Sequence[TargetWeek], run: str | None) -> list[pd.DataFrame]:
    return [keep(each.workspace, request, each.week, run, each.chances) for each in weeks]


def _as_issue(station: str, weeks: Sequence[TargetWeek], rows: Sequence[pd.DataFrame]) -> Issue:
    first = weeks[0].week.notes
    notes = [
        *first,
        *(f"maximum: {note}" for each in weeks[1:] for note in each.week.notes if note not in first),
    ]
    chances = pd.concat(map(chance_rows, (each.chances for each in weeks), rows), ignore_index=True)
    return Issue(
        station,
        pd.concat(rows, ignore_index=True),
        notes,
        [],
        chances=chances,
        warnings=weeks[0].week.warnings,
    )


def _issue(outlooks: OwnOutlooks, request: Request, warnings: Sequence[str], run: str | None) -> Issue:
    workspace, station, missed = outlooks.workspace, request.station, []
    before = [workspace.lake.record(workspace.path(name, station)) for name in TABLES]
    try:
        if not request.allow_outdated:  # a scheduled round
            missed = _missed_days(workspace, station, request.today)
    except RivertempError as error:
        warnings = [*warnings, f"the forecasts of missed days cannot be issued: {error}"]
    with workspace.lake.in_use():
        for earlier in (replace(request, today=day, replayed=True) for day in missed):
            _kept(earlier, _weeks(outlooks, earlier), run)
        weeks = _weeks(outlooks, request, [*warnings, *_left_out(workspace, station)])
        issue = _as_issue(station, weeks, _kept(request, weeks, run))
    try:
        checks = rescore(workspace, station, run)
        # These tables list every edition among their inputs.
        wrote = before != [workspace.lake.record(workspace.path(name, station)) for name in TABLES]
    except Exception as error:
        checks = [Check("skill", False, f"the forecasts cannot be scored: {Failure.of(error).reason}")]
        wrote = True
    return replace(issue, checks=checks, caught_up=len(missed), wrote=wrote)


def _update_station(staleness: StalenessCheck, station: str, run: str | None) -> tuple[list[str], bool]:
    """Bring the raw files, readings and days up to date; returns the warnings, and whether any was written.

    After a failure, the last daily table serves until it is too old.
    """
    try:
        outcomes = [materialize(staleness, stage, station, run) for stage in staleness.stages.values()]
    except Exception as error:
        return [f"the records could not be brought up to date: {Failure.of(error).reason}"], True
    checks = (check for outcome in outcomes for record in outcome.records for check in record.checks)
    warnings = [check.message for check in checks if check.name == "collected" and not check.passed]
    return warnings, any(outcome.made for outcome in outcomes)


def _left_out(workspace: Workspace, station: str) -> list[str]:
    """Why the newest day was left out of the daily table, if it was."""
    daily = workspace.lake.record(workspace.path("daily", station))
    return [c.message for c in daily.checks if c.name == "last_day" and not c.passed] if daily else []


def _missed_days(workspace: Workspace, station: str, today: pd.Timestamp) -> list[pd.Timestamp]:
    """The days since the first scheduled round that have neither a forecast nor a refusal."""
    lake, kept = workspace.lake, editions(workspace, station)
    pin = workspace.path("pins/schedule", station, suffix=".json")
    pinned = lake.pinned(pin) or f"{today:%Y-%m-%d}"
    # The pin only spares a search. It counts if a round ran on that very day: a replay used to set it too.
    records = (lake.record(path) for day in sorted(kept) if day >= pinned for path in kept[day])
    rounds = (
        r.settings for r in records if r and not (r.settings["replayed"] or r.settings["allow_outdated"])
    )
    first = next((settings["today"] for settings in rounds), f"{today:%Y-%m-%d}")
    if lake.pinned(pin) != first:
        lake.put(pin, to_json(first))
    return [day for day in pd.date_range(first, today)[:-1] if f"{day:%Y-%m-%d}" not in kept]
