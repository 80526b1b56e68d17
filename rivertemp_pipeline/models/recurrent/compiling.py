"""How Numba compiles this package's loops, and keeps the machine code for the next process."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Values = Any  # one float32 in a compiled loop, or a tensor of them on a GPU

# Loops vectorise only if division cannot raise and sums may be reordered. NaN still propagates.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_INLINED = {"forceinline": True, "no_cfunc_wrapper": True, **_OPTIONS}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def equation(function: Function) -> Function:
    """For arithmetic that serves both devices: compiled loops inline it, and Python calls it on tensors."""
    return cast(Function, register_jitable(**_INLINED)(function))


def inlined(on_tensors: Callable[..., Values]) -> Callable[[Function], Callable[..., Values]]:
    """For a function of float32s that compiled loops inline. Python's calls go to `on_tensors`."""

    def register(on_floats: Function) -> Callable[..., Values]:
        overload(on_tensors, jit_options=_INLINED, strict=False)(lambda *_: on_floats)
        return on_tensors

    return register


def compiled(signature: str) -> Callable[[Function], Function]:
    """For a loop that Python calls. With one signature each, workers can fill the cache at the same time."""

    def compile_(function: Function) -> Function:
        # Numba names its cache files after the function, and overlooks edits to a callee in another file.
        function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:12]
        try:
            return cast(Function, numba.njit(signature, cache=True, **_OPTIONS)(function))
        except (RuntimeError, OSError):  # nowhere to write, as in a read-only container
            return cast(Function, numba.njit(signature, **_OPTIONS)(function))

    return compile_
