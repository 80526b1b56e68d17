"""The paper's training: Adam on the mean squared error of shuffled batches, keeping the best epoch."""

import math
from dataclasses import dataclass

import numpy as np

from rivertemp_pipeline.models.recurrent.activations import flush
from rivertemp_pipeline.models.recurrent.cell import WIDTH
from rivertemp_pipeline.models.recurrent.compiling import compiled
from rivertemp_pipeline.models.recurrent.network import Network
from rivertemp_pipeline.models.recurrent.product import Floats, aligned_zeros

DROPOUT = 0.2
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # PyTorch's defaults


@compiled("void(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4)")
def _adam(
    weights: Floats, gradients: Floats, mean: Floats, square: Floats, rate: float, floor: float
) -> None:
    for k in range(len(weights)):
        gradient = flush(gradients[k])
        mean[k] = flush(mean[k] + np.float32(1 - BETA1) * (gradient - mean[k]))
        square[k] += np.float32(1 - BETA2) * (gradient * gradient - square[k])
        weights[k] -= rate * mean[k] / (np.sqrt(square[k]) + floor)


class Adam:
    def __init__(self, network: Network, learning_rate: float) -> None:
        self.network, self.learning_rate, self.steps = network, learning_rate, 0
        self.mean, self.square = (aligned_zeros(len(network.weights.flat)) for _ in range(2))

    def step(self) -> None:
        self.steps += 1
        # Both bias corrections move into the step size and epsilon, out of the loop over weights.
        correction = math.sqrt(1 - BETA2**self.steps)
        rate = self.learning_rate * correction / (1 - BETA1**self.steps)
        weights, gradients = self.network.weights.flat, self.network.gradients.flat
        _adam(weights, gradients, self.mean, self.square, rate, EPSILON * correction)


@dataclass(frozen=True)
class Losses:
    """Each epoch's mean squared error, in standardized units."""

    training: list[float]
    validation: list[float]

    @property
    def best(self) -> int:
        """The index of the epoch that is kept: the first with the least validation loss, or with NaN."""
        return int(np.argmin(self.validation))


@np.errstate(over="ignore", invalid="ignore")
def train(
    network: Network,
    training: tuple[Floats, Floats],
    validation: tuple[Floats, Floats],
    learning_rate: float,
    batch_size: int,
    epochs: int,
    seed: int,
) -> Losses:
    """Learn from (windows, targets), and leave the network with its best epoch's weights.

    It stops early only at a loss that is not finite.
    """
    windows, targets = training
    random, adam, losses = np.random.default_rng(seed), Adam(network, learning_rate), Losses([], [])
    best_weights = network.weights.flat.copy()
    for epoch in range(epochs):
        order, total = random.permutation(len(windows)), 0.0
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            kept = random.random((len(batch), WIDTH), np.float32) >= DROPOUT
            dropout = kept * np.float32(1 / (1 - DROPOUT))
            total += len(batch) * network.backpropagate(windows[batch], targets[batch], dropout)
            adam.step()
        losses.training.append(total / len(order))
        losses.validation.append(float(np.mean((network.predict(validation[0]) - validation[1]) ** 2)))
        if not math.isfinite(total + losses.validation[-1]):
            break
        if losses.best == epoch:
            best_weights[:] = network.weights.flat
    network.weights.flat[:] = best_weights
    return losses
