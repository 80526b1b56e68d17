"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

StudyFile = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The study's YAML file.", show_default=False)
]
Tag = Annotated[str, typer.Argument(help="The name of a release, such as v1.", show_default=False)]
LakeOption = Annotated[
    str | None,
    typer.Option(
        "--lake",
        metavar="DIR",
        help="The folder of the data lake; by default RIVERTEMP_LAKE, or else ./data_lake.",
    ),
]
Stations = Annotated[
    list[str] | None, typer.Option("--station", metavar="ID", help="Only this station; may be repeated.")
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", metavar="N", min=1, max=1024, help="Worker processes; by default, one for each CPU core."
    ),
]


def day_option(text: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=text)
