"""Reads a file of any known format, which it recognises by content."""

import io

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.sources.formats.options import ReadOptions


class UnrecognisedError(RivertempError):
    """The file holds no record that we know: it may be unrelated, rather than broken."""


def read_file(data: bytes, name: str, options: ReadOptions) -> pd.DataFrame:
    table = pd.read_csv(io.BytesIO(data))
    if "time" in table:
        time = pd.to_datetime(table["time"])
        if time.dt.tz is None:
            time = time.dt.tz_localize(options.timezone or "UTC")
        table["time"] = time.dt.tz_convert("UTC").dt.as_unit("us")
    elif "date" in table:
        table["date"] = pd.to_datetime(table["date"]).dt.as_unit("us")
    else:
        raise UnrecognisedError(f"{name}: no date column")
    keys = [key for key in ("time", "date", "station", "probe", "position_m", "fault") if key in table]
    values = [variable for variable in VARIABLES if variable in table]
    return table[keys + values].astype(dict.fromkeys(values, float)).sort_values(keys, ignore_index=True)
