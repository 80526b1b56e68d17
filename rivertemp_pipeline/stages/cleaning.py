"""From a station's raw files to its flagged readings, and from those to its local days."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import DAILY, READINGS, VARIABLES, Flag
from rivertemp_pipeline.stages.raw import listed, listing_path
from rivertemp_pipeline.stages.stage import Product, Stage, StationStage, Target, Workspace
from rivertemp_pipeline.study import Station


def stages(workspace: Workspace) -> list[Stage]:
    kinds = sorted({source.kind for station in workspace.study.stations for source in station.sources})
    return [
        StationStage(
            name="readings",
            description=READINGS.description,
            deps=[f"raw/{kind}" for kind in kinds],
            plan=partial(_plan_readings, workspace),
            table=READINGS,
        ),
        StationStage(
            name="daily",
            description=DAILY.description,
            deps=["readings"],
            plan=partial(_plan_daily, workspace),
            table=DAILY,
        ),
    ]


def _plan_readings(workspace: Workspace, station: str) -> Sequence[Target]:
    entry = workspace.study.by_station[station]
    listings = [listing_path(workspace, station, source) for source in entry.sources]
    make = partial(_readings, workspace.lake, entry, listings)
    return [Target(workspace.path("readings", station), make, inputs=listings)]


def _plan_daily(workspace: Workspace, station: str) -> Sequence[Target]:
    readings = workspace.path("readings", station)
    make = partial(_daily, workspace.lake, readings, station)
    return [Target(workspace.path("daily", station), make, inputs=[readings])]


def _readings(lake: Lake, entry: Station, listings: Sequence[str]) -> Product:
    parts = []
    for source, listing in zip(entry.sources, listings, strict=True):
        for file in listed(lake, listing):
            rows = source.read(lake.read(file.path), file.name, entry.site)
            long = rows.melt("date", [name for name in VARIABLES if name in rows], "variable")
            parts.append(long.dropna().assign(source=source.label))
    empty = dict.fromkeys(("time", "reason", "probe", "position_m"))
    return Product(pd.concat(parts).assign(station=entry.station, flag=Flag.PASS.value, **empty))


def _daily(lake: Lake, readings: str, station: str) -> Product:
    values = lake.table(readings).drop_duplicates(["date", "variable"])
    days = values.pivot(index="date", columns="variable", values="value").asfreq("D")  # noqa: PD010
    return Product(days.rename_axis(columns=None).reset_index().assign(station=station))
