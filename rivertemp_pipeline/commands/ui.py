"""`rivertemp ui`."""

import errno
import os
import signal
import socket
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption
from rivertemp_pipeline.errors import RivertempError


def ui(
    studies: Annotated[list[Path] | None, typer.Argument(help="By default, every study in ./assets.")] = None,
    lake: LakeOption = None,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="Where the UI listens.")] = 3000,
    host: Annotated[str, typer.Option(help="The UI has no login: change this only in a container.")] = (
        "127.0.0.1"
    ),
    verbose: Annotated[bool, typer.Option("--verbose", help="Also log each tick of the daemon.")] = False,
) -> None:
    """Start the Dagster UI and daemon. They use the same lake and run history as the other commands."""
    from rivertemp_pipeline.defs.instance import close_abandoned_runs, dagster_home, open_instance
    from rivertemp_pipeline.locations import open_studies, study_files

    files = study_files(studies or ())
    store = open_studies(files, lake)[0].lake
    home = dagster_home(store)
    with open_instance(store) as instance:
        claim = _claim(home)
        _refuse_busy_port(host, port)
        close_abandoned_runs(instance, store, daemons_too=True)
    environment = {
        **os.environ,
        "RIVERTEMP_LAKE": str(store.root),
        "RIVERTEMP_STUDIES": os.pathsep.join(map(str, files)),
        "DAGSTER_HOME": str(home),
    }
    address = f"http://{host}:{port}/asset-groups"
    typer.echo(f"Starting the UI. The asset graph will be at {address}; Ctrl-C stops it.", err=True)
    command = [
        *("-W", "ignore:Function `dev_command` is superseded", "-m", "dagster", "dev"),
        *("--module-name", "rivertemp_pipeline.defs.definitions", "--working-directory", str(Path.cwd())),
        *("--host", host, "--port", str(port), "--log-level", "info" if verbose else "warning"),
    ]
    # `dagster dev` cannot be stopped if it inherits an ignored SIGINT, as under a script's `&`.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # In any other folder, Dagster warns that it passes over the workspace's dagster.yaml.
    with claim, subprocess.Popen([sys.executable, *command], cwd=home, env=environment) as server:
        if os.name == "posix":
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: server.terminate())
        else:  # the console tells the server of Ctrl-C itself, and `terminate` would kill it outright
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise typer.Exit(server.wait())


def _claim(home: Path) -> AbstractContextManager[object]:
    """Two daemons would start every run twice."""
    from filelock import FileLock, Timeout

    try:
        return FileLock(home / "ui.lock").acquire(blocking=False)
    except Timeout:
        raise RivertempError(f"a `rivertemp ui` is running on {home} already; stop it first") from None


def _refuse_busy_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RivertempError(f"another program uses port {port}; choose another with --port") from None
