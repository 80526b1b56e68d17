"""The version of the code that makes a file: a hash of every function, class and constant that it reaches."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from rivertemp_pipeline.engine.definitions import ALWAYS, Definitions, definitions
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256

OWN = "rivertemp_pipeline"
# These carry values and make none, so an edit there retrains nothing.
PLUMBING = tuple(
    f"{OWN}.{name}." for name in ("config", "engine", "errors", "lake", "settings", "stages.workspace")
)

_as_imported: dict[ModuleType, dict[Path, bytes]] = {}


class CodeVersion(NamedTuple):
    logic: str  # decides what is stale; comments, docstrings and layout do not change it
    source: str  # of the exact bytes of the same modules, for the audit


def code_version(*code: object, also: str = "") -> CodeVersion:
    """Of functions, classes and partials, with all that they use of their own packages and of local ones."""
    return _version(frozenset(_names(code)), also)


def forget_code() -> None:
    """Read the source again, as a process must that outlives an edit."""
    for cached in (_version, _is_local, _file, _definitions):
        cached.cache_clear()


def note_import(module: ModuleType) -> None:
    """Remember the source of a user's module, and of the others of theirs that it reaches."""
    if module not in _as_imported:
        names = {name for name, _ in reached(frozenset([module.__name__]))[0]}
        files = (_file(name) for name in names if name.partition(".")[0] != OWN)
        _as_imported[module] = {file: file.read_bytes() for file in files if file and file.is_file()}


def refuse_edited_code() -> None:
    """Python goes on running the code that it imported, while a record names the code on disk."""
    for module, sources in _as_imported.items():
        for file, source in sources.items() if sys.modules.get(module.__name__) is module else ():
            if file.is_file() and file.read_bytes() != source:
                raise RivertempError(f"{file} has changed since it was imported; restart Python to use it")


def _names(code: Iterable[object]) -> Iterator[str]:
    for each in code:
        if isinstance(each, partial):
            yield from _names([each.func, *each.args, *each.keywords.values()])
        elif hasattr(each, "__qualname__"):
            yield f"{each.__module__}.{each.__qualname__}"


@cache
def _version(names: frozenset[str], also: str) -> CodeVersion:
    found, outside = reached(names)
    modules = {module: _definitions(module) for module, _ in found}
    hashes = sorted(modules[module].hashes.get(name, "") for module, name in found)
    sources = sorted(each.source for each in modules.values())
    return CodeVersion(*(sha256("".join(h).encode())[:16] for h in ([*hashes, *outside, also], sources)))


def reached(names: frozenset[str]) -> tuple[set[tuple[str, str]], list[str]]:
    """The (module, definition) pairs that these dotted names lead to, and the names used of libraries."""
    packages = {OWN, *(name.partition(".")[0] for name in names)}
    found, outside, pending = set[tuple[str, str]](), set[str](), list(names)
    while pending:
        dotted = pending.pop()
        package = dotted.partition(".")[0]
        if f"{dotted}.".startswith(PLUMBING):
            continue
        if not (_file(package) and (package in packages or _is_local(package))):
            outside.add(dotted)
            continue
        module, name = _split(dotted)
        uses = _definitions(module).uses
        # A module that is used whole, as by getattr, or a name that it makes some other way, counts whole.
        for each in (name, ALWAYS) if name and name in uses else uses:
            if (module, each) not in found:
                found.add((module, each))
                pending += uses[each]
    return found, sorted(outside)


def _split(dotted: str) -> tuple[str, str]:
    module, *rest = dotted.split(".")
    while rest and _file(f"{module}.{rest[0]}"):
        module += f".{rest.pop(0)}"
    return module, rest[0] if rest else ""


@cache
def _is_local(package: str) -> bool:
    """Whether it is the user's own, such as a module beside their model's, and no installed library."""
    installed = {"site-packages", "dist-packages"} & set(Path(str(_file(package))).parts)
    return not installed and package not in sys.stdlib_module_names


@cache
def _file(module: str) -> Path | None:
    """A module's source, or a package's folder if it has no __init__.py. It imports nothing."""
    parent, _, name = module.rpartition(".")
    if not parent:
        try:
            spec = importlib.util.find_spec(name)
        except ValueError:  # __main__, as a script or a notebook
            spec = None
        folders = (spec and spec.submodule_search_locations) or ()
        origin = (spec and spec.origin) or getattr(sys.modules.get(name), "__file__", None)
        return next((Path(path) for path in (origin or "", *folders) if _is_source(Path(path))), None)
    file = _file(parent)
    folder = file and (file.parent if file.name == "__init__.py" else file)
    places = (folder / name / "__init__.py", folder / f"{name}.py", folder / name) if folder else ()
    # Listing the folder tells `Fit` from `fit.py` on Windows and macOS.
    listed = {path.stem for path in folder.iterdir()} if folder and folder.is_dir() else set()
    return next(filter(_is_source, places), None) if name in listed else None


def _is_source(path: Path) -> bool:
    return path.is_file() if path.suffix == ".py" else bool(path.name) and path.is_dir()


@cache
def _definitions(module: str) -> Definitions:
    file = _file(module)
    return definitions(module, file) if file and file.is_file() else Definitions("", {}, {})
