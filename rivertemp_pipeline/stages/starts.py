"""Choose where a station's test starts, or find that its record is still too short to have one."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.stages.operational import Refitted
from rivertemp_pipeline.stages.workspace import Workspace

FEWEST_TEST_DAYS = 30
FEWEST_RECORD_DAYS = windows.FEWEST_DAYS + FEWEST_TEST_DAYS
YEAR_DAYS = 365  # a pin that leaves fewer to learn from is provisional


@dataclass(frozen=True)
class Start:
    day: date | None  # None while the station is too young to fit
    pin: str | None = None  # where the lake keeps the day, unless the study gives it


def asked_start(workspace: Workspace, station: str) -> date | None:
    """The study's test_start for the station. As a second target, the maximum asks for the mean's."""
    study = workspace.study
    for of_mean in map(workspace.lake.require, workspace.of_the_mean("origins", station)):
        if day := of_mean.facts["test_start"]:
            return date.fromisoformat(day)
    return study.asked_test_start(study.by_station[station])


def choose_start(workspace: Workspace, station: str) -> Start:
    """The day that the study asks for, or else the pinned or the default one. It writes nothing."""
    study, lake = workspace.study, workspace.lake
    asked, pin = asked_start(workspace, station), workspace.path("pins", station, suffix=".json")
    last = lake.record(workspace.path("origins", station))
    # A day that has served stays, so that a record which has lost its past is a fault and not a new station.
    if asked and last and last.facts["test_start"] == str(asked):
        return Start(asked)
    pinned, provisional = read_pin(lake, pin)
    if pinned and not (asked or provisional):
        return Start(pinned, pin)

    days = windows.calendar_days(lake.table(workspace.path("daily", station)), "no_discharge", study.target)
    observed = pd.DatetimeIndex(days[WATER].dropna().index)
    if asked and days_before(observed, asked) >= windows.FEWEST_DAYS:
        return Start(asked)
    if isinstance(workspace, Refitted) or (len(observed) < FEWEST_RECORD_DAYS and not pinned):
        return Start(None)
    # A station that began after the study's shared test_start gets a day of its own. So do late maxima.
    if asked and asked not in study.shared_test_starts and not study.is_second_target:
        return Start(asked)
    if pinned and not (
        provisional and windows.FEWEST_DAYS <= days_before(observed, pinned) < len(observed) / 2
    ):
        return Start(pinned, pin)
    return Start(windows.default_test_start(observed).date(), pin)


def days_before(observed: pd.DatetimeIndex, day: date) -> int:
    return int((observed < pd.Timestamp(day)).sum())


def is_provisional(workspace: Workspace, station: str) -> bool:
    """Whether the last build chose a test_start for the station that left under a year to learn from."""
    last = workspace.lake.record(workspace.path("origins", station))
    return bool(last and last.settings["pin"] and read_pin(workspace.lake, last.settings["pin"])[1])


def read_pin(lake: Lake, pin: str) -> tuple[date | None, bool]:
    """The pinned day, and whether it is provisional."""
    held = lake.pinned(pin)
    day = held.get("provisional") if isinstance(held, dict) else held
    return pd.Timestamp(str(day)).date() if day else None, isinstance(held, dict)


def write_pin(lake: Lake, pin: str, day: date, days_to_learn: int) -> str:
    """Keep the day, so that the test does not slide as days arrive. It returns what to tell the user."""
    provisional = days_to_learn < YEAR_DAYS
    held: Any = {"provisional": str(day)} if provisional else str(day)
    lake.put(pin, to_json(held))
    return "the lake pins that day" + provisional * " until the test is longer than the record before it"
