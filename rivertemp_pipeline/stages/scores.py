"""The stages that read the predictions. Each holds one station's at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, StationStage, StudyStage, Target, Workspace
from rivertemp_pipeline.evaluation import metrics, representative_dates, sensitivity, significance
from rivertemp_pipeline.evaluation.comparisons import Rivals
from rivertemp_pipeline.evaluation.same_days import CONTEST, same_days
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.recurrent.forecaster import Lstm, Recurrent, Xlstm
from rivertemp_pipeline.stages.origins import is_southern, origins
from rivertemp_pipeline.stages.predictions import prediction_stages

CODE = ["evaluation.significance", "evaluation.representative_dates", "evaluation.sensitivity"]
LEAST_SHARE = 0.9  # of the days that any model forecast, which all should have


@dataclass(frozen=True)
class Forecasts:
    """Where one station's predictions lie, and what it takes to score them."""

    lake: Lake
    station: str
    paths: Sequence[str]
    daily: str
    target: str
    test_start: pd.Timestamp
    southern: bool

    @classmethod
    def of(cls, workspace: Workspace, station: str, names: Sequence[str]) -> "Forecasts":
        return cls(
            workspace.lake,
            station,
            [workspace.path(name, station) for name in names],
            workspace.path("daily", station),
            workspace.study.target,
            origins(workspace, station).test_start,
            is_southern(workspace, station),
        )

    @property
    def inputs(self) -> list[str]:
        return [self.daily, *self.paths]

    @property
    def settings(self) -> dict[str, Any]:
        return {"target": self.target, "test_start": self.test_start, "southern": self.southern}

    def scorable(self, **where: object) -> pd.DataFrame:
        parts = [metrics.select(self.lake.table(path), **where) for path in self.paths]
        observed = self.lake.table(self.daily, ["date", self.target]).set_index("date")[self.target]
        return same_days(pd.concat(parts, ignore_index=True), observed)


def rivals(study: Study) -> list[Rivals]:
    """The pairs of models that the papers compare."""
    models = study.models
    lstms, xlstms = ([name for name in models if isinstance(models[name], kind)] for kind in (Lstm, Xlstm))
    twins = [(name, twin) for name in models if (twin := f"{name}_no_physics") in models]
    networks = [Rivals("networks", xlstm, lstm) for xlstm in xlstms for lstm in lstms]
    return [*networks, *(Rivals("physics", *pair) for pair in twins)]


def grid_stages(workspace: Workspace) -> list[str]:
    """The predictions of the models whose grid has several points."""
    models = workspace.study.models.items()
    varied = [name for name, model in models if isinstance(model, Recurrent) and len(model.tasks()) > 1]
    return [stage for stage in prediction_stages(workspace) if stage.split("/")[1] in varied]


def stages(workspace: Workspace) -> list[Stage]:
    study, every = workspace.study, prediction_stages(workspace)
    combined = [
        (significance.DIEBOLD_MARIANO, every, partial(_diebold_mariano, rivals=rivals(study))),
        (representative_dates.DATE_ERRORS, every, partial(_date_errors, dates=study.dates)),
        (sensitivity.SENSITIVITY, grid_stages(workspace), partial(_sensitivity)),
    ]
    scores = StationStage(
        name="scores",
        description=metrics.SCORES.description,
        plan=partial(_plan_scores, workspace, every),
        deps=["daily", "origins", *every],
        table=metrics.SCORES,
        checks=["same_days"],
    )
    tables = [
        StudyStage(
            name=f"tables/{table.name}",
            description=table.description,
            plan=partial(_plan_table, workspace, table.name, names, make),
            deps=["daily", "origins", *names],
            table=table,
            checks=["dates_forecast"] if table is representative_dates.DATE_ERRORS else [],
        )
        for table, names, make in combined
        if names
    ]
    return [scores, *tables]


