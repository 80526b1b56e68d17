"""The base of every block in a study file, and the kinds of value that several blocks share."""

import difflib
import os
import re
import zoneinfo
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails

from rivertemp_pipeline.errors import RivertempError

# Windows takes these for devices, whatever follows a dot, and drops a dot from the end of a name.
UNFIT_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.", re.IGNORECASE)
ON_WINDOWS = os.name == "nt"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one that is."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} '{name}'; {hint}"


def as_list(given: Any) -> Any:
    """A key that takes a list also takes one value."""
    return given if isinstance(given, list | tuple) else [given]


def complaint(problem: ErrorDetails) -> str:
    """What a validator said, without the words that pydantic puts before it."""
    return problem["msg"].removeprefix("Value error, ")


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Raise a failed validation as a RivertempError, with its first problem."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        raise RivertempError(": ".join([what, *map(str, problem["loc"]), complaint(problem)])) from None
    except ValueError as error:
        raise RivertempError(f"{what}: {error}") from None


class Settings(BaseModel):
    """Frozen and strict: an unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def keys_in_file(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = cls.keys_in_file()
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                raise ValueError(unknown("key", str(key), known))
        return given


def _slug(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9_-]|\.(?!\.)){0,79}", name):
        raise ValueError(
            f"'{name}' cannot be used in a file name: use up to 80 ASCII letters, digits, '-', '_' and "
            "single dots, starting with a letter or digit"
        )
    if ON_WINDOWS and UNFIT_ON_WINDOWS.fullmatch(name):
        raise ValueError(f"Windows cannot have a file or folder named '{name}'; choose another name")
    return name


def _zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"unknown time zone '{name}'; give an IANA name such as America/Bahia") from None
    return name


def _beside_the_study(path: Path, info: ValidationInfo) -> Path:
    context = info.context or {}
    if "confined_to" in context:  # a received study: even resolving its paths could reach a file server
        return Path(context["confined_to"])
    folder: Path = context.get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


Slug = Annotated[str, AfterValidator(_slug)]
TimeZone = Annotated[str, AfterValidator(_zone)]
StudyPath = Annotated[Path, AfterValidator(_beside_the_study)]
