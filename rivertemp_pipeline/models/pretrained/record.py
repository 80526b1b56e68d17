"""A user's frame of days, checked and laid out as arrays with one row for each day of the calendar."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.seasons import Array, Rows
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER

WATER_MAX = "water_temp_max_c"
TARGETS = (WATER, WATER_MAX)
LONGEST_RECORD_YEARS = 200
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
    def of(cls, days: pd.DataFrame, water: str = WATER, name: str = "days") -> "Record":
        """`water` is the column that holds the water record, and `name` is the frame's name in messages."""
        numbers = day_numbers(days, name)
        first, length = int(numbers.min()), int(np.ptp(numbers)) + 1

        def column(variable: str) -> Array:
            values = np.full(length, np.nan)
            if variable in days.columns:
                values[numbers - first] = _checked(days, variable, name)
            return values

        air = column(AIR)
        weather = other_weather(air, {variable: column(variable) for variable in OTHER_WEATHER})
        return cls(first, column(water), air, column(DISCHARGE), weather)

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


def other_weather(air: Array, columns: dict[str, Array]) -> Array:
    """(day, 4): the air's dryness, wind, rain and sunlight, each scaled so that it varies by about 1."""
    # Near enough, the dew point falls by 15 °C for each factor e of relative humidity.
    from_humidity = -15 * np.log(np.maximum(columns["humidity_pct"], 5) / 100)
    dryness = np.where(np.isnan(columns["dew_point_c"]), from_humidity, air - columns["dew_point_c"])
    net, incoming = columns["net_solar_wm2"], columns["shortwave_wm2"]
    return np.column_stack(
        [
            dryness / 3,
            3 * np.log(columns["wind_speed_ms"] + 0.5),
            np.log1p(columns["precipitation_mm"]),
            np.where(np.isnan(net), ABSORBED_SUNLIGHT * incoming, net) / 50,
        ]
    )


def day_numbers(days: pd.DataFrame, name: str = "days") -> Rows:
    """Each row's local date, in days since 1 January 1970."""
    index = days.index
    if len(index) == 0:
        raise RivertempError(f"{name} has no rows; give at least one day")
    if index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        raise RivertempError(
            f"{name} needs a date for every row as its index; try {name}.set_index(pd.to_datetime(...))"
        )
    local = index if index.tz is None else index.tz_localize(None)
    numbers = local.to_numpy().astype("datetime64[D]").astype(np.intp)
    ordered = np.sort(numbers)
    if (repeated := ordered[1:][np.diff(ordered) == 0]).size:
        raise RivertempError(
            f"{name} has several rows for {repeated[0].astype('datetime64[D]')}; give one row for each day"
        )
    if ordered[-1] - ordered[0] > 366 * LONGEST_RECORD_YEARS:
        first, last = ordered[[0, -1]].astype("datetime64[D]")
        raise RivertempError(
            f"{name} runs from {first} to {last}, which is over {LONGEST_RECORD_YEARS} years; check its dates"
        )
    return numbers


def check_target(target: str) -> None:
    if target not in TARGETS:
        raise RivertempError(f"the pre-trained model gives {' and '.join(TARGETS)}, not {target}")


def _checked(days: pd.DataFrame, variable: str, name: str) -> Array:
    try:
        values = days[variable].to_numpy(float, na_value=np.nan).reshape(len(days))
    except (TypeError, ValueError):
        raise RivertempError(f"{name} needs one column {variable}, of numbers or empty values") from None
    limits = VARIABLES[variable]
    if (wrong := np.flatnonzero((values < limits.low) | (values > limits.high))).size:
        raise RivertempError(
            f"{name} has {variable} = {values[wrong[0]]:g} on {days.index[wrong[0]]:%Y-%m-%d}, outside "
            f"{limits.low:g} to {limits.high:g} {limits.unit}; check the unit, and leave missing values empty"
        )
    return np.asarray(values)
