"""Gradient descent on a perceptron."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from rivertemp_pipeline.models.pretrained.network import perceptron
from rivertemp_pipeline.models.refit import Weights
from rivertemp_pipeline.models.seasons import Array

Network = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Recipe:
    width: int
    steps: int
    batch: int
    rate: float
    decay: float
    noise: float = 0.0  # added to the standardized features


def scaling(features: NDArray[np.floating]) -> dict[str, Array]:
    sample = features[:: len(features) // 100_000 + 1].astype(float)
    return {"mean": sample.mean(axis=0), "std": np.maximum(sample.std(axis=0), 0.02)}


def descend(
    recipe: Recipe,
    shape: tuple[int, int],
    loss: Callable[[Network], Tensor],
    random: Generator,
    others: Iterable[Tensor] = (),
    first_output: float = 0.01,
) -> Weights:
    """Train a perceptron of `shape` inputs and outputs, and `others` with it. `loss` draws its batch."""
    sizes = [shape[0], recipe.width, recipe.width, shape[1]]
    weights = {}
    for layer, gain in enumerate([1.0, 1.0, first_output], 1):
        start = random.normal(0, gain / np.sqrt(sizes[layer - 1]), sizes[layer - 1 : layer + 1])
        weights[f"w{layer}"] = torch.tensor(start, dtype=torch.float32, requires_grad=True)
        weights[f"b{layer}"] = torch.zeros((1, sizes[layer]), requires_grad=True)
    noise = torch.tensor(random.normal(0, recipe.noise, (20_000, shape[0])), dtype=torch.float32)

    def network(x: Tensor) -> Tensor:
        if recipe.noise:
            start = int(random.integers(len(noise) - len(x)))
            x = x + noise[start : start + len(x)]
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            outputs: Tensor = perceptron(x, weights, torch.nn.functional.silu)
        return outputs.float()

    groups: list[dict[str, Any]] = [
        {"params": [weights[f"w{layer}"] for layer in (1, 2, 3)], "weight_decay": recipe.decay},
        {"params": [weights[f"b{layer}"] for layer in (1, 2, 3)]},
        {"params": list(others)},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0, betas=(0.9, 0.98), fused=True)
    for step in range(recipe.steps):
        share = min((step + 1) / 100, 1 - step / recipe.steps)
        for group, factor in zip(optimizer.param_groups, (1, 1, 10), strict=True):
            group["lr"] = recipe.rate * share * factor
        optimizer.zero_grad()
        loss(network).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
    # Half precision is what ships, so it is what validation scores.
    return {name: tensor.detach().numpy().astype(np.float16) for name, tensor in weights.items()}


def stacked(members: Sequence[Weights]) -> Weights:
    return {name: np.stack([member[name] for member in members]) for name in members[0]}
