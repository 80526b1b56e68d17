"""A release at a glance, without verifying it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.releases.report_checks import opening, words


@dataclass(frozen=True)
class Number:
    id: str
    printed: str
    value: float


@dataclass(frozen=True)
class Summary:
    study: str
    tag: str
    hash: str
    created: str
    report: str  # where it lies
    files: int
    simulated: bool
    findings: Sequence[str]  # the report's opening sentences
    headline: Sequence[Number]  # the numbers in them
    warnings: Sequence[str]

    @property
    def markdown(self) -> str:
        lines = ["**Simulated data.**", ""] if self.simulated else []
        lines += ["- " + re.sub(r"([\\`*_\[\]<>|~&])", r"\\\1", sentence) for sentence in self.findings]
        lines += ["", "| Number | Its id, to trace it by |", "|--:|---|"]
        return "\n".join(lines + [f"| {number.printed} | `{number.id}` |" for number in self.headline])


def summarize(release: Release) -> Summary:
    manifest = release.manifest
    sentences = opening(release.read(manifest.report).decode())
    printed, values = dict(numbers.report_numbers(sentences)), dict[str, float]()
    for table in set(map(numbers.table_of, printed)):
        values |= release.values(release.table_path(table), printed)
    return Summary(
        manifest.name,
        manifest.tag,
        release.hash,
        manifest.created,
        release.location(manifest.report),
        len(manifest.files),
        manifest.study["simulated"],
        [text for line in sentences.splitlines() if (text := words(line))],
        [Number(number, text, values[number]) for number, text in printed.items()],
        manifest.warnings,
    )
