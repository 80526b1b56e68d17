"""The PINN, conditioned on one day and solved to the next, feeding the bidirectional LSTM (equation 8)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rivertemp_pipeline.models.pinn import equation
from rivertemp_pipeline.models.pinn.climate import HARMONICS, Climate
from rivertemp_pipeline.models.pinn.heat_budget import Forcing, surface_forcing
from rivertemp_pipeline.models.pinn.network import Pinn, Times, on_grid
from rivertemp_pipeline.models.pinn.reach_settings import reach_of
from rivertemp_pipeline.models.pinn.sun import SUN
from rivertemp_pipeline.schemas import AIR

DAY_S = 86_400.0
WINDOW = 7
BED_DAYS = 14  # the bed is as warm as the water's mean over this many days
HISTORY = WINDOW + BED_DAYS - 1
ASSUMED_LENGTH_M = 1000.0
PROFILES = 4
POSITIONS = 8
INSTANTS = (np.polynomial.legendre.leggauss(4)[0] + 1) / 2  # of the day, for collocation


class Windows(NamedTuple):
    """All that the networks read of some issue days. Each step of a window leads from a day to the next."""

    water_c: Tensor  # (window, step)
    conditions: Tensor  # (window, step, feature)
    forcing: Forcing  # each (window, instant) over the last step

    def take(self, rows: Tensor) -> "Windows":
        forcing = {name: values[rows] for name, values in self.forcing.items()}
        return Windows(self.water_c[rows], self.conditions[rows], forcing)


class Hybrid(nn.Module):
    def __init__(
        self, inputs: Sequence[str], site: Mapping[str, Any], mean_c: float = 0, seed: int = 0
    ) -> None:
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
        features = 2 * len(inputs) + 5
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

    def windows(self, days: Tensor, dates: Tensor, outlook: Tensor) -> tuple[Windows, Tensor]:
        """Also returns tomorrow's inputs: `outlook` where it is not NaN, or else today's, fading.

        `days` holds HISTORY complete days up to the issue day, and `dates` one more.
        """
        tomorrow = torch.where(outlook.isnan(), self.climate.tomorrow(days[:, -1], dates), outlook)
        bed_c = days[..., 0].unfold(1, BED_DAYS, 1).mean(-1)
        days, dates = torch.cat([days[:, -WINDOW:], tomorrow[:, None]], dim=1), dates[:, -WINDOW - 1 :]
        air = self.climate.inputs.index(AIR)
        water_c, changes = days[:, :-1, 0], self.climate.changes(days)
        known = torch.ones_like(water_c)
        known[:, -1] = outlook[:, air].isfinite()
        extras = [
            known,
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
        return Windows(water_c, conditions, forcing), tomorrow

    def estimate(self, weights: Tensor) -> Tensor:
        """The PINN's change over a day at x = 0, in units of `step_c`."""
        return torch.tensordot(self.day_end, weights, 1) @ self.pinn.profiles(self.x_m[:1])

    def refine(self, estimates: Tensor, conditions: Tensor) -> Tensor:
        """The LSTM's forecast of the last step's change, as a correction to the PINN's."""
        sequence = torch.cat([estimates[..., None], conditions], dim=-1)
        for layer in self.layers:
            sequence, (final, _) = layer(sequence)
        correction: Tensor = self.dense(torch.cat([final[0], final[1]], dim=-1))[:, 0]
        return estimates[:, -1] + correction

    def forward(self, windows: Windows) -> Tensor:
        """Tomorrow's water temperature, °C."""
        estimates = self.estimate(self.pinn.weights(windows.conditions))
        return windows.water_c[:, -1] + self.step_c * self.refine(estimates, windows.conditions)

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
        return torch.stack([(part * (DAY_S / self.step_c)).square().mean() for part in residuals]).sum()

    def losses(self, windows: Windows, observed_c: Tensor, physics: bool, lstm: bool) -> dict[str, Tensor]:
        """The terms of equation 4, before their weights."""
        change = (observed_c - windows.water_c[:, -1]) / self.step_c
        weights = self.pinn.weights(windows.conditions if lstm else windows.conditions[:, -1:])
        estimates = self.estimate(weights)
        terms = {"data": nn.functional.mse_loss(estimates[:, -1], change)}
        if physics:
            terms["pde"] = self.pde_loss(self.field(weights[:, :, -1], windows), windows)
        if lstm:
            terms["lstm"] = nn.functional.mse_loss(self.refine(estimates, windows.conditions), change)
        return terms
