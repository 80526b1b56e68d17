"""The operational refit: the study's own stages once more, from a later origin, in a folder of their own.

The evaluation reads nothing there, so its fits, scores and tables stay as they are.
"""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from rivertemp_pipeline.stages.workspace import Workspace

FOLDER = "operational"
SHARED = ("raw", "readings", "daily")
LAST_STAGE = "scores"  # the forecast chooses its model by them


@dataclass(frozen=True)
class Refitted(Workspace):
    origin: date

    @classmethod
    def of(cls, workspace: Workspace, origin: date) -> "Refitted":
        stations = [station.model_copy(update={"test_start": origin}) for station in workspace.study.stations]
        changes: dict[str, Any] = {"stations": tuple(stations), "refit": "once", "dates": (), "backtests": 0}
        # Not model_copy, which would carry over the cached `by_station`.
        fields = {name: getattr(workspace.study, name) for name in type(workspace.study).model_fields}
        return cls(workspace.study.model_construct(**fields | changes), workspace.lake, origin)

    def moves(self, stage: str) -> bool:
        return stage.partition("/")[0] not in SHARED

    def _folder(self, stage: str) -> tuple[str, ...]:
        return (FOLDER, str(self.origin)) if self.moves(stage) else ()


def last_stages(workspace: Workspace) -> list[str]:
    """Where a refit ends, for each target."""
    return [workspace.for_target(target).named(LAST_STAGE) for target in workspace.study.targets]


def announce(workspace: Refitted) -> None:
    """List a refit before it is built. It serves each station from when that station's scores are made."""
    workspace.lake.put(f"{_index(workspace)}/{workspace.origin}", b"")


def refit_origins(workspace: Workspace) -> list[date]:
    names = (path.rpartition("/")[2] for path in workspace.lake.files(_index(workspace)))
    return [date.fromisoformat(name) for name in names if re.fullmatch(r"\d{4}-\d\d-\d\d", name)]


def newest_refit(workspace: Workspace, station: str, today: date) -> Refitted | None:
    """The station's newest finished refit that has seen no day from `today` on."""
    for origin in reversed(refit_origins(workspace)):
        scores = workspace.path(FOLDER, str(origin), workspace.named(LAST_STAGE), station)
        if origin <= today and workspace.lake.record(scores):
            alone = workspace.study.model_copy(update={"stations": (workspace.study.by_station[station],)})
            return Refitted.of(Workspace(alone, workspace.lake), origin)
    return None


def _index(workspace: Workspace) -> str:
    return f"{workspace.study.name}/{FOLDER}/origins"
