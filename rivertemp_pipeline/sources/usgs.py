"""Daily values of a US gauge, from the USGS Water Data OGC API."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import PurePosixPath
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import usgs_api
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.sources import periods, usgs_refresh
from rivertemp_pipeline.sources.allowance import HISTORY_SHARE
from rivertemp_pipeline.sources.download import DatedDownload, fall_back, turn
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import NOTES
from rivertemp_pipeline.sources.usgs_requests import ALLOWANCE, USGS, daily_url, get, pages

GAUGES_AT_ONCE = 50
FORGOTTEN_AFTER_S = 7 * 86_400  # a gauge that no station has wanted for so long is left out of the refreshes


def _site_number(given: str) -> str:
    number = given.strip().upper().removeprefix("USGS-")
    if not re.fullmatch(r"[0-9]{7,15}", number):
        raise ValueError(f"'{given}' is not a USGS site number, which has 8 to 15 digits, as 01426500 does")
    return number.zfill(8)  # a spreadsheet drops the leading zero


def gauge_of(site: Site) -> str | None:
    """The station's `usgs_site` label, or else its own id if that is a site number."""
    try:
        return _site_number(site.labels.get("usgs_site", site.station))
    except ValueError as error:
        if "usgs_site" in site.labels:
            raise RivertempError(f"station {site.station}: {error}") from None
        return None


class UsgsSource(DatedDownload):
    """Daily water temperature and discharge of a gauge of the U.S. Geological Survey."""

    kind: str = "usgs"
    site: Annotated[str, AfterValidator(_site_number)] | None = None
    series: tuple[str, ...] = ()  # time_series_ids, where a gauge has several sensors
    credit: str = "U.S. Geological Survey, Water Data for the Nation"
    terms: str = "Public domain. Provisional values are subject to revision."

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        gauge = self.site or gauge_of(site)
        if gauge is None:
            raise RivertempError(
                f"station {site.station} has no USGS site number; give the source a `site`, "
                "or the station table a column usgs_site"
            )
        wanted, waiter = (self.start, self.last_day(site)), self.waiter(site)
        ALLOWANCE.leave_queue(lake, waiter)
        with turn(lake, "usgs"):
            # Gauges are refreshed together only if they end together.
            holding = periods.Holding(lake, f"usgs-{gauge}", held, f"usgs/to-{self.end or 'date'}")
            try:
                _update(holding, site.station, wanted, waiter)
                collected = Collected(holding.listing(wanted))
            except RivertempError as error:
                collected = fall_back(USGS, error, site, holding.listing(wanted))
            finally:
                holding.save(site.station)
        found: set[str] = set()
        for file in reversed(collected.files):
            found.update(row.probe for row in usgs_api.statements(holding.document(file), file.name))
            if found and found.issuperset(self.series):
                return collected
        if found:
            absent = min(set(self.series) - found)
            raise RivertempError(f"station {site.station}, USGS {gauge}: {unknown('series', absent, found)}")
        raise RivertempError(
            f"station {site.station}: USGS has no daily water temperature or discharge at site {gauge} "
            f"from {self.start} on; check the number, or set an earlier `start`"
        )

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        return periods.within(usgs_api.read(json.loads(data), name, self.series), name)


def _update(holding: periods.Holding, station: str, wanted: periods.Period, waiter: str) -> None:
    """Refresh the days held, together with other gauges, and then download any that are lacking."""
    lake, gauge, started = holding.lake, holding.subject.removeprefix("usgs-"), time.time()
    if not holding.listing(wanted):
        holding.files = []
        holding.mark_checked(started, wanted[1])
        gaps = [wanted]
    else:
        if not holding.is_current(station, wanted[1]):
            holdings = {gauge: holding, **_other_gauges(holding)}
            # A gauge further east may have a day more.
            last = date.fromisoformat(max(str(wanted[1]), *(each.through for each in holdings.values())))
            if fault := usgs_refresh.refresh(lake, holdings, last, waiter).get(gauge):
                raise fault
        # The days after the last file have just been asked for.
        gaps = [gap for gap in holding.gaps(wanted) if gap[1] < wanted[1]]
    for gap in gaps:
        replies = list(pages(lake, daily_url([gauge], gap), waiter, HISTORY_SHARE))
        for reply in replies:
            usgs_api.statements(reply.document, "its reply")
        holding.put(gap, replies)


def _other_gauges(holding: periods.Holding) -> dict[str, periods.Holding]:
    """Those of the lake that were refreshed longest ago, so that none is always last."""
    lake, folder = holding.lake, PurePosixPath(holding.path).parent
    notes = {path: lake.pinned(path) for path in lake.files(str(folder)) if path != holding.path}
    notes = {path: note for path, note in notes.items() if note and note["files"]}
    wanted = [path for path, note in notes.items() if note["wanted_at"] > time.time() - FORGOTTEN_AFTER_S]
    oldest = sorted(wanted, key=lambda path: notes[path]["checked"])[: GAUGES_AT_ONCE - 1]
    others = (periods.Holding(lake, PurePosixPath(path).stem, (), f"usgs/{folder.name}") for path in oldest)
    return {other.subject.removeprefix("usgs-"): other for other in others if other.files}


def located(lake: Lake, site: Site, waiter: str | None = None) -> Site:
    """The site with coordinates: its own, or else its gauge's, which are asked for once."""
    if site.latitude is not None and site.longitude is not None:
        return site
    gauge = gauge_of(site)
    if gauge is None:
        raise RivertempError(
            f"station {site.station} needs a `latitude` and a `longitude` for its weather, "
            "or a usgs_site label to find them by"
        )
    note = f"{NOTES}/usgs/{gauge}.json"
    if waiter is not None:
        ALLOWANCE.leave_queue(lake, waiter)
    if lake.pinned(note) is None:
        try:
            url = f"{USGS.address}/collections/monitoring-locations/items?f=json&id=USGS-{gauge}"
            reply = get(lake, url, waiter, HISTORY_SHARE)
        except RivertempError as error:
            fall_back(USGS, error, site, ())
        match reply.document["features"]:
            case [{"geometry": {"coordinates": [float(longitude), float(latitude)]}}]:
                lake.pin(note, {"latitude": latitude, "longitude": longitude})
            case _:
                raise RivertempError(f"station {site.station}: USGS has no site {gauge}; check the number")
    return replace(site, **lake.pinned(note))
