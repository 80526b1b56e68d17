"""`rivertemp ui`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption
from rivertemp_pipeline.errors import RivertempError


def ui(
    studies: Annotated[list[Path] | None, typer.Argument(help="By default, every study in ./assets.")] = None,
    lake: LakeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
    host: Annotated[str, typer.Option(help="The UI has no login: change this only in a container.")] = (
        "127.0.0.1"
    ),
) -> None:
    """Start the Dagster UI and daemon, on loopback, over the same lake and run history."""
    from rivertemp_pipeline.defs.instance import close_abandoned_runs, dagster_home, open_instance
    from rivertemp_pipeline.locations import open_studies, study_files

    files = study_files(studies or ())
    store = open_studies(files, lake)[0].lake
    with open_instance(store) as instance:
        _claim(dagster_home(store))
        close_abandoned_runs(instance, store, daemons_too=True)
    environment = {
        **os.environ,
        "RIVERTEMP_LAKE": str(store.root),
        "RIVERTEMP_STUDIES": os.pathsep.join(map(str, files)),
        "DAGSTER_HOME": str(dagster_home(store)),
    }
    typer.echo(f"The UI will be at http://{host}:{port}; Ctrl-C stops it.", err=True)
    command = [
        "-m",
        "dagster",
        "dev",
        "-m",
        "rivertemp_pipeline.defs.definitions",
        "-h",
        host,
        "-p",
        str(port),
    ]
    # `dagster dev` cannot be stopped if it inherits an ignored SIGINT, as under a script's `&`.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, [sys.executable, *command], environment)


def _claim(home: Path) -> None:
    """Two daemons would start every run twice. The lock passes through exec, and ends with the process."""
    if sys.platform != "win32":
        file = os.open(home / "ui.lock", os.O_CREAT | os.O_WRONLY)
        os.set_inheritable(file, True)
        try:
            os.lockf(file, os.F_TLOCK, 0)
        except (BlockingIOError, PermissionError):
            raise RivertempError(f"a `rivertemp ui` is running on {home} already; stop it first") from None
