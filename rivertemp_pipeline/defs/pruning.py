"""Delete old runs from the run history, which would otherwise grow with every station and day."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from dagster._core.storage.dagster_run import FINISHED_STATUSES
from dagster._core.storage.event_log import SqliteEventLogStorage

from rivertemp_pipeline.defs.events import latest_events
from rivertemp_pipeline.defs.instance import PromptInstance
from rivertemp_pipeline.defs.keys import is_ours
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.releases.release import LakeRelease, tags
from rivertemp_pipeline.stages.workspace import Workspace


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
