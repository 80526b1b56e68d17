"""Keeps a daily series current with few requests and few files.

A reply is kept whole, and its name in the listing says which days it answers for. A newer reply cuts the
older names short, so no two overlap: a value that the agency withdraws is gone, and a year of daily
refreshes leaves about a file a month.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.sources.download import DAY, fall_back
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import Service, TransferError

RECENT = timedelta(days=30)  # before the last day held: these are always asked for again
NAME = re.compile(r"(?P<subject>.+)_(?P<first>[\d-]{10})_(?P<last>[\d-]{10})(?P<ending>(_page\d+)?\.json)")

Period = tuple[date, date]


@dataclass(frozen=True)
class Reply:
    data: bytes
    document: Any  # the same, parsed
    origin: str


@dataclass(frozen=True)
class Series:
    service: Service
    subject: str  # all that was asked but the period; files of another subject are not reused
    ask: Callable[[date, date], Sequence[Reply]]  # the pages of one period
    rows: Callable[[Any, str], pd.DataFrame]  # of a document: `date`, the values, and perhaps `provisional`


def within(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of the days that a listed file answers for."""
    first, last = _period(name)
    return rows[rows["date"].between(pd.Timestamp(first), pd.Timestamp(last))].reset_index(drop=True)


def refresh(lake: Lake, site: Site, series: Series, wanted: Period, held: Sequence[RawFile]) -> Collected:
    files = _cut([file for file in held if file.name.startswith(f"{series.subject}_")], *wanted)
    known = _known(lake, series, files, wanted[0])
    try:
        replies = {period: series.ask(*period) for period in _open_periods(known, *wanted)}
        fresh = {
            period: pd.concat(
                within(series.rows(reply.document, "its reply"), _name(series.subject, period))
                for reply in pages
            )
            for period, pages in replies.items()
        }
        if known is not None and len(known) and not any(map(len, fresh.values())):
            raise TransferError("sent no rows for days that it has given before")
    except RivertempError as error:
        return fall_back(series.service, error, site, files)
    changed = False
    for period, pages in replies.items():
        # Every reply has a time stamp of its own, so it is the rows that are compared.
        changed = changed or known is None or not _same(within(known, _name("held", period)), fresh[period])
        if changed:
            files = _cut(files, wanted[0], period[0] - DAY)
            for number, reply in enumerate(pages, 1):
                name = _name(series.subject, period, f"_page{number}.json" if number > 1 else ".json")
                files.append(RawFile(name, lake.keep(reply.data, name, reply.origin).path, reply.origin))
    return Collected(files)


def _name(subject: str, period: Period, ending: str = ".json") -> str:
    return f"{subject}_{period[0]}_{period[1]}{ending}"


def _parts(name: str) -> re.Match[str]:
    parts = NAME.fullmatch(name)
    assert parts is not None, f"{name} was not named by this module"
    return parts


def _period(name: str) -> Period:
    return date.fromisoformat(_parts(name)["first"]), date.fromisoformat(_parts(name)["last"])


def _cut(files: Sequence[RawFile], first: date, last: date) -> list[RawFile]:
    kept = []
    for file in files:
        parts, period = _parts(file.name), _period(file.name)
        period = max(period[0], first), min(period[1], last)
        if period[0] <= period[1]:
            kept.append(replace(file, name=_name(parts["subject"], period, parts["ending"])))
    return kept


def _known(lake: Lake, series: Series, files: Sequence[RawFile], first: date) -> pd.DataFrame | None:
    """The rows held, or None if all must be fetched: a file is damaged, or the first days are lacking."""
    if not files or _period(files[0].name)[0] > first:
        return None
    try:
        return pd.concat(
            within(series.rows(json.loads(lake.read(file.path)), file.name), file.name) for file in files
        )
    except RivertempError:
        return None


def _open_periods(known: pd.DataFrame | None, first: date, last: date) -> list[Period]:
    """Older provisional days have a request of their own, so that a new day does not store them again."""
    if known is None or known.empty:
        return [(first, last)]
    recent = max(first, (known["date"].max() - RECENT).date().replace(day=1))
    provisional = known["date"][known["provisional"].to_numpy()] if "provisional" in known else ()
    oldest = min(provisional).date() if len(provisional) else recent
    return [(oldest, recent - DAY), (recent, last)] if oldest < recent else [(recent, last)]


def _same(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    both = pd.concat([one, other])
    return len(one) == len(other) and bool(both.duplicated(keep=False).all())
