"""Marking readings. A reading keeps the flag of the first test that it fails, and is never deleted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import Flag

Mask = NDArray[np.bool_]
SERIES = ["source", "variable", "position_m", "probe"]  # what the readings of one time series share


@dataclass(frozen=True)
class Trace:
    """One probe's readings, in order."""

    second: NDArray[np.float64]
    day: NDArray[np.datetime64]
    value: NDArray[np.float64]
    raw: NDArray[np.float64]  # before any shift or calibration
    air: NDArray[np.float64]  # in the same hour, where the station has it
    accepted: Mask  # by a reviewer

    def __getitem__(self, rows: Mask | NDArray[np.int64]) -> "Trace":
        return Trace(*(column[rows] for column in vars(self).values()))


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


def doubt(readings: pd.DataFrame, rows: Mask, reason: str, flag: Flag = Flag.SUSPECT) -> None:
    """Reject, for a test that can be wrong: the readings that a reviewer has accepted stand."""
    reject(readings, rows & ~readings["accepted"].to_numpy(), reason, flag)


def verdicts(rejected: pd.DataFrame) -> pd.Series:
    """What rejected each reading. It leads the reason, before any words of the user's and any other note."""
    return rejected["reason"].str.replace(r"(?s)[;:] .*", "", regex=True)


def series_numbers(readings: pd.DataFrame) -> NDArray[np.int64]:
    return readings.groupby(SERIES, dropna=False).ngroup().to_numpy().astype(np.int64)


def rows_by_series(series: NDArray[np.int64], rows: Mask) -> list[NDArray[np.int64]]:
    """The positions of the chosen rows, one array for each series. `series` is sorted."""
    chosen = np.flatnonzero(rows)
    return np.split(chosen, np.flatnonzero(np.diff(series[chosen])) + 1) if len(chosen) else []
