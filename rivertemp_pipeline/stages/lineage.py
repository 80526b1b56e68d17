"""Which files lie beneath a number of a published table. The report's pop-up and the audit both ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.stages.kinds import Kind, kind_of, of_a_model
from rivertemp_pipeline.stages.workspace import twin_name

# Holm's correction of one test depends on every other model's test of the same question.
OF_ALL_MODELS = "p_holm"
# Of a table that draws on the representative dates, the columns that are about the whole test period.
OF_THE_TEST = ("days", "test_rmse_c", "baseline_rmse_c", "test_difference_c")
ON_DATES = ("date_errors", "representative_dates", "groups", "discharge_effect", "networks")
OF_EVERY_REFIT = "hyperparameter_sensitivity"


def is_on_dates(table: str, row: Mapping[Any, Any], column: str) -> bool:
    """Whether a number is about the representative dates."""
    on_dates = (
        table in ON_DATES
        or row.get("pairing") == "paper"
        or (table, column) == ("validation", "mean_error_c")
    )
    return on_dates and column not in OF_THE_TEST


@dataclass(frozen=True)
class Subject:
    """What a number is about. None stands for all."""

    NAMED = ("station", "group", "model", "scheme", "baseline")  # as a row names them

    station: str | None
    group: str | None
    model: str | None = None
    scheme: str | None = None
    baseline: str | None = None
    origins: frozenset[str] | None = None  # of its fits, where the number names them
    refits: bool = False  # the fits after test_start count too

    def is_rival(self, record: Record) -> bool:
        """Whether it is a fit or forecast of some other model or scheme than the number's."""
        which = self.model and of_a_model(record, Kind.FIT, Kind.PREDICTIONS)
        if not which:
            return False
        ours = (
            (self.model, self.scheme or which[1]),
            (self.model, self.baseline),
            (self.baseline, self.scheme),
        )
        return which not in ours

    def takes(self, origin: str, test_start: str) -> bool:
        if self.origins is not None and origin not in self.origins:
            return False
        return origin >= test_start if self.refits else self.origins is not None or origin == test_start


class Sources(NamedTuple):
    """Paths in the lake."""

    fits: frozenset[str]
    raw: frozenset[str]


class Lineage:
    """Walks the records from a table down, past the files that `counts` turns away.

    Each of `stations` has its `station` and `group`. `date_errors` reads that table.
    """

    def __init__(
        self,
        record: Callable[[str], Record],
        stations: Sequence[Mapping[str, Any]],
        date_errors: Callable[[], pd.DataFrame],
        counts: Callable[[Record], bool] = lambda _: True,
    ) -> None:
        self.record, self.date_errors, self.counts = cache(record), cache(date_errors), counts
        self.members = defaultdict(list)
        for entry in stations:
            self.members[entry["group"]].append(entry["station"])
        self._parents, self._origins = cache(self._parents_by_station), cache(self._origins_of)
        # A pooled fit lies beneath every station's numbers, and is walked only once.
        self._raw_beneath = cache(lambda fit: _raw(self.beneath([fit])))
        self.sources = cache(self._sources)

    def about(self, table: str, row: Mapping[Any, Any], column: str) -> Subject:
        """A number's stations and models. `table` is a path, and `row` has None in its empty cells."""
        station, group, model, scheme, baseline = map(row.get, Subject.NAMED)
        if column == OF_ALL_MODELS:
            return Subject(station, group)
        twins = self.record(table).settings.get("physics_twins", {})  # no row names the twin
        return Subject(station, group, model, scheme, baseline or twins.get(model))

    def subject(self, table: str, row: Mapping[Any, Any], column: str) -> Subject:
        """As `about`, with the origins of its fits."""
        about, name = self.about(table, row, column), self.record(table).stage.rpartition("/")[2]
        if isinstance(row.get("origin"), pd.Timestamp):
            return replace(about, origins=frozenset([f"{row['origin']:%Y-%m-%d}"]))
        if is_on_dates(name, row, column):
            return replace(
                about, origins=self._origins(row.get("date"), row.get("season") or ALL), refits=True
            )
        return replace(about, refits=True) if name == OF_EVERY_REFIT else about

    def own(self, table: str, subject: Subject) -> dict[str, Record]:
        """The files of the number's stations and models, with all that their fits learnt from."""
        found = self._down_to_fits(table, subject)
        return found | self.beneath(filter(lambda path: _is_fit(found[path]), found))

    def with_rivals(
        self, table: str, subject: Subject, matters: Callable[[Record], bool] = lambda _: True
    ) -> dict[str, Record]:
        """Also the other models' forecasts at its stations: only the days that all forecast are scored."""
        return self._walk(table, subject, lambda _, record: not subject.is_rival(record) or matters(record))

    def _sources(self, table: str, subject: Subject) -> Sources:
        """The fits and raw files among `own`."""
        found = self._down_to_fits(table, subject)
        fits = frozenset(path for path, record in found.items() if _is_fit(record))
        return Sources(fits, _raw(found).union(*map(self._raw_beneath, fits)))

    def _down_to_fits(self, table: str, subject: Subject) -> dict[str, Record]:
        def follows(reader: Record, record: Record) -> bool:
            if subject.is_rival(record):
                return False
            if not (_is_fit(record) and (station := reader.station or record.station)):
                return True
            study, folder, *_ = record.path.split("/")
            origins = self.record(f"{study}/{folder.replace('fits', 'origins')}/{station}.parquet")
            return subject.takes(record.settings["origin"], origins.facts["test_start"])

        return self._walk(table, subject, follows, past_fits=False)

    def _walk(
        self, table: str, subject: Subject, follows: Callable[[Record, Record], bool], past_fits: bool = True
    ) -> dict[str, Record]:
        stations = [subject.station] if subject.station else subject.group and self.members[subject.group]
        pending = list(filter(self.counts, [self.record(table)]))
        found = {record.path: record for record in pending}
        while pending:
            reader = pending.pop()
            if _is_fit(reader) and not past_fits:
                continue
            # A table's row reads only its own stations. A rival's pool cannot change which days it forecasts.
            if stations and (kind_of(reader.stage) == Kind.TABLE or subject.is_rival(reader)):
                parents = self._parents(reader.path)
                paths = [path for station in (None, *stations) for path in parents.get(station, ())]
            else:
                paths = [*reader.inputs, *reader.raw]
            for record in map(self.record, paths):
                if record.path not in found and self.counts(record) and follows(reader, record):
                    found[record.path] = record
                    pending.append(record)
        return found

    def beneath(self, paths: Iterable[str]) -> dict[str, Record]:
        found: dict[str, Record] = {}
        pending = list(paths)
        while pending:
            if (path := pending.pop()) not in found:
                found[path] = self.record(path)
                pending += found[path].parents
        return found

    def _parents_by_station(self, path: str) -> dict[str | None, list[str]]:
        found = defaultdict(list)
        for parent in self.record(path).parents:
            found[self.record(parent).station].append(parent)
        return found

    def _origins_of(self, date: pd.Timestamp | None, season: str) -> frozenset[str]:
        """Those of the fits that forecast a representative date, or the dates of a season."""
        rows = self.date_errors()
        rows = rows if date is None else rows[rows["date"] == date]
        rows = rows if season == ALL else rows[rows["season"] == season]
        return frozenset(rows["origin"].drop_duplicates().dt.strftime("%Y-%m-%d"))


def _is_fit(record: Record) -> bool:
    return record.stage.startswith(("fits/", twin_name("fits/")))


def _raw(files: Mapping[str, Record]) -> frozenset[str]:
    return frozenset(path for path, record in files.items() if record.stage == "raw")
