"""air2stream's free-running simulations, and their errors in calibration and validation."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from rivertemp_pipeline.engine.stage import Product, Stage, StationStage, StudyStage, Target, Workspace
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.simulations import SIMULATION_RMSE, SIMULATIONS, free_runs, summarize
from rivertemp_pipeline.models.air2stream.forecaster import Air2stream
from rivertemp_pipeline.stages.predictions import Fitted

CODE = ["evaluation.simulations", "evaluation.metrics", "models.stored"]


def stages(workspace: Workspace) -> list[Stage]:
    names = [name for name, model in workspace.study.models.items() if isinstance(model, Air2stream)]
    if not names:
        return []
    fits = [f"fits/{name}/{scheme}" for name in names for scheme in workspace.study.schemes]
    return [
        StationStage(
            name="simulations",
            description=SIMULATIONS.description,
            plan=partial(_plan_runs, workspace, names),
            deps=["daily", "origins", *fits],
            table=SIMULATIONS,
        ),
        StudyStage(
            name=f"tables/{SIMULATION_RMSE.name}",
            description=SIMULATION_RMSE.description,
            plan=partial(_plan_errors, workspace, names),
            deps=["simulations", *fits],
            table=SIMULATION_RMSE,
        ),
    ]


def _variants(workspace: Workspace, names: Sequence[str], station: str) -> list[Fitted]:
    schemes = workspace.study.schemes
    variants = [Fitted.of(workspace, name, scheme, station) for name in names for scheme in schemes]
    return [variant for variant in variants if variant.origins.test_start in variant.paths]


def _target(path: str, make: partial[Product], variants: Sequence[Fitted], *more: str) -> list[Target]:
    inputs = sorted({*more, *(path for variant in variants for path in variant.inputs)})
    return [Target(path, make, inputs, {"variants": [variant.settings for variant in variants]}, CODE)]


def _labels(variant: Fitted) -> dict[str, str]:
    return {"station": variant.station, "model": variant.name, "scheme": variant.scheme}


def _plan_runs(workspace: Workspace, names: Sequence[str], station: str) -> list[Target]:
    variants = _variants(workspace, names, station)
    return _target(workspace.path("simulations", station), partial(_run, variants), variants)


def _run(variants: Sequence[Fitted]) -> Product:
    runs = [SIMULATIONS.empty()]
    for variant in variants:
        start = variant.origins.test_start
        runs.append(free_runs(variant.fits(start)[0], variant.days().days, start).assign(**_labels(variant)))
    return Product(pd.concat(runs))


def _plan_errors(workspace: Workspace, names: Sequence[str], stations: Sequence[str]) -> list[Target]:
    variants = [variant for station in stations for variant in _variants(workspace, names, station)]
    paths = {station: workspace.path("simulations", station) for station in stations}
    make = partial(_errors, variants, paths)
    return _target(workspace.path("tables", SIMULATION_RMSE.name), make, variants, *paths.values())


def _errors(variants: Sequence[Fitted], paths: Mapping[str, str]) -> Product:
    rows = []
    for variant in variants:
        runs = select(variant.lake.table(paths[variant.station]), **_labels(variant))
        rows.append({**_labels(variant), **summarize(variant.fits(variant.origins.test_start)[0], runs)})
    return Product(pd.DataFrame(rows, columns=list(SIMULATION_RMSE.columns)))
