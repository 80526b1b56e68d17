"""The `inputs` setting: weather beside the air temperature, for any model that forecasts from the air.

A regression on each variable's departure from its recent mean corrects what the model leaves unexplained. A
variable that is missing has no departure, so the forecast then falls back on the model's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.features import smoothed
from rivertemp_pipeline.models.pooling import pooled_ridge
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, WEATHER
from rivertemp_pipeline.settings import as_list, unknown

MEAN_AGE_DAYS = 15
SHARED_PENALTY, OWN_PENALTY = 100, 200


class TakesWeather(Forecaster):
    inputs: tuple[str, ...] = Field(
        (), description="Weather variables to use in addition to the air temperature."
    )

    @field_validator("inputs", mode="before")
    @classmethod
    def _weather_only(cls, given: object) -> tuple[str, ...]:
        names = as_list(given)
        for name in names:
            if name not in WEATHER:
                raise ValueError(unknown("weather variable", str(name), WEATHER))
        return tuple(name for name in WEATHER if name in names and name != AIR)

    @property
    def weather_inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return (AIR, *self.inputs)


@dataclass(frozen=True)
class Uncorrected:
    """One station's forecasts in one mode, and the weather that went with them."""

    water: Array  # (day, lead)
    air: Array  # (day, lead) from lead 0
    departures: Array  # (day, lead, variable) from lead 0


def scales(days: pd.DataFrame, inputs: Sequence[str]) -> Array:
    """The usual size of each variable's departures; infinite if the station has too little of it."""
    sizes = np.full(len(inputs), np.inf)
    for place, name in enumerate(inputs):
        if name in days and not windows.why_unusable(days, name):
            values = seasons.column(days, name)
            sizes[place] = np.nanstd(values - smoothed(values, MEAN_AGE_DAYS))
    return sizes


def departures(
    days: pd.DataFrame,
    inputs: Sequence[str],
    sizes: Array,
    issued: pd.DatetimeIndex,
    outlook: pd.DataFrame | None,
) -> Array:
    """(issued, lead, variable) from lead 0: standardized, softened where large, and 0 where unknown."""
    found = np.zeros((len(issued), LEADS + 1, len(inputs)))
    rows = days.index.get_indexer(issued)
    for place in np.flatnonzero(np.isfinite(sizes)).tolist():
        values = seasons.column(days, inputs[place])
        known = np.column_stack([values[rows], seasons.foreseen(outlook, issued, LEADS, inputs[place])])
        found[..., place] = np.arcsinh((known - smoothed(values, MEAN_AGE_DAYS)[rows, None]) / sizes[place])
    return np.nan_to_num(found)


def fit(stations: Sequence[Uncorrected], errors: Sequence[Array]) -> Array:
    """The slopes by (station, lead, column), from each station's (day, lead) errors."""

    def at(lead: int) -> Array:
        rows = (
            (_design(s, lead), e[:, lead - 1], np.ones(len(e))) for s, e in zip(stations, errors, strict=True)
        )
        return pooled_ridge(rows, SHARED_PENALTY, OWN_PENALTY)

    return np.stack([at(lead) for lead in range(1, LEADS + 1)], axis=1)


def correction(station: Uncorrected, slopes: Array) -> Array:
    """By (day, lead), from one station's slopes."""
    return np.column_stack([_design(station, lead) @ own for lead, own in enumerate(slopes, start=1)])


def _design(station: Uncorrected, lead: int) -> Array:
    """The columns for a lead, which read the weather only that far."""
    weather, air = station.departures, station.air
    between = np.einsum("dlv,l->dv", weather[:, 1:lead], 0.6 ** np.arange(lead - 1)[::-1])
    # A model that reads only the air credits it with what the sun did too. These columns take that back.
    warming = (air[:, lead, None] - air[:, [lead - 1, 0]]) / 2 * weather[:, lead].any(axis=1, keepdims=True)
    open_water = np.tanh(np.maximum(station.water[:, lead - 1], 0) / 4)
    return np.column_stack([weather[:, 0], between, weather[:, lead], warming]) * open_water[:, None]
