"""`rivertemp export`."""

import sys
from typing import Annotated, Literal

import typer

from rivertemp_pipeline.commands.built import open_built
from rivertemp_pipeline.commands.options import LakeOption, Stations, StudyFile
from rivertemp_pipeline.errors import RivertempError


def export(
    study: StudyFile,
    table: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help=(
                "A stored table (daily, metrics, forecasts, ...), or the name printed under a table or "
                "figure of the report (test-scores, overview, ...)."
            ),
        ),
    ],
    lake: LakeOption = None,
    station: Stations = None,
    form: Annotated[
        Literal["csv", "latex", "svg", "png"],
        typer.Option("--format", help="LaTeX is laid out as in the report. A PNG has 300 dpi."),
    ] = "csv",
) -> None:
    """Print a table or a figure. If a station's part is missing or stale, say so and exit non-zero."""
    from rivertemp_pipeline.publishing.latex import to_latex
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.stages.exporting import find_table
    from rivertemp_pipeline.stages.report_parts import ReportParts

    workspace, stations = open_built(study, lake), station or ()
    if form in ("svg", "png"):
        if form == "png" and sys.stdout.isatty():
            raise RivertempError(f"a PNG cannot be shown in a terminal; add > {table}.png")
        sys.stdout.buffer.write(ReportParts(workspace, stations).image(table, f".{form}"))
    elif form == "latex":
        grids = ReportParts(workspace, stations).grids(table)
        sys.stdout.write("\n".join(to_latex(grid, workspace.study.simulated) for grid in grids))
    elif "-" in table:
        sys.stdout.writelines(grid.to_csv() for grid in ReportParts(workspace, stations).grids(table))
    else:
        found = find_table(workspace, table, stations)
        sys.stdout.writelines(to_csv(part, header=number == 0) for number, part in enumerate(found.parts()))
        found.require_whole()
