"""What the reconstruction networks read of the weather and discharge around each day, before and after it."""

from dataclasses import dataclass

import numpy as np

from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.features import smoothed
from rivertemp_pipeline.models.pretrained import climate
from rivertemp_pipeline.models.pretrained.climate import (
    CYCLE,
    WAVES,
    effective_air_temp,
    soft_floor,
    sums_between,
)
from rivertemp_pipeline.models.pretrained.record import Record
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.seasons import AIR_MEMORY, FLOW_MEMORY, Array

SPIN_UP_DAYS = 200  # of normal weather, before the record
DAYS_AFTER = 2
DAILY_TERMS = 24  # the first terms, which change from day to day and have a mean near zero


@dataclass(frozen=True)
class Surroundings:
    """A row for each day. None of it depends on the water record."""

    features: Array
    level: Array  # the smoothed air, from which the water's temperature is reckoned
    terms: Array  # what the networks weight to make the water's difference from `level`


def describe(record: Record, site: Site) -> Surroundings:
    length = len(record.air)
    normal = climate.air_normal(record, np.array([0]), np.array([length]), site.latitude)
    padded = record.between(-SPIN_UP_DAYS, length + DAYS_AFTER)
    days, place = padded.days, np.arange(len(padded.air))
    usual = WAVES[days % CYCLE] @ normal[0]
    anomaly, has_air = _bridged(padded.air - usual, AIR_MEMORY)
    raw_air = usual + anomaly
    air = effective_air_temp(raw_air)
    means = [smoothed(air, age) for age in (2, 5, 12, 30, 70)]
    level = np.maximum(means[1], 0)
    air_terms = [np.roll(air, lag - 1) - np.roll(air, lag) for lag in (0, 1, 2)]
    air_terms += [air - means[0], means[0] - means[1], means[1] - means[2]]

    trickle = 0.02 * _mean(np.abs(padded.discharge)) + 1e-3
    log_flow = np.arcsinh(padded.discharge / trickle)
    flow, has_flow = _bridged(log_flow - _mean(log_flow), FLOW_MEMORY)
    rises = [np.roll(flow, lag - 1) - np.roll(flow, lag) for lag in (0, 1, 2)]
    flow_terms = [
        np.arcsinh(2 * x) / 2 for x in (*rises, *(flow - smoothed(flow, age) for age in (2, 7, 30)))
    ]
    gauged = np.isfinite(log_flow).any()
    regime = [np.log(trickle) / 4 * gauged, flow.std(), np.sqrt(np.mean(rises[0] ** 2))]

    seen = np.isfinite(padded.weather)
    around = sums_between(np.column_stack([np.nan_to_num(padded.weather), seen]), place - 20, place + 21)
    weather = np.nan_to_num(padded.weather - around[:, :4] / np.maximum(around[:, 4:], 1)).T
    weather_terms = [*weather, *np.roll(weather, 1, axis=1), *(2 * smoothed(x, 4) for x in weather)]

    daily = [*(x / 3 for x in air_terms), *flow_terms, *(x / 2 for x in weather_terms)]
    slow = [np.ones(len(days)), flow, (means[2] - means[3]) / 3, (means[3] - means[4]) / 3]
    slow += [(level - normal[0, 0]) / 8, smoothed(anomaly, 12) / 2, smoothed(anomaly, 70)]
    slow += [*WAVES[days % CYCLE, 1:].T, *seasons.waves(days / 7, 3).T / 10]  # dams follow the week
    frost, warmth = np.arcsinh(soft_floor(-raw_air, 2)), soft_floor(raw_air, 2)
    features = [
        *(*daily, *slow[1:7], level, *means[::2], anomaly, has_air, smoothed(has_air, 5), has_flow),
        *(smoothed(x, age) for x in (frost, warmth) for age in (3, 20, 90)),
        climate.season_features(normal, days, site.latitude),
        np.tile([*regime, *site.features()], (len(days), 1)),
    ]
    rows = slice(SPIN_UP_DAYS, SPIN_UP_DAYS + length)
    return Surroundings(np.column_stack(features)[rows], level[rows], np.column_stack([*daily, *slow])[rows])


def _mean(values: Array) -> float:
    return float(np.nansum(values) / max(np.isfinite(values).sum(), 1))


def _bridged(anomaly: Array, memory: float) -> tuple[Array, Array]:
    """The anomaly with each gap filled from both ends, fading inward, and how well each day is known."""

    def both_ways(values: Array) -> Array:
        return np.stack([seasons.fade(values, memory), seasons.fade(values[::-1], memory)[::-1]])

    reach = both_ways(0 * anomaly + 1)
    return both_ways(anomaly).sum(axis=0) / (1 + reach.prod(axis=0)), reach.max(axis=0)
