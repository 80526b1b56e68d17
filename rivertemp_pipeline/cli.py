"""The `rivertemp` command."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from rivertemp_pipeline.commands import (
    audit,
    build,
    demo,
    explain,
    export,
    forecast,
    init,
    logger,
    plans,
    publish,
    read,
    recover,
    status,
    ui,
)
from rivertemp_pipeline.commands.gc import gc as free_space
from rivertemp_pipeline.errors import RivertempError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"rivertemp {version('rivertemp')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From a river's raw records to water-temperature forecasts and published tables."""


for command in (
    demo.demo,
    init.init,
    build.build,
    build.refit,
    status.status,
    ui.ui,
    read.read,
    export.export,
    forecast.forecast,
    plans.plans,
    explain.explain,
    publish.publish,
    audit.audit,
    audit.diff,
    publish.archive,
    free_space,
    recover.recover,
):
    # So that a negative NUMBER is not taken for an option.
    app.command(context_settings={"ignore_unknown_options": command is audit.audit})(command)
app.add_typer(logger.app, name="logger")


def main() -> None:
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # UTF-8 under any locale
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # The collector would walk the libraries' objects again and again as they load, and once more at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (RivertempError, OSError) as error:
        sys.exit(f"error: {error}")
