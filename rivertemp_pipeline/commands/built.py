"""Tell a study that is not in the chosen lake, as when a command is run from another folder."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from rivertemp_pipeline.errors import RivertempError

if TYPE_CHECKING:
    from rivertemp_pipeline.stages.workspace import Workspace


def is_new(workspace: "Workspace") -> bool:
    return not (workspace.lake.root / workspace.study.name).exists()


def open_built(study: Path, lake: str | None) -> "Workspace":
    """The default lake is in the current folder, so a study that seems unbuilt may be built elsewhere."""
    from rivertemp_pipeline.locations import open_study

    workspace = open_study(study, lake)
    if is_new(workspace):
        build = shlex.join(["rivertemp", "build", str(study), *(["--lake", lake] if lake else [])])
        raise RivertempError(
            f"{workspace.study.name} has not been built in the lake {workspace.lake.root}. Run `{build}`; "
            "or, if you have built it already, go to the folder where you built it or name its lake with "
            "--lake"
        )
    return workspace
