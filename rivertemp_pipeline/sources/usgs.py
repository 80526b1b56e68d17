"""Daily values of a US gauge, from the USGS Water Data OGC API."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

import pandas as pd
from pydantic import AfterValidator

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import usgs_api
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.sources import periods
from rivertemp_pipeline.sources.download import DatedDownload, fall_back
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import NOTES, Service, TransferError

USGS = Service("USGS", "RIVERTEMP_USGS_URL", "https://api.waterdata.usgs.gov/ogcapi/v1")
PAGE_ROWS = 50_000  # the most that the service allows
MOST_PAGES = 100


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
        series = periods.Series(USGS, f"usgs-{gauge}", partial(_ask, lake, gauge), usgs_api.statements)
        collected = periods.refresh(lake, site, series, (self.start, self.last_day(site)), held)
        found: set[str] = set()
        for file in collected.files:
            found.update(usgs_api.statements(json.loads(lake.read(file.path)), file.name)["probe"])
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


def located(lake: Lake, site: Site) -> Site:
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
    if lake.pinned(note) is None:
        try:
            reply = _get(lake, "monitoring-locations", urlencode({"f": "json", "id": f"USGS-{gauge}"}))
        except TransferError as error:
            fall_back(USGS, error, site, ())
        match reply.document["features"]:
            case [{"geometry": {"coordinates": [float(longitude), float(latitude)]}}]:
                lake.pin(note, {"latitude": latitude, "longitude": longitude})
            case _:
                raise RivertempError(f"station {site.station}: USGS has no site {gauge}; check the number")
    return replace(site, **lake.pinned(note))


def _ask(lake: Lake, gauge: str, first: date, last: date) -> list[periods.Reply]:
    parameters, statistics = (",".join(sorted(set(codes))) for codes in zip(*usgs_api.SERIES, strict=True))
    query: str | None = urlencode(
        {
            "f": "json",
            "monitoring_location_id": f"USGS-{gauge}",
            "parameter_code": parameters,
            "statistic_id": statistics,
            "time": f"{first}/{last}",
            "skipGeometry": "true",
            "limit": PAGE_ROWS,
        },
        safe=",/",
    )
    pages: dict[str, periods.Reply] = {}
    while query is not None:
        if query in pages or len(pages) == MOST_PAGES:
            raise TransferError("sent pages without end")
        pages[query] = _get(lake, "daily", query)
        query = _next_query(pages[query].document)
    return list(pages.values())


def _next_query(document: Any) -> str | None:
    """Only the link's query is followed, so that the key goes to no other host."""
    for link in document.get("links") or ():
        match link:
            case {"rel": "next", "href": str(address)}:
                return urlsplit(address).query
    return None


def _get(lake: Lake, collection: str, query: str) -> periods.Reply:
    from rivertemp_pipeline.sources.transfer import get_json

    key = os.environ.get("API_USGS_PAT", "").strip()  # the name that the agency's own clients use
    if not re.fullmatch(r"[!-~]*", key):
        raise RivertempError("API_USGS_PAT holds a space or a character that no key has; paste it again")
    url = f"{USGS.address}/collections/{collection}/items?{query}"
    try:
        attempt = partial(get_json, url, usgs_api.recognises, {"X-Api-Key": key} if key else None)
        return periods.Reply(*USGS.persist(lake, attempt), url)
    except TransferError as error:
        if error.status == 429 and not key:
            error.detail = "a free key in API_USGS_PAT raises the limit"
        elif error.status in (401, 403) and key:
            error.detail = "it may not know the key in API_USGS_PAT"
        raise
