"""A reach's readings on an even grid of times, cut into spans that can be solved one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.interpolate import Akima1DInterpolator
from torch import Tensor

from rivertemp_pipeline.models.pinn.heat_budget import Forcing, surface_forcing
from rivertemp_pipeline.models.pinn.reach_readings import SOLAR, in_seconds, sample, usual_step
from rivertemp_pipeline.models.pinn.sun import TOP, sunlight
from rivertemp_pipeline.schemas import AIR

SHORTEST_STEP_S = 60.0
LONGEST_GAP_S = 3 * 3600.0  # that is interpolated, unless readings come less often than this anyway
LONGEST_SPAN = 1500  # steps; it bounds the memory of a solution
SHORTEST_SPAN = 4
BED_MEMORY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Span:
    """An unbroken run of the inlet's record. `inlet_c` and `forcing` come every half step."""

    times: pd.DatetimeIndex
    step_s: float
    inlet_c: Tensor
    forcing: Forcing
    sensors_c: Tensor  # (time, sensor downstream), NaN where there is no reading


def _weather_at(series: pd.Series, times: pd.DatetimeIndex, step_s: float) -> NDArray[np.float64]:
    """Its mean over each step of the water. A long gap takes the same hour of the days on either side."""
    series = series.dropna()
    own_step_s = usual_step(in_seconds(series.index))
    if series.name in SOLAR and own_step_s <= 3600:
        series = _with_nights(series)
    if step_s >= 2 * own_step_s:
        series = series.rolling(pd.Timedelta(seconds=step_s), center=True).mean()
    values, wanted = sample(series, times, LONGEST_GAP_S), in_seconds(times)
    hours, missing = pd.DatetimeIndex(series.index).hour, np.isnan(values)
    for hour in times[missing].hour.unique():
        alike = series[hours == hour] if hour in hours else series
        gap = missing & (times.hour == hour)
        values[gap] = np.interp(wanted[gap], in_seconds(alike.index), alike)
    return values


def _with_nights(sunlight_wm2: pd.Series) -> pd.Series:
    """Some stations log no sunlight at night, so an hour of the day that never has a reading is dark."""
    times = pd.DatetimeIndex(sunlight_wm2.index)
    hours = pd.date_range(times[0].floor("D"), times[-1].ceil("D"), freq="h")
    return sunlight_wm2.reindex(times.union(hours[~hours.hour.isin(times.hour)]), fill_value=0.0)


def _surface(
    weather: pd.DataFrame, times: pd.DatetimeIndex, step_s: float, place: Sequence[float | None]
) -> dict[str, Tensor]:
    latitude, longitude = place
    columns = {name: _weather_at(weather[name], times, step_s) for name in weather.columns}
    columns |= sunlight(times, latitude, longitude if step_s <= LONGEST_GAP_S else None)
    # A daily mean of radiation would otherwise warm the water all night.
    course = columns[TOP] / np.maximum(sunlight(times, latitude)[TOP], 1e-9)
    for name in weather.columns.intersection([*SOLAR]):
        if usual_step(in_seconds(weather[name].dropna().index)) >= 86_400:
            columns[name] = columns[name] * course
    return surface_forcing({name: torch.tensor(values) for name, values in columns.items()})


def spans(
    water: pd.DataFrame, weather: pd.DataFrame, place: Sequence[float | None] = (None, None)
) -> Iterator[Span]:
    """Both frames are indexed by UTC time; the inlet is `water`'s first column. `place` is north, east."""
    inlet = water.iloc[:, 0].dropna()
    seconds = in_seconds(inlet.index)
    step_s = max(usual_step(seconds), SHORTEST_STEP_S)
    breaks = np.flatnonzero(np.diff(seconds) > max(LONGEST_GAP_S, 2.5 * step_s)) + 1
    runs = [
        (first, end, int((seconds[end - 1] - seconds[first]) / step_s))
        for first, end in pairwise([0, *breaks, len(inlet)])
        if end - first > SHORTEST_SPAN and seconds[end - 1] - seconds[first] >= SHORTEST_SPAN * step_s
    ]
    if not runs:
        return
    grids = [seconds[first] + np.arange(2 * steps + 1) * step_s / 2 for first, _, steps in runs]
    times = pd.to_datetime(np.round(1000 * np.concatenate(grids)).astype("int64"), unit="ms", utc=True)
    curves = [
        Akima1DInterpolator(seconds[first:end], inlet.iloc[first:end], method="makima", extrapolate=True)
        for first, end, _ in runs
    ]
    inlet_c = np.concatenate([curve(grid) for curve, grid in zip(curves, grids, strict=True)])
    forcing = {"bed_c": torch.tensor(pd.Series(inlet_c, times).rolling(BED_MEMORY).mean().to_numpy())}
    if AIR in weather:
        forcing |= _surface(weather, times, step_s, place)
    sensors = np.column_stack([sample(water[position], times) for position in water])[:, 1:]

    start = 0
    for _, _, steps in runs:
        cuts = start + 2 * np.linspace(0, steps, -(-steps // LONGEST_SPAN) + 1).round().astype(int)
        for first, last in pairwise(cuts):
            part = slice(first, last + 1)
            yield Span(
                times[part][::2],
                step_s,
                torch.tensor(inlet_c[part]),
                {name: values[part, None] for name, values in forcing.items()},
                torch.tensor(sensors[part][::2]),
            )
        start += 2 * steps + 1
