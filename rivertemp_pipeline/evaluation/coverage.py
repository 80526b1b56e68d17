"""How much of each variable a station's record holds, and how much of it quality control rejected."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import STATION, VARIABLES, Column, Flag, Table

COVERAGE = Table(
    "coverage",
    "The span, gaps and flagged readings of each station's variables.",
    {
        "station": STATION,
        "variable": Column("text", "The variable"),
        "first": Column("date", "Its first observed day"),
        "last": Column("date", "Its last observed day"),
        "days": Column("integer", "The number of days with a value"),
        "coverage_pct": Column("number", "100 days / the days from first to last"),
        "longest_gap_days": Column("integer", "The longest run of days without a value"),
        "readings": Column("integer", "The number of its readings in the sources"),
        "suspect": Column("integer", "The readings flagged suspect"),
        "failed": Column("integer", "The readings flagged as failed"),
    },
    keys=("station", "variable"),
)


def coverage(days: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    """`days` has a row for every day of the calendar, and `readings` have `variable` and `flag`."""
    flags, rows = readings.value_counts(["variable", "flag"]).to_dict(), []
    for name in VARIABLES:
        seen = np.flatnonzero(days[name].notna()) if name in days else np.array([], int)
        counts = {flag: flags.get((name, flag), 0) for flag in Flag if flag != Flag.MISSING}
        row = {"variable": name, "days": len(seen), "readings": sum(counts.values())}
        row |= {"suspect": counts[Flag.SUSPECT], "failed": counts[Flag.FAIL]}
        if len(seen):
            row |= {
                "first": days.index[seen[0]],
                "last": days.index[seen[-1]],
                "coverage_pct": 100 * len(seen) / (seen[-1] - seen[0] + 1),
                "longest_gap_days": np.diff(seen).max(initial=1) - 1,
            }
        if len(seen) or row["readings"]:
            rows.append(row)
    return pd.DataFrame(rows, columns=list(COVERAGE.columns)[1:])
