"""The audit: every hash, every published number derived again, and every word that the report prints."""

import html
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.engine.staleness import few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.lineage import Lineage
from rivertemp_pipeline.releases.manifest import Manifest, environment
from rivertemp_pipeline.releases.release import LakeRelease, Release, tags
from rivertemp_pipeline.releases.replaying import follows_raw_files, is_scoring, replay, report_again
from rivertemp_pipeline.schemas import Table

# Another processor or library rounds differently. That is all that scoring feels of it, but training
# takes another path, after which p-values and ranks may move freely: only the scores can be held to a limit.
ROUNDING = 1e-5
RETRAINED_C = 0.05
COMPUTE_NOTHING = ("rivertemp", "dagster", "matplotlib")  # our own code is compared stage by stage


@dataclass(frozen=True)
class Finding:
    problem: str
    numbers: Sequence[str] = ()  # the ids of the numbers that it touches


@dataclass
class Audit:
    files: int = 0
    derived: int = 0  # numbers derived again
    printed: int = 0  # numbers in the report
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if self.findings:
            return f"FAILED, with {len(self.findings)} finding(s)"
        return (
            f"passed: {self.files:,} files match their hashes, {self.derived:,} numbers were derived again, "
            f"and the {self.printed:,} in the report match them"
        )


def audit(release: Release, recompute: bool = False, workers: int = 1) -> Audit:
    """With `recompute`, the numbers are derived from the raw files, training included."""
    manifest, printed = release.manifest, release.printed_numbers()
    damaged = release.damaged(manifest.files)
    result = Audit(files=len(manifest.files), printed=len(printed))
    result.findings += _damage(release, damaged, printed)
    result.findings += _misprints(release, damaged, printed)
    try:
        if damaged.keys() <= {manifest.report}:
            _reread(release, result)
        if not damaged:
            with replay(release, follows_raw_files if recompute else is_scoring, workers) as lake:
                _compare(release, lake, recompute, result)
    except RivertempError as error:
        made_by = manifest.environment["rivertemp"]
        result.findings.append(
            Finding(f"the numbers of rivertemp {made_by} cannot be derived again: {error}")
        )
    return result


def audit_releases(lake: Lake, study: str) -> tuple[bool, str]:
    """Whether the newest release passes its audit and the earlier ones match their hashes, and why."""
    found, problems = [], []
    for tag in tags(lake, study):
        try:
            found.append(LakeRelease(lake, study, tag))
        except RivertempError as error:
            problems.append(f"{tag} FAILED: {error}")
    if not found:
        return not problems, "; ".join(problems) or "nothing is published yet"
    *earlier, newest = sorted(found, key=lambda release: release.manifest.created)
    result, read = audit(newest), set(map(newest.location, newest.manifest.files))
    for release in earlier:
        unread = [path for path in release.manifest.files if release.location(path) not in read]
        problems += [f"{release.tag} FAILED: {problem}" for problem in release.damaged(unread).values()]
        read.update(map(release.location, unread))
    problems[:0] = [finding.problem for finding in result.findings]
    return not problems, "; ".join(
        [f"{newest.tag} is published, and its audit {result.summary}", *problems[:10], *result.notes]
    )


def _damage(
    release: Release, damaged: Mapping[str, str], printed: Sequence[tuple[str, str]]
) -> list[Finding]:
    touched: dict[str, list[str]] = {path: [] for path in damaged}
    lineage = Lineage(release.manifest)
    for path, table in release.manifest.tables.items() if damaged else ():
        if path in damaged:  # only the report still says which numbers it held
            held = [number for number in dict(printed) if numbers.table_of(number) == table.name]
            resting = dict.fromkeys(damaged.keys() & release.manifest.beneath([path]).keys(), held)
        else:
            resting = lineage.resting_on(path, release.frame(path), damaged)
        for file, ids in resting.items():
            touched[file] += ids
    return [Finding(problem, touched[path]) for path, problem in damaged.items()]


def _misprints(
    release: Release, damaged: Collection[str], printed: Sequence[tuple[str, str]]
) -> list[Finding]:
    shown: dict[str, set[tuple[str, str]]] = {}
    for number, text in printed:
        shown.setdefault(numbers.table_of(number), set()).add((number, text))
    paths = {table.name: path for path, table in release.manifest.tables.items()}
    found = []
    for name, cells in shown.items():
        if paths.get(name) not in damaged:
            values = release.values(paths[name], [number for number, _ in cells]) if name in paths else {}
            found += [
                Finding(
                    f"the report prints {text} for {number}, which is {values.get(number, 'in no table')}",
                    [number],
                )
                for number, text in sorted(cells)
                if not numbers.agrees(text, values.get(number, np.nan))
            ]
    return found


