"""The pre-trained model as a forecaster."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.models.pretrained import weights
from rivertemp_pipeline.models.pretrained.forecasts import COLUMNS, predict
from rivertemp_pipeline.models.pretrained.history import summarize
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
from rivertemp_pipeline.models.seasons import column
from rivertemp_pipeline.schemas import AIR, PREDICTIONS, WATER

DAYS_AT_ONCE = 1000  # bounds the memory of a long hindcast


class Pretrained(Forecaster):
    """Networks that learnt from 300 other rivers. They need no fitting, and a water record is optional."""

    modes = ("past", "weather")
    leads = LEADS
    requires = (AIR,)
    site_keys = SITE_KEYS

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        return Fit(notes={"weights_sha256": weights.digest()})

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """An issue day needs no observed water. `station.site` may name the `target` that WATER holds."""
        if issued.empty:
            return PREDICTIONS.empty()[["mode", "issued", "lead", *COLUMNS]]
        target = station.site.get("target", WATER)
        check_target(target)
        site = Site.of({key: station.site.get(key) for key in SITE_KEYS})
        record = Record.of(station.days, name=station.station)
        rows = (issued - station.days.index[0]).days.to_numpy()
        record = record.between(0, rows.max() + 1)
        modes = self.modes[: 1 if outlook is None else 2]
        parts = []
        for start in range(0, len(rows), DAYS_AT_ONCE):
            some = slice(start, start + DAYS_AT_ONCE)
            outlooks = [Ahead.unknown(len(rows[some]))]
            if outlook is not None:
                outlooks.append(_ahead(outlook, issued[some]))
            parts.append(predict(summarize(record, rows[some], site, (target == WATER_MAX,) * 2), outlooks))
        index = pd.MultiIndex.from_product(
            [modes, issued, range(1, LEADS + 1)], names=["mode", "issued", "lead"]
        )
        return pd.DataFrame(
            np.concatenate(parts, axis=1).reshape(len(index), -1), index, COLUMNS
        ).reset_index()


def _ahead(outlook: pd.DataFrame, issued: pd.DatetimeIndex) -> Ahead:
    rows = outlook.reindex(pd.MultiIndex.from_product([issued, range(1, LEADS + 1)]))
    air, shape = column(rows, AIR), (len(issued), LEADS)
    weather = other_weather(air, {name: column(rows, name) for name in OTHER_WEATHER})
    return Ahead(air.reshape(shape), np.full(shape, np.nan), weather.reshape(*shape, -1))
