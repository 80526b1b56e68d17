"""Why a stage last failed at a station, which `rivertemp status` tells until the stage is made."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from rivertemp_pipeline.engine.stage import Workspace
from rivertemp_pipeline.lake.record import to_json


def _note(workspace: Workspace, stage: str, station: str | None) -> str:
    return "_failures/" + workspace.path(stage, station or "_combined", suffix=".json")


@contextmanager
def noting_failure(workspace: Workspace, stage: str, station: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        at = datetime.now(UTC).isoformat(timespec="seconds")
        with suppress(OSError):  # the failure may be a full disk
            note = to_json({"at": at, "reason": str(error) or repr(error)})
            workspace.lake.put(_note(workspace, stage, station), note, sync=False)
        raise
    workspace.lake.discard(_note(workspace, stage, station))


def last_failure(workspace: Workspace, stage: str, station: str | None) -> str | None:
    note = workspace.lake.pinned(_note(workspace, stage, station))
    return f"{note['reason']} (at {note['at']})" if note else None
