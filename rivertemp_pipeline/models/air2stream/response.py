"""How a river responds to other air temperatures or flows, by air2stream with its parameters held fixed.

air2stream relaxes towards an equilibrium, so it cannot drift however long it runs. The forecast models start
from yesterday's water, and have no such guarantee.

The response has two uncertainties. That of the parameters comes from calibrating again on random halves of
the record. That of the equation is larger: its seasonal inflow stays as it was, as if groundwater never
warmed. Version 3, which puts the whole seasonal cycle down to the air, stands for the other extreme.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.air2stream.forecaster import (
    LOWEST_THETA,
    NAMES,
    VERSIONS,
    forcing_of,
    mean_discharge_of,
)
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

if TYPE_CHECKING:
    from rivertemp_pipeline.models.air2stream.equation import Forcing

HALVES = 20
FEWEST_DAYS = 365
FEWEST_UNSEEN_DAYS = 300
LEAST_DISCHARGE_SHARE = 0.5  # of the days that it learns from


def _had_inputs(days: pd.DataFrame, with_discharge: bool) -> pd.Series:
    """The days whose inputs were observed, or are carried over a short gap."""
    inputs = days.reindex(columns=[AIR, DISCHARGE] if with_discharge else [AIR])
    return windows.fill(inputs).notna().all(axis="columns")


def calibrate(days: pd.DataFrame) -> Fit:
    """Version 8 if the days have discharge, or else 5. With too few days, the fit has only a `refusal`."""
    from rivertemp_pipeline.models.air2stream import equation

    counts = [days[WATER][_had_inputs(days, flows)].count() for flows in (False, True)]
    if counts[0] < FEWEST_DAYS:
        reason = (
            f"the scenario model needs {FEWEST_DAYS} days of water and air temperature before test_start, "
            f"and has {counts[0]}"
        )
        return Fit(notes={"refusal": reason})
    flows = counts[1] >= max(FEWEST_DAYS, LEAST_DISCHARGE_SHARE * counts[0]) and days[DISCHARGE].nunique() > 1
    version, water = 8 if flows else 5, days[WATER].where(_had_inputs(days, flows))
    normal, mean_discharge = seasons.fit_normal(days[AIR]), mean_discharge_of(days) if flows else np.nan
    forcing = equation.Forcing(*forcing_of(days, normal, mean_discharge))

    def learn(version: int, observed: pd.Series, starts: list[Array]) -> Array:
        return equation.calibrate(
            np.isin(NAMES, VERSIONS[version]), forcing, observed.to_numpy(float), starts
        )

    best, random = learn(version, water, equation.STARTS), np.random.default_rng(0)
    halves = [learn(version, _random_half(water, random), [best]) for _ in range(HALVES)]
    arrays = {
        "parameters": np.array([best, *halves]),
        "air_only": learn(3, water, equation.STARTS),
        "normal": normal,
        "water_normal": seasons.fit_normal(water),
        "mean_discharge": np.array([mean_discharge]),
        "air_range": np.quantile(forcing.air[water.notna()], [0, 1]),
        "theta_range": np.quantile(forcing.theta[water.notna()], [0, 1]),
    }
    return Fit(arrays, {"version": version, "last_day": f"{days.index[-1]:%Y-%m-%d}"})


def _random_half(water: pd.Series, random: np.random.Generator) -> pd.Series:
    """Half the years of each quarter. A half varies about the whole as a bootstrap sample does."""
    dates = pd.DatetimeIndex(water.index)
    years, quarters, kept = dates.year.to_numpy(), dates.quarter.to_numpy(), np.zeros(len(dates), bool)
    for quarter in range(1, 5):
        seen = np.unique(years[(quarters == quarter) & water.notna().to_numpy()])
        chosen = random.permutation(seen)[: max((len(seen) + random.integers(2)) // 2, 1)]
        kept |= (quarters == quarter) & np.isin(years, chosen)
    return water.where(kept)


@dataclass(frozen=True)
class Response:
    """A fit at some calendar days. Flows are scaled by the fit's own mean, so that a change in them shows."""

    fit: Fit
    days: pd.DataFrame

    @property
    def reads_discharge(self) -> bool:
        return bool(self.fit.notes["version"] == 8)

    @cached_property
    def had_inputs(self) -> pd.Series:
        return _had_inputs(self.days, self.reads_discharge)

    def free_run(self) -> pd.Series:
        """The water temperature from the inputs alone; empty on a day that lacks them."""
        run = _run(self.fit.arrays["parameters"][0], self._forcing())
        return pd.Series(run, self.days.index).where(self.had_inputs)

    @cached_property
    def errors(self) -> tuple[float, float]:
        """The RMSE of the free run and of the seasonal normal: on unseen days, if they span most seasons."""
        mean, *amplitudes = self.fit.arrays["water_normal"]
        normal = mean + seasons.waves(self._forcing().year_fraction) @ amplitudes
        misses = (
            pd.DataFrame({"run": self.free_run(), "normal": normal}).sub(self.days[WATER], axis=0).dropna()
        )
        unseen = misses[misses.index > self.fit.notes["last_day"]]
        own, of_normal = ((unseen if len(unseen) >= FEWEST_UNSEEN_DAYS else misses) ** 2).mean() ** 0.5
        return own, of_normal

    def changes(self, air_change_c: Array, discharge_factor: Array, lasting: bool = True) -> Array:
        """(day, member): the change in water temperature, given each day's change in the inputs.

        The first member is the best estimate. A change that is not `lasting` has no time to warm the inflow.
        """
        before, after = self._forcing(), self._forcing(air_change_c, discharge_factor)
        members, version_3 = (np.asarray(self.fit.arrays[name], float) for name in ("parameters", "air_only"))
        changes = np.column_stack([_run(each, after) - _run(each, before) for each in members])
        if not (lasting and air_change_c.any()):
            return changes
        warmed = replace(before, air=after.air)
        fixed_inflow = _run(members[0], warmed) - _run(members[0], before)
        air_only = _run(version_3, warmed) - _run(version_3, before)
        return np.column_stack([changes, changes[:, 1:] + (air_only - fixed_inflow)[:, None]])

    def outside(self, air_change_c: Array, discharge_factor: Array) -> pd.Series:
        """The days whose changed air temperature or discharge lies outside all that the fit has seen."""
        after, ranges = self._forcing(air_change_c, discharge_factor), self.fit.arrays
        pairs = (after.air, ranges["air_range"]), (after.theta, ranges["theta_range"])
        return pd.Series(
            np.any([(x < low) | (x > high) for x, (low, high) in pairs], axis=0), self.days.index
        )

    @cached_property
    def _observed(self) -> tuple[Array, Array, Array]:
        normal = np.asarray(self.fit.arrays["normal"], float)
        return forcing_of(self.days, normal, self.fit.arrays["mean_discharge"][0])

    def _forcing(self, air_change_c: Array | float = 0.0, discharge_factor: Array | float = 1.0) -> "Forcing":
        from rivertemp_pipeline.models.air2stream.equation import Forcing

        air, theta, fractions = self._observed
        return Forcing(air + air_change_c, np.maximum(theta * discharge_factor, LOWEST_THETA), fractions)


def _run(parameters: Array, forcing: "Forcing") -> Array:
    from rivertemp_pipeline.models.air2stream.equation import simulate

    return simulate(parameters, forcing, np.nan)
