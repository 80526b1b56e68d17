"""Which frozen files lie beneath a row of a published table."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import pandas as pd

from rivertemp_pipeline.evaluation.physics import PHYSICS
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.manifest import Manifest, kind_of, of_a_model
from rivertemp_pipeline.stages.kinds import Kind

# Holm's correction of one test depends on every other model's test of the same question.
OF_ALL_MODELS = "/p_holm"
NARROWING = ("station", "group", "model", "scheme", "baseline")


@dataclass(frozen=True)
class Subject:
    """What a row is about. None stands for all."""

    station: str | None
    group: str | None
    model: str | None = None
    scheme: str | None = None
    baseline: str | None = None

    @classmethod
    def of(cls, table: str, row: Mapping[Any, Any]) -> Self:
        given = {name: None if pd.isna(row.get(name)) else str(row[name]) for name in NARROWING}
        if table == PHYSICS.name:  # its rows do not name the twin, which may have any name
            given["model"] = None
        return cls(**given)

    def is_rival(self, record: Record) -> bool:
        """Whether it is a fit or forecast of some other model or scheme than the row's."""
        which = of_a_model(record, Kind.FIT, Kind.PREDICTIONS)
        if not (which and self.model):
            return False
        ours = {
            (self.model, self.scheme or which[1]),
            (self.model, self.baseline),
            (self.baseline, self.scheme),
        }
        return which not in ours


class Lineage:
    """Walks a manifest from a table down, past the files that `counts` turns away."""

    def __init__(self, manifest: Manifest, counts: Callable[[Record], bool] = lambda _: True) -> None:
        self.manifest, self.counts = manifest, counts
        self.members = defaultdict(list)
        for entry in manifest.study["stations"]:
            self.members[entry["group"]].append(entry["station"])
        self._parents = cache(self._parents_by_station)

    def own(self, table: str, subject: Subject) -> dict[str, Record]:
        """The files of the row's stations and models, with all that a pooled fit of these learnt from."""
        return self._walk(table, subject, lambda record: not subject.is_rival(record))

    def with_rivals(
        self, table: str, subject: Subject, matters: Callable[[Record], bool] = lambda _: True
    ) -> dict[str, Record]:
        """Also the other models' forecasts at its stations: only the days that all forecast are scored."""
        return self._walk(table, subject, lambda record: not subject.is_rival(record) or matters(record))

    def by_subject(self, table: str, rows: pd.DataFrame) -> Iterator[tuple[Subject, list[str]]]:
        """The ids of a table's numbers, gathered by what they are about."""
        contract = self.manifest.tables[table]
        about = rows.reindex(columns=list(NARROWING)).to_dict("records")
        subjects = {
            row_id: Subject.of(contract.name, row)
            for row_id, row in zip(numbers.row_ids(contract, rows), about, strict=True)
        }
        found = defaultdict(list)
        for number in numbers.numbers(contract, rows).index:
            subject = subjects[number.rpartition("/")[0]]
            if number.endswith(OF_ALL_MODELS):
                subject = Subject(subject.station, subject.group)
            found[subject].append(number)
        yield from found.items()

    def resting_on(self, table: str, rows: pd.DataFrame, paths: Collection[str]) -> dict[str, list[str]]:
        """For each of these files, the ids of the table's numbers that a change in it could move."""
        found: dict[str, list[str]] = defaultdict(list)
        if not self.manifest.beneath([table]).keys().isdisjoint(paths):
            for subject, ids in self.by_subject(table, rows):
                for path in self.with_rivals(table, subject):
                    if path in paths:
                        found[path] += ids
        return found

    def _walk(self, table: str, subject: Subject, follows: Callable[[Record], bool]) -> dict[str, Record]:
        stations = [subject.station] if subject.station else subject.group and self.members[subject.group]
        found: dict[str, Record] = {}
        pending = [table]
        while pending:
            record = self.manifest.files[pending.pop()]
            if record.path in found or not (self.counts(record) and follows(record)):
                continue
            found[record.path] = record
            # A table's row reads only its own stations. A rival's pool cannot change which days it forecasts.
            if stations and (kind_of(record.stage) == Kind.TABLE or subject.is_rival(record)):
                parents = self._parents(record.path)
                pending += [path for station in (None, *stations) for path in parents.get(station, ())]
            else:
                pending += record.parents
        return found

    def _parents_by_station(self, path: str) -> dict[str | None, list[str]]:
        found = defaultdict(list)
        for parent in self.manifest.files[path].parents:
            found[self.manifest.files[parent].station].append(parent)
        return found
