"""Along a reach: the fit to its sensors, and the field T(x, t)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import CheckError
from rivertemp_pipeline.evaluation import reach as tables
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.pinn import reach_readings
from rivertemp_pipeline.models.pinn.reach_readings import REACH_HISTORY
from rivertemp_pipeline.models.pinn.reach_settings import Reach, reach_of
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

LARGEST_INLET_MISFIT_C = 0.2


@dataclass(frozen=True)
class Sensors:
    """A station's reach, and where its files lie."""

    lake: Lake
    station: str
    reach: Reach
    place: tuple[float | None, float | None]
    timezone: str | None
    sources: Sequence[str]
    readings: str
    history: str
    fit: str
    field: str

    @classmethod
    def of(cls, workspace: Workspace, station: str) -> "Sensors":
        entry = workspace.study.by_station[station]
        return cls(
            workspace.lake,
            station,
            reach_of(dict(entry)),
            (entry.latitude, entry.longitude),
            entry.timezone,
            [str(source.label) for source in entry.sources],
            workspace.path("readings", station),
            workspace.path("reach/history", station),
            workspace.path("reach/fit", station, suffix=".safetensors"),
            workspace.path("reach/field", station),
        )

    @property
    def settings(self) -> dict[str, Any]:
        return {"reach": self.reach, "place": self.place, "timezone": self.timezone, "sources": self.sources}

    @property
    def test_start(self) -> pd.Timestamp:
        return pd.Timestamp(str(self.lake.require(self.history).facts["test_start"]))

    @property
    def dated_settings(self) -> dict[str, Any]:
        return self.settings | {"test_start": f"{self.test_start:%Y-%m-%d}"}

    def rows(self) -> pd.DataFrame:
        return reach_readings.usable(self.lake.table(self.readings), self.sources, self.timezone)


def stages(study: Study) -> list[Stage]:
    if all(station.reach is None for station in study.stations):
        return []
    return [
        Stage(
            name="reach/history",
            kind=Kind.CLEANED,
            description=REACH_HISTORY.description,
            plan=_plan_history,
            deps=["readings"],
            table=REACH_HISTORY,
            checks=["reach_described"],
        ),
        Stage(
            name="reach/fit",
            kind=Kind.FIT,
            description="The PINN of the reach, with the coefficients estimated from its sensors.",
            plan=_plan_fit,
            deps=["reach/history"],
            trains=True,
        ),
        Stage(
            name="reach/field",
            kind=Kind.PREDICTIONS,
            description=tables.REACH_FIELD.description,
            plan=_plan_field,
            deps=["readings", "reach/history", "reach/fit"],
            table=tables.REACH_FIELD,
            checks=["follows_inlet"],
        ),
    ]


def solvable(workspace: Workspace, station: str) -> Sensors | None:
    sensors = Sensors.of(workspace, station) if workspace.study.by_station[station].reach else None
    return sensors if sensors and workspace.lake.require(sensors.history).facts["rows"] else None


def _plan_history(workspace: Workspace, station: str) -> Sequence[Target]:
    entry, sensors = workspace.study.by_station[station], Sensors.of(workspace, station)
    if entry.reach is None:
        return []
    given = {
        "test_start": entry.reach.test_start or entry.test_start,
        "forecasts": bool(workspace.study.models),
    }
    make = partial(_history, sensors, workspace.path("pins/reach", station, suffix=".json"), given)
    return [Target(sensors.history, make, [sensors.readings], sensors.settings | given)]


def _history(sensors: Sensors, pin: str, given: Mapping[str, Any]) -> Product:
    rows = sensors.rows()
    if given["forecasts"] and len(reach_readings.positions(rows)) < 2:
        check = Check(
            "reach_described", True, "there is only one position, so `reach` is used only for the forecasts"
        )
        return Product(REACH_HISTORY.empty(), [check])
    chosen = given["test_start"] or sensors.lake.pinned(pin)
    days = pd.DatetimeIndex(rows.dropna(subset="position_m")["date"].unique()).sort_values()
    if days.empty:
        raise CheckError("reach_described", "the reach has no valid water temperature; check its sources")
    start = pd.Timestamp(chosen) if chosen else windows.default_test_start(days)
    history = rows[rows["date"] < start]
    reach_readings.check(history, sensors.reach, start)
    facts = {"test_start": f"{start:%Y-%m-%d}"}
    if not chosen:
        sensors.lake.pin(pin, facts["test_start"])
        facts["notice"] = f"no test_start is set, so the reach's test starts on {start:%Y-%m-%d}"
    found = f"{len(reach_readings.positions(history))} positions before {start:%Y-%m-%d}"
    return Product(history, [Check("reach_described", True, found)], facts)


def _plan_fit(workspace: Workspace, station: str) -> Sequence[Target]:
    s = solvable(workspace, station)
    return [Target(s.fit, partial(_fit, s), [s.history], s.settings)] if s else []


def _fit(sensors: Sensors) -> Product:
    from rivertemp_pipeline.models.pinn import reconstruction

    fit = reconstruction.fit(sensors.lake.table(sensors.history), sensors.reach, sensors.place)
    return Product(stored.to_bytes(fit), facts={"trained": True})


def _plan_field(workspace: Workspace, station: str) -> Sequence[Target]:
    s = solvable(workspace, station)
    return [Target(s.field, partial(_field, s), [s.readings, s.fit], s.dated_settings)] if s else []


def _field(sensors: Sensors) -> Product:
    from rivertemp_pipeline.models.pinn import reconstruction

    fit, rows = stored.from_bytes(sensors.lake.read(sensors.fit)), sensors.rows()
    field = reconstruction.field(fit, rows, sensors.reach, sensors.test_start, sensors.place)
    misfit_c = tables.inlet_misfit_c(field, rows)
    follows, message = (
        misfit_c <= LARGEST_INLET_MISFIT_C,
        f"the field is {misfit_c:.3f} °C RMS from the inlet",
    )
    remedy = "; that sensor is noisy, or the reach is too long for its velocity and should be split"
    check = Check("follows_inlet", follows, message if follows else message + remedy)
    return Product(field.assign(station=sensors.station), [check])
