"""An outside service: its address, how it fails, and when it is asked again."""

import logging
import math
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar
from urllib.parse import urlsplit

import tenacity

from rivertemp_pipeline.errors import AllowanceError, RivertempError
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake

NOTES = "_downloads"  # the lake's folder for what the services have told us
ATTEMPTS = 5
LONGEST_WAIT_S = 120
DEADLINE_IN_TIMEOUTS = 30  # a transfer that trickles is given up after this many timeouts
OUTAGE, SILENCE = timedelta(minutes=5), timedelta(minutes=1)
TIMED_OUT = "timed out"

T = TypeVar("T")
log = logging.getLogger("rivertemp")


class TransferError(RivertempError):
    """A request that failed. `problem` is the same for every station that meets the same fault."""

    def __init__(
        self, problem: str, detail: str = "", status: int = 0, retry: bool = True, wait_s: float = 0
    ) -> None:
        super().__init__(problem, detail, status, retry, wait_s)
        self.problem, self.detail = problem, detail
        self.status, self.retry, self.wait_s = status, retry, wait_s

    def __str__(self) -> str:
        return f"{self.problem} ({self.detail})" if self.detail else self.problem

    @classmethod
    def of_status(cls, status: int, retry_after: str | None, detail: str = "") -> "TransferError":
        wait_s = float(retry_after) if retry_after and retry_after.isdecimal() else 0
        retry = status in (408, 429) or status >= 500
        problem = "is over its rate limit, HTTP 429" if status == 429 else f"answered HTTP {status}"
        return cls(problem, detail, status, retry, wait_s)

    @classmethod
    def too_large(cls, limit: int) -> "TransferError":
        return cls(f"sent more than the limit of {limit / 2**20:,.0f} MiB", retry=False)


@dataclass(frozen=True)
class Service:
    name: str
    variable: str  # of the environment, for another address than the default
    default: str

    @property
    def address(self) -> str:
        address = (os.environ.get(self.variable) or self.default).strip().rstrip("/")
        # An address is written to logs and to the lake, so it may hold no password or key.
        if not address.startswith(("http://", "https://")) or {"@", "?"} & set(address):
            raise RivertempError(f"{self.variable} must be an http(s) address with no password or query")
        return address

    def persist(self, lake: Lake, attempt: Callable[[], T]) -> T:
        """Call `attempt` until it works, as long as trying again can help.

        The lake notes a fault that outlasted the retries. Other stations and workers then try just once
        while it lasts, and for a minute not at all if it cost a timeout.
        """
        note = f"{NOTES}/outages/{self.variable.lower()}.json"
        outage = lake.pinned(note) or {}
        age = timedelta(seconds=time.time() - outage.get("at", 0))
        known = outage.get("problem") if outage.get("address") == self.address and age < OUTAGE else None
        if known == TIMED_OUT and age < SILENCE:
            raise TransferError(TIMED_OUT, "less than a minute ago, so it was not asked again")

        def worth_it(error: BaseException) -> bool:
            if not isinstance(error, TransferError):
                return False
            return error.retry and error.problem != known and error.wait_s <= LONGEST_WAIT_S

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(worth_it),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=self._wait_s,
            sleep=pause,
            reraise=True,
        )
        try:
            result = retrying(attempt)
        except TransferError as error:
            if error.retry:
                lake.put(
                    note, to_json({"address": self.address, "problem": error.problem, "at": time.time()})
                )
            raise
        if outage:
            lake.put(note, b"{}")
        return result

    def _wait_s(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, TransferError)
        wait_s = max(
            error.wait_s, _seconds("RIVERTEMP_RETRY_WAIT_S", 0.5) * 2.0 ** (state.attempt_number - 1)
        )
        if wait_s >= 10 and state.attempt_number < ATTEMPTS:
            log.info(f"{self.name} {error}; asking again in {wait_s:.0f} s")
        return wait_s

    def explain(self, error: RivertempError) -> str:
        if isinstance(error, AllowanceError):
            return str(error)
        if not isinstance(error, TransferError):
            return f"{self.name}: {error}"
        return f"{self.name} at {urlsplit(self.address).netloc} {error}"


def key(variable: str) -> str:
    """A service's key from the environment, or an empty string."""
    secret = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", secret):
        raise RivertempError(f"{variable} holds a space or a character that no key has; paste it again")
    return secret


def pause(seconds: float) -> None:
    time.sleep(seconds)


def timeout_s() -> float:
    """How long a service may stay silent."""
    return _seconds("RIVERTEMP_TIMEOUT_S", 60)


def _seconds(variable: str, default: float) -> float:
    try:
        seconds = float(os.environ.get(variable) or default)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise RivertempError(f"{variable} must be a number of seconds, above 0 and up to a day")
    return seconds
