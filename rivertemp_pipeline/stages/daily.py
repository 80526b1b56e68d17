"""From a station's flagged readings to its local days, and what shows the flags to a reviewer."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from rivertemp_pipeline.cleaning import findings
from rivertemp_pipeline.cleaning.days import daily_table
from rivertemp_pipeline.cleaning.hemisphere import warms_in_january
from rivertemp_pipeline.cleaning.periods import flagged_periods
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import DAILY, FLAGGED_PERIODS, VARIABLES
from rivertemp_pipeline.stages.declare import figure
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def stages(study: Study) -> list[Stage]:
    return [
        Stage(
            name="daily",
            kind=Kind.CLEANED,
            description=DAILY.description,
            deps=["readings"],
            plan=_plan,
            table=DAILY,
            checks=["gaps", "last_day"],
        ),
        Stage(
            name="flagged_periods",
            kind=Kind.CLEANED,
            description=FLAGGED_PERIODS.description,
            deps=["readings"],
            plan=_plan_periods,
            table=FLAGGED_PERIODS,
        ),
    ]


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    readings = workspace.path("readings", station)
    zone = workspace.lake.require(readings).facts["timezone"]
    precedence = [str(source.label) for source in workspace.study.by_station[station].sources]
    return [
        Target(
            workspace.path("daily", station),
            partial(_daily, workspace.lake, readings, station, zone, precedence),
            inputs=[readings],
            settings={"timezone": zone, "precedence": precedence},
        )
    ]


def _daily(lake: Lake, readings: str, station: str, zone: str | None, precedence: Sequence[str]) -> Product:
    flagged = lake.table(readings)
    days = daily_table(flagged, zone, precedence)
    facts = {
        "warms_in_january": warms_in_january(days.set_index("date")),
        "observed_days": days.filter(list(VARIABLES)).count().to_dict(),
    }
    checks = [
        Check("gaps", *findings.gaps(days, flagged)),
        Check("last_day", *findings.last_day(days, flagged)),
    ]
    return Product(days.assign(station=station), checks, facts)


def _plan_periods(workspace: Workspace, station: str) -> Sequence[Target]:
    readings = workspace.path("readings", station)
    zone = workspace.lake.require(readings).facts["timezone"]
    make = partial(_periods, workspace.lake, readings, station, zone)
    return [Target(workspace.path("flagged_periods", station), make, [readings], {"timezone": zone})]


def _periods(lake: Lake, readings: str, station: str, zone: str | None) -> Product:
    return Product(flagged_periods(lake.table(readings), zone).assign(station=station))


@figure(
    "flags",
    "The logged water temperature, and the readings that quality control left out.",
    each_station=True,
)
def flags(logged_water: tuple[pd.DataFrame, str]) -> "Figure":
    from rivertemp_pipeline.publishing.figures.flags import flagged_water

    return flagged_water(*logged_water)
