"""Declare a table or a figure as one function, whose parameters name its inputs (see `inputs`)."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from inspect import signature
from typing import Any, Literal

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import CheckError, RivertempError
from rivertemp_pipeline.evaluation import seen_days
from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.schemas import DTYPES, Table
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages.inputs import SEEN_SPLITS, Argument, Input
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

OF_VALIDATION = ("tables/validation",)  # of validation days, though with no column `split` to say so

Arguments = Mapping[str, Argument]
Results = Callable[[], dict[Any, Any]]
Decorator = Callable[[Callable[..., Any]], "Declared"]


@dataclass(frozen=True)
class Declared:
    """A decorated function. It can still be called, as in a test."""

    function: Callable[..., Any]
    name: str
    kind: Kind
    description: str
    # One call for all stations, a call for each whose rows are joined, or a file for each.
    calls: Literal["once", "each_station", "station_files"]
    when: Callable[[Study], object]
    table: Table | None = None
    checks: Sequence[str] = ()

    def __post_init__(self) -> None:
        name = self.name.partition("/")[2] or self.name
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,79}", name):
            raise RivertempError(f"'{name}' cannot name an asset: use ASCII letters, digits and '_'")
        if self.table:
            _check_contract(self.table, each_station=self.calls != "once")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    def missing(self, offered: Mapping[str, Input]) -> list[str]:
        """The parameters that name no input, and have no default."""
        parameters = signature(self.function).parameters
        return [
            name for name, each in parameters.items() if name not in offered and each.default is each.empty
        ]

    def stage(self, study: Study, offered: Mapping[str, Input]) -> Stage | None:
        """None if the study does not call for it, or lacks one of its inputs."""
        if not self.when(study) or self.missing(offered):
            return None
        inputs = {name: offered[name] for name in signature(self.function).parameters if name in offered}
        declared = self
        # Every table that scores models is marked here, so that none can forget to.
        if SEEN_SPLITS in offered and self.table and self.table.columns.get("model") is MODEL["model"]:
            inputs[SEEN_SPLITS] = offered[SEEN_SPLITS]
            declared = replace(self, table=seen_days.with_note(self.table), function=partial(_marked, self))
        deps = list(dict.fromkeys(name for each in inputs.values() for name in each.deps))
        return Stage(
            name=self.name,
            kind=self.kind,
            description=self.description,
            plan=partial(_plan, _table_files if self.table else _image_files, declared, inputs),
            scope="station" if self.calls == "station_files" else "study",
            # With an unpartitioned root in the graph, the UI would not let a backfill choose its stations.
            deps=deps or ["daily"],
            table=declared.table,
            checks=self.checks,
            uses=[
                self.function,
                *([_marked] if declared is not self else []),
                *(code for each in inputs.values() for code in (each.bind, *each.uses)),
            ],
        )


def table(
    contract: Table,
    *,
    each_station: bool = False,
    when: Callable[[Study], object] = bool,
    checks: Sequence[str] = (),
) -> Decorator:
    """A published table, from a function that returns a data frame.

    With `each_station`, it is called for one station at a time, and its rows get the column `station`.
    Otherwise it is called once: a table holds every station's rows, and other inputs come by station.
    """
    if not isinstance(contract, Table):
        raise RivertempError("`table` takes the table's contract: write @table(Table(name, ...))")
    name, about = f"tables/{contract.name}", contract.description
    calls: Any = "each_station" if each_station else "once"
    return lambda function: Declared(function, name, Kind.TABLE, about, calls, when, contract, checks)


def station_table(
    contract: Table, kind: Kind, *, when: Callable[[Study], object] = bool, checks: Sequence[str] = ()
) -> Decorator:
    """A table with a file for each station, which other tables can ask for."""
    name, about = contract.name, contract.description
    return lambda function: Declared(function, name, kind, about, "station_files", when, contract, checks)


def figure(
    name: str, caption: str, *, each_station: bool = False, when: Callable[[Study], object] = bool
) -> Decorator:
    """A PNG and an SVG, from a function that returns a matplotlib figure.

    An empty table gives no files, unless its parameter has the default None.
    """
    calls: Any = "station_files" if each_station else "once"
    return lambda function: Declared(function, f"figures/{name}", Kind.FIGURE, caption, calls, when)


def _marked(declared: Declared, seen_splits: Any, **arguments: Any) -> Any:
    """Call a table's function, and mark the rows that rest on days which shipped weights may have seen."""
    result = declared(**arguments)
    product = result if isinstance(result, Product) else Product(result)
    if not (isinstance(product.content, pd.DataFrame) and isinstance(seen_splits, pd.DataFrame)):
        return result
    station = (
        {"station": seen_splits["station"].iloc[0]} if declared.calls != "once" and len(seen_splits) else {}
    )
    rows = seen_days.marked(product.content.assign(**station), seen_splits, declared.name in OF_VALIDATION)
    return replace(product, content=rows)


