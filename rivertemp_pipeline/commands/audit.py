"""`rivertemp audit` and `diff`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rivertemp_pipeline.commands.options import Jobs, LakeOption, StudyFile, Tag
from rivertemp_pipeline.errors import RivertempError

if TYPE_CHECKING:
    from rivertemp_pipeline.releases.release import Release

SHOWN = 10


def audit(
    study: Annotated[
        Path, typer.Argument(help="The study's YAML file, or a release's ZIP, which needs no TAG.")
    ],
    tag: Annotated[str | None, typer.Argument(help="The release.")] = None,
    number: Annotated[str | None, typer.Argument(help="An id, or a printed value such as 0.749.")] = None,
    recompute: Annotated[
        bool, typer.Option("--recompute", help="Rebuild from the raw files, training included.")
    ] = False,
    claims: Annotated[
        Path | None, typer.Option(help="A table of a manuscript's numbers: id and value.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    lake: LakeOption = None,
    jobs: Jobs = None,
) -> None:
    """Verify a release, or trace one of its numbers to the raw files."""
    from rivertemp_pipeline.releases.release import ArchivedRelease, open_release

    release: Release
    if study.suffix.lower() == ".zip":
        release = ArchivedRelease(study)
        if tag != release.manifest.tag:
            if number is not None:
                raise RivertempError(f"{study} holds the release {release.manifest.tag}, not {tag}")
            number = tag
    elif tag is None:
        raise RivertempError("name the release: rivertemp audit STUDY TAG")
    else:
        release = open_release(study, tag, lake)
    if number is None:
        _verify(release, recompute, claims, as_json, jobs)
    elif recompute or claims:
        raise RivertempError("--recompute and --claims check a whole release; leave out the NUMBER")
    else:
        _trace(release, number, as_json)


def _verify(
    release: "Release", recompute: bool, claims: Path | None, as_json: bool, jobs: int | None
) -> None:
    from rivertemp_pipeline.engine.workers import cores, show_progress
    from rivertemp_pipeline.releases import auditing
    from rivertemp_pipeline.releases.claims import check_claims

    show_progress()
    checked = check_claims(release, claims.read_bytes(), str(claims)) if claims else []
    result = auditing.audit(release, recompute, jobs or cores())
    for claim in checked:
        if not claim.holds:
            found = "the release has no such number" if claim.found is None else f"it is {claim.found:.6g}"
            result.findings.append(
                auditing.Finding(f"{claim.where} claims {claim.claimed} for {claim.id}, but {found}")
            )
    if as_json:
        typer.echo(
            json.dumps(
                {
                    "passed": not result.findings,
                    "hash": release.hash,
                    **asdict(result),
                    "claims": list(map(asdict, checked)),
                },
                indent=1,
            )
        )
    else:
        for finding in result.findings[: 5 * SHOWN]:
            typer.echo(finding.problem)
            if finding.numbers:
                typer.echo(f"  It touches {len(finding.numbers):,} number(s); --json lists them all:")
                typer.echo("\n".join(f"    {number}" for number in finding.numbers[:SHOWN]))
        if more := result.findings[5 * SHOWN :]:
            typer.echo(f"There are {len(more):,} more findings; --json lists them all.")
        for note in result.notes:
            typer.echo(f"Note: {note}")
        if checked:
            typer.echo(f"{sum(claim.holds for claim in checked)} of {len(checked)} claims hold")
        typer.echo(f"The release's hash is {release.hash}")
        typer.echo(f"The audit of {release.manifest.name} {release.manifest.tag} {result.summary}")
    if result.findings:
        raise typer.Exit(1)


def _trace(release: "Release", number: str, as_json: bool) -> None:
    from rivertemp_pipeline.releases.chains import describe
    from rivertemp_pipeline.releases.tracing import look_up, trace

    first, *others = [number] if "/" in number else look_up(release, number)
    chain = trace(release, first)
    if as_json:
        typer.echo(json.dumps({**chain, "also_matching": others}, indent=1))
        return
    if "/" not in number and first not in dict(release.printed_numbers()):
        typer.echo(f"The report does not print {number}. This is a cell of a table beneath it.", err=True)
    typer.echo("\n".join(describe(chain)))
    if others:
        typer.echo(f"\n{len(others):,} other number(s) print as {number}; give an id to trace one:")
        typer.echo("\n".join(f"  {other}" for other in others[:SHOWN]))


def diff(study: StudyFile, old: Tag, new: Tag, lake: LakeOption = None) -> None:
    """List the numbers that moved between two releases as CSV, with what moved them."""
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.releases.differences import moved
    from rivertemp_pipeline.releases.release import open_release

    before, after = open_release(study, old, lake), open_release(study, new, lake)
    changes = moved(before, after)
    sys.stdout.write(to_csv(changes))
    summary = [f"  {count:,}: {cause}" for cause, count in changes["cause"].value_counts()[:SHOWN].items()]
    typer.echo("\n".join([f"{len(changes):,} number(s) moved from {old} to {new}.", *summary]), err=True)
