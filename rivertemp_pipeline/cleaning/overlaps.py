"""A source's files as one long table, in which each reading stands once."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.files import LABELS, Files
from rivertemp_pipeline.cleaning.flags import Mask, passing, reject, series_numbers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import READINGS, WATER, Flag

CONFLICT = "conflicting duplicate"


def stack(files: Files, variables: Collection[str], revises: bool) -> list[pd.DataFrame]:
    """The readings of each variable, with `file` counting from 0.

    With `revises`, a later file's cell replaces an earlier one's, even if it is empty.
    """
    wide = files.rows
    labels = wide[list(LABELS)].assign(file=files.numbers()).rename(columns={"fault": "reason"})
    faulty = labels["reason"].notna().to_numpy()
    parts = []
    latest: dict[bytes, Mask] = {}  # by the files that have a variable, which are the same for most
    for variable in (name for name in variables if name in wide):
        values = wide[variable].to_numpy(np.float64)
        empty = np.isnan(values)
        having = np.array([variable in file.columns for file in files.each])
        rows = having[labels["file"]]
        if revises and len(files.each) > 1:
            if having.tobytes() not in latest:
                stamps = labels[rows].groupby(["time", "date", "probe", "position_m"], dropna=False)["file"]
                latest[having.tobytes()] = (stamps.transform("max") == labels["file"][rows]).to_numpy()
            rows[rows] = latest[having.tobytes()]
        rows &= ~empty | (faulty & (variable == WATER))
        flags = np.select([empty, faulty], [Flag.MISSING, Flag.FAIL], Flag.PASS)
        parts.append(labels.assign(variable=variable, value=values, flag=flags)[rows])
    return parts


def no_readings() -> pd.DataFrame:
    empty = READINGS.empty().drop(columns="station").astype({"flag": "int64"})
    return empty.assign(file="", received=empty["time"])


def once_each(readings: pd.DataFrame, strict: Collection[str]) -> pd.DataFrame:
    """Sorted by series and time, without repeats. Of two that differ, the first stands and the other fails.

    Between two files of a source in `strict`, a difference is an error instead.
    """
    series = series_numbers(readings)
    when = np.where(readings["time"].isna(), readings["date"], readings["time"].to_numpy("datetime64[us]"))
    daily, valid = readings["time"].isna().to_numpy(), passing(readings)
    order = np.lexsort([~valid, when, daily, series])
    readings = readings.take(order).reset_index(drop=True)
    again = np.zeros(len(order), bool)
    again[1:] = np.logical_and.reduce([key[order][1:] == key[order][:-1] for key in (series, daily, when)])
    if not again.any():
        return readings

    first = np.flatnonzero(~again)[np.cumsum(~again) - 1]
    values, rival = readings["value"].to_numpy(), again & valid[order]
    # One log exported in °F and in °C differs in the third decimal.
    repeat = rival & np.isclose(values, values[first], rtol=1e-4, atol=1e-3)
    conflict = rival & ~repeat
    if (refused := conflict & readings["source"].isin(strict).to_numpy()).any():
        row = int(refused.argmax())
        raise _conflict(readings.iloc[first[row]], readings.iloc[row], int(refused.sum()))
    reject(readings, conflict, CONFLICT)
    failed = ~passing(readings)
    repeat[failed] = pd.DataFrame({"stamp": first[failed], "value": values[failed]}).duplicated()
    return readings.drop(index=readings.index[repeat]).reset_index(drop=True)


def _conflict(one: pd.Series, other: pd.Series, count: int) -> RivertempError:
    when = f"{one['date']:%Y-%m-%d}" if pd.isna(one["time"]) else f"{one['time']:%Y-%m-%d %H:%M:%S} UTC"
    others = f", and {count - 1} more values conflict" if count > 1 else ""
    return RivertempError(
        f"conflicting duplicates of {one['variable']} for {when}: {one['value']:g} in {one['file']} and "
        f"{other['value']:g} in {other['file']}{others}; correct one file, or list them as two sources, the "
        "better one first"
    )
