"""The pre-trained model as a forecaster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from rivertemp_pipeline.models.pretrained.checksum import SHA256
from rivertemp_pipeline.models.pretrained.forecasts import COLUMNS, issued_on
from rivertemp_pipeline.models.pretrained.record import (
    OTHER_WEATHER,
    WATER_MAX,
    Record,
    check_target,
    other_weather,
)
from rivertemp_pipeline.models.pretrained.response import Ahead
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS, Site
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import Array, column, planned_discharge
from rivertemp_pipeline.schemas import AIR, DISCHARGE, PREDICTIONS, WATER

DAYS_AT_ONCE = 400  # bounds the memory of a long hindcast


class Pretrained(Forecaster):
    """Networks that learnt from 300 other rivers. They need no fitting, and a water record is optional."""

    modes = ("past", "weather", "planned")
    leads = LEADS
    requires = (AIR,)
    weather_inputs = (AIR, *OTHER_WEATHER)
    site_keys = (*SITE_KEYS, "target")
    uses_shipped_weights: ClassVar[bool] = True

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        return Fit(notes={"weights_sha256": SHA256})

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """An issue day needs no observed water."""
        if issued.empty:
            return PREDICTIONS.empty()[["mode", "issued", "lead", *COLUMNS]]
        modes = by_mode(station, issued, outlook)
        index = pd.MultiIndex.from_product(
            [list(modes), issued, range(1, LEADS + 1)], names=["mode", "issued", "lead"]
        )
        return pd.DataFrame(np.reshape(list(modes.values()), (len(index), -1)), index, COLUMNS).reset_index()


def by_mode(station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None) -> dict[str, Array]:
    """For each mode, (issued, lead, column). `station.site` may name the `target` that WATER holds."""
    target = station.site.get("target", WATER)
    check_target(target)
    site = Site.of({key: station.site.get(key) for key in SITE_KEYS})
    rows = (issued - station.days.index[0]).days.to_numpy()
    record = Record.of(station.days).between(0, rows.max() + 1)
    discharge = planned_discharge(outlook, issued, LEADS) if DISCHARGE in station.days else None
    parts = []
    for start in range(0, len(rows), DAYS_AT_ONCE):
        some = slice(start, start + DAYS_AT_ONCE)
        outlooks = [Ahead.unknown(len(rows[some]))]
        if outlook is not None:
            outlooks.append(_ahead(outlook, issued[some]))
        if discharge is not None:
            outlooks.append(replace(outlooks[-1], discharge=discharge[some]))
        parts.append(issued_on(record, rows[some], site, target == WATER_MAX, outlooks))
    return dict(zip(Pretrained.modes, np.concatenate(parts, axis=1), strict=False))


def _ahead(outlook: pd.DataFrame, issued: pd.DatetimeIndex) -> Ahead:
    rows = outlook.reindex(pd.MultiIndex.from_product([issued, range(1, LEADS + 1)]))
    air, shape = column(rows, AIR), (len(issued), LEADS)
    return Ahead(air.reshape(shape), np.full(shape, np.nan), other_weather(rows).reshape(*shape, -1))
