"""The PINN along a reach: its loss, and the weights of its last layer that minimize it.

The loss is close to quadratic in those weights, and each spline overlaps only three others. So a few Newton
steps with a banded matrix do what would take thousands of gradient steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import linalg, sparse
from torch import Tensor, nn

from rivertemp_pipeline.models.pinn import equation
from rivertemp_pipeline.models.pinn.network import Pinn, Times, crowded, on_grid
from rivertemp_pipeline.models.pinn.reach_record import Span
from rivertemp_pipeline.models.pinn.reach_settings import Reach

FEWEST_PROFILES, MOST_PROFILES = 20, 64
PROFILES_PER_DAY = 7  # of travel time, which is one wave of the daily cycle along the reach
SLOW_MS = 0.15  # stands in for a velocity that is yet to be learnt
POSITIONS_PER_PROFILE = 2.4
# Large, so that the field obeys the equation and the coefficients have to explain the sensors.
PDE_WEIGHT = 30.0
# The initial profile weighs as much as this many steps of the inlet. It is interpolated between sensors,
# so it must not sway the coefficients while they are learnt.
INITIAL_STEPS, INITIAL_STEPS_IN_FIT = 10.0, 0.01
NEWTON_STEPS = 12
TOLERANCE = 1e-7  # of the loss

Matrix = NDArray[np.float64]


class ReachPinn(nn.Module):
    """All that is shared between spans: the profiles, the coefficients and where the inflow enters."""

    def __init__(
        self, reach: Reach, length_m: float, coefficients: equation.Coefficients, inflow_knots: int
    ) -> None:
        super().__init__()
        self.reach, self.coefficients = reach, coefficients
        travel_days = length_m / (reach.velocity_ms or SLOW_MS) / 86_400
        self.profiles = int(np.clip(12 + PROFILES_PER_DAY * travel_days, FEWEST_PROFILES, MOST_PROFILES))
        self.pinn = Pinn(length_m, self.profiles).double()
        self.x_m = length_m * crowded(round(POSITIONS_PER_PROFILE * self.profiles))
        self.inflow_shape = nn.Parameter(torch.zeros(inflow_knots, dtype=torch.float64))

    def inflow_per_km(self, x_m: Tensor) -> Tensor:
        """Linear between evenly spaced knots, whose mean is the coefficient."""
        knots = len(self.inflow_shape)
        place = x_m[:, None] / self.pinn.length_m * (knots - 1)
        nearness = (1 - (place - torch.arange(knots)).abs()).relu()
        mean: Tensor = self.coefficients()["inflow_per_km"]
        return mean * knots * nearness @ self.inflow_shape.softmax(0)

    def values(self) -> dict[str, Tensor]:
        return {**self.coefficients(), "inflow_per_km": self.inflow_per_km(self.x_m)}

    def passage_s(self, values: equation.Values) -> Tensor:
        """How long heat takes through the reach. Times a residual, it is the error that builds up, in °C."""
        length_m = self.pinn.length_m
        return length_m / (values["velocity_ms"] + 2 * values["dispersion_m2s"] / length_m)


@dataclass
class Solution:
    """The PINN over one span. It is held to the sensors at `sensors_m`, or to none if that is empty."""

    model: ReachPinn
    span: Span
    initial_c: Tensor  # at `model.x_m`
    sensors_m: Tensor

    def __post_init__(self) -> None:
        steps = len(self.span.times) - 1
        self.times = Times.at(torch.arange(2 * steps + 1).double() / 2, steps, self.span.step_s)
        self.observed = self.span.sensors_c[:, : len(self.sensors_m)]
        self.shares = self.observed.isfinite().double() / max(int(self.observed.isfinite().sum()), 1)
        self.initial_share = (INITIAL_STEPS_IN_FIT if len(self.sensors_m) else INITIAL_STEPS) / (steps + 1)
        self.weights = torch.zeros(steps + 3, self.model.profiles, dtype=torch.float64)
        self.weights[:, 0] = self.span.inlet_c.mean()

    def at(self, x_m: Tensor, weights: Tensor) -> Tensor:
        """(time, position)"""
        return (self.times.value @ weights)[::2] @ self.model.pinn.profiles(x_m[:, None]).T

    def residuals(self, weights: Tensor) -> Tensor:
        """Their sum of squares is the loss: equation, far end, inlet, initial profile and sensors, in °C."""
        model, span, values = self.model, self.span, self.model.values()
        field = on_grid(weights, self.times, model.pinn.positions(model.x_m))
        outlet = equation.outlet_residual(field.d_x[:, -1], model.reach, model.pinn.length_m, values)
        pde = PDE_WEIGHT**0.5 * model.passage_s(values)
        means = [
            (pde, equation.residual(field, span.forcing, values)),
            (pde, outlet),
            (1.0, field.temp[:, 0] - span.inlet_c),
            (self.initial_share**0.5, field.temp[0] - self.initial_c),
        ]
        data = self.shares.sqrt() * (self.at(self.sensors_m, weights) - self.observed.nan_to_num())
        return torch.cat(
            [*(scale / part.numel() ** 0.5 * part.flatten() for scale, part in means), data.ravel()]
        )

    def _newton(self, weights: Tensor) -> tuple[Tensor, Tensor, float]:
        """The residuals, the step to take off the weights, and the fall in the loss that it promises."""
        weights = weights.detach().requires_grad_()
        residuals = self.residuals(weights)
        (slope,) = torch.autograd.grad(residuals, weights, residuals.detach())
        solved = linalg.cho_solve_banded((self.factor, True), slope.ravel().numpy(), check_finite=False)
        step = torch.tensor(solved).view_as(slope)
        return residuals.detach(), step, float((step * slope).sum())

    def solve(self) -> Tensor:
        """Find the weights for the model as it stands, and return their residuals."""
        self.factor = linalg.cholesky_banded(self._curvature(), lower=True, check_finite=False)
        best, step, promise = self._newton(self.weights)
        for _ in range(NEWTON_STEPS):
            if promise < TOLERANCE * best @ best:
                break
            trial = self._newton(self.weights - step)
            if trial[0] @ trial[0] < best @ best:
                self.weights = self.weights - step
                best, step, promise = trial
            else:
                step, promise = step / 2, promise / 4
        return best

    def followed(self) -> Tensor:
        """The residuals once the weights follow a small change of the model. The solution stays as it is."""
        return self.residuals(self.weights - self._newton(self.weights)[1]).detach()

    def _curvature(self) -> Matrix:
        """Half the Hessian of `loss`, with the heating linearized as a rate in time plus one in space."""
        model, values = self.model, self.model.values()
        positions = model.pinn.positions(model.x_m)
        water_c = on_grid(self.weights, self.times, positions).temp.detach().requires_grad_()
        heating = equation.heating(water_c, self.span.forcing, values)
        cooling = -torch.autograd.grad(heating.sum(), water_c)[0]
        moving = values["velocity_ms"] * positions.d_x - values["dispersion_m2s"] * positions.d_xx
        moving = moving + (cooling.mean(0) - cooling.mean())[:, None] * positions.value
        leaving = values["dispersion_m2s"] * positions.d_x[-1:] / model.pinn.length_m
        profiles, moving_, leaving_, sensors = (
            matrix.detach().numpy()
            for matrix in (positions.value, moving, leaving, model.pinn.profiles(self.sensors_m[:, None]))
        )
        value, d_t = (
            sparse.csr_array((m.values().numpy(), m.indices().numpy()), m.shape) for m in self.times
        )
        changing = d_t + value * cooling.mean(1).numpy()[:, None]
        plain = value.T @ value / value.shape[0]
        pde = PDE_WEIGHT * model.passage_s(values).item() ** 2
        each = pde / water_c.numel()
        knots = value[::2]
        terms = [
            (each * changing.T @ changing, profiles.T @ profiles),
            (each * changing.T @ value, profiles.T @ moving_),
            (each * value.T @ changing, moving_.T @ profiles),
            (plain, pde * (moving_.T @ moving_ / len(profiles) + leaving_.T @ leaving_)),
            (plain, np.outer(profiles[0], profiles[0])),
            (value[:1].T @ value[:1], profiles.T @ profiles * self.initial_share / len(profiles)),
        ]
        shares, kinds = np.unique(self.shares.numpy(), axis=1, return_inverse=True)
        for kind, share in enumerate(shares.T):
            alike = sensors[kinds == kind]  # sensors with the same gaps make one term
            terms.append((knots.T @ (knots * share[:, None]), alike.T @ alike))
        band = banded_sum(terms)
        band[0] *= 1 + 1e-11  # keeps rounding from making it indefinite
        return band


def banded_sum(terms: Sequence[tuple[sparse.sparray, Matrix]]) -> Matrix:
    """The sum of Kronecker products (time, space), in LAPACK's storage for a lower band."""
    size = len(terms[0][1])
    in_time = np.column_stack(
        [np.pad(time.diagonal(-lag), (0, lag)) for time, _ in terms for lag in range(4)]
    )
    in_space = np.zeros((len(terms), 4, size, 4 * size))
    spaces = np.stack([space for _, space in terms])
    for lag in range(4):
        row, column = np.nonzero(np.tri(size, k=lag * size))
        in_space[:, lag, column, lag * size + row - column] = spaces[:, row, column]
    band: Matrix = in_time @ in_space.reshape(4 * len(terms), -1)
    return band.reshape(-1, 4 * size).T


def initial_profile(model: ReachPinn, span: Span, sensors_m: Tensor) -> Tensor:
    """Linear between the sensors read in the span's first steps; level with the inlet if there are none."""
    first_c = span.sensors_c[0].where(span.sensors_c[0].isfinite(), span.sensors_c[1])
    read = first_c.isfinite()
    return torch.tensor(
        np.interp(model.x_m, np.r_[0.0, sensors_m[read]], np.r_[span.inlet_c[0], first_c[read]])
    )
