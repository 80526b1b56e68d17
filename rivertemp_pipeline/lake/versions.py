"""The versions of the libraries that make a file."""

import platform
from functools import cache
from importlib.metadata import version

LIBRARIES = (
    "rivertemp",
    "dagster",
    "matplotlib",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "torch",
)


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
