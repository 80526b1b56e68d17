"""The paper's training: Adam on the mean squared error of shuffled batches, keeping the best epoch."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rivertemp_pipeline.models.recurrent.activations import flush, single, sqrt
from rivertemp_pipeline.models.recurrent.cell import WIDTH
from rivertemp_pipeline.models.recurrent.compiling import Values, compiled, equation
from rivertemp_pipeline.models.recurrent.network import Network
from rivertemp_pipeline.models.recurrent.product import Floats, aligned_zeros

DROPOUT = 0.2
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # PyTorch's defaults


class Learner:
    """One fit on its way: what it draws, and what it has scored. Samples are (windows, targets)."""

    def __init__(
        self,
        network: Network,
        training: tuple[Floats, Floats],
        validation: tuple[Floats, Floats],
        learning_rate: float,
        batch_size: int,
        seed: int,
    ) -> None:
        self.network, self.training, self.validation = network, training, validation
        self.learning_rate, self.batch_size = learning_rate, batch_size
        self.best_weights = network.weights.flat.copy()
        # Each epoch's mean squared error, in standardized units.
        self.losses: dict[str, list[float]] = {"training": [], "validation": []}
        self._random, self._steps = np.random.default_rng(seed), 0

    @property
    def best(self) -> int:
        """The index of the epoch that is kept: the first with the least validation loss, or with NaN."""
        return int(np.argmin(self.losses["validation"]))

    @property
    def finite(self) -> bool:
        return all(math.isfinite(losses[-1]) for losses in self.losses.values())

    def on_one_batch(self) -> "Learner":
        """A copy with weights of its own, whose epoch is one step."""
        windows, targets = (part[: self.batch_size] for part in self.training)
        network = Network(self.network.cell, self.network.weights.named, windows.shape[1])
        return Learner(network, (windows, targets), self.validation, self.learning_rate, self.batch_size, 0)

    def batches(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """An epoch's windows, targets and dropout factors."""
        windows, targets = self.training
        order = self._random.permutation(len(windows))
        for start in range(0, len(order), self.batch_size):
            batch = order[start : start + self.batch_size]
            kept = self._random.random((len(batch), WIDTH), np.float32) >= DROPOUT
            yield windows[batch], targets[batch], kept * np.float32(1 / (1 - DROPOUT))

    def next_step(self) -> tuple[float, float]:
        """Adam's rate and floor. Both bias corrections move into them, out of the loop over weights."""
        self._steps += 1
        correction = math.sqrt(1 - BETA2**self._steps)
        return self.learning_rate * correction / (1 - BETA1**self._steps), EPSILON * correction

    def close_epoch(self, squared_error: float) -> None:
        windows, targets = self.validation
        self.losses["training"].append(squared_error / len(self.training[1]))
        self.losses["validation"].append(float(np.mean((self.network.predict(windows) - targets) ** 2)))
        if self.best == len(self.losses["validation"]) - 1:
            self.best_weights[:] = self.network.weights.flat


@np.errstate(over="ignore", invalid="ignore")
def train(learners: Sequence[Learner], epochs: int, epoch: Callable[[], Sequence[float]]) -> None:
    """Run the epochs, and stop early only at a loss that is not finite.

    `epoch` moves each learner's network through its batches, and gives its sum of squared errors.
    """
    for _ in range(epochs):
        for learner, squared_error in zip(learners, epoch(), strict=True):
            learner.close_epoch(squared_error)
        if not all(learner.finite for learner in learners):
            break
    for learner in learners:
        learner.network.weights.flat[:] = learner.best_weights


@equation
def adam(
    weight: Values, mean: Values, square: Values, gradient: Values, rate: Values, floor: Values
) -> tuple[Values, Values, Values]:
    gradient = flush(gradient)
    mean = flush(mean + single(1 - BETA1) * (gradient - mean))
    square = square + single(1 - BETA2) * (gradient * gradient - square)
    return weight - rate * mean / (sqrt(square) + floor), mean, square


@compiled("void(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4)")
def _step(
    weights: Floats, mean: Floats, square: Floats, gradients: Floats, rate: float, floor: float
) -> None:
    for k in range(len(weights)):
        weights[k], mean[k], square[k] = adam(weights[k], mean[k], square[k], gradients[k], rate, floor)


class CpuTrainer:
    """One fit's epochs on the CPU."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.mean, self.square = (aligned_zeros(len(learner.network.weights.flat)) for _ in range(2))

    def epoch(self) -> list[float]:
        network, squared_error = self.learner.network, 0.0
        for windows, targets, dropout in self.learner.batches():
            squared_error += len(targets) * network.backpropagate(windows, targets, dropout)
            rate, floor = self.learner.next_step()
            _step(network.weights.flat, self.mean, self.square, network.gradients.flat, rate, floor)
        return [squared_error]
