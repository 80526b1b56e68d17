"""air2stream as a forecaster: its settings, and the forcing that it takes from a station's days."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models import planned_flow, seasons
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.models.refit import LEADS, Weights, fit_twice, predict_twice, require_days, within
from rivertemp_pipeline.models.seasons import Array, SeasonalNormal
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

NAMES = ("a1", "a2", "a3", "a4", "a5", "a6", "a7", "a8")
VERSIONS = {
    3: ("a1", "a2", "a3"),
    4: ("a1", "a2", "a3", "a4"),
    5: ("a1", "a2", "a3", "a6", "a7"),
    7: ("a1", "a2", "a3", "a5", "a6", "a7", "a8"),
    8: NAMES,
}
WITH_DISCHARGE = (4, 7, 8)
LOWEST_THETA = 0.01  # the equation divides by a power of θ, so a dry river counts as a trickle
EVERY_STATION = "*"


class Air2stream(Forecaster):
    """The field's standard: a lumped heat budget driven by air temperature and discharge."""

    family = "air2stream"
    modes = ("past", "weather", "planned")
    weather_inputs = (AIR,)
    leads = LEADS

    version: Literal[3, 4, 5, 7, 8] | None = Field(
        None, description="The number of parameters. By default 8 with discharge and 5 without."
    )
    parameters: dict[str, dict[str, float]] | None = Field(
        None, description="a1, a2, ... in place of calibration: one set for all, or a set under each station."
    )

    @field_validator("parameters", mode="before")
    @classmethod
    def _by_station(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and not any(isinstance(value, Mapping) for value in given.values()):
            return {EVERY_STATION: given}
        return given

    @model_validator(mode="after")
    def _parameters_fit_a_version(self) -> Self:
        allowed = {number: names for number, names in VERSIONS.items() if self.version in (None, number)}
        for station, given in (self.parameters or {}).items():
            whose = "" if station == EVERY_STATION else f" of {station}"
            if tuple(sorted(given)) not in allowed.values():
                needs = "; ".join(f"version {number} takes {', '.join(n)}" for number, n in allowed.items())
                raise ValueError(f"the parameters{whose} are {', '.join(given) or 'empty'}, but {needs}")
            if given["a3"] + given.get("a8", 0) <= 0:
                raise ValueError(
                    f"a3 + a8{whose} must be above 0, or the water temperature diverges; check the signs"
                )
        return self

    def _given(self, station: str) -> dict[str, float] | None:
        if self.parameters is None:
            return None
        if given := self.parameters.get(station, self.parameters.get(EVERY_STATION)):
            return given
        raise RivertempError(
            f"air2stream's parameters have none for {station}, only for {', '.join(self.parameters)}"
        )

    def _chosen_version(self, station: str) -> int | None:
        given = self._given(station)
        return len(given) if given else self.version

    def _version(self, history: StationDays) -> int:
        return self._chosen_version(history.station) or (8 if DISCHARGE in history.days else 5)

    def sits_out(self, scheme: str, station: str) -> bool:
        return scheme == "no_discharge" and self._chosen_version(station) in WITH_DISCHARGE

    def check(self, history: StationDays) -> None:
        require_days(history)
        version = self._version(history)
        if version in WITH_DISCHARGE and DISCHARGE not in history.days:
            raise RivertempError(
                f"{history.station}: air2stream version {version} needs discharge, which this station or "
                "scheme does not have; give it discharge and the scheme with_discharge, or use version 3 "
                "or 5"
            )

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        from rivertemp_pipeline.models.air2stream import equation

        (history,) = histories
        version, given = self._version(history), self._given(history.station)

        def learn(records: dict[str, pd.DataFrame], earlier: Weights | None) -> Weights:
            days = records[history.station]
            normal = seasons.fit_normal(days[AIR])
            mean_discharge = mean_discharge_of(days) if version in WITH_DISCHARGE else np.nan
            forcing = equation.Forcing(*forcing_of(days, normal, mean_discharge))
            if given:
                parameters = np.array([given.get(name, 0.0) for name in NAMES])
            else:
                starts = [earlier["parameters"]] if earlier else equation.STARTS
                free = np.isin(NAMES, VERSIONS[version])
                parameters = equation.calibrate(free, forcing, seasons.column(days, WATER), starts)
            weights = {
                "parameters": parameters,
                "normal": normal,
                "mean_discharge": np.array([mean_discharge]),
            }
            if np.isfinite(mean_discharge):
                weights["theta_range"] = planned_flow.flow_range(forcing.theta, days)
            return weights

        fit = fit_twice(histories, learn)
        unread: dict[str, Any] = {} if version in WITH_DISCHARGE else {"discharge_m3s": {}}
        return Fit(fit.arrays, {**fit.notes, **unread, "version": version})

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Start from the issue day's observation, and hold its discharge unless another is planned."""
        from rivertemp_pipeline.models.air2stream import equation

        def forecast(weights: Weights, issued: pd.DatetimeIndex) -> dict[str, Array]:
            rows = station.days.index.get_indexer(issued)
            air, theta, _ = forcing_of(station.days, weights["normal"], weights["mean_discharge"][0])
            fractions, start = seasons.fractions_ahead(issued, LEADS), station.days[WATER].to_numpy()[rows]
            usual = SeasonalNormal.of(station.days, AIR, weights["normal"]).ahead(rows, fractions)
            held, drivers, by_mode = theta[rows, None], {}, {}
            for mode, known in seasons.outlook_by_mode(outlook).items():
                drivers[mode] = (
                    seasons.air_ahead(air[rows], seasons.foreseen(known, issued, LEADS), usual),
                    held,
                )
            plan = seasons.planned_discharge(outlook, issued, LEADS)
            if plan is not None and "theta_range" in weights:
                drivers["planned"] = drivers["weather"][0], _planned_theta(plan, held, weights)
            for mode, (coming_air, coming_theta) in drivers.items():
                forcing = equation.Forcing(*np.broadcast_arrays(coming_air, coming_theta, fractions))
                by_mode[mode] = equation.integrate(weights["parameters"], forcing, start)[:, 1:, None]
            return by_mode

        return predict_twice(fit, station.station, issued, forecast)


def fitted_parameters(fit: Fit) -> dict[str, float]:
    """The parameters of the fit's version, as given or as calibrated on every day before the origin."""
    values = dict(zip(NAMES, fit.arrays["final/parameters"].tolist(), strict=True))
    return {name: values[name] for name in VERSIONS[fit.notes["version"]]}


def simulate_period(fit: Fit, days: pd.DataFrame) -> pd.Series:
    """A free run over `days`, with their own mean discharge, as the authors run each period.

    It is empty where the air temperature has been missing for longer than a short gap.
    """
    from rivertemp_pipeline.models.air2stream import equation

    weights = within("final", fit.arrays)
    mean_discharge = mean_discharge_of(days) if fit.notes["version"] in WITH_DISCHARGE else np.nan
    forcing = equation.Forcing(*forcing_of(days, weights["normal"], mean_discharge))
    water = equation.simulate(weights["parameters"], forcing, days[WATER].iloc[0])
    return pd.Series(water, days.index).where(windows.fill(days)[AIR].notna())


def mean_discharge_of(days: pd.DataFrame) -> float:
    """Water that flows upstream carries heat all the same, so direction is ignored."""
    return float(pd.Series(seasons.column(days, DISCHARGE)).abs().mean()) or np.nan


def _planned_theta(discharge: Array, today: Array, weights: Weights) -> Array:
    """(issued, lead) from lead 0. Today's θ holds until the plan begins."""
    theta = np.maximum(np.abs(discharge) / weights["mean_discharge"][0], LOWEST_THETA)
    logs, _ = planned_flow.tempered(np.log(theta), np.log(today), np.log(weights["theta_range"]))
    return np.hstack([today, np.where(np.isnan(logs), today, np.exp(logs))])


def forcing_of(days: pd.DataFrame, air_normal: Array, mean_discharge: float) -> tuple[Array, Array, Array]:
    """Air temperature, θ and the fraction of the year. θ is 1 without a mean discharge."""
    theta = 1 + seasons.fade(
        np.abs(seasons.column(days, DISCHARGE)) / mean_discharge - 1, seasons.FLOW_MEMORY
    )
    fractions = seasons.year_fraction(pd.DatetimeIndex(days.index))
    return (
        seasons.filled_air(days, SeasonalNormal.of(days, AIR, air_normal)),
        np.maximum(theta, LOWEST_THETA),
        fractions,
    )
