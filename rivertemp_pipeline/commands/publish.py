"""`rivertemp publish` and `archive`."""

from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.commands.built import open_built
from rivertemp_pipeline.commands.options import LakeOption, StudyFile, Tag
from rivertemp_pipeline.errors import RivertempError

MOST_WARNINGS = 10


def publish(study: StudyFile, tag: Tag, lake: LakeOption = None) -> None:
    """Freeze the report and all its data as a release. The release must pass its audit."""
    from rivertemp_pipeline.defs.running import run_publication
    from rivertemp_pipeline.releases.release import LakeRelease, tags

    workspace = open_built(study, lake)
    taken = tag in tags(workspace.lake, workspace.study.name)
    try:
        failures = run_publication(workspace, tag)
    except KeyboardInterrupt:
        published = not taken and tag in tags(workspace.lake, workspace.study.name)
        typer.echo(
            f"Stopped. {tag + ' was published completely' if published else 'Nothing was published'}.",
            err=True,
        )
        raise typer.Exit(130) from None
    if failures:
        raise RivertempError(failures[0])
    release = LakeRelease(workspace.lake, workspace.study.name, tag)
    files = release.manifest.files.values()
    warnings = release.manifest.warnings
    for warning in warnings[:MOST_WARNINGS]:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(
        f"Published and audited {tag}: {len(files):,} files, with {len(warnings)} warning(s) "
        f"on record.\nCite it by its hash, {release.hash}. The report:",
        err=True,
    )
    typer.echo(release.location(release.manifest.report))


def archive(
    study: StudyFile,
    tag: Tag,
    file: Annotated[Path, typer.Argument(help="The ZIP to write.")],
    lake: LakeOption = None,
) -> None:
    """Write a release as one ZIP. `rivertemp audit FILE` checks it on any machine."""
    from rivertemp_pipeline.releases.release import open_release, write_archive

    write_archive(open_release(study, tag, lake), file)
    typer.echo(
        f"Wrote {file}. It holds the raw files, so check their terms of use before you share it.", err=True
    )
