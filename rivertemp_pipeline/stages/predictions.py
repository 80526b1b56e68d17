"""Predictions: one asset per model and scheme, and one file per station."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.ordering import above_mean_forecasts
from rivertemp_pipeline.evaluation.required_inputs import with_required_inputs
from rivertemp_pipeline.evaluation.same_days import same_days
from rivertemp_pipeline.lake.parquet import matching_rows
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models import neighbours, stored
from rivertemp_pipeline.models.hindcast import hindcast
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays
from rivertemp_pipeline.schemas import PREDICTIONS, WATER
from rivertemp_pipeline.stages.fits import fit_origins, fit_paths, site_of, stage_name
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import Origins, is_southern, origins
from rivertemp_pipeline.stages.workspace import Workspace


@dataclass(frozen=True)
class Fitted:
    """One model's fits for a station under a scheme, and all that it takes to run them."""

    lake: Lake
    station: str
    name: str
    scheme: windows.Scheme
    model: Forecaster
    site: Mapping[str, Any]
    target: str
    daily: str
    origins: Origins
    paths: Mapping[pd.Timestamp, Sequence[str]]  # by origin; none where the station is out of the scheme

    @classmethod
    def of(cls, workspace: Workspace, name: str, scheme: windows.Scheme, station: str) -> "Fitted":
        model = workspace.study.models[name]
        usable = fit_origins(workspace, model, scheme, station)
        return cls(
            workspace.lake,
            station,
            name,
            scheme,
            model,
            site_of(workspace, model, station),
            workspace.study.target,
            workspace.path("daily", station),
            origins(workspace, station),
            {origin: fit_paths(workspace, name, scheme, station, origin) for origin in usable},
        )

    @property
    def inputs(self) -> list[str]:
        return [self.daily, *(path for paths in self.paths.values() for path in paths)]

    @property
    def settings(self) -> dict[str, Any]:
        ends = {f"{origin:%Y-%m-%d}": self.origins.end(origin) for origin in self.origins.every}
        return {"model": self.model, "site": self.site, "target": self.target, "origins": ends}

    def days(self) -> StationDays:
        days = windows.calendar_days(self.lake.table(self.daily), self.scheme, self.target)
        return StationDays(self.station, days, self.site)

    def fits(self, origin: pd.Timestamp) -> list[Fit]:
        for path in self.paths[origin]:
            if self.station not in self.lake.require(path).settings["sites"]:
                raise RivertempError(f"{path} was fitted without this station; materialize it again first")
        return [stored.from_bytes(self.lake.read(path)) for path in self.paths[origin]]

    def test_fit(self) -> Fit:
        return self.fits(self.origins.test_start)[0]


def for_each_fit(fits: Sequence[Fitted], rows: Callable[[Fitted], pd.DataFrame]) -> pd.DataFrame:
    parts = [rows(fitted).assign(model=fitted.name, scheme=fitted.scheme) for fitted in fits]
    return pd.concat(parts) if parts else pd.DataFrame()


@dataclass(frozen=True)
class Forecasts:
    """Where one station's predictions lie, and what it takes to score them."""

    lake: Lake
    station: str
    paths: Mapping[str, str]  # by model/scheme
    daily: str
    target: str
    test_start: pd.Timestamp
    southern: bool

    @classmethod
    def of(cls, workspace: Workspace, station: str, stages: Sequence[str]) -> "Forecasts":
        return cls(
            workspace.lake,
            station,
            {name.partition("/")[2]: workspace.path(name, station) for name in stages},
            workspace.path("daily", station),
            workspace.study.target,
            origins(workspace, station).test_start,
            is_southern(workspace, station),
        )

    @property
    def inputs(self) -> list[str]:
        return [self.daily, *self.paths.values()]

    @property
    def settings(self) -> dict[str, Any]:
        return {"target": self.target, "test_start": self.test_start, "southern": self.southern}

    def fitted(self) -> list[str]:
        """Each model/scheme that the station takes part in."""
        return [name for name, path in self.paths.items() if self.lake.require(path).facts["rows"]]

    def of_model(self, model: str, scheme: str) -> pd.DataFrame:
        return self.lake.table(self.paths[f"{model}/{scheme}"])

    def scorable(self, **where: object) -> pd.DataFrame:
        """The predictions that had the inputs of their mode and scheme, on the days that all share."""
        rows = matching_rows(map(self.lake.read, self.paths.values()), PREDICTIONS, where)
        days = windows.calendar_days(self.lake.table(self.daily), "with_discharge", self.target)
        return same_days(with_required_inputs(rows, days), days[WATER])


def stages(study: Study) -> list[Stage]:
    return [
        Stage(
            name=f"predictions/{name}/{scheme}",
            kind=Kind.PREDICTIONS,
            description=f"{PREDICTIONS.description} Model: {name}. Scheme: {scheme}.",
            plan=partial(_plan, name, scheme),
            deps=["daily", "readiness", stage_name(name, scheme)],
            uses=[type(model)],
            table=PREDICTIONS,
        )
        for name, model in study.models.items()
        for scheme in study.schemes
    ]


def _plan(name: str, scheme: windows.Scheme, workspace: Workspace, station: str) -> Sequence[Target]:
    fitted = Fitted.of(workspace, name, scheme, station)
    path = workspace.path("predictions", name, scheme, station)
    means = workspace.of_the_mean("predictions", name, scheme, station)
    facts = (workspace.lake.require(fit).facts for fits in fitted.paths.values() for fit in fits)
    near = {
        other: workspace.path("daily", other) for own in facts for other in neighbours.named_by(own, station)
    }
    make = partial(_predict, fitted, means, near)
    return [Target(path, make, [*fitted.inputs, *means, *near.values()], fitted.settings)]


def _predict(fitted: Fitted, means: Sequence[str], near: Mapping[str, str]) -> Product:
    if not fitted.paths:
        return Product(
            PREDICTIONS.empty(),
            facts={"empty": f"the station or model does not take part in the scheme {fitted.scheme}"},
        )
    days = fitted.days()
    others = {
        name: windows.calendar_days(fitted.lake.table(path), fitted.scheme, fitted.target)
        for name, path in near.items()
    }
    days = replace(days, days=neighbours.joined(days.days, others))
    parts = [
        hindcast(fitted.model, fitted.fits(day), days, day, fitted.origins.end(day)) for day in fitted.paths
    ]
    for of_mean in map(fitted.lake.table, means):
        parts = [above_mean_forecasts(part, of_mean) for part in parts]
    return Product(pd.concat(parts).assign(station=fitted.station, model=fitted.name, scheme=fitted.scheme))
