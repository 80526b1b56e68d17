"""The tables and figure of the reaches: apart from the fit, so that editing them retrains nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from rivertemp_pipeline.engine.stage import Product, Stage, StationStage, StudyStage, Target, Workspace
from rivertemp_pipeline.evaluation import reach as tables
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.schemas import Table
from rivertemp_pipeline.stages.images import images
from rivertemp_pipeline.stages.reach import Sensors, dated, solvable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def stages(workspace: Workspace) -> list[Stage]:
    if all(station.reach is None for station in workspace.study.stations):
        return []
    summaries: list[tuple[Table, Callable[[Sensors], pd.DataFrame]]] = [
        (tables.REACH_COEFFICIENTS, _coefficients),
        (tables.REACH_SCORES, _scores),
        (tables.REACH_SENSORS, _sensors),
    ]
    return [
        StationStage(
            name="figures/reach",
            description="Water temperature by distance and time, and its error at the sensors.",
            plan=partial(_plan_figure, workspace),
            deps=["readings", "reach/history", "reach/field"],
        ),
        *(
            StudyStage(
                name=f"tables/{table.name}",
                description=table.description,
                plan=partial(_plan_table, workspace, table, summarize),
                deps=["readings", "reach/history", "reach/fit", "reach/field"],
                table=table,
            )
            for table, summarize in summaries
        ),
    ]


def _plan_figure(workspace: Workspace, station: str) -> Sequence[Target]:
    return [
        target
        for sensors in solvable(workspace, [station])
        for target in images(
            workspace,
            "figures/reach",
            station,
            draw=partial(_draw, sensors),
            inputs=[sensors.readings, sensors.field],
            settings=dated(sensors),
            code=["publishing.figures.reach", "evaluation.reach"],
        )
    ]


def _draw(sensors: Sensors) -> "Figure":
    from rivertemp_pipeline.publishing.figures.reach import distance_time

    return distance_time(sensors.lake.table(sensors.field), _errors(sensors), sensors.timezone or "UTC")


def _plan_table(
    workspace: Workspace, table: Table, summarize: Callable[[Sensors], pd.DataFrame], stations: Sequence[str]
) -> Sequence[Target]:
    reaches = solvable(workspace, stations)
    return [
        Target(
            workspace.path("tables", table.name),
            partial(_table, table, summarize, reaches),
            [path for sensors in reaches for path in (sensors.readings, sensors.fit, sensors.field)],
            {sensors.station: dated(sensors) for sensors in reaches},
            ["evaluation.reach", "models.stored"],
        )
    ]


def _table(table: Table, summarize: Callable[[Sensors], pd.DataFrame], reaches: Sequence[Sensors]) -> Product:
    parts = [summarize(sensors).assign(station=sensors.station) for sensors in reaches]
    return Product(pd.concat([table.empty(), *parts]))


def _coefficients(sensors: Sensors) -> pd.DataFrame:
    return pd.DataFrame(stored.from_bytes(sensors.lake.read(sensors.fit)).notes["coefficients"])


def _scores(sensors: Sensors) -> pd.DataFrame:
    return tables.reach_scores(_errors(sensors))


def _sensors(sensors: Sensors) -> pd.DataFrame:
    return tables.reach_sensors(_errors(sensors))


def _errors(sensors: Sensors) -> pd.DataFrame:
    return tables.errors(sensors.lake.table(sensors.field), sensors.rows(), sensors.test_start)
