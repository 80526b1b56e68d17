"""`rivertemp gc`."""

from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption


def gc(
    studies: Annotated[
        list[Path] | None, typer.Argument(help="Also free these studies' outdated fits and tables.")
    ] = None,
    lake: LakeOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the files.")] = False,
) -> None:
    """Free the files that neither a release nor the current state needs."""
    from rivertemp_pipeline.locations import open_lake, open_studies
    from rivertemp_pipeline.releases.garbage import collect_garbage

    freed = collect_garbage(open_lake(lake), open_studies(studies or (), lake), dry_run)
    for path in freed:
        typer.echo(path)
    verb = "Would free" if dry_run else "Freed"
    typer.echo(f"{verb} {len(freed)} file(s), {sum(freed.values()) / 1e6:.1f} MB.", err=True)
