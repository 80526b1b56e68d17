"""The versions of the code and libraries that make a file."""

import platform
import re
from collections.abc import Callable, Iterable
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
    return sha256("".join(map(_source, covered(stage_module, *library_modules))).encode())[:16]


def covered(stage_module: str, *library_modules: str) -> list[str]:
    """The stage with the stages that it imports, and the library modules that it names with all they import.

    A stage's other imports are not followed: through the study file they reach every model and source.
    """
    return sorted(_reached([stage_module], _stage_imports) | _reached(library_modules, _imports))


def _reached(modules: Iterable[str], imports: Callable[[str], list[str]]) -> set[str]:
    found, pending = set[str](), list(modules)
    while pending:
        if (module := pending.pop()) not in found:
            found.add(module)
            pending += imports(module)
    return found


def _stage_imports(module: str) -> list[str]:
    """`stage` and `workers` make no value, and an edit there should not retrain every model."""
    makes_values = re.compile(r"rivertemp_pipeline\.stages\.(?!stage$|workers$)")
    return [name for name in _imports(module) if makes_values.match(name)]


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
