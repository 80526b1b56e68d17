"""Which days and inputs of a station's daily record the hybrid can learn from."""

import pandas as pd

from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER
from rivertemp_pipeline.windows import fill, validation_start

FEWEST_DAYS = 30
SKEWED = (DISCHARGE, "precipitation_mm")  # read on a log-like scale


def training_days(history: pd.DataFrame) -> pd.DataFrame:
    return history[history.index < validation_start(history)] if history[WATER].count() else history


def usable_inputs(days: pd.DataFrame) -> list[str]:
    others = [name for name in days.columns.drop([WATER, AIR]) if days[name].count() >= FEWEST_DAYS]
    return [WATER, AIR, *others]


def has_air(days: pd.DataFrame) -> pd.Series:
    """Whether the air temperature of each day, or of one shortly before, is known."""
    return fill(days.reindex(columns=[AIR]))[AIR].notna()


def usable_issue_days(days: pd.DataFrame) -> pd.DatetimeIndex:
    observed = days[WATER].notna()
    return pd.DatetimeIndex(days.index[observed & observed.shift(-1, fill_value=False) & has_air(days)])
