"""A complete daily series for a site: its observations, and an estimate with quantiles on every other day.

It reads both sides of a gap, so it must feed no forecast and no fit.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pretrained import daily_range, kriging, surroundings, weights
from rivertemp_pipeline.models.pretrained.prior import Prior, prior
from rivertemp_pipeline.models.pretrained.record import Record, check_target
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, QUANTILES, WATER

MOST_NEIGHBOURS = 8
FEWEST_SHARED_DAYS = 30
LEAST_CORRELATION = 0.15
RANGE_AMPLITUDES = np.array([0.3, 0.2, 0.15, 0.35])  # as shares of `daily_range`'s deviation
NEIGHBOUR_SLOPE = 0.3  # the prior's standard deviation, for the share of a neighbour's departure felt here


def reconstruct(
    days: pd.DataFrame,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    drainage_area_km2: float | None = None,
    below_dam: bool | None = None,
    neighbours: Mapping[str, pd.DataFrame] | None = None,
    target: str = WATER,
) -> pd.DataFrame:
    """Fill every day that has no water temperature: inside gaps, outside the record, or with no record.

    `days` has a row for every day and needs `air_temp_c`. `neighbours` are such frames from nearby stations;
    those whose water has moved with this site's are used. `target` is `water_temp_c` or `water_temp_max_c`.
    The result is indexed like `days`, with the target, `filled` and the quantiles `q05` to `q95`. An observed
    day keeps its value, in the quantiles too.
    """
    keys = {"latitude": latitude, "longitude": longitude}
    site = Site.of(keys | {"drainage_area_km2": drainage_area_km2, "below_dam": below_dam})
    own = _Station.of("days", days, site, target)
    nearby = Site(latitude=site.latitude, longitude=site.longitude)
    others = []
    for name, frame in (neighbours or {}).items():
        lent_air = None if AIR in frame and frame[AIR].notna().any() else own.record
        others.append(_Station.of(f"neighbour {name}", frame, nearby, target, lent_air).departure)
    return own.table(others)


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
    site: Site
    usual: Prior  # of the daily mean
    means: "_Station | None"  # for the daily maximum: the same site's daily mean

    @classmethod
    def of(
        cls, name: str, days: pd.DataFrame, site: Site, target: str, air: Record | None = None
    ) -> "_Station":
        """`air` lends its air temperature to a station that has none."""
        check_target(target)
        record = Record.of(days, target)
        if air is not None:
            start = record.first_day - air.first_day
            record = replace(record, air=air.between(start, start + len(record.air)).air)
        elif np.isnan(record.air).all():
            raise RivertempError(f"{name} has no {AIR}; add the site's air temperature")
        if target == WATER:
            usual = prior(surroundings.describe(record, site), site, weights.part("reconstruction"))
            return cls(days, target, record, site, usual, None)
        means = cls.of(name, days, site, WATER, air)
        return cls(days, target, record, site, means.usual, means)

    @property
    def _has_more_maxima(self) -> bool:
        """Whether the maxima are so much the fuller record that they are reconstructed as a mean would be."""
        assert self.means is not None
        return bool(np.isfinite(self.record.water).sum() > 2 * np.isfinite(self.means.record.water).sum())

    @cached_property
    def alone(self) -> kriging.Posterior:
        return kriging.condition(self.record.water - self.usual.mean, self.usual.basis, self.usual.amplitudes)

    @cached_property
    def departure(self) -> _Departure:
        if self.means and not self._has_more_maxima:
            return self.means.departure
        seen, values = np.isfinite(self.record.water), self.alone.unexplained
        change = np.diff(np.where(seen, values, np.nan), prepend=np.nan)
        return _Departure(self.record.first_day, np.column_stack([values, self.alone.variance, change]))

    def table(self, neighbours: list[_Departure]) -> pd.DataFrame:
        record = self.record
        mean, variance, lowest = self._maximum(neighbours) if self.means else self._mean(neighbours)
        # Errors beside a record have one shape, and errors with no record another.
        near, far = weights.part("reconstruction")["shapes"]
        unknown = np.minimum(variance / self.usual.variance, 1)
        offsets = np.sqrt(variance)[:, None] * (near + unknown[:, None] * (far - near))
        filled = np.isnan(record.water)
        estimates = np.maximum(mean + offsets.T, lowest)
        quantiles = dict(zip(QUANTILES, np.where(filled, estimates, record.water), strict=True))
        columns = {self.target: quantiles["q50"], "filled": filled, **quantiles}
        return pd.DataFrame(columns, self.days.index)

    def _mean(self, neighbours: list[_Departure]) -> tuple[Array, Array, Array]:
        """Each day's estimate, variance and least possible value, with the most alike neighbours."""
        water, usual, found = self.record.water, self.usual, self.alone
        others = [neighbour.on(self.record) for neighbour in neighbours]
        alike = [_correlation(self.departure.values[:, 2], other[:, 2]) for other in others]
        best = np.argsort(alike)[::-1][:MOST_NEIGHBOURS]
        variance = found.variance
        if chosen := [others[i] for i in best if alike[i] > LEAST_CORRELATION]:
            departures, variances, _ = np.stack(chosen, axis=-1).transpose(1, 0, 2)
            basis = np.column_stack([NEIGHBOUR_SLOPE * departures, usual.basis])
            found = kriging.condition(water - usual.mean, basis, usual.amplitudes)
            # A neighbour that has a gap of its own is less of a guide.
            variance = found.variance + variances @ (NEIGHBOUR_SLOPE * found.slopes[: len(chosen)]) ** 2
        return usual.mean + found.mean, variance, np.full(len(water), np.fmin.reduce(water, initial=0))

    def _maximum(self, neighbours: list[_Departure]) -> tuple[Array, Array, Array]:
        """As `_mean`: the daily mean's reconstruction, plus one of the maximum's height above the mean."""
        assert self.means is not None
        highest, means = self.record.water, self.means.record.water
        if self._has_more_maxima:
            mean, variance, lowest = self._mean(neighbours)
            return mean, variance, np.fmax(lowest, means)
        mean, variance, lowest = self.means._mean(neighbours)
        mean = np.where(np.isnan(means), np.maximum(mean, lowest), means)
        above, deviation = daily_range.above_mean(
            mean, self.record.days, self.site, weights.part("daily_range")
        )
        # The height varies between sites and days in the mean's ways, on a scale of its own.
        scale = (deviation / np.sqrt(self.usual.variance))[:, None]
        basis = np.column_stack([self.usual.basis * scale, above / 3])
        found = kriging.condition(highest - means - above, basis, deviation[:, None] * RANGE_AMPLITUDES)
        height = np.maximum(above + found.mean, 0)
        return mean + height, variance * np.isnan(means) + found.variance, np.fmax(lowest, means)


def _correlation(first: Array, second: Array) -> float:
    shared = np.isfinite(first + second)
    if shared.sum() < FEWEST_SHARED_DAYS:
        return 0.0
    first, second = first[shared], second[shared]
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
