"""`rivertemp read`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rivertemp_pipeline.errors import RivertempError

if TYPE_CHECKING:
    from rivertemp_pipeline.readers.options import ReadOptions

_ROWS_AT_A_TIME = 200_000


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def read(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table, a workbook, a log or a ZIP.", show_default=False)],
    plan: Annotated[bool, typer.Option("--plan", help="Print how the file is read, as YAML.")] = False,
    settings: Annotated[Path | None, _option("FILE", "Use the reading settings in this YAML file.")] = None,
    daily: Annotated[
        bool, typer.Option("--daily", help="Print daily values, after quality control.")
    ] = False,
    timezone: Annotated[
        str | None, _option("ZONE", "The time zone of --daily's days, and of times that have no zone.")
    ] = None,
    station: Annotated[str | None, _option("NAME", "The station to take from a file of many.")] = None,
    columns: Annotated[
        list[str] | None, _option("HEADING=VARIABLE", "The variable that a column holds.")
    ] = None,
    units: Annotated[list[str] | None, _option("HEADING=UNIT", "A column's unit, such as F or cfs.")] = None,
    unit_system: Annotated[
        str | None, _option("metric|us", "The units of columns whose heading gives no unit.")
    ] = None,
    running_total: Annotated[
        list[str] | None, _option("HEADING=true|false", "Whether rain is added up from row to row.")
    ] = None,
    probe_names: Annotated[list[str] | None, _option("HEADING=NAME", "The name of a probe.")] = None,
    decimal: Annotated[str | None, _option(".|,", "The decimal mark.")] = None,
    missing: Annotated[list[str] | None, _option("TEXT", "Another spelling of a missing value.")] = None,
    bad_flags: Annotated[
        list[str] | None, _option("CODE", "A quality flag that marks a value as bad.")
    ] = None,
    date_format: Annotated[
        str | None, _option("FORMAT", "dmy, mdy, ymd, or a pattern such as '%d%m%Y'.")
    ] = None,
    day_first: Annotated[str | None, _option("true|false", "Whether 01/02/2024 is in February.")] = None,
    spreadsheet_order: Annotated[
        str | None, _option("ORDER", "The order in which a spreadsheet misread the dates: dmy, mdy or ymd.")
    ] = None,
    first_day: Annotated[str | None, _option("DATE", "The first day of a log that has no dates.")] = None,
    stamp_type: Annotated[
        str | None, _option("KIND", "What a timestamp means: instant, day, day_ending or day_of_readings.")
    ] = None,
    clock: Annotated[str | None, _option("ZONE", "The timestamps' zone; it overrides their heading.")] = None,
    unset_before: Annotated[
        str | None, _option("DATE", "Timestamps before this date come from a clock that was not set.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "The text's encoding, such as cp1250 or gbk.")] = None,
    delimiter: Annotated[
        str | None, _option("SIGN", "The column separator: a character, tab or space.")
    ] = None,
    header_line: Annotated[str | None, _option("N", "The line of the header; 0 if there is none.")] = None,
    first_line: Annotated[str | None, _option("N", "The first line of data.")] = None,
    last_line: Annotated[str | None, _option("N", "The last line of data.")] = None,
    short_rows: Annotated[str | None, _option("trimmed|skip", "How to read rows with missing cells.")] = None,
    layout: Annotated[
        str | None, _option("NAME", "The layout: rows, long, stations, hidroweb, inmet or capture.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None,
    member: Annotated[str | None, _option("PATTERN", "The files to read in a ZIP, such as '*.csv'.")] = None,
) -> None:
    """Print a file as rivertemp understands it, as CSV. What was assumed goes to standard error."""
    from rivertemp_pipeline.api.reading import read_rows
    from rivertemp_pipeline.publishing.spreadsheet import to_csv
    from rivertemp_pipeline.readers.errors import OpenQuestions
    from rivertemp_pipeline.readers.reader import FileReader

    reader = FileReader(_options(context.params, settings), as_written=not daily)
    try:
        rows = read_rows(file, reader, daily and not plan)
    except OpenQuestions as questions:
        if not plan:
            raise
        print(str(questions).split("\nFill in")[0], file=sys.stderr)
        return
    finally:
        if plan:  # even of a file that fails, since the plan is the way to fix that
            sys.stdout.write(reader.plan_as_yaml())
    for note in rows.attrs["notes"]:
        print(f"note: {note}", file=sys.stderr)
    for start in range(0, 0 if plan else max(1, len(rows)), _ROWS_AT_A_TIME):
        sys.stdout.write(to_csv(rows.iloc[start : start + _ROWS_AT_A_TIME], header=start == 0))


def _pairs(option: str, given: Sequence[str]) -> dict[str, str | None]:
    if lacking := [pair for pair in given if "=" not in pair]:
        raise RivertempError(f"{option} '{lacking[0]}' has no '='; write {option} 'HEADING=...'")
    return {heading: value or None for heading, _, value in (pair.rpartition("=") for pair in given)}


def _options(arguments: Mapping[str, Any], file: Path | None) -> "ReadOptions":
    """The settings in the file, and over them those of the command line."""
    from pydantic import ValidationError

    from rivertemp_pipeline.readers.options import BY_HEADING, ReadOptions
    from rivertemp_pipeline.settings import complaint

    given = {key: arguments[key] for key in ReadOptions.model_fields if arguments[key]}
    given |= {key: _pairs(_flag(key), given[key]) for key in BY_HEADING if key in given}
    saved: Any = {}
    if file:
        from rivertemp_pipeline.config.study_file import read_yaml

        saved = read_yaml(file, "file of settings") or {}
        if not isinstance(saved, dict):
            raise RivertempError(f"{file} holds no settings; `rivertemp read --plan` prints them")
        given |= {key: saved[key] | given[key] for key in given if isinstance(saved.get(key), dict)}
    try:
        return ReadOptions.model_validate(saved | given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0]) if problem["loc"] else ""
        place = _flag(key) if key in given else f"{file}: {key}".removesuffix(": ")
        raise RivertempError(f"{place}: {complaint(problem)}") from None


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"
