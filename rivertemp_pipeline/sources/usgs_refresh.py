"""Brings many gauges up to date with a few requests, whatever days USGS has added, revised or withdrawn.

Two requests find each gauge's first older day that differs: the rows modified since the last refresh, and
the rows that are still provisional, since a withdrawn row leaves no trace among the modified. Then every
gauge's rows are fetched from that day, or for the recent days alone.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import usgs_api
from rivertemp_pipeline.sources.download import DAY
from rivertemp_pipeline.sources.periods import NO_ROWS, Holding, Period, Reply, period_of
from rivertemp_pipeline.sources.service import TransferError
from rivertemp_pipeline.sources.usgs_requests import daily_url, pages

RECENT = timedelta(days=30)  # these days are always asked for again, from the start of their first month
OVERLAP = timedelta(days=2)  # a row may be served some time after it was stamped as modified
# USGS also stamps rows as modified when nothing in them has changed, so only these fields are compared.
COMPARED = ("time_series_id", "parameter_code", "statistic_id", "value", "unit_of_measure", "qualifier")


class Row(NamedTuple):
    day: str
    provisional: bool
    content: int  # a hash, since a reply may hold a million rows


def refresh(
    lake: Lake, holdings: Mapping[str, Holding], last: date, waiter: str
) -> dict[str, RivertempError]:
    """Update and save each gauge's holding through `last`. Returns the faults that hit only one gauge."""
    started, faults = time.time(), {}
    recent = (last - RECENT).replace(day=1)
    groups: dict[int | None, dict[str, date]] = defaultdict(dict)
    for gauge, first in _first_open_days(lake, holdings, recent, waiter).items():
        # One request for each year in which a change begins keeps both their number and their size down.
        groups[first.year if first < recent else None][gauge] = first
    for firsts in groups.values():
        texts: dict[str, list[str]] = {gauge: [] for gauge in firsts}
        url = daily_url(firsts, (min(firsts.values()), last))
        for gauge, row, feature in _features(pages(lake, url, waiter)):
            if gauge in firsts and str(firsts[gauge]) <= row.day <= str(last):
                texts[gauge].append(json.dumps(feature))
        for gauge, first in firsts.items():
            try:
                _replace(holdings[gauge], gauge, (first, last), [json.loads(t) for t in texts.pop(gauge)])
            except RivertempError as error:
                faults[gauge] = error
            else:
                holdings[gauge].mark_checked(started, last)
                holdings[gauge].save()
    return faults


def _first_open_days(
    lake: Lake, holdings: Mapping[str, Holding], recent: date, waiter: str
) -> dict[str, date]:
    spans = {gauge: span for gauge, holding in holdings.items() if (span := holding.span())}
    older = min(first for first, _ in spans.values()), recent - DAY
    since = datetime.fromtimestamp(min(holding.checked for holding in holdings.values()), UTC) - OVERLAP
    found: dict[str, set[Row]] = defaultdict(set)
    for chosen in {"approval_status": "Provisional"}, {"last_modified": f"{since:%Y-%m-%dT%H:%M:%SZ}/.."}:
        replies = pages(lake, daily_url(spans, older, **chosen), waiter) if older[0] <= older[1] else ()
        for gauge, row, _ in _features(replies):
            found[gauge].add(row)
    firsts = {}
    for gauge, (first, last) in spans.items():
        held = _rows(holdings[gauge], (first, older[1]))
        changed = (found[gauge] - held) | ({row for row in held if row.provisional} - found[gauge])
        days = [date.fromisoformat(row.day) for row in changed if row.day >= str(first)]
        firsts[gauge] = max(first, min(recent, last + DAY, *days).replace(day=1))
    return firsts


def _replace(holding: Holding, gauge: str, period: Period, features: list[Any]) -> None:
    """Keep the gauge's rows from the first month in which they differ: a file a month, or for a past year."""
    held, fresh = _rows(holding, period), {_row(feature) for feature in features}
    if held and not fresh:
        raise TransferError(NO_ROWS)
    if not (changed := held ^ fresh):
        return
    _, held_last = holding.span() or period
    first = min(date.fromisoformat(min(changed).day), held_last + DAY)
    first = max(period[0], first.replace(day=1))
    features = sorted((f for f in features if f["properties"]["time"] >= str(first)), key=_in_order)
    usgs_api.statements({"features": features}, "its reply")
    while first <= period[1]:
        next_month = (first.replace(day=1) + 31 * DAY).replace(day=1)
        last = min(date(first.year, 12, 31) if first.year < period[1].year else next_month - DAY, period[1])
        own = [f for f in features if str(first) <= f["properties"]["time"] <= str(last)]
        document = {"type": "FeatureCollection", "features": own}
        reply = Reply(json.dumps(document).encode(), document, daily_url([gauge], (first, last)))
        holding.put((first, last), [reply])
        first = last + DAY


def _rows(holding: Holding, period: Period) -> set[Row]:
    rows: set[Row] = set()
    for file in holding.listing(period):
        first, last = map(str, period_of(file.name))
        rows.update(row for row in map(_row, holding.document(file)["features"]) if first <= row.day <= last)
    return rows


def _features(replies: Iterable[Reply]) -> Iterator[tuple[str, Row, Any]]:
    for reply in replies:
        for feature in reply.document["features"]:
            try:
                gauge = feature["properties"]["monitoring_location_id"].removeprefix("USGS-")
                row = _row(feature)
                date.fromisoformat(row.day)
            except (KeyError, TypeError, ValueError, AttributeError):
                raise TransferError("sent something other than daily values") from None
            yield gauge, row, feature


def _row(feature: Any) -> Row:
    given = feature["properties"]
    content = hash(str([given.get(name) for name in COMPARED]))
    return Row(given["time"], given.get("approval_status") == "Provisional", content)


def _in_order(feature: Any) -> list[str]:
    return [str(feature["properties"].get(name)) for name in ("time", *COMPARED)]
