"""`rivertemp build`."""

import typer

from rivertemp_pipeline.commands.options import Jobs, LakeOption, Stations, StudyFile


def build(study: StudyFile, lake: LakeOption = None, station: Stations = None, jobs: Jobs = None) -> None:
    """Materialize what is missing or stale, with no server."""
    from rivertemp_pipeline.defs import building
    from rivertemp_pipeline.locations import open_study
    from rivertemp_pipeline.stages.workers import cores, show_progress

    show_progress()
    workspace = open_study(study, lake)
    worked = building.build(workspace, workspace.study.known(station or ()), jobs or cores())
    done = f"built in {workspace.lake.root}" if worked else "up to date, nothing to do"
    typer.echo(f"{workspace.study.name}: {done}", err=True)
