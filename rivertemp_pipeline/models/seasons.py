"""Seasonal normals, and the air temperature to assume on a day that has none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import AIR, DISCHARGE

Array = NDArray[np.float64]
Rows = NDArray[np.intp]

HARMONICS = 2
HARMONIC_PENALTIES = np.array([1.0, 1.0, 200.0, 200.0])
FEWEST_MONTHS = 10
RECENT_DAYS = 20
AIR_MEMORY = 0.7  # the share of an air temperature anomaly that is left a day later
FLOW_MEMORY = 0.95


def year_fraction(dates: pd.DatetimeIndex | NDArray[np.datetime64]) -> Array:
    days = np.asarray(dates, "datetime64[D]")
    year = days.astype("datetime64[Y]")
    first, next_first = (each.astype(days.dtype) for each in (year, year + 1))
    return np.asarray((days - first + 1) / (next_first - first))


def waves(fraction: Array, harmonics: int = HARMONICS) -> Array:
    """The cosine and sine of each harmonic of the year, along a new last axis."""
    angles = 2 * np.pi * fraction[..., None] * np.arange(1, harmonics + 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(*fraction.shape, 2 * harmonics)


def fit_normal(values: pd.Series) -> Array:
    """The mean and harmonics of a variable. A record that misses whole seasons gets no harmonics."""
    seen = values.dropna()
    dates, mean = pd.DatetimeIndex(seen.index), seen.mean()
    if dates.month.nunique() < FEWEST_MONTHS:
        return np.concatenate([[mean], np.zeros(2 * HARMONICS)])
    x = waves(year_fraction(dates))
    centre = x.mean(axis=0)
    x = x - centre
    amplitudes = np.linalg.solve(x.T @ x + np.diag(HARMONIC_PENALTIES), x.T @ (seen.to_numpy() - mean))
    return np.concatenate([[mean - centre @ amplitudes], amplitudes])


def has_seasons(normal: Array) -> bool:
    return bool(normal[1:].any())


@dataclass(frozen=True)
class SeasonalNormal:
    """A variable's expected value on each day: its normal, moved by a share of its recent departures."""

    normal: Array
    level: Array  # by day, what the harmonics swing about
    today: Array

    @classmethod
    def of(cls, days: pd.DataFrame, variable: str, normal: Array, drift: float = 0.0) -> "SeasonalNormal":
        """Without harmonics the recent days are the only guide, whatever the `drift`."""
        swing = _swing(normal, year_fraction(pd.DatetimeIndex(days.index)))
        departure = pd.Series(column(days, variable) - normal[0] - swing).ewm(com=RECENT_DAYS).mean()
        level = normal[0] + (drift if has_seasons(normal) else 1) * departure.fillna(0).to_numpy()
        return cls(normal, level, level + swing)

    def ahead(self, rows: Rows, fractions: Array) -> Array:
        """From the days at `rows`, for their `fractions_ahead`."""
        return np.asarray(self.level[rows, None] + _swing(self.normal, fractions))


def _swing(normal: Array, fraction: Array) -> Array:
    return np.asarray((waves(fraction) * normal[1:]).sum(axis=-1))


def fade(anomaly: Array, memory: float) -> Array:
    """Fill each gap along the last axis with the anomaly before it, fading by `memory` a day."""
    day = np.arange(anomaly.shape[-1])
    last = np.maximum.accumulate(np.where(np.isnan(anomaly), 0, day), axis=-1)
    return np.asarray(np.nan_to_num(np.take_along_axis(anomaly, last, axis=-1)) * memory ** (day - last))


def column(days: pd.DataFrame, name: str) -> Array:
    """A variable's values, all missing if the station lacks it."""
    return days[name].to_numpy(float) if name in days else np.full(len(days), np.nan)


def filled_air(days: pd.DataFrame, usual: SeasonalNormal) -> Array:
    """The air temperature of every day, drifting back to the usual where it was not observed."""
    return usual.today + fade(column(days, AIR) - usual.today, AIR_MEMORY)


def fractions_ahead(issued: pd.DatetimeIndex, leads: int) -> Array:
    """(issued, lead) from lead 0."""
    return year_fraction(np.asarray(issued, "datetime64[D]")[:, None] + np.arange(leads + 1))


def foreseen(outlook: pd.DataFrame | None, issued: pd.DatetimeIndex, leads: int, name: str = AIR) -> Array:
    """One variable of an outlook, as (issued, lead) from lead 1."""
    if outlook is None or name not in outlook or outlook.empty:
        return np.full((len(issued), leads), np.nan)
    index = outlook.index
    assert isinstance(index, pd.MultiIndex)
    lead = index.levels[1].to_numpy(int)[index.codes[1]]
    table = np.full((len(index.levels[0]) + 1, max(leads, lead.max()) + 1), np.nan)
    table[index.codes[0], lead] = column(outlook, name)
    # A day that the outlook lacks is at -1, the empty last row.
    return table[index.levels[0].get_indexer(issued), 1 : leads + 1]


def outlook_by_mode(outlook: pd.DataFrame | None) -> dict[str, pd.DataFrame | None]:
    """What each mode knows of the days ahead: nothing, or the outlook."""
    return {"past": None} if outlook is None else {"past": None, "weather": outlook}


def planned_discharge(outlook: pd.DataFrame | None, issued: pd.DatetimeIndex, leads: int) -> Array | None:
    """(issued, lead) from lead 1, if the outlook has a plan. A hole holds the planned flow before it."""
    if outlook is None or DISCHARGE not in outlook:
        return None
    return pd.DataFrame(foreseen(outlook, issued, leads, DISCHARGE)).ffill(axis="columns").to_numpy()


def air_ahead(today: Array, foreseen: Array, usual: Array) -> Array:
    """(issued, lead) from lead 0, like `usual`: the air as foreseen, drifting back to normal in the holes."""
    return usual + fade(np.column_stack([today, foreseen]) - usual, AIR_MEMORY)
