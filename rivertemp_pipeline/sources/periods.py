"""What the lake holds of a daily series, as files that each answer for a period.

A file's name says which days it answers for. A newer file cuts the older names short, so no two overlap and
a value that the agency withdraws is gone. All the stations and studies that want a series share it.
"""

import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.sources.download import DAY, fall_back, turn
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import NOTES, Service, TransferError

NAME = re.compile(r"(?P<subject>.+)_(?P<first>[\d-]{10})_(?P<last>[\d-]{10})(?P<ending>(_page\d+)?\.json)")
SHARED_FOR_S = 1800  # how long what was fetched for one station also serves the others
ALWAYS = date.min, date(9000, 1, 1)
NO_ROWS = "sent no rows for days that it has given before"

Period = tuple[date, date]


@dataclass(frozen=True)
class Reply:
    data: bytes
    document: Any  # the same, parsed
    origin: str


class Holding:
    """The intact files of one series, and when the service was last asked about them.

    `held` is a station's last listing. It fills in what the lake's note lacks, so that a lost note, or a lake
    from before there were such notes, costs no download.
    """

    def __init__(
        self, lake: Lake, subject: str, held: Sequence[RawFile] = (), folder: str = "series"
    ) -> None:
        self.lake, self.subject, self.path = lake, subject, f"{NOTES}/{folder}/{subject}.json"
        note = lake.pinned(self.path) or {}
        noted = [RawFile(**file) for file in note.get("files", ())]
        self.files = _intact(lake, noted)
        self.checked: float = note.get("checked", time.time())
        self.through: str = note.get("through", "")  # the last day that was asked for then
        self.served: list[str] = note.get("served", [])  # the stations that have had that answer
        self.wanted_at: float = note.get("wanted_at", 0)
        own: list[RawFile] = []
        for file in (file for file in held if subject_of(file.name) == subject):
            period = period_of(file.name)
            own = [*_without(own, period), *(f for f in own if period_of(f.name) == period), file]
        for file in _intact(lake, [file for gap in self.gaps(ALWAYS) for file in _cut(own, gap)]):
            self.files.append(file)
            stored = datetime.fromisoformat(lake.require(file.path).made_at).timestamp()
            self.checked = min(self.checked, stored)
        if self.files != noted:
            self.through = ""

    def listing(self, wanted: Period = ALWAYS) -> list[RawFile]:
        return sorted(_cut(self.files, wanted), key=lambda file: period_of(file.name))

    def span(self, wanted: Period = ALWAYS) -> Period | None:
        periods = [period_of(file.name) for file in self.listing(wanted)]
        return (periods[0][0], periods[-1][1]) if periods else None

    def gaps(self, wanted: Period) -> list[Period]:
        periods = [period_of(file.name) for file in self.listing(wanted)]
        firsts = [wanted[0], *(last + DAY for _, last in periods)]
        ends = [*(first for first, _ in periods), wanted[1] + DAY]
        return [(first, end - DAY) for first, end in zip(firsts, ends, strict=True) if first < end]

    def document(self, file: RawFile) -> Any:
        return json.loads(self.lake.read(file.path))

    def put(self, period: Period, pages: Sequence[Reply]) -> None:
        self.files = _without(self.files, period)
        for number, page in enumerate(pages, 1):
            name = name_of(self.subject, period, f"_page{number}.json" if number > 1 else ".json")
            self.files.append(RawFile(name, self.lake.keep(page.data, name, page.origin).path, page.origin))

    def is_current(self, station: str, last: date) -> bool:
        """Whether another station has just had it refreshed. A station that comes back wants news."""
        recent = 0 <= time.time() - self.checked < SHARED_FOR_S
        return recent and self.through >= str(last) and station not in self.served

    def mark_checked(self, at: float, through: date) -> None:
        self.checked, self.through, self.served = at, str(through), []

    def save(self, station: str | None = None) -> None:
        if station is not None:
            self.served, self.wanted_at = sorted({*self.served, station}), time.time()
        note = {name: getattr(self, name) for name in ("checked", "through", "served", "wanted_at")}
        note["files"] = [asdict(file) for file in self.listing()]
        self.lake.put(self.path, to_json(note), sync=False)


