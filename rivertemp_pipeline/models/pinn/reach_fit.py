"""Learning a reach's coefficients from its sensors, and solving its field from the inlet and the weather."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from rivertemp_pipeline.models.pinn.equation import TYPICAL, Coefficients
from rivertemp_pipeline.models.pinn.reach_record import Span
from rivertemp_pipeline.models.pinn.reach_settings import LIMITS, Reach
from rivertemp_pipeline.models.pinn.reach_solver import ReachPinn, Solution, initial_profile

# Without weather, all exchange is one linear loss, which the inflow stands for.
NEEDS_WEATHER = ("depth_m", "bed_exchange_wm2k", "shade", "wind_function_factor")
FIRST_VELOCITIES_MS = (0.03, 0.1, 0.3, 1.0)
FIRST_PECLET = 30.0
SENSORS_PER_KNOT = 3
MOST_KNOTS = 10
FIT_SPANS = 3
FIRST_ITERATIONS, ITERATIONS = 5, 30
NUDGE = 1e-4
LONGEST_MOVE = 1.0
SETTLED = 1e-4  # a fall in the loss, as a share of it
# Moving a parameter by one has to lower the loss by this share. It settles what the sensors cannot.
PRIOR = 3e-4
# A coefficient is undetermined if moving it by one, while the others make up for it, raises the loss by
# less than this share. For U and D_L such a move is a factor of about e.
FIRM = 0.05
FLOOR_C2 = 1e-6  # no sensor reads closer than a thousandth of a degree


def fit(spans: Sequence[Span], sensors_m: Tensor, reach: Reach, length_m: float) -> ReachPinn:
    """Learn the coefficients and the profiles. The last layer is solved afresh whenever they move."""
    sensors = len(sensors_m)
    if not sensors:
        closed = {"inflow_per_km": 0.0, "bed_exchange_wm2k": 0.0}
        return ReachPinn(reach, length_m, Coefficients(reach, closed, assumed=LIMITS), 1)
    assumed = () if "air_c" in spans[0].forcing else NEEDS_WEATHER
    knots = int(np.clip(sensors // SENSORS_PER_KNOT, 1, MOST_KNOTS)) if reach.inflow_per_km is None else 1
    mean_c = float(torch.cat([span.inlet_c for span in spans]).mean().clamp(1, 40))

    def starting_at(velocity_ms: float) -> ReachPinn:
        guesses = {
            "velocity_ms": velocity_ms,
            "dispersion_m2s": min(velocity_ms * length_m / FIRST_PECLET, 1000.0),
            "inflow_per_km": min(50 / length_m, 1.0),
            "inflow_temp_c": mean_c,
            "bed_exchange_wm2k": 0.0 if assumed else TYPICAL["bed_exchange_wm2k"],
        }
        return ReachPinn(reach, length_m, Coefficients(reach, guesses, assumed), knots)

    chosen = _spread(spans)

    # The loss has a valley for each period that the travel time can be off by, so try several starts.
    tried = []
    for model in map(starting_at, [reach.velocity_ms] if reach.velocity_ms else FIRST_VELOCITIES_MS):
        solutions = [
            Solution(model, span, initial_profile(model, span, sensors_m), sensors_m) for span in chosen
        ]
        cost, _ = _descend(solutions, [model.coefficients.moved], FIRST_ITERATIONS)
        tried.append((cost, model, solutions))
    _, model, solutions = min(tried, key=lambda attempt: attempt[0])
    _, curvature = _descend(solutions, [model.coefficients.moved, model.inflow_shape], ITERATIONS)
    learnt = [name for name, source in model.coefficients.sources.items() if source == "learnt"]
    for name, rise in zip(learnt, 1 / curvature.inverse().diagonal(), strict=False):
        if rise < FIRM:
            model.coefficients.sources[name] = "undetermined"
    _descend(solutions, list(model.parameters()), 2)
    return model


def _spread(spans: Sequence[Span]) -> list[Span]:
    """A few of the spans with the most readings, evenly through the record."""
    readings = [int(span.sensors_c.isfinite().sum()) for span in spans]
    rich = [span for span, count in zip(spans, readings, strict=True) if 4 * count >= max(readings)]
    return [rich[i] for i in np.unique(np.linspace(0, len(rich) - 1, FIT_SPANS).round().astype(int))]


def _descend(
    solutions: Sequence[Solution], parameters: Sequence[nn.Parameter], iterations: int
) -> tuple[float, Tensor]:
    """Levenberg-Marquardt on the logarithm of the loss plus the prior. It returns that and its curvature."""
    coefficients = solutions[0].model.coefficients
    free = torch.cat([coefficients.learnt if p is coefficients.moved else p.isfinite() for p in parameters])
    axes = torch.eye(len(free), dtype=torch.float64)[free]
    curvature = identity = axes[:, free]

    def residuals_at(place: Tensor, action: Callable[[Solution], Tensor]) -> Tensor:
        vector_to_parameters(place, parameters)
        return torch.cat([action(solution) for solution in solutions])

    def cost(place: Tensor, residuals: Tensor) -> float:
        return float(torch.log(residuals @ residuals + FLOOR_C2) + PRIOR * place @ place)

    place, damping = parameters_to_vector(parameters).detach(), 1e-3
    residuals = residuals_at(place, Solution.solve)
    for _ in range(iterations if free.any() else 0):
        base, loss, before = (
            residuals_at(place, Solution.followed),
            residuals @ residuals,
            cost(place, residuals),
        )
        slopes = [residuals_at(place + NUDGE * axis, Solution.followed) - base for axis in axes]
        jacobian = torch.stack(slopes) / NUDGE
        curvature = jacobian @ jacobian.T / (loss + FLOOR_C2) + PRIOR * identity
        slope = jacobian @ residuals / (loss + FLOOR_C2) + PRIOR * place[free]
        for _ in range(8):
            move = torch.linalg.solve(curvature + damping * identity, slope)
            trial = place - move @ axes / max(float(move.abs().max()) / LONGEST_MOVE, 1)
            moved = residuals_at(trial, Solution.solve)
            if cost(trial, moved) < before:
                place, residuals, damping = trial, moved, damping / 4
                break
            damping = 8 * (damping + PRIOR)
        if before - cost(place, residuals) < SETTLED:
            break
    return cost(place, residuals_at(place, Solution.solve)), curvature


def simulate(model: ReachPinn, spans: Iterable[Span], sensors_m: Tensor, x_m: Tensor) -> pd.DataFrame:
    """T by time and by position of `x_m`. The sensors give no more than the profile after a gap."""
    parts: list[pd.DataFrame] = []
    last_c = torch.empty(0)
    for span in spans:
        follows = bool(parts) and parts[-1].index[-1] == span.times[0]
        initial_c = last_c if follows else initial_profile(model, span, sensors_m)
        solution = Solution(model, span, initial_c, sensors_m[:0])
        solution.solve()
        with torch.no_grad():
            last_c = solution.at(model.x_m, solution.weights)[-1]
            temp_c = solution.at(x_m, solution.weights).numpy()
        parts.append(pd.DataFrame(temp_c, span.times).iloc[int(follows) :])
    return pd.concat(parts)
