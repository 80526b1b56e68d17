"""Marking readings. A reading keeps the flag of the first test that it fails, and is never deleted."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import Flag

Mask = NDArray[np.bool_]
SERIES = ["source", "variable", "position_m", "probe"]  # what the readings of one time series share


def passing(readings: pd.DataFrame) -> Mask:
    return np.equal(readings["flag"].to_numpy(np.int64), Flag.PASS.value)


def annotate(readings: pd.DataFrame, rows: Mask, note: str) -> None:
    if rows.any():
        readings.loc[rows, "reason"] = (readings.loc[rows, "reason"] + "; " + note).fillna(note)


def reject(readings: pd.DataFrame, rows: Mask, reason: str, flag: Flag = Flag.FAIL) -> None:
    rows = rows & passing(readings)
    if rows.any():
        readings.loc[rows, "flag"] = flag.value
        readings.loc[rows, "reason"] = (reason + "; " + readings.loc[rows, "reason"]).fillna(reason)


def verdicts(rejected: pd.DataFrame) -> pd.Series:
    """What rejected each reading. It leads the reason, before any words of the user's and any other note."""
    return rejected["reason"].str.replace(r"(?s)[;:] .*", "", regex=True)


def series_numbers(readings: pd.DataFrame) -> NDArray[np.int64]:
    return readings.groupby(SERIES, dropna=False).ngroup().to_numpy().astype(np.int64)
