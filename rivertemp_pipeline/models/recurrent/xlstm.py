"""One day of the paper's xLSTM: a single sLSTM-style cell. See `cell` for the arguments.

    m = max(log_f + m', log_i)                       the stabiliser
    i = exp(log_i - m)    f = exp(log_f + m' - m)    the exponential gates
    z = tanh(gates)       o = sigmoid(gates)
    c = f c' + i z
    n = f n' + i                                     the normalising accumulator
    h = o tanh(LayerNorm(c / (n + 1e-6)))

A prime marks the day before.
"""

import numpy as np

from rivertemp_pipeline.models.recurrent.activations import ONE, ZERO, exp, flush, sigmoid, tanh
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

# Where each part starts in a row of the state. The last two are LayerNorm's standard scores and
# 1 / standard deviation, kept for the backward pass.
C, N, M, SCORE, SCALE = (block * WIDTH for block in range(5))
N_EPSILON, NORM_EPSILON, PER_UNIT = np.float32(1e-6), np.float32(1e-5), np.float32(1 / WIDTH)
GAIN, SHIFT = 0, 1


@forward_step
def forward(gates: Floats, before: Floats, after: Floats, hidden: Floats, norm: Floats) -> None:
    for row in range(len(gates)):
        mean = variance = ZERO
        for unit in range(WIDTH):
            log_i, log_f = gates[row, INPUT + unit], gates[row, FORGET + unit] + before[row, M + unit]
            m = after[row, M + unit] = log_f if log_f > log_i else log_i
            i = gates[row, INPUT + unit] = exp(log_i - m)
            f = gates[row, FORGET + unit] = exp(log_f - m)
            z = gates[row, CANDIDATE + unit] = tanh(gates[row, CANDIDATE + unit])
            c = after[row, C + unit] = f * before[row, C + unit] + i * z
            n = after[row, N + unit] = f * before[row, N + unit] + i
            ratio = after[row, SCORE + unit] = c / (n + N_EPSILON)
            mean += ratio * PER_UNIT
        for unit in range(WIDTH):
            deviation = after[row, SCORE + unit] = after[row, SCORE + unit] - mean
            variance += deviation * deviation * PER_UNIT
        scale = after[row, SCALE] = ONE / np.sqrt(variance + NORM_EPSILON)
        for unit in range(WIDTH):
            score = after[row, SCORE + unit] = after[row, SCORE + unit] * scale
            o = gates[row, OUTPUT + unit] = sigmoid(gates[row, OUTPUT + unit])
            hidden[row, unit] = o * tanh(score * norm[GAIN, unit] + norm[SHIFT, unit])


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
            per_n = ONE / (after[row, N + unit] + N_EPSILON)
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


# The state is padded to whole cache lines.
CELL = Cell(forward, backward, SCALE + 16, ("input.weight", "input.bias", "hidden.weight", "norm"))
