"""The study key `forecast`, and the cron lines that schedules take."""

import calendar
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES
from rivertemp_pipeline.settings import Settings, Slug, StudyPath, TimeZone, explained
from rivertemp_pipeline.sources.asset import AssetSource

CRON_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 6)}
CRON_PART = re.compile(r"(?:\*|([0-9]{1,2})(?:-([0-9]{1,2}))?)(?:/[1-9][0-9]?)?")


def _cron(line: str) -> str:
    """Checked here, since Dagster would refuse a bad line only when it loads, and with it the whole study."""
    fields = line.split()
    if len(fields) != len(CRON_FIELDS):
        raise ValueError(f"'{line}' is not a cron line: give {', '.join(CRON_FIELDS)}, as in '0 7 * * *'")
    for field, (name, (low, high)) in zip(fields, CRON_FIELDS.items(), strict=True):
        for part in field.split(","):
            found = CRON_PART.fullmatch(part)
            order = [low, *(int(number) for number in found.groups() if number), high] if found else []
            if not order or order != sorted(order):
                raise ValueError(f"the {name} '{part}' must be *, or a number or range from {low} to {high}")
    days, months = fields[2:4]
    if days.isdecimal() and months.isdecimal() and int(days) > calendar.monthrange(2024, int(months))[1]:
        raise ValueError(f"month {months} has no day {days}")
    return " ".join(fields)


Cron = Annotated[str, AfterValidator(_cron)]


def _block(given: Any) -> Any:
    return given if isinstance(given, Mapping | Settings) else {"path": given}


def _for_each_lead(given: Any) -> Any:
    errors = list(given) if isinstance(given, list | tuple) else [given] * 7
    if len(errors) != 7:
        raise ValueError("give one error in °C, or seven: one for each day ahead")
    return errors


def _flow_or_file(given: Any) -> Any:
    """A number, however YAML or the command line spelt it, is a flow."""
    try:
        flow = float(given)
    except (TypeError, ValueError):
        return _block(given)
    if not VARIABLES[DISCHARGE].low <= flow <= VARIABLES[DISCHARGE].high:
        raise ValueError(f"{given} is not a discharge in m³/s")
    return {"discharge_m3s": flow}


ErrorByLead = Annotated[tuple[Annotated[float, Field(ge=0, le=15)], ...], BeforeValidator(_for_each_lead)]


class OutlookFile(ReadOptions):
    """A file of days to come, or an upstream asset. It is read as any user's table is."""

    kind: Literal["file", "asset"] = "file"
    path: StudyPath | None = None  # may hold {station}
    key: Annotated[str, AfterValidator(lambda key: AssetSource(key=key).key)] | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None, self.key is None) != (self.kind == "asset", self.kind == "file"):
            raise ValueError("give the `path` of a file, or `kind: asset` and the asset's `key`")
        return self


class OutlookSettings(OutlookFile):
    archive: Annotated[OutlookFile, BeforeValidator(_block)] | None = None  # earlier outlooks, to learn from
    error_c: ErrorByLead | None = None  # the RMSE of its air temperature, until that is learnt


class Plan(OutlookFile):
    """A release plan: a file with the discharge of the days to come, or one discharge for them all."""

    discharge_m3s: float | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.kind != "file" or self.key or (self.path is None) == (self.discharge_m3s is None):
            raise ValueError("give a discharge in m³/s, or the path of a file")
        return self


Plans = dict[Slug, Annotated[Plan, BeforeValidator(_flow_or_file)]]  # by name


def as_plans(given: Mapping[str, Any], folder: Path | None = None) -> dict[str, Plan]:
    """Plans as a command or a function is given them. Their files are in `folder`, or the current one."""
    with explained("plans"):
        return TypeAdapter(Plans).validate_python(given, context={"folder": folder or Path.cwd()})


def as_outlook(path: str | Path, settings: OutlookSettings | None) -> OutlookSettings:
    """Another file in place of the study's outlook, to be read by the same settings."""
    given = settings.model_dump(exclude_defaults=True, exclude={"kind", "key"}) if settings else {}
    return OutlookSettings.model_validate(given | {"path": path})


class ForecastSettings(Settings):
    model: Slug | None = None  # it is tried first; by default, the one that the report recommends
    scheduled: bool = False  # the schedule is on from the start, rather than switched on in the UI
    cron: Cron = "0 7 * * *"
    timezone: TimeZone | None = None  # by default, that of the first station that has one, or else UTC
    max_age_days: int = Field(3, ge=1, le=7)  # of the last reading, for a forecast of today
    outlook: Annotated[OutlookSettings, BeforeValidator(_block)] | None = Field(
        None, exclude_if=lambda given: given is None
    )
    plans: dict[Slug, Plans] = Field(default_factory=dict, exclude_if=lambda plans: not plans)  # by station

    @property
    def upstream_assets(self) -> list[str]:
        """The keys of the user's own assets that the outlook comes from."""
        files = [self.outlook, self.outlook.archive] if self.outlook else []
        return [file.key for file in files if file and file.key]
