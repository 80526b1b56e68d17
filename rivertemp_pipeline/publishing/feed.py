"""The JSON feed of a round of forecasts. The site and the NetCDF file are made from it alone.

It is for the public, so it holds no note: a note may name files, or quote a service's error.
"""

import datetime as dt
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict

from rivertemp_pipeline.evaluation.standards import StatisticName

Target = Literal["water_temp_c", "water_temp_max_c"]
FILE = "feed.json"


def signature(study: str, path: str) -> str:
    """Stands at the start of each published file, so that a later round knows the file as its own."""
    return f"rivertemp:{study}:{path};"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Observation(Part):
    date: dt.date
    """The local day."""
    value_c: float


class ForecastDay(Part):
    date: dt.date
    """The local day."""
    lead: int
    """Days after the day that the forecast starts from."""
    mode: str
    """past: no weather forecast was used; weather: one was; planned: so was a planned discharge."""
    predicted_c: float
    q05: float
    """The 5 % quantile, °C; and so on."""
    q10: float
    q50: float
    q90: float
    q95: float


class LeadScore(Part):
    lead: int
    """Days ahead."""
    days: int
    """The number of forecasts scored."""
    mae_c: float
    """Their mean absolute error."""
    coverage_90_pct: float | None
    """The share of the observations that lay between q05 and q95."""


class TrackRecord(Part):
    basis: Literal["issued", "test"]
    """issued: this station's forecasts of the last 90 days. test: until there are enough of those, the
    model's forecasts of its test period, without a weather forecast."""
    leads: list[LeadScore]


class Series(Part):
    target: Target
    """The daily mean or the daily maximum."""
    status: Literal["current", "widened", "outdated", "refused"]
    """widened: readings are late or missing. outdated: the days follow an old reading, and are no forecast
    for today. refused: there is no forecast."""
    model: str | None
    edition: int | None
    """Counts the different forecasts of one day; null in a replay."""
    observed: list[Observation]
    """The last four weeks. A day with no value is left out."""
    forecast: list[ForecastDay]
    track_record: TrackRecord | None

    @property
    def ahead(self) -> list[ForecastDay]:
        """The days that may be shown as a forecast."""
        return [] if self.status == "outdated" else self.forecast


class Season(Part):
    start: str
    """MM-DD."""
    end: str
    """The last day, MM-DD. It is before `start` if the season crosses New Year."""
    limit_c: float


class StatisticObserved(Observation):
    limit_c: float


class StatisticAhead(Part):
    date: dt.date
    limit_c: float
    q05: float
    """The 5 % quantile of the statistic, °C; and so on."""
    q50: float
    q95: float
    probability: float
    """The chance that the statistic is above the limit on that day, 0 to 1."""


class StandardOutlook(Part):
    name: str
    statistic: StatisticName
    """A seven-day statistic counts on its last day."""
    target: Target
    seasons: list[Season]
    """Where they overlap, the later one holds."""
    applies: bool
    """Whether it is in season on any of the seven days from `today`."""
    week_probability: float | None
    """The chance that it is broken on any day of the forecast; null out of season or without a forecast."""
    observed: list[StatisticObserved]
    """The last four weeks, in season."""
    forecast: list[StatisticAhead]


class StationFeed(Part):
    station: str
    """The id."""
    name: str
    """Free text. Escape it before you put it in a page."""
    group: str | None
    latitude: float | None
    longitude: float | None
    timezone: str
    today: dt.date | None
    """The local day on which its forecast was issued; null if none has been."""
    valid_until: dt.datetime | None
    """After this time, show the forecast as out of date."""
    at_risk: bool | None
    """Whether a standard's week_probability is alert_probability or more; null if that is not known."""
    series: list[Series]
    standards: list[StandardOutlook]

    @property
    def has_forecast(self) -> bool:
        return any(series.ahead for series in self.series)

    @property
    def worst(self) -> StandardOutlook | None:
        """The standard that is most likely to be broken."""
        judged = [standard for standard in self.standards if standard.week_probability is not None]
        return max(judged, key=lambda standard: standard.week_probability or 0, default=None)


class Feed(Part):
    """Each station's water-temperature forecast. Within a version, fields may be added but not changed."""

    generator: str
    version: Literal[1] = 1
    study: str
    title: str
    simulated: bool
    """The records are simulated, and describe no real river."""
    generated_at: dt.datetime
    alert_probability: float
    stations: list[StationFeed]

    def to_json(self) -> str:
        return self.model_dump_json() + "\n"


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Feed.model_json_schema()}
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"
