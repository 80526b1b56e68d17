"""`rivertemp build`."""

from typing import TYPE_CHECKING

import typer

from rivertemp_pipeline.commands.options import Jobs, LakeOption, Stations, StudyFile

if TYPE_CHECKING:
    from rivertemp_pipeline.stages.stage import Workspace


def build(study: StudyFile, lake: LakeOption = None, station: Stations = None, jobs: Jobs = None) -> None:
    """Materialize what is missing or stale, with no server."""
    from rivertemp_pipeline.defs import building
    from rivertemp_pipeline.locations import open_study
    from rivertemp_pipeline.stages.workers import cores, show_progress

    show_progress()
    workspace = open_study(study, lake)
    name, stations = workspace.study.name, workspace.study.known(station or ())
    lock = workspace.lake.lock(f"build-{name}")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        typer.echo(f"Another build of {name} is running; waiting for it to end.", err=True)
        lock.acquire()
    try:
        built = building.build(workspace, stations, jobs or cores())
    finally:
        lock.release()
    if not built.worked:
        typer.echo(f"{name} is up to date: nothing to do", err=True)
    elif not built.whole:
        typer.echo(f"{name}: built; the tables that combine stations wait for the other stations", err=True)
    else:
        _print_headline(workspace)
        typer.echo(
            f"{name} is built. Its report: {workspace.lake.root / workspace.path('report', suffix='.html')}",
            err=True,
        )


def _print_headline(workspace: "Workspace") -> None:
    from rivertemp_pipeline.evaluation.metrics import METRICS, headline
    from rivertemp_pipeline.publishing.numbers import printed

    if not workspace.study.models:
        return
    rows = headline(workspace.lake.table(workspace.path("tables/metrics")))
    if not rows.empty:
        cells = rows.assign(
            **{str(name): [printed(METRICS, str(name), cell) for cell in rows[name]] for name in rows}
        )
        data = "simulated data" if workspace.study.simulated else "the test days"
        typer.echo(f"\nOne day ahead, on {data}, as means over stations:\n{cells.to_string(index=False)}\n")
