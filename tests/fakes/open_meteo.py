"""A fake of Open-Meteo's archive, forecast and previous runs. Every place has the same simulated weather.

Requests are weighed and limited as the service's source does it: a request is refused once a counter has
reached its limit, and the counters start again with each minute, hour and UTC day.
"""

import re
import time
from collections import Counter
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from tests.fakes.server import Fake, as_json
from tests.fakes.simulation import simulated_days, simulated_hours

DAILY = {  # the simulated variable, the service's unit, and how many of those make one of ours
    "temperature_2m_mean": ("air_temp_c", "°C", 1),
    "temperature_2m_min": ("air_temp_min_c", "°C", 1),
    "temperature_2m_max": ("air_temp_max_c", "°C", 1),
    "dew_point_2m_mean": ("dew_point_c", "°C", 1),
    "relative_humidity_2m_mean": ("humidity_pct", "%", 1),
    "wind_speed_10m_mean": ("wind_speed_ms", "km/h", 3.6),
    "precipitation_sum": ("precipitation_mm", "mm", 1),
    "shortwave_radiation_sum": ("shortwave_wm2", "MJ/m²", 0.0864),
    "sunshine_duration": ("sunshine_h", "s", 3600),
    "cloud_cover_mean": ("cloud_cover_pct", "%", 1),
}
HOURLY = {name.rpartition("_")[0]: how for name, how in DAILY.items() if name.endswith(("_mean", "_sum"))}
HOURLY["shortwave_radiation"] = ("shortwave_wm2", "W/m²", 1)
HOURLY["sunshine_duration"] = DAILY["sunshine_duration"]
ERROR_A_LEAD_C = 0.1  # a previous run's air is too warm by this much for each day ahead
SPANS = {"Minutely": 60, "Hourly": 3600, "Daily": 86_400}
GRID_DEGREES = 0.25


def refusal(status, reason):
    return as_json({"error": True, "reason": reason}, status)


class OpenMeteo(Fake):
    def __init__(self):
        super().__init__()
        self.last_day = None  # of the archive; by default, five days ago
        self.first_run = "2024-01-01"
        self.limits = {"Minutely": 600, "Hourly": 5_000, "Daily": 10_000}
        self.counted = Counter()  # calls, by (span, its number since 1970)
        self.calls = self.refused = 0
        self.key = None  # a paid one, which has no limits
        self.height_m = lambda latitude, longitude: 310.0

    def respond(self, request):
        query, key = request.query, request.headers.get("x-api-key")
        if key is not None and key != self.key:
            return refusal(400, "The supplied API key is invalid.")
        counters = [(span, time.time() // seconds) for span, seconds in SPANS.items() if key is None]
        for counter in counters:
            if self.counted[counter] >= self.limits[counter[0]]:
                self.refused += 1
                return refusal(429, f"{counter[0]} API request limit exceeded. Please try again later.")
        now = datetime.now(ZoneInfo(query.get("timezone", "GMT")))
        if "start_date" in query:
            first, last = date.fromisoformat(query["start_date"]), date.fromisoformat(query["end_date"])
        else:
            first = now.date() - timedelta(int(query.get("past_days", 0)))
            last = now.date() + timedelta(int(query.get("forecast_days", 7)) - 1)
        if last > now.date() + timedelta(0 if request.path == "/archive" else 15):
            return refusal(400, "Parameter 'end_date' is out of allowed range")
        block = "hourly" if request.path == "/previous-runs" else "daily"
        headings, days = query[block].split(","), (last - first).days + 1
        weight = max(1, len(headings) / 10, len(headings) / 10 * days / 14)
        self.counted.update(dict.fromkeys(counters, weight))
        self.calls += weight
        return self._values(request, now, block, headings, first, last)

    def _values(self, request, now, block, headings, first, last):
        query = request.query
        if block == "hourly":
            known, truth = HOURLY, simulated_hours(first, last)
            truth = truth.loc[self.first_run :].reindex(truth.index)
        else:
            known, truth = DAILY, simulated_days(first, last)
        if request.path == "/archive":
            truth = truth.loc[: self.last_day or str(now.date() - timedelta(5))].reindex(truth.index)
        stamps = truth.index.to_numpy()
        arrays = {"time": np.datetime_as_string(stamps, "D" if block == "daily" else "m").tolist()}
        units, days_ahead = (
            {"time": "iso8601"},
            (stamps - np.datetime64(now.date())) // np.timedelta64(1, "D"),
        )
        for heading in headings:
            name, lead = re.fullmatch(r"(.+?)(?:_previous_day([1-7]))?", heading).groups("0")
            if name not in known:
                return refusal(400, f"Data corrupted: invalid String value {heading}")
            variable, unit, scale = known[name]
            if unit == "km/h" and query.get("wind_speed_unit") == "ms":
                unit, scale = "m/s", 1
            values = truth[variable].to_numpy(float) * scale
            if variable == "air_temp_c":
                values = values + ERROR_A_LEAD_C * int(lead)
            if block == "hourly":  # a run that is still to come has no values
                values = np.where(days_ahead >= int(lead), np.nan, values)
            arrays[heading] = np.where(np.isnan(values), None, values.round(5)).tolist()
            units[heading] = unit
        point = float(query["latitude"]), float(query["longitude"])
        head = {
            "latitude": round(point[0] / GRID_DEGREES) * GRID_DEGREES,
            "longitude": round(point[1] / GRID_DEGREES) * GRID_DEGREES,
            "elevation": float(query.get("elevation", self.height_m(*point))),
            "generationtime_ms": time.perf_counter(),
            "utc_offset_seconds": now.utcoffset().total_seconds(),
        }
        return as_json({**head, "simulated": True, f"{block}_units": units, block: arrays})
