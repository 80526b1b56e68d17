"""The Dagster instance that the command line and the UI share."""

import gc
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg
import yaml
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.instance import InstanceRef
from dagster._serdes import ConfigurableClassData
from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from rivertemp_pipeline.defs.sqlite_history import History
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS, explain

if TYPE_CHECKING:  # the daemon and the webserver load this module, and need no pandas
    from rivertemp_pipeline.lake.store import Lake

POSTGRES = "RIVERTEMP_POSTGRES_URL"
TRAINING_TAG, DAILY_TAG = "rivertemp/training", "rivertemp/daily"
COMMAND_TAG = "rivertemp/command"  # holds the run's id, on one that the command line or Python started
HEADER = "# rivertemp rewrites this file at each start. Delete this line to keep settings of your own.\n"
UNDER_WAY = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]
UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, *UNDER_WAY]


class PromptInstance(dg.DagsterInstance):
    """An instance with a compact history, whose daemon moves a backfill on as soon as its runs have ended.

    Dagster looks at a backfill every 30 seconds, and has no setting for that.
    """

    _next_look: float | None = None  # only the daemon has one

    def __init__(self, *arguments: Any, **options: Any) -> None:
        gc.set_threshold(50_000)  # as the command line does: a run's process loads its libraries after this
        super().__init__(*arguments, **options)

    @classmethod
    def config_schema(cls) -> dict[str, Any]:
        return {}

    @staticmethod
    def config_defaults(base_dir: str) -> Mapping[str, Any]:
        config = yaml.safe_dump({"base_dir": base_dir})
        storage = ConfigurableClassData(History.__module__, History.__name__, config)
        return {**InstanceRef.config_defaults(base_dir), "storage": storage}

    def get_backfill_settings(self) -> Mapping[str, Any]:
        from dagster._daemon import controller

        controller.DEFAULT_DAEMON_INTERVAL_SECONDS, self._next_look = 1, 0
        return super().get_backfill_settings()

    def get_backfills(
        self, filters: Any = None, *arguments: Any, **options: Any
    ) -> Sequence[PartitionBackfill]:
        """Keep to 30 seconds while a run is under way: each look would start a run for a few assets more."""
        found = super().get_backfills(filters, *arguments, **options)
        if self._next_look is None or not (filters and filters.statuses == [BulkActionStatus.REQUESTED]):
            return found
        busy = dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *UNDER_WAY])
        if found and time.monotonic() < self._next_look:
            running = {run.tags.get("dagster/backfill") for run in self.get_runs(busy)}
            return [backfill for backfill in found if backfill.backfill_id not in running]
        self._next_look = time.monotonic() + 30
        return found


def instance_settings() -> str:
    caps = {"dagster/partition": cores(), DAILY_TAG: cores(), TRAINING_TAG: 1}
    limits = [{"key": tag, "limit": limit} for tag, limit in caps.items()]
    settings: dict[str, Any] = {
        "instance_class": {"module": __name__, "class": PromptInstance.__name__},
        "telemetry": {"enabled": False},
        "python_logs": {"python_log_level": "INFO"},  # or a run prints each of its events
        "nux": {"enabled": False},
        # A cap on each kind, since one on all would hold the forecast behind the runs that wait to build.
        "concurrency": {"runs": {"max_concurrent_runs": -1, "tag_concurrency_limits": limits}},
        "run_queue": {"dequeue_interval_seconds": 1},
        # The default starts a process for every step to copy its output, and the assets print nothing.
        "compute_logs": {
            "module": "dagster._core.storage.noop_compute_log_manager",
            "class": "NoOpComputeLogManager",
        },
    }
    if os.environ.get(POSTGRES):
        if not os.environ[POSTGRES].startswith("postgresql+psycopg2://"):
            raise RivertempError(f"{POSTGRES} must read postgresql+psycopg2://USER:PASSWORD@HOST:PORT/NAME")
        settings["storage"] = {"postgres": {"postgres_url": {"env": POSTGRES}}}
    return HEADER + yaml.safe_dump(settings)


