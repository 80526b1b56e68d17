"""A study together with its lake."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import WATER

# In a study of both targets these belong to the mean, and each has a twin for the maximum.
PER_TARGET = (
    *("pins", "origins", "windows", "readiness", "fits", "predictions", "scores"),
    *("neighbours", "reconstruction"),
    *("tables/metrics", "tables/backtests", "tables/thermal_reconstructed"),
)
TWIN = "_max"


def twin_name(stage: str) -> str:
    """The maximum's name for a stage or folder, as in fits_max/ridge. A shared one keeps its name."""
    first, slash, rest = stage.partition("/")
    return first + TWIN + slash + rest if first in PER_TARGET else stage + TWIN * (stage in PER_TARGET)


def plain_name(stage: str) -> str:
    """The inverse of `twin_name`."""
    plain = stage.replace(TWIN, "", 1)
    return plain if twin_name(plain) == stage else stage


@dataclass(frozen=True)
class Workspace:
    study: Study
    lake: Lake

    @property
    def stations(self) -> list[str]:
        return sorted(self.study.by_station)

    def for_target(self, target: str) -> Self:
        """The workspace in which `study.target` is this one of the targets, and paths lead to its files."""
        return self if target == self.study.target else replace(self, study=self.study.for_target(target))

    def named(self, stage: str) -> str:
        """A stage's name for this workspace's target."""
        return twin_name(stage) if self.study.is_second_target else stage

    def path(self, *parts: str, suffix: str = ".parquet") -> str:
        """Where a stage's file lies: `path("daily", station)` or `path("tables/metrics")`."""
        stage, *rest = parts
        return "/".join((self.study.name, *self._folder(stage), self.named(stage), *rest)) + suffix

    def of_the_mean(self, stage: str, *parts: str) -> list[str]:
        """The path of the mean's file, if this is the workspace of a second target; or else none."""
        return [self.for_target(WATER).path(stage, *parts)] if self.study.is_second_target else []

    def _folder(self, stage: str) -> tuple[str, ...]:
        return ()


def plan_for(target: str, plan: Callable[[Workspace, Any], Any], workspace: Workspace, at: Any) -> Any:
    return plan(workspace.for_target(target), at)
