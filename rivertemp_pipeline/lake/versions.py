"""The versions of the code and libraries that make a file."""

import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from rivertemp_pipeline.lake.record import sha256

PACKAGE = Path(__file__).parents[1]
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

# The package imports itself in this one form, and matching it is far quicker than parsing every module.
OWN_IMPORT = re.compile(r"^\s*from (rivertemp_pipeline[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


@cache
def code_version(stage_module: str, *library_modules: str) -> str:
    """A hash of the stage's own source, and of the library modules that it names with all they import.

    The stage's own imports are not followed: through the study file they reach every model and source.
    """
    found: set[str] = set()
    pending = list(library_modules)
    while pending:
        module = pending.pop()
        if module not in found:
            found.add(module)
            pending += _imports(module)
    return sha256("".join(_source(module) for module in sorted({stage_module, *found})).encode())[:16]


def _file(module: str) -> Path:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


@cache
def _source(module: str) -> str:
    return _file(module).read_text(encoding="utf-8")


@cache
def _imports(module: str) -> list[str]:
    imported = []
    for parent, names in OWN_IMPORT.findall(_source(module)):
        children = [f"{parent}.{name}" for name in re.findall(r"\b[a-z_][a-z0-9_]*", names)]
        imported += [parent, *(child for child in children if _file(child).exists())]
    return imported
