"""What a declared table or figure can ask for, by the name of a parameter.

Besides the names here, any table of the study can be asked for by its own name, such as `daily` or `metrics`.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.cleaning.hemisphere import placed_south
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.evaluation import seen_days
from rivertemp_pipeline.evaluation.comparisons import Rivals
from rivertemp_pipeline.evaluation.scenarios import Scenario
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.publishing.names import station_names
from rivertemp_pipeline.stages import fits, scenario_fits
from rivertemp_pipeline.stages.origins import is_southern, origins, scored_starts
from rivertemp_pipeline.stages.predictions import Fitted, Forecasts
from rivertemp_pipeline.stages.reach import solvable
from rivertemp_pipeline.stages.workspace import Workspace

NETWORKS = ("lstm", "xlstm")
SEEN_SPLITS = "seen_splits"
FEW_STATIONS = 3


@dataclass(frozen=True)
class Argument:
    """A parameter's value, which is loaded only when a file is made, and all that it depends on."""

    load: Callable[[], Any]
    inputs: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    is_empty: bool = False  # a table with no rows to draw


@dataclass(frozen=True)
class Input:
    """`bind` is called with the workspace and a station. It gives None if the station lacks the input."""

    bind: Callable[[Workspace, Any], Argument | None]
    deps: Sequence[str] = ()
    per_station: bool = True
    uses: Sequence[type] = ()


def named_inputs(study: Study, graph: Sequence[Stage]) -> dict[str, Input]:
    """Those that this study has, given its stages up to the predictions."""
    models, entries = study.models, [study.by_station[name] for name in sorted(study.by_station)]
    placed = all(placed_south(entry.latitude, entry.timezone) is not None for entry in entries)
    settings = {
        "target": study.target,
        "threshold_c": study.threshold_c,
        "dates": study.dates,
        "station_groups": {entry.station: entry.group for entry in entries},
        "station_names": station_names({entry.station: entry.name for entry in entries}),
        "rivals": rivals(study),
        "physics_twins": physics_twins(study),
    }
    found = {name: Input(partial(_setting, name, value), (), False) for name, value in settings.items()}
    found |= {
        "station": _fact("station", lambda _, station: station),
        "site": Input(_site),
        "station_standards": Input(_standards),
        "station_scenarios": _fact("scenarios", _scenarios),
        "responses": Input(_responses, ["daily", scenario_fits.FIT]),
        "southern": _fact("southern", is_southern, *([] if placed else ["origins" if models else "daily"])),
        "test_start": Input(_test_start, ["origins"]),
        "test_starts": Input(_test_starts, ["origins"], per_station=False),
        "target_days": Input(_target_days, ["daily"]),
        "few_records": Input(_few_records, ["daily"]),
        "logged_water": Input(_logged_water, ["readings"]),
        "sensors": Input(_sensors, ["readings", "reach/history", "reach/fit", "reach/field"]),
    }
    grids = [name for name, model in models.items() if model.family in NETWORKS and len(model.tasks()) > 1]
    for name, chosen in {"forecasts": list(models), "grid_forecasts": grids}.items():
        if stages := [f"predictions/{model}/{scheme}" for model in chosen for scheme in study.schemes]:
            found[name] = Input(partial(_forecasts, stages), ["daily", "origins", *stages])
    for name, family in {"fits": None, "hybrid_fits": "pinn_lstm", "air2stream_fits": "air2stream"}.items():
        if chosen := [model for model in models if family in (None, models[model].family)]:
            stages = [fits.stage_name(model, scheme) for model in chosen for scheme in study.schemes]
            uses = [type(models[model]) for model in chosen]
            found[name] = Input(partial(_fits, chosen), ["daily", "origins", *stages], uses=uses)
    if shipped := [name for name, model in models.items() if model.uses_shipped_weights]:
        found[SEEN_SPLITS] = Input(partial(_seen_splits, shipped), ["origins"])
    built = {stage.name for stage in graph}
    return {name: each for name, each in found.items() if built.issuperset(each.deps)} | table_inputs(graph)


def table_inputs(graph: Sequence[Stage]) -> dict[str, Input]:
    holders = defaultdict(list)
    for stage in graph:
        if stage.table and stage.scope != "pool":
            holders[stage.table.name].append(stage)
    return {
        name: Input(partial(_table, own), [stage.name for stage in own], own[0].per_station)
        for name, own in holders.items()
    }


def rivals(study: Study) -> list[Rivals]:
    """The pairs of models that the papers compare."""
    models = study.models
    lstms, xlstms = ([name for name in models if models[name].family == family] for family in NETWORKS)
    twins = [(name, twin) for name in models if (twin := f"{name}_no_physics") in models]
    networks = [Rivals("networks", xlstm, lstm) for xlstm in xlstms for lstm in lstms]
    return [*networks, *(Rivals("physics", *pair) for pair in twins)]


