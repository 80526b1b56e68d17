"""The graph of one study: its stages in the order of the data's flow, and the phases that a build runs."""

from collections.abc import Collection, Sequence

from rivertemp_pipeline.engine.stage import Stage, StationStage, Workspace
from rivertemp_pipeline.stages import (
    catu,
    cleaning,
    figures,
    fits,
    origins,
    predictions,
    raw,
    reach,
    reach_tables,
    readiness,
    record_tables,
    report,
    scores,
    simulations,
    tables,
    windows,
)

RECORDS = (raw, cleaning, reach, reach_tables)
FORECASTS = (origins, windows, readiness, fits, predictions, simulations, scores, tables, catu)
PUBLISHING = (record_tables, figures)

PHASES = {
    "prepare": "Collect, clean and split one station's records.",
    "train": "Fit and run one station's own models.",
    "pool": "Fit the models that pool the stations.",
    "score": "Run the pooled models at one station, and score all its models.",
    "tables": "Combine the stations into tables, figures and the report.",
}


def stages(workspace: Workspace) -> list[Stage]:
    modules = (*RECORDS, *(FORECASTS if workspace.study.models else ()), *PUBLISHING)
    found = [stage for module in modules for stage in module.stages(workspace)]
    return [*found, *report.stages(workspace, found)]


def needed_for(graph: Sequence[Stage], names: Collection[str]) -> list[Stage]:
    """The stages named and all those upstream of them, in order."""
    needed = set(names)
    for stage in reversed(graph):
        if stage.name in needed:
            needed.update(stage.deps)
    return [stage for stage in graph if stage.name in needed]


def phases(graph: Sequence[Stage]) -> dict[str, list[Stage]]:
    """Dagster runs one job for either one station or the study, so a mixed graph takes several in turn."""
    order = list(PHASES)
    feeds_stations = {name for stage in graph if isinstance(stage, StationStage) for name in stage.deps}
    phase: dict[str, str] = {}
    for stage in graph:
        if isinstance(stage, StationStage):
            own = "train" if stage.trains else "prepare"
            latest = max([own, *(phase[name] for name in stage.deps)], key=order.index)
            phase[stage.name] = "score" if latest == "pool" else latest
        else:
            phase[stage.name] = "pool" if stage.name in feeds_stations else "tables"
    return {name: found for name in order if (found := [s for s in graph if phase[s.name] == name])}
