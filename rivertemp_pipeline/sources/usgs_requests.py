"""Requests to the USGS Water Data OGC API: its key, its allowance and its pages."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import usgs_api
from rivertemp_pipeline.sources import allowance
from rivertemp_pipeline.sources.periods import Period, Reply
from rivertemp_pipeline.sources.service import Service, TransferError, key

USGS = Service("USGS", "RIVERTEMP_USGS_URL", "https://api.waterdata.usgs.gov/ogcapi/v1")
# The lowest limit reported. Each reply states the true one. The key's name is that of the agency's clients.
ALLOWANCE = allowance.Allowance("USGS", {allowance.HOUR: 50}, rolling=True, key_variable="API_USGS_PAT")
PAGE_ROWS = 50_000  # the most that the service allows
MOST_PAGES = 100


def daily_url(gauges: Collection[str], period: Period, **filters: str) -> str:
    parameters, statistics = (",".join(sorted(set(codes))) for codes in zip(*usgs_api.SERIES, strict=True))
    query = {
        "f": "json",
        "monitoring_location_id": ",".join(f"USGS-{gauge}" for gauge in sorted(gauges)),
        "parameter_code": parameters,
        "statistic_id": statistics,
        "time": f"{period[0]}/{period[1]}",
        **filters,
        "skipGeometry": "true",
        "limit": PAGE_ROWS,
    }
    return f"{USGS.address}/collections/daily/items?{urlencode(query, safe=',/')}"


def pages(lake: Lake, url: str | None, waiter: str | None, share: float = 1) -> Iterator[Reply]:
    """`share` of the allowance applies to the first page alone, so that a download once begun is finished."""
    seen: set[str] = set()
    while url is not None:
        if url in seen or len(seen) == MOST_PAGES:
            raise TransferError("sent an endless series of pages")
        reply = get(lake, url, waiter, 1 if seen else share)
        seen.add(url)
        yield reply
        url = _next_url(url, reply.document)


def get(lake: Lake, url: str, waiter: str | None, share: float) -> Reply:
    from rivertemp_pipeline.sources.transfer import get_json

    secret = key(ALLOWANCE.key_variable)
    secrets = {"X-Api-Key": secret} if secret else None
    attempt = partial(get_json, url, usgs_api.recognises, secrets, partial(_note_the_limit, lake))
    try:
        return Reply(*ALLOWANCE.request(lake, USGS, allowance.Claim(url, 1, share, waiter), attempt), url)
    except TransferError as error:
        if error.status in (401, 403) and secret:
            error.detail = f"it may not know the key in {ALLOWANCE.key_variable}"
        raise


def _note_the_limit(lake: Lake, headers: Mapping[str, str]) -> None:
    limit, remaining = headers.get("x-ratelimit-limit", ""), headers.get("x-ratelimit-remaining", "")
    if limit.isdecimal() and remaining.isdecimal():
        ALLOWANCE.learn(lake, allowance.HOUR, int(limit), int(remaining))


def _next_url(url: str, document: Any) -> str | None:
    """Only the link's query is followed, so that the key goes to no other host."""
    for link in document.get("links") or ():
        match link:
            case {"rel": "next", "href": str(address)}:
                return urlsplit(url)._replace(query=urlsplit(address).query).geturl()
    return None
