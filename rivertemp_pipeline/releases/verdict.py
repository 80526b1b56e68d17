"""What an audit found, and how it is told."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from rivertemp_pipeline.stages.kinds import Kind

MOST_FINDINGS, MOST_NUMBERS = 30, 5
SAME, DIFFERENT, NOT_CHECKED = "same", "different", "not checked"
PARTS = {
    Kind.CLEANED: "cleaned data",
    Kind.SPLIT: "training days",
    Kind.FIT: "fits",
    Kind.PREDICTIONS: "predictions",
    Kind.SCORES: "scores",
    Kind.TABLE: "tables",
    Kind.FIGURE: "figures",
    Kind.REPORT: "report",
}


class Status(StrEnum):
    """The worst comes first."""

    FAILED = "failed"  # the release contradicts itself: it was altered or damaged, or a claim is wrong
    OTHER_VALUES = "other_values"  # other code made it, and today's code gives something else
    INCOMPLETE = "incomplete"  # a part could not be made again here, or was added to the archive
    PASSED = "passed"

    @property
    def exit_code(self) -> int:
        """2 is taken by a command line that cannot be understood."""
        return {"passed": 0, "failed": 1, "other_values": 3, "incomplete": 4}[self]


@dataclass(frozen=True)
class Finding:
    problem: str
    numbers: Sequence[str] = ()  # the ids of the numbers that it touches
    status: Status = Status.FAILED


@dataclass
class Verdict:
    study: str
    tag: str
    hash: str
    files: int = 0
    printed: int = 0  # numbers in the report
    derived: int = 0  # numbers of the published tables that were derived again
    # By part, how many of its files came out the same or different when made again, or were not checked.
    parts: dict[str, dict[str, int]] = field(default_factory=dict)
    # By stage, the hashes of the exact source that made its files: in the release, and today.
    sources: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        found = {finding.status for finding in self.findings}
        return next((status for status in Status if status in found), Status.PASSED)

    def count(self, outcomes: Sequence[tuple[Kind, str]]) -> None:
        counts: dict[Kind, Counter[str]] = defaultdict(Counter)
        for kind, outcome in outcomes:
            counts[kind][outcome] += 1
        self.parts = {
            name: {outcome: counts[kind][outcome] for outcome in (SAME, DIFFERENT, NOT_CHECKED)}
            for kind, name in PARTS.items()
            if kind in counts
        }

    @property
    def summary(self) -> str:
        """The verdict in one line, to follow "The audit of STUDY TAG"."""
        different, unchecked = self._having(DIFFERENT), self._having(NOT_CHECKED)
        rest = f" Checked by hash only: {unchecked}." if unchecked else ""
        match self.status:
            case Status.FAILED:
                return f"FAILED, with {sum(f.status == Status.FAILED for f in self.findings)} finding(s)"
            case Status.OTHER_VALUES:
                return (
                    f"found it intact, but today's code gives other values for: {different}. To confirm "
                    f"those, audit it with the code, libraries and kind of machine that made it.{rest}"
                )
            case Status.INCOMPLETE:
                return f"is incomplete: it is intact, and what could be made again is the same.{rest}"
        return (
            f"passed: {self.files:,} files match their hashes, and these came out the same when made again: "
            f"{self._having(SAME)}. The tables hold {self.derived:,} numbers, and the {self.printed:,} in "
            f"the report match them.{rest}"
        )

    @property
    def text(self) -> str:
        return "\n".join(self._lines())

    def _having(self, outcome: str) -> str:
        return ", ".join(name for name, counts in self.parts.items() if counts[outcome])

    def _lines(self) -> Iterator[str]:
        findings = sorted(self.findings, key=lambda f: (list(Status).index(f.status), not f.numbers))
        for finding in findings[:MOST_FINDINGS]:
            yield finding.problem
            if finding.numbers:
                yield f"  It affects {len(finding.numbers):,} number(s), such as:"
                yield from (f"    {number}" for number in finding.numbers[:MOST_NUMBERS])
        if more := findings[MOST_FINDINGS:]:
            yield f"There are {len(more):,} more findings; `rivertemp audit --json` lists them all."
        yield from (f"Note: {note}" for note in self.notes)
        yield f"\n{'Files made again':<16}" + "".join(
            f"{name:>13}" for name in (SAME, DIFFERENT, NOT_CHECKED)
        )
        for name, counts in self.parts.items():
            yield f"{name:<16}" + "".join(f"{count:>13,}" for count in counts.values())
        yield f"\nThe release's hash is {self.hash}"
        yield f"The audit of {self.study} {self.tag} {self.summary}"
