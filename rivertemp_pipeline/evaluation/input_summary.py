"""Summary statistics of a station's variables (Catu paper, Table 1)."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import STATION, VARIABLES, Column, Table

STATISTICS = {
    "mean": "The mean",
    "std": "The sample standard deviation",
    "min": "The lowest daily value",
    "p25": "The lower quartile",
    "median": "The median",
    "p75": "The upper quartile",
    "max": "The highest daily value",
}

INPUT_SUMMARY = Table(
    "input_summary",
    "The observed daily values of each variable, before test_start and from then on (Catu paper, Table 1).",
    {
        "station": STATION,
        "variable": Column("text", "The name of the variable, ending in its unit"),
        "period": Column("text", "history, before test_start, or test"),
        "days": Column("integer", "The number of days on which it was observed"),
        **{name: Column("number", f"{text}, in the variable's unit") for name, text in STATISTICS.items()},
    },
    keys=("station", "variable", "period"),
)


def input_summary(days: pd.DataFrame, test_start: pd.Timestamp) -> pd.DataFrame:
    """`days` is indexed by date."""
    periods = {"history": days[days.index < test_start], "test": days[days.index >= test_start]}
    rows = [
        (
            name,
            period,
            len(values),
            values.mean(),
            values.std(),
            *np.quantile(values, [0, 0.25, 0.5, 0.75, 1]),
        )
        for name in sorted(VARIABLES.keys() & set(days.columns))
        for period, part in periods.items()
        if len(values := part[name].dropna())
    ]
    return pd.DataFrame(rows, columns=["variable", "period", "days", *STATISTICS])
