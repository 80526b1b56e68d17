"""`rivertemp ui`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption


def ui(
    studies: Annotated[list[Path] | None, typer.Argument(help="By default, every study in ./assets.")] = None,
    lake: LakeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
) -> None:
    """Start the Dagster UI and daemon, on loopback, over the same lake and run history."""
    from rivertemp_pipeline.defs.instance import dagster_home, open_instance
    from rivertemp_pipeline.locations import open_studies, study_files

    files = study_files(studies or ())
    store = open_studies(files, lake)[0].lake
    open_instance(store).dispose()
    environment = {
        **os.environ,
        "RIVERTEMP_LAKE": str(store.root),
        "RIVERTEMP_STUDIES": os.pathsep.join(map(str, files)),
        "DAGSTER_HOME": str(dagster_home(store)),
    }
    typer.echo(f"The UI will be at http://127.0.0.1:{port}; Ctrl-C stops it.", err=True)
    command = [
        "-m",
        "dagster",
        "dev",
        "-m",
        "rivertemp_pipeline.defs.definitions",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    os.execve(sys.executable, [sys.executable, *command], environment)
