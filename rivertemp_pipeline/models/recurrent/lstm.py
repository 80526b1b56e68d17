"""One day of the LSTM, as in `torch.nn.LSTM`. The state is c. See `cell` for the arguments."""

from rivertemp_pipeline.models.recurrent.activations import ONE, flush, sigmoid, tanh
from rivertemp_pipeline.models.recurrent.cell import (
    CANDIDATE,
    FORGET,
    INPUT,
    OUTPUT,
    WIDTH,
    Cell,
    backward_step,
    forward_step,
)
from rivertemp_pipeline.models.recurrent.compiling import Values, equation
from rivertemp_pipeline.models.recurrent.product import Floats


@equation
def day(i: Values, f: Values, z: Values, o: Values, c: Values) -> tuple[Values, ...]:
    z = tanh(z)
    i, f, o = sigmoid(i), sigmoid(f), sigmoid(o)
    c = f * c + i * z
    h = o * tanh(c)
    return h, c, i, f, z, o


def stacked(gates: Values, norm: Values, c: Values = 0) -> tuple[Values, ...]:
    i, f, z, o = gates.split(WIDTH, dim=-1)
    return day(i, f, z, o, c)[:2]


@forward_step
def forward(gates: Floats, before: Floats, after: Floats, hidden: Floats, norm: Floats) -> None:
    for row in range(len(gates)):
        for unit in range(WIDTH):
            i, z = gates[row, INPUT + unit], gates[row, CANDIDATE + unit]
            f, o = gates[row, FORGET + unit], gates[row, OUTPUT + unit]
            h, c, i, f, z, o = day(i, f, z, o, before[row, unit])
            gates[row, INPUT + unit], gates[row, FORGET + unit] = i, f
            gates[row, CANDIDATE + unit], gates[row, OUTPUT + unit] = z, o
            after[row, unit], hidden[row, unit] = c, h


@backward_step
def backward(
    gates: Floats,
    before: Floats,
    after: Floats,
    d_hidden: Floats,
    d_state: Floats,
    d_gates: Floats,
    norm: Floats,
    d_norm: Floats,
) -> None:
    for row in range(len(gates)):
        for unit in range(WIDTH):
            i, f = gates[row, INPUT + unit], gates[row, FORGET + unit]
            z, o = gates[row, CANDIDATE + unit], gates[row, OUTPUT + unit]
            squashed, d_h = tanh(after[row, unit]), d_hidden[row, unit]
            d_c = d_state[row, unit] + d_h * o * (ONE - squashed * squashed)
            d_gates[row, INPUT + unit] = flush(d_c * z * i * (ONE - i))
            d_gates[row, FORGET + unit] = flush(d_c * before[row, unit] * f * (ONE - f))
            d_gates[row, CANDIDATE + unit] = flush(d_c * i * (ONE - z * z))
            d_gates[row, OUTPUT + unit] = flush(d_h * squashed * o * (ONE - o))
            d_state[row, unit] = flush(d_c * f)


LAYERS = ("input.weight", "hidden.weight", "input.bias", "hidden.bias")
CELL = Cell(forward, backward, stacked, WIDTH, LAYERS)
