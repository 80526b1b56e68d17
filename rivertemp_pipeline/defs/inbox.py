"""The sensor that watches a study's inboxes, and the check that warns when a logger goes quiet."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from time import time as now

import dagster as dg

from rivertemp_pipeline.defs.assets import asset_key, identifier
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.stages.graph import phases
from rivertemp_pipeline.stages.raw import listing_path
from rivertemp_pipeline.stages.stage import Stage, StationStage, Workspace
from rivertemp_pipeline.study import Station

INBOX_TAG, FILES_TAG, ATTEMPT_TAG = "rivertemp/inbox", "rivertemp/files", "rivertemp/attempt"
RECORDS = ("raw/", "readings", "daily", "figures/flags")
QUIET_CHECK = "logger_reporting"
INTERVAL_S, LONGEST_WAIT_S, LOST_AFTER_S = 10, 3600, 7200


def inbox_definitions(workspace: Workspace, graph: Sequence[Stage]) -> dg.Definitions:
    stations = [station for station in workspace.study.stations if _inboxes(station)]
    if not stations:
        return dg.Definitions()
    of_station = [stage for stage in graph if isinstance(stage, StationStage)]
    combined = phases(graph).get("tables", [])
    jobs = [
        dg.define_asset_job(
            identifier(workspace, name), _selection(workspace, stages), description=description
        )
        for name, stages, description in (
            ("inbox", of_station, "Take in a station's new logs, and update what follows from them."),
            ("inbox_tables", combined, "Update the combined tables after new logs."),
        )
        if stages
    ]
    readings = asset_key(workspace, "readings")

    @dg.asset_check(asset=readings, name=QUIET_CHECK)
    def logger_reporting() -> dg.AssetCheckResult:
        """Every inbox has had a sound reading of late."""
        passed, message = _reporting(workspace, stations)
        return dg.AssetCheckResult(passed=passed, severity=dg.AssetCheckSeverity.WARN, description=message)

    @dg.sensor(
        name=identifier(workspace, "inbox_sensor"),
        jobs=jobs,
        minimum_interval_seconds=INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Starts a run for each station whose inbox has new files that have stopped growing."""
        requests = list(_requests(context.instance, workspace, stations, of_station, combined))
        # A quiet logger starts no run, so the sensor reports the check itself whenever its finding changes.
        passed, message = _reporting(workspace, stations)
        finding = dg.AssetCheckEvaluation(
            readings, QUIET_CHECK, passed, severity=dg.AssetCheckSeverity.WARN, description=message
        )
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else f"nothing to do; {message}",
            cursor=message,
            asset_events=[finding] if message != context.cursor else [],
        )

    return dg.Definitions(jobs=jobs, sensors=[sensor], asset_checks=[logger_reporting])


def _inboxes(station: Station) -> list[InboxSource]:
    return [source for source in station.sources if isinstance(source, InboxSource)]


def _selection(workspace: Workspace, stages: Sequence[Stage]) -> dg.AssetSelection:
    return dg.AssetSelection.assets(*(asset_key(workspace, stage.name) for stage in stages))


def _requests(
    instance: dg.DagsterInstance,
    workspace: Workspace,
    stations: Sequence[Station],
    of_station: Sequence[Stage],
    combined: Sequence[Stage],
) -> Iterator[dg.RunRequest]:
    """The run history is the sensor's only memory, and one inbox run at a time touches a station."""

    def latest(name: str) -> dg.RunRecord | None:
        runs = instance.get_run_records(dg.RunsFilter(tags={INBOX_TAG: f"{workspace.study.name}/{name}"}), 1)
        return runs[0] if runs else None

    def request(job: str, name: str, after: str, stages: Sequence[dg.AssetKey], **tags: str) -> dg.RunRequest:
        return dg.RunRequest(
            run_key=f"{name} after {after}",
            job_name=identifier(workspace, job),
            partition_key=name or None,
            asset_selection=stages,
            tags={INBOX_TAG: f"{workspace.study.name}/{name}", **tags},
        )

    tables = latest("")
    if tables and _under_way(tables):
        return
    busy, done = False, []
    for station in stations:
        last = latest(station.station)
        if last and _under_way(last):
            busy = True
        elif tags := _due(workspace, station, last):
            busy, after = True, last.dagster_run.run_id if last else "none"
            stages = _kept_up(instance, workspace, of_station, station.station)
            yield request("inbox", station.station, after, stages, **tags)
        elif last and last.dagster_run.is_success:
            done.append(last)
    newest = max(done, key=lambda run: run.storage_id, default=None)
    if newest and not busy and not (tables and tables.storage_id > newest.storage_id):  # noqa: SIM102
        if stages := _kept_up(instance, workspace, combined, None):
            yield request("inbox_tables", "", newest.dagster_run.run_id, stages)


