"""What the network needs of a recurrent cell. A cell's equations are written once, and called in two ways.

On the CPU, loops work on one day of a few windows, a row for each:

    forward(gates, before, after, hidden, norm)
    backward(gates, before, after, d_hidden, d_state, d_gates, norm, d_norm)

`gates` comes in as W x + U h + b and leaves activated. `before` and `after` are the state on either side of
the day, and `norm` is LayerNorm's gain and shift. A name with `d_` is the loss's gradient with respect to
that value; `d_state` comes in for `after` and leaves for `before`.

On a GPU, tensors hold one day of a stack of fits, as (fit, window, unit), and autograd goes backward:

    hidden, *state = stacked(gates, norm, *state)    with no state on the first day
"""

from collections.abc import Callable
from dataclasses import dataclass

from rivertemp_pipeline.models.recurrent.compiling import Values, compiled

WIDTH = 128
# Where each gate starts in a row of `gates`, in PyTorch's order.
INPUT, FORGET, CANDIDATE, OUTPUT, GATES = (block * WIDTH for block in range(5))

forward_step = compiled(f"void({'f4[:, ::1], ' * 5})")
backward_step = compiled(f"void({'f4[:, ::1], ' * 8})")


@dataclass(frozen=True)
class Cell:
    forward: Callable[..., None]
    backward: Callable[..., None]
    stacked: Callable[..., tuple[Values, ...]]
    state_size: int
    layers: tuple[str, ...]  # its own parameters, in the order that PyTorch draws them
