"""The PINN: T(x, t) = the sum over j and k of spline_j(t) weight_jk profile_k(x).

The profiles are a tanh layer over x, and the splines a cubic layer over t. A forecast computes the weights
from what is known on the issue day. Along a reach they are free, which leaves a plain function of (x, t).
Since x and t enter separately, automatic differentiation runs once per position and once per time, rather
than once per collocation point.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rivertemp_pipeline.models.pinn.equation import Field

# The four cubic B-splines that are alive within an interval, by rising power of its fraction.
CUBIC = torch.tensor([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], dtype=torch.float64) / 6
HIDDEN = 64
# Softer steps make neighbouring profiles too much alike to solve for; sharper ones ripple.
STEEPNESS = 0.6
OVERHANG = 1.25  # the outermost steps lie past the ends of the reach, which are at -1 and 1
STRETCH = 0.95  # of x near the ends, where the boundary layers are
LARGEST_SHIFT = STEEPNESS / 3  # so that two steps never meet


def derivative(values: Tensor, inputs: Tensor) -> Tensor:
    """Of each value by its own input."""
    return torch.autograd.grad(values.sum(), inputs, create_graph=True)[0]


def splines(fraction: Tensor) -> Tensor:
    cubic = CUBIC.to(fraction.dtype)
    return cubic[0] + fraction * (cubic[1] + fraction * (cubic[2] + fraction * cubic[3]))


class Times(NamedTuple):
    """Sparse (time, spline) matrices of the splines' values and of their rates per second."""

    value: Tensor
    d_t: Tensor

    @classmethod
    def at(cls, steps: Tensor, intervals: int, step_s: float) -> "Times":
        """`steps` count intervals from the start, each `step_s` long."""
        interval = steps.floor().clamp(max=intervals - 1)
        with torch.enable_grad():
            fraction = (steps - interval)[:, None].repeat(1, 4).requires_grad_()
            value = splines(fraction)
            d_t = derivative(value, fraction) / step_s
        rows = torch.arange(len(steps)).repeat_interleave(4)
        where = torch.stack([rows, (interval.long()[:, None] + torch.arange(4)).flatten()])
        shape = len(steps), intervals + 3
        matrices = (
            torch.sparse_coo_tensor(where, part.detach().flatten(), shape, check_invariants=True)
            for part in (value, d_t)
        )
        return cls(*(matrix.coalesce() for matrix in matrices))


class Positions(NamedTuple):
    """(position, profile) matrices of the profiles' values and of their derivatives per metre."""

    value: Tensor
    d_x: Tensor
    d_xx: Tensor


class Pinn(nn.Module):
    def __init__(self, length_m: float, profiles: int, conditions: int = 0, relief: float = 1.0) -> None:
        """`relief` scales every profile but the first, which is level."""
        super().__init__()
        self.length_m = length_m
        self.centres = nn.Buffer(torch.linspace(-OVERHANG, OVERHANG, profiles - 1, dtype=torch.float64))
        self.steepness = STEEPNESS * (profiles - 2) / (2 * OVERHANG)
        self.shifts = nn.Parameter(torch.zeros_like(self.centres))
        self.relief = relief
        if conditions:
            last = nn.Linear(HIDDEN, 4 * profiles)
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
            self.branch = nn.Sequential(
                nn.Linear(conditions, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), last
            )

    def weights(self, conditions: Tensor) -> Tensor:
        """(spline, case, profile) for one interval."""
        weights: Tensor = self.branch(conditions).unflatten(-1, (4, -1))
        return weights.movedim(-2, 0)

    def profiles(self, x_m: Tensor) -> Tensor:
        """The last axis of `x_m` is of length one, or repeats x for each profile."""
        x_m = x_m.expand(*x_m.shape[:-1], len(self.centres) + 1)
        shifts = LARGEST_SHIFT * self.shifts.tanh()
        along = torch.asin(STRETCH * (2 * x_m[..., 1:] / self.length_m - 1)) / math.asin(STRETCH)
        steps = torch.tanh(self.steepness * (along - self.centres) - shifts)
        return torch.cat([torch.ones_like(x_m[..., :1]), self.relief * steps], dim=-1)

    def positions(self, x_m: Tensor) -> Positions:
        with torch.enable_grad():
            x_m = x_m[:, None].repeat(1, len(self.centres) + 1).requires_grad_()
            value = self.profiles(x_m)
            d_x = derivative(value, x_m)
            return Positions(value, d_x, derivative(d_x, x_m))


def crowded(count: int) -> Tensor:
    """Points from 0 to 1, about five times as close at the ends as in the middle."""
    even = torch.linspace(0, 1, count, dtype=torch.float64)
    return 0.25 * even + 0.75 * (1 - torch.cos(torch.pi * even)) / 2


def on_grid(weights: Tensor, times: Times, positions: Positions) -> Field:
    """The field at every pair of a time and a position: (time, ..., position)."""
    value, d_t = ((matrix @ weights.flatten(1)).view(-1, *weights.shape[1:]) for matrix in times)
    return Field(
        value @ positions.value.T, d_t @ positions.value.T, value @ positions.d_x.T, value @ positions.d_xx.T
    )
