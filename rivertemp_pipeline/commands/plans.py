"""`rivertemp plans`."""

import sys
from datetime import datetime
from typing import Annotated

import typer

from rivertemp_pipeline.commands.built import open_built
from rivertemp_pipeline.commands.options import LakeOption, Stations, StudyFile, day_option
from rivertemp_pipeline.errors import RivertempError


def plans(
    study: StudyFile,
    given: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=PLAN]...",
            help=(
                "A discharge in m³/s, or a file of daily discharges; by default, the study's forecast.plans."
            ),
        ),
    ] = None,
    lake: LakeOption = None,
    station: Stations = None,
    model: Annotated[str | None, typer.Option(help="Any model of the study, or pretrained.")] = None,
    today: Annotated[datetime | None, day_option("Compare the plans as on this earlier day.")] = None,
) -> None:
    """Print the coming week under each release plan, as CSV. No forecast is issued."""
    from rivertemp_pipeline.api.explaining import compare_plans
    from rivertemp_pipeline.evaluation.chances import chance
    from rivertemp_pipeline.forecasting.plans import RISK, side_by_side
    from rivertemp_pipeline.publishing.spreadsheet import to_csv

    named = {name: plan for name, _, plan in (each.partition("=") for each in given or ())}
    if not all(named.values()) or len(named) < len(given or ()):
        raise RivertempError("give each plan a name of its own and its flow, as in low=5 flush=flush.csv")
    rows = compare_plans(open_built(study, lake), named, station or (), today=today, model=model)
    sys.stdout.write(to_csv(rows))
    typer.echo(side_by_side(rows).to_string(index=False), err=True)
    for place, plan, standard, risk in rows[["station", "plan", *RISK]].dropna().drop_duplicates().to_numpy():
        typer.echo(f"{place}, {plan}: {chance(risk)} chance of breaking {standard} this week", err=True)
    notes = rows.assign(note=rows["note"].str.split("; ")).explode("note").dropna(subset="note")
    for (place, note), own in notes.groupby(["station", "note"], sort=False):
        typer.echo(f"{place}, {', '.join(own['plan'].unique())}: {note}", err=True)
