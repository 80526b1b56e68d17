"""Keeps count of a service's free allowance, so that long downloads leave room for the daily ones.

A long download that does not fit is not sent. Its station joins a queue, which says when to build again.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeVar

from rivertemp_pipeline.errors import AllowanceError
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.sources import service as services
from rivertemp_pipeline.sources.service import LONGEST_WAIT_S, NOTES, Service, TransferError

FOLDER = f"{NOTES}/allowances"
MINUTE, HOUR, DAY = 60, 3600, 86_400
HISTORY_SHARE = 0.7  # of each limit; the rest is left for the stations that are already served
CLOCK_MARGIN_S = 60  # the service's clock is not ours

T = TypeVar("T")


@dataclass(frozen=True)
class Claim:
    """What a request costs, and who waits for it."""

    url: str
    calls: float = 1
    share: float = 1  # below 1, it is held back once this share of a limit would be passed
    waiter: str | None = None  # "station/source label", if a build would carry the download on


@dataclass
class Window:
    span_s: int
    limit: float
    spent: float = 0
    ends: float = 0


@dataclass(frozen=True)
class Queue:
    """The stations whose downloads wait for a service's allowance."""

    service: str
    stations: list[str]
    retry_at: datetime
    done_at: datetime  # an estimate

    def __str__(self) -> str:
        return (
            f"{len(self.stations)} station(s) wait for the free allowance of {self.service}. Their "
            f"downloads continue at the first build after {_shown(self.retry_at)}, and should be complete "
            f"at about {_shown(self.done_at)}"
        )


@dataclass
class Ledger:
    """The calls made in each current minute, hour or day, and the claims that were refused."""

    service: str
    rolling: bool
    keyed: bool
    windows: list[Window]
    enforced: bool = False  # a server of the user's own may have no limits
    retry_at: float = 0
    waiting: dict[str, tuple[Claim, float]] = field(default_factory=dict)  # with its own time to retry

    def renew(self, now: float) -> None:
        for window in self.windows:
            if now >= window.ends:
                window.spent = 0
                window.ends = now + window.span_s - (0 if self.rolling else now % window.span_s)

    def spend(self, claim: Claim, now: float) -> None:
        for window in self.windows:
            window.spent += claim.calls
            if self.rolling and claim.share < 1:
                window.ends = now + window.span_s

    def refused_until(self, claim: Claim) -> float:
        """0 if the claim fits now. One that can never fit is sent, for the service to say what is wrong."""
        full = (
            window.ends + CLOCK_MARGIN_S
            for window in self.windows
            if window.span_s > MINUTE
            and window.spent + claim.calls > claim.share * window.limit >= claim.calls
        )
        return max(full, default=0) if self.enforced and claim.share < 1 else 0

    def queue(self) -> Queue:
        """Play the waiting claims through a copy of the windows, to find when the last one fits."""
        ahead, now = replace(self, windows=[replace(window) for window in self.windows]), self.retry_at
        for claim in {claim.url: claim for claim, _ in self.waiting.values()}.values():
            ahead.renew(now)
            now = ahead.refused_until(claim) or now
            ahead.renew(now)
            ahead.spend(claim, now)
        stations = sorted({waiter.partition("/")[0] for waiter in self.waiting})
        return Queue(self.service, stations, _moment(self.retry_at), _moment(now))


@dataclass(frozen=True)
class Allowance:
    name: str
    limits: Mapping[int, float]  # the calls allowed without a key, by the seconds that they are counted over
    rolling: bool  # counted over the time just past, and not from the start of each minute, hour or UTC day
    key_variable: str

    def request(self, lake: Lake, service: Service, claim: Claim, attempt: Callable[[], T]) -> T:
        """`service.persist` within the allowance. Raises AllowanceError if that is used up."""
        with self._ledger(lake) as ledger:
            ledger.enforced |= service.address == service.default and not ledger.keyed
            if until := ledger.refused_until(claim):
                raise self._refusal(ledger, claim, until, f"the free allowance of {self.name} is used up")
            for window in ledger.windows if ledger.enforced else ():
                if window.span_s <= MINUTE and window.spent >= window.limit:
                    services.pause(max(0, window.ends - time.time()) + 1)
                    ledger.renew(time.time())
            ledger.spend(claim, time.time())

        def watched() -> T:
            try:
                return attempt()
            except TransferError as error:
                if error.status == 429:
                    with self._ledger(lake) as ledger:
                        ledger.enforced |= not ledger.keyed
                raise

        try:
            return service.persist(lake, watched)
        except TransferError as error:
            with self._ledger(lake) as ledger:
                ledger.spend(replace(claim, calls=-claim.calls, share=1), time.time())
                if error.status != 429:
                    raise
                until = time.time() + (error.wait_s if error.wait_s > LONGEST_WAIT_S else HOUR)
                raise self._refusal(ledger, claim, until, service.explain(error)) from None

    def learn(self, lake: Lake, span_s: int, limit: int, remaining: int) -> None:
        """Take the service's own count, which includes the calls of other programs."""
        with self._ledger(lake) as ledger:
            ledger.enforced = True
            for window in ledger.windows:
                if window.span_s == span_s:
                    window.limit, window.spent = limit, limit - remaining

    def leave_queue(self, lake: Lake, waiter: str) -> None:
        if (ledger := _read(lake, self._path)) and waiter in ledger.waiting:
            with self._ledger(lake) as ledger:
                ledger.waiting.pop(waiter, None)

    def _refusal(self, ledger: Ledger, claim: Claim, until: float, reason: str) -> AllowanceError:
        outlook = f"Try again after {_shown(_moment(until))}"
        if claim.waiter is not None:
            ledger.waiting[claim.waiter], ledger.retry_at = (claim, until), until
            outlook = str(ledger.queue())
        remedy = "" if ledger.keyed else f". A key in {self.key_variable} raises the limit"
        return AllowanceError(f"{reason}. {outlook}{remedy}", _moment(until))

    @property
    def _path(self) -> str:
        return f"{FOLDER}/{self.name.lower()}.json"

    @contextmanager
    def _ledger(self, lake: Lake) -> Iterator[Ledger]:
        with lake.lock(self._path):
            ledger, keyed = _read(lake, self._path), bool(services.key(self.key_variable))
            if ledger is None or ledger.keyed != keyed:
                windows = [Window(*limit) for limit in self.limits.items()]
                waiting = ledger.waiting if ledger else {}
                ledger = Ledger(self.name, self.rolling, keyed, windows, False, time.time(), waiting)
            ledger.renew(time.time())
            # A station that has not come back a day after its time has left its study.
            ledger.waiting = {name: w for name, w in ledger.waiting.items() if w[1] + DAY > time.time()}
            try:
                yield ledger
            finally:
                lake.put(self._path, to_json(asdict(ledger)), sync=False)


def queues(lake: Lake) -> list[Queue]:
    """For each service that has any, the downloads that wait for its allowance. It asks no service."""
    ledgers = (_read(lake, path) for path in lake.files(FOLDER))
    return [ledger.queue() for ledger in ledgers if ledger and ledger.waiting]


def _read(lake: Lake, path: str) -> Ledger | None:
    if (note := lake.pinned(path)) is None:
        return None
    windows = [Window(**window) for window in note["windows"]]
    waiting = {name: (Claim(**claim), until) for name, (claim, until) in note["waiting"].items()}
    return Ledger(**{**note, "windows": windows, "waiting": waiting})


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds), UTC)


def _shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
