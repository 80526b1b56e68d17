"""The Catu paper's analyses: input statistics, peaks, later campaigns, attribution, and the PINN's own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from rivertemp_pipeline.engine.stage import Product, Stage, StationStage, StudyStage, Target, Workspace
from rivertemp_pipeline.evaluation import attribution, campaigns, input_summary, peaks, physics
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.pinn.forecaster import PinnLstm
from rivertemp_pipeline.schemas import HYPERPARAMETERS, Table
from rivertemp_pipeline.stages.images import images
from rivertemp_pipeline.stages.predictions import Fitted, prediction_stages
from rivertemp_pipeline.stages.scores import Forecasts
from rivertemp_pipeline.windows import Scheme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CODE = [f"evaluation.{name}" for name in ("attribution", "campaigns", "input_summary", "peaks", "physics")]
CODE += ["evaluation.metrics", "models.stored"]
FIGURES = {
    "peaks": "The warmest day of each test month, as observed and as forecast a day ahead.",
    "attribution": "What each input does for the next-day forecast, as a mean over the stations.",
    "losses": "The terms of the hybrid's training loss by epoch, as the median over a model's fits.",
}


def stages(workspace: Workspace) -> list[Stage]:
    study, predictions = workspace.study, prediction_stages(workspace)
    hybrids = {name: model for name, model in study.models.items() if isinstance(model, PinnLstm)}
    forecasts = partial(_forecasts, workspace)
    found = [
        _gathered(workspace, input_summary.INPUT_SUMMARY, [], partial(forecasts, []), _input_summary),
        _gathered(
            workspace,
            peaks.MONTHLY_PEAKS,
            predictions,
            partial(forecasts, predictions),
            partial(_peaks, threshold_c=study.threshold_c),
        ),
        _derived(workspace, peaks.EXTREMES, "monthly_peaks", partial(peaks.extremes)),
        _gathered(workspace, campaigns.CAMPAIGNS, predictions, partial(forecasts, predictions), _campaigns),
        _figure(workspace, "peaks", ["monthly_peaks"]),
    ]
    if study.attribution or (study.attribution is None and hybrids):
        found += _attribution_stages(workspace)
    if hybrids:
        found += _hybrid_stages(workspace, hybrids)
    return found


def _attribution_stages(workspace: Workspace) -> list[Stage]:
    by_station = StationStage(
        name="attribution",
        description=attribution.ATTRIBUTION.description,
        plan=partial(_plan_attribution, workspace),
        deps=[
            "daily",
            "origins",
            *_fit_stages(workspace, workspace.study.models),
            *prediction_stages(workspace),
        ],
        table=attribution.ATTRIBUTION,
    )
    tables = (attribution.INPUT_SENSITIVITY, attribution.INPUT_ABLATION)
    return [
        by_station,
        *(_table(table, partial(_plan_columns, workspace, table), [by_station.name]) for table in tables),
        _figure(workspace, "attribution", [table.name for table in tables]),
    ]


def _hybrid_stages(workspace: Workspace, hybrids: Mapping[str, PinnLstm]) -> list[Stage]:
    fits, fitted = _fit_stages(workspace, hybrids), partial(_fitted, workspace, list(hybrids))
    twins = {
        name: other
        for name, model in hybrids.items()
        for other, twin in hybrids.items()
        if model.physics and twin == model.model_copy(update={"physics": False})
    }
    return [
        _gathered(workspace, physics.LOSSES, fits, fitted, _losses),
        _gathered(workspace, physics.HEAT_COEFFICIENTS, fits, fitted, _coefficients),
        _derived(workspace, physics.PHYSICS, "metrics", partial(physics.physics, twins=twins)),
        _figure(workspace, "losses", ["losses"]),
    ]


def _fit_stages(workspace: Workspace, models: Mapping[str, object]) -> list[str]:
    return [f"fits/{name}/{scheme}" for name in models for scheme in workspace.study.schemes]


def _forecasts(workspace: Workspace, names: Sequence[str], station: str) -> list[Forecasts]:
    return [Forecasts.of(workspace, station, names)]


def _fitted(workspace: Workspace, models: Sequence[str], station: str) -> list[Fitted]:
    """Those that have a fit at test_start."""
    every = (
        Fitted.of(workspace, name, scheme, station) for name in models for scheme in workspace.study.schemes
    )
    return [fitted for fitted in every if fitted.origins.test_start in fitted.paths]


def _table(table: Table, plan: Callable[[Sequence[str]], Sequence[Target]], deps: Sequence[str]) -> Stage:
    return StudyStage(
        name=f"tables/{table.name}", description=table.description, deps=deps, table=table, plan=plan
    )


def _gathered(
    workspace: Workspace,
    table: Table,
    deps: Sequence[str],
    parts_of: Callable[[str], Sequence[Forecasts | Fitted]],
    summarize: Callable[..., pd.DataFrame],
) -> Stage:
    """A table with rows from each part of each station, which are read one at a time."""

    def plan(stations: Sequence[str]) -> list[Target]:
        parts = [part for station in stations for part in parts_of(station)]
        settings = {"parts": [part.settings for part in parts], **getattr(summarize, "keywords", {})}
        inputs = sorted({path for part in parts for path in part.inputs})
        make = partial(_gather, table, parts, summarize)
        return [Target(workspace.path("tables", table.name), make, inputs, settings, CODE)]

    return _table(table, plan, ["daily", "origins", *deps])


def _gather(
    table: Table, parts: Sequence[Forecasts | Fitted], summarize: Callable[..., pd.DataFrame]
) -> Product:
    frames = [table.empty()]
    for part in parts:
        names = {"model": part.name, "scheme": part.scheme} if isinstance(part, Fitted) else {}
        frames.append(summarize(part).assign(station=part.station, **names))
    return Product(pd.concat(frames))


def _derived(workspace: Workspace, table: Table, source: str, derive: partial[pd.DataFrame]) -> Stage:
    path = workspace.path("tables", source)
    make = partial(_derive, workspace.lake, path, derive)
    target = Target(workspace.path("tables", table.name), make, [path], derive.keywords, CODE)
    return _table(table, lambda _: [target], [f"tables/{source}"])


def _derive(lake: Lake, path: str, derive: Callable[[pd.DataFrame], pd.DataFrame]) -> Product:
    return Product(derive(lake.table(path)))


def _input_summary(forecasts: Forecasts) -> pd.DataFrame:
    days = forecasts.lake.table(forecasts.daily).set_index("date")
    return input_summary.input_summary(days, forecasts.test_start)


def _next_day(forecasts: Forecasts) -> pd.DataFrame:
    rows = forecasts.scorable(origin=forecasts.test_start, split="test", mode="past", lead=1)
    return rows[rows["selected"]]


def _peaks(forecasts: Forecasts, threshold_c: float) -> pd.DataFrame:
    return peaks.monthly_peaks(_next_day(forecasts), threshold_c)


def _campaigns(forecasts: Forecasts) -> pd.DataFrame:
    days = forecasts.lake.table(forecasts.daily, ["date", forecasts.target]).set_index("date")
    spans = campaigns.later_campaigns(days[forecasts.target], forecasts.test_start)
    return campaigns.CAMPAIGNS.empty() if spans.empty else campaigns.campaigns(_next_day(forecasts), spans)


def _notes(fitted: Fitted) -> Mapping[str, Any]:
    return fitted.fits(fitted.origins.test_start)[0].notes


def _losses(fitted: Fitted) -> pd.DataFrame:
    losses = pd.DataFrame(_notes(fitted)["losses"])
    return losses.assign(epoch=losses.index + 1)


def _coefficients(fitted: Fitted) -> pd.DataFrame:
    return pd.DataFrame(_notes(fitted)["coefficients"])


def _plan_attribution(workspace: Workspace, station: str) -> list[Target]:
    parts = _fitted(workspace, list(workspace.study.models), station)
    predictions = {
        (p.name, p.scheme): workspace.path("predictions", p.name, p.scheme, station) for p in parts
    }
    return [
        Target(
            workspace.path("attribution", station),
            partial(_gather, attribution.ATTRIBUTION, parts, partial(_attribution, predictions)),
            sorted({*predictions.values(), *(path for part in parts for path in part.inputs)}),
            {"parts": [part.settings for part in parts]},
            [*CODE, *sorted({type(part.model).__module__ for part in parts})],
        )
    ]


def _attribution(predictions: Mapping[tuple[str, Scheme], str], fitted: Fitted) -> pd.DataFrame:
    start, columns = fitted.origins.test_start, ["origin", "selected", *HYPERPARAMETERS]
    rows = select(
        fitted.lake.table(predictions[fitted.name, fitted.scheme], columns), origin=start, selected=True
    )
    selected = {name: rows[name].iloc[0] for name in HYPERPARAMETERS if rows[name].notna().any()}
    return attribution.attribution(fitted.model, fitted.fits(start), fitted.days(), start, selected)


def _plan_columns(workspace: Workspace, table: Table, stations: Sequence[str]) -> list[Target]:
    paths = [workspace.path("attribution", station) for station in stations]
    return [
        Target(
            workspace.path("tables", table.name),
            partial(_columns, workspace.lake, table, paths),
            paths,
            code=CODE,
        )
    ]


def _columns(lake: Lake, table: Table, paths: Sequence[str]) -> Product:
    return Product(pd.concat(lake.table(path, list(table.columns)) for path in paths))


def _figure(workspace: Workspace, name: str, tables: Sequence[str]) -> Stage:
    paths = [workspace.path("tables", table) for table in tables]
    draw, code = partial(_draw, workspace.lake, name, paths), ["publishing.figures.catu"]
    return StudyStage(
        name=f"figures/{name}",
        description=FIGURES[name],
        plan=lambda _: images(workspace, "figures", name, draw=draw, inputs=paths, code=code),
        deps=[f"tables/{table}" for table in tables],
    )


def _draw(lake: Lake, name: str, paths: Sequence[str]) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    figure: Figure = getattr(catu, name)(*map(lake.table, paths))
    return figure
