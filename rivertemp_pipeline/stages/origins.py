"""Where each station's test period starts, and the other days at which its models are fitted afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.cleaning.hemisphere import placed_south, warms_in_january
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import CheckError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import STATION, WATER, Column, Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

FEWEST_TEST_DAYS = 30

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


def stages(study: Study) -> list[Stage]:
    return [
        Stage(
            name="origins",
            kind=Kind.SPLIT,
            description=ORIGINS.description,
            plan=_plan,
            deps=["daily"],
            table=ORIGINS,
            checks=["enough_days"],
        )
    ]


def origins(workspace: Workspace, station: str) -> Origins:
    facts = workspace.lake.require(workspace.path("origins", station)).facts
    return Origins(pd.Timestamp(facts["test_start"]), [pd.Timestamp(day) for day in facts["origins"]])


def is_southern(workspace: Workspace, station: str) -> bool:
    """By the latitude, or the time zone, or else the record: with models, by its days before every origin."""
    entry = workspace.study.by_station[station]
    if (south := placed_south(entry.latitude, entry.timezone)) is not None:
        return south
    record = workspace.lake.require(workspace.path("origins" if workspace.study.models else "daily", station))
    return bool(record.facts["warms_in_january"])


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    study, lake, daily = workspace.study, workspace.lake, workspace.path("daily", station)
    refits = study.dates if study.refit == "each_date" else ()
    given = study.by_station[station].test_start or min(refits, default=None)
    pin = None if given else workspace.path("pins", station, suffix=".json")
    settings: dict[str, Any] = {
        "test_start": _pinned_or_default(lake, pin, daily, study.target) if pin else given,
        "refits": refits,
        "backtests": study.backtests,
        "target": study.target,
    }
    make = partial(_choose, lake, daily, pin, station, **settings)
    return [Target(workspace.path("origins", station), make, [daily], {**settings, "pin": pin})]


def _pinned_or_default(lake: Lake, pin: str, daily: str, target: str) -> date | None:
    """The day is a setting, so that a build heeds a pin that was deleted. Only then is the table opened."""
    if pinned := lake.pinned(pin):
        return pd.Timestamp(str(pinned)).date()
    observed = windows.calendar_days(lake.table(daily), "no_discharge", target)[WATER].dropna().index
    return windows.default_test_start(pd.DatetimeIndex(observed)).date() if len(observed) else None


def _choose(
    lake: Lake,
    daily: str,
    pin: str | None,
    station: str,
    test_start: date | None,
    refits: Sequence[date],
    backtests: int,
    target: str,
) -> Product:
    days = windows.calendar_days(lake.table(daily), "no_discharge", target)
    if (problem := windows.why_unusable(days, WATER)) or not test_start:
        raise CheckError(
            "enough_days",
            f"{target} {problem}; supply a record in which it varies over {windows.FEWEST_DAYS} days or "
            "more before the test. `rivertemp read FILE` shows how a file's columns are understood",
        )
    observed, start = pd.DatetimeIndex(days.index[days[WATER].notna()]), pd.Timestamp(test_start)
    pinned = pin is not None and lake.pinned(pin) is not None
    unpin = f". An earlier build pinned that day: delete the lake's {pin} to have it chosen afresh"
    if problem := windows.why_unusable(windows.before(days, start), WATER):
        raise CheckError(
            "enough_days",
            f"{target} {problem} before the test starts on {start:%Y-%m-%d}; supply a longer record, or "
            f"set a later test_start{unpin if pinned else ''}",
        )

    earlier = [start - pd.DateOffset(years=years) for years in range(1, backtests + 1)]
    purposes = {day: "backtest" for day in earlier if (observed < day).sum() >= 365}
    skipped = backtests - len(purposes)
    purposes |= {pd.Timestamp(day): "refit" for day in refits} | {start: "test"}
    table = pd.DataFrame(sorted(purposes.items()), columns=["origin", "purpose"]).assign(station=station)
    facts = {
        "test_start": f"{start:%Y-%m-%d}",
        "origins": [f"{day:%Y-%m-%d}" for day in sorted(purposes)],
        "warms_in_january": warms_in_january(windows.before(days, min(purposes))),
    }
    if pin and not pinned:
        lake.pin(pin, facts["test_start"])
        facts["notice"] = (
            f"no test_start is set, so the test starts on {start:%Y-%m-%d}; the lake pins that day"
        )

    tested = int((observed >= start).sum())
    message = f"{tested} observed days to test on, from {start:%Y-%m-%d}"
    # A trial on a sample pins a day that does not suit the whole record.
    if outgrown := pinned and not FEWEST_TEST_DAYS <= tested <= len(observed) / 2:
        message += f", and {len(observed) - tested} to learn from{unpin}"
    message += f"; {skipped} backtest(s) left out, with under a year to learn from" if skipped else ""
    passed = tested >= FEWEST_TEST_DAYS and not skipped and not outgrown
    return Product(table, [Check("enough_days", passed, message)], facts)
