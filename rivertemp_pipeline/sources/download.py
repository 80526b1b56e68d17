"""What the sources that download have in common: their period, their fallback, and taking turns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import ClassVar, Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from rivertemp_pipeline.errors import AllowanceError, RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site, Source
from rivertemp_pipeline.sources.service import Service

DAY = timedelta(days=1)


class Download(Source):
    refresh_after: ClassVar[timedelta | None] = timedelta(hours=6)

    def waiter(self, site: Site) -> str:
        """Its name in the queue for a service's allowance."""
        return f"{site.station}/{self.label or self.kind}"


class DatedDownload(Download):
    start: date = date(2016, 1, 1)
    end: date | None = None  # by default, the last day that is over

    overlap = "revise"

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end is not None and self.end < self.start:
            raise ValueError(f"`end` ({self.end}) is before `start` ({self.start})")
        return self

    def last_day(self, site: Site) -> date:
        last = min(self.end or date.max, today(site) - DAY)
        if last < self.start:
            raise RivertempError(
                f"station {site.station}: {self.kind} starts on {self.start}, which is not over yet; "
                "set an earlier `start`"
            )
        return last


def utc_offset_h(site: Site) -> int:
    """Whole hours of standard time: by the zone, else the longitude, else where a day ends last."""
    if site.timezone is not None:
        seasons = (datetime(2025, month, 1, tzinfo=ZoneInfo(site.timezone)).utcoffset() for month in (1, 7))
        return min(offset or timedelta() for offset in seasons) // timedelta(hours=1)
    return -12 if site.longitude is None else round(site.longitude / 15)


def today(site: Site) -> date:
    return (datetime.now(UTC) + timedelta(hours=utc_offset_h(site))).date()


def fall_back(
    service: Service, error: RivertempError, site: Site, held: Sequence[RawFile], remedy: str = ""
) -> Collected:
    """The files that the lake holds, with a warning; or the failure itself if it holds none."""
    fault = service.explain(error)
    if isinstance(error, AllowanceError):
        if not held:
            raise AllowanceError(f"station {site.station}: {fault}", error.retry_at) from None
        return Collected(held, [f"{fault}. This build uses what the lake already holds"])
    if not held:
        remedy = remedy or "check the source's settings and the network, and build again"
        raise RivertempError(
            f"station {site.station}: {fault}, and the lake holds nothing from it yet; {remedy}"
        ) from None
    warning = f"{fault}, so this build uses what the lake already holds"
    return Collected(held, [f"{warning}; {remedy}" if remedy else warning])


def is_kept(lake: Lake, path: str) -> bool:
    record = lake.record(path)
    return record is not None and lake.intact(record)


@contextmanager
def turn(lake: Lake, name: str) -> Iterator[Path]:
    """Wait until no other worker on this machine is fetching `name`; yields a path for its partial file."""
    lock = lake.lock(name)
    with lock:
        yield Path(lock.lock_file).with_suffix(".part")
