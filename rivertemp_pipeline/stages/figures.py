"""The figures of the stations, the forecasts and the Yangtze paper. One with nothing to show has no files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.engine.stage import Stage, StudyStage, Target, Workspace
from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import best_on_validation, next_day, select
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.stages import tables
from rivertemp_pipeline.stages.images import images
from rivertemp_pipeline.stages.predictions import prediction_stages
from rivertemp_pipeline.stages.scores import grid_stages

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Files = Mapping[str, Mapping[str, str]]  # by per-station stage, then by station

CODE = [f"publishing.figures.{name}" for name in ("stations", "forecasts", "yangtze")]
MOST_FORECAST_PANELS = 5
DESCRIPTIONS = {
    "map": "The stations that have coordinates.",
    "records": "Daily water temperature, after quality control. A gap shows as a break or in grey.",
    "lag_correlations": "Spearman correlations of water temperature with earlier discharge. The raw values "
    "mostly show the seasonal cycle that the two share; the anomalies have it removed.",
    "forecasts": "Test forecasts of the model that was best on validation, beside what was observed. Of many "
    "stations, those shown span the range from the least error to the greatest.",
    "skill_by_lead": "Test RMSE by days ahead, as the mean of the stations.",
    "hyperparameter_sensitivity": "How far the forecasts move when one hyperparameter varies: the median, "
    "the quartiles, and the tenth and ninetieth percentiles (Yangtze paper, Figure 2).",
    "hyperparameter_cases": "For each hyperparameter, the validation days around its largest effect on a "
    "forecast (Yangtze paper, Figure 3).",
    "seasons": "Error on the representative dates, by season and group (Yangtze paper, Figure 4).",
    "discharge_effect": "What adding discharge does to the error a day ahead. Left of the line, it helps "
    "(Yangtze paper, Figure 5).",
    "networks": "The xLSTM's error a day ahead less the LSTM's. Left of the line, the xLSTM is better "
    "(Yangtze paper, Figure 6).",
}


def stages(workspace: Workspace) -> list[Stage]:
    study = workspace.study

    def figure(
        name: str, draw: Callable[..., "Figure"], table: str = "", files: Sequence[str] = (), **settings: Any
    ) -> Stage:
        return StudyStage(
            name=f"figures/{name}",
            description=DESCRIPTIONS[name],
            plan=partial(_plan, workspace, name, draw, table, files, settings),
            deps=[*([f"tables/{table}"] if table else []), *files],
        )

    sites = [
        entry.model_dump(include={"station", "group", "latitude", "longitude"})
        for _, entry in sorted(study.by_station.items())
        if entry.latitude is not None and entry.longitude is not None
    ]
    found = [
        # With an unpartitioned root in the graph, the UI would not let a backfill choose its stations.
        *([replace(figure("map", _map, sites=sites), deps=["daily"])] if len(sites) > 1 else []),
        figure("records", _records, files=["daily"], target=study.target, threshold_c=study.threshold_c),
        figure("lag_correlations", _lag_correlations, "lag_correlations"),
    ]
    if not study.models:
        return found
    found.append(figure("forecasts", _forecasts, "metrics", ["origins", *prediction_stages(workspace)]))
    found.append(figure("seasons", _seasons, "groups"))
    if any(model.leads > 1 for name, model in study.models.items() if name != PERSISTENCE):
        found.append(figure("skill_by_lead", _skill_by_lead, "metrics"))
    if grids := grid_stages(workspace):
        found.append(figure("hyperparameter_sensitivity", _spreads, "hyperparameter_sensitivity"))
        found.append(figure("hyperparameter_cases", _spread_cases, "hyperparameter_sensitivity", grids))
    differences = {"discharge_effect": "With discharge less without", "networks": "xLSTM less LSTM"}
    made = {stage.name for stage in tables.stages(workspace)}
    found += [
        figure(name, _differences, name, what=what)
        for name, what in differences.items()
        if f"tables/{name}" in made
    ]
    return found


def _plan(
    workspace: Workspace,
    name: str,
    draw: Callable[..., "Figure"],
    table: str,
    names: Sequence[str],
    settings: Mapping[str, Any],
    stations: Sequence[str],
) -> Sequence[Target]:
    paths = [workspace.path("tables", table)] if table else []
    for facts in (workspace.lake.require(path).facts for path in paths):
        if not facts.get("test_rows", facts["rows"]):
            return []
    files = {stage: {station: workspace.path(stage, station) for station in stations} for stage in names}
    inputs = [*paths, *(path for own in files.values() for path in own.values())]
    drawing = partial(draw, workspace.lake, *paths, *([files] if files else []), **settings)
    return images(workspace, "figures", name, draw=drawing, inputs=inputs, settings=settings, code=CODE)


def _map(lake: Lake, sites: Sequence[Mapping[str, Any]]) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    return stations.station_map(pd.DataFrame(sites))


def _records(lake: Lake, files: Files, target: str, threshold_c: float) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    temperatures = {
        station: lake.table(path).set_index("date").reindex(columns=[target])[target]
        for station, path in files["daily"].items()
    }
    return stations.records(temperatures, f"{VARIABLES[target].label}, °C", threshold_c)


def _lag_correlations(lake: Lake, table: str) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    return stations.lag_correlations(lake.table(table))


def _forecasts(lake: Lake, table: str, files: Files) -> "Figure":
    from rivertemp_pipeline.publishing.figures import forecasts

    metrics = lake.table(table)
    tested, best = next_day(metrics, "station"), best_on_validation(metrics)
    rows = tested if best is None else select(tested, model=best["model"], scheme=best["scheme"])
    model, scheme = (rows if len(rows) else tested).iloc[0][["model", "scheme"]]
    ranked = select(tested, model=model, scheme=scheme).sort_values("rmse_c", kind="stable")
    shown = ranked.iloc[np.unique(np.linspace(0, len(ranked) - 1, MOST_FORECAST_PANELS).round().astype(int))]
    panels = {}
    for station in shown["station"]:
        start = pd.Timestamp(lake.require(files["origins"][station]).facts["test_start"])
        predictions = lake.table(files[f"predictions/{model}/{scheme}"][station])
        panels[station] = select(predictions, origin=start, selected=True, split="test", mode="past", lead=1)
    return forecasts.against_observations(panels, f"{model} ({scheme.replace('_', ' ')})")


def _skill_by_lead(lake: Lake, table: str) -> "Figure":
    from rivertemp_pipeline.publishing.figures import forecasts

    metrics = lake.table(table)
    tested = select(metrics[metrics["model"] != PERSISTENCE], split="test")
    return forecasts.by_lead(metrics, _widest_scheme(tested, "stations"))


def _seasons(lake: Lake, table: str) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    groups = lake.table(table)
    return yangtze.seasons(groups, _widest_scheme(groups, "stations"))


def _spreads(lake: Lake, table: str) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.spreads(_study_spreads(lake, table))


def _spread_cases(lake: Lake, table: str, files: Files) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    largest = _study_spreads(lake, table).sort_values("max_c", kind="stable").groupby("parameter").tail(1)
    cases = [
        (case, lake.table(files[f"predictions/{case['model']}/{case['scheme']}"][case["max_station"]]))
        for _, case in largest.sort_values("parameter").iterrows()
    ]
    return yangtze.spread_cases(cases)


def _differences(lake: Lake, table: str, what: str) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.differences(lake.table(table), what)


def _study_spreads(lake: Lake, table: str) -> pd.DataFrame:
    rows = select(lake.table(table), level="study")
    return select(rows, scheme=_widest_scheme(rows, "days"))


def _widest_scheme(rows: pd.DataFrame, count: str) -> str:
    """The scheme that covers the most. On a tie it is no_discharge, as in the paper."""
    return str(rows.groupby("scheme")[count].max().idxmax())
