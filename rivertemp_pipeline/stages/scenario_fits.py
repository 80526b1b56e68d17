"""The scenario model's fits. They see only the days before test_start, so new days do not move them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.air2stream.response import Response, calibrate
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.schemas import AIR, DAILY, DISCHARGE, MEASURED, WATER, Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.workspace import Workspace

HISTORY, FIT = "scenario/history", "scenario/fit"
SCENARIO_HISTORY = Table(
    "scenario_history",
    "The days before test_start, which the scenario model learns from.",
    {
        **{name: DAILY.columns[name] for name in DAILY.keys},
        **{name: MEASURED[name] for name in (WATER, MAXIMUM, AIR, DISCHARGE)},
    },
    keys=DAILY.keys,
)


def stages(study: Study) -> list[Stage]:
    if not study.scenarios:
        return []
    return [
        Stage(
            name=HISTORY,
            kind=Kind.SPLIT,
            description=SCENARIO_HISTORY.description,
            plan=_plan_history,
            deps=["daily", "origins"],
            table=SCENARIO_HISTORY,
        ),
        Stage(
            name=FIT,
            kind=Kind.FIT,
            description="air2stream for each target, with the variants that give a scenario its range.",
            plan=_plan_fit,
            deps=[HISTORY],
            trains=True,
        ),
    ]


def fit_paths(workspace: Workspace, station: str) -> dict[str, str]:
    """By target; none at a station that no scenario names."""
    study = workspace.study
    wanted = any(scenario.applies(station, scenario.over) for scenario in study.scenarios)
    return {t: workspace.path(FIT, station, t, suffix=".safetensors") for t in study.targets if wanted}


def responses(lake: Lake, fits: dict[str, str], daily: str) -> dict[str, Response]:
    """Each target's fit, at the station's whole record."""
    days = lake.table(daily)
    return {
        target: Response(stored.from_bytes(lake.read(path)), _inputs(days, target))
        for target, path in fits.items()
    }


def _inputs(daily: pd.DataFrame, target: str) -> pd.DataFrame:
    return windows.calendar_days(daily, "with_discharge", target).reindex(columns=[WATER, AIR, DISCHARGE])


def _plan_history(workspace: Workspace, station: str) -> Sequence[Target]:
    daily, own = workspace.path("daily", station), origins(workspace, station)
    settings: dict[str, Any] = {
        "end": None if own.why_young else own.test_start,
        "targets": workspace.study.targets,
    }
    make = partial(_history, workspace.lake, daily, **settings)
    return [Target(workspace.path(HISTORY, station), make, [daily], settings)]


def _history(lake: Lake, daily: str, end: pd.Timestamp | None, targets: Sequence[str]) -> Product:
    days = lake.table(daily).reindex(columns=[*DAILY.keys, *targets, AIR, DISCHARGE])
    return Product(days[days["date"] < end].dropna(subset=days.columns[2:], how="all") if end else days[:0])


def _plan_fit(workspace: Workspace, station: str) -> Sequence[Target]:
    history = workspace.path(HISTORY, station)
    return [
        Target(path, partial(_fit, workspace.lake, history, target), [history], {"target": target})
        for target, path in fit_paths(workspace, station).items()
    ]


def _fit(lake: Lake, history: str, target: str) -> Product:
    days = lake.table(history)
    young = Fit(notes={"refusal": "the station's record is too short to fit the scenario model"})
    fit = calibrate(_inputs(days, target)) if len(days) else young
    return Product(stored.to_bytes(fit), facts={"trained": bool(fit.arrays)})
