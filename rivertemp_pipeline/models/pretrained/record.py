"""A site's days as the arrays that the pre-trained model reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.seasons import Array, Rows, column
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

WATER_MAX = "water_temp_max_c"
TARGETS = (WATER, WATER_MAX)
ABSORBED_SUNLIGHT = 0.85  # net solar radiation as a share of the incoming


@dataclass(frozen=True)
class Record:
    """Missing values are NaN."""

    first_day: int  # since 1 January 1970
    water: Array
    air: Array
    discharge: Array
    weather: Array  # (day, 4): see `other_weather`

    @classmethod
    def of(cls, days: pd.DataFrame, water: str = WATER) -> "Record":
        """`days` is indexed by every day of the calendar, and its column `water` holds the water record."""
        first = int(np.datetime64(days.index[0], "D").astype(int))
        return cls(
            first, column(days, water), column(days, AIR), column(days, DISCHARGE), other_weather(days)
        )

    @property
    def days(self) -> Rows:
        return self.first_day + np.arange(len(self.air))

    def between(self, start: int, stop: int) -> "Record":
        """The rows from `start` up to `stop`. Rows outside the record are missing."""
        rows = np.arange(start, stop)
        outside = (rows < 0) | (rows >= len(self.air))

        def cut(values: Array) -> Array:
            part = values.take(rows, axis=0, mode="clip")
            part[outside] = np.nan
            return part

        columns = (self.water, self.air, self.discharge, self.weather)
        return Record(self.first_day + start, *map(cut, columns))


OTHER_WEATHER = (
    "dew_point_c",
    "humidity_pct",
    "wind_speed_ms",
    "precipitation_mm",
    "net_solar_wm2",
    "shortwave_wm2",
)


def other_weather(days: pd.DataFrame) -> Array:
    """(day, 4): the air's dryness, wind, rain and sunlight, each scaled so that it varies by about 1."""
    dew_point, humidity, wind, rain, net, incoming = (column(days, name) for name in OTHER_WEATHER)
    # Near enough, the dew point falls by 15 °C for each factor e of relative humidity.
    from_humidity = -15 * np.log(np.maximum(humidity, 5) / 100)
    dryness = np.where(np.isnan(dew_point), from_humidity, column(days, AIR) - dew_point)
    return np.column_stack(
        [
            dryness / 3,
            3 * np.log(np.maximum(wind, 0) + 0.5),
            np.log1p(np.maximum(rain, 0)),
            np.where(np.isnan(net), ABSORBED_SUNLIGHT * incoming, net) / 50,
        ]
    )


def check_target(target: str) -> None:
    if target not in TARGETS:
        raise RivertempError(f"the pre-trained model gives {' and '.join(TARGETS)}, not {target}")
