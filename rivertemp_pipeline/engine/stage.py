"""A stage is one asset: the files that it should hold, and how to make each of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.lake.versions import code_version
from rivertemp_pipeline.schemas import Table


@dataclass(frozen=True)
class Workspace:
    study: Study
    lake: Lake

    def path(self, *parts: str, suffix: str = ".parquet") -> str:
        """Where a stage's file lies: `path("daily", station)` or `path("tables/metrics")`."""
        return "/".join((self.study.name, *parts)) + suffix


@dataclass(frozen=True)
class Product:
    content: pd.DataFrame | bytes  # a frame must fit the stage's table, and is stored as Parquet
    checks: Sequence[Check] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)  # the UI shows them, and a build prints `notice`
    raw: Sequence[str] = ()  # the raw files that it lists


@dataclass(frozen=True)
class Target:
    """One file. It is remade when its inputs, settings or code change, so they hold all that `make` uses."""

    path: str
    make: partial[Product]  # of a module-level function, so that it can be sent to a worker
    inputs: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    code: Sequence[str] = ()  # the library modules that do the work, such as "cleaning.days"
    refresh_after: timedelta | None = None
    live: Sequence[str] = ()  # settings that make it stale only when a build starts
    on_gpu: partial[Product] | None = None  # for `make`; it shares its work with others in the same process

    @property
    def modules(self) -> list[str]:
        named = (f"rivertemp_pipeline.{name.removeprefix('rivertemp_pipeline.')}" for name in self.code)
        return [self.make.func.__module__, *named]

    @property
    def code_version(self) -> str:
        return code_version(*self.modules)


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str  # its asset key after the study's name, and its folder in the lake
    description: str
    deps: Sequence[str] = ()
    table: Table | None = None  # `rivertemp export` finds it by the table's name
    checks: Sequence[str] = ()  # the names of its checks, besides `schema`
    trains: bool = False  # a build reports on every station's data before it starts any such stage


@dataclass(frozen=True, kw_only=True)
class StationStage(Stage):
    """Partitioned by station. `plan` is called only when all upstream is fresh, and writes nothing."""

    plan: Callable[[str], Sequence[Target]]


@dataclass(frozen=True, kw_only=True)
class StudyStage(Stage):
    """Combines the stations, which `plan` is given in order of name."""

    plan: Callable[[Sequence[str]], Sequence[Target]]
    needs_every_station: bool = True  # if not, it goes on with those that are ready
