"""What a study, or the command line, may say about a file. Each setting settles one kind of ambiguity."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.settings import Settings, TimeZone, unknown

IGNORE = "ignore"
ROLES = ("date", "time", "station", "probe", "position_m", "fault", IGNORE)


def _meaning(name: str) -> str:
    if name not in VARIABLES and name not in ROLES:
        raise ValueError(unknown("variable", name, [*VARIABLES, *ROLES]))
    return name


Meant = Annotated[str, AfterValidator(_meaning)]


class ReadOptions(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    timezone: TimeZone | None = None  # of clock times that state no zone themselves
    station: str | None = None  # which station to take from a file of many
    columns: dict[str, Meant] = Field(default_factory=dict)  # heading: variable or role
    units: dict[str, str] = Field(default_factory=dict)  # heading or variable: unit
    day_first: bool | None = None
    first_day: dt.date | None = None  # of a capture that has clock times and no dates
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    member: str | None = None  # which files of a ZIP to read, as a pattern such as *.csv
    missing: tuple[str, ...] = ()  # further spellings of a missing value
    bad_flags: tuple[str, ...] = ()  # codes in a flag column that reject the value beside them
