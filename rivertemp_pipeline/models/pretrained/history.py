"""What the forecast networks read of the days up to each issue day."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.models.pretrained import climate
from rivertemp_pipeline.models.pretrained.climate import effective_air_temp, sums_between
from rivertemp_pipeline.models.pretrained.record import Record
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import AIR_MEMORY, Array, Rows

WINDOW = 90  # the days that are read one by one; earlier days give only the normal and a few means
OLD_RECORD_DAYS = 1125
RECENT_DAYS = 14  # a site counts as gauged if its water was observed within so many days
AIR_SHARE = 0.6  # of a change in the smoothed air, which the water is taken to follow across a gap

_AGES = np.arange(WINDOW)[::-1]
_SPANS = np.array([3, 7, 14, 30, WINDOW])
_LAST_DAYS = (_AGES[:, None] < _SPANS).astype(float)  # (day, span)
_SMOOTH = np.triu(0.82 ** np.abs(_AGES[:, None] - _AGES))
_SMOOTH /= _SMOOTH.sum(axis=0)
_RESPONSE_PRIOR = np.array([0.15, 0.08, 0.0, 0.2, -0.08, 0.03, 0.0])
_RESPONSE_PENALTY = np.diag([25.0, 25, 40, 4, 4, 100, 4])


@dataclass(frozen=True)
class History:
    """A row for each issue day."""

    features: Array
    level: Array  # the water temperature of the issue day, estimated if it was not observed
    terms: Array  # temperature differences, which the networks weight to make the change from `level`
    gauged: NDArray[np.bool_]
    has_record: NDArray[np.bool_]  # whether any water temperature was read
    freezing: Array  # brackish water freezes below 0 °C
    air_anomalies: Array  # the last two days', and their means over each span
    normal_air: Array  # (day, lead)
    usual_weather: Array  # (day, 4): the mean of each other kind of weather over the last month
    flow: Array  # (day, 2): the discharge, and the trickle below which its logarithm turns linear


def summarize(
    record: Record, rows: Rows, site: Site, maximum: bool = False, record_days: Rows | None = None
) -> History:
    """Summarize the record up to each of `rows`. No later day is read.

    `maximum` says whether the water record is of daily maxima. `record_days` hides all but the last so many
    days of it, for training.
    """
    days = record.first_day + rows
    padded = record.between(1 - WINDOW, len(record.air))
    window = rows[:, None] + np.arange(WINDOW)
    water, old = padded.water[window], _old_record(record, rows)
    if record_days is not None:
        water[record_days[:, None] <= _AGES] = np.nan
        old[record_days <= WINDOW] = 0

    normal = climate.air_normal(record, rows + 1 - climate.NORMAL_DAYS, rows + 1, site.latitude)
    usual = climate.normal_on(normal, days, np.arange(1 - WINDOW, LEADS + 1))
    measured_air = padded.air[window]
    anomaly, air_age = carry_forward(measured_air - usual[:, :WINDOW])
    anomaly = anomaly * _AIR_FADE[air_age]
    raw_air = usual[:, :WINDOW] + anomaly
    air = effective_air_temp(raw_air)
    anomalies = np.column_stack([anomaly[:, -2:], anomaly @ _LAST_DAYS / _SPANS])

    smooth_air = np.maximum(air @ _SMOOTH, 0)
    own, age = carry_forward(water - AIR_SHARE * smooth_air)
    filled = np.where(age < WINDOW, own + AIR_SHARE * smooth_air, smooth_air)
    level, seen = filled[:, -1], age == 0
    has_record = (age[:, -1] < WINDOW) | (old[:, 0] > 0)
    warming, air_change = _changes(water), _changes(np.where(air_age == 0, air, np.nan))
    recent = np.nan_to_num(warming[:, :-7:-1])
    water_means = _means(water - level[:, None])
    response, next_change, unexplained = _response(water, warming, air, air_change)
    flow_features, flow = _flow(padded.discharge[window], unexplained)
    weather = padded.weather[window[:, -30:]]
    usual_weather = np.nansum(weather, axis=1) / np.maximum(np.isfinite(weather).sum(axis=1), 1)
    usual_weather[np.isnan(weather).all(axis=1)] = np.nan
    air_days = sums_between(np.isfinite(record.air).astype(float), rows - 364, rows + 1)

    features = [
        *(level, np.exp(-np.maximum(level, 0) / 1.5), np.arcsinh(2 * recent), np.arcsinh(water_means)),
        *(np.log1p(age[:, -1]), seen[:, -2], np.log1p(seen @ _LAST_DAYS[:, 1:])),
        *(_log_size(warming), _log_size(air_change), _means(air - water)[:, 1:], response, old),
        *(air[:, -5:] - level[:, None], air @ _LAST_DAYS / _SPANS - level[:, None], np.diff(air[:, -4:])),
        *(anomalies, smooth_air[:, -1], np.minimum(raw_air, 0) @ _LAST_DAYS[:, 1:] / _SPANS[1:]),
        *(np.log1p(air_age[:, -1]), np.sqrt(air_days), climate.season_features(normal, days, site.latitude)),
        *(flow_features, np.nan_to_num(weather[:, -2:] - usual_weather[:, None]).reshape(len(rows), -1)),
        *(maximum & has_record, np.tile(site.features(), (len(rows), 1))),
    ]
    terms = [np.ones(len(rows)), recent[:, :2], next_change, water_means[:, 1] / 2]
    terms += [(air[:, -1] - air[:, -2]) / 4, (air[:, -1] - smooth_air[:, -1]) / 4]
    return History(
        features=np.column_stack(features),
        level=level,
        terms=np.column_stack(terms),
        gauged=age[:, -1] < RECENT_DAYS,
        has_record=has_record,
        freezing=np.fmin.reduce(water, axis=1, initial=0),
        air_anomalies=anomalies,
        normal_air=usual[:, WINDOW:],
        usual_weather=usual_weather,
        flow=flow,
    )


_AIR_FADE = np.append(AIR_MEMORY ** np.arange(WINDOW), 0)


def carry_forward(values: Array) -> tuple[Array, Rows]:
    """Along each row: the last value that is not missing, and its age. With none yet, 0 and WINDOW."""
    place = np.arange(values.shape[1])
    last = np.maximum.accumulate(np.where(np.isnan(values), -1, place), axis=1)
    carried = np.take_along_axis(values, last, axis=1)
    return np.where(last < 0, 0, carried), np.where(last < 0, WINDOW, place - last)


def _changes(values: Array) -> Array:
    return np.diff(values, prepend=np.nan)


def _zero_missing(values: Array) -> Array:
    return np.where(np.isnan(values), 0, values)


def _means(values: Array) -> Array:
    """(day, span): the mean of the values that are present, or 0."""
    return np.asarray(_zero_missing(values) @ _LAST_DAYS / np.maximum(np.isfinite(values) @ _LAST_DAYS, 1))


def _log_size(changes: Array) -> Array:
    return np.log(_means(changes**2)[:, 1:] + 0.005)


def _response(water: Array, warming: Array, air: Array, air_change: Array) -> tuple[Array, Array, Array]:
    """How this site's water has followed its air, the change that this implies for tomorrow, and the errors.

    It is a ridge regression of the daily change, once on the last weeks and once on the whole window. The
    same-day and next-day slopes also show whether the weather's day lags the gauge's.
    """
    gap = air - water
    gap = _zero_missing(gap - _means(gap)[:, 3:4])
    x = np.zeros((len(air), len(_RESPONSE_PRIOR), WINDOW + 1))  # its last day is tomorrow
    known_warming, known_air_change = _zero_missing(warming), _zero_missing(air_change)
    lagged = [(known_air_change, 0), (known_air_change, 1), (known_air_change, 2)]
    for term, (values, lag) in enumerate([*lagged, (known_warming, 1), (known_warming, 2), (gap, 1)]):
        x[:, term, lag : lag + WINDOW] = values[:, : WINDOW + 1 - lag]
    x[:, -1] = 1
    past, usable = x[..., :-1], np.isfinite(warming + air_change)
    features = []
    for memory in (12, 60):
        weight = usable * np.exp(-_AGES / memory)
        weighted = past * weight[:, None]
        right = weighted @ known_warming[..., None] + (_RESPONSE_PENALTY @ _RESPONSE_PRIOR)[:, None]
        slopes = np.linalg.solve(weighted @ past.mT + _RESPONSE_PENALTY, right)
        fitted = (slopes.mT @ x)[:, 0]
        error = (known_warming - fitted[:, :-1]) * usable
        variance = (weight * error**2).sum(axis=1) / (weight.sum(axis=1) + 1e-6)
        features += [slopes[..., 0], np.log(variance + 0.005), np.arcsinh(2 * error[:, -2:]), fitted[:, -1]]
    tomorrow = known_air_change[:, 1:] * usable[:, :-1]
    for change in (known_warming, error):
        scale = np.sqrt(((tomorrow**2).sum(axis=1) + 20) * ((change**2).sum(axis=1) + 0.5))
        features.append((tomorrow * change[:, :-1]).sum(axis=1) / scale)
    return np.column_stack(features), fitted[:, -1], error


def _flow(discharge: Array, unexplained: Array) -> tuple[Array, Array]:
    """`unexplained` is the water's warming that its air does not explain, which a rising flow may."""
    trickle = 0.02 * _means(np.abs(discharge))[:, -1:] + 1e-3
    flow = np.arcsinh(discharge / trickle)
    last, age = carry_forward(flow)
    rise, known = _changes(flow), age[:, -1:] < RECENT_DAYS
    features = [_means(flow - last[:, -1:])[:, 1:], _zero_missing(rise[:, -3:]), np.log(trickle) / 4]
    features += [np.sqrt(_means(rise**2)[:, 2::2]), known]
    rise = np.arcsinh(2 * _zero_missing(rise)) * (unexplained != 0)
    for span in (slice(-25, None), slice(None)):
        features.append((rise * unexplained)[:, span].sum(axis=1) / ((rise**2)[:, span].sum(axis=1) + 0.5))
    return np.arcsinh(2 * np.column_stack(features)) * known, np.column_stack([discharge[:, -1], trickle])


