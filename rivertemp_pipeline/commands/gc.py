"""`rivertemp gc`."""

from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.options import LakeOption


def gc(
    studies: Annotated[
        list[Path] | None, typer.Argument(help="Also delete these studies' outdated fits and tables.")
    ] = None,
    lake: LakeOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the files.")] = False,
    why: Annotated[
        bool, typer.Option("--why", help="Give each file's reason, and list your unused files that are kept.")
    ] = False,
    delete: Annotated[
        list[str] | None,
        typer.Option(metavar="_raw/...", help="Also delete this file of yours, even if it is the only copy."),
    ] = None,
) -> None:
    """Delete unused files from the lake. The only copy of a file that you supplied is always kept."""
    from rivertemp_pipeline.locations import open_lake, open_studies
    from rivertemp_pipeline.releases.garbage import collect_garbage

    garbage = collect_garbage(open_lake(lake), open_studies(studies or (), lake), dry_run, delete or ())
    for path, file in garbage.freed.items():
        typer.echo(f"{path}\tfree\t{file.size}\t{file.why}" if why else path)
    for path, file in garbage.kept.items() if why else ():
        typer.echo(f"{path}\tkeep\t{file.size}\t{file.why}")
    freed_mb, kept_mb = (sum(f.size for f in files.values()) / 1e6 for files in (garbage.freed, garbage.kept))
    verb = "Would free" if dry_run else "Freed"
    typer.echo(f"{verb} {len(garbage.freed)} file(s), {freed_mb:.1f} MB.", err=True)
    if garbage.kept:
        typer.echo(
            f"Kept {len(garbage.kept)} file(s) of yours that nothing uses, {kept_mb:.1f} MB, since the lake "
            "may have the only copy. --why lists them, and --delete deletes one.",
            err=True,
        )
