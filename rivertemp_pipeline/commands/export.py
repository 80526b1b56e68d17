"""`rivertemp export`."""

import sys
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption, Stations, StudyFile


def export(
    study: StudyFile,
    table: Annotated[
        str, typer.Argument(help="daily, predictions, metrics, wilcoxon, lag_correlations, ...")
    ],
    lake: LakeOption = None,
    station: Stations = None,
) -> None:
    """Print a table as CSV. If a station's part is missing or stale, say so and exit non-zero."""
    from rivertemp_pipeline.locations import open_study
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.stages.exporting import find_table

    workspace = open_study(study, lake)
    stations = workspace.study.known(station or ())
    found = find_table(workspace, table, stations)
    for number, part in enumerate(found.parts()):
        rows = part[part["station"].isin(stations)] if stations and "station" in part else part
        sys.stdout.write(to_csv(rows, header=number == 0))
    found.require_whole()
