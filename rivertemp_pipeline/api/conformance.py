"""Check that a model keeps the rules which make its scores comparable with those of the others."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.api.arguments import Model, as_model, site_for
from rivertemp_pipeline.api.frames import as_days
from rivertemp_pipeline.demo import basin
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models import neighbours, stored
from rivertemp_pipeline.models.protocol import (
    Fit,
    Forecaster,
    StationDays,
    checked_forecasts,
    perfect_outlook,
)
from rivertemp_pipeline.schemas import AIR, DISCHARGE, QUANTILES, VARIABLES, WATER, WEATHER
from rivertemp_pipeline.windows import DAY

SIMULATED_DAYS, TEST_DAYS = 480, 90
TOLERANCE_C = 1e-4  # single precision rounds differently in batches of different sizes


def check_model(model: Model, days: pd.DataFrame | None = None, **site: Any) -> None:
    """Fit and run a model, and raise RivertempError at the first rule that it breaks.

    It uses two simulated rivers, or your `days` if the model needs other inputs. `site` is as for `fit`.
    Of a model with several tasks, the last is checked. It cannot see a fit that learns from its validation
    days, or that takes a filled value for a target.
    """
    forecaster = as_model(model)
    keys = site_for(forecaster, site or {"latitude": basin.LATITUDE, "longitude": basin.LONGITUDE})
    records = _simulated() if days is None else {"station": as_days(days, "days")}
    schemes: Sequence[windows.Scheme] = ("no_discharge", "with_discharge")
    for scheme in (each for each in schemes if not forecaster.sits_out(each, next(iter(records)))):
        stations = [
            StationDays(name, windows.calendar_days(record.reset_index(), scheme), keys)
            for name, record in records.items()
        ]
        if problem := windows.why_unusable(stations[0].days[:-TEST_DAYS], WATER):
            raise RivertempError(f"days: {WATER} {problem} before its last {TEST_DAYS} days")
        trial = _Trial(forecaster, stations if forecaster.scope == "study" else stations[:1])
        fit = trial.repeatable_fit()
        trial = trial.with_neighbours(fit)
        rows = trial.complete_forecasts(fit)
        for day in trial.days_to_try():
            trial.require_no_later_days(fit, rows, day)


def _simulated() -> dict[str, pd.DataFrame]:
    """Two rivers, with short and long gaps in both the training and the test days."""
    weather = basin.weather(pd.date_range("2019-01-01", periods=SIMULATED_DAYS))
    rivers = {gauge.station: basin.river(gauge, weather) for gauge in basin.GAUGES[:2]}
    for days in rivers.values():
        for start in (days.index[100], days.index[-TEST_DAYS]):
            days.loc[start + 20 * DAY : start + 21 * DAY, WATER] = np.nan
            days.loc[start + 10 * DAY : start + 12 * DAY, AIR] = np.nan
            days.loc[start + 50 * DAY : start + 61 * DAY] = np.nan
    return rivers


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed the generators that all code shares, and put them back afterwards."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@dataclass(frozen=True)
class _Trial:
    """One model under one scheme. Its forecasts are for the first station."""

    model: Forecaster
    stations: Sequence[StationDays]

    @property
    def days(self) -> pd.DataFrame:
        return self.stations[0].days

    @property
    def issued(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.days[WATER].dropna().index[-TEST_DAYS:])

    def days_to_try(self) -> list[pd.Timestamp]:
        """The first issue day, one in the middle, and one inside a gap in the weather, if there is any."""
        in_gap = self.issued[self.days.filter(WEATHER).reindex(self.issued).isna().any(axis="columns")]
        return [self.issued[0], self.issued[len(self.issued) // 2], *in_gap[:1]]

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            raise RivertempError(f"{type(self.model).__name__} breaks a rule: {fault}")

    def repeatable_fit(self) -> Fit:
        """The fit, after it has been stored and read back as in a study."""
        seen = [replace(each, days=windows.before(each.days, self.issued[0])) for each in self.stations]
        for history in seen:
            self.model.check(history)
        results = []
        for seed in (1, 2):
            given = [replace(history, days=history.days.copy()) for history in seen]
            with _global_seed(seed):
                results.append(stored.to_bytes(self.model.fit(self.model.tasks()[-1], given)))
            unchanged = all(one.days.equals(other.days) for one, other in zip(seen, given, strict=True))
            self.require(unchanged, "`fit` changes the days that it is given; work on a copy")
        self.require(
            results[0] == results[1],
            "the same days give another fit; draw from a generator of your own, with a fixed seed",
        )
        return stored.from_bytes(results[0])

    def with_neighbours(self, fit: Fit) -> "_Trial":
        first, names = self.stations[0], neighbours.named_by(fit.notes, self.stations[0].station)
        others = {each.station: each.days for each in self.stations if each.station in names}
        return replace(self, stations=[replace(first, days=neighbours.joined(first.days, others))])

    def forecasts(self, fit: Fit, days: pd.DataFrame, issued: pd.DatetimeIndex, outlook: Any) -> pd.DataFrame:
        station = replace(self.stations[0], days=days.copy())
        rows = checked_forecasts(self.model, self.model.predict(fit, station, issued, outlook))
        self.require(station.days.equals(days), "`predict` changes the days that it is given; work on a copy")
        self.require(
            rows["issued"].isin(issued).all(), "it forecasts from days that are not listed in `issued`"
        )
        rows = rows.set_index(["mode", "issued", "lead"]).sort_index()
        self.require(rows.index.is_unique, "it gives several rows for one mode, issue day and lead")
        return rows.reindex(columns=["predicted_c", *QUANTILES]).astype(float)

    def complete_forecasts(self, fit: Fit) -> pd.DataFrame:
        model, water = self.model, VARIABLES[WATER]
        rows = self.forecasts(fit, self.days, self.issued, perfect_outlook(model, self.days, self.issued))
        planned = "planned" in rows.index.unique("mode")
        self.require(DISCHARGE in self.days or not planned, "it gives the mode planned without any discharge")
        modes = [mode for mode in model.modes if planned or mode != "planned"]  # a fit may read no discharge
        for level, declared in (("mode", modes), ("lead", range(1, model.leads + 1))):
            given = sorted(rows.index.unique(level))
            self.require(
                given == sorted(declared), f"it declares the {level}s {[*declared]}, and gives {given}"
            )
        self.require(
            rows["predicted_c"].between(water.low, water.high).all(),
            f"a forecast is missing, or outside {water.low:g} to {water.high:g} °C. Leave out the issue days "
            "that it cannot forecast from, as after a gap",
        )
        self.require(
            not (rows[list(QUANTILES)].ffill(axis=1).diff(axis=1) < 0).any(axis=None), "its quantiles cross"
        )
        return rows

    def require_no_later_days(self, fit: Fit, rows: pd.DataFrame, day: pd.Timestamp) -> None:
        """A forecast must not change with data that its mode does not allow."""
        honest, alone = rows[rows.index.get_level_values("issued") == day], pd.DatetimeIndex([day])
        mode, lead = (honest.index.get_level_values(level) for level in ("mode", "lead"))
        self.require(
            _agree(self.forecasts(fit, self.days.loc[:day], alone, None), honest[mode == "past"]),
            f"without an outlook or any later day, it forecasts something else from {day:%Y-%m-%d}. Look for "
            "an interpolation, a centred window, a negative shift, or a statistic of all the days",
        )
        outlooks = [WEATHER, (*WEATHER, DISCHARGE)] if "planned" in mode else [WEATHER]
        for known, foreseen in product(sorted({1, self.model.leads}), outlooks):
            changed, generator = self.days.copy(), np.random.default_rng(known)
            for name in changed.columns:  # each later value becomes another day's, or goes missing
                later = changed.index > day + known * (name in foreseen) * DAY
                others = generator.choice(changed[name].to_numpy(), later.sum())
                changed.loc[later, name] = np.where(generator.random(later.sum()) < 0.2, np.nan, others)
            issued = self.issued[changed[WATER].reindex(self.issued).notna()]
            other = self.forecasts(fit, changed, issued, perfect_outlook(self.model, changed, issued))
            in_reach = (lead <= known) & ((mode == "weather") | (DISCHARGE in foreseen))
            allowed = honest[(mode == "past") | in_reach]
            self.require(
                _agree(other.reindex(allowed.index), allowed),
                f"its forecast from {day:%Y-%m-%d} changes with later days, with the outlook beyond its "
                "lead, or with the coming discharge outside the mode planned",
            )


def _agree(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return list(one.index) == list(other.index) and np.allclose(one, other, 0, TOLERANCE_C, equal_nan=True)
