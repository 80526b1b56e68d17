"""Marking readings. A reading keeps the flag of the first test that it fails, and is never deleted."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import Flag

Mask = NDArray[np.bool_]
SERIES = ["source", "variable", "position_m", "probe"]  # what the readings of one time series share


def passing(readings: pd.DataFrame) -> Mask:
    return readings["flag"].to_numpy(np.int64) == Flag.PASS.value


def annotate(readings: pd.DataFrame, rows: Mask, reason: str) -> None:
    if rows.any():
        earlier = readings.loc[rows, "reason"]
        readings.loc[rows, "reason"] = (earlier + "; " + reason).fillna(reason)


def reject(readings: pd.DataFrame, rows: Mask, reason: str, flag: Flag = Flag.FAIL) -> None:
    rows = rows & passing(readings)
    if rows.any():
        readings.loc[rows, "flag"] = flag.value
        annotate(readings, rows, reason)


def series_numbers(readings: pd.DataFrame) -> NDArray[np.int64]:
    return readings.groupby(SERIES, dropna=False).ngroup().to_numpy(np.int64)
