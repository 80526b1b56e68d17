"""The study key `forecast`, and the cron lines that schedules take."""

import calendar
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from rivertemp_pipeline.settings import Settings, Slug, TimeZone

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


class ForecastSettings(Settings):
    model: Slug | None = None  # it is tried first; by default, the one that the report recommends
    scheduled: bool = False  # the schedule is on from the start, rather than switched on in the UI
    cron: Cron = "0 7 * * *"
    timezone: TimeZone | None = None  # by default, that of the first station that has one, or else UTC
    max_age_days: int = Field(3, ge=1, le=7)  # of the last reading, for a forecast of today