def _check_contract(contract: Table, each_station: bool) -> None:
    kinds = {name: getattr(column, "kind", None) for name, column in contract.columns.items()}
    problems = [
        *(f"the column {name} must be a Column(kind, meaning)" for name in kinds if kinds[name] is None),
        *(unknown("kind of column", str(kind), DTYPES) for kind in kinds.values() if kind not in DTYPES),
        *(f"its keys name an {unknown('column', key, kinds)}" for key in contract.keys if key not in kinds),
    ]
    if each_station and "station" not in kinds:
        problems.append("with `each_station`, it needs the column `station`")
    if problems:
        raise RivertempError(f"the table {contract.name}: {problems[0]}")


def _plan(
    files: Callable[..., Iterator[tuple[str, partial[Product]]]],
    declared: Declared,
    inputs: Mapping[str, Input],
    workspace: Workspace,
    at: str | Sequence[str],
) -> list[Target]:
    shared: dict[str, Any] = {n: i.bind(workspace, None) for n, i in inputs.items() if not i.per_station}
    stations: dict[str, Any] = {}
    for station in [at] if isinstance(at, str) else at:
        own = {name: each.bind(workspace, station) for name, each in inputs.items() if each.per_station}
        if all(own.values()):
            stations[station] = own
    if isinstance(at, str) and not stations:
        return []
    parameters = signature(declared.function).parameters
    needed = [
        each for name, each in shared.items() if getattr(parameters.get(name), "default", 0) is not None
    ]
    if declared.table is None and any(argument.is_empty for argument in needed):
        return []
    by_station = {station: _settings(own) for station, own in stations.items()}
    settings = _settings(shared) | (by_station[at] if isinstance(at, str) else {"stations": by_station})
    settings |= {} if declared.table else {"simulated": workspace.study.simulated}
    paths = {path for each in (shared, *stations.values()) for one in each.values() for path in one.inputs}
    place = (declared.name, at) if isinstance(at, str) else (declared.name,)
    results = partial(_results, declared, list(inputs), shared, stations)
    return [
        Target(workspace.path(*place, suffix=suffix), make, sorted(paths), settings)
        for suffix, make in files(declared, results, workspace.study.simulated)
    ]


def _settings(arguments: Arguments) -> dict[str, Any]:
    return {name: value for argument in arguments.values() for name, value in argument.settings.items()}


def _results(
    declared: Declared, parameters: Sequence[str], shared: Arguments, stations: Mapping[str, Arguments]
) -> dict[Any, Any]:
    """What the function returns, by station or under None. One station's inputs are held at a time."""
    values = {name: argument.load() for name, argument in shared.items()}
    if declared.calls != "once":
        return {
            station: _call(declared, values | {name: argument.load() for name, argument in own.items()})
            for station, own in stations.items()
        }
    for name in set(parameters) - values.keys():
        parts = {station: own[name].load() for station, own in stations.items()}
        tables = parts and all(isinstance(part, pd.DataFrame) for part in parts.values())
        values[name] = pd.concat(parts.values(), ignore_index=True) if tables else parts
    return {None: _call(declared, values)}


def _call(declared: Declared, values: Mapping[str, Any]) -> Any:
    """A figure that is drawn from marked test scores is labelled, and `render` prints the label on it."""
    result = declared(**values)
    if declared.table is None:
        from matplotlib.figure import Figure

        _require(declared, result, Figure, "a matplotlib Figure")
        if any(
            seen_days.has_marked_tests(rows) for rows in values.values() if isinstance(rows, pd.DataFrame)
        ):
            result.set_label(seen_days.ON_A_FIGURE)
    return result


def _require(declared: Declared, result: object, expected: type, what: str) -> None:
    if not isinstance(result, expected):
        given = "nothing" if result is None else f"a {type(result).__name__}"
        raise RivertempError(f"the function of {declared.name} returns {given}; it must return {what}")


def _table_files(declared: Declared, results: Results, _: bool) -> Iterator[tuple[str, partial[Product]]]:
    def make() -> Product:
        assert declared.table is not None
        frames, checks, facts = [], list[Check](), dict[str, Any]()
        for station, result in results().items():
            product = result if isinstance(result, Product) else Product(result)
            frame: Any = product.content
            _require(declared, frame, pd.DataFrame, "a data frame")
            frames.append(frame.assign(station=station) if station else frame)
            checks, facts = [*checks, *product.checks], {**facts, **product.facts}
        filled = [frame for frame in frames if len(frame)]
        whole = pd.concat(filled) if filled else declared.table.empty()
        try:
            return Product(declared.table.conform(whole), checks, facts)
        except (TypeError, ValueError) as error:
            message = f"the table {declared.table.name} has a value that is not of its column's kind: {error}"
            raise CheckError("schema", message) from None

    yield ".parquet", partial(make)


def _image_files(
    declared: Declared, results: Results, simulated: bool
) -> Iterator[tuple[str, partial[Product]]]:
    @cache
    def drawn(**options: int) -> dict[str, bytes]:
        from rivertemp_pipeline.publishing.figures.style import render

        return render(lambda: results().popitem()[1], simulated, **options)

    for suffix in (".png", ".svg"):
        yield suffix, partial(lambda suffix, **options: Product(drawn(**options)[suffix]), suffix)
