"""Forecasts to learn from: issue days drawn from altered stations, with water records of every length."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rivertemp_pipeline.models.pretrained import history, response
from rivertemp_pipeline.models.pretrained.history import WINDOW
from rivertemp_pipeline.models.pretrained.training.stations import (
    Station,
    altered,
    cropped,
    time_fold,
    with_gaps,
)
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import Array, Rows

Examples = dict[str, NDArray[np.float32]]

WHOLE_RECORD = 10_000
DAYS_AHEAD = np.arange(1, LEADS + 1)


def air_slopes(stations: Sequence[Station]) -> Array:
    """(anomaly, lead): a regression of the air's coming departures from normal on its last ones."""
    x, y = [], []
    for station in stations:
        rows = np.linspace(60, len(station.record.air) - LEADS - 1, 150).astype(int)
        known = history.summarize(station.record, rows, station.site)
        x.append(known.air_anomalies)
        y.append(station.record.air[rows[:, None] + DAYS_AHEAD] - known.normal_air)
    anomalies = np.concatenate(x)
    return np.asarray(np.linalg.lstsq(anomalies, np.concatenate(y))[0])


def for_training(stations: Sequence[Station], slopes: Array, copies: int, random: Generator) -> Examples:
    parts = []
    for number, original in [*enumerate(stations)] * copies:
        station = altered(original, random)
        length = len(station.maxima)
        if random.random() < 0.3:  # the air record may be short too
            start = int(random.integers(length - 120))
            station = cropped(station, start, min(start + int(random.choice([120, 400])), length))
        maximum = bool(np.isfinite(station.maxima).any() and random.random() < 0.3)
        target = station.maxima if maximum else station.record.water
        kept, lost = [(1e5, 1), (25, 2), (40, 15), (130, 230)][random.choice(4, p=[0.68, 0.1, 0.1, 0.12])]
        station = replace(
            station, record=replace(station.record, water=with_gaps(target, random, kept, lost))
        )
        usable = np.flatnonzero(
            np.isfinite(station.record.air).cumsum()[:-LEADS] * np.isfinite(target[1 : 1 - LEADS])
        )
        rows = random.permutation(usable)[: min(len(usable) // 2, 260)]
        kinds: list[Any] = [0, random.integers(1, 14, len(rows)), random.integers(10, 31, len(rows))]
        kinds += [random.integers(31, WINDOW, len(rows)), WINDOW, WHOLE_RECORD]
        record_days = np.choose(random.choice(6, len(rows), p=[0.13, 0.1, 0.25, 0.1, 0.17, 0.25]), kinds)
        if len(rows):
            part = _examples(station, number, target, rows, maximum, record_days, slopes)
            part["drivers"][random.random(len(rows)) < 0.7, 2] = 0  # planned discharge is seldom known
            part["drivers"][random.random(len(rows)) < 0.2, 3:] = 0
            # With no record, the maximum is the mean's forecast plus `daily_range`.
            parts.append(select(part, (part["has_record"] > 0) | (not maximum)))
    return _joined(parts)


def for_validation(stations: Sequence[Station], slopes: Array) -> Examples:
    """Real days in each station's own fold in time, with air alone and 0, 14 or 90 days of water."""
    parts = []
    for number, station in enumerate(stations):
        record, water = station.record, station.record.water
        missing = np.full_like(record.weather, np.nan)
        record = replace(record, discharge=missing[:, 0], weather=missing)
        held_out = (time_fold(record.days) == station.fold) & (time_fold(record.days + LEADS) == station.fold)
        rows = np.flatnonzero((held_out & np.isfinite(water))[WINDOW:-LEADS]) + WINDOW
        rows = rows[:: len(rows) // 150 + 1]
        if len(rows) >= 20:
            record_days = np.repeat([0, 14, WINDOW], len(rows))
            plain = replace(station, record=record)
            parts.append(_examples(plain, number, water, np.tile(rows, 3), False, record_days, slopes))
    return _joined(parts)


def select(examples: Examples, rows: NDArray[np.bool_] | Rows) -> Examples:
    return {name: values[rows] for name, values in examples.items()}


def _examples(
    station: Station,
    number: int,
    target: Array,
    rows: Rows,
    maximum: bool,
    record_days: Rows,
    slopes: Array,
) -> Examples:
    record, ahead = station.record, rows[:, None] + DAYS_AHEAD
    known = history.summarize(record, rows, station.site, maximum, record_days)
    outlook = response.Ahead(record.air[ahead], record.discharge[ahead], record.weather[ahead])
    drivers, blind = response.departures(known, outlook, slopes)
    kept = ("features", "level", "terms", "gauged", "has_record", "freezing")
    columns = {name: getattr(known, name) for name in kept}
    columns |= {
        "drivers": drivers,
        "target": np.where(blind == 0, target[ahead], np.nan),
        "record_days": record_days,
        "station": np.full(len(rows), number),
        "fold": np.full(len(rows), station.fold),
        "time_folds": time_fold(record.first_day + ahead[:, [0, -1]]),
    }
    return {name: values.astype(np.float32) for name, values in columns.items()}


def _joined(parts: Sequence[Examples]) -> Examples:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
