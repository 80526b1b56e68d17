"""A stack of fits that train at once on a GPU, as tensors with a row for each fit.

The fits differ in window and batch size, yet move in ticks of one shape. A tick takes the next ROWS windows
of each fit's batch, and a fit steps at the tick that ends its batch. A shorter window is read at its own last
day. The batches and dropout are those that the CPU would draw, and the CPU scores the validation days.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from rivertemp_pipeline.models.recurrent import gpu
from rivertemp_pipeline.models.recurrent.cell import WIDTH
from rivertemp_pipeline.models.recurrent.network import Packed, head, prelu
from rivertemp_pipeline.models.recurrent.product import Floats
from rivertemp_pipeline.models.recurrent.training import CpuTrainer, Learner, adam

ROWS = 16
# Shares of the CPU's values. Adam's first step is the gradient's sign, which rounding turns where it is tiny.
TOLERANCES = {"loss": 1e-3, "gradient": 1e-3, "step": 0.05}


class Stack:
    """The epochs of learners that share a cell and their input variables."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        self.learners, self.network, device = learners, learners[0].network, gpu.DEVICE
        self.lengths = [learner.training[0].shape[1] for learner in learners]
        fits = len(learners)
        self.feed = Packed(
            {
                "windows": (fits, max(self.lengths), ROWS, self.network.variables),
                "targets": (fits, ROWS),
                "dropout": (fits, ROWS, WIDTH),
                "share": (fits, ROWS),  # of its batch's mean; zero for a row that only pads
                "step": (fits, 2),  # Adam's rate and floor; zero until the batch ends
            }
        )
        self.fed = torch.tensor(self.feed.flat, device=device)
        self.weights = torch.tensor(np.stack([each.network.weights.flat for each in learners]), device=device)
        self.mean, self.square, self.gradient = (torch.zeros_like(self.weights) for _ in range(3))
        self.squared_errors = torch.zeros(fits, device=device)
        self.last_days = torch.tensor(self.lengths, device=device)[:, None, None]
        self.day, self.step = gpu.fused(self.network.cell.stacked), gpu.fused(_step)
        self.tick = gpu.recorded(self._tick)

    def check_first_step(self) -> None:
        """Raise ArithmeticError unless one batch moves every fit as on the CPU. It leaves no trace."""
        learners, start = self.learners, self.weights.clone()
        trials = self.learners = [learner.on_one_batch() for learner in learners]
        losses, means = self.epoch(), self.mean.cpu().numpy()
        for learner, trial, loss, mean in zip(learners, trials, losses, means, strict=True):
            cpu, before = CpuTrainer(learner.on_one_batch()), learner.network.weights.flat
            pairs = {"loss": (np.array(loss), np.array(cpu.epoch()[0])), "gradient": (mean, cpu.mean)}
            pairs["step"] = trial.network.weights.flat - before, cpu.learner.network.weights.flat - before
            for name, (found, right) in pairs.items():
                if not np.linalg.norm(found - right) <= TOLERANCES[name] * np.linalg.norm(right):
                    raise ArithmeticError(f"its first {name} disagrees with the CPU's")
        self.learners = learners
        self.weights.copy_(start)
        for tensor in self.mean, self.square, self.gradient:
            tensor.zero_()

    def epoch(self) -> list[float]:
        self.squared_errors.zero_()
        for _ in zip_longest(*(self._fill(fit) for fit in range(len(self.learners)))):
            self.fed.copy_(torch.from_numpy(self.feed.flat))
            self.tick()
            self.feed.flat.fill(0)
        for learner, weights in zip(self.learners, self.weights.cpu().numpy(), strict=True):
            learner.network.weights.flat[:] = weights
        return self.squared_errors.tolist()

    def _fill(self, fit: int) -> Iterator[None]:
        """Write one fit's part of the feed, and wait for the tick."""
        learner, feed = self.learners[fit], {name: part[fit] for name, part in self.feed.named.items()}
        for windows, targets, dropout in learner.batches():
            for start in range(0, len(targets), ROWS):
                part, rows = slice(start, start + ROWS), min(ROWS, len(targets) - start)
                feed["windows"][: self.lengths[fit], :rows] = windows[part].swapaxes(0, 1)
                feed["targets"][:rows], feed["dropout"][:rows] = targets[part], dropout[part]
                feed["share"][:rows] = 1 / len(targets)
                if start + rows == len(targets):
                    feed["step"][:] = learner.next_step()
                yield

    def _tick(self) -> None:
        """It reads and writes the same tensors each time. While the feed is zero it changes nothing."""
        fed, weights = _views(self.fed, self.feed.named), self.weights.detach().requires_grad_()
        forecasts = self._forecast(
            _views(weights, self.network.weights.named), fed["windows"], fed["dropout"]
        )
        squares = (forecasts - fed["targets"]) ** 2
        self.gradient += torch.autograd.grad((squares * fed["share"]).sum(), weights)[0]
        self.squared_errors += (squares.detach() * (fed["share"] > 0)).sum(1)
        self.step(self.weights, self.mean, self.square, self.gradient, *fed["step"].chunk(2, dim=1))

    def _forecast(self, w: Mapping[str, Tensor], windows: Tensor, dropout: Tensor) -> Tensor:
        x = torch.baddbmm(w["project.bias"][:, None], windows.flatten(1, 2), w["project.weight"])
        bias = torch.stack([w[name] for name in self.network.biases], dim=1).sum(1, keepdim=True)
        inputs = torch.split(torch.baddbmm(bias, x, w["input.weight"]), ROWS, dim=1)
        recurrent, norm = w["hidden.weight"].contiguous(), w.get("norm")
        h, *state = self.day(inputs[0], norm)
        last = h
        for day in range(1, len(inputs)):
            h, *state = self.day(torch.baddbmm(inputs[day], h, recurrent), norm, *state)
            if day + 1 in self.lengths:
                last = torch.where(self.last_days == day + 1, h, last)
        kept = prelu(last, w["prelu"][:, None]) * dropout
        forecasts: Tensor = head(kept, w["head.weight"][:, None], w["head.bias"])
        return forecasts


def _step(
    weights: Tensor, mean: Tensor, square: Tensor, gradient: Tensor, rate: Tensor, floor: Tensor
) -> None:
    due = floor > 0
    moved = adam(weights, mean, square, gradient, rate, floor)
    for tensor, after in zip((weights, mean, square), moved, strict=True):
        tensor.copy_(torch.where(due, after, tensor))
    gradient.masked_fill_(due, 0)


def _views(flat: Tensor, layout: Mapping[str, Floats]) -> dict[str, Tensor]:
    """The last axis, cut as `Packed` cuts it."""
    parts = torch.split(flat, [array.size for array in layout.values()], dim=-1)
    named = zip(layout, parts, strict=True)
    return {name: torch.unflatten(part, -1, layout[name].shape) for name, part in named}
