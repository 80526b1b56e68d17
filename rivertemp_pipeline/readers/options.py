"""The settings that say how a file is read. A user may give any of them, and inference fills in the rest."""

import contextlib
import datetime as dt
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.settings import Settings, TimeZone, as_list, unknown

IGNORE = "ignore"
PARTS = ("year", "month", "day", "hour", "minute", "second", "day_of_year")
TIME_ROLES = ("date", "time", *PARTS, "am_pm", "zone")
ROLES = (*TIME_ROLES, "station", "station_name", "probe", "position_m", "fault", "flag", "day_length_s")
BY_HEADING = ("columns", "probe_names", "units", "running_total")  # the settings that are mappings
ORDERS, COUNTED = ("dmy", "mdy", "ymd"), ("unix", "unix_ms", "spreadsheet")


def _meaning(name: str) -> str:
    if name not in (known := (*VARIABLES, *ROLES, IGNORE)):
        raise ValueError(unknown("variable", name, known))
    return name


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding '{name}'; give one such as utf-8, cp1250 or gbk") from None
    return name


def _delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if not re.fullmatch(r"[\t !#-/:-@[-`{-~]", text):
        raise ValueError(f"'{text}' is not a delimiter; give one character such as ';', or tab, or space")
    return text


def _date_format(text: str) -> str:
    with contextlib.suppress(ValueError, re.error):  # a pattern must read what it writes, year and all
        written = dt.datetime(2024, 1, 31, tzinfo=dt.UTC).strftime(text)
        if text in (*ORDERS, *COUNTED) or dt.datetime.strptime(written, text).date() == dt.date(2024, 1, 31):
            return text
    raise ValueError(f"give {', '.join((*ORDERS, *COUNTED))}, or a pattern such as '%d%m%Y %H%M'")


Encoding = Annotated[str, AfterValidator(_encoding)]
Offset = Annotated[str, Field(pattern=r"^UTC[-+](0?\d|1[0-4])(:[0-5]\d)?$")]
Codes = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class ReadOptions(Settings):
    """None, in `columns` and `units` too, is a blank: the choice is left to inference."""

    member: str | None = None  # which files of a ZIP to read, as a pattern such as *.csv
    sheet: str | None = None
    encoding: Encoding | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    header_line: int | None = Field(None, ge=0, le=100_000)  # 0 where there is no header
    first_line: int | None = Field(None, ge=1, le=100_000)  # of the data
    last_line: int | None = Field(None, ge=1)
    layout: Literal["rows", "long", "stations", "hidroweb", "inmet", "capture"] | None = None
    short_rows: Literal["trimmed", "skip"] | None = None  # what becomes of a row with too few cells
    station: str | None = None  # which station to take from a file of many
    date_format: Annotated[str, AfterValidator(_date_format)] | None = None
    day_first: bool | None = None  # short for the date_format dmy, or mdy
    spreadsheet_order: Literal["dmy", "mdy", "ymd"] | None = None  # in which it misread some of the dates
    first_day: dt.date | None = None  # of a capture that has clock times and no dates
    stamp_type: Literal["instant", "day", "day_ending", "day_of_readings"] | None = None
    clock: TimeZone | Offset | None = None  # the zone of the stamps, whatever their heading says
    timezone: TimeZone | None = None  # of clock times that state no zone themselves
    unset_before: dt.date | None = None  # earlier stamps are from a clock that was never set
    columns: dict[str, Annotated[str, AfterValidator(_meaning)] | None] = Field(default_factory=dict)
    probe_names: dict[str, str] = Field(default_factory=dict)  # by heading, of several water temperatures
    unit_system: Literal["metric", "us"] | None = None  # of the columns that state no unit
    units: dict[str, str | None] = Field(default_factory=dict)  # heading or variable: unit
    # By heading or variable: whether rain or evaporation is added up from row to row.
    running_total: dict[str, bool | None] = Field(default_factory=dict, exclude_if=lambda given: not given)
    decimal: Literal[".", ","] | None = None
    missing: Codes = ()  # further spellings of a missing value
    bad_flags: Codes = ()  # codes in a flag column that reject the value beside them
