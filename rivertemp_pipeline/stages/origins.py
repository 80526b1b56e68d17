"""Where each station's test period starts, and the other days at which its models are fitted afresh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.cleaning.hemisphere import placed_south, warms_in_january
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import CheckError, RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.pretrained.weights import may_have_seen
from rivertemp_pipeline.schemas import AIR, STATION, VARIABLES, WATER, Column, Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.starts import (
    FEWEST_RECORD_DAYS,
    FEWEST_TEST_DAYS,
    asked_start,
    choose_start,
    days_before,
    read_pin,
    write_pin,
)
from rivertemp_pipeline.stages.workspace import Workspace

HOW_IT_IS_READ = "`rivertemp read FILE` shows how a file's columns are understood"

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
    test_start: pd.Timestamp  # NaT at a young station
    every: Sequence[pd.Timestamp]  # in order, test_start among them
    why_young: str | None = None  # why the station cannot be fitted and scored yet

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
    every = [pd.Timestamp(day) for day in facts["origins"]]
    return Origins(pd.Timestamp(facts["test_start"]), every, facts.get("why_young"))


def scored_starts(workspace: Workspace) -> dict[str, pd.Timestamp]:
    """The test_start of each station that is not young. It raises if the study's own day suits none."""
    study, every = workspace.study, {name: origins(workspace, name) for name in workspace.stations}
    starts = {name: own.test_start for name, own in every.items() if not own.why_young}
    asked = {name: study.asked_test_start(study.by_station[name]) for name in starts}
    unmet = set(asked.values()) - {day for name, day in asked.items() if day == starts[name].date()}
    if starts and not study.is_second_target and set(asked.values()) == unmet - {None}:
        raise RivertempError(
            f"no station has {windows.FEWEST_DAYS} observed days before the test starts on "
            f"{next(iter(asked.values()))}; set a later test_start, or none"
        )
    return starts


def is_southern(workspace: Workspace, station: str) -> bool:
    """By the latitude, or the time zone, or else the record: with models, by its days before every origin."""
    entry = workspace.study.by_station[station]
    if (south := placed_south(entry.latitude, entry.timezone)) is not None:
        return south
    first = workspace.for_target(WATER) if workspace.study.is_second_target else workspace
    record = workspace.lake.require(first.path("origins" if workspace.study.models else "daily", station))
    return bool(record.facts["warms_in_january"])


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    """The day is a setting, so that a build heeds a pin that was deleted."""
    study, lake, daily = workspace.study, workspace.lake, workspace.path("daily", station)
    entry, start = study.by_station[station], choose_start(workspace, station)
    settings: dict[str, Any] = {"target": study.target}
    if start.day is None:
        notes = lake.require(workspace.path("readings", station)).facts.get("notes", ())
        settings["unread"] = [note for note in notes if "columns not read" in note][:3]
        settings |= {"other_target": study.targets[1]} if len(study.targets) > 1 else {}
        make = partial(_young, lake, daily, **settings)
    else:
        settings |= {
            "test_start": start.day,
            "refits": study.dates if study.refit == "each_date" else (),
            "backtests": study.backtests,
        }
        if any(model.uses_shipped_weights for model in study.models.values()):
            settings["place"] = entry.model_dump(include={"latitude", "longitude"})
        if any(AIR in model.requires for model in study.models.values()):
            settings["needs_air"] = True
        # A station that has lost its air temperature is a fault, and not one that has yet to get any.
        last = lake.record(workspace.path("origins", station))
        had_air = bool(last and last.settings.get("needs_air") and last.facts["test_start"])
        asked = asked_start(workspace, station)
        make = partial(_choose, lake, daily, start.pin, station, asked, had_air, **settings)
    return [Target(workspace.path("origins", station), make, [daily], {**settings, "pin": start.pin})]


def _young(
    lake: Lake, daily: str, target: str, unread: Sequence[str], other_target: str | None = None
) -> Product:
    """No origin, and the reason. A record that cannot be a new or an ungauged station's is refused."""
    days = lake.table(daily).set_index("date")
    counts = days.reindex(columns=list(VARIABLES)).count()
    count, water = int(counts[target]), counts.filter(like="water_temp")
    has_other = bool(other_target and counts[other_target])
    if not (count or has_other) and water.max() >= windows.FEWEST_DAYS:
        raise CheckError(
            "enough_days",
            f"{target} has no values, though {water.idxmax()} has; change `target`. {HOW_IT_IS_READ}",
        )
    # A logger's first hours make no whole day yet.
    if not (count or has_other or counts[AIR]) and len(days) > 2:
        raise CheckError("enough_days", f"{target} has no values, and neither has {AIR}. {HOW_IT_IS_READ}")

    why = f"it has {count or 'no'} observed day{'s' * (count != 1)} of {target}"
    why += f", and a fit with its test needs {FEWEST_RECORD_DAYS}" * bool(count)
    if doubt := bool(unread and not count):
        why += f" ({'; '.join(unread)}; if one of them is the water, set `columns: {{HEADING: {target}}}`)"
    served = _how_served(days)
    if from_mean := has_other and other_target == WATER and not count:
        served = "its maximum is estimated from the forecast of its mean"
    return _unfitted(days, why, served, bool(counts[AIR] or from_mean) and not doubt)


