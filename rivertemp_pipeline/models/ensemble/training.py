"""Train the ensemble's network. Of the ensemble, this module alone loads torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import huber_loss, silu
from torch.optim.adamw import adamw

from rivertemp_pipeline.models.ensemble import network
from rivertemp_pipeline.models.ensemble.state import State
from rivertemp_pipeline.models.seasons import Array

EPOCHS, BATCH = 20, 256
FEWEST_STEPS = 300  # a small pool gets up to twice the epochs to reach this many
LEARNING_RATE, WARM_UP_STEPS, INPUT_NOISE = 0.01, 20, 0.1
LEAD_WEIGHTS = np.array([3, 1.5, 1, 0.7, 0.6, 0.6, 0.6])  # later leads mostly repeat each other's errors
ADAMW: dict[str, Any] = {"weight_decay": 0.2, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
ADAMW |= {"fused": True, "amsgrad": False, "maximize": False}
TORCH = SimpleNamespace(
    **{name: getattr(torch, name) for name in vars(network.NUMPY) if name != "silu"}, silu=silu
)


def fit(
    states: Sequence[State], air: Sequence[Array], changes: Sequence[Array], errors: Array, seed: int
) -> dict[str, Array]:
    """`errors` is the typical error by (station, lead), which puts each on an equal footing."""
    random = np.random.default_rng(seed)
    station = np.repeat(np.arange(len(states)), [len(state.water) for state in states])
    change = np.concatenate(changes)
    # The score is a mean of RMSEs, whose gradient weights a standardized error by its scale.
    importance = ~np.isnan(change) * (errors / errors.mean(axis=0) * LEAD_WEIGHTS)[station]
    usable = np.flatnonzero(importance.any(axis=1))
    inputs = np.concatenate([network.inputs(state) for state in states], dtype=np.float32)
    today = np.concatenate([state.water for state in states])
    arrays = [inputs, today, np.concatenate(air), np.nan_to_num(change), errors[station], importance]
    data = [torch.as_tensor(array, dtype=torch.float32) for array in arrays]
    start = network.initial(random, inputs.shape[1], len(states))
    weights = {name: torch.tensor(w, dtype=torch.float32, requires_grad=True) for name, w in start.items()}

    # The optimizer's class would import torch's compiler, which is slow to load.
    tensors = list(weights.values())
    means, squares = ([torch.zeros_like(tensor) for tensor in tensors] for _ in range(2))
    counts = [torch.zeros(()) for _ in tensors]
    steps = EPOCHS * len(usable) // BATCH
    steps = max(steps, min(2 * steps, FEWEST_STEPS))
    with _one_thread():
        for step in range(steps):
            rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            rows = random.choice(usable, BATCH)
            x, water, ahead, target, scale, weight = (tensor[torch.from_numpy(rows)] for tensor in data)
            x = x + INPUT_NOISE * torch.from_numpy(random.standard_normal(x.shape, np.float32))
            own = {
                name: weights[name].index_select(0, torch.from_numpy(station[rows]))
                for name in network.BY_STATION
            }
            error = (network.roll_out(TORCH, weights | own, x, water, ahead) - target) / scale
            loss = (weight * huber_loss(error, torch.zeros_like(error), reduction="none", delta=2)).mean()
            slopes = list(torch.autograd.grad(loss, tensors))
            with torch.no_grad():
                adamw(tensors, slopes, means, squares, [], counts, lr=rate, **ADAMW)
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then come out the same on any number of cores, and layers this small gain nothing from more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
