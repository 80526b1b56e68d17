"""What the equations are written in. On tensors, each is PyTorch's own.

In a compiled loop it is plain float32 arithmetic, which vectorises where a call to the C library would not.
"""

import math

import numpy as np

from rivertemp_pipeline.models.recurrent.compiling import Values, inlined

# Numba widens float32 to float64 when it meets a Python number.
ZERO, ONE, TWO = (np.float32(number) for number in (0, 1, 2))

_LIMIT = np.float32(40)  # keeps the product of two exponentials within float32's normal range
_NEGLIGIBLE = np.float32(1e-17)
_LN2, _LOG2E = np.float32(math.log(2)), np.float32(math.log2(math.e))
_TAYLOR = tuple(np.float32(1 / math.factorial(power)) for power in range(7))


@inlined(lambda x: x.exp())
def exp(x: np.float32) -> np.float32:
    """2^k e^r, with r = x - k ln 2 small enough for seven terms of the series. It saturates at ±40."""
    x = _LIMIT if x > _LIMIT else x
    x = -_LIMIT if x < -_LIMIT else x
    k = np.rint(x * _LOG2E) if x == x else ZERO
    r, c = x - k * _LN2, _TAYLOR
    series = c[0] + r * (c[1] + r * (c[2] + r * (c[3] + r * (c[4] + r * (c[5] + r * c[6])))))
    two_to_the_k: np.float32 = np.int32((np.int32(k) + 127) << 23).view(np.float32)
    return np.float32(series * two_to_the_k)


@inlined(lambda x: x.sigmoid())
def sigmoid(x: np.float32) -> Values:
    return ONE / (ONE + exp(-x))


@inlined(lambda x: x.tanh())
def tanh(x: np.float32) -> Values:
    return TWO * sigmoid(TWO * x) - ONE


@inlined(lambda x: x.sqrt())
def sqrt(x: np.float32) -> Values:
    return np.sqrt(x)


@inlined(lambda x, y: x.maximum(y))
def maximum(x: np.float32, y: np.float32) -> np.float32:
    return x if x > y else y


@inlined(lambda constant: constant)
def single(constant: float) -> np.float32:
    return np.float32(constant)


@inlined(lambda gradient: gradient)
def flush(gradient: np.float32) -> np.float32:
    """Zero for a vanishing gradient, before it turns denormal: some processors take 100 cycles over those."""
    return ZERO if abs(gradient) < _NEGLIGIBLE else gradient
