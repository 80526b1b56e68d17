"""A fake of Open-Meteo's archive, forecast and previous runs. Every place has the same simulated weather."""

import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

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
ERROR_A_LEAD_C = 0.1  # a previous run's air is too warm by this much for each day ahead


class OpenMeteo(Fake):
    def __init__(self):
        super().__init__()
        self.last_day = None  # of the archive; by default, five days ago
        self.first_run = "2024-01-01"

    def respond(self, request):
        query = request.query
        now = datetime.now(ZoneInfo(query.get("timezone", "GMT")))
        if request.path == "/forecast":
            first = now.date() - timedelta(int(query.get("past_days", 0)))
            last = now.date() + timedelta(int(query.get("forecast_days", 7)) - 1)
        else:
            first, last = query["start_date"], query["end_date"]
        if request.path == "/archive" and last > str(now.date()):
            return as_json({"error": True, "reason": "Parameter 'end_date' is out of allowed range"}, 400)
        if request.path == "/previous-runs":
            block, known, truth = "hourly", HOURLY, simulated_hours(first, last)
            truth = truth.loc[self.first_run :].reindex(truth.index)
        else:
            block, known, truth = "daily", DAILY, simulated_days(first, last)
        if request.path == "/archive":
            truth = truth.loc[: self.last_day or str(now.date() - timedelta(5))].reindex(truth.index)
        stamps = truth.index.strftime("%Y-%m-%d" if block == "daily" else "%Y-%m-%dT%H:%M")
        arrays, units = {"time": list(stamps)}, {"time": "iso8601"}
        for heading in query[block].split(","):
            name, lead = re.fullmatch(r"(.+?)(?:_previous_day([1-7]))?", heading).groups("0")
            if name not in known:
                return as_json(
                    {"error": True, "reason": f"Data corrupted: invalid String value {heading}"}, 400
                )
            variable, unit, scale = known[name]
            if unit == "km/h" and query.get("wind_speed_unit") == "ms":
                unit, scale = "m/s", 1
            values = truth[variable] * scale + (ERROR_A_LEAD_C * int(lead) if variable == "air_temp_c" else 0)
            arrays[heading] = [None if value != value else round(value, 5) for value in values]
            units[heading] = unit
        head = {
            "generationtime_ms": time.perf_counter(),
            "utc_offset_seconds": now.utcoffset().total_seconds(),
        }
        return as_json({**head, "simulated": True, f"{block}_units": units, block: arrays})
