"""Find a model, source or table of the user's own: by `module:name`, or by an entry point's short name."""

import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from rivertemp_pipeline.engine.code_versions import note_import
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.settings import unknown

Base = TypeVar("Base")
# The context of a study's validation: `folder` is the study's, and `import_code` is true unless set.
Context = Mapping[str, Any] | None

GROUPS = {"model": "rivertemp.models", "kind of source": "rivertemp.sources", "table": "rivertemp.tables"}
REFERENCE = re.compile(r"(?P<module>\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")

_study_folders: set[Path] = set()


class PluginError(RivertempError, ValueError):
    """The code that is named cannot be used. As a ValueError, it gets its place in the study file."""


class CodeNotAllowed(RivertempError):
    """Something names code outside rivertemp, and the caller has not allowed importing it."""

    def __init__(self, reference: str) -> None:
        super().__init__(reference)
        self.reference = reference

    def __str__(self) -> str:
        return f"{self.reference!r} is not part of rivertemp, and importing it would run its code"


def find_class(
    what: str, name: str, built_in: Mapping[str, type[Base]], base: type[Any], context: Context = None
) -> type[Base]:
    """The subclass of `base` that a study calls `name`. `what` is a key of GROUPS."""
    if name in built_in:
        return built_in[name]
    found = find(what, name, built_in, context)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise PluginError(
            f"{name} is not a subclass of rivertemp_pipeline.{base.__name__}; name such a class"
        )
    if inspect.isabstract(found):
        missing = " and ".join(f"`{method}`" for method in sorted(vars(found)["__abstractmethods__"]))
        raise PluginError(f"{name} does not define {missing}")
    if "<locals>" in found.__qualname__:
        raise PluginError(f"{name} is defined inside a function; move it to the top level of its module")
    return found


def find(what: str, name: str, built_in: Mapping[str, object], context: Context = None) -> object:
    """Import the object that `name` refers to."""
    reference = full_reference(what, name, built_in)
    if not (parts := REFERENCE.fullmatch(reference)):
        raise PluginError(f"write '{reference}' as package.module:Name, with dots and without .py")
    if not may_import(context):
        raise CodeNotAllowed(reference)
    found = module = _import(parts["module"], (context or {}).get("folder"))
    for attribute in parts["name"].split("."):
        if not hasattr(found, attribute):
            public = [each for each in dir(found) if not each.startswith("_")]
            place = getattr(module, "__file__", None) or parts["module"]
            raise PluginError(f"{place}: {unknown('name', attribute, public)}")
        found = getattr(found, attribute)
    return found


def may_import(context: Context) -> bool:
    return bool((context or {}).get("import_code", True))


def search_also(folder: Path) -> None:
    """Let Python import from a folder. It comes last, so a file there never hides an installed library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # worker processes inherit it
        _study_folders.add(folder)


def reference_to(code: type) -> str:
    return f"{code.__module__}:{code.__qualname__}"


def plain_name(code: type, taken: Mapping[str, object]) -> str:
    """A name for asset keys and folders: `tide_gauge` for the class TideGauge or TideGaugeSource."""
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", code.__name__).lower().removesuffix("_source").strip("_")
    return f"{code.__module__.partition('.')[0].strip('_')}_{name}" if name in taken else name


def full_reference(what: str, name: str, built_in: Mapping[str, object]) -> str:
    """`module:name`, also for a short name that an installed package registers. It imports nothing."""
    if ":" in name:
        return name
    registered = entry_points(group=GROUPS[what])
    references = sorted({f"{each.module}:{each.attr}" for each in registered.select(name=name)})
    if len(references) > 1:
        raise PluginError(
            f"the {what} '{name}' is ambiguous: it may be {' or '.join(references)}; write one of these"
        )
    if references:
        return references[0]
    if "." in name or not (built_in or registered):
        raise PluginError(f"unknown {what} '{name}'; write one of your own as package.module:Name")
    raise PluginError(unknown(what, name, [*built_in, *registered.names]))


def _import(module: str, folder: Path | None) -> object:
    package = module.partition(".")[0]
    if package == "__main__":
        raise PluginError("code in a script or notebook cannot be imported again; move it to a module")
    is_beside = folder is not None and any((folder / n).exists() for n in (package, f"{package}.py"))
    if folder and is_beside:
        search_also(folder)
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise PluginError(
                f"there is no module {error.name}; install its package for {sys.executable}, or put it "
                "beside the study file"
            ) from None
        raise PluginError(f"{module} fails when it is imported: {_describe(error)}") from None
    file = Path(getattr(found, "__file__", None) or "")
    root = file.parents[module.count(".") + (file.stem == "__init__")] if file.name else None
    if is_beside and root != folder and root in _study_folders:
        raise PluginError(f"both {root} and {folder} have a module named {package}; rename one of them")
    note_import(found)
    return found


def _describe(error: BaseException) -> str:
    """An error of the user's module, with its file and line."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    return f"{place}{type(error).__name__}: {error}"
