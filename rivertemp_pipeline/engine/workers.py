"""Worker processes that never outlive the build that started them."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Self, TypeVar

from rivertemp_pipeline.errors import RivertempError

Result = TypeVar("Result")

SAFE_PATH = "PYTHONSAFEPATH"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def show_progress() -> None:
    """Send rivertemp's messages to standard error."""
    log = logging.getLogger("rivertemp")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)


class Workers:
    """Up to `count` processes, started when first needed. A count of one works in this process."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: ProcessPoolExecutor | None = None
        self._strangers = set(multiprocessing.active_children())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._pool is None:
            return
        if failure is not None and not issubclass(failure, Exception):
            # After Ctrl-C. A kill loses only the files under way, and stops even compiled code at once.
            for worker in set(multiprocessing.active_children()) - self._strangers:
                worker.kill()
        self._pool.shutdown(cancel_futures=True)

    def run(self, jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """Start the jobs in order, and give their results as they finish."""
        if self._pool is None and min(self.count, len(jobs)) <= 1:
            yield from (job() for job in jobs)
        else:
            yield from self.run_apart(jobs)

    def run_apart(self, jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """As `run`, but never in this process."""
        # Jobs are handed over one at a time, since a queued one could not be called off after Ctrl-C.
        waiting = iter(jobs)
        try:
            running = {self._submit(job) for job in islice(waiting, self.count)}
            while running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                results = [future.result() for future in finished]
                running |= {self._submit(job) for job in islice(waiting, len(finished))}
                yield from results
        except BrokenProcessPool:
            raise RivertempError(
                "a worker was killed, perhaps because memory ran out; build again, with fewer --jobs"
            ) from None

    def _submit(self, job: Callable[[], Result]) -> Future[Result]:
        """This may start a process, which must not take a file in the current folder for a module."""
        os.environ.setdefault(SAFE_PATH, __name__)
        try:
            if self._pool is None:
                self._pool = ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _start)
            return self._pool.submit(job)
        finally:
            _unset_safe_path()


def _unset_safe_path() -> None:
    """Programs that the user's code starts get the user's own setting."""
    if os.environ.get(SAFE_PATH) == __name__:
        del os.environ[SAFE_PATH]


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears of Ctrl-C too, and stops us
    gc.set_threshold(50_000)  # as the command line does, and for the same reason
    # Once glibc has freed a block this large, it keeps freed arrays for reuse, which saves page faults.
    bytes(30 << 20)
    _unset_safe_path()
    show_progress()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
