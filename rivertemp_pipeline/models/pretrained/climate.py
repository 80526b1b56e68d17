"""The season at a site, from its own air record and its sunlight. The networks never read the date."""

from functools import lru_cache

import numpy as np
import pandas as pd

from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.pinn.sun import TOP, sunlight
from rivertemp_pipeline.models.pretrained.record import Record
from rivertemp_pipeline.models.seasons import Array, Rows

CYCLE = 1461  # four years, after which the calendar repeats
NORMAL_DAYS = 1826
COLDEST_DAY = 19  # of the year in the north, and the warmest in the south
# By day of the cycle: 1, then the cosine and sine of the year and of the half year.
WAVES = np.column_stack([np.ones(CYCLE), seasons.waves((np.arange(CYCLE) - COLDEST_DAY) / 365.25)])


def effective_air_temp(air: Array) -> Array:
    """The air temperature with a soft floor, since a deep frost makes ice rather than colder water."""
    return np.asarray(soft_floor(air + 4, 2.0) - 4)


def soft_floor(values: Array, width: float) -> Array:
    """The greater of each value and zero, with the corner rounded over about `width`."""
    return np.asarray((values + np.sqrt(values**2 + width**2)) / 2)


def sums_between(values: Array, starts: Rows, stops: Rows) -> Array:
    """The sums of `values[start:stop]`, for each pair. Rows outside the array add nothing."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=totals[1:])
    return np.asarray(totals.take(stops, axis=0, mode="clip") - totals.take(starts, axis=0, mode="clip"))


def air_normal(record: Record, starts: Rows, stops: Rows, latitude: float | None) -> Array:
    """(span, 5): the weights of WAVES that fit the air temperature over each span of rows.

    It is a Bayesian regression. A few weeks of air give the usual year of the latitude, moved to their level,
    and a year or more gives the site's own.
    """
    seen = ~np.isnan(record.air)
    waves = WAVES[record.days % CYCLE] * seen[:, None]
    with_air = np.column_stack([waves, np.where(seen, record.air, 0)])
    if len(starts) == 1:
        span = slice(max(starts[0], 0), stops[0])
        moments = (waves[span].T @ with_air[span])[None]
    else:
        moments = sums_between(waves[:, :, None] * with_air[:, None], starts, stops)
    mean, spread, noise = _usual_year(latitude)
    precision = (noise / spread) ** 2
    right = moments[..., -1:] + (precision * mean)[:, None]
    return np.asarray(np.linalg.solve(moments[..., :-1] + np.diag(precision), right)[..., 0])


def normal_on(normal: Array, days: Rows, offsets: Rows) -> Array:
    """(day, offset): the normal air temperature, so many days after each of `days`."""
    waves = WAVES[days % CYCLE]
    cos, sin, even, odd = waves[:, 1::2], waves[:, 2::2], normal[:, 1::2], normal[:, 2::2]
    turned = WAVES[(offsets + COLDEST_DAY) % CYCLE]
    swing = (even * cos + odd * sin) @ turned[:, 1::2].T + (odd * cos - even * sin) @ turned[:, 2::2].T
    return np.asarray(normal[:, :1] + swing)


def season_features(normal: Array, days: Rows, latitude: float | None) -> Array:
    """The climate, and each day's place in the year."""
    earlier, before, today, after = normal_on(normal, days, np.array([-60, -15, 0, 15])).T
    level = np.broadcast_to(normal[:, 0], today.shape)
    amplitude = np.broadcast_to(np.hypot(normal[:, 1], normal[:, 2]), today.shape)
    return np.column_stack(
        [
            *(level, amplitude, today, after - before, today - earlier),
            *((today - level) / (amplitude + 2), (after - before) / (amplitude + 2)),
            *sun(days, latitude),
        ]
    )


def sun(days: Rows, latitude: float | None) -> tuple[Array, Array]:
    """The sunlight above the atmosphere, and its rise over the month around each day."""
    light = _sunlight(latitude)
    return light[days % CYCLE], light[(days + 15) % CYCLE] - light[(days - 15) % CYCLE]


def _usual_year(latitude: float | None) -> tuple[Array, Array, float]:
    """The prior's mean and standard deviation, and a day's noise, which is large because anomalies last."""
    if latitude is None:
        return np.array([13.0, 0, 0, 0, 0]), np.array([10, 9, 1.4, 0.6, 0.6]), 8.5
    away = abs(latitude)
    amplitude = min(0.0065 * away**2, 13) * (1 if latitude > 0 else -0.6)  # oceans damp the southern year
    mean = np.array([27 - 0.008 * away**2, -amplitude, 0, 0, 0])
    return mean, np.array([8, 1 + 0.08 * away, 1 + 0.01 * away, 0.6, 0.6]), 3 + 0.15 * away


_CYCLE_DATES = pd.date_range("1970-01-01", periods=CYCLE)


@lru_cache(maxsize=256)
def _sunlight(latitude: float | None) -> Array:
    return sunlight(_CYCLE_DATES, latitude)[TOP]
