"""Predictions: one asset per model and scheme, and one file per station."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.engine.stage import Product, Stage, StationStage, Target, Workspace
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.hindcast import hindcast
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays
from rivertemp_pipeline.schemas import PREDICTIONS
from rivertemp_pipeline.stages.fits import fit_origins, fit_paths, site_of
from rivertemp_pipeline.stages.origins import Origins, origins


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


def stages(workspace: Workspace) -> list[Stage]:
    return [
        StationStage(
            name=f"predictions/{name}/{scheme}",
            description=f"{PREDICTIONS.description} Model: {name}. Scheme: {scheme}.",
            plan=partial(_plan, workspace, name, scheme),
            deps=["daily", "readiness", f"fits/{name}/{scheme}"],
            table=PREDICTIONS,
        )
        for name in workspace.study.models
        for scheme in workspace.study.schemes
    ]


def prediction_stages(workspace: Workspace) -> list[str]:
    """Their names. A station's file in each is `workspace.path(name, station)`."""
    return [stage.name for stage in stages(workspace)]


def _plan(workspace: Workspace, name: str, scheme: windows.Scheme, station: str) -> Sequence[Target]:
    fitted = Fitted.of(workspace, name, scheme, station)
    path = workspace.path("predictions", name, scheme, station)
    code = ["models.hindcast", "models.stored", type(fitted.model).__module__]
    return [Target(path, partial(_predict, fitted), fitted.inputs, fitted.settings, code)]


def _predict(fitted: Fitted) -> Product:
    if not fitted.paths:
        return Product(PREDICTIONS.empty(), facts={"empty": f"the station or model sits out {fitted.scheme}"})
    days = fitted.days()
    parts = [
        hindcast(fitted.model, fitted.fits(day), days, day, fitted.origins.end(day)) for day in fitted.paths
    ]
    return Product(pd.concat(parts).assign(station=fitted.station, model=fitted.name, scheme=fitted.scheme))
