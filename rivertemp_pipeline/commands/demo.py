"""`rivertemp demo`."""

import itertools
import shlex
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rivertemp_pipeline.commands.build import build
from rivertemp_pipeline.commands.forecast import draw, tell
from rivertemp_pipeline.commands.options import Jobs, LakeOption
from rivertemp_pipeline.commands.publish import publish

if TYPE_CHECKING:
    from rivertemp_pipeline.forecasting.issuing import Issue
    from rivertemp_pipeline.stages.workspace import Workspace

GLANCE = ["station", "model", "date", "predicted_c", "q10", "q90", "exceedance_probability"]


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the basin.")] = Path("demo"),
    lake: LakeOption = None,
    jobs: Jobs = None,
) -> None:
    """Try rivertemp on a simulated basin: build, publish and forecast."""
    from rivertemp_pipeline.demo.raw_files import write_demo
    from rivertemp_pipeline.forecasting.publication import write_site
    from rivertemp_pipeline.locations import open_study
    from rivertemp_pipeline.releases.release import LakeRelease, tags

    study = write_demo(folder, date.today())
    typer.echo(f"Wrote a simulated basin to {folder}. Building it takes about two minutes.", err=True)
    build(study, lake, jobs=jobs)

    workspace = open_study(study, lake)
    taken = tags(workspace.lake, "demo")
    tag = next(tag for number in itertools.count(1) if (tag := f"v{number}") not in taken)
    publish(study, tag, lake)
    overview = write_site(workspace, preview(workspace, folder / "forecast.png"), folder / "site")

    printed = LakeRelease(workspace.lake, "demo", tag).printed_numbers()
    score = next(text for number, text in printed if number.endswith("/rmse_c"))
    where = [str(study), *(["--lake", lake] if lake else [])]
    steps = {
        f"trace the report's {score} to the raw files": ["audit", *where, tag, score],
        "see the asset graph": ["ui", *where],
        "start on your own rivers": ["init", "my-rivers"],
    }
    lines = [f"  rivertemp {shlex.join(command)}  # {purpose}" for purpose, command in steps.items()]
    typer.echo("\n".join(["\nNext:", *lines]), err=True)
    typer.echo(f"\nOpen the public site in a browser: {overview.resolve().as_uri()}", err=True)


def preview(workspace: "Workspace", chart: Path) -> list["Issue"]:
    """Issue today's forecast, and show its first and last day as a small table."""
    import pandas as pd

    from rivertemp_pipeline.forecasting.issuing import issue_forecasts

    issues = issue_forecasts(workspace)
    rows = pd.concat(issue.rows.iloc[[0, -1]].drop_duplicates() for issue in issues)[GLANCE]
    typer.echo(
        "\nThe coming week's first and last day, from simulated data, with the 80 % interval and the "
        f"chance of exceeding {workspace.study.threshold_c:g} °C:\n"
        f"{rows.to_string(index=False, float_format='%.2f')}\n"
    )
    tell(issues)
    draw(workspace, issues, chart)
    return issues
