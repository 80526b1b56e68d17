"""One day of the LSTM, as in `torch.nn.LSTM`. See `cell` for the arguments.

    i, f, o = sigmoid(gates)    z = tanh(gates)
    c = f c' + i z
    h = o tanh(c)

A prime marks the day before. The state is c.
"""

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
from rivertemp_pipeline.models.recurrent.product import Floats


@forward_step
def forward(gates: Floats, before: Floats, after: Floats, hidden: Floats, norm: Floats) -> None:
    for row in range(len(gates)):
        for unit in range(WIDTH):
            i = gates[row, INPUT + unit] = sigmoid(gates[row, INPUT + unit])
            f = gates[row, FORGET + unit] = sigmoid(gates[row, FORGET + unit])
            z = gates[row, CANDIDATE + unit] = tanh(gates[row, CANDIDATE + unit])
            o = gates[row, OUTPUT + unit] = sigmoid(gates[row, OUTPUT + unit])
            c = after[row, unit] = f * before[row, unit] + i * z
            hidden[row, unit] = o * tanh(c)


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


CELL = Cell(forward, backward, WIDTH, ("input.weight", "hidden.weight", "input.bias", "hidden.bias"))
