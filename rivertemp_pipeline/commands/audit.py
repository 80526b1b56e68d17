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
    from rivertemp_pipeline.config.study import Study
    from rivertemp_pipeline.releases.release import Release

SHOWN = 10


def audit(
    study: Annotated[
        Path, typer.Argument(help="The study's YAML file, or a release's ZIP, which needs no TAG.")
    ],
    tag: Annotated[str | None, typer.Argument(help="The release.")] = None,
    number: Annotated[
        str | None, typer.Argument(help="A number to trace: its id, or its printed value such as 0.749.")
    ] = None,
    recompute: Annotated[bool, typer.Option("--recompute", help="Also train every model again.")] = False,
    claims: Annotated[
        Path | None,
        typer.Option(help="Check a manuscript's numbers, from a table with the columns id and value."),
    ] = None,
    import_code: Annotated[
        bool,
        typer.Option(
            "--import-code",
            help="Also run the custom code that the release names. Use it only if you trust that code.",
        ),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    lake: LakeOption = None,
    jobs: Jobs = None,
) -> None:
    """Verify a release, or trace one of its numbers to the raw files.

    Exit status: 0 passed; 1 altered or damaged; 3 intact, but today's code gives other values; 4 incomplete.
    """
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
        own = _own_study(release, study) if study.suffix.lower() != ".zip" else None
        _verify(release, recompute, claims, as_json, jobs, own, import_code)
    elif recompute or claims:
        raise RivertempError("--recompute and --claims check a whole release; leave out the NUMBER")
    else:
        _trace(release, number, as_json)


def _own_study(release: "Release", file: Path) -> "Study | None":
    """The user's own study, for the outside code that it names. Most releases need none."""
    from rivertemp_pipeline.config.study_file import load_study
    from rivertemp_pipeline.releases.frozen_study import outside_code

    try:
        return load_study(file) if outside_code(release.manifest.study) else None
    except RivertempError as error:
        typer.echo(f"The audit continues without the study's own code: {error}", err=True)
        return None


def _verify(
    release: "Release",
    recompute: bool,
    claims: Path | None,
    as_json: bool,
    jobs: int | None,
    own_study: "Study | None",
    import_code: bool,
) -> None:
    from rivertemp_pipeline.engine.workers import cores, show_progress
    from rivertemp_pipeline.releases import auditing
    from rivertemp_pipeline.releases.claims import check_claims
    from rivertemp_pipeline.releases.verdict import Finding

    show_progress()
    checked = check_claims(release, claims.read_bytes(), str(claims)) if claims else []
    verdict = auditing.audit(release, recompute, jobs or cores(), own_study, import_code)
    for claim in checked:
        if not claim.holds:
            found = "the release has no such number" if claim.found is None else f"it is {claim.found:.6g}"
            verdict.findings.append(
                Finding(f"{claim.where} claims {claim.claimed} for {claim.id}, but {found}")
            )
    if checked:
        verdict.notes.append(f"{sum(claim.holds for claim in checked)} of {len(checked)} claims are correct")
    outcome = {"passed": not verdict.findings, "status": verdict.status}
    whole = {**outcome, **asdict(verdict), "claims": list(map(asdict, checked))}
    typer.echo(json.dumps(whole, indent=1) if as_json else verdict.text.lstrip())
    raise typer.Exit(verdict.status.exit_code)


def _trace(release: "Release", number: str, as_json: bool) -> None:
    from rivertemp_pipeline.releases.tracing import explain, matching, trace

    first, *others = matching(release, number)
    if as_json:
        typer.echo(json.dumps({**trace(release, first), "also_matching": others}, indent=1))
        return
    if "/" not in number and first not in dict(release.printed_numbers()):
        typer.echo(
            f"The report does not print {number}. It is a cell of one of the release's tables.", err=True
        )
    typer.echo(explain(release, number))


def diff(study: StudyFile, old: Tag, new: Tag, lake: LakeOption = None) -> None:
    """Compare two releases. It prints each number that differs, and the cause, as CSV."""
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.releases.differences import moved
    from rivertemp_pipeline.releases.release import open_release

    before, after = open_release(study, old, lake), open_release(study, new, lake)
    changes = moved(before, after)
    sys.stdout.write(to_csv(changes))
    summary = [f"  {count:,}: {cause}" for cause, count in changes["cause"].value_counts()[:SHOWN].items()]
    typer.echo("\n".join([f"{len(changes):,} number(s) changed from {old} to {new}.", *summary]), err=True)