def _reread(release: Release, result: Audit) -> None:
    """A sentence can be changed as well as a number, and its hash with it."""
    page, again = release.page(), report_again(release)
    if again is None:
        result.notes.append("the report's code has changed since, so its words are checked by hash alone")
    elif page and page != again:
        ours, theirs = (Counter(text.splitlines()) for text in (again, page))
        found, due = (_words(next(iter(lines), "")) for lines in (theirs - ours, ours - theirs))
        ids = Counter(numbers.report_numbers(again)) - Counter(numbers.report_numbers(page))
        problem = f"the report is not what its tables give: it has '{found}' in place of '{due}'"
        result.findings.append(Finding(problem, list(dict(ids.keys()))))


def _words(line: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", line)).split())[:400] or line[:80]


def _compare(release: Release, lake: Lake, retrained: bool, result: Audit) -> None:
    manifest = release.manifest
    remade = {path: now for path in manifest.files if (now := lake.record(path))}
    if moved := [*_moved_environment(manifest), *_moved_devices(manifest, remade)]:
        limit = f"the °C scores of `metrics` to {RETRAINED_C}" if retrained else f"numbers to {ROUNDING:g}"
        result.notes.append(f"the environment differs ({'; '.join(moved)}), so the audit holds {limit}")
    if recoded := {path: now.stage for path, now in remade.items() if now.code != manifest.files[path].code}:
        stages = few(sorted(set(recoded.values())))
        result.notes.append(f"the code has changed since the release for: {stages}")
    unlike = [path for path, now in remade.items() if now.sha256 != manifest.files[path].sha256]
    if not (moved or recoded) and (files := [path for path in unlike if path not in manifest.tables]):
        result.findings.append(Finding(f"these files come out differently: {few(files)}"))

    for path, table in manifest.tables.items():
        rows = release.frame(path)
        if path in remade and path not in unlike:
            result.derived += int(rows[numbers.number_columns(table, rows)].count().sum())
            continue
        then = numbers.numbers(table, rows)
        if moved and retrained:
            then = then[then.index.str.startswith("metrics/") & then.index.str.endswith("_c")]
        result.derived += len(then)
        if path not in remade:
            result.findings.append(Finding(f"this rivertemp no longer makes {path}", list(then.index)))
        else:
            again = lake.table(path)
            tolerance = 0 if not moved else RETRAINED_C if retrained else ROUNDING * then.abs().clip(lower=1)
            wrong = list(_unequal_numbers(table, then, again, tolerance))
            # Later code may add rows or reword a verdict, and training elsewhere may overturn one.
            if not (moved and retrained) and recoded.keys().isdisjoint(manifest.beneath([path])):
                wrong += _unequal_cells(table, rows, again)
            if wrong:
                problem = (
                    f"{path} comes out differently: {wrong[0][0]} was {wrong[0][1]} and is now {wrong[0][2]}"
                )
                result.findings.append(Finding(problem, list(dict.fromkeys(cell[0] for cell in wrong))))


Cell = tuple[str, object, object]  # its id, as published and as derived again


def _unequal_numbers(
    table: Table, then: pd.Series, rows: pd.DataFrame, tolerance: float | pd.Series
) -> Iterator[Cell]:
    now = numbers.numbers(table, rows.reindex(columns=list(table.columns)))
    now = now[~now.index.duplicated(keep=False)].reindex(then.index)  # a later key may split a row
    for number in then.index[~((now - then).abs() <= tolerance)]:
        yield number, then[number], now[number]


def _unequal_cells(table: Table, then: pd.DataFrame, now: pd.DataFrame) -> Iterator[Cell]:
    """What comparing the published numbers cannot show: a changed word, or a cell or row left out."""
    published, measured = _cells(table, then), numbers.number_columns(table, now)
    for (row, column), value in _cells(table, now).items():
        was = published.pop((row, column), None)
        if was is None or (column not in measured and was != value):
            yield f"{row}/{column}", "left out" if was is None else was, value
    yield from ((f"{row}/{column}", was, "empty") for (row, column), was in published.items())


def _cells(table: Table, rows: pd.DataFrame) -> dict[Any, Any]:
    return dict(rows.set_axis(numbers.row_ids(table, rows)).astype(object).stack().dropna().to_dict())


def _moved_environment(manifest: Manifest) -> Iterator[str]:
    now = {name: version for name, version in environment().items() if name not in COMPUTE_NOTHING}
    for name in now:
        if manifest.environment.get(name, now[name]) != now[name]:
            yield f"{name} {manifest.environment[name]} is now {now[name]}"
    # An upgrade does not make a file stale, so some may predate the libraries of the release itself.
    made = (record.libraries for record in manifest.files.values() if follows_raw_files(record.stage))
    for name, old in sorted({pair for libraries in made for pair in libraries.items()}):
        if name in now and old != manifest.environment.get(name):
            yield f"some files were made with {name} {old}"


def _moved_devices(manifest: Manifest, remade: Mapping[str, Record]) -> list[str]:
    pairs = {
        tuple(record.facts.get("device", "the CPU") for record in (manifest.files[path], now))
        for path, now in remade.items()
    }
    return [f"fits made on {then} are now made on {now}" for then, now in sorted(pairs) if then != now]
