"""Which of a station's readings describe its reach, and whether they are enough to solve it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.cleaning.flags import passing
from rivertemp_pipeline.errors import CheckError
from rivertemp_pipeline.models.pinn.reach_settings import Reach
from rivertemp_pipeline.schemas import AIR, READINGS, WATER, Table

SOLAR = ("shortwave_wm2", "net_solar_wm2")
# Sums, such as evaporation and sunshine, are left out: a reading does not say what period it covers.
RATES = (AIR, "dew_point_c", "humidity_pct", "wind_speed_ms", "cloud_cover_pct", "pressure_hpa", *SOLAR)
FEWEST_READINGS = 12  # that make a position a sensor
MOST_POSITIONS = 2000

REACH_HISTORY = Table(
    "reach_history",
    "The readings that a reach's fit may see: those before its test starts.",
    {name: READINGS.columns[name] for name in ("station", "time", "date", "variable", "position_m", "value")},
    keys=("station", "time", "variable", "position_m"),
)


def usable(readings: pd.DataFrame, sources: Sequence[str], timezone: str | None) -> pd.DataFrame:
    """One value per time, variable and position. A daily value stands at local noon.

    Each day comes from one source: the first of `sources` with times of day, or else the first. The water
    is all daily or all timed, whichever has more positions: a mix would read as a daily cycle dying away.
    """
    rows = readings[passing(readings) & readings["variable"].isin([WATER, *RATES])]
    rows = rows.dropna(subset="value")
    water = rows["variable"] == WATER
    # Among placed sensors, one with no position cannot be used. By itself it is the inlet.
    placed = rows.loc[water, "position_m"].notna().any()
    position_m = (rows["position_m"] if placed else rows["position_m"].fillna(0.0)).where(water)
    noon = (rows["date"] + pd.Timedelta(hours=12)).dt.tz_localize(timezone or "UTC").dt.tz_convert("UTC")
    rank = rows["source"].map({label: place for place, label in enumerate(sources)}).fillna(len(sources))
    rows = rows.assign(
        position_m=position_m,
        timed=rows["time"].notna(),
        time=rows["time"].fillna(noon),
        rank=rank + rows["time"].isna() * (len(sources) + 1),
    )[~water | position_m.notna()]
    timed, daily = (rows.loc[rows["timed"] == kind, "position_m"].nunique() for kind in (True, False))
    rows = rows[rows["position_m"].isna() | (rows["timed"] == (timed >= daily))]
    first = rows.groupby(["date", "variable", "position_m"], dropna=False)["rank"].transform("min")
    by_time = rows[rows["rank"] == first].groupby(list(REACH_HISTORY.keys), dropna=False)
    return by_time.agg(date=("date", "first"), value=("value", "median")).reset_index()


def water_by_position(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["variable"] == WATER].pivot(index="time", columns="position_m", values="value")


def weather_by_variable(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["variable"] != WATER].pivot(index="time", columns="variable", values="value")


def positions(rows: pd.DataFrame) -> list[float]:
    """Of the sensors, from the inlet down."""
    counts = rows["position_m"].value_counts()
    return sorted(counts.index[counts >= FEWEST_READINGS])


def in_seconds(times: pd.Index) -> NDArray[np.float64]:
    return np.asarray(pd.DatetimeIndex(times).as_unit("ms").to_numpy("int64") / 1000)


def usual_step(seconds: NDArray[np.float64]) -> float:
    return float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0.0


def sample(series: pd.Series, times: pd.DatetimeIndex, longest_gap_s: float = 0.0) -> NDArray[np.float64]:
    """Linear between readings that follow each other as usual or within `longest_gap_s`; otherwise NaN."""
    series = series.dropna()
    if series.empty:
        return np.full(len(times), np.nan)
    known, wanted = in_seconds(series.index), in_seconds(times)
    fenced = np.r_[-np.inf, known, np.inf]
    gap = fenced[np.searchsorted(fenced, wanted)] - fenced[np.searchsorted(fenced, wanted, "right") - 1]
    near = gap <= max(1.5 * min(usual_step(known), 86_400), longest_gap_s)
    return np.where(near, np.interp(wanted, known, series.to_numpy()), np.nan)


def check(history: pd.DataFrame, reach: Reach, test_start: pd.Timestamp) -> None:
    sensors = positions(history)
    before = f"{FEWEST_READINGS} or more readings before the test starts on {test_start:%Y-%m-%d}"
    lacking = [name for name in ("length_m", "velocity_ms", "dispersion_m2s") if getattr(reach, name) is None]
    if not sensors:
        problem = f"no sensor has {before}; set a later `test_start` under `reach`"
    elif len(sensors) == 1 and lacking:
        problem = (
            f"only one position has {before}, so the flow cannot be estimated; give each sensor's "
            f"position_m, with all read daily or all through the day, or give {', '.join(lacking)} under "
            "`reach`"
        )
    elif len(sensors) > MOST_POSITIONS:
        problem = (
            f"it has {len(sensors)} positions and the limit is {MOST_POSITIONS}; average neighbouring sensors"
        )
    elif reach.length_m and sensors[-1] - sensors[0] > reach.length_m * (1 + 1e-9):
        problem = (
            f"length_m is {reach.length_m:g}, but its sensors run from {sensors[0]:g} to {sensors[-1]:g} m; "
            "correct it, or leave it out"
        )
    else:
        return
    raise CheckError("reach_described", f"the reach cannot be solved: {problem}")
