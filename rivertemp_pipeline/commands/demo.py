"""`rivertemp demo`."""

import itertools
import shlex
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.build import build
from rivertemp_pipeline.commands.forecast import preview
from rivertemp_pipeline.commands.options import Jobs, LakeOption
from rivertemp_pipeline.commands.publish import publish


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the basin.")] = Path("demo"),
    lake: LakeOption = None,
    jobs: Jobs = None,
) -> None:
    """Write a simulated basin as raw files, build the whole graph on it, publish and forecast."""
    from rivertemp_pipeline.demo.raw_files import write_demo
    from rivertemp_pipeline.locations import open_study
    from rivertemp_pipeline.releases.release import LakeRelease, tags

    study = write_demo(folder, date.today())
    typer.echo(f"Wrote a simulated basin to {folder}. Building it takes two or three minutes.", err=True)
    build(study, lake, jobs=jobs)

    store = open_study(study, lake).lake
    taken = tags(store, "demo")
    tag = next(tag for number in itertools.count(1) if (tag := f"v{number}") not in taken)
    publish(study, tag, lake)
    preview(study, lake, folder / "forecast.png")

    printed = LakeRelease(store, "demo", tag).printed_numbers()
    score = next(text for number, text in printed if number.endswith("/rmse_c"))
    where = [str(study), *(["--lake", lake] if lake else [])]
    steps = {
        f"trace the report's {score} to the raw files": ["audit", *where, tag, score],
        "see the asset graph": ["ui", *where],
        "start on your own rivers": ["init", "my-rivers"],
    }
    lines = [f"  rivertemp {shlex.join(command)}  # {purpose}" for purpose, command in steps.items()]
    typer.echo("\n".join(["\nNext:", *lines]), err=True)
