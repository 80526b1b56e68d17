"""The layers around a cell: Linear(128), the cell over a window's days, PReLU, Dropout, Linear(1).

The first layer is linear, so it is multiplied into the cell's input weights once per batch. Each day then
takes one product, of the row [h, x, 1] and the folded weights. The parameters and gradients are unchanged.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from rivertemp_pipeline.models.recurrent.cell import GATES, WIDTH, Cell
from rivertemp_pipeline.models.recurrent.compiling import Values
from rivertemp_pipeline.models.recurrent.product import (
    Floats,
    aligned_zeros,
    multiply,
    transpose,
    whole_tiles,
)

CHUNK = 64  # windows at a time, so that memory does not grow with the batch or the record


def _shapes(cell: Cell, variables: int) -> dict[str, tuple[int, ...]]:
    """Each parameter's shape. A weight is (inputs, outputs), the transpose of PyTorch's."""
    recurrent = {"weight": (WIDTH, GATES), "bias": (GATES,), "norm": (2, WIDTH)}
    return {
        "project.weight": (variables, WIDTH),
        "project.bias": (WIDTH,),
        **{name: recurrent[name.split(".")[-1]] for name in cell.layers},
        "head.weight": (WIDTH,),
        "head.bias": (1,),
        "prelu": (1,),
    }


def initial_weights(cell: Cell, variables: int, seed: int) -> dict[str, Floats]:
    """PyTorch's defaults, and the very numbers that it draws after `torch.manual_seed(seed)`."""
    twister = np.random.RandomState(seed)
    constants = {"prelu": [0.25], "norm": [[1.0] * WIDTH, [0.0] * WIDTH]}
    weights = {}
    for name, shape in _shapes(cell, variables).items():
        if name in constants:
            weights[name] = np.array(constants[name], np.float32)
            continue
        uniform = twister.randint(2**32, size=shape[::-1], dtype=np.uint32).T % 2**24 / 2**24
        fan_in = variables if name.startswith("project") else WIDTH
        weights[name] = ((2 * uniform - 1) / math.sqrt(fan_in)).astype(np.float32)
    return weights


def prelu(h: Values, slope: Values) -> Values:
    return h * (h > 0) + h * (h < 0) * slope


def head(inputs: Values, weight: Values, bias: Values) -> Values:
    return (inputs * weight).sum(-1) + bias


