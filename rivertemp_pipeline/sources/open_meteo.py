"""Past daily weather at any coordinates, from Open-Meteo's archive; and how any of its services is asked."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import open_meteo
from rivertemp_pipeline.sources import allowance, periods
from rivertemp_pipeline.sources.download import DAY, DatedDownload, fall_back, utc_offset_h
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import NOTES, Service, key
from rivertemp_pipeline.sources.usgs import located

ARCHIVE = Service(
    "Open-Meteo's archive",
    "RIVERTEMP_OPEN_METEO_ARCHIVE_URL",
    "https://archive-api.open-meteo.com/v1/archive",
)
ALLOWANCE = allowance.Allowance(
    "Open-Meteo",
    {allowance.MINUTE: 600, allowance.HOUR: 5_000, allowance.DAY: 10_000},
    rolling=False,
    key_variable="OPEN_METEO_API_KEY",
)
DEFAULT_MODEL = "era5"  # the service's own default changes model in 2017 and again for the last few days
LONGEST_REFRESH_DAYS = 62  # a request for more is a download of history
HEIGHT_STEP_M = 50  # at the service's lapse rate of 0.65 °C in 100 m, rounding moves the air by under 0.2 °C


@dataclass(frozen=True)
class Place:
    """What the weather is asked for: a cell of the model's grid at a height, or a station's own point."""

    latitude: float
    longitude: float
    utc_offset_h: int
    elevation_m: int | None = None

    @classmethod
    def own(cls, site: Site) -> "Place":
        assert site.latitude is not None and site.longitude is not None
        return cls(site.latitude, site.longitude, utc_offset_h(site))

    def subject(self, product: str, headings: Collection[str] = ()) -> str:
        """The start of its files' names. `headings` tell a choice of variables from another."""
        height = "" if self.elevation_m is None else f"_{self.elevation_m}m"
        choice = f"_{sha256(','.join(sorted(headings)).encode())[:6]}" if headings else ""
        point = f"{self.latitude:.4f}_{self.longitude:.4f}{height}"
        return f"open-meteo-{product}_{point}_utc{self.utc_offset_h:+d}{choice}"


@dataclass(frozen=True)
class Question:
    """A request to one of Open-Meteo's services, but for its period."""

    service: Service
    place: Place
    block: str  # "daily" or "hourly"
    headings: Sequence[str]
    options: Mapping[str, Any]
    waiter: str | None = None
    history_share: float = allowance.HISTORY_SHARE

    def ask(self, lake: Lake, first: date, last: date) -> list[periods.Reply]:
        from rivertemp_pipeline.sources.transfer import get_json

        place, days = self.place, (last - first).days + 1
        query = {
            "latitude": f"{place.latitude:.4f}",
            "longitude": f"{place.longitude:.4f}",
            **({} if place.elevation_m is None else {"elevation": place.elevation_m}),
            # Given a zone's name, the service applies today's offset to all years, so its days would depend
            # on the season of the download (open-meteo/open-meteo, 1255). Etc zones have the opposite sign.
            "timezone": f"Etc/GMT{-place.utc_offset_h:+d}" if place.utc_offset_h else "GMT",
            "wind_speed_unit": "ms",
            self.block: ",".join(self.headings),
            **self.options,
            "start_date": first,
            "end_date": last,
        }
        service, secrets = _signed_in(self.service)
        url = f"{service.address}?{urlencode(query, safe=',')}"
        share = self.history_share if days > LONGEST_REFRESH_DAYS else 1
        claim = allowance.Claim(url, calls(len(self.headings), days), share, self.waiter)
        attempt = partial(get_json, url, open_meteo.recognises, secrets)
        return [periods.Reply(*ALLOWANCE.request(lake, service, claim, attempt), url)]


def calls(variables: int, days: int) -> float:
    """What the service counts a request as: `calculateQueryWeight` in its source."""
    return max(1, variables / 10 * max(1, days / 14))


def _signed_in(service: Service) -> tuple[Service, dict[str, str]]:
    """A paid key goes to the service's `customer-` host, or the user's own address; never to a free host."""
    if not (secret := key(ALLOWANCE.key_variable)):
        return service, {}
    paid = replace(service, default=service.default.replace("://", "://customer-"))
    is_free = urlsplit(paid.address).hostname == urlsplit(service.default).hostname
    return (service, {}) if is_free else (paid, {"X-Api-Key": secret})


class OpenMeteoSource(DatedDownload):
    """Daily weather at the station's coordinates, from the reanalysis that Open-Meteo serves."""

    kind: str = "open_meteo"
    model: str = Field(DEFAULT_MODEL, pattern=r"^[a-z0-9_]{1,40}$")
    credit: str = "Weather data by Open-Meteo.com; ERA5 by the Copernicus Climate Change Service"
    terms: str = "CC BY 4.0. The free service is for non-commercial use only."

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        waiter, wanted = self.waiter(site), (self.start, self.last_day(site))
        ALLOWANCE.leave_queue(lake, waiter)
        site, subjects = located(lake, site, waiter), {periods.subject_of(file.name) for file in held}
        place = Place.own(site)
        # A series that was begun at the station's own point goes on there, so that it stays uniform.
        if place.subject(self.model) not in subjects:
            try:
                place = grid_cell(lake, site, self.model, waiter)
            except RivertempError as error:
                return fall_back(ARCHIVE, error, site, ())
        headings = [heading for heading, name in open_meteo.DAILY.items() if name in (self.variables or ())]
        if len(headings) == len(open_meteo.DAILY) or place.subject(self.model) in subjects:
            headings = []
        options = {
            "models": self.model,
            **({} if place.elevation_m is None else {"cell_selection": "nearest"}),
        }
        question = Question(ARCHIVE, place, "daily", headings or list(open_meteo.DAILY), options, waiter)
        subject = place.subject(self.model, headings)
        series = periods.Series(
            ARCHIVE, subject, partial(question.ask, lake), open_meteo.read, _first_to_come
        )
        return periods.refresh(lake, site, series, wanted, held)

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        return periods.within(open_meteo.read(json.loads(data), name), name)


def grid_cell(lake: Lake, site: Site, model: str = DEFAULT_MODEL, waiter: str | None = None) -> Place:
    """The cell that the service picks for a station, and the station's height. One call finds them, once.

    The service corrects a cell's temperatures to the height asked for, so stations share a download only
    where both agree.
    """
    own = Place.own(site)
    note = f"{NOTES}/open_meteo/cells/{own.subject(model)}.json"
    if lake.pinned(note) is None:
        question = Question(ARCHIVE, own, "daily", ["temperature_2m_mean"], {"models": model}, waiter)
        match question.ask(lake, date(2020, 1, 1), date(2020, 1, 1))[0].document:
            case {
                "latitude": float(north) | int(north),
                "longitude": float(east) | int(east),
                "elevation": float(height) | int(height),
            } if math.isfinite(north + east + height):
                cell = Place(north, east, own.utc_offset_h, HEIGHT_STEP_M * round(height / HEIGHT_STEP_M))
            case _:
                cell = own
        lake.pin(note, asdict(cell))
    return Place(**lake.pinned(note))


def _first_to_come(holding: periods.Holding, wanted: periods.Period) -> date:
    """The day after the last one that the reanalysis has given whole."""
    for file in reversed(holding.listing(wanted)):
        rows = periods.within(open_meteo.read(holding.document(file), file.name), file.name)
        if len(whole := rows.dropna(axis="columns", how="all").dropna()):
            last: date = whole["date"].max().date()
            return last + DAY
    return wanted[0]
