"""The sensor that watches a study's inboxes, and the check that warns when a logger goes quiet."""

from collections.abc import Sequence
from datetime import datetime
from time import time as now

import dagster as dg

from rivertemp_pipeline.config.study import Station, Study
from rivertemp_pipeline.defs import steps
from rivertemp_pipeline.defs.checks import Finding, report_findings
from rivertemp_pipeline.defs.events import Reporter
from rivertemp_pipeline.defs.instance import is_under_way
from rivertemp_pipeline.defs.keys import asset_key, identifier
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.lake.record import Check, sha256
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.stages.building import is_building
from rivertemp_pipeline.stages.raw import listing_path
from rivertemp_pipeline.stages.workspace import Workspace

FILES_TAG, ATTEMPT_TAG = "rivertemp/files", "rivertemp/attempt"
RECORDS = ("daily", "flagged_periods", "figures/flags")
QUIET_CHECK = "logger_reporting"
INTERVAL_S, LONGEST_WAIT_S = 10, 3600


def inbox_definitions(study: Study) -> dg.Definitions:
    stations = [station for station in study.stations if _inboxes(station)]
    if not stations:
        return dg.Definitions()
    readings = asset_key(study, "readings")

    @dg.op(name=identifier(study, "inbox_stations"), out=dg.Out(dg.Nothing))
    def take_in(context: dg.OpExecutionContext, rivertemp_lake: LakeResource) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            logged = [s.station for s in stations if any(source.stamps(s.site) for source in _inboxes(s))]
            built = [station for station in logged if _built_before(reporter.workspace, station)]
            new = [station for station in logged if station not in built]
            failures = steps.build(reporter, new, until=RECORDS) if new else {}
            steps.finish(reporter, failures | (steps.build(reporter, built) if built else {}))

    about = "Take in the new logs, and update what follows from them. It starts no station's first training."
    job = steps.job_of(take_in, identifier(study, "inbox"), about)

    @dg.asset_check(asset=readings, name=QUIET_CHECK)
    def logger_reporting(rivertemp_lake: LakeResource) -> dg.AssetCheckResult:
        """Each logger sent a valid reading within `quiet_after_h` hours."""
        passed, message = _reporting(rivertemp_lake.workspace(study), stations)
        return dg.AssetCheckResult(passed=passed, severity=dg.AssetCheckSeverity.WARN, description=message)

    @dg.sensor(
        name=identifier(study, "inbox_sensor"),
        job=job,
        minimum_interval_seconds=INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext, rivertemp_lake: LakeResource) -> dg.SensorResult:
        """Starts a run when an inbox has new files that have stopped growing."""
        workspace = rivertemp_lake.workspace(study)
        busy = is_under_way(context.instance, job.name) or is_building(workspace)
        last = context.instance.get_run_records(dg.RunsFilter(job_name=job.name), limit=1)
        tags = {} if busy else _due(workspace, stations, last[0] if last else None)
        requests = [dg.RunRequest(tags=tags)] if tags else []
        # A quiet logger starts no run, so the sensor reports the check itself whenever its finding changes.
        passed, message = _reporting(workspace, stations)
        finding = Finding(None, Check(QUIET_CHECK, passed, message))
        report_findings(
            Reporter(workspace, context.instance), {dg.AssetCheckKey(readings, QUIET_CHECK): [finding]}
        )
        idle = f"{'a build is running' if busy else 'nothing to do'}; {message}"
        return dg.SensorResult(run_requests=requests, skip_reason=None if requests else idle)

    return dg.Definitions(sensors=[sensor], asset_checks=[logger_reporting])


def _inboxes(station: Station) -> list[InboxSource]:
    return [source for source in station.sources if isinstance(source, InboxSource)]


def _built_before(workspace: Workspace, station: str) -> bool:
    models = workspace.study.models
    last = workspace.path("scores", station) if models else workspace.path("report", suffix=".html")
    return workspace.lake.record(last) is not None


def _due(workspace: Workspace, stations: Sequence[Station], last: dg.RunRecord | None) -> dict[str, str]:
    """The tags of the run that is needed, for new files or after a failure."""
    settled = [
        (station, inbox, files)
        for station in stations
        for inbox in _inboxes(station)
        if (files := _settled(inbox, station))
    ]
    if not settled or (last is None and all(_taken(workspace, *found[:2]) for found in settled)):
        return {}
    # A file that was set aside deserves another try when the settings change.
    digest = sha256(ascii([(station.model_dump_json(), files) for station, _, files in settled]).encode())[
        :20
    ]
    if last is None or last.dagster_run.tags.get(FILES_TAG) != digest:
        return {FILES_TAG: digest, ATTEMPT_TAG: "1"}
    attempt = int(last.dagster_run.tags.get(ATTEMPT_TAG, 1))
    wait_s = min(60 * (2 ** min(attempt - 1, 10) - 1), LONGEST_WAIT_S)
    if last.dagster_run.status == dg.DagsterRunStatus.FAILURE and now() >= (last.end_time or 0) + wait_s:
        return {FILES_TAG: digest, ATTEMPT_TAG: str(attempt + 1)}
    return {}


def _settled(inbox: InboxSource, station: Station) -> dict[str, object]:
    stamps = inbox.stamps(station.site)
    return {name: stamp for name, stamp in stamps.items() if abs(now() - stamp.modified) >= inbox.settle_s}


def _taken(workspace: Workspace, station: Station, inbox: InboxSource) -> bool:
    """Whether a build has already brought the inbox, as it is now, to the daily table."""
    paths = (workspace.path(stage, station.station) for stage in ("readings", "daily"))
    listing, readings, daily = map(
        workspace.lake.record, (listing_path(workspace, station.station, inbox), *paths)
    )
    if not (listing and readings and daily) or listing.settings["files"] != inbox.fingerprint(station.site):
        return False
    return listing.sha256 in readings.inputs.values() and readings.sha256 in daily.inputs.values()


def _reporting(workspace: Workspace, stations: Sequence[Station]) -> tuple[bool, str]:
    found = [_why_quiet(workspace, station, inbox) for station in stations for inbox in _inboxes(station)]
    return not any(found), "; ".join(filter(None, found)) or "every logger is reporting"


def _why_quiet(workspace: Workspace, station: Station, inbox: InboxSource) -> str | None:
    if inbox.quiet_after_h is None:
        return None
    record = workspace.lake.record(workspace.path("readings", station.station))
    newest = record.facts.get("newest_reading", {}).get(inbox.label) if record else None
    if newest is None:
        return f"{station.station} has had no valid reading from its {inbox.label} yet"
    age_h = (now() - datetime.fromisoformat(newest).timestamp()) / 3600
    if age_h < -24:
        return f"the logger of {station.station} has a reading from the future, {newest}; check its clock"
    return (
        f"the logger of {station.station} has been quiet since {newest}"
        if age_h > inbox.quiet_after_h
        else None
    )
