"""A study together with its lake."""

from dataclasses import dataclass

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.lake.store import Lake


@dataclass(frozen=True)
class Workspace:
    study: Study
    lake: Lake

    @property
    def stations(self) -> list[str]:
        return sorted(self.study.by_station)

    def path(self, *parts: str, suffix: str = ".parquet") -> str:
        """Where a stage's file lies: `path("daily", station)` or `path("tables/metrics")`."""
        return "/".join((self.study.name, *parts)) + suffix
