"""The PINN, conditioned on one day and solved to the next, feeding the bidirectional LSTM (equation 8)."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rivertemp_pipeline.models.pinn import equation
from rivertemp_pipeline.models.pinn.climate import HARMONICS, Climate
from rivertemp_pipeline.models.pinn.heat_budget import Forcing, surface_forcing
from rivertemp_pipeline.models.pinn.network import Pinn, Times, on_grid
from rivertemp_pipeline.models.pinn.reach_settings import HEAT_CAPACITY_J_M3K, reach_of
from rivertemp_pipeline.models.pinn.sun import SUN
from rivertemp_pipeline.schemas import AIR

DAY_S = 86_400.0
WINDOW = 7
BED_DAYS = 14  # the bed is as warm as the water's mean over this many days
HISTORY = WINDOW + BED_DAYS - 1
ASSUMED_LENGTH_M = 1000.0
USUAL_EXCHANGE_WM2K = 30.0
PROFILES = 4
POSITIONS = 8
INSTANTS = (np.polynomial.legendre.leggauss(4)[0] + 1) / 2  # of the day, for collocation


class Windows(NamedTuple):
    """All that the networks read of some issue days. Each step of a window leads from a day to the next."""

    water_c: Tensor  # (window, step)
    conditions: Tensor  # (window, step, feature)
    forcing: Forcing  # each (window, instant) over the last step


class Examples(NamedTuple):
    windows: Windows
    observed_c: Tensor  # at the end of the last step
    weight: Tensor

    def take(self, rows: Tensor) -> "Examples":
        water_c, conditions, forcing = self.windows
        windows = Windows(
            water_c[rows], conditions[rows], {name: part[rows] for name, part in forcing.items()}
        )
        return Examples(windows, self.observed_c[rows], self.weight[rows])


class Hybrid(nn.Module):
    def __init__(self, inputs: list[str], site: Mapping[str, Any], mean_c: float = 0, seed: int = 0) -> None:
        """`mean_c`, the water's mean, and `seed` only set where training starts."""
        super().__init__()
        self.reach = reach_of(site)
        self.climate = Climate(inputs)
        self.coefficients = equation.Coefficients(
            self.reach, {"inflow_temp_c": min(max(mean_c, 1.0), 40.0)}, assumed=equation.TRANSPORT
        )
        length_m = self.reach.length_m or ASSUMED_LENGTH_M
        values = self.coefficients()
        flushes = DAY_S * (values["velocity_ms"] / length_m + values["dispersion_m2s"] / length_m**2).item()
        # A shallow or spring-fed reach forgets an error within the day, so its residual counts for less.
        relaxation = USUAL_EXCHANGE_WM2K / HEAT_CAPACITY_J_M3K / (self.reach.depth_m or np.inf)
        relaxation += values["velocity_ms"].item() * (self.reach.inflow_per_km or 0) / 1000
        self.memory_s = DAY_S / (1 + DAY_S * relaxation)
        features = 2 * len(inputs) + 6
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.pinn = Pinn(length_m, PROFILES, features, relief=0.1 / (1 + flushes))
            self.layers = nn.ModuleList(
                nn.LSTM(size, units, batch_first=True, bidirectional=True)
                for size, units in ((features + 1, 64), (128, 64), (128, 32))
            )
            self.dense = nn.Sequential(
                nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
            )
        # With its value at t = 0 taken off each spline, the initial condition holds exactly.
        times = Times.at(torch.tensor([0.0, 1.0, *INSTANTS]).float(), 1, DAY_S)
        since_start = times.value.to_dense() - times.value.to_dense()[0]
        self.day_end, self.instants = since_start[1], Times(since_start[2:], times.d_t.to_dense()[2:])
        self.x_m = torch.linspace(0, length_m, POSITIONS)
        self.float()

    @property
    def step_c(self) -> Tensor:
        """The usual change of the water in a day, which scales every term of the loss."""
        return self.climate.step[0]

    def roll(
        self, days: Tensor, dates: Tensor, outlook: Tensor, lstm: bool = True
    ) -> Iterator[tuple[Windows, Tensor]]:
        """For each lead, its windows and the forecast in °C, which becomes the next lead's last day.

        `days` holds HISTORY days up to the issue day, and `dates` runs on to the last lead. `outlook` is
        (issue day, lead, input); where it is NaN, the weather fades from the day before.
        """
        days = self.climate.complete(days, dates[:, :HISTORY])
        known = torch.ones(len(days), WINDOW)
        for lead, foreseen in enumerate(outlook.unbind(1)):
            span = dates[:, lead : lead + HISTORY + 1]
            tomorrow = torch.where(foreseen.isnan(), self.climate.tomorrow(days[:, -1], span), foreseen)
            known = torch.cat([known[:, 1:], foreseen[:, [self.climate.inputs.index(AIR)]].isfinite()], dim=1)
            windows = self._windows(torch.cat([days, tomorrow[:, None]], dim=1), span, known, lead)
            estimates = self.estimate(self.pinn.weights(windows.conditions[:, 0 if lstm else -1 :]))
            change = self.refine(estimates, windows.conditions) if lstm else estimates[:, -1]
            water_c = (windows.water_c[:, -1] + self.step_c * change).clamp(min=self.climate.floor_c)
            yield windows, water_c
            tomorrow = torch.cat([water_c[:, None], tomorrow[:, 1:]], dim=1)
            days = torch.cat([days[:, 1:], tomorrow[:, None]], dim=1)

    def _windows(self, days: Tensor, dates: Tensor, known: Tensor, forecast_days: int) -> Windows:
        """`days` end with the target day. `known` is 0 for a step whose weather is a guess."""
        bed_c = days[:, :-1, 0].unfold(1, BED_DAYS, 1).mean(-1)
        days, dates = days[:, -WINDOW - 1 :], dates[:, -WINDOW - 1 :]
        air = self.climate.inputs.index(AIR)
        water_c, changes = days[:, :-1, 0], self.climate.changes(days)
        since_observed = (torch.arange(1 - WINDOW, 1) + forecast_days).relu()
        extras = [
            known,
            since_observed.sqrt().expand_as(known),
            nn.functional.pad(changes[:, :-1, 0], (1, 0)),
            (bed_c - water_c) / (3 * self.step_c),
            (days[:, :-1, air] - water_c - self.climate.mean[air] + self.climate.mean[0])
            / (2 * self.climate.step[air]),
        ]
        season = self.climate.season(dates[:, :-1])
        parts = [self.climate.standardize(days[:, :-1]), changes[..., 1:], season]
        conditions = torch.cat([*parts, torch.stack(extras, dim=-1)], dim=-1)

        columns = torch.cat([days[:, -2:], dates[:, -2:, HARMONICS:]], dim=-1)
        weather = columns[:, :1].lerp(columns[:, 1:], torch.tensor(INSTANTS).float()[:, None])
        forcing = surface_forcing(dict(zip([*self.climate.inputs, *SUN], weather.unbind(-1), strict=True)))
        forcing["bed_c"] = bed_c[:, -1:].expand(-1, len(INSTANTS))
        return Windows(water_c, conditions, forcing)

    def estimate(self, weights: Tensor) -> Tensor:
        """The PINN's change over a day at x = 0, in units of `step_c`."""
        by_profile: Tensor = torch.tensordot(self.day_end, weights, 1)
        return by_profile @ self.pinn.profiles(self.x_m[:1])

    def refine(self, estimates: Tensor, conditions: Tensor) -> Tensor:
        """The LSTM's forecast of the last step's change, as a correction to the PINN's."""
        sequence = torch.cat([estimates[..., None], conditions], dim=-1)
        for layer in self.layers:
            sequence, (final, _) = layer(sequence)
        correction: Tensor = self.dense(torch.cat([final[0], final[1]], dim=-1))[:, 0]
        return estimates[:, -1] + correction

    def field(self, weights: Tensor, windows: Windows) -> equation.Field:
        """(instant, window, position) over the last step."""
        change = on_grid(weights * self.step_c, self.instants, self.pinn.positions(self.x_m))
        return change._replace(temp=change.temp + windows.water_c[:, -1:])

    def pde_loss(self, field: equation.Field, windows: Windows) -> Tensor:
        """The equation and both ends. A sensor cannot bound its own future, so the inlet is level."""
        values = self.coefficients()
        forcing = {name: series.T[..., None] for name, series in windows.forcing.items()}
        length_m = self.pinn.length_m
        residuals = (
            equation.residual(field, forcing, values),
            (values["velocity_ms"] + values["dispersion_m2s"] / length_m) * field.d_x[..., 0],
            equation.outlet_residual(field.d_x[..., -1], self.reach, length_m, values),
        )
        return torch.stack(
            [(part * (self.memory_s / self.step_c)).square().mean() for part in residuals]
        ).sum()

    def losses(self, batch: Examples, physics: bool, lstm: bool) -> dict[str, Tensor]:
        """The terms of equation 4, before their weights."""
        windows = batch.windows
        weights = self.pinn.weights(windows.conditions[:, 0 if lstm else -1 :])
        estimates = self.estimate(weights)
        terms = {"data": self.misfit(estimates[:, -1], batch)}
        if physics:
            terms["pde"] = self.pde_loss(self.field(weights[:, :, -1], windows), windows)
        if lstm:
            terms["lstm"] = self.misfit(self.refine(estimates, windows.conditions), batch)
        return terms

    def misfit(self, change: Tensor, batch: Examples) -> Tensor:
        observed = (batch.observed_c - batch.windows.water_c[:, -1]) / self.step_c
        return (batch.weight * (change - observed).square()).mean()
