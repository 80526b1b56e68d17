"""Once a day, delete or shrink what would otherwise grow with every station and day."""

import logging
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import dagster as dg
import sqlalchemy as sql
from dagster._core.instance.utils import RUNLESS_RUN_ID
from dagster._core.storage.dagster_run import FINISHED_STATUSES
from dagster._core.storage.event_log import SqlEventLogStorage, SqliteEventLogStorage, schema

from rivertemp_pipeline.defs.events import latest_events
from rivertemp_pipeline.defs.instance import PromptInstance
from rivertemp_pipeline.defs.keys import is_ours
from rivertemp_pipeline.defs.sqlite_history import EventLog
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.old_refits import prune_refits
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.releases.old_versions import shrink_old_versions
from rivertemp_pipeline.releases.release import LakeRelease, tags
from rivertemp_pipeline.stages.workspace import Workspace


def prune(workspace: Workspace, instance: dg.DagsterInstance) -> None:
    """The day's first run or forecast does the work. A part that fails stops nothing."""
    lake, today = workspace.lake, f"{datetime.now(UTC):%Y-%m-%d}"
    if lake.pinned(last := f"_activity/{workspace.study.name}/pruned.json") == today:
        return
    for part in (
        partial(lake.put, last, to_json(today), sync=False),
        partial(prune_runs, workspace, instance),
        partial(prune_events, workspace, instance),
        partial(prune_refits, workspace),
        partial(shrink_old_versions, lake),
    ):
        try:
            part()
        except (RivertempError, sql.exc.DBAPIError, *STORAGE_FAULTS) as error:
            logging.getLogger("rivertemp").warning(f"warning: old files could not be freed today: {error}")


def prune_runs(workspace: Workspace, instance: dg.DagsterInstance) -> None:
    """Only in rivertemp's own instance. A run stays while a release names it or the UI shows its files."""
    study, days = workspace.study, workspace.study.operations.keep_runs_days
    if days is None or not isinstance(instance, PromptInstance):
        return
    ended = dg.RunsFilter(statuses=FINISHED_STATUSES, updated_before=datetime.now(UTC) - timedelta(days))
    runs = (run for run in instance.get_runs(ended) if is_ours(study, run))
    # A run that also made another study's assets, or the user's, holds their history too.
    old = {run.run_id for run in runs if all(key.path[0] == study.name for key in run.asset_selection or ())}
    if not old:
        return
    try:
        old -= _published(workspace) | _shown(instance, study.name)
    except RivertempError:  # a damaged release may name any of them
        return
    for run in old:
        instance.delete_run(run)
        if isinstance(store := instance.event_log_storage, SqliteEventLogStorage):
            Path(store.path_for_shard(run)).unlink(missing_ok=True)  # Dagster only empties it
        Path(workspace.lake.lock(f"runs/{run}").lock_file).unlink(missing_ok=True)


def prune_events(workspace: Workspace, instance: dg.DagsterInstance) -> None:
    """Delete old results of checks, and old events that have no run, but for the newest of each kind.

    Dagster has no call for this, so it is done in its tables.
    """
    days, store = workspace.study.operations.keep_runs_days, instance.event_log_storage
    if days is None or not isinstance(instance, PromptInstance) or not isinstance(store, SqlEventLogStorage):
        return
    before = datetime.now(UTC).replace(tzinfo=None) - timedelta(days)
    keys = [key.to_string() for key in instance.get_asset_keys(prefix=[workspace.study.name])]
    events, checks = schema.SqlEventLogStorageTable, schema.AssetCheckExecutionsTable
    runless = sql.and_(events.c.run_id == RUNLESS_RUN_ID, events.c.timestamp < before)
    replaced = sql.and_(runless, _replaced(events, keys, "dagster_event_type"))
    judged_again = sql.and_(
        checks.c.evaluation_event_timestamp < before,
        _replaced(checks, keys, "check_name", "execution_status"),
    )
    results = sql.select(checks.c.evaluation_event_storage_id).where(judged_again)
    tagged = schema.AssetEventTagsTable.c.event_id.in_(sql.select(events.c.id).where(replaced))
    with store.index_connection() as connection:
        connection.execute(schema.AssetEventTagsTable.delete().where(tagged))
        connection.execute(events.delete().where(replaced))
        connection.execute(events.delete().where(runless, events.c.id.in_(results)))
        connection.execute(checks.delete().where(judged_again))
    if isinstance(store, EventLog):  # Dagster's own storage kept a second copy, which nothing reads now
        Path(store.path_for_shard(RUNLESS_RUN_ID)).unlink(missing_ok=True)


def _replaced(table: sql.Table, keys: list[str], *kind: str) -> sql.ColumnElement[bool]:
    """The rows of these assets that a later row of the same partition and `kind` follows."""
    rows = table.alias()
    alike = (rows.c[name] for name in ("asset_key", "partition", *kind))
    newest = sql.select(sql.func.max(rows.c.id)).where(rows.c.asset_key.in_(keys)).group_by(*alike)
    return sql.and_(table.c.asset_key.in_(keys), table.c.id.not_in(newest))


def _published(workspace: Workspace) -> set[str | None]:
    lake, name = workspace.lake, workspace.study.name
    manifests = [LakeRelease(lake, name, tag).manifest for tag in tags(lake, name)]
    return {each.run for each in manifests} | {file.run for each in manifests for file in each.files.values()}


def _shown(instance: dg.DagsterInstance, study: str) -> set[str]:
    """The runs that last made or observed some asset at some station."""
    keys = instance.get_asset_keys(prefix=[study])
    return {
        event.run_id for key in keys for seen in (False, True) for event in latest_events(instance, key, seen)
    }
