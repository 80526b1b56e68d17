"""Which frozen files lie beneath the numbers of a release."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

import pandas as pd

from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.publishing.report.cells import records
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.stages.lineage import Lineage, Subject


class ReleaseLineage(Lineage):
    def __init__(self, release: Release, counts: Callable[[Record], bool] = lambda _: True) -> None:
        self.manifest = release.manifest
        super().__init__(
            self.manifest.files.__getitem__,
            self.manifest.study["stations"],
            lambda: release.frame(release.table_path("date_errors")),
            counts,
        )

    def by_subject(self, table: str, rows: pd.DataFrame) -> Iterator[tuple[Subject, list[str]]]:
        """The ids of a table's numbers, gathered by the stations and models that they are about."""
        contract = self.manifest.tables[table]
        about = dict(zip(numbers.row_ids(contract, rows), records(rows, Subject.NAMED), strict=True))
        found = defaultdict(list)
        for number in numbers.numbers(contract, rows).index:
            row, _, column = number.rpartition("/")
            found[self.about(table, about[row], column)].append(number)
        yield from found.items()

    def resting_on(self, table: str, rows: pd.DataFrame, paths: Collection[str]) -> dict[str, list[str]]:
        """For each of these files, the ids of the table's numbers that a change in it could move."""
        found: dict[str, list[str]] = defaultdict(list)
        if not self.beneath([table]).keys().isdisjoint(paths):
            for subject, ids in self.by_subject(table, rows):
                for path in self.with_rivals(table, subject):
                    if path in paths:
                        found[path] += ids
        return found
