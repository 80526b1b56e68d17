"""Past daily weather at any coordinates, from Open-Meteo's archive."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import open_meteo
from rivertemp_pipeline.sources import periods
from rivertemp_pipeline.sources.download import DatedDownload, utc_offset_h
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import Service
from rivertemp_pipeline.sources.usgs import located

ARCHIVE = Service(
    "Open-Meteo's archive",
    "RIVERTEMP_OPEN_METEO_ARCHIVE_URL",
    "https://archive-api.open-meteo.com/v1/archive",
)


class OpenMeteoSource(DatedDownload):
    """Daily weather at the station's coordinates, from the reanalysis that Open-Meteo serves."""

    kind: str = "open_meteo"
    # The service's own default changes model in 2017 and again for the last few days.
    model: str = Field("era5", pattern=r"^[a-z0-9_]{1,40}$")
    credit: str = "Weather data by Open-Meteo.com; ERA5 by the Copernicus Climate Change Service"
    terms: str = "CC BY 4.0. The free service is for non-commercial use only."

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        site = located(lake, site)
        wanted = {"daily": ",".join(open_meteo.DAILY), "models": self.model}
        pages = partial(ask_period, lake, ARCHIVE, site, wanted)
        series = periods.Series(ARCHIVE, subject(self.model, site), pages, open_meteo.read)
        return periods.refresh(lake, site, series, (self.start, self.last_day(site)), held)

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        return periods.within(open_meteo.read(json.loads(data), name), name)


def subject(product: str, site: Site) -> str:
    return f"open-meteo-{product}_{site.latitude:.4f}_{site.longitude:.4f}_utc{utc_offset_h(site):+d}"


def ask_period(
    lake: Lake, service: Service, site: Site, wanted: Mapping[str, Any], first: date, last: date
) -> list[periods.Reply]:
    return [ask(lake, service, site, {**wanted, "start_date": first, "end_date": last})]


def ask(lake: Lake, service: Service, site: Site, wanted: Mapping[str, Any]) -> periods.Reply:
    from rivertemp_pipeline.sources.transfer import get_json

    query = {
        "latitude": f"{site.latitude:.4f}",
        "longitude": f"{site.longitude:.4f}",
        # Given a zone's name, the service applies today's offset to all years, so its days would depend on
        # the season of the download (open-meteo/open-meteo, 1255). Etc zones have the opposite sign.
        "timezone": f"Etc/GMT{-utc_offset_h(site):+d}" if utc_offset_h(site) else "GMT",
        "wind_speed_unit": "ms",
        **wanted,
    }
    url = f"{service.address}?{urlencode(query, safe=',')}"
    return periods.Reply(*service.persist(lake, partial(get_json, url, open_meteo.recognises)), url)
