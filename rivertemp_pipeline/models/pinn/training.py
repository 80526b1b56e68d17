"""Training the hybrid with AdamW: the PINN first, then both networks under equation 4."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from torch.optim.lr_scheduler import OneCycleLR

from rivertemp_pipeline.models.pinn.climate import calendar, days_up_to, foreseen
from rivertemp_pipeline.models.pinn.hybrid import HISTORY, Examples, Hybrid, Windows
from rivertemp_pipeline.models.pinn.record import training_days, usable_inputs, usable_issue_days
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.windows import DAY, observed_outlook

if TYPE_CHECKING:
    from rivertemp_pipeline.models.pinn.forecaster import PinnLstm

PINN_BATCHES = 4  # the PINN alone takes this many batches at a step
PINN_RATE = 3  # and steps this many times as far
COEFFICIENT_RATE = 10  # a coefficient may start a factor of ten from its value
LATER_SHARE = 0.25  # of the examples, which are at a lead beyond the first
ROLL_EVERY = 15  # epochs
FEWEST_STEPS = 8  # in an epoch, however short the record


class TrainingSet:
    """The training days, each in both modes and at every lead.

    A network that has only started from observations runs away when it is fed its own forecasts. So it also
    learns from the windows that its PINN reaches at the later leads, with the weight 1 / lead.
    """

    def __init__(self, days: pd.DataFrame, inputs: list[str], latitude: float | None, leads: int) -> None:
        issued = usable_issue_days(days)
        self.count, self.leads = len(issued), leads
        self.days = days_up_to(days, inputs, issued, HISTORY).repeat(2, 1, 1)
        self.dates = calendar(issued, range(1 - HISTORY, leads + 1), latitude).repeat(2, 1, 1)
        outlooks = (None, observed_outlook(days, issued, leads))
        self.outlook = torch.cat([foreseen(outlook, inputs, issued, leads) for outlook in outlooks])
        ahead = np.stack([days[WATER].reindex(issued + lead * DAY) for lead in range(1, leads + 1)])
        self.observed_c = torch.tensor(ahead).float().repeat(1, 2).flatten()

    @torch.no_grad()
    def examples(self, hybrid: Hybrid) -> Examples:
        """In order of lead, then mode, then issue day."""
        rolled = [windows for windows, _ in hybrid.roll(self.days, self.dates, self.outlook, lstm=False)]
        water_c, conditions, forcings = zip(*rolled, strict=True)
        forcing = {name: torch.cat([part[name] for part in forcings]) for name in forcings[0]}
        weight = 1 / torch.arange(1, self.leads + 1).repeat_interleave(2 * self.count)
        return Examples(Windows(torch.cat(water_c), torch.cat(conditions), forcing), self.observed_c, weight)

    def epochs(
        self, hybrid: Hybrid, count: int, size: int, generator: torch.Generator
    ) -> Iterator[Iterator[Examples]]:
        """Each has every issue day once, in a mode and at a lead drawn at random."""
        for epoch in range(count):
            if epoch % ROLL_EVERY == 0:
                examples = self.examples(hybrid)
            mode, lead = (
                torch.randint(*span, (self.count,), generator=generator) for span in ((0, 2), (1, self.leads))
            )
            first = torch.randperm(self.count, generator=generator) + self.count * mode
            later = first + 2 * self.count * lead
            chosen = (torch.rand(self.count, generator=generator) < LATER_SHARE) & self.observed_c[
                later
            ].isfinite()
            rows = torch.where(chosen, later, first)
            yield map(examples.take, rows.tensor_split(steps_per_epoch(self.count, size)))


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
    hybrid: Hybrid, settings: "PinnLstm", training_set: TrainingSet, lstm: bool, generator: torch.Generator
) -> Iterator[dict[str, float]]:
    """One phase. It yields each epoch's mean loss terms, in °C²."""
    epochs, size, rate = phase_of(settings, lstm)
    lambdas = {"pde": settings.pde_weight, "lstm": settings.lstm_weight, "data": settings.data_weight}
    optimizer = torch.optim.AdamW(parameter_groups(hybrid), weight_decay=settings.weight_decay, fused=True)
    schedule = one_cycle(optimizer, rate, epochs * steps_per_epoch(training_set.count, size))
    for batches in training_set.epochs(hybrid, epochs, size, generator):
        totals: dict[str, float] = {}
        for batch in batches:
            terms = hybrid.losses(batch, settings.physics, lstm)
            optimizer.zero_grad()
            torch.autograd.backward(torch.stack([lambdas[name] * term for name, term in terms.items()]).sum())
            optimizer.step()
            schedule.step()
            for name, term in terms.items():
                totals[name] = totals.get(name, 0.0) + term.item() * len(batch.weight) / training_set.count
        yield {name: total * hybrid.step_c.item() ** 2 for name, total in totals.items()}


def untrained(settings: "PinnLstm", history: StationDays) -> tuple[Hybrid, TrainingSet]:
    settings.check(history)
    days = training_days(history.days)
    hybrid = Hybrid(usable_inputs(days), history.site, float(days[WATER].mean()), settings.seed)
    hybrid.climate.learn(days)
    return hybrid, TrainingSet(days, hybrid.climate.inputs, history.site.get("latitude"), settings.leads)


def fit(settings: "PinnLstm", history: StationDays) -> Fit:
    """The schedule is fixed and the last epoch is kept, so the validation days choose nothing."""
    hybrid, training_set = untrained(settings, history)
    generator = torch.Generator().manual_seed(settings.seed)
    losses = [
        {"phase": phase, **terms}
        for phase in ("pinn", "hybrid")
        for terms in train(hybrid, settings, training_set, phase == "hybrid", generator)
    ]
    notes = {
        "inputs": hybrid.climate.inputs,
        "losses": losses,
        "coefficients": hybrid.coefficients.described() if settings.physics else [],
    }
    return Fit({name: values.numpy() for name, values in hybrid.state_dict().items()}, notes)
