"""The audit: every hash, every published number derived again, and every number that the report prints."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.lineage import resting_on
from rivertemp_pipeline.releases.manifest import Manifest, environment
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.releases.replaying import follows_raw_files, is_scoring, replay

# Another processor or library rounds differently. That is all that scoring feels of it, but training
# takes another path, after which p-values and ranks may move freely: only the scores can be held to a limit.
ROUNDING = 1e-5
RETRAINED_C = 0.05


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
    manifest = release.manifest
    result = Audit(files=len(manifest.files))
    damaged = {}
    for path in manifest.files:
        try:
            release.read(path)
        except RivertempError as error:
            damaged[path] = str(error)
    tables = {path: release.frame(path) for path in manifest.tables if path not in damaged}
    printed = release.printed_numbers()
    for path, problem in damaged.items():
        lost = [
            number
            for number, _ in printed
            if manifest.tables.get(path) and numbers.table_of(number) == manifest.tables[path].name
        ]
        touched = [
            number for name, rows in tables.items() for number in resting_on(manifest, name, rows, path)
        ]
        result.findings.append(Finding(problem, [*dict.fromkeys(lost), *touched]))

    published = {path: numbers.numbers(manifest.tables[path], rows) for path, rows in tables.items()}
    values = {number: value for table in published.values() for number, value in table.items()}
    unread = {table.name for path, table in manifest.tables.items() if path in damaged}
    result.printed = len(printed)
    for number, text in dict.fromkeys(printed):
        if numbers.table_of(number) not in unread and not numbers.agrees(text, values.get(number, np.nan)):
            problem = f"the report prints {text} for {number}, which is {values.get(number, 'in no table')}"
            result.findings.append(Finding(problem, [number]))

    if not damaged:
        with replay(release, follows_raw_files if recompute else is_scoring, workers) as lake:
            _compare(manifest, published, lake, recompute, result)
    return result


def _compare(
    manifest: Manifest, published: dict[str, pd.Series], lake: Lake, retrained: bool, result: Audit
) -> None:
    moved = [
        f"{name} {manifest.environment.get(name)} is now {now}"
        for name, now in environment().items()
        if name != "rivertemp" and manifest.environment.get(name) != now
    ]
    moved += _libraries_then(manifest)
    if moved:
        limit = f"the °C scores of `metrics` to {RETRAINED_C}" if retrained else f"numbers to {ROUNDING:g}"
        result.notes.append(f"the environment differs ({'; '.join(moved)}), so the audit holds {limit}")
    remade = {path: now for path in manifest.files if (now := lake.record(path))}
    if recoded := sorted(
        {now.stage for path, now in remade.items() if now.code != manifest.files[path].code}
    ):
        result.notes.append(f"the code has changed since the release for: {', '.join(recoded)}")

    for path, then in published.items():
        table = manifest.tables[path]
        if path not in remade:
            result.findings.append(Finding(f"this rivertemp no longer makes {path}", list(then.index)))
            continue
        if remade[path].sha256 == manifest.files[path].sha256:
            result.derived += len(then)
            continue
        now = numbers.numbers(table, lake.table(path)).reindex(then.index)
        if moved and retrained:
            held = then.index.str.startswith("metrics/") & then.index.str.endswith("_c")
            then, now = then[held], now[held]
        tolerance = 0 if not moved else RETRAINED_C if retrained else ROUNDING * np.maximum(1, then.abs())
        wrong = list(then.index[~((now - then).abs() <= tolerance)])
        result.derived += len(then)
        if wrong:
            problem = (
                f"{path} comes out differently: {wrong[0]} was {then[wrong[0]]} and is now {now[wrong[0]]}"
            )
            result.findings.append(Finding(problem, wrong))


def _libraries_then(manifest: Manifest) -> list[str]:
    """An upgrade does not make a file stale, so some may predate the libraries of the release itself."""
    made = (record.libraries for record in manifest.files.values() if follows_raw_files(record.stage))
    used = {
        (name, version) for libraries in made for name, version in libraries.items() if name != "rivertemp"
    }
    return [
        f"some files were made with {name} {old}"
        for name, old in sorted(used)
        if old != manifest.environment[name]
    ]
