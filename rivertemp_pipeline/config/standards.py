"""The study key `standards`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from rivertemp_pipeline.evaluation.standards import (
    LEAP_YEAR,
    STATISTICS,
    Season,
    Standard,
    StatisticName,
    in_season,
)
from rivertemp_pipeline.settings import Settings, as_list, unknown

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WHOLE_YEAR = ("01-01", "12-31")
DAY_FORMS = (
    r"(?P<month>[0-9]{1,2})-(?P<day>[0-9]{1,2})",
    r"(?P<day>[0-9]{1,2})[ -]*(?P<month>[a-z]{3,})\.?",
    r"(?P<month>[a-z]{3,})\.?[ -]*(?P<day>[0-9]{1,2})",
)


def _day_of_year(given: Any) -> str:
    """As MM-DD. Digits with a slash or a dot are refused, since their order differs by country."""
    text = " ".join(str(given).lower().split())
    for found in filter(None, (re.fullmatch(form, text) for form in DAY_FORMS)):
        named = (number for number, name in enumerate(MONTHS, 1) if name.startswith(found["month"]))
        with suppress(ValueError):
            return f"{date(2024, int(next(named, found['month'])), int(found['day'])):%m-%d}"
    raise ValueError(f"'{given}' is not a day of every year; write it as 15 October, or as MM-DD")


DayOfYear = Annotated[str, BeforeValidator(_day_of_year)]
Entries = tuple[int, ...]  # the places of one standard's entries, at one station
Names = Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)]


class Limit(Settings):
    """An entry of `standards`. Entries with one name are one standard, and a later one overrides."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)] | None = None
    statistic: Annotated[StatisticName, BeforeValidator(lambda given: str(given).lower())]
    limit_c: float = Field(ge=0, le=45)
    start: DayOfYear | None = None
    end: DayOfYear | None = None
    stations: Names | None = None
    groups: Names | None = None

    @model_validator(mode="after")
    def _whole_season(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("a season needs both `start` and `end`")
        return self

    @property
    def standard(self) -> str:
        return self.name or self.statistic

    @property
    def variable(self) -> str:
        return STATISTICS[self.statistic].variable

    @property
    def season(self) -> Season:
        return Season(self.start or WHOLE_YEAR[0], self.end or WHOLE_YEAR[1], self.limit_c)


def threshold_standards(targets: Sequence[str], threshold_c: float) -> list[Standard]:
    """The default standards: one for each target."""
    daily = {statistic.variable: name for name, statistic in STATISTICS.items() if statistic.days == 1}
    return [
        Standard(name, daily[target], (Season(*WHOLE_YEAR, threshold_c),))
        for name, target in zip(("threshold", "threshold_max"), targets, strict=False)
    ]


def by_station(limits: Sequence[Limit], groups: Mapping[str, str | None]) -> dict[str, list[Standard]]:
    """The standards at each station of `groups`. It raises ValueError for an entry that cannot be meant."""
    members, statistics = defaultdict(list), dict[str, StatisticName]()
    for station, group in groups.items():
        members[group or ""].append(station)
    entries = {station: defaultdict[str, list[int]](list) for station in groups}
    for number, limit in enumerate(limits):
        if (first := statistics.setdefault(limit.standard, limit.statistic)) != limit.statistic:
            raise ValueError(
                f"standards: {number + 1}: '{limit.standard}' uses the statistic {first} in an earlier "
                "entry; give this one a name of its own"
            )
        for station in _stations(number, limit, groups, members):
            entries[station][limit.standard].append(number)
    seasons = _holding(limits, {tuple(own) for each in entries.values() for own in each.values()})
    return {
        station: [Standard(name, statistics[name], seasons[tuple(own[name])]) for name in own]
        for station, own in entries.items()
    }


def _stations(
    number: int, limit: Limit, groups: Mapping[str, str | None], members: Mapping[str, list[str]]
) -> set[str]:
    for kind, names, known in (("station", limit.stations, groups), ("group", limit.groups, members)):
        for name in names or ():
            if not (name and name in known):
                choices = list(filter(None, known))
                problem = unknown(kind, name, choices) if choices else "no station has a `group`"
                raise ValueError(f"standards: {number + 1}: {problem}")
    named = {*(limit.stations or ()), *(station for name in limit.groups or () for station in members[name])}
    return named or set(groups)


def _holding(limits: Sequence[Limit], sequences: set[Entries]) -> dict[Entries, tuple[Season, ...]]:
    """Of each sequence, the seasons that hold on some day, since the public is told of each.

    It refuses an entry that holds at no station, as when an exception comes before its rule.
    """
    days = {season[:2]: in_season(LEAP_YEAR, *season[:2]) for season in {limit.season for limit in limits}}
    used, seasons = set[int](), dict[Entries, tuple[Season, ...]]()
    for numbers in sequences:
        holder = np.full(len(LEAP_YEAR), -1)
        for number in numbers:
            holder[days[limits[number].season[:2]]] = number
        used.update(holder.tolist())
        seasons[numbers] = tuple(limits[number].season for number in numbers if number in holder)
    if hidden := [number for number in range(len(limits)) if number not in used]:
        raise ValueError(
            f"standards: {hidden[0] + 1}: later entries of '{limits[hidden[0]].standard}' override all of "
            "this one. List a general limit before its exceptions, or give each standard a `name`"
        )
    return seasons
