"""A stage is one asset: the files that it should hold, and how to make each of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from typing import Any, Literal, Protocol

import pandas as pd

from rivertemp_pipeline.engine.code_versions import CodeVersion, code_version
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table

Part = tuple[str, str | None]  # a stage's name, and a station or None if the stage combines stations


class Project(Protocol):
    """What the engine needs of the study that it builds."""

    @property
    def lake(self) -> Lake: ...

    @property
    def stations(self) -> Sequence[str]: ...

    def path(self, *parts: str, suffix: str = ...) -> str: ...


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
    uses: Sequence[object] | None = None  # those of its stage's `uses` that count for this file
    refresh_after: timedelta | None = None
    live: Sequence[str] = ()  # settings that make it stale only when a build starts
    batched: partial[Product] | None = None  # for `make`; it shares its work with others in the same process


@dataclass(frozen=True, kw_only=True)
class Stage:
    """`plan` lists its targets. It is called only when all upstream is fresh, and writes nothing.

    With the scope "station", it is called as `plan(project, station)`. Otherwise it is given the stations in
    order of name: all of them for "study", and those that are ready for "pool".
    """

    name: str  # its folder in the lake
    kind: str
    description: str
    plan: Callable[[Any, Any], Sequence[Target]]
    scope: Literal["station", "pool", "study"] = "station"
    deps: Sequence[str] = ()
    table: Table | None = None  # `rivertemp export` finds it by the table's name
    checks: Sequence[str] = ()  # the names of its checks, besides `schema`
    uses: Sequence[object] = ()  # code that `plan` runs without naming it, such as a model's class
    trains: bool = False  # its files are slow to make, so several are made at once
    can_batch: Callable[[], bool] = bool  # whether this machine should use the targets' `batched`

    @property
    def per_station(self) -> bool:
        return self.scope == "station"

    def code(self, target: Target | None = None) -> CodeVersion:
        if target is None or target.uses is None:
            return self._code
        return code_version(self.plan, *target.uses, also=self._contract)

    @cached_property
    def _code(self) -> CodeVersion:
        return code_version(self.plan, *self.uses, also=self._contract)

    @cached_property
    def _contract(self) -> str:
        columns = self.table.columns if self.table else {}
        return repr([(name, column.kind) for name, column in columns.items() if not column.optional])
