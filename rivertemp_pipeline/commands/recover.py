"""`rivertemp recover`."""

from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption
from rivertemp_pipeline.errors import RivertempError


def recover(
    path: Annotated[str, typer.Argument(help="Its path in the lake, which starts with _raw/.")],
    out: Annotated[Path, typer.Argument(help="The new file to write.")],
    lake: LakeOption = None,
) -> None:
    """Copy any version of a raw file out of the lake, byte for byte."""
    from rivertemp_pipeline.locations import open_lake
    from rivertemp_pipeline.releases.garbage import require_raw

    opened = open_lake(lake)
    require_raw(opened, path, opened.raw_files())
    if out.exists():
        raise RivertempError(f"{out} exists already; give the name of a new file")
    out.write_bytes(opened.read(path))
    typer.echo(f"Wrote {out}", err=True)
