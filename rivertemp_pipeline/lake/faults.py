"""What to tell the user when the disk or a database fails."""

import errno
import sqlite3

STORAGE_FAULTS = (OSError, sqlite3.Error)  # the lake's shared lock is a SQLite file


def explain(error: BaseException) -> str:
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    # SQLite words a full disk in several ways, by what it was doing.
    if full or isinstance(error, sqlite3.OperationalError):
        return (
            f"{error}. If the disk is full, free some space (`rivertemp gc` may help) and build again; "
            "what was finished is kept"
        )
    return str(error)
