"""Judge each file of a release against the same file made again.

What the manifest says of code, libraries or a processor can explain a difference. It never excuses a file
from being compared, so no edit of the manifest turns a difference into a pass.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.metrics import METRICS
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases import comparing, report_checks
from rivertemp_pipeline.releases.frozen_study import outside_code
from rivertemp_pipeline.releases.manifest import environment, exact_source, is_given
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.releases.replaying import Remade, Replay, replaying
from rivertemp_pipeline.releases.verdict import DIFFERENT, NOT_CHECKED, SAME, Finding, Status, Verdict
from rivertemp_pipeline.stages.kinds import Kind, kind_of

EVERYWHERE = ("python", "numpy", "pandas", "pyarrow", "scipy")
OF_MODELS = (*EVERYWHERE, "numba", "scikit-learn", "torch")
# What can change a file by more than rounding. Training magnifies rounding, and drawing makes pixels of it.
DEPENDS_ON = {
    Kind.FIT: (*OF_MODELS, "system", "processor", "device"),
    Kind.PREDICTIONS: OF_MODELS,
    Kind.FIGURE: (*EVERYWHERE, "matplotlib", "system", "architecture"),
}
OF_THE_RUN = ("notice", "device", "columns")  # facts that may differ between two makings of the same values


class Rederivation:
    """It adds what it finds to `verdict`. With `train`, the fits are made again too."""

    def __init__(self, release: Release, verdict: Verdict, train: bool, allowed: Collection[str]) -> None:
        self.release, self.verdict, self.train, self.allowed = release, verdict, train, allowed
        self.files = release.manifest.files
        self.outcomes = {path: NOT_CHECKED for path in self.files if not is_given(path)}
        self.obstacles: dict[str, str | None] = {}  # why a file was not checked; None if nobody asked for it
        self.sources: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
        self.here, self.moved = environment(), set[str]()
        self.absent, self.report = "", ""

    def run(self, workers: int) -> None:
        try:
            if names := sorted(outside_code(self.release.manifest.study).difference(self.allowed)):
                self.absent = (
                    f"that needs {few(names)}, which is not part of rivertemp. If you trust that code, "
                    "install it and add --import-code"
                )
            with replaying(self.release, self.allowed, workers) as replay:
                self._walk(replay)
        except Exception as error:  # a release is data, and may hold anything
            self.obstacles = dict.fromkeys(self.outcomes, Failure.of(error).reason) | self.obstacles
        if self.outcomes[self.release.manifest.report] != SAME:
            self.verdict.findings += report_checks.loose_figures(self.release, self.report)
        self.verdict.findings += self._not_checked()
        self.verdict.notes += self._notes()
        self.count()

    def count(self) -> None:
        self.verdict.count([(kind_of(self.files[path].stage), each) for path, each in self.outcomes.items()])
        self.verdict.sources = {
            stage: {"release": sorted(then), "today": sorted(now)}
            for stage, (then, now) in self.sources.items()
        }

    def _walk(self, replay: Replay) -> None:
        paths = defaultdict(list)
        for path, record in self.files.items():
            paths[record.stage, record.station].append(path)
        for stage, station, made in replay.steps(self.train):
            try:
                if made is None:
                    self.obstacles |= dict.fromkeys(replay.planned(stage, station))
                for remade in made if isinstance(made, list) else ():
                    if self._judge(stage, remade, replay.as_released(remade)):
                        replay.accept(remade)
            except Exception as error:
                made = Failure.of(error)
            if isinstance(made, Failure):
                self.obstacles |= dict.fromkeys(paths[stage.name, station], self.absent or made.reason)
        if self.train and self.verdict.status == Status.OTHER_VALUES and not self.absent:
            with suppress(RivertempError):
                self.verdict.notes += self._moved_scores(replay)

    def _judge(self, stage: Stage, remade: Remade, data: bytes) -> bool:
        """Whether the file is the same."""
        now, kind = remade.record, Kind(stage.kind)
        then, path = self.files[now.path], now.path
        causes, rounds_otherwise = self._causes(kind, then, remade)
        finding = self._difference(stage, now, data, bool(causes), rounds_otherwise)
        self.report = data.decode() if kind == Kind.REPORT else self.report
        if finding and remade.replanned and self.absent:
            return False
        self.outcomes[path] = DIFFERENT if finding else SAME
        self.sources[now.stage][0].add(exact_source(then))
        self.sources[now.stage][1].add(exact_source(now))
        if table := self.release.manifest.tables.get(path):
            rows = self.release.frame(path)
            self.verdict.derived += int(rows[numbers.number_columns(table, rows)].count().sum())
        if finding:
            why = "; ".join(causes) or "the same code made it from the same inputs, so it has been altered"
            status = Status.OTHER_VALUES if causes else Status.FAILED
            self.verdict.findings.append(
                replace(finding, problem=f"{finding.problem} ({why})", status=status)
            )
        return finding is None

    def _causes(self, kind: Kind, then: Record, remade: Remade) -> tuple[list[str], bool]:
        """What could make the file differ though nobody touched it, and whether rounding could."""
        now, stated = remade.record, self.release.manifest.environment
        # An upgrade makes no file stale, so a file may be older than the libraries of its release.
        before, after = _machine({**stated, **then.libraries}, then), _machine(self.here, now)
        moved = {
            name: f"{name} {before[name]} is now {after[name]}"
            for name in after
            if before[name] != after[name]
        }
        self.moved |= {moved[name] for name in moved.keys() - {"rivertemp", "dagster", "architecture"}}
        causes = [moved[name] for name in DEPENDS_ON.get(kind, EVERYWHERE) if name in moved]
        if then.code != now.code:
            causes.append(f"its code has changed, from {exact_source(then)} to {exact_source(now)}")
        elif remade.replanned:
            causes.append("today's code gives it other inputs or settings")
        return causes, bool(causes or moved.keys() & {"system", "processor"})

    def _difference(
        self, stage: Stage, now: Record, data: bytes, explained: bool, rounds_otherwise: bool
    ) -> Finding | None:
        then = self.files[now.path]
        # A cluster's workers may have other processors than the one that published, but they score nothing.
        least = comparing.SINGLE_PRECISION if stage.kind == Kind.PREDICTIONS else comparing.ROUNDING
        least *= rounds_otherwise or stage.kind not in (Kind.SCORES, Kind.TABLE)
        try:
            found = comparing.difference(
                now.path, stage.table, self.release.read(now.path), data, least, explained
            )
        except Exception as error:  # each format's reader has errors of its own
            return Finding(f"{now.path} cannot be compared with today's: {error}")
        if found or explained:
            return found
        facts = (name for name in {**now.facts, **then.facts} if name not in OF_THE_RUN)
        wrong = [name for name in facts if not comparing.is_close(then.facts.get(name), now.facts.get(name))]
        wrong += sorted(_warnings(now) - _warnings(then))
        return Finding(f"the manifest misstates {few(wrong)} of {now.path}") if wrong else None

    def _moved_scores(self, replay: Replay) -> Iterator[str]:
        then = self.release.numbers(self.release.table_path(METRICS.name))
        now = numbers.numbers(METRICS, replay.from_raw_files(f"tables/{METRICS.name}"))
        shifts = (now - then).abs().filter(regex="^metrics/study/.*_c$").dropna()
        if len(shifts):
            yield (
                f"rebuilt from the raw files, the study's scores in °C move by {shifts.max():.2g} at most, "
                f"in {shifts.idxmax()}"
            )

    def _not_checked(self) -> Iterator[Finding]:
        by_reason = defaultdict(list)
        for path, outcome in self.outcomes.items():
            reason = self.obstacles.get(path, self.absent or "today's code makes no such file")
            if outcome == NOT_CHECKED and reason:
                by_reason[reason].append(path)
        for reason, paths in by_reason.items():
            yield Finding(f"{few(paths)} could not be made again: {reason}", status=Status.INCOMPLETE)

    def _notes(self) -> Iterator[str]:
        if None in self.obstacles.values():
            yield "no model was trained again; --recompute does that too"
        if self.moved:
            yield f"the environment differs: {few(sorted(self.moved))}"
        if edited := sorted(stage for stage, (then, now) in self.sources.items() if then != now):
            yield f"the source code has changed since the release for: {few(edited)}"


def _machine(versions: dict[str, str], record: Record) -> dict[str, str]:
    architecture = str(versions.get("processor")).partition(" ")[0]
    known = versions | {"architecture": architecture, "device": record.facts.get("device", "CPU")}
    return defaultdict(lambda: "unknown", known)


def _warnings(record: Record) -> set[str]:
    return {f"the check {check.name}" for check in record.checks if not check.passed}
