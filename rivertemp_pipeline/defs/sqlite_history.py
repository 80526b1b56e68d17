"""Makes Dagster's SQLite run history quick to write."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import event
from sqlalchemy.pool import ConnectionPoolEntry, Pool


@contextmanager
def history_held_open() -> Iterator[None]:
    """Keep an idle connection beside Dagster's to each file that a run writes.

    Dagster connects anew for each event, and SQLite folds its write-ahead log into the file whenever the last
    connection closes. This puts that off until the run ends.
    """
    idle: dict[str, sqlite3.Connection] = {}

    def hold(connection: object, entry: ConnectionPoolEntry) -> None:
        if isinstance(connection, sqlite3.Connection):
            # With a write-ahead log, a power cut can then lose the last events, but cannot damage the file.
            connection.execute("PRAGMA synchronous = NORMAL")
            file = entry.info["file"] = connection.execute("PRAGMA database_list").fetchall()[0][2]
            if file not in idle:
                idle[file] = sqlite3.connect(file, timeout=60, check_same_thread=False)
            idle[file].execute("PRAGMA user_version").fetchall()  # only a connection that has read counts

    def announce(_: object, entry: ConnectionPoolEntry) -> None:
        """The UI follows a run by its file's time stamp, which an entry in the log does not move."""
        with suppress(KeyError, OSError):
            os.utime(entry.info["file"])

    listeners = {"connect": hold, "close": announce}
    for name, listener in listeners.items():
        event.listen(Pool, name, listener)
    try:
        yield
    finally:
        for name, listener in listeners.items():
            event.remove(Pool, name, listener)
        for connection in idle.values():
            connection.close()
