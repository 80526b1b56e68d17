"""Dagster's SQLite run history, with all events in one file that stays open.

Dagster's own storage makes a file for each run, writes each asset's event both there and to an index, and
connects anew for every statement. That doubles the history, and takes several times as long. This one has the
same files and tables, so it goes on from a history that Dagster's own wrote.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, Self

import sqlalchemy as db
from dagster._core.storage.event_log import SqlEventLogStorage, SqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage


class History(DagsterSqliteStorage):
    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        super().__init__(base_dir, inst_data)
        self._event_log_storage = EventLog(str(Path(base_dir, "history", "runs")))

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        return cls.from_local(config_value["base_dir"], inst_data)


class EventLog(SqliteEventLogStorage):
    get_event_records = SqlEventLogStorage.get_event_records  # one query, and not one for each run

    def __init__(self, base_dir: str) -> None:
        self._engine = db.create_engine(
            "sqlite://", creator=self._open, poolclass=db.QueuePool, max_overflow=-1
        )
        super().__init__(base_dir)
        self._watcher = SqlPollingEventWatcher(self)
        # Dagster asks these for every event.
        for name in ("has_table", "has_secondary_index"):
            setattr(self, name, cache(getattr(self, name)))

    def _open(self) -> sqlite3.Connection:
        file = self.path_for_shard("index")
        connection = sqlite3.connect(file, SQLITE_BUSY_TIMEOUT_SECONDS, check_same_thread=False)
        # With a write-ahead log, a power cut can then lose the last events, but cannot damage the file.
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    def _has_own_file(self, run_id: str | None) -> bool:
        return bool(run_id) and Path(self.path_for_shard(str(run_id))).exists()

    def index_connection(self) -> AbstractContextManager[db.Connection]:
        return self._engine.begin()

    def run_connection(self, run_id: str | None = None) -> Any:
        return super().run_connection(run_id) if self._has_own_file(run_id) else self.index_connection()

    def store_event(self, event: Any) -> None:
        storage = SqliteEventLogStorage if self._has_own_file(event.run_id) else SqlEventLogStorage
        storage.store_event(self, event)

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()
        self._engine.dispose()