def _old_record(record: Record, rows: Rows) -> Array:
    """How the water stood to the air before the window: on the whole, and in this season of other years."""
    place = np.arange(len(record.air))
    air = np.column_stack([np.isfinite(record.air), _zero_missing(np.maximum(record.air, -3))])
    count, total = sums_between(air, place - 9, place + 1).T
    smooth = np.maximum(total / np.where(count > 0, count, np.nan), 0)
    excess = record.water - smooth
    moments = np.column_stack([np.ones(len(place)), excess, smooth, excess * smooth, smooth**2])
    moments[np.isnan(excess)] = 0
    # The whole, then the weeks before and after this day of the year, one to three years ago.
    starts = [-OLD_RECORD_DAYS, -385, -365, -750, -730, -1116, -1096]
    stops = [1 - WINDOW, *(start + 20 for start in starts[1:])]
    sums = sums_between(moments, rows[:, None] + starts, rows[:, None] + stops)
    sums = np.stack([sums[:, 0], sums[:, 1::2].sum(axis=1), sums[:, 2::2].sum(axis=1)], axis=1)
    count, means = sums[..., 0], sums / (sums[..., :1] + 1)
    _, mean_excess, mean_air, product, square = means[:, 0].T
    slope = (product - mean_excess * mean_air) / (square - mean_air**2 + 4)
    return np.column_stack([np.log1p(count), means[..., 1], means[..., 2], slope])
