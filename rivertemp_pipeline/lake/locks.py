"""How the processes that share a lake on one machine take turns."""

import platform
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, ReadWriteLock, Timeout

from rivertemp_pipeline.lake.disk import any_length


class Locks:
    local: Path  # the lake's folder on this machine

    def lock(self, name: str) -> FileLock:
        return FileLock(any_length(self._lock_file(name)))

    @contextmanager
    def slot(self, pool: str, size: int) -> Iterator[None]:
        """Wait for one of a pool's places on this machine. Unlike a Dagster pool's, a kill frees it."""
        locks = [self.lock(f"{pool}/{platform.node()}-{number}") for number in range(size)]
        while True:
            for lock in locks:
                try:
                    held = lock.acquire(blocking=False)
                except Timeout:
                    continue
                with held:
                    yield
                return
            time.sleep(0.1)

    def in_use(self) -> AbstractContextManager[object]:
        """Held by any number of writers, so that `rivertemp gc` frees nothing that one is about to name."""
        return ReadWriteLock(self._lock_file("in-use"), is_singleton=False).read_lock()

    def alone(self) -> AbstractContextManager[object]:
        """Raises filelock's Timeout while the lake is in use."""
        return ReadWriteLock(self._lock_file("in-use"), is_singleton=False).write_lock(timeout=5)

    def _lock_file(self, name: str) -> Path:
        file = self.local / "_locks" / f"{name}.lock"
        any_length(file.parent).mkdir(parents=True, exist_ok=True)
        return file
