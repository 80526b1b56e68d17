"""Why a stage last failed at a station. `rivertemp status` and the UI show it until the stage is made."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from rivertemp_pipeline.engine.stage import Project
from rivertemp_pipeline.errors import AllowanceError, RivertempError
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS, explain
from rivertemp_pipeline.lake.record import to_json


@dataclass(frozen=True)
class Failure:
    at: str
    reason: str
    check: str | None = None  # the check that stopped the file
    traceback: str | None = None  # only of a fault in the code, which a user cannot mend
    waits: bool = False  # for a service's allowance, so nothing needs mending

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        at = datetime.now(UTC).isoformat(timespec="seconds")
        if isinstance(error, (RivertempError, *STORAGE_FAULTS)):
            return cls(
                at, explain(error), getattr(error, "check", None), waits=isinstance(error, AllowanceError)
            )
        return cls(at, f"{type(error).__name__}: {error}", None, "".join(traceback.format_exception(error)))

    def __str__(self) -> str:
        return f"{self.reason} (at {self.at})"


def _note(project: Project, stage: str, station: str | None) -> str:
    return "_failures/" + project.path(stage, station or "_combined", suffix=".json")


@contextmanager
def noting_failure(project: Project, stage: str, station: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(OSError):  # the failure may be a full disk
            project.lake.put(_note(project, stage, station), to_json(vars(Failure.of(error))), sync=False)
        raise
    project.lake.discard(_note(project, stage, station))


def last_failure(project: Project, stage: str, station: str | None) -> Failure | None:
    note = project.lake.pinned(_note(project, stage, station))
    return Failure(**note) if note else None
