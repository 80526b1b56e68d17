"""`rivertemp build` and `rivertemp refit`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from rivertemp_pipeline.commands.built import is_new, open_built
from rivertemp_pipeline.commands.options import Jobs, LakeOption, Stations, StudyFile
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS, explain

if TYPE_CHECKING:
    from rivertemp_pipeline.stages.workspace import Workspace


def build(study: StudyFile, lake: LakeOption = None, station: Stations = None, jobs: Jobs = None) -> None:
    """Clean the records, fit the models and write the report. Only what is missing or stale is made."""
    from rivertemp_pipeline.defs import running
    from rivertemp_pipeline.engine.workers import cores
    from rivertemp_pipeline.locations import open_study

    workspace = open_study(study, lake)
    name, stations = workspace.study.name, workspace.study.known(station or ())
    if is_new(workspace):
        typer.echo(f"This is the first build of {name} in the lake {workspace.lake.root}", err=True)
    with _attended(name):
        built = running.build(workspace, stations, jobs or cores())
    report = f"Its report: {workspace.lake.root / workspace.path('report', suffix='.html')}"
    if not built.worked:
        typer.echo(f"{name} is up to date: nothing to do. {report if built.whole else ''}".rstrip(), err=True)
    elif not built.whole:
        typer.echo(f"{name}: built; the tables that combine stations wait for the other stations", err=True)
    else:
        _print_headline(workspace)
        typer.echo(f"{name} is built. {report}", err=True)


def refit(
    study: StudyFile,
    lake: LakeOption = None,
    origin: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="Train on the days before this date; by default, today.",
        ),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Fit the models to the newest days, for the daily forecast. The evaluation stays as it is."""
    from rivertemp_pipeline.defs import running
    from rivertemp_pipeline.engine.workers import cores

    workspace = open_built(study, lake)
    with _attended(workspace.study.name):
        running.refit(workspace, origin.date() if origin else None, jobs or cores())
    typer.echo(f"{workspace.study.name} is refitted, and its forecasts will use the new fits", err=True)


@contextmanager
def _attended(study: str) -> Iterator[None]:
    """Show progress, take SIGTERM for Ctrl-C, and tell the webhook of a failure."""
    from rivertemp_pipeline.engine.workers import show_progress

    show_progress()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. The next build continues from the finished files.", err=True)
        raise typer.Exit(130) from None
    except (RivertempError, *STORAGE_FAULTS) as error:
        from rivertemp_pipeline.forecasting.webhook import alert

        alert("failure", explain(error), study=study)
        # The stations' reasons, which follow the first line, were printed as they came.
        raise RivertempError(explain(error).partition("\n")[0]) from None


def _print_headline(workspace: "Workspace") -> None:
    from rivertemp_pipeline.evaluation.metrics import METRICS, headline
    from rivertemp_pipeline.publishing.numbers import printed
    from rivertemp_pipeline.publishing.report.views import seen_warning

    if not workspace.study.models:
        return
    for target in workspace.study.targets:
        metrics = workspace.lake.table(workspace.for_target(target).path("tables/metrics"))
        if (rows := headline(metrics)).empty:
            continue
        cells = rows.assign(
            **{str(name): [printed(METRICS, str(name), cell) for cell in rows[name]] for name in rows}
        )
        data = "simulated data" if workspace.study.simulated else "the test days"
        data += f", for {target}" * (len(workspace.study.targets) > 1)
        typer.echo(f"\nOne day ahead, on {data}, as means over stations:\n{cells.to_string(index=False)}\n")
        if warning := seen_warning(metrics.loc[rows.index]):
            typer.echo(f"{warning.strip()}\n")
