"""A station's local days, which last 23 or 25 hours when its clocks change."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.cleaning.flags import Mask

DAY = pd.Timedelta(days=1)
HOUR_S = 3600.0


def seconds(times: pd.Series) -> NDArray[np.float64]:
    return times.to_numpy("datetime64[us]").astype(np.int64) / 1e6


def local_clock(readings: pd.DataFrame, zone: str | None) -> pd.Series:
    """What the station's clock showed at each reading; midnight for a daily value."""
    clock: pd.Series = readings["time"].dt.tz_convert(zone).dt.tz_localize(None)
    return clock.fillna(readings["date"])


def midnights(dates: pd.DatetimeIndex, zone: str) -> NDArray[np.float64]:
    """When each day began, in seconds. Brazil's clocks skipped midnight, and Cuba's show it twice."""
    first = dates.tz_localize(zone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")
    return seconds(first.to_series())


def within(clock: pd.Series, start: pd.Timestamp | None, end: pd.Timestamp | None, whole_day: bool) -> Mask:
    """Which clock times lie in a period, both ends included. With `whole_day`, `end` names its last day."""
    inside = np.ones(len(clock), bool)
    if start is not None:
        inside &= (clock >= start).to_numpy()
    if end is not None:
        inside &= (clock < end + DAY if whole_day else clock <= end).to_numpy()
    return inside
