"""Summary statistics of a station's variables (Catu paper, Table 1)."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import STATION, VARIABLES, Column, Table

STATISTICS = {
    "mean": ("mean", "The mean"),
    "std": ("std", "The sample standard deviation"),
    "min": ("min", "The lowest daily value"),
    "25%": ("p25", "The lower quartile"),
    "50%": ("median", "The median"),
    "75%": ("p75", "The upper quartile"),
    "max": ("max", "The highest daily value"),
}

INPUT_SUMMARY = Table(
    "input_summary",
    "The observed daily values of each variable, before test_start and from then on (Catu paper, Table 1).",
    {
        "station": STATION,
        "variable": Column("text", "The name of the variable, ending in its unit"),
        "period": Column("text", "history, before test_start, or test"),
        "days": Column("integer", "The number of days on which it was observed"),
        **{name: Column("number", f"{text}, in the variable's unit") for name, text in STATISTICS.values()},
    },
    keys=("station", "variable", "period"),
)


def input_summary(days: pd.DataFrame, test_start: pd.Timestamp) -> pd.DataFrame:
    """`days` is indexed by date."""
    values = days.filter(list(VARIABLES)).assign(period=np.where(days.index < test_start, "history", "test"))
    summary = values.melt("period").dropna().groupby(["variable", "period"])["value"].describe()
    names = {"count": "days"} | {given: name for given, (name, _) in STATISTICS.items()}
    return summary.rename(columns=names).reset_index()
