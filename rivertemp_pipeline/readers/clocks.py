"""From what a file's clock showed to UTC or a local day, and the signs of a clock that was never set."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.columns import is_ds18b20
from rivertemp_pipeline.readers.errors import setting
from rivertemp_pipeline.readers.grids import Sheet
from rivertemp_pipeline.readers.stamps import Stamps
from rivertemp_pipeline.readers.zones import Times, to_utc

_FIRST_ARDUINO = np.datetime64("2005", "us")
_POWER_ON_DAYS = np.array(["1970-01-01", "2000-01-01"], dtype="datetime64[D]")


def unset_clock(sheet: Sheet, wall: Times, has_uptime: bool, has_faults: bool) -> NDArray[np.bool_]:
    """The rows stamped by a clock never set. A file of nothing else is refused, unless it marks faults."""
    early = wall.view(np.int64) < _FIRST_ARDUINO.astype(np.int64)
    first = wall[:1000][~np.isnat(wall[:1000])]
    from_power_on = early.any() and any(((wall >= day) & (wall < day + 1)).any() for day in _POWER_ON_DAYS)
    # A real record may well pass through the year 2000, but not one from an Arduino.
    columns = range(min(len(sheet.columns), 20))
    unset = from_power_on and (has_uptime or any(is_ds18b20(sheet.sample(column)) for column in columns))
    stuck = len(first) >= 100 and (first == first[0]).all() and np.nanmax(wall) == first[0]
    if not has_faults and (stuck or (unset and not (wall >= _FIRST_ARDUINO).any())):
        raise RivertempError(
            f"{sheet.name}: the logger's clock was never set or had stopped (its stamps "
            f"{'all read' if stuck else 'begin at'} {pd.Timestamp(np.nanmin(wall))}), so the readings "
            "cannot be dated; set the clock, check its battery and log again"
        )
    return early if unset else np.zeros(len(wall), dtype=bool)


def _offsets(stamps: Stamps, zone: int | str | None) -> NDArray[np.float64]:
    return np.where(np.isnan(stamps.offset), zone if isinstance(zone, int) else np.nan, stamps.offset)


def utc_times(
    sheet: Sheet, stamps: Stamps, stated: int | str | None, timezone: str | None, series: list[pd.Series]
) -> pd.Series:
    """A stamp's own offset comes first, then the zone in its heading, then the one that the user gave."""
    offset = _offsets(stamps, stated)
    minutes = np.nan_to_num(offset).astype("timedelta64[m]")
    utc = stamps.wall - minutes if minutes.any() else stamps.wall
    if (local := np.isnan(offset) & ~np.isnat(stamps.wall)).any():
        zone = stated if isinstance(stated, str) else timezone
        if zone is None:
            raise RivertempError(
                f"{sheet.name} has clock times and states no time zone; give the zone of its clock with "
                f"{setting('timezone', 'America/Bahia')}, or UTC, or Etc/GMT+3 for a fixed UTC-3"
            )
        zoned = to_utc(stamps.wall, zone, series)
        utc = zoned if local.all() else np.where(local, zoned, utc)
        if (skipped := np.isnat(utc) & local).any():
            raise _skipped_hour(sheet, int(skipped.argmax()), stamps.wall, zone)
    return pd.Series(utc.view(np.int64), dtype="datetime64[us, UTC]", copy=False)


def _skipped_hour(sheet: Sheet, row: int, wall: Times, zone: str) -> RivertempError:
    stamp = pd.Timestamp(wall[row])
    before = (stamp - pd.Timedelta(days=1)).tz_localize(zone).utcoffset() or pd.Timedelta(0)
    fixed = f"Etc/GMT{-round(before.total_seconds() / 3600):+}"
    return RivertempError(
        f"{sheet.place(row)}: {stamp} never came in {zone}, where clocks went forward, so this clock does "
        f"not follow daylight saving; give its fixed offset, such as {setting('timezone', fixed)}"
    )


def local_dates(stamps: Stamps, stated: int | str | None, timezone: str | None) -> pd.Series:
    """The day of each daily value. Local midnight written in UTC may fall on the day before."""
    wall = pd.DatetimeIndex(stamps.wall)
    if timezone and (_offsets(stamps, stated) == 0).all() and (wall > wall.normalize()).any():
        wall = wall.tz_localize("UTC").tz_convert(timezone).tz_localize(None)
    return pd.Series(wall.normalize())
