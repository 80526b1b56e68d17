"""The fits and raw files beneath a page's numbers. Many numbers share them, so each set is written once."""

from collections.abc import Callable
from typing import Any

from rivertemp_pipeline.publishing.report.cells import Row
from rivertemp_pipeline.publishing.report.sentences import consecutive

Files = frozenset[str]  # paths in the lake


class Citations:
    """`sources` gives the fits and raw files of a number, and `about` a raw file's name and hash."""

    def __init__(
        self, sources: Callable[[str, Row, str], tuple[Files, Files]], about: Callable[[str], tuple[str, str]]
    ) -> None:
        self.sources, self.about = sources, about
        self.cited: dict[tuple[Files, Files], int] = {}

    def cite(self, table: str, row: Row, column: str) -> int:
        return self.cited.setdefault(self.sources(table, row, column), len(self.cited))

    def raw_files(self) -> list[tuple[str, str]]:
        return list(map(self.about, self._files(1)))

    def encoded(self) -> dict[str, Any]:
        """For the page's script. A set is given by the runs of its places among the fits or the raw files."""
        found: dict[str, Any] = {"fits": self._files(0), "sets": [], "cited": [[] for _ in self.cited]}
        for side in (0, 1):
            places, known = {path: place for place, path in enumerate(self._files(side))}, dict[Files, int]()
            for sets, sources in zip(found["cited"], self.cited, strict=True):
                if sources[side] not in known:
                    known[sources[side]] = len(found["sets"])
                    runs = consecutive(places[path] for path in sources[side])
                    found["sets"].append([[run[0], run[-1] + 1] for run in runs])
                sets.append(known[sources[side]])
        return found

    def _files(self, side: int) -> list[str]:
        return sorted(frozenset().union(*{sources[side] for sources in self.cited}))