def _plan_scores(workspace: Workspace, names: Sequence[str], station: str) -> Sequence[Target]:
    forecasts, threshold_c = Forecasts.of(workspace, station, names), workspace.study.threshold_c
    make, settings = (
        partial(_scores, forecasts, threshold_c),
        {**forecasts.settings, "threshold_c": threshold_c},
    )
    return [Target(workspace.path("scores", station), make, forecasts.inputs, settings, CODE)]


def _plan_table(
    workspace: Workspace, table: str, names: Sequence[str], make: partial[Product], stations: Sequence[str]
) -> Sequence[Target]:
    every = [Forecasts.of(workspace, station, names) for station in stations]
    inputs = [path for forecasts in every for path in forecasts.inputs]
    settings = {"stations": {forecasts.station: forecasts.settings for forecasts in every}, **make.keywords}
    return [Target(workspace.path("tables", table), partial(make, every), inputs, settings, CODE)]


def _scores(forecasts: Forecasts, threshold_c: float) -> Product:
    rows = forecasts.scorable()
    scores = metrics.station_scores(rows, forecasts.southern, threshold_c).assign(station=forecasts.station)
    records = map(forecasts.lake.require, forecasts.paths)
    fitted = [record.stage.removeprefix("predictions/") for record in records if record.facts["rows"]]
    tested = metrics.select(rows, origin=forecasts.test_start, split="test")
    return Product(scores, [_same_days(tested, fitted)])


def _same_days(tested: pd.DataFrame, fitted: Sequence[str]) -> Check:
    """`fitted` names each model/scheme that the station takes part in."""
    if not fitted:
        return Check("same_days", False, "the station takes part in no scheme, so it has no scores")
    if tested.empty:
        return Check(
            "same_days", False, "no observed test day was forecast by every model, so none is scored"
        )
    days = tested.groupby(CONTEST).agg(scored=("date", "nunique"), offered=("offered", "max"))
    scored, offered = days.iloc[int((days["scored"] / days["offered"]).argmin())]
    message = f"the models are compared on the {scored} of {offered} test days that all of them forecast"
    enough = bool(scored >= LEAST_SHARE * offered)
    message += "" if enough else "; gaps in an input cost the rest"
    rivals = {f"{model}/{scheme}" for model, scheme in tested.groupby(["model", "scheme"]).size().index}
    if unscored := [name for name in fitted if name not in rivals]:
        message += f"; {', '.join(unscored)} forecast too few of them to be scored, for want of an input"
    return Check("same_days", enough and not unscored, message)


def _diebold_mariano(every: Sequence[Forecasts], rivals: Sequence[Rivals]) -> Product:
    tested = (forecasts.scorable(origin=forecasts.test_start, split="test") for forecasts in every)
    return Product(pd.concat(significance.station_tests(rows, rivals) for rows in tested))


def _date_errors(every: Sequence[Forecasts], dates: Sequence[date]) -> Product:
    parts, missed = [], []
    for forecasts in every:
        days = [pd.Timestamp(day) for day in dates] or representative_dates.default_dates(
            forecasts.test_start
        )
        rows = forecasts.scorable(split="test", mode="past", lead=1)
        parts.append(representative_dates.date_errors(rows, days, forecasts.southern))
        missed += [f"{forecasts.station} {day}" for day in dates if day not in set(parts[-1]["date"].dt.date)]
    message = (
        f"{len(missed)} representative date(s) left out, the first {missed[0]}: a date must be observed, and "
        "forecast by every model from a fit that has not seen it; move it into the test period"
        if missed
        else "no date that the study lists is left out"
    )
    return Product(pd.concat(parts), [Check("dates_forecast", not missed, message)])


def _sensitivity(every: Sequence[Forecasts]) -> Product:
    spreads = []
    for forecasts in every:
        for path in forecasts.paths:
            rows = forecasts.lake.table(path)
            spreads += sensitivity.spreads(rows[rows["origin"] >= forecasts.test_start])
    if not spreads:
        return Product(sensitivity.SENSITIVITY.empty())
    return Product(sensitivity.sensitivity(pd.concat(spreads, ignore_index=True)))