@dataclass(frozen=True)
class Series:
    service: Service
    subject: str  # all that was asked but the period; files of another subject are not reused
    ask: Callable[[date, date], Sequence[Reply]]  # the pages of one period
    rows: Callable[[Any, str], pd.DataFrame]  # of a document: `date` and the values, in order
    first_open_day: Callable[[Holding, Period], date]  # the wanted days before it will not change


def refresh(lake: Lake, site: Site, series: Series, wanted: Period, held: Sequence[RawFile]) -> Collected:
    """Ask for the days that may still change, and then for any that are lacking."""
    with turn(lake, series.subject):
        holding, started = Holding(lake, series.subject, held), time.time()
        try:
            if not holding.is_current(site.station, wanted[1]):
                if holding.listing(wanted):
                    _refresh_last_days(holding, series, wanted)
                holding.mark_checked(started, wanted[1])
            for gap in holding.gaps(wanted):
                holding.put(gap, _checked(series, gap)[0])
        except RivertempError as error:
            return fall_back(series.service, error, site, holding.listing(wanted))
        finally:
            holding.save(site.station)
        return Collected(holding.listing(wanted))


def _refresh_last_days(holding: Holding, series: Series, wanted: Period) -> None:
    """A request begins on day 1, 8, 15, 22 or 29, so that it replaces the last ones and few files remain.

    A month that is over is asked for once more as a whole, which also brings any late correction.
    """
    first = series.first_open_day(holding, wanted)
    if first > wanted[1]:
        return
    first -= (first.day - 1) % 7 * DAY
    month_end = first.replace(day=1) - DAY
    for period in (max(first, wanted[0]), wanted[1]), (max(month_end.replace(day=1), wanted[0]), month_end):
        files, is_month = holding.listing(period), period[1] == month_end
        if is_month and len(files) < 2:
            continue
        pages, fresh = _checked(series, period)
        known: Iterable[pd.DataFrame] = (
            within(series.rows(holding.document(file), file.name), file.name) for file in files
        )
        if fresh.empty and any(map(len, known := list(known))):
            raise TransferError(NO_ROWS)
        # Every reply has a time stamp of its own, so it is the rows that are compared.
        if is_month or holding.gaps(period) or not pd.concat(known, ignore_index=True).equals(fresh):
            holding.put(period, pages)


def _checked(series: Series, period: Period) -> tuple[Sequence[Reply], pd.DataFrame]:
    """A period's pages, once they have been read without fault, and their rows."""
    pages, name = series.ask(*period), name_of(series.subject, period)
    rows = (within(series.rows(page.document, "its reply"), name) for page in pages)
    return pages, pd.concat(rows, ignore_index=True)


def within(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of the days that a listed file answers for."""
    (first, last), days = map(np.datetime64, period_of(name)), rows["date"].to_numpy()
    inside = (days >= first) & (days <= last)
    return (rows if inside.all() else rows[inside]).reset_index(drop=True)


def name_of(subject: str, period: Period, ending: str = ".json") -> str:
    return f"{subject}_{period[0]}_{period[1]}{ending}"


def subject_of(name: str) -> str:
    return _parts(name)["subject"]


def period_of(name: str) -> Period:
    parts = _parts(name)
    return date.fromisoformat(parts["first"]), date.fromisoformat(parts["last"])


def _parts(name: str) -> re.Match[str]:
    parts = NAME.fullmatch(name)
    assert parts is not None, f"{name} was not named by this module"
    return parts


def _cut(files: Sequence[RawFile], wanted: Period) -> list[RawFile]:
    kept = []
    for file in files:
        parts, period = _parts(file.name), period_of(file.name)
        period = max(period[0], wanted[0]), min(period[1], wanted[1])
        if period[0] <= period[1]:
            kept.append(replace(file, name=name_of(parts["subject"], period, parts["ending"])))
    return kept


def _without(files: Sequence[RawFile], period: Period) -> list[RawFile]:
    return _cut(files, (ALWAYS[0], period[0] - DAY)) + _cut(files, (period[1] + DAY, ALWAYS[1]))


def _intact(lake: Lake, files: Sequence[RawFile]) -> list[RawFile]:
    """Without the periods of which a page is damaged, or was freed."""
    lost = set()
    for file in files:
        try:
            if lake.intact(lake.require(file.path)):
                continue
        except RivertempError:
            pass
        lost.add(period_of(file.name))
    return [file for file in files if period_of(file.name) not in lost]
