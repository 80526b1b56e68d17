"""A fake of the USGS Water Data OGC API. Every gauge carries the same simulated river."""

import random
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.fakes.server import Fake, as_json
from tests.fakes.simulation import simulated_days

CUBIC_FEET = 35.314666721  # in a cubic metre
UNKNOWN_SITE = "99999999"


class Usgs(Fake):
    def __init__(self):
        super().__init__()
        self.page_rows = 50_000
        self.last_day = str(datetime.now(UTC).date())
        self.provisional_from = "9999"
        self.changes = {}  # (series, day): properties to change, or None to take the row away
        self.series = {  # id: parameter, statistic, simulated variable, what is added to it
            "mean": ("00010", "00003", "water_temp_c", 0),
            "lowest": ("00010", "00002", "water_temp_min_c", 0),
            "highest": ("00010", "00001", "water_temp_max_c", 0),
            "flow": ("00060", "00003", "discharge_m3s", 0),
            "peak-flow": ("00060", "00001", "discharge_m3s", 5),
        }

    def respond(self, request):
        query, links = request.query, []
        site = query.get("monitoring_location_id") or query.get("id", "")
        if not site.startswith("USGS-") or site.endswith(UNKNOWN_SITE):
            features = []
        elif request.path == "/collections/monitoring-locations/items":
            features = [{"id": site, "geometry": {"type": "Point", "coordinates": [-75.3835, 42.0031]}}]
        elif request.path == "/collections/daily/items":
            rows = list(self._rows(site, query))
            random.Random(0).shuffle(rows)
            start = int(query.get("cursor", 0))
            end = start + min(self.page_rows, int(query["limit"]))
            features = [{"type": "Feature", "properties": row, "geometry": None} for row in rows[start:end]]
            if end < len(rows):
                following = f"{self.url}{request.path}?{urlencode({**query, 'cursor': end})}"
                links = [{"rel": "next", "href": following}]
        else:
            return as_json({"code": "NotFound", "description": "Collection not found"}, 404)
        document = {"type": "FeatureCollection", "features": features, "links": links, "simulated": True}
        return as_json({**document, "timeStamp": datetime.now(UTC).isoformat()})

    def _rows(self, site, query):
        first, last = query["time"].split("/")
        days = simulated_days(first, min(last, self.last_day))
        for series, (parameter, statistic, variable, bias) in self.series.items():
            if parameter not in query["parameter_code"].split(","):
                continue
            if statistic not in query["statistic_id"].split(","):
                continue
            scale, unit = (CUBIC_FEET, "ft^3/s") if parameter == "00060" else (1, "degC")
            for day, value in zip(days.index.strftime("%Y-%m-%d"), days[variable], strict=True):
                if (change := self.changes.get((series, day), {})) is not None:
                    yield {
                        "time_series_id": series,
                        "monitoring_location_id": site,
                        "parameter_code": parameter,
                        "statistic_id": statistic,
                        "time": day,
                        "value": f"{(value + bias) * scale:.4f}",
                        "unit_of_measure": unit,
                        "approval_status": "Provisional" if day >= self.provisional_from else "Approved",
                        "qualifier": None,
                        **change,
                    }
