"""Read a file of records as a data frame."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.limits import opened
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.reader import FileReader
from rivertemp_pipeline.settings import explained


def read(path: str | Path, daily: bool = False, **options: Any) -> pd.DataFrame:
    """A file's values in the data dictionary's columns and units, indexed by `date`, or by `time` in UTC.

    With `daily`, they are local days after quality control. `options` are a file source's, such as `timezone`
    or `columns`. What was assumed or left out is logged, and listed in the frame's `attrs["notes"]`.
    """
    with explained("rt.read"):
        reader = FileReader(ReadOptions.model_validate(options), as_written=not daily)
    rows = read_rows(Path(path).expanduser(), reader, daily)
    rows.attrs = {"notes": rows.attrs["notes"]}
    for note in rows.attrs["notes"]:
        logging.getLogger("rivertemp").warning(f"note: {note}")
    return rows.set_index("time" if "time" in rows else "date")


def read_rows(file: Path, reader: FileReader, daily: bool) -> pd.DataFrame:
    """The file's rows or days, with `attrs["notes"]`, for `read` and for `rivertemp read`."""
    with opened(file) as contents:
        rows = reader.read(contents.read(), str(file))
    if not daily:
        return rows
    from rivertemp_pipeline.cleaning.days import local_days

    notes, zone = list(rows.attrs["notes"]), reader.options.timezone or rows.attrs["timezone"]
    if "time" in rows and not zone:
        raise RivertempError(
            f"{file} does not say in which time zone its station's days begin and end; "
            "give it with --timezone (in Python, timezone=), such as America/Bahia"
        )
    if "time" in rows and not reader.options.timezone:
        notes.append(f"days are those of {zone}; --timezone gives another zone")
    days = local_days(rows, zone)
    days.attrs["notes"] = list(dict.fromkeys([*notes, *days.attrs["notes"]]))
    return days
