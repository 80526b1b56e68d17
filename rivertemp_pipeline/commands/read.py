"""`rivertemp read`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rivertemp_pipeline.errors import RivertempError

if TYPE_CHECKING:
    import pandas as pd

    from rivertemp_pipeline.readers.options import ReadOptions

_ROWS_AT_A_TIME = 200_000


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def read(
    file: Annotated[Path, typer.Argument(help="A table, a workbook, a log or a ZIP.", show_default=False)],
    timezone: Annotated[
        str | None, _option("ZONE", "The zone of clock times that state none, and of --daily's days.")
    ] = None,
    station: Annotated[str | None, _option("NAME", "The station to take from a file of many.")] = None,
    daily: Annotated[bool, typer.Option("--daily", help="Local days, after quality control.")] = False,
    columns: Annotated[list[str] | None, _option("HEADING=VARIABLE", "What a column holds.")] = None,
    units: Annotated[list[str] | None, _option("HEADING=UNIT", "A column's unit, such as F or cfs.")] = None,
    day_first: Annotated[str | None, _option("true|false", "Whether 01/02/2024 is in February.")] = None,
    first_day: Annotated[str | None, _option("DATE", "When a log with no dates began.")] = None,
    decimal: Annotated[str | None, _option(".|,", "The decimal mark.")] = None,
    missing: Annotated[list[str] | None, _option("TEXT", "Another spelling of a missing value.")] = None,
    bad_flags: Annotated[list[str] | None, _option("CODE", "A flag that rejects its value.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None,
    member: Annotated[str | None, _option("PATTERN", "The files of a ZIP, such as '*.csv'.")] = None,
) -> None:
    """Print a file as rivertemp understands it, as CSV. What was assumed goes to standard error."""
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.readers.limits import opened
    from rivertemp_pipeline.readers.reader import read_file

    options = _validated(
        timezone=timezone,
        station=station,
        columns=_pairs("--columns", columns),
        units=_pairs("--units", units),
        day_first=day_first,
        first_day=first_day,
        decimal=decimal,
        missing=missing or (),
        bad_flags=bad_flags or (),
        sheet=sheet,
        member=member,
    )
    with opened(file) as contents:
        rows = read_file(contents.read(), str(file), options, as_written=not daily)
    notes = rows.attrs["notes"]
    if daily:
        if "time" in rows and not timezone and rows.attrs["timezone"]:
            notes = [*notes, f"days are those of {rows.attrs['timezone']}; --timezone gives another zone"]
        rows = _days(rows, file, timezone or rows.attrs["timezone"])
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    for start in range(0, max(1, len(rows)), _ROWS_AT_A_TIME):
        sys.stdout.write(to_csv(rows.iloc[start : start + _ROWS_AT_A_TIME], header=start == 0))


def _days(rows: "pd.DataFrame", file: Path, timezone: str | None) -> "pd.DataFrame":
    from rivertemp_pipeline.cleaning.days import local_days

    if "time" in rows and timezone is None:
        raise RivertempError(
            f"{file} does not say in which time zone its station's days begin and end; "
            "give it with --timezone, such as America/Bahia"
        )
    return local_days(rows, timezone)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    if lacking := [pair for pair in given or () if "=" not in pair]:
        raise RivertempError(f"{option} '{lacking[0]}' lacks its '='; write {option} 'HEADING=...'")
    return {heading: value for heading, _, value in (pair.rpartition("=") for pair in given or ())}


def _validated(**given: object) -> "ReadOptions":
    from pydantic import ValidationError

    from rivertemp_pipeline.readers.options import ReadOptions
    from rivertemp_pipeline.settings import complaint

    try:
        return ReadOptions.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]).replace("_", "-")
        raise RivertempError(f"--{option}: {complaint(problem)}") from None
