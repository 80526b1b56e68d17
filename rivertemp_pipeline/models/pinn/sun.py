"""Sunlight above the atmosphere, for stations that measure none. Equations 21 to 34 of FAO paper 56."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SOLAR_CONSTANT_WM2 = 1367.0
TOP = "top_of_atmosphere_wm2"
SUN = (TOP, "daylight_h")


def sunlight(
    times: pd.DatetimeIndex, latitude: float | None, longitude: float | None = None
) -> dict[str, NDArray[np.float64]]:
    """Radiation and day length: at each UTC time given a longitude, or else the day's mean.

    Without a latitude, every day gets the Earth's mean.
    """
    if latitude is None:
        return dict(zip(SUN, np.full((len(times), 2), [SOLAR_CONSTANT_WM2 / 4, 12.0]).T, strict=True))
    season = 2 * np.pi * times.day_of_year.to_numpy() / 365
    declination, north = 0.409 * np.sin(season - 1.39), np.radians(latitude)
    level, swing = np.sin(north) * np.sin(declination), np.cos(north) * np.cos(declination)
    sunset = np.arccos(np.clip(-level / swing, -1, 1))
    if longitude is None:
        height = (sunset * level + swing * np.sin(sunset)) / np.pi
    else:
        solar_hour = (times - times.normalize()).total_seconds().to_numpy() / 3600 + longitude / 15
        height = np.maximum(level + swing * np.cos(np.pi * (solar_hour - 12) / 12), 0)
    radiation = SOLAR_CONSTANT_WM2 * (1 + 0.033 * np.cos(season)) * height
    return dict(zip(SUN, (radiation, 24 * sunset / np.pi), strict=True))
