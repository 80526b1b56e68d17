"""A fake of the USGS Water Data OGC API. Every gauge carries the same simulated river.

Without a key it allows `hourly_limit` requests in any hour; reports of the real limit are 50 and 1,000. A row
is stamped as modified on the day after its own, or at the first request after a test has changed it.
"""

import random
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.fakes.server import Fake, as_json
from tests.fakes.simulation import simulated_days

CUBIC_FEET = 35.314666721  # in a cubic metre
UNKNOWN_SITE = "99999999"
LONGEST_URL = 8200


class Usgs(Fake):
    def __init__(self):
        super().__init__()
        self.page_rows = 50_000
        self.last_day = None  # by default, today
        self.provisional_from = "9999"
        # By (series, day), or (site number, series, day): properties to change, or None to take the row away.
        self.changes = {}
        self.series = {  # id: parameter, statistic, simulated variable, what is added to it
            "mean": ("00010", "00003", "water_temp_c", 0),
            "lowest": ("00010", "00002", "water_temp_min_c", 0),
            "highest": ("00010", "00001", "water_temp_max_c", 0),
            "flow": ("00060", "00003", "discharge_m3s", 0),
            "peak-flow": ("00060", "00001", "discharge_m3s", 5),
        }
        self.hourly_limit, self.answered_at, self.refused = 1000, [], 0
        self._seen, self._modified = None, {}

    def respond(self, request):
        limit = 1000 if "x-api-key" in request.headers else self.hourly_limit
        used = [at for at in self.answered_at if time.time() - 3600 < at <= time.time()]
        headers = {"X-RateLimit-Limit": limit, "X-RateLimit-Remaining": max(0, limit - len(used) - 1)}
        if len(used) >= limit:
            self.refused += 1
            headers["Retry-After"] = round(used[0] + 3601 - time.time())
            return as_json({"error": {"code": "OVER_RATE_LIMIT", "message": "Slow down."}}, 429, **headers)
        self.answered_at.append(time.time())
        query, links = request.query, []
        if len(urlencode(query)) > LONGEST_URL:
            return as_json({}, 414)
        sites = (query.get("monitoring_location_id") or query.get("id", "")).split(",")
        sites = [site for site in sites if site.startswith("USGS-") and not site.endswith(UNKNOWN_SITE)]
        if request.path == "/collections/monitoring-locations/items":
            point = {"type": "Point", "coordinates": [-75.3835, 42.0031]}
            features = [{"id": site, "geometry": point} for site in sites]
        elif request.path == "/collections/daily/items":
            rows = list(self._rows(sites, query))
            random.Random(0).shuffle(rows)
            start = int(query.get("cursor", 0))
            end = start + min(self.page_rows, int(query.get("limit", 10)))
            features = [{"type": "Feature", "properties": row, "geometry": None} for row in rows[start:end]]
            if end < len(rows):
                following = f"{self.url}{request.path}?{urlencode({**query, 'cursor': end})}"
                links = [{"rel": "next", "href": following}]
        else:
            return as_json({"code": "NotFound", "description": "Collection not found"}, 404)
        document = {"type": "FeatureCollection", "features": features, "links": links, "simulated": True}
        return as_json({**document, "timeStamp": datetime.now(UTC).isoformat()}, **headers)

    def _stamp_changes(self):
        edges = [min(day or "2049", "2049") for day in (self.provisional_from, self.last_day)]
        changes, series, edges_before = self._seen or (self.changes, self.series, edges)
        changed = [key for key in changes | self.changes if changes.get(key, {}) != self.changes.get(key, {})]
        changed += [name for name in self.series if name not in series]
        for ends in zip(edges_before, edges, strict=True):
            if ends[0] != ends[1]:
                changed += list(simulated_days(*sorted(ends)).index.strftime("%Y-%m-%d"))
        self._modified |= dict.fromkeys(changed, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
        self._seen = dict(self.changes), dict(self.series), edges

    def _rows(self, sites, query):
        self._stamp_changes()
        first, last = query.get("time", "2010-01-01/2010-01-01").split("/")
        days = simulated_days(first, min(last, self.last_day or str(datetime.now(UTC).date())))
        dates = list(days.index.strftime("%Y-%m-%d"))
        published = list((days.index + timedelta(days=1)).strftime("%Y-%m-%dT00:00:00Z"))
        since, status = query.get("last_modified", "").removesuffix("/.."), query.get("approval_status")
        for series, (parameter, statistic, variable, bias) in self.series.items():
            if parameter not in query.get("parameter_code", "").split(","):
                continue
            if statistic not in query["statistic_id"].split(","):
                continue
            scale, unit = (CUBIC_FEET, "ft^3/s") if parameter == "00060" else (1, "degC")
            for day, stamp, value in zip(dates, published, days[variable], strict=True):
                stamp = max(stamp, *(self._modified.get(key, "") for key in (day, series, (series, day))))
                row = {
                    "time_series_id": series,
                    "parameter_code": parameter,
                    "statistic_id": statistic,
                    "time": day,
                    "value": f"{(value + bias) * scale:.4f}",
                    "unit_of_measure": unit,
                    "approval_status": "Provisional" if day >= self.provisional_from else "Approved",
                    "qualifier": None,
                }
                for site in sites if status in (None, row["approval_status"]) else ():
                    own = site.removeprefix("USGS-"), series, day
                    change = self.changes.get(own, self.changes.get((series, day), {}))
                    modified = max(stamp, self._modified.get(own, ""))
                    if change is not None and modified >= since:
                        yield {**row, "monitoring_location_id": site, "last_modified": modified, **change}
