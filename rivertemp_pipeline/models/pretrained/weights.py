"""The shipped weights, and the stations and days that they learnt from."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.pretrained.checksum import SHA256
from rivertemp_pipeline.models.pretrained.site import distance_km
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.models.refit import Weights, within

PATH = Path(__file__).with_name("weights.safetensors")
NEAR_KM = 50.0


@cache
def shipped() -> Fit:
    data = PATH.read_bytes()
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise RivertempError(f"{PATH} is damaged or was replaced; install rivertemp again")
    fit = stored.from_bytes(data)
    return Fit({name: array.astype(np.float32) for name, array in fit.arrays.items()}, fit.notes)


@cache
def part(name: str) -> Weights:
    return within(name, shipped().arrays)


def training_stations() -> pd.DataFrame:
    """The `latitude`, `longitude`, `first_day` and `last_day` of each station, indexed by its name."""
    table = pd.DataFrame(shipped().notes["stations"]).set_index("station")
    return table.astype({"first_day": "datetime64[us]", "last_day": "datetime64[us]"})


_training_stations = cache(training_stations)


def may_have_seen(
    dates: pd.DatetimeIndex, latitude: float | None = None, longitude: float | None = None
) -> NDArray[np.bool_]:
    """For each date, whether the weights learnt from that day at a station within NEAR_KM of the site.

    A score on such days may be too good. A site without both coordinates could be near any station.
    """
    stations = _training_stations()
    if latitude is not None and longitude is not None:
        stations = stations[
            distance_km(latitude, longitude, stations["latitude"], stations["longitude"]) <= NEAR_KM
        ]
    days, seen = dates.tz_localize(None).normalize(), np.zeros(len(dates), bool)
    for first, last in set(zip(stations["first_day"], stations["last_day"], strict=True)):
        seen |= (days >= first) & (days <= last)
    return seen