def dagster_home(lake: "Lake") -> Path:
    """DAGSTER_HOME if it is set. Otherwise a folder in the lake, or a local one if the lake is remote."""
    return Path(os.environ.get("DAGSTER_HOME") or lake.local / "_dagster").expanduser().resolve()


@contextmanager
def history_faults(lake: "Lake") -> Iterator[None]:
    """Turn a failure of Dagster's own storage into a message."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, (DBAPIError, *STORAGE_FAULTS)):
            cause = cause.__cause__ or cause.__context__
        if cause is None or isinstance(error, RivertempError):
            raise
        place = f"at {POSTGRES}" if os.environ.get(POSTGRES) else f"in {dagster_home(lake)}"
        reason = explain(getattr(cause, "orig", cause)).strip()
        raise RivertempError(f"Dagster's run history {place} cannot be kept: {reason}") from None


def open_instance(lake: "Lake") -> dg.DagsterInstance:
    home = dagster_home(lake)
    with history_faults(lake):
        home.mkdir(parents=True, exist_ok=True)
        # Two workers must not both create the databases.
        with FileLock(home / "opening.lock"):
            _write_settings(home / "dagster.yaml")
            # Dagster never completes a SQLite file that a kill or a full disk left with half its tables.
            creating = home / "creating"
            for folder in ("history", "schedules") if creating.exists() else ():
                shutil.rmtree(home / folder, ignore_errors=True)
            if not any((home / folder).exists() for folder in ("history", "schedules")):
                creating.touch()
            threshold = gc.get_threshold()
            instance = dg.DagsterInstance.from_config(str(home))
            gc.set_threshold(*threshold)  # this may be the user's own program
            creating.unlink(missing_ok=True)
            return instance


def _write_settings(file: Path) -> None:
    settings, found = instance_settings(), file.read_text("utf-8") if file.exists() else HEADER
    if found.startswith(HEADER) and found != settings:
        draft = file.with_suffix(".part")
        draft.write_text(settings, "utf-8")
        draft.replace(file)


def is_under_way(instance: dg.DagsterInstance, job: str) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, *UNFINISHED]
    return bool(instance.get_runs(dg.RunsFilter(job_name=job, statuses=statuses), limit=1))


@contextmanager
def showing_life(lake: "Lake", run: str) -> Iterator[None]:
    """Hold a lock while a run works. A kill frees the lock, but leaves the file beside it."""
    lock = lake.lock(f"runs/{run}")
    with ExitStack() as stack:
        with suppress(Timeout):  # the command that started the run holds it already
            stack.enter_context(lock.acquire(blocking=False))
            stack.callback(Path(f"{lock.lock_file}.alive").unlink, missing_ok=True)
            Path(f"{lock.lock_file}.alive").touch()
        yield


def close_abandoned_runs(instance: dg.DagsterInstance, lake: "Lake", daemons_too: bool = False) -> None:
    """A killed run stays STARTED, and keeps its place in the queue for good.

    One that the daemon launched and that died outside our steps is known to be dead only when it starts anew.
    """
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
        lock = lake.lock(f"runs/{run.run_id}")
        sign = Path(f"{lock.lock_file}.alive")
        if sign.exists() or (daemons_too and run.status in UNDER_WAY):
            with suppress(Timeout), lock.acquire(blocking=False):
                if sign.exists() or daemons_too:  # or its step has ended meanwhile
                    _close(instance, run)
                sign.unlink(missing_ok=True)


def _close(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    message = (
        "The run was stopped or killed. The next run keeps the files that are finished, and makes the rest."
    )
    try:
        if instance.get_runs(dg.RunsFilter([run.run_id], statuses=UNFINISHED)):  # or it has ended meanwhile
            instance.report_run_failed(run, message)
    except DBAPIError:  # it was killed while its own log was being created, so there is nothing to keep
        instance.run_storage.delete_run(run.run_id)
