"""`rivertemp export`."""

import sys
from typing import Annotated, Literal

import typer

from rivertemp_pipeline.commands.built import open_built
from rivertemp_pipeline.commands.options import LakeOption, Stations, StudyFile


def export(
    study: StudyFile,
    table: Annotated[str, typer.Argument(help="daily, predictions, metrics, wilcoxon, forecasts, ...")],
    lake: LakeOption = None,
    station: Stations = None,
    form: Annotated[
        Literal["csv", "latex"], typer.Option("--format", help="LaTeX has the report's precision.")
    ] = "csv",
) -> None:
    """Print a table as CSV or LaTeX. If a station's part is missing or stale, say so and exit non-zero."""
    import pandas as pd

    from rivertemp_pipeline.publishing.latex import to_latex
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.stages.exporting import find_table

    workspace = open_built(study, lake)
    found = find_table(workspace, table, station or ())
    parts = found.parts()
    if form == "csv":
        sys.stdout.writelines(to_csv(part, header=number == 0) for number, part in enumerate(parts))
    found.require_whole()
    if form == "latex":
        sys.stdout.write(to_latex(found.table, pd.concat(parts), workspace.study.simulated))
