"""Where each station's test period starts, and the other days at which its models are fitted afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import CheckError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import STATION, WATER, Column, Table
from rivertemp_pipeline.stages.stage import Product, Stage, StationStage, Target, Workspace

ORIGINS = Table(
    "origins",
    "The days at which a station's models are fitted. A fit sees only earlier days.",
    {
        "station": STATION,
        "origin": Column("date", "The first day that the fit has not seen"),
        "purpose": Column("text", "test (the headline), backtest (an earlier year) or refit (a later date)"),
    },
    keys=("station", "origin"),
)


@dataclass(frozen=True)
class Origins:
    test_start: pd.Timestamp
    every: Sequence[pd.Timestamp]  # in order, test_start among them

    def end(self, origin: pd.Timestamp) -> pd.Timestamp | None:
        """The day from which a later fit takes over. The headline fit forecasts to the end of the record."""
        return None if origin == self.test_start else next((day for day in self.every if day > origin), None)


def stages(workspace: Workspace) -> list[Stage]:
    return [
        StationStage(
            name="origins",
            description=ORIGINS.description,
            plan=partial(_plan, workspace),
            deps=["daily"],
            table=ORIGINS,
            checks=["enough_days"],
        )
    ]


def origins(workspace: Workspace, station: str) -> Origins:
    facts = workspace.lake.require(workspace.path("origins", station)).facts
    return Origins(pd.Timestamp(facts["test_start"]), [pd.Timestamp(day) for day in facts["origins"]])


def pin_path(workspace: Workspace, station: str) -> str:
    return workspace.path("pins", station, suffix=".json")


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    study, daily = workspace.study, workspace.path("daily", station)
    refits = study.dates if study.refit == "each_date" else ()
    start = study.by_station[station].test_start or min(refits, default=None)
    pin = pin_path(workspace, station)
    return [
        Target(
            workspace.path("origins", station),
            partial(
                _choose, workspace.lake, daily, pin, station, study.target, start, refits, study.backtests
            ),
            inputs=[daily],
            settings={
                "test_start": start,
                "refits": refits,
                "backtests": study.backtests,
                "target": study.target,
            },
            code=["windows"],
        )
    ]


def _choose(
    lake: Lake,
    daily: str,
    pin: str,
    station: str,
    target: str,
    given: date | None,
    refits: Sequence[date],
    backtests: int,
) -> Product:
    days = windows.calendar_days(lake.table(daily), "no_discharge", target)
    if problem := windows.why_unusable(days, WATER):
        raise CheckError("enough_days", f"{target} {problem}")
    observed = pd.DatetimeIndex(days.index[days[WATER].notna()])
    chosen = given or lake.pinned(pin)
    start = pd.Timestamp(chosen) if chosen else windows.default_test_start(observed)
    if problem := windows.why_unusable(windows.before(days, start), WATER):
        raise CheckError(
            "enough_days",
            f"{target} {problem} before the test starts on {start:%Y-%m-%d}; supply a longer record, or "
            "set a later test_start",
        )

    earlier = [start - pd.DateOffset(years=years) for years in range(1, backtests + 1)]
    purposes = {day: "backtest" for day in earlier if (observed < day).sum() >= 365}
    skipped = backtests - len(purposes)
    purposes |= {pd.Timestamp(day): "refit" for day in refits} | {start: "test"}
    table = pd.DataFrame(sorted(purposes.items()), columns=["origin", "purpose"]).assign(station=station)
    facts = {"test_start": f"{start:%Y-%m-%d}", "origins": [f"{day:%Y-%m-%d}" for day in sorted(purposes)]}
    if not chosen:
        lake.pin(pin, facts["test_start"])
        facts["notice"] = (
            f"no test_start is set, so the test starts on {start:%Y-%m-%d}; the lake pins that day"
        )

    tested = int((observed >= start).sum())
    message = f"{tested} observed days to test on, from {start:%Y-%m-%d}"
    message += f"; {skipped} backtest(s) left out, with under a year to learn from" if skipped else ""
    return Product(table, [Check("enough_days", tested >= 30 and not skipped, message)], facts)
