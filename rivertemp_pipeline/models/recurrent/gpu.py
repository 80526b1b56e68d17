"""Finding an NVIDIA GPU, and keeping it busy with work that comes in many small pieces."""

import ctypes
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from rivertemp_pipeline.errors import RivertempError

DEVICE = "cuda"
WARM_UP = 3  # calls, in which kernels compile and cuBLAS takes its workspace

log = logging.getLogger("rivertemp")


@cache
def present() -> bool:
    """Whether PyTorch can use one. It takes seconds to load, so it is asked only where there is a driver."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            if not torch.cuda.is_available():
                return False
            # PyTorch calls a card available even if it is older than any that this build has kernels for.
            oldest = min(int(re.sub(r"\D", "", name)) for name in torch.cuda.get_arch_list())
            return torch.cuda.get_device_capability() >= divmod(oldest, 10)
    except Exception as error:  # a driver fails in ways of its own
        log.warning(f"the GPU cannot be used ({_cause(error)}), so training stays on the CPU")
        return False


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def in_use() -> Iterator[str]:
    """Set PyTorch up for training on the card, and give its name. Any failure becomes a RivertempError."""
    import torch
    from torch._dynamo import config

    # Fusing needs Triton and a C compiler. Without them the same operations run one by one, and quietly.
    logging.getLogger("torch._dynamo").setLevel(logging.ERROR)
    try:
        with config.patch(suppress_errors=True):
            yield torch.cuda.get_device_name()
    except Exception as error:
        raise RivertempError(_cause(error)) from None


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Elementwise tensor arithmetic as one kernel, chosen so that it rounds the same way in every run."""
    import torch

    return torch.compile(function, dynamic=False, options={"deterministic": True, "compile_threads": 1})


def recorded(work: Callable[[], None]) -> Callable[[], None]:
    """The kernels that `work` launches, as a CUDA graph to replay without Python. It calls `work` first."""
    import torch

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP):
            work()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, stream=side):
        work()
    return graph.replay
