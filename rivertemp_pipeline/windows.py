"""Splits, scaling and sliding windows.

`days` is always one station's observed values, a column per variable, indexed by every day of the calendar.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER, WEATHER

Scheme = Literal["no_discharge", "with_discharge"]

DAY = pd.Timedelta(days=1)
LONGEST_FILL_DAYS = 7
VALIDATION_SHARE = 0.1
FEWEST_DAYS = 90


def calendar_days(daily: pd.DataFrame, scheme: Scheme, target: str = WATER) -> pd.DataFrame:
    """What a model may see of a daily table. `target` is the variable to forecast; it becomes WATER."""
    inputs = [*WEATHER, DISCHARGE] if scheme == "with_discharge" else WEATHER
    names = {WATER: target} | {name: name for name in VARIABLES if name in inputs and name in daily}
    columns = {new: daily[old].to_numpy() if old in daily else np.nan for new, old in names.items()}
    return pd.DataFrame(columns, pd.DatetimeIndex(daily["date"])).sort_index().asfreq("D")


def paper_inputs(days: pd.DataFrame) -> list[str]:
    """The Yangtze study's inputs, water temperature first."""
    return [name for name in (WATER, AIR, DISCHARGE) if name in days]


def before(days: pd.DataFrame, origin: pd.Timestamp) -> pd.DataFrame:
    """All that a fit may see. Nothing in it, not even its columns or length, depends on a later day."""
    seen = days[days.index < origin]
    seen = seen.loc[: seen[WATER].last_valid_index()]
    return seen[[name for name in seen if name == WATER or seen[name].notna().any()]]


def why_unusable(days: pd.DataFrame, variable: str) -> str | None:
    """Why nothing can be learnt from a variable, on the days that also have a water temperature."""
    values = days.reindex(columns=[variable]).loc[days[WATER].notna(), variable].dropna()
    if values.empty:
        return "has no values"
    if len(values) < FEWEST_DAYS:
        return f"has too few days ({len(values)}, where training needs {FEWEST_DAYS})"
    return f"is constant at {values.iloc[0]:g}" if values.min() == values.max() else None


def default_test_start(observed: pd.DatetimeIndex) -> pd.Timestamp:
    """The last year of the record, or its last quarter if that would leave under two years to learn from."""
    last_year = observed[-1] + DAY - pd.DateOffset(years=1)
    return last_year if (observed < last_year).sum() >= 700 else observed[len(observed) * 3 // 4]


def validation_start(history: pd.DataFrame) -> pd.Timestamp:
    """The first of the last tenth of the days whose water temperature was observed."""
    observed = pd.DatetimeIndex(history.index[history[WATER].notna()])
    return observed[int((1 - VALIDATION_SHARE) * len(observed))]


def training_days(history: pd.DataFrame) -> pd.DataFrame:
    return before(history, validation_start(history))


def fill(days: pd.DataFrame) -> pd.DataFrame:
    """Carry the last observation over a short gap. Unlike interpolation, this brings no later value back."""
    return days.ffill(limit=LONGEST_FILL_DAYS)


@dataclass(frozen=True)
class Scaler:
    """Equation 1 of the Yangtze paper: z = (x - mean) / std."""

    mean: pd.Series
    std: pd.Series

    @classmethod
    def of_training_days(cls, history: pd.DataFrame, inputs: Sequence[str]) -> "Scaler":
        training = history.loc[history.index < validation_start(history), list(inputs)]
        std = training.std(ddof=0)
        return cls(training.mean(), std.where(std > 1e-9, 1.0))

    def standardize(self, days: pd.DataFrame) -> pd.DataFrame:
        return (days.reindex(columns=self.mean.index) - self.mean) / self.std

    def to_celsius(self, z: NDArray[np.floating]) -> NDArray[np.float64]:
        return z.astype(np.float64) * float(self.std[WATER]) + float(self.mean[WATER])


def sliding(values: pd.DataFrame, length: int) -> tuple[pd.DatetimeIndex, NDArray[np.float32]]:
    """Each run of `length` calendar days with no value missing: its last day, and (window, day, variable)."""
    complete = values.notna().all(axis="columns").rolling(length).sum() == length
    rows = np.flatnonzero(complete)[:, None] + np.arange(1 - length, 1)
    return pd.DatetimeIndex(values.index[complete]), values.to_numpy(np.float32)[rows]


def observed_outlook(
    days: pd.DataFrame, issued: pd.DatetimeIndex, leads: int, planned: bool = False
) -> pd.DataFrame:
    """A perfect forecast: the observed weather of each (issued, lead) and, if `planned`, the discharge."""
    index = pd.MultiIndex.from_product([issued, range(1, leads + 1)], names=["issued", "lead"])
    targets = (issued.to_numpy()[:, None] + np.arange(1, leads + 1).astype("timedelta64[D]")).ravel()
    return days.filter([*WEATHER, DISCHARGE] if planned else WEATHER).reindex(targets).set_axis(index)