def physics_twins(study: Study) -> dict[str, str]:
    """Each hybrid, with the model that differs from it only by having no physics."""
    hybrids = {name: model for name, model in study.models.items() if model.family == "pinn_lstm"}
    return {
        name: other
        for name, model in hybrids.items()
        for other, twin in hybrids.items()
        if twin != model and twin == model.model_copy(update={"physics": False})
    }


def _setting(name: str, value: object, *_: object) -> Argument:
    return Argument(lambda: value, settings={name: value})


def _fact(name: str, find: Callable[[Workspace, str], object], *deps: str) -> Input:
    return Input(lambda workspace, station: _setting(name, find(workspace, station)), deps)


def _test_start(workspace: Workspace, station: str) -> Argument | None:
    own = origins(workspace, station)
    return None if own.why_young else _setting("test_start", own.test_start)


def _test_starts(workspace: Workspace, _: None) -> Argument:
    return _setting("test_starts", scored_starts(workspace))


def _seen_splits(models: Sequence[str], workspace: Workspace, station: str) -> Argument:
    """See `evaluation.seen_days`."""
    facts = workspace.lake.require(workspace.path("origins", station)).facts
    group = workspace.study.by_station[station].group
    rows = [
        (station, group, model, origin, split, origin == facts["test_start"])
        for origin, split in facts.get("seen", ())
        for model in models
    ]
    return Argument(lambda: pd.DataFrame(rows, columns=seen_days.COLUMNS), settings={SEEN_SPLITS: rows})


def _site(workspace: Workspace, station: str) -> Argument:
    entry = workspace.study.by_station[station]
    site = entry.model_dump(include={"name", "group", "latitude", "longitude", "timezone", "labels"})
    return _setting("site", site | {"depth_m": entry.depth_m or (entry.reach and entry.reach.depth_m)})


def _standards(workspace: Workspace, station: str) -> Argument:
    own = workspace.study.standards_at(station)
    return Argument(lambda: own, settings={"standards": list(map(asdict, own))})


def _scenarios(workspace: Workspace, station: str) -> list[Scenario]:
    return [scenario for scenario in workspace.study.scenarios if scenario.applies(station, "record")]


def _responses(workspace: Workspace, station: str) -> Argument:
    """The scenario model of each target."""
    paths, daily = scenario_fits.fit_paths(workspace, station), workspace.path("daily", station)
    return Argument(partial(scenario_fits.responses, workspace.lake, paths, daily), [daily, *paths.values()])


def _table(stages: Sequence[Stage], workspace: Workspace, station: str | None) -> Argument:
    paths = [workspace.path(stage.name) for stage in stages]
    if station is not None:
        paths = [target.path for stage in stages for target in stage.plan(workspace, station)]
        paths = [path for path in paths if path.endswith(".parquet")]
    facts = workspace.lake.require(paths[0]).facts if station is None else {"rows": 1}
    contract = stages[0].table
    assert contract is not None

    def load() -> pd.DataFrame:
        return pd.concat(map(workspace.lake.table, paths), ignore_index=True) if paths else contract.empty()

    return Argument(load, paths, is_empty=not facts.get("test_rows", facts["rows"]))


def _target_days(workspace: Workspace, station: str) -> Argument:
    path, target = workspace.path("daily", station), workspace.study.target
    return Argument(partial(_column, workspace.lake, path, target), [path], {"target": target})


def _few_records(workspace: Workspace, station: str) -> Argument:
    """As `target_days`, in a study small enough to draw each station as a line. In others, None."""
    few = len(workspace.study.stations) <= FEW_STATIONS
    return _target_days(workspace, station) if few else Argument(lambda: None)


def _column(lake: Lake, path: str, name: str) -> pd.Series:
    return lake.table(path).set_index("date").reindex(columns=[name])[name]


def _logged_water(workspace: Workspace, station: str) -> Argument | None:
    """The readings and their time zone, if a logger measured the water."""
    path = workspace.path("readings", station)
    facts = workspace.lake.require(path).facts
    zone = {"timezone": facts["timezone"]}
    found = Argument(lambda: (workspace.lake.table(path), facts["timezone"]), [path], zone)
    return found if facts["logged_water"] else None


def _forecasts(stages: Sequence[str], workspace: Workspace, station: str) -> Argument | None:
    if origins(workspace, station).why_young:
        return None
    forecasts = Forecasts.of(workspace, station, stages)
    return Argument(lambda: forecasts, forecasts.inputs, forecasts.settings)


def _fits(models: Sequence[str], workspace: Workspace, station: str) -> Argument:
    """The models that have a fit at test_start."""
    every = (Fitted.of(workspace, name, s, station) for name in models for s in workspace.study.schemes)
    found = [fitted for fitted in every if fitted.origins.test_start in fitted.paths]
    settings = {"fits": {f"{fitted.name}/{fitted.scheme}": fitted.settings for fitted in found}}
    return Argument(lambda: found, [path for fitted in found for path in fitted.inputs], settings)


def _sensors(workspace: Workspace, station: str) -> Argument | None:
    if (sensors := solvable(workspace, station)) is None:
        return None
    return Argument(lambda: sensors, [sensors.readings, sensors.fit, sensors.field], sensors.dated_settings)
