"""Equation 1 of the Catu paper, dT/dt = -U dT/dx + D_L d²T/dx² + R_h + R_i, in metres, seconds and °C."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rivertemp_pipeline.models.pinn.heat_budget import Forcing, surface_fluxes
from rivertemp_pipeline.models.pinn.reach_settings import HEAT_CAPACITY_J_M3K, LIMITS, Reach

ICE_BAND_C = 0.5

TRANSPORT = ("velocity_ms", "dispersion_m2s")
TYPICAL = {
    "velocity_ms": 0.3,
    "dispersion_m2s": 10.0,
    "depth_m": 1.0,
    "inflow_per_km": 0.01,
    "inflow_temp_c": 10.0,
    "bed_exchange_wm2k": 10.0,
    "shade": 0.3,
    "wind_function_factor": 1.0,
}

Values = Mapping[str, Tensor]


class Field(NamedTuple):
    """T and its derivatives at the collocation points; the last axis runs downstream."""

    temp: Tensor
    d_t: Tensor
    d_x: Tensor
    d_xx: Tensor


class Coefficients(nn.Module):
    """The equation's coefficients. Each is given by the study file, assumed or learnt.

    A learnt one is the logit of its place within `LIMITS`, so it cannot leave them.
    """

    def __init__(self, reach: Reach, guesses: Mapping[str, float], assumed: Collection[str] = ()) -> None:
        super().__init__()
        given = reach.model_dump(include=set(LIMITS), exclude_none=True)
        self.sources = {
            name: "given" if name in given else "assumed" if name in assumed else "learnt" for name in LIMITS
        }
        starts = TYPICAL | dict(guesses) | given
        low, high = torch.tensor(list(LIMITS.values()), dtype=torch.float64).T
        self.start = nn.Buffer(torch.tensor([starts[name] for name in LIMITS], dtype=torch.float64))
        self.low, self.span = nn.Buffer(low.clone()), nn.Buffer(high - low)
        self.learnt = nn.Buffer(torch.tensor([source == "learnt" for source in self.sources.values()]))
        self.moved = nn.Parameter(torch.zeros_like(self.start))

    def forward(self) -> dict[str, Tensor]:
        place = torch.logit((self.start - self.low) / self.span, eps=1e-7) + self.moved
        values = torch.where(self.learnt, self.low + self.span * torch.sigmoid(place), self.start)
        return dict(zip(LIMITS, values.unbind(), strict=True))

    def described(self) -> list[dict[str, str | float]]:
        values = self()
        return [
            {"coefficient": name, "value": values[name].item(), "source": source}
            for name, source in self.sources.items()
        ]


def heating(water_c: Tensor, forcing: Forcing, values: Values) -> Tensor:
    """R_h + R_i in °C/s. Without an air temperature there is no R_h."""
    flux = values["bed_exchange_wm2k"] * (forcing["bed_c"] - water_c)
    if "air_c" in forcing:
        fluxes = surface_fluxes(water_c, forcing, values["shade"], values["wind_function_factor"])
        surface = fluxes["shortwave"] + fluxes["longwave"] + fluxes["latent"] + fluxes["sensible"]
        # Near freezing, lost heat makes ice and no longer cools the water.
        flux = flux + surface.relu() - (-surface).relu() * torch.tanh(water_c.relu() / ICE_BAND_C)
    renewal = values["velocity_ms"] * values["inflow_per_km"] / 1000
    return flux / (HEAT_CAPACITY_J_M3K * values["depth_m"]) + renewal * (values["inflow_temp_c"] - water_c)


def residual(field: Field, forcing: Forcing, values: Values) -> Tensor:
    """Equation 2, in °C/s."""
    transport = values["velocity_ms"] * field.d_x - values["dispersion_m2s"] * field.d_xx
    return field.d_t + transport - heating(field.temp, forcing, values)


def outlet_residual(d_x: Tensor, reach: Reach, length_m: float, values: Values) -> Tensor:
    """Equation 3: the warming of the reach, in °C/s, that a wrong gradient at its far end would cause."""
    return values["dispersion_m2s"] * (d_x - reach.outlet_gradient_c_per_km / 1000) / length_m
