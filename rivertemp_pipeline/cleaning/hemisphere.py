"""Which side of the equator a station lies on, where no latitude says so."""

import re
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import AIR

WARMEST_SOUTHERN_DAY = 25  # of the year
FEWEST_DAYS = 120  # over fewer, the weather outweighs the season


def placed_south(latitude: float | None, zone: str | None) -> bool | None:
    """None if neither tells."""
    return _southern_by_zone().get(zone or "") if latitude is None else latitude < 0


@cache
def _southern_by_zone() -> dict[str, bool]:
    """By the city that each time zone is named for. UTC and fixed offsets have none."""
    table = files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8")
    return {zone: sign == "-" for sign, zone in re.findall(r"^\w\w\t([+-])\S+\t(\S+)", table, re.MULTILINE)}


def warms_in_january(days: pd.DataFrame) -> bool:
    """Whether the temperature follows the southern year. A part of a year tells too, by its trend."""
    counts = days.filter(regex="^(air|water)_temp(_m..)?_c$").count()
    if not (counts >= FEWEST_DAYS).any():
        return False
    # A dam can put off the water's summer by months, so the air decides if it has much of a record.
    name = AIR if counts.get(AIR, 0) >= max(FEWEST_DAYS, counts.max() / 2) else counts.idxmax()
    seen = days[name].dropna()
    year = np.cos(2 * np.pi * (pd.DatetimeIndex(seen.index).day_of_year - WARMEST_SOUTHERN_DAY) / 365.25)
    return bool((seen - seen.mean()).to_numpy() @ np.asarray(year) > 1e-9)
