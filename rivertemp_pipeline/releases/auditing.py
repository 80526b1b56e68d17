"""The audit: every hash, every number that the report prints, and every file made again."""

from collections.abc import Iterator, Mapping

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.staleness import few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import RAW, Lake
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.frozen_study import outside_code
from rivertemp_pipeline.releases.lineage import ReleaseLineage
from rivertemp_pipeline.releases.manifest import is_given
from rivertemp_pipeline.releases.rederiving import Rederivation
from rivertemp_pipeline.releases.release import LakeRelease, Release, tags
from rivertemp_pipeline.releases.report_checks import misprints
from rivertemp_pipeline.releases.verdict import Finding, Status, Verdict

MOST_PROBLEMS = 10


def audit(
    release: Release,
    recompute: bool = False,
    workers: int = 1,
    own_study: Study | None = None,
    import_code: bool = False,
) -> Verdict:
    """Verify a release. `recompute` adds one step to the others: the models are trained again.

    Of the code outside rivertemp that the release names, it runs only what `own_study` names too, or with
    `import_code` all.
    """
    manifest, damaged = release.manifest, release.damaged(release.manifest.files)
    verdict = Verdict(manifest.name, manifest.tag, release.hash, len(manifest.files))
    verdict.printed = len(release.printed_numbers())
    trusted = manifest.study if import_code else own_study and own_study.resolved()
    rederivation = Rederivation(release, verdict, recompute, outside_code(trusted) if trusted else ())
    try:
        verdict.findings += _damage(release, damaged)
        verdict.findings += misprints(release, damaged)
        verdict.findings += () if damaged else _mislisted(release)
    except (ValueError, KeyError, TypeError) as error:
        verdict.findings.append(Finding(f"a table does not match the manifest: {error}"))
    if added := release.additions():
        problem = f"the archive also holds {few(added)}: that is not part of the release, and is not checked"
        verdict.findings.append(Finding(problem, status=Status.INCOMPLETE))
    if damaged:
        rederivation.count()
    else:
        rederivation.run(workers)
    return verdict


def check_hashes(lake: Lake, study: str) -> tuple[bool, str]:
    """Whether the files of each of a study's releases match their hashes, and why not."""
    known, problems, read = tags(lake, study), [], set[str]()
    for tag in known:
        try:
            release = LakeRelease(lake, study, tag)
        except RivertempError as error:
            problems.append(f"{tag} FAILED: {error}")
            continue
        unread = [path for path in release.manifest.files if release.location(path) not in read]
        damaged = release.damaged(unread)
        problems += [f"{tag} FAILED: {problem}" for problem in damaged.values()]
        read.update(release.location(path) for path in unread if path not in damaged)
    whole = f"every file of {', '.join(known)} matches its hash" if known else "nothing is published yet"
    return not problems, "; ".join(problems[:MOST_PROBLEMS]) or whole


def audit_releases(
    lake: Lake, study: str, own_study: Study | None = None, workers: int = 1
) -> tuple[bool, str]:
    """Whether every release matches its hashes and the newest passes its audit, and why."""
    whole, text = check_hashes(lake, study)
    if not (whole and tags(lake, study)):
        return whole, text
    newest = max(
        (LakeRelease(lake, study, tag) for tag in tags(lake, study)), key=lambda r: r.manifest.created
    )
    verdict = audit(newest, workers=workers, own_study=own_study)
    problems = [finding.problem for finding in verdict.findings[:MOST_PROBLEMS]]
    return verdict.status == Status.PASSED, " ".join(
        [f"The audit of {newest.tag} {verdict.summary}", *problems]
    )


def _damage(release: Release, damaged: Mapping[str, str]) -> list[Finding]:
    touched: dict[str, list[str]] = {path: [] for path in damaged}
    lineage = ReleaseLineage(release)
    for path, table in release.manifest.tables.items() if damaged else ():
        if path in damaged:  # only the report still says which numbers it held
            held = [n for n in dict(release.printed_numbers()) if numbers.table_of(n) == table.name]
            resting = dict.fromkeys(damaged.keys() & lineage.beneath([path]).keys(), held)
        else:
            resting = lineage.resting_on(path, release.frame(path), damaged)
        for file, ids in resting.items():
            touched[file] += ids
    return [Finding(problem, touched[path]) for path, problem in damaged.items()]


def _mislisted(release: Release) -> Iterator[Finding]:
    """The report cites the raw files by the hashes in their listings, which cannot be made again."""
    files = release.manifest.files
    for listing in (path for path in files if is_given(path) and not path.startswith(f"{RAW}/")):
        for path, digest in release.frame(listing)[["path", "sha256"]].itertuples(index=False):
            if path in files and files[path].sha256 != digest:
                yield Finding(f"{path} is not the file that {listing} lists")