class Packed:
    """Named arrays that are views of one flat vector, to be updated or copied in a single pass."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        sizes = [math.prod(shape) for shape in shapes.values()]
        self.flat = aligned_zeros(sum(sizes))
        parts = np.split(self.flat, np.cumsum(sizes)[:-1])
        self.named = {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}


class Network:
    """One network, with room to work on windows of `days` days. Windows are (window, day, variable)."""

    def __init__(self, cell: Cell, weights: Mapping[str, Floats], days: int) -> None:
        self.cell, self.variables = cell, len(weights["project.weight"])
        shapes = _shapes(cell, self.variables)
        self.weights, self.gradients = Packed(shapes), Packed(shapes)
        for name, weight in self.weights.named.items():
            weight[:] = weights[name]
        self.biases = [name for name in cell.layers if name.endswith("bias")]
        self._norm, self._d_norm = (
            side.named.get("norm", aligned_zeros(0, WIDTH)) for side in (self.weights, self.gradients)
        )

        self._one = WIDTH + self.variables  # the column of the 1 in [h, x, 1]
        columns = whole_tiles(self._one + 1)
        self._projection = aligned_zeros(columns - WIDTH, WIDTH)
        self._folded, self._d_folded = aligned_zeros(2, columns, GATES)
        self._hidden_transposed = aligned_zeros(GATES, WIDTH)
        self._rows = aligned_zeros(days + 1, CHUNK, columns)
        self._rows[:, :, self._one] = 1
        self._gates, self._d_gates = aligned_zeros(days, CHUNK, GATES), aligned_zeros(CHUNK, GATES)
        self._states = aligned_zeros(days + 1, CHUNK, cell.state_size)
        self._d_state, self._d_hidden = aligned_zeros(CHUNK, cell.state_size), aligned_zeros(CHUNK, WIDTH)

    def predict(self, windows: Floats) -> Floats:
        """Each window's forecast, without dropout. No bit of it depends on another window."""
        self._fold()
        w, forecasts = self.weights.named, np.empty(len(windows), np.float32)
        for chunk in _chunks(len(windows)):
            h = self._recur(windows[chunk])
            forecasts[chunk] = head(prelu(h, w["prelu"]), w["head.weight"], w["head.bias"])
        return forecasts

    def backpropagate(self, windows: Floats, targets: Floats, dropout: Floats) -> float:
        """The batch's mean squared error, with its gradient left in `gradients`.

        `dropout` multiplies the head's inputs, (window, unit).
        """
        w, d = self.weights.named, self.gradients.named
        self._fold()
        transpose(w["hidden.weight"], self._hidden_transposed)
        for total in (self._d_folded, self._d_norm, d["head.weight"], d["head.bias"], d["prelu"]):
            total.fill(0)
        squared_error = 0.0
        for chunk in _chunks(len(windows)):
            h = self._recur(windows[chunk])
            kept = prelu(h, w["prelu"]) * dropout[chunk]
            error = head(kept, w["head.weight"], w["head.bias"]) - targets[chunk]
            squared_error += float(error @ error)

            d_forecast = error[:, None] * (2 / len(windows))
            d_prelu = d_forecast * w["head.weight"] * dropout[chunk]
            d["head.weight"] += (d_forecast * kept).sum(axis=0)
            d["head.bias"] += d_forecast.sum()
            d["prelu"] += (d_prelu * np.minimum(h, 0)).sum()
            self._recur_backward(np.where(h > 0, d_prelu, d_prelu * w["prelu"]))
        self._unfold_gradients()
        return squared_error / len(windows)

    def _recur(self, windows: Floats) -> Floats:
        """The hidden state after each window's last day. Every day's values stay for the backward pass."""
        count, padded = len(windows), whole_tiles(len(windows))
        rows, states = self._rows[:, :padded], self._states[:, :padded]
        rows[:-1, :count, WIDTH : self._one] = windows.swapaxes(0, 1)
        for day, gates in enumerate(self._gates[:, :padded]):
            if day:
                multiply(rows[day], self._folded, gates, False)
            else:  # h starts at zero
                multiply(rows[0, :, WIDTH:], self._folded[WIDTH:], gates, False)
            self.cell.forward(gates, states[day], states[day + 1], rows[day + 1], self._norm)
        return rows[-1, :count, :WIDTH]

    def _recur_backward(self, d_last: Floats) -> None:
        """Backpropagation through time. Rows that only pad a tile have no gradient, and so add nothing."""
        count, padded = len(d_last), whole_tiles(len(d_last))
        rows, gates, states = self._rows[:, :padded], self._gates[:, :padded], self._states[:, :padded]
        d_hidden, d_state, d_gates = self._d_hidden[:padded], self._d_state[:padded], self._d_gates[:padded]
        d_hidden[:count], d_hidden[count:], d_state[:] = d_last, 0, 0
        for day in reversed(range(len(gates))):
            self.cell.backward(
                gates[day], states[day], states[day + 1], d_hidden, d_state, d_gates, self._norm, self._d_norm
            )
            if day:
                multiply(rows[day].T, d_gates, self._d_folded, True)
                multiply(d_gates, self._hidden_transposed, d_hidden, False)
            else:
                multiply(rows[0].T[WIDTH:], d_gates, self._d_folded[WIDTH:], True)

    def _fold(self) -> None:
        w = self.weights.named
        self._projection[: self.variables] = w["project.weight"]
        self._projection[self.variables] = w["project.bias"]
        self._folded[:WIDTH] = w["hidden.weight"]
        multiply(self._projection, w["input.weight"], self._folded[WIDTH:], False)
        for name in self.biases:
            self._folded[self._one] += w[name]

    def _unfold_gradients(self) -> None:
        """The chain rule through `_fold`."""
        w, d = self.weights.named, self.gradients.named
        d["hidden.weight"][:] = self._d_folded[:WIDTH]
        multiply(self._projection.T, self._d_folded[WIDTH:], d["input.weight"], False)
        d_projection = np.vecdot(self._d_folded[WIDTH : self._one + 1, None], w["input.weight"])
        d["project.weight"][:], d["project.bias"][:] = d_projection[:-1], d_projection[-1]
        for name in self.biases:
            d[name][:] = self._d_folded[self._one]


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK) for start in range(0, count, CHUNK))
