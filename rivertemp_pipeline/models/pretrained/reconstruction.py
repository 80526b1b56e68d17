"""A complete daily series for a site: its observations, and an estimate with quantiles on every other day.

It reads both sides of a gap, so it must feed no forecast and no fit.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pretrained import kriging, surroundings, weights
from rivertemp_pipeline.models.pretrained.prior import Prior, prior
from rivertemp_pipeline.models.pretrained.record import WATER_MAX, Record, check_target, day_numbers
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, QUANTILES, WATER

MOST_NEIGHBOURS = 8
FEWEST_SHARED_DAYS = 30
LEAST_CORRELATION = 0.15
NEIGHBOUR_SLOPE = 0.3  # the prior's standard deviation, for the share of a neighbour's departure felt here


def reconstruct(
    days: pd.DataFrame,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    drainage_area_km2: float | None = None,
    below_dam: bool | None = None,
    neighbours: Mapping[str, pd.DataFrame] | Iterable[pd.DataFrame] | pd.DataFrame = (),
    target: str = WATER,
) -> pd.DataFrame:
    """Fill every day that has no water temperature: inside gaps, outside the record, or with no record.

    `days` is indexed by date and needs `air_temp_c`. `neighbours` are frames like it from nearby stations;
    those whose water has moved with this site's are used. `target` is `water_temp_c` or `water_temp_max_c`.
    The result is indexed like `days`, with the target, `filled` and the quantiles `q05` to `q95`. An observed
    day keeps its value, in the quantiles too.
    """
    keys = {"latitude": latitude, "longitude": longitude}
    site = Site.of(keys | {"drainage_area_km2": drainage_area_km2, "below_dam": below_dam})
    if not isinstance(neighbours, Mapping):
        frames = [neighbours] if isinstance(neighbours, pd.DataFrame) else neighbours
        neighbours = {str(number): frame for number, frame in enumerate(frames, 1)}
    own = _Station.of("days", days, site, target)
    nearby = Site(latitude=site.latitude, longitude=site.longitude)
    others = []
    for name, frame in neighbours.items():
        lent_air = None if AIR in frame and frame[AIR].notna().any() else own.record
        others.append(_Station.of(f"neighbour {name}", frame, nearby, target, lent_air).departure)
    return own.table(others)


def reconstruct_stations(
    stations: Mapping[str, pd.DataFrame], sites: Mapping[str, Mapping[str, Any]], target: str = WATER
) -> dict[str, pd.DataFrame]:
    """`reconstruct` for each station, with the others as neighbours. `sites` holds their keywords."""

    def station(name: str) -> _Station:  # made twice rather than kept, since its basis is large
        return _Station.of(name, stations[name], Site.of(sites.get(name, {})), target)

    departures = {name: station(name).departure for name in sorted(stations)}
    return {
        name: station(name).table([departure for other, departure in departures.items() if other != name])
        for name in stations
    }


@dataclass(frozen=True)
class _Departure:
    """What the weather does not explain of a station's water. Rivers nearby share much of it."""

    first_day: int
    values: Array  # (day, 3): the departure, its variance, and its change since the day before where observed

    def on(self, record: Record) -> Array:
        rows = record.days - self.first_day
        inside = (rows >= 0) & (rows < len(self.values))
        unknown = [0, self.values[:, 0].var(), np.nan]
        return np.where(inside[:, None], self.values.take(rows, axis=0, mode="clip"), unknown)


@dataclass(frozen=True)
class _Station:
    days: pd.DataFrame
    target: str
    record: Record
    prior: Prior
    means: "_Station | None"  # for the daily maximum: the same site's daily mean, as its closest neighbour

    @classmethod
    def of(
        cls, name: str, days: pd.DataFrame, site: Site, target: str, air: Record | None = None
    ) -> "_Station":
        """`air` lends its air temperature to a station that has none."""
        check_target(target)
        record = Record.of(days, target, name)
        if air is not None:
            start = record.first_day - air.first_day
            record.air[:] = air.between(start, start + len(record.air)).air
        elif np.isnan(record.air).all():
            raise RivertempError(f"{name} has no {AIR}; add the site's air temperature")
        known = surroundings.describe(record, site, target == WATER_MAX)
        has_means = target == WATER_MAX and WATER in days and days[WATER].notna().any()
        means = cls.of(name, days, site, WATER, air) if has_means else None
        return cls(days, target, record, prior(known, site, weights.part("reconstruction")), means)

    @cached_property
    def alone(self) -> kriging.Posterior:
        return kriging.condition(self.record.water - self.prior.mean, self.prior.basis, self.prior.amplitudes)

    @cached_property
    def departure(self) -> _Departure:
        seen, values = np.isfinite(self.record.water), self.alone.unexplained
        change = np.diff(np.where(seen, values, np.nan), prepend=np.nan)
        return _Departure(
            self.record.first_day, np.column_stack([values, self.alone.variance * ~seen, change])
        )

    def table(self, neighbours: list[_Departure]) -> pd.DataFrame:
        record, expected = self.record, self.prior
        mean, variance = self._with(neighbours + ([self.means.departure] if self.means else []))
        # Errors beside a record have one shape, and errors with no record another.
        near, far = weights.part("reconstruction")["shapes"]
        unknown = np.minimum(variance / kriging.prior_variance(expected.basis, expected.amplitudes), 1)
        offsets = np.sqrt(variance)[:, None] * (near + unknown[:, None] * (far - near))
        freezing = np.fmin.reduce(record.water, initial=0)
        filled = np.isnan(record.water)
        estimates = np.maximum((expected.mean + mean)[:, None] + offsets, freezing)
        quantiles = dict(zip(QUANTILES, np.where(filled, estimates.T, record.water), strict=True))
        rows = day_numbers(self.days) - record.first_day
        columns = {self.target: quantiles["q50"], "filled": filled, **quantiles}
        return pd.DataFrame({name: values[rows] for name, values in columns.items()}, self.days.index)

    def _with(self, neighbours: list[_Departure]) -> tuple[Array, Array]:
        """The posterior's mean and variance, with the most alike neighbours' departures in the basis."""
        others = [neighbour.on(self.record) for neighbour in neighbours]
        alike = [_correlation(self.departure.values[:, 2], other[:, 2]) for other in others]
        chosen = [
            others[i] for i in np.argsort(alike)[::-1][:MOST_NEIGHBOURS] if alike[i] > LEAST_CORRELATION
        ]
        if not chosen:
            return self.alone.mean, self.alone.variance
        departures, variances, _ = np.stack(chosen, axis=-1).transpose(1, 0, 2)
        basis = np.column_stack([NEIGHBOUR_SLOPE * departures, self.prior.basis])
        found = kriging.condition(self.record.water - self.prior.mean, basis, self.prior.amplitudes)
        # A neighbour that has a gap of its own is less of a guide.
        return found.mean, found.variance + variances @ (NEIGHBOUR_SLOPE * found.slopes[: len(chosen)]) ** 2


def _correlation(first: Array, second: Array) -> float:
    shared = np.isfinite(first + second)
    if shared.sum() < FEWEST_SHARED_DAYS:
        return 0.0
    first, second = first[shared], second[shared]
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
