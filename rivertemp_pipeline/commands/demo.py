"""`rivertemp demo`."""

import shlex
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.build import build
from rivertemp_pipeline.commands.options import Jobs, LakeOption


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the basin.")] = Path("demo"),
    lake: LakeOption = None,
    jobs: Jobs = None,
) -> None:
    """Write a simulated basin as raw files, and build the whole graph on it."""
    from rivertemp_pipeline.demo.raw_files import write_demo

    study = write_demo(folder, date.today())
    typer.echo(f"Wrote a simulated basin to {folder}. Building it takes a few minutes.", err=True)
    build(study, lake, jobs=jobs)

    arguments = shlex.join([str(study), *(["--lake", lake] if lake else [])])
    typer.echo(
        f"\nNext:\n  rivertemp ui {arguments}\n  rivertemp export {arguments} metrics\n"
        "  rivertemp init my-rivers",
        err=True,
    )
