"""The table of contents: a study's stages, in the order of the data's flow."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from rivertemp_pipeline.config import plugins
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages import (
    catu,
    daily,
    figures,
    fits,
    origins,
    predictions,
    raw,
    reach,
    reach_tables,
    readiness,
    readings,
    reconstruction,
    record_tables,
    report,
    scenario_fits,
    scenario_tables,
    scores,
    simulations,
    standards,
    windows,
    yangtze,
)
from rivertemp_pipeline.stages.declare import Declared
from rivertemp_pipeline.stages.inputs import Input, named_inputs, table_inputs
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import TWIN, plan_for, twin_name

# Each of these has a function `stages(study)`.
RECORDS = (raw, readings, daily, reach, reconstruction)
MODELS = (origins, windows, readiness, fits, predictions, scenario_fits)
# These declare tables and figures. A study has each one whose inputs it has.
RESULTS = (
    *(daily, reach_tables, simulations, scores, yangtze, catu),
    *(record_tables, standards, scenario_tables, figures),
)
# The maximum's twins of these read the mean's: it shares the test period, and stays above the mean.
AFTER_THE_MEAN = ("origins", "predictions/", "reconstruction")


def stages(study: Study, also: Collection[str] = ()) -> list[Stage]:
    """`also` names figures that a release holds, which the study may no longer call for."""
    modules = (*RECORDS, *(MODELS if study.models else ()))
    found = [stage for module in modules for stage in module.stages(study)]
    found += _twins(study) if len(study.targets) > 1 and not study.is_second_target else []
    declared = [each for module in RESULTS for each in vars(module).values() if isinstance(each, Declared)]
    offered = named_inputs(study, found)
    for each in declared:
        asked = each.kind == Kind.FIGURE and each.name in also
        if stage := (replace(each, when=bool) if asked else each).stage(study, offered):
            found.append(stage)
            offered |= table_inputs([stage])
    if study.is_second_target:
        return found
    for name in study.tables:
        if stage := _users_stage(name, study, offered, found):
            found.append(stage)
            offered |= table_inputs([stage])
    return [*found, report.stage(found)]


def _twins(study: Study) -> list[Stage]:
    """The maximum's stages in a study of both targets: the mean's once more, under names of their own."""
    return [
        replace(
            stage,
            name=twin_name(stage.name),
            description=f"For the daily maximum. {stage.description}",
            plan=partial(plan_for, MAXIMUM, stage.plan),
            deps=[
                *map(twin_name, stage.deps),
                *([stage.name] if stage.name.startswith(AFTER_THE_MEAN) else []),
            ],
            table=stage.table and _twin_table(stage.table),
        )
        for stage in stages(study.for_target(MAXIMUM))
        if twin_name(stage.name) != stage.name
    ]


def _twin_table(table: Table) -> Table:
    return replace(table, name=table.name + TWIN, description=f"For the daily maximum. {table.description}")


def _users_stage(
    name: str, study: Study, offered: Mapping[str, Input], earlier: Sequence[Stage]
) -> Stage | None:
    """An entry of the study's `tables`. The user asked for it, so a missing input is an error."""
    declared, place = plugins.find("table", name, {}), f"study {study.name}: tables: {name}"
    if not isinstance(declared, Declared):
        raise plugins.PluginError(f"{place} is not a function decorated with `table(...)` or `figure(...)`")
    if not declared.when(study):
        return None
    taken = {stage.name.lower() for stage in earlier} | {f"tables/{each.lower()}" for each in offered}
    if declared.name.lower() in taken:
        raise plugins.PluginError(f"{place}: the study has {declared.name} already; choose another name")
    if missing := declared.missing(offered):
        raise plugins.PluginError(
            f"{place}: {unknown('input', missing[0], offered)}. Each parameter must name an input that this "
            "study has, or a table that is listed earlier"
        )
    stage = declared.stage(study, offered)
    # The statement that gives it its name counts too, as in `hot_days = days_above(25)`.
    module, _, statement = plugins.full_reference("table", name, {}).partition(":")
    named = SimpleNamespace(__module__=module, __qualname__=statement)
    return stage and replace(stage, uses=[*stage.uses, named])


def needed_for(graph: Sequence[Stage], names: Collection[str]) -> list[Stage]:
    """The stages named and all those upstream of them, in order."""
    needed = set(names)
    for stage in reversed(graph):
        if stage.name in needed:
            needed.update(stage.deps)
    return [stage for stage in graph if stage.name in needed]


PHASES = {
    "prepare": "Collect, clean and split the stations' records.",
    "train": "Fit and run each station's own models.",
    "pool": "Fit the models that pool the stations.",
    "score": "Run the pooled models at each station, and score all its models.",
    "tables": "Combine the stations into tables, figures and the report.",
}


def phases(graph: Sequence[Stage]) -> dict[str, list[Stage]]:
    """Within a phase, the stations are independent. All data is checked before any model trains."""
    order, phase = list(PHASES), dict[str, str]()
    for stage in graph:
        if stage.per_station:
            own = "train" if stage.trains else "prepare"
            latest = max([own, *(phase[name] for name in stage.deps)], key=order.index)
            phase[stage.name] = "score" if latest == "pool" else latest
        else:
            phase[stage.name] = "pool" if stage.scope == "pool" else "tables"
    return {name: found for name in order if (found := [s for s in graph if phase[s.name] == name])}