def _how_served(days: pd.DataFrame) -> str:
    if AIR in days and days[AIR].count():
        return "pretrained gives its forecast"
    return f"its forecast only repeats the last reading until you add a source of {AIR}. {HOW_IT_IS_READ}"


def _unfitted(days: pd.DataFrame, why: str, served: str, passed: bool) -> Product:
    message = f"not fitted or scored yet: {why}; {served}"
    facts: dict[str, Any] = {"test_start": None, "origins": [], "why_young": why}
    facts |= {"warms_in_january": warms_in_january(days), **({"notice": message} if passed else {})}
    return Product(ORIGINS.empty(), [Check("enough_days", passed, message)], facts)


def _choose(
    lake: Lake,
    daily: str,
    pin: str | None,
    station: str,
    asked: date | None,
    had_air: bool,
    test_start: date,
    refits: Sequence[date],
    backtests: int,
    target: str,
    place: Mapping[str, float | None] | None = None,
    needs_air: bool = False,
) -> Product:
    days = windows.calendar_days(lake.table(daily), "no_discharge", target)
    if problem := windows.why_unusable(days, WATER):
        raise CheckError(
            "enough_days",
            f"{target} {problem}; supply a record in which it varies over {windows.FEWEST_DAYS} days or "
            f"more before the test. {HOW_IT_IS_READ}",
        )
    observed, start = pd.DatetimeIndex(days.index[days[WATER].notna()]), pd.Timestamp(test_start)
    pinned = pin is not None and read_pin(lake, pin)[0] == test_start
    unpin = f". An earlier build chose and stored that day: delete the lake's {pin} to have it chosen again"
    if problem := windows.why_unusable(windows.before(days, start), WATER):
        raise CheckError(
            "enough_days",
            f"{target} {problem} before the test starts on {start:%Y-%m-%d}; supply a longer record, or "
            f"set a later test_start{unpin if pinned else ''}",
        )
    with_air = len(windows.before(days, start).reindex(columns=[WATER, AIR]).dropna())
    if needs_air and not had_air and with_air < windows.FEWEST_DAYS:
        why = f"it has {AIR} on {with_air or 'none'} of its observed days before {start:%Y-%m-%d}"
        return _unfitted(days, f"{why}, and the models need {windows.FEWEST_DAYS}", _how_served(days), False)

    earlier = [start - pd.DateOffset(years=years) for years in range(1, backtests + 1)]
    purposes = {day: "backtest" for day in earlier if (observed < day).sum() >= 365}
    skipped = backtests - len(purposes)
    refits = [day for day in refits if not pin or days_before(observed, day) >= windows.FEWEST_DAYS]
    purposes |= {pd.Timestamp(day): "refit" for day in refits} | {start: "test"}
    table = pd.DataFrame(sorted(purposes.items()), columns=["origin", "purpose"]).assign(station=station)
    facts: dict[str, Any] = {
        "test_start": f"{start:%Y-%m-%d}",
        "origins": [f"{day:%Y-%m-%d}" for day in sorted(purposes)],
        "warms_in_january": warms_in_january(windows.before(days, min(purposes))),
    }
    if place is not None:
        facts["seen"] = _seen_splits(days, Origins(start, sorted(purposes)), place)
    if pin and (asked or not pinned):
        why = f"the test_start {asked} leaves too few days before it" if asked else "no test_start is set"
        facts["notice"] = f"{why}, so the test{f' of {target}' * (target != WATER)} starts on {test_start}"
    if pin and not pinned:
        facts["notice"] += f"; {write_pin(lake, pin, test_start, days_before(observed, test_start))}"

    tested = int((observed >= start).sum())
    message = f"{tested} observed days to test on, from {start:%Y-%m-%d}"
    # A trial on a sample pins a day that does not suit the whole record.
    if outgrown := pinned and not FEWEST_TEST_DAYS <= tested <= len(observed) / 2:
        message += f", and {len(observed) - tested} to learn from{unpin}"
    message += f"; {skipped} backtest(s) left out, with under a year to learn from" if skipped else ""
    passed = tested >= FEWEST_TEST_DAYS and not skipped and not outgrown
    return Product(table, [Check("enough_days", passed, message)], facts)


def _seen_splits(days: pd.DataFrame, own: Origins, place: Mapping[str, float | None]) -> list[list[str]]:
    """Each origin and split that has a day which the shipped weights may have learnt from."""
    observed = pd.DatetimeIndex(days[WATER].dropna().index)
    seen, found = observed[may_have_seen(observed, **place)], []
    for origin in (day for day in own.every if day > observed[0]):
        spans = {
            "validation": (windows.validation_start(windows.before(days, origin)), origin),
            "test": (origin, own.end(origin) or pd.Timestamp.max),
        }
        found += [[f"{origin:%F}", split] for split, (a, b) in spans.items() if any((seen >= a) & (seen < b))]
    return found
