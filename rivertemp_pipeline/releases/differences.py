"""The numbers that moved between two releases, and the inputs, settings or code that moved them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from rivertemp_pipeline.engine.staleness import differing, few
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.releases.lineage import ReleaseLineage
from rivertemp_pipeline.releases.manifest import Manifest
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.stages.kinds import Kind, kind_of, of_a_model

UNKNOWN = "unknown: its files, settings, code and libraries are the same"


def moved(old: Release, new: Release) -> pd.DataFrame:
    """A row for each number that differs, or that only one release has: `id`, `old`, `new` and `cause`."""
    return _Difference(old, new).moved()


class _Difference:
    def __init__(self, old: Release, new: Release) -> None:
        self.old, self.new = old, new
        paths = sorted(old.manifest.files.keys() | new.manifest.files.keys())
        pairs = {path: (old.manifest.files.get(path), new.manifest.files.get(path)) for path in paths}
        self.changed = {
            path: (before, after)
            for path, (before, after) in pairs.items()
            if not (before and after and before.sha256 == after.sha256)
        }
        self.stages = [{record.stage for record in side.manifest.files.values()} for side in (old, new)]
        self.reasons = {path: list(self._reasons(*pair)) for path, pair in self.changed.items()}

    def moved(self) -> pd.DataFrame:
        parts = [pd.DataFrame(columns=["old", "new", "cause"]).astype({"old": float, "new": float})]
        # What changed beneath a file that came out the same has moved nothing above it.
        sides = {
            name: (side, ReleaseLineage(side, lambda record: record.path in self.changed))
            for name, side in (("old", self.old), ("new", self.new))
        }
        for path in self.changed:
            having = {name: side for name, side in sides.items() if path in side[0].manifest.tables}
            if not having:
                continue
            values = pd.DataFrame({name: side.numbers(path) for name, (side, _) in having.items()})
            values = values.reindex(columns=["old", "new"]).query("old != new")
            blame: dict[str, frozenset[str]] = defaultdict(frozenset)
            for side, lineage in having.values():
                for ids, reasons in self._blame(lineage, path, side.frame(path), set(values.index)):
                    blame.update({number: blame[number] | reasons for number in ids})
            said = {reasons: few(sorted(reasons)) for reasons in set(blame.values())}
            parts.append(values.assign(cause=[said[blame[number]] or UNKNOWN for number in values.index]))
        return pd.concat(parts).rename_axis("id").reset_index()

    def _blame(
        self, lineage: ReleaseLineage, table: str, rows: pd.DataFrame, wanted: set[str]
    ) -> Iterator[tuple[set[str], frozenset[str]]]:
        for subject, ids in lineage.by_subject(table, rows):
            if moved := wanted.intersection(ids):
                files = lineage.with_rivals(table, subject, self._may_change_days)
                yield moved, frozenset(reason for path in files for reason in self.reasons[path])

    def _may_change_days(self, record: Record) -> bool:
        """Another model's forecasts move a score only through the days that they cover."""
        before, after = self.changed[record.path]
        if not (before and after and of_a_model(record, Kind.PREDICTIONS)):
            return True
        return bool(before.facts["rows"] != after.facts["rows"])

    def _reasons(self, before: Record | None, after: Record | None) -> Iterator[str]:
        """What changed at the root. Mere consequences are left out."""
        if before and after:
            yield from self._revisions(before, after)
            return
        record, others, change = (
            (before, self.stages[1], "removed") if before else (after, self.stages[0], "added")
        )
        assert record is not None
        kind, which = kind_of(record.stage), record.stage.split("/")[1:]
        if kind == Kind.RAW and which:
            yield f"the source {record.settings['source']['label']} of {record.station} was {change}"
        elif of_a_model(record, Kind.PREDICTIONS) and record.stage not in others:
            yield f"the model {which[0]} ({which[1]}) was {change}"
        elif kind == Kind.TABLE:
            yield f"the table {which[0]} was {change}"

    def _revisions(self, before: Record, after: Record) -> Iterator[str]:
        then, now = _raw_files(self.old.manifest, before), _raw_files(self.new.manifest, after)
        for name in differing(then, now):
            yield f"the raw file {name} of {after.station} {_change(then.get(name), now.get(name))}"
        then, now = (_flat(record.settings) for record in (before, after))
        for key in differing(then, now):
            yield f"the setting {key} {_change(then.get(key), now.get(key))}"
        if before.code != after.code:
            yield f"the code of {after.stage} changed"
        if before.parents == after.parents:
            for name in differing(before.libraries, after.libraries):
                yield f"{name} {_change(before.libraries.get(name), after.libraries.get(name))}"


def _raw_files(manifest: Manifest, listing: Record) -> dict[str, Any]:
    """An inbox may hold several versions of one name."""
    versions = defaultdict(list)
    for path, digest in sorted(listing.raw.items()):
        versions[manifest.files[path].facts["name"]].append(digest[:12])
    return {name: " and ".join(digests) for name, digests in versions.items()}


def _change(before: Any, after: Any) -> str:
    if before is None:
        return f"was added ({after})"
    return "was removed" if after is None else f"changed from {before} to {after}"


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = dict(enumerate(value, 1))
        if prefix or key != "files":  # a source's fingerprint: its changed files are named as such
            flat |= (
                _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
            )
    return flat
