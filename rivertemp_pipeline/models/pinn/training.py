"""Training the hybrid with AdamW: the PINN first, then both networks under equation 4."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.optim.lr_scheduler import OneCycleLR

from rivertemp_pipeline.models.pinn.climate import calendar, days_up_to
from rivertemp_pipeline.models.pinn.hybrid import HISTORY, Hybrid, Windows
from rivertemp_pipeline.models.pinn.record import training_days, usable_inputs, usable_issue_days
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.windows import DAY, observed_outlook

if TYPE_CHECKING:
    from rivertemp_pipeline.models.pinn.forecaster import PinnLstm

PINN_BATCHES = 4  # the PINN alone takes this many batches at a step
PINN_RATE = 3  # and steps this many times as far
COEFFICIENT_RATE = 10  # a coefficient may start a factor of ten from its value
FEWEST_STEPS = 8  # in an epoch, however short the record


class Examples(NamedTuple):
    """Each issue day twice: first all without tomorrow's weather, then all with it."""

    windows: Windows
    observed_c: Tensor


def examples(hybrid: Hybrid, station: StationDays, issued: pd.DatetimeIndex) -> Examples:
    inputs = hybrid.climate.inputs
    dates = calendar(issued, range(1 - HISTORY, 2), station.site.get("latitude"))
    days = hybrid.climate.complete(days_up_to(station.days, inputs, issued, HISTORY), dates[:, :-1])
    known = observed_outlook(station.days, issued, 1).reindex(columns=inputs).to_numpy(np.float32)
    outlook = torch.tensor(np.concatenate([np.full_like(known, np.nan), known]))
    windows, _ = hybrid.windows(days.repeat(2, 1, 1), dates.repeat(2, 1, 1), outlook)
    return Examples(windows, torch.tensor(station.days[WATER][issued + DAY].to_numpy(np.float32)).repeat(2))


def batches(days: int, size: int, generator: torch.Generator) -> tuple[Tensor, ...]:
    """One epoch: every issue day once, in a mode drawn at random."""
    rows = torch.randperm(days, generator=generator) + days * torch.randint(2, (days,), generator=generator)
    return rows.tensor_split(steps_per_epoch(days, size))


def steps_per_epoch(days: int, size: int) -> int:
    return max(math.ceil(days / size), FEWEST_STEPS)


def phase_of(settings: "PinnLstm", lstm: bool) -> tuple[int, int, float]:
    """The epochs, batch size and learning rate of the PINN alone, or of both networks."""
    if lstm:
        return settings.hybrid_epochs, settings.batch_size, settings.learning_rate
    return settings.pinn_epochs, settings.batch_size * PINN_BATCHES, settings.learning_rate * PINN_RATE


def parameter_groups(hybrid: Hybrid) -> list[dict[str, Any]]:
    networks = [weight for weight in hybrid.parameters() if weight is not hybrid.coefficients.moved]
    return [{"params": networks}, {"params": [hybrid.coefficients.moved], "weight_decay": 0.0}]


def one_cycle(optimizer: torch.optim.AdamW, rate: float, steps: int) -> OneCycleLR:
    return OneCycleLR(optimizer, [rate, rate * COEFFICIENT_RATE], steps, cycle_momentum=False)


def train(
    hybrid: Hybrid, settings: "PinnLstm", training: Examples, lstm: bool, generator: torch.Generator
) -> Iterator[dict[str, float]]:
    """One phase. It yields each epoch's mean loss terms, in °C²."""
    epochs, size, rate = phase_of(settings, lstm)
    days = len(training.observed_c) // 2
    lambdas = {"pde": settings.pde_weight, "lstm": settings.lstm_weight, "data": settings.data_weight}
    optimizer = torch.optim.AdamW(parameter_groups(hybrid), weight_decay=settings.weight_decay, fused=True)
    schedule = one_cycle(optimizer, rate, epochs * steps_per_epoch(days, size))
    for _ in range(epochs):
        totals: dict[str, float] = {}
        for rows in batches(days, size, generator):
            terms = hybrid.losses(
                training.windows.take(rows), training.observed_c[rows], settings.physics, lstm
            )
            optimizer.zero_grad()
            torch.autograd.backward(torch.stack([lambdas[name] * term for name, term in terms.items()]).sum())
            optimizer.step()
            schedule.step()
            for name, term in terms.items():
                totals[name] = totals.get(name, 0.0) + term.item() * len(rows) / days
        yield {name: total * hybrid.step_c.item() ** 2 for name, total in totals.items()}


def untrained(settings: "PinnLstm", history: StationDays) -> tuple[Hybrid, Examples]:
    settings.check(history)
    days = training_days(history.days)
    hybrid = Hybrid(usable_inputs(days), history.site, float(days[WATER].mean()), settings.seed)
    hybrid.climate.learn(days)
    return hybrid, examples(hybrid, history, usable_issue_days(days))


def fit(settings: "PinnLstm", history: StationDays) -> Fit:
    """The schedule is fixed and the last epoch is kept, so the validation days choose nothing."""
    hybrid, training = untrained(settings, history)
    generator = torch.Generator().manual_seed(settings.seed)
    losses = [
        {"phase": phase, **terms}
        for phase in ("pinn", "hybrid")
        for terms in train(hybrid, settings, training, phase == "hybrid", generator)
    ]
    notes = {
        "inputs": hybrid.climate.inputs,
        "floor_c": min(0.0, float(training.observed_c.min())),
        "losses": losses,
        "coefficients": hybrid.coefficients.described() if settings.physics else [],
    }
    return Fit({name: values.numpy() for name, values in hybrid.state_dict().items()}, notes)
