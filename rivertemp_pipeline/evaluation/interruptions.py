"""Where a station's record is interrupted: its gaps, and the values that quality control left out."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.flags import passing
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.schemas import FLAGGED_PERIODS, STATION, WATER, Column, Table

GAP, FLAG = "gap", "flag"
NO_READINGS, LEFT_OUT, TOO_FEW = "no readings", "readings left out", "too few readings"

INTERRUPTIONS = Table(
    "interruptions",
    "Each gap in the water temperature, and each run of values that a quality test left out.",
    {
        "station": STATION,
        "number": Column("integer", "The row's number within its station, from 1, in order of date"),
        "kind": Column(
            "text",
            "gap (over 1.5 times the usual step between observed days) or flag (values that failed a test)",
        ),
        **{name: FLAGGED_PERIODS.columns[name] for name in ("variable", "probe", "start", "end")},
        "reason": Column("text", "Why the days have no value, or the test that flagged the values"),
        "days": Column("integer", "The days of the gap"),
        **{name: FLAGGED_PERIODS.columns[name] for name in ("readings", "lowest", "highest")},
    },
    keys=("station", "number"),
)


def interruptions(days: pd.DataFrame, readings: pd.DataFrame, flagged: pd.DataFrame) -> pd.DataFrame:
    """`days` is indexed by date, and `flagged` is the station's `flagged_periods`."""
    parts = [rows for rows in (_gaps(days, readings), flagged.assign(kind=FLAG)) if len(rows)]
    if not parts:
        return pd.DataFrame()
    rows = pd.concat(parts).sort_values("start", kind="stable")
    return rows.assign(number=range(1, len(rows) + 1)).reindex(columns=list(INTERRUPTIONS.columns)[1:])


def _gaps(days: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    """The days between weekly samples are no gaps."""
    seen = days.index[days.filter([WATER, MAXIMUM]).notna().any(axis="columns")].to_numpy("datetime64[D]")
    steps = np.diff(seen).astype(int)
    wide = np.flatnonzero(steps > 1.5 * np.median(steps)) if len(steps) else steps
    if not len(wide):
        return pd.DataFrame()
    first, last = seen[wide] + 1, seen[wide + 1] - 1
    water = readings[readings["variable"].isin([WATER, MAXIMUM]) & readings["value"].notna()]

    def within(rows: pd.DataFrame) -> np.ndarray:
        dates = np.sort(rows["date"].to_numpy("datetime64[D]"))
        return np.asarray(dates.searchsorted(last, "right") > dates.searchsorted(first))

    reason = np.select([within(water[~passing(water)]), within(water)], [LEFT_OUT, TOO_FEW], NO_READINGS)
    spans = {"start": first.astype(str), "end": last.astype(str), "days": steps[wide] - 1}
    return pd.DataFrame({"kind": GAP, "variable": WATER, "reason": reason, **spans})
