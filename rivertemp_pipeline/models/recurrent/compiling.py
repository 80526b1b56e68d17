"""How Numba compiles this package's loops, and keeps the machine code for the next process."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Loops vectorise only if division cannot raise and sums may be reordered. NaN still propagates.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def inlined(function: Function) -> Function:
    """For a function that only compiled loops call."""
    return cast(Function, numba.njit(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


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
