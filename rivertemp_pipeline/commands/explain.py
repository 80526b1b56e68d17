"""`rivertemp explain`."""

import json
from datetime import datetime
from typing import Annotated

import typer

from rivertemp_pipeline.commands.built import open_built
from rivertemp_pipeline.commands.options import LakeOption, StudyFile, day_option
from rivertemp_pipeline.errors import RivertempError


def explain(
    study: StudyFile,
    lake: LakeOption = None,
    station: Annotated[
        str | None, typer.Option(metavar="ID", help="The station; needed if the study has several.")
    ] = None,
    today: Annotated[datetime | None, day_option("The day of issue; by default, the newest.")] = None,
    edition: Annotated[
        int | None,
        typer.Option(metavar="N", help="Which of that day's forecasts; by default, the one in force."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable; by default, the study's first target.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every raw file.")] = False,
) -> None:
    """Explain an issued forecast. It is computed again, split into contributions and traced to raw files."""
    from rivertemp_pipeline.forecasting import explaining

    found = explaining.explain(open_built(study, lake), station, today and today.date(), edition, target)
    if as_json:
        rows = found.rows.astype(dict.fromkeys(found.rows.select_dtypes("datetime"), "str"))
        tables = {
            name: json.loads(each.to_json(orient="records"))
            for name, each in {"rows": rows, "raw": found.raw}.items()
        }
        typer.echo(json.dumps(vars(found) | tables, indent=1, ensure_ascii=False, default=str))
    else:
        typer.echo(str(found))
    if found.reproduced is False:
        raise RivertempError(found.findings[0])
