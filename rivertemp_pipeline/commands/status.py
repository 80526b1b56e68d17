"""`rivertemp status`."""

from collections import Counter
from typing import Annotated

import typer

from rivertemp_pipeline.commands.built import is_new
from rivertemp_pipeline.commands.options import LakeOption, Stations, StudyFile


def status(
    study: StudyFile,
    lake: LakeOption = None,
    station: Stations = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with status 1 if anything is not fresh.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Hash every file, to find damaged files.")] = False,
) -> None:
    """Show what is fresh, stale or failed at each station, and why. With --station, show each stage."""
    from rivertemp_pipeline.locations import open_study
    from rivertemp_pipeline.stages import status
    from rivertemp_pipeline.stages.histories import unused_histories

    workspace = open_study(study, lake)
    if is_new(workspace):
        typer.echo(f"{workspace.study.name} has not been built in the lake {workspace.lake.root}", err=True)
    damage = status.verify(workspace) if verify else []
    for fault in damage:
        typer.echo(fault, err=True)
    states = status.stage_states(workspace, workspace.study.known(station or ()))
    stations = status.worst(states)
    rows = [("station", "state", "stage", "why")]
    rows += [
        (s.station, s.state, s.stage if station or s.why else "", " ".join(s.why.split()))
        for s in (states if station else stations)
    ]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, [*widths, 0])).rstrip())
    for state in (state for state in states if station and state.traceback):
        typer.echo(f"{state.station}, {state.stage}:\n{state.traceback}", err=True)
    for message in unused_histories(workspace):
        if not any(message.partition(": ")[2] in row[3] for row in rows):
            typer.echo(f"Note: {message}", err=True)
    counts = Counter(s.state for s in stations if s.station != status.COMBINED)
    typer.echo(
        "Stations: " + ", ".join(f"{count} {state}" for state, count in sorted(counts.items())), err=True
    )
    if check and (damage or any(s.state != "fresh" for s in stations)):
        raise typer.Exit(1)
