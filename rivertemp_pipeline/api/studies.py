"""Build a study and read its tables."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from rivertemp_pipeline.engine import code_versions
from rivertemp_pipeline.engine.workers import show_progress
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS, explain
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import exporting
from rivertemp_pipeline.stages.workspace import Workspace


def build(study: Workspace | str | Path, stations: str | Sequence[str] = (), jobs: int = 1) -> None:
    """Make what is missing or stale, as `rivertemp build` does. A failure raises RivertempError.

    The build runs in a new process. So a script needs no `__main__` guard, and the files are made by your
    modules as they are on disk, which is also the code that the lake records.
    """
    workspace = as_workspace(study)
    if jobs < 1:
        raise RivertempError(f"jobs is {jobs}; give 1 or more")
    order = pickle.dumps((workspace, as_stations(workspace, stations), jobs))
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
    with tempfile.TemporaryDirectory(prefix="rivertemp-") as folder:
        (Path(folder) / "order").write_bytes(order)
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__, folder],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **environment, "DAGSTER_DISABLE_TELEMETRY": "1"},
            encoding="utf-8",
            errors="replace",
        ) as child:
            _follow(child)
        if child.returncode:
            reason = f"the build of {workspace.study.name} ended with status {child.returncode}; see above"
            with suppress(FileNotFoundError):
                reason = (Path(folder) / "failure").read_text("utf-8")
            raise RivertempError(reason)


def read_table(study: Workspace | str | Path, name: str, stations: str | Sequence[str] = ()) -> pd.DataFrame:
    """A table of the data dictionary or of your own, for all stations or some. A stale one is an error."""
    workspace = as_workspace(study)
    code_versions.forget_code()  # a notebook outlives edits to the user's modules
    return exporting.read_table(workspace, name, as_stations(workspace, stations))


def as_workspace(study: Workspace | str | Path) -> Workspace:
    return study if isinstance(study, Workspace) else open_study(study)


def as_stations(workspace: Workspace, stations: str | Sequence[str]) -> Sequence[str]:
    return workspace.study.known([stations] if isinstance(stations, str) else list(stations))


def _follow(child: "subprocess.Popen[str]") -> None:
    """Pass the build's messages on, since a notebook shows only what Python writes."""
    try:
        for line in child.stdout or ():
            print(line, end="", file=sys.stderr)
    except KeyboardInterrupt:
        with suppress(subprocess.TimeoutExpired):  # from a terminal, the build has had the Ctrl-C too
            child.communicate(timeout=1)
        child.terminate()
        child.communicate()
        raise


def _build_as_ordered(folder: Path) -> int:
    from rivertemp_pipeline.defs.running import build as build_here

    show_progress()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        build_here(*pickle.loads((folder / "order").read_bytes()))
    except KeyboardInterrupt:
        return 130
    except (RivertempError, *STORAGE_FAULTS) as error:
        (folder / "failure").write_text(explain(error), "utf-8")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_build_as_ordered(Path(sys.argv[1])))
