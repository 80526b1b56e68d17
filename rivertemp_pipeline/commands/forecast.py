"""`rivertemp forecast`."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rivertemp_pipeline.commands.built import open_built
from rivertemp_pipeline.commands.options import Jobs, LakeOption, Stations, StudyFile, day_option
from rivertemp_pipeline.errors import RivertempError

if TYPE_CHECKING:
    from rivertemp_pipeline.forecasting.issuing import Issue
    from rivertemp_pipeline.stages.workspace import Workspace

FOR_SCORING = ["edition", "origin", "persistence_c", "validation_skill_pct"]


def forecast(
    study: StudyFile,
    lake: LakeOption = None,
    station: Stations = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="Any model of the study, or pretrained; by default, the one that the report recommends."
        ),
    ] = None,
    today: Annotated[datetime | None, day_option("Replay that day's forecast, without keeping it.")] = None,
    outlook: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A file of forecast weather and planned discharge, in place of forecast.outlook.",
        ),
    ] = None,
    chart: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Copy the fan chart to a .png or .svg."),
    ] = None,
    standards: Annotated[
        bool,
        typer.Option("--standards", help="Print the chances of exceeding the temperature limits instead."),
    ] = False,
    form: Annotated[
        Literal["csv", "json"],
        typer.Option("--format", help="json prints the feed, which includes the standards."),
    ] = "csv",
    site: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Write the public site here, instead of the study's `site` folder.",
        ),
    ] = None,
    netcdf: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the week as CF-NetCDF.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Forecast the coming week, as CSV or JSON. It uses the newest readings and the stored fits."""
    import pandas as pd

    from rivertemp_pipeline.engine.staleness import few
    from rivertemp_pipeline.engine.workers import cores, show_progress
    from rivertemp_pipeline.forecasting.chart import SUFFIXES
    from rivertemp_pipeline.forecasting.issuing import issue_forecasts
    from rivertemp_pipeline.forecasting.publication import feed_of, site_folder, write_site
    from rivertemp_pipeline.forecasting.tables import REFUSED
    from rivertemp_pipeline.lake.disk import write_whole
    from rivertemp_pipeline.publishing.netcdf import to_netcdf
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.settings import unknown

    show_progress()
    workspace = open_built(study, lake)
    models, stations = workspace.study.models, workspace.study.known(station or ())
    if not models:
        raise RivertempError(f"{study} has no models to forecast with; name some under `models`, and build")
    if model is not None and model not in workspace.study.forecast_models:
        raise RivertempError(f"{study}: {unknown('model', model, workspace.study.forecast_models)}")
    if chart and chart.suffix.lower() not in SUFFIXES:
        raise RivertempError(f"the chart {chart} must end in .png or .svg")

    day = today.date() if today else None
    issues = issue_forecasts(workspace, stations, day, model, outlook=outlook, jobs=jobs or cores())
    served = [issue for issue in issues if issue.status != REFUSED]
    feed = feed_of(workspace, issues) if form == "json" else None
    if feed:
        sys.stdout.write(feed.to_json())
    elif served and standards:
        sys.stdout.write(to_csv(pd.concat(issue.chances for issue in served).drop(columns="edition")))
    elif served:
        rows = pd.concat(issue.rows for issue in served)
        sys.stdout.write(to_csv(rows[rows["status"] != REFUSED].drop(columns=FOR_SCORING)))
    tell(issues)
    if workspace.study.standards:
        warn_of_risks(issues, workspace.study.operations.alert_probability)
    draw(workspace, issues, chart)
    if folder := site or site_folder(workspace, issues, model):
        typer.echo(f"The public site: {write_site(workspace, issues, folder, feed)}", err=True)
    if netcdf:
        write_whole(netcdf, to_netcdf(feed or feed_of(workspace, issues)), sync=False)
    if refused := [issue.station for issue in issues if issue.status == REFUSED]:
        raise RivertempError(f"there is no forecast for {few(refused)}; the reasons are given above")


def tell(issues: Sequence["Issue"]) -> None:
    """Each message once, with the stations that it is about."""
    from rivertemp_pipeline.engine.staleness import few
    from rivertemp_pipeline.forecasting.issuing import SOURCES  # which the notes tell already

    about = defaultdict(list)
    for issue in issues:
        failed = (check for check in issue.checks if not check.passed and check.name != SOURCES)
        for message in (*issue.notes, *(f"warning: {check.message}" for check in failed)):
            about[message].append(issue.station)
    for message, stations in about.items():
        typer.echo(f"{few(stations)}: {message}", err=True)


def warn_of_risks(issues: Sequence["Issue"], probability: float) -> None:
    from rivertemp_pipeline.evaluation.chances import at_risk, warning
    from rivertemp_pipeline.forecasting.tables import OUTDATED

    for issue in issues:
        long_gone = issue.chances["target"].isin(issue.rows["target"][issue.rows["status"] == OUTDATED])
        for row in at_risk(issue.chances[~long_gone], probability).to_dict("records"):
            typer.echo(f"{issue.station}: {warning(row)}", err=True)


def draw(workspace: "Workspace", issues: Sequence["Issue"], copy: Path | None) -> None:
    from rivertemp_pipeline.forecasting.chart import fan_chart

    if paths := fan_chart(workspace, issues):
        if copy:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(workspace.lake.read(paths[copy.suffix.lower()]))
        typer.echo(f"The fan chart: {copy or workspace.lake.root / paths['.png']}", err=True)
