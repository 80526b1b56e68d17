"""One day of the paper's xLSTM: a single sLSTM-style cell. See `cell` for the arguments.

The day is `remember`, LayerNorm's standard scores of the ratio that it gives, and `reveal`.
"""

import numpy as np

from rivertemp_pipeline.models.recurrent.activations import (
    ONE,
    ZERO,
    exp,
    flush,
    maximum,
    sigmoid,
    single,
    tanh,
)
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

# Where each part starts in a row of the state. The last two are LayerNorm's standard scores and
# 1 / standard deviation, kept for the backward pass.
C, N, M, SCORE, SCALE = (block * WIDTH for block in range(5))
N_EPSILON, NORM_EPSILON, PER_UNIT = 1e-6, 1e-5, np.float32(1 / WIDTH)
GAIN, SHIFT = 0, 1


@equation
def remember(log_i: Values, log_f: Values, z: Values, c: Values, n: Values, m: Values) -> tuple[Values, ...]:
    log_f = log_f + m
    m = maximum(log_f, log_i)  # the stabiliser
    i, f, z = exp(log_i - m), exp(log_f - m), tanh(z)  # the exponential gates, and the candidate
    c = f * c + i * z
    n = f * n + i  # the normalising accumulator
    ratio = c / (n + single(N_EPSILON))
    return ratio, c, n, m, i, f, z


@equation
def reveal(o: Values, score: Values, gain: Values, shift: Values) -> tuple[Values, Values]:
    o = sigmoid(o)
    h = o * tanh(score * gain + shift)
    return h, o


def stacked(gates: Values, norm: Values, c: Values = 0, n: Values = 0, m: Values = 0) -> tuple[Values, ...]:
    from torch.nn.functional import layer_norm

    i, f, z, o = gates.split(WIDTH, dim=-1)
    ratio, c, n, m = remember(i, f, z, c, n, m)[:4]
    score = layer_norm(ratio, [WIDTH], eps=NORM_EPSILON)
    return reveal(o, score, norm[:, None, GAIN], norm[:, None, SHIFT])[0], c, n, m


@forward_step
def forward(gates: Floats, before: Floats, after: Floats, hidden: Floats, norm: Floats) -> None:
    for row in range(len(gates)):
        mean = variance = ZERO
        for unit in range(WIDTH):
            i, f, z = gates[row, INPUT + unit], gates[row, FORGET + unit], gates[row, CANDIDATE + unit]
            c, n, m = before[row, C + unit], before[row, N + unit], before[row, M + unit]
            ratio, c, n, m, i, f, z = remember(i, f, z, c, n, m)
            gates[row, INPUT + unit], gates[row, FORGET + unit], gates[row, CANDIDATE + unit] = i, f, z
            after[row, C + unit], after[row, N + unit], after[row, M + unit] = c, n, m
            after[row, SCORE + unit] = ratio
            mean += ratio * PER_UNIT
        for unit in range(WIDTH):
            deviation = after[row, SCORE + unit] = after[row, SCORE + unit] - mean
            variance += deviation * deviation * PER_UNIT
        scale = after[row, SCALE] = ONE / np.sqrt(variance + single(NORM_EPSILON))
        for unit in range(WIDTH):
            score = after[row, SCORE + unit] = after[row, SCORE + unit] * scale
            h, o = reveal(gates[row, OUTPUT + unit], score, norm[GAIN, unit], norm[SHIFT, unit])
            gates[row, OUTPUT + unit], hidden[row, unit] = o, h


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
        d_mean = d_spread = ZERO
        for unit in range(WIDTH):
            score, o, d_h = after[row, SCORE + unit], gates[row, OUTPUT + unit], d_hidden[row, unit]
            squashed = tanh(score * norm[GAIN, unit] + norm[SHIFT, unit])
            d_gates[row, OUTPUT + unit] = flush(d_h * squashed * o * (ONE - o))
            d_normed = d_h * o * (ONE - squashed * squashed)
            d_norm[GAIN, unit] += d_normed * score
            d_norm[SHIFT, unit] += d_normed
            d_score = d_state[row, SCORE + unit] = d_normed * norm[GAIN, unit]
            d_mean += d_score * PER_UNIT
            d_spread += d_score * score * PER_UNIT
        scale = after[row, SCALE]
        for unit in range(WIDTH):
            i, f, z = gates[row, INPUT + unit], gates[row, FORGET + unit], gates[row, CANDIDATE + unit]
            d_ratio = scale * (d_state[row, SCORE + unit] - d_mean - after[row, SCORE + unit] * d_spread)
            per_n = ONE / (after[row, N + unit] + single(N_EPSILON))
            d_c = d_state[row, C + unit] + d_ratio * per_n
            d_n = d_state[row, N + unit] - d_ratio * per_n * after[row, C + unit] * per_n
            d_log_i = (d_c * z + d_n) * i
            d_log_f = (d_c * before[row, C + unit] + d_n * before[row, N + unit]) * f
            # The stabiliser would cancel but for N_EPSILON. Its gradient goes to the gate that set it.
            d_m = d_state[row, M + unit] - d_log_i - d_log_f
            d_gates[row, INPUT + unit] = flush(d_log_i if f > i else d_log_i + d_m)
            d_log_f = flush(d_log_f + d_m if f > i else d_log_f)
            d_gates[row, FORGET + unit] = d_state[row, M + unit] = d_log_f
            d_gates[row, CANDIDATE + unit] = flush(d_c * i * (ONE - z * z))
            d_state[row, C + unit], d_state[row, N + unit] = flush(d_c * f), flush(d_n * f)


LAYERS = ("input.weight", "input.bias", "hidden.weight", "norm")
CELL = Cell(forward, backward, stacked, SCALE + 16, LAYERS)  # the state is padded to whole cache lines
