"""The forecasts as a CF-1.6 time series: the orthogonal array of its appendix H.2.1, in classic NetCDF.

The names of the dimensions and of the stations' variables are those that Delft-FEWS itself writes.
"""

import io
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.publishing.feed import Feed, signature
from rivertemp_pipeline.publishing.names import TARGETS, capital
from rivertemp_pipeline.schemas import QUANTILES, WATER

FILE = "forecast.nc"
MISSING = -9999.0
MINUTES, DAY_MINUTES, EPOCH = "minutes since 1970-01-01 00:00:00 +0000", 1440, date(1970, 1, 1)


def has_forecasts(feed: Feed) -> bool:
    return any(station.has_forecast for station in feed.stations)


def to_netcdf(feed: Feed) -> bytes:
    """A station without a forecast for today has missing values."""
    from scipy.io import netcdf_file

    if not has_forecasts(feed):
        raise RivertempError("no station has a forecast for today to write as NetCDF; see --today")
    dates = [day.date for station in feed.stations for series in station.series for day in series.ahead]
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as file:
        _describe(
            file,
            source=signature(feed.study, FILE),
            Conventions="CF-1.6",
            featureType="timeSeries",
            title=feed.title + " (simulated data)" * feed.simulated,
            history=f"{feed.generated_at:%Y-%m-%dT%H:%M:%SZ} forecast by rivertemp",
        )
        _times(file, feed, min(dates), max(dates))
        _stations(file, feed)
        for target in sorted({series.target for station in feed.stations for series in station.series}):
            _temperatures(file, feed, target, min(dates))
        file.flush()
        return buffer.getvalue()


def _describe(holder: Any, **attributes: object) -> None:
    for name, value in attributes.items():
        setattr(holder, name, value.encode() if isinstance(value, str) else value)


def _add(file: Any, name: str, dimensions: Sequence[str], values: np.ndarray, **attributes: object) -> None:
    for dimension, size in zip(dimensions, values.shape, strict=True):
        if dimension not in file.dimensions:
            file.createDimension(dimension, size)
    variable = file.createVariable(name, values.dtype, tuple(dimensions))
    variable[:] = values
    _describe(variable, **attributes)


def _minutes(day: date) -> float:
    return float((day - EPOCH).days * DAY_MINUTES)


def _times(file: Any, feed: Feed, first: date, last: date) -> None:
    starts = np.arange(_minutes(first), _minutes(last) + 1, DAY_MINUTES)
    clock = {"units": MINUTES, "calendar": "gregorian"}
    about = "The start of each station's own calendar day, written as if it were UTC"
    _add(
        file,
        "time",
        ["time"],
        starts,
        standard_name="time",
        axis="T",
        bounds="time_bnds",
        comment=about,
        **clock,
    )
    _add(file, "time_bnds", ["time", "nv"], np.column_stack([starts, starts + DAY_MINUTES]))
    today = np.array([_minutes(max(station.today for station in feed.stations if station.today))])
    _add(file, "analysis_time", ["analysis_time"], today, standard_name="forecast_reference_time", **clock)


def _stations(file: Any, feed: Feed) -> None:
    def characters(field: str) -> np.ndarray:
        return np.array([getattr(station, field).encode() for station in feed.stations])[:, None].view("S1")

    ids, names = ["stations", "char_leng_id"], ["stations", "char_leng_name"]
    _add(file, "station_id", ids, characters("station"), long_name="station id", cf_role="timeseries_id")
    _add(file, "station_names", names, characters("name"), long_name="station name")
    for name, field, side in (("lat", "latitude", "north"), ("lon", "longitude", "east")):
        degrees = np.nan_to_num(np.array([getattr(s, field) for s in feed.stations], float), nan=MISSING)
        about = {"standard_name": field, "units": f"degrees_{side}", "_FillValue": np.float64(MISSING)}
        _add(file, name, ["stations"], degrees, **about)


def _temperatures(file: Any, feed: Feed, target: str, first: date) -> None:
    what = f"{capital(TARGETS[target])} water temperature"
    variables = {"predicted_c": (target, f"{what}, forecast")}
    for name, level in QUANTILES.items():
        variables[name] = (f"{target.removesuffix('_c')}_{name}_c", f"{what}, {level:.0%} quantile")
    values = np.full((len(variables), file.dimensions["time"], len(feed.stations)), MISSING, np.float32)
    for place, station in enumerate(feed.stations):
        for day in (day for series in station.series if series.target == target for day in series.ahead):
            values[:, (day.date - first).days, place] = [getattr(day, field) for field in variables]
    shared = {
        "units": "degree_Celsius",
        "cell_methods": f"time: {'mean' if target == WATER else 'maximum'}",
        "coordinates": "lat lon station_id",
        "_FillValue": np.float32(MISSING),
    }
    for (name, long_name), own in zip(variables.values(), values, strict=True):
        _add(file, name, ["time", "stations"], own, long_name=long_name, **shared)