def _under_way(run: dg.RunRecord) -> bool:
    """Dagster never finishes a run whose process was killed, so an old one counts as lost."""
    queued = run.dagster_run.status == dg.DagsterRunStatus.QUEUED
    return queued or (
        not run.dagster_run.is_finished and now() - run.update_timestamp.timestamp() < LOST_AFTER_S
    )


def _due(workspace: Workspace, station: Station, last: dg.RunRecord | None) -> dict[str, str] | None:
    """The tags of the run that a station needs, for new files or after a failure, or None."""
    inboxes = _inboxes(station)
    settled = [
        {
            name: s
            for name, s in inbox.stamps(station.site).items()
            if abs(now() - s.modified) >= inbox.settle_s
        }
        for inbox in inboxes
    ]
    # A file that was set aside deserves another try when the settings change.
    files = sha256(ascii([settled, station.model_dump_json()]).encode())[:20]
    if last is None and (not any(settled) or all(_taken(workspace, station, inbox) for inbox in inboxes)):
        return None
    if last is None or last.dagster_run.tags.get(FILES_TAG) != files:
        return {FILES_TAG: files, ATTEMPT_TAG: "1"}
    attempt = int(last.dagster_run.tags[ATTEMPT_TAG])
    wait_s = min(60 * (2 ** min(attempt - 1, 10) - 1), LONGEST_WAIT_S)
    closed = last.dagster_run.status in (dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.CANCELED)
    if not closed and now() >= (last.end_time or 0) + wait_s:
        return {FILES_TAG: files, ATTEMPT_TAG: str(attempt + 1)}
    return None


def _taken(workspace: Workspace, station: Station, inbox: InboxSource) -> bool:
    """Whether a build has already brought the inbox, as it is now, to the daily table."""
    paths = (workspace.path(stage, station.station) for stage in ("readings", "daily"))
    listing, readings, daily = map(
        workspace.lake.record, (listing_path(workspace, station.station, inbox), *paths)
    )
    if not (listing and readings and daily) or listing.settings["files"] != inbox.fingerprint(station.site):
        return False
    return listing.sha256 in readings.inputs.values() and readings.sha256 in daily.inputs.values()


def _kept_up(
    instance: dg.DagsterInstance, workspace: Workspace, stages: Sequence[Stage], station: str | None
) -> list[dg.AssetKey]:
    """The records, and whatever has been built on them before. A dropped file starts no first training."""
    keys, left_out = [], set[str]()
    for stage in stages:
        key = asset_key(workspace, stage.name)
        earlier = dg.AssetRecordsFilter(key, asset_partitions=[station] if station else None)
        wanted = stage.name.startswith(RECORDS) or instance.fetch_materializations(earlier, 1).records
        if wanted and left_out.isdisjoint(stage.deps):
            keys.append(key)
        else:
            left_out.add(stage.name)
    return keys


def _reporting(workspace: Workspace, stations: Sequence[Station]) -> tuple[bool, str]:
    found = [_why_quiet(workspace, station, inbox) for station in stations for inbox in _inboxes(station)]
    return not any(found), "; ".join(filter(None, found)) or "every logger is reporting"


def _why_quiet(workspace: Workspace, station: Station, inbox: InboxSource) -> str | None:
    if inbox.quiet_after_h is None:
        return None
    record = workspace.lake.record(workspace.path("readings", station.station))
    newest = record.facts.get("newest_reading", {}).get(inbox.label) if record else None
    if newest is None:
        return f"{station.station} has had no sound reading from its {inbox.label} yet"
    age_h = (now() - datetime.fromisoformat(newest).timestamp()) / 3600
    if age_h < -24:
        return f"the logger of {station.station} has a reading from the future, {newest}; check its clock"
    return (
        f"the logger of {station.station} has been quiet since {newest}"
        if age_h > inbox.quiet_after_h
        else None
    )
