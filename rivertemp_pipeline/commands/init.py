"""`rivertemp init`."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.errors import RivertempError

PACKAGE = Path(__file__).parents[1]
# A wheel carries the shipped studies inside the package; a checkout has them beside it.
SHIPPED = PACKAGE / "studies" if (PACKAGE / "studies").is_dir() else PACKAGE.parent / "assets"

STUDY = """\
# Paths are relative to this file. The page docs/study.md of rivertemp's manual lists every key.
name: "NAME"
models: [persistence, ridge, ensemble]  # or lstm, xlstm, pinn_lstm, air2stream
stations: ../records/stations.csv  # each station's days are <station>.csv beside it

# For workbooks, or files with other names, list the stations here in place of the line above:
# stations:
#   - {station: upper, name: Mill Bridge, sources: {path: ../records/rivers.xlsx, sheet: Mill Bridge}}
#   - {station: lower, name: Weir Pool, sources: ../records/weir pool.csv}
"""
STATIONS = "station,name,group,latitude,longitude,timezone,test_start\nmy-station,,,,,,\n"
WORKSPACE = "load_from:\n  - python_module: rivertemp_pipeline.defs.definitions\n"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The workspace to start.")],
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="STUDY", help="Start from a shipped study: catu, us-rivers or yangtze."
        ),
    ] = None,
) -> None:
    """Start a workspace for your own rivers."""
    from rivertemp_pipeline.settings import unknown

    files = {
        "workspace.yaml": WORKSPACE,
        "dagster.yaml": "telemetry:\n  enabled: false\n",
        ".gitignore": "data_lake/\n",
    }
    shipped = [path.stem for path in SHIPPED.glob("*.yaml")]
    if start is None:
        name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:80].strip("-") or "rivers"
        study = {f"assets/{name}.yaml": STUDY.replace("NAME", name), "records/stations.csv": STATIONS}
        todo = (
            "List your stations in records/stations.csv, and put each one's days beside it as <station>.csv, "
            "with the columns date, water_temp_c, air_temp_c and, if you have it, discharge_m3s. "
            f"For a workbook, see assets/{name}.yaml."
        )
    elif start in shipped:
        name, todo = start, f"assets/{start}.yaml says what it needs."
        study = {f"assets/{p.name}": p.read_text(encoding="utf-8") for p in SHIPPED.glob(f"{start}[.-]*")}
    else:
        raise RivertempError(unknown("study", start, shipped))

    if taken := [str(folder / path) for path in study if (folder / path).exists()]:
        raise RivertempError(f"{taken[0]} exists already, so nothing was written; name another folder")
    for path, text in (files | study).items():
        if not (folder / path).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    typer.echo(
        f"{todo} Then:\n  cd {shlex.quote(str(folder))}\n  rivertemp build assets/{name}.yaml", err=True
    )
