"""Asks every model whether it can be fitted to a station, before any of them trains."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import CheckError, RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.protocol import Forecaster, StationDays
from rivertemp_pipeline.schemas import STATION, Column, Table
from rivertemp_pipeline.stages.fits import site_of
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.windows import history, windows_path
from rivertemp_pipeline.stages.workspace import Workspace

READINESS = Table(
    "readiness",
    "The schemes that a station takes part in. It fails if an input that a model needs is missing there.",
    {
        "station": STATION,
        "scheme": Column("text", "The input scheme"),
        "origin": Column(
            "date", "The first day that the fits have not seen; empty if the station's record is too short"
        ),
        "takes_part": Column("boolean", "The station is fitted under this scheme"),
        "reason": Column("text", "Why not"),
    },
    keys=("station", "scheme", "origin"),
)


def stages(study: Study) -> list[Stage]:
    return [
        Stage(
            name="readiness",
            kind=Kind.SPLIT,
            description=READINESS.description,
            plan=_plan,
            deps=[f"windows/{scheme}" for scheme in study.schemes],
            table=READINESS,
            checks=["required_inputs"],
            uses=[type(model) for model in study.models.values()],
        )
    ]


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    models, path = workspace.study.models, workspace.path("readiness", station)
    if why := origins(workspace, station).why_young:
        given: dict[str, Any] = {"schemes": workspace.study.schemes, "reason": why}
        inputs = [workspace.path("origins", station)]
        return [Target(path, partial(_sit_out, station, **given), inputs, {"models": {}, **given})]
    sites = {name: site_of(workspace, model, station) for name, model in models.items()}
    paths = [
        windows_path(workspace, scheme, station, origin)
        for scheme in workspace.study.schemes
        for origin in origins(workspace, station).every
    ]
    make = partial(_ask, workspace.lake, paths, station, models, sites)
    # The file of a station that is left out is empty whatever the reason, so its hash does not tell.
    reasons = [workspace.lake.require(each).facts.get("notice") for each in paths]
    settings = {"models": models, "sites": sites, "reasons": reasons}
    return [Target(path, make, paths, settings)]


def _sit_out(station: str, schemes: Sequence[str], reason: str) -> Product:
    rows = pd.DataFrame({"scheme": schemes}).assign(
        station=station, origin=None, takes_part=False, reason=reason
    )
    return Product(rows, [Check("required_inputs", True, f"no model is fitted yet: {reason}")])


def _ask(
    lake: Lake,
    paths: Sequence[str],
    station: str,
    models: Mapping[str, Forecaster],
    sites: Mapping[str, Mapping[str, Any]],
) -> Product:
    rows, records = [], [lake.require(path) for path in paths]
    schemes = {record.settings["scheme"] for record in records if record.facts["rows"]}
    for record in records:
        scheme, origin, reason = (
            record.settings["scheme"],
            record.settings["origin"],
            record.facts.get("notice"),
        )
        rows.append((station, scheme, origin, reason is None, reason))
        if reason is None:
            days = history(lake, record.path)
            for name, model in models.items():
                # A model may sit out one scheme, but must say why if that leaves it none.
                if len(schemes) == 1 or not model.sits_out(scheme, station):
                    check_inputs(name, model, StationDays(station, days, sites[name]), origin)
    check = Check("required_inputs", True, f"{', '.join(models)} can be fitted")
    return Product(pd.DataFrame(rows, columns=list(READINESS.columns)), [check])


def check_inputs(name: str, model: Forecaster, seen: StationDays, origin: str) -> None:
    for variable in model.requires:
        if problem := windows.why_unusable(seen.days, variable):
            raise CheckError(
                "required_inputs",
                f"{name} needs {variable}, which {problem} before {origin}; add a source that has it",
            )
    try:
        model.check(seen)
    except RivertempError as error:
        raise CheckError("required_inputs", f"{name}: {error}") from None
