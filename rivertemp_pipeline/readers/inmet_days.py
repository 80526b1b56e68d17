"""Puts each of INMET's values where it counts towards the right local day, and never before it was known."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import AIR, VARIABLES

_MAX, _MIN, _RAIN, _SUN = "air_temp_max_c", "air_temp_min_c", "precipitation_mm", "shortwave_wm2"
_OVER_THE_HOUR_BEFORE = (_MAX, _MIN, _RAIN, _SUN)
# INMET's weights for a conventional station's readings at 12 and 18 UTC, and at the 00 UTC that ends the day.
_WEIGHTS = {
    "humidity_pct": (1, 1, 2),
    **dict.fromkeys(("wind_speed_ms", "pressure_hpa", "cloud_cover_pct", "dew_point_c"), (1, 1, 1)),
}
_TWILIGHT_WM2 = 150


def arrange(hourly: pd.DataFrame | None, daily: pd.DataFrame | None, as_written: bool) -> list[pd.DataFrame]:
    """`hourly` has the columns that INMET calls hourly, and `daily` those that it calls daily."""
    if daily is not None and "time" in daily:
        daily = _by_date(daily)
    if hourly is None or as_written or "time" not in hourly:
        return [frame for frame in (hourly, daily) if frame is not None]
    hours = set(hourly["time"].dt.hour.unique())
    if 12 in hours and hours <= {0, 12, 18}:
        return _conventional(hourly, daily)
    return [*_automatic(hourly), *([] if daily is None else [daily])]


def _keys(frame: pd.DataFrame) -> list[str]:
    return ["station", "date"] if "station" in frame else ["date"]


def _by_date(rows: pd.DataFrame) -> pd.DataFrame:
    """A conventional station's daily values are spread over the rows of 00 and 12 UTC that bear their date.

    That date is the local day by whose end they are known; the stamp is up to a day earlier.
    """
    dated = rows.assign(date=rows["time"].dt.tz_localize(None).dt.normalize()).drop(columns="time")
    return dated.groupby(_keys(rows), as_index=False).first()


def _automatic(hourly: pd.DataFrame) -> list[pd.DataFrame]:
    """What covers the hour before its stamp moves to mid-hour, so that midnight's goes to the right day."""
    covering = [name for name in _OVER_THE_HOUR_BEFORE if name in hourly]
    instant = [name for name in VARIABLES if name in hourly and name not in covering]
    hours = hourly.drop(columns=instant)
    if _SUN in hours:
        hours[_SUN] = _dark_at_night(hours)
    hours["time"] -= pd.Timedelta(minutes=30)
    return [frame for frame, names in ((hourly.drop(columns=covering), instant), (hours, covering)) if names]


def _dark_at_night(hours: pd.DataFrame) -> pd.Series:
    """INMET leaves radiation empty at night. It is zero where that day's readings fade into the gap."""
    time = hours["time"]
    day = (time - pd.Timedelta(hours=6)).dt.normalize()  # 06 UTC is deep night all over Brazil
    by_day = hours[_SUN].groupby([day, hours["station"]] if "station" in hours else day)
    dawn = time.dt.hour.between(6, 11) & (by_day.bfill() < _TWILIGHT_WM2)
    dusk = ~time.dt.hour.between(6, 20) & (by_day.ffill() < _TWILIGHT_WM2)
    return hours[_SUN].mask(hours[_SUN].isna() & (dawn | dusk), 0.0)


def _conventional(hourly: pd.DataFrame, daily: pd.DataFrame | None) -> list[pd.DataFrame]:
    """Readings at 9, 15 and 21 h local time average too warm, so INMET's own daily means take their place."""
    keys = _keys(hourly)
    days = (_by_date(hourly[[*keys[:-1], "time"]]) if daily is None else daily).set_index(keys)
    if _RAIN in hourly:  # read once a day, at 12 UTC
        days[_RAIN] = _by_date(hourly).set_index(keys)[_RAIN]
    ending = (hourly["time"] - pd.Timedelta(hours=1)).dt.tz_localize(None).dt.normalize()
    readings = hourly.assign(date=ending).set_index(keys)
    noon, afternoon, evening = (readings[readings["time"].dt.hour == hour] for hour in (12, 18, 0))
    means = {
        name: (a * noon[name] + b * afternoon[name] + c * evening[name]) / (a + b + c)
        for name, (a, b, c) in _WEIGHTS.items()
        if name in readings
    }
    if AIR in readings and _MAX in days and _MIN in days:
        means[AIR] = (days[_MAX] + days[_MIN] + noon[AIR] + 2 * evening[AIR]) / 5
    for name, mean in means.items():
        if name not in days or days[name].isna().all():
            days[name] = np.round(mean, 6)
    rest = hourly.drop(columns=[name for name in days if name in hourly])
    return [frame for frame in (rest, days.reset_index()) if any(name in frame for name in VARIABLES)]
