"""Forecasts from the shipped weights."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pretrained import daily_range, earlier_record, response, weights
from rivertemp_pipeline.models.pretrained.climate import NORMAL_DAYS, air_normal
from rivertemp_pipeline.models.pretrained.earlier_record import Blind
from rivertemp_pipeline.models.pretrained.history import (
    OLD_RECORD_DAYS,
    RECENT_DAYS,
    WINDOW,
    History,
    summarize,
)
from rivertemp_pipeline.models.pretrained.network import perceptron, standardize
from rivertemp_pipeline.models.pretrained.record import WATER_MAX, Record, check_target, other_weather
from rivertemp_pipeline.models.pretrained.response import Ahead
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import Array, Rows, column
from rivertemp_pipeline.schemas import AIR, DISCHARGE, QUANTILES
from rivertemp_pipeline.windows import LONGEST_FILL_DAYS

COLUMNS = ["predicted_c", *QUANTILES]
DAYS_READ = NORMAL_DAYS + 2 * OLD_RECORD_DAYS  # no earlier day bears on a forecast
_NORMAL = np.array([NormalDist().inv_cdf(level) for level in (0.5, *QUANTILES.values())])


def weeks_after(days: pd.DataFrame, site: Site, target: str, outlooks: pd.DataFrame | None = None) -> Array:
    """(outlook, lead, column): the forecast of the 7 days after `days`, which has a row for every day.

    `outlooks` has 7 rows for each outlook, with any weather and planned discharge. Without it, there is one
    forecast, which knows no weather.
    """
    check_target(target)
    record, maximum = Record.of(days, target), target == WATER_MAX
    if maximum and np.isnan(record.water[-RECENT_DAYS:]).all():
        means = Record.of(days)
        if _last_seen(means) > _last_seen(record):
            record, maximum = means, False
    record = record.between(max(len(record.air) - DAYS_READ, 0), len(record.air))
    if np.isnan(record.air[-WINDOW:]).all():
        raise RivertempError(f"days has no {AIR} in its last {WINDOW} days; add the site's air temperature")

    rows, ahead = np.array([len(record.air) - 1]), Ahead.unknown(1) if outlooks is None else _ahead(outlooks)
    weeks: Array = issued_on(record, rows, site, maximum, [ahead])[0]
    return to_maximum(weeks, record.days[rows], site) if target == WATER_MAX and not maximum else weeks


def issued_on(record: Record, rows: Rows, site: Site, maximum: bool, outlooks: Sequence[Ahead]) -> Array:
    """(outlook, issue day, lead, column): the forecasts from `rows`, of the daily mean or the `maximum`."""
    values = _of_networks(record, rows, site, maximum, outlooks)
    last = np.maximum.accumulate(np.where(np.isnan(record.water), -1, np.arange(len(record.water))))[rows]
    ended = (last >= 0) & (rows - last >= RECENT_DAYS) & (rows - last < OLD_RECORD_DAYS)
    if not ended.any():
        return values
    no_water = replace(record, water=np.full(len(record.water), np.nan))
    blind = _of_networks(no_water, rows, site, maximum, outlooks)
    ahead = np.broadcast_to(rows[:, None] + np.arange(1, LEADS + 1), values.shape[:-1])
    for end in np.unique(last[ended]).tolist():
        if not len(days := earlier_record.trial_rows(record, end)):
            continue
        trials = _of_networks(no_water, days - 1, site, maximum, [Ahead.unknown(len(days))])[0, :, 0]
        normal = air_normal(record, np.array([end + 1 - NORMAL_DAYS]), np.array([end + 1]), site.latitude)
        own = np.broadcast_to((ended & (last == end))[:, None], ahead.shape)
        values[own] = earlier_record.corrected(
            values[own], Blind(ahead[own], blind[own]), Blind(days, trials), record.water, normal[0, 0]
        )
    return values


def _of_networks(record: Record, rows: Rows, site: Site, maximum: bool, outlooks: Sequence[Ahead]) -> Array:
    """As `issued_on`. With no record of the maximum, the networks give the mean."""
    history = known_on(record, rows, site, maximum)
    values = np.stack(predict(history, outlooks))
    if maximum and not history.has_record.all():
        highest = to_maximum(values, record.days[rows], site)
        return np.where(history.has_record[:, None, None], values, highest)
    return values


def known_on(record: Record, rows: Rows, site: Site, maximum: bool) -> History:
    """The summary up to each of `rows`. A plan starts from the last discharge, which may be some days old."""
    history = summarize(record, rows, site, maximum)
    discharge = pd.Series(record.discharge).ffill(limit=LONGEST_FILL_DAYS).to_numpy()[rows]
    return replace(history, flow=np.column_stack([discharge, history.flow[:, 1]]))


def predict(history: History, outlooks: Sequence[Ahead]) -> list[Array]:
    """For each outlook, (issue day, lead, column): the forecast, then its quantiles.

    The history of a single day serves for all the rows of an outlook.
    """
    drivers = [
        response.departures(history, ahead, weights.part("forecast")["air_slopes"]) for ahead in outlooks
    ]
    results = [np.empty((len(ahead.air), LEADS, len(COLUMNS))) for ahead in outlooks]
    for name, chosen in (("gauged", history.gauged), ("ungauged", ~history.gauged)):
        if not chosen.any():
            continue
        rows = slice(None) if chosen.all() else chosen
        network = weights.part(f"forecast/{name}")
        outputs = perceptron(standardize(history.features[rows], network), network)
        widths = response.widths(outputs).mean(axis=0) * network["stretch"]
        level, freezing = history.level[rows, None], history.freezing[rows, None]
        for result, (departures, blind) in zip(results, drivers, strict=True):
            course, forced, foretold = response.changes(outputs, history.terms[rows], departures[rows])
            change = course + forced + foretold * (blind[rows] > np.arange(LEADS))
            water = response.above_freezing(level + change, freezing).mean(axis=0)[..., None]
            bounds = np.maximum(water + _widths_with(widths, blind[rows]), freezing[..., None])
            result[rows] = np.concatenate([water, bounds[..., :2], water, bounds[..., 2:]], axis=-1)
    return results


def to_maximum(weeks: Array, issued: Rows, site: Site) -> Array:
    """From (..., issue day, lead, column) forecasts of the daily mean, those of the daily maximum."""
    days = np.broadcast_to(issued[:, None] + np.arange(1, LEADS + 1), weeks.shape[:-1]).ravel()
    return maxima_on(days, weeks.reshape(-1, len(COLUMNS)), site).reshape(weeks.shape)


def maxima_on(days: Rows, means: Array, site: Site) -> Array:
    """The same from (day, column) forecasts."""
    above, deviation = daily_range.above_mean(means[:, 0], days, site, weights.part("daily_range"))
    widths = np.sign(_NORMAL) * np.hypot(means - means[:, :1], deviation[:, None] * _NORMAL)
    return np.asarray(np.maximum(means[:, :1] + above[:, None] + widths, means))


def _last_seen(record: Record) -> int:
    return int(np.flatnonzero(np.isfinite(record.water)).max(initial=-1))


def _widths_with(widths: Array, blind: Rows) -> Array:
    """The widths with known weather, plus what the unknown air of the last `blind` days adds."""
    weather, past = widths[:, 0], widths[:, 1]
    added = np.take_along_axis(np.maximum(past**2 - weather**2, 0), blind[..., None] - 1, axis=1)
    size = np.sqrt(weather**2 + added * (blind[..., None] > 0))
    size[..., [0, 3]] = np.maximum(size[..., [0, 3]], size[..., [1, 2]])
    return np.asarray(np.sign(weather) * size)


def _ahead(outlooks: pd.DataFrame) -> Ahead:
    air, discharge = (column(outlooks, name).reshape(-1, LEADS) for name in (AIR, DISCHARGE))
    ahead = Ahead(air, discharge, other_weather(outlooks).reshape(*air.shape, -1))
    if all(np.isnan(values).all() for values in vars(ahead).values()) and AIR not in outlooks:
        raise RivertempError(f"outlook has no column that the model reads; name its air temperature {AIR}")
    return ahead
