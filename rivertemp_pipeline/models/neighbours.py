"""The `neighbours` setting: what other stations on the issue day tell of the days ahead at this one.

Weather travels, so today's change upwind is tomorrow's here. With a weather forecast that adds next to
nothing, so only `past` mode is corrected.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.features import smoothed
from rivertemp_pipeline.models.pretrained.site import distance_km
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, WATER

PENALTY = 100  # times the lead


def nearest(sites: Mapping[str, Mapping[str, Any]], count: int) -> dict[str, list[str]]:
    """For each station, up to `count` others: the nearest first, and those without coordinates last."""
    names = sorted(sites)
    places = np.array([[sites[name].get(key) for key in ("latitude", "longitude")] for name in names], float)
    found = {}
    for name, (latitude, longitude) in zip(names, places, strict=True):
        order = np.argsort(distance_km(latitude, longitude, *places.T).round(3), kind="stable")
        found[name] = [names[place] for place in order[: count + 1] if names[place] != name][:count]
    return found


def named_by(notes: Mapping[str, Any], station: str) -> list[str]:
    """The stations that a fit reads beside this one, from its notes or the facts in its record."""
    return list(notes.get("neighbours", {}).get(station, []))


def joined(days: pd.DataFrame, others: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A station's calendar days, with the water and air of each of the `others` as more columns."""
    columns = {
        _column(variable, name): own[variable].reindex(days.index)
        for name, own in others.items()
        for variable in (WATER, AIR)
        if variable in own
    }
    return days.join(pd.DataFrame(columns)) if columns else days


def fit(days: pd.DataFrame, names: Sequence[str], issued: pd.DatetimeIndex, errors: Array) -> Array:
    """The slopes by (column, lead), from `joined` days and the (issued, lead) errors."""
    x, slopes = _design(days, names, issued), []
    for lead, error in enumerate(errors.T, start=1):
        seen = np.isfinite(error)
        penalty = PENALTY * lead * np.eye(x.shape[1])
        slopes.append(np.linalg.solve(x[seen].T @ x[seen] + penalty, x[seen].T @ error[seen]))
    return np.column_stack(slopes)


def correction(days: pd.DataFrame, names: Sequence[str], issued: pd.DatetimeIndex, slopes: Array) -> Array:
    """By (issued, lead). A neighbour with no reading on the issue day adds nothing."""
    return np.asarray(_design(days, names, issued) @ slopes)


def _column(variable: str, station: str) -> str:
    return f"{variable} at {station}"


def _design(days: pd.DataFrame, names: Sequence[str], issued: pd.DatetimeIndex) -> Array:
    rows = days.index.get_indexer(issued)
    others = np.hstack([_signs(days, _column(WATER, name), _column(AIR, name))[rows] for name in names])
    # The station's own signs say what is no news, so they count only as far as the others are known.
    own = _signs(days, WATER, AIR)[rows] * np.isfinite(others).mean(axis=1, keepdims=True)
    return np.nan_to_num(np.hstack([own, others]))


def _signs(days: pd.DataFrame, water_column: str, air_column: str) -> Array:
    """(day, sign): the change since the day before and the departure from recent days, of water and air."""
    water, air = seasons.column(days, water_column), seasons.column(days, air_column)
    signs = [np.diff(water, prepend=np.nan), (water - smoothed(water, 7)) / 2]
    signs += [np.diff(air, prepend=np.nan) / 3, (air - smoothed(air, 10)) / 4]
    return np.clip(np.column_stack(signs), -4, 4)  # a fault at one station must not spoil all around it
