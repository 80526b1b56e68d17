"""The networks' arithmetic, written once for NumPy, which forecasts, and for torch, which trains."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# An array of NumPy or a tensor of torch. In NumPy, weights have a first axis for the ensemble's members.
Tensor = Any

FEATURE_LIMIT = 5.0  # in standard deviations, so that a strange site gets no wild answer


def standardize(features: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
    scaled = (features - weights["mean"]) / weights["std"]
    return np.clip(scaled, -FEATURE_LIMIT, FEATURE_LIMIT).astype(np.float32)


def silu(values: Tensor) -> Tensor:
    return values * (1 + np.tanh(values / 2)) / 2


def perceptron(
    x: Tensor, weights: Mapping[str, Tensor], activation: Callable[[Tensor], Tensor] = silu
) -> Tensor:
    """Two hidden layers, the second with a skip connection."""
    hidden = activation(x @ weights["w1"] + weights["b1"])
    hidden = hidden + activation(hidden @ weights["w2"] + weights["b2"])
    return hidden @ weights["w3"] + weights["b3"]
