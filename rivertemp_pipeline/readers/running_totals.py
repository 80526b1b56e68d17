"""Rain and evaporation that a gauge has added up: how to recognise them, and to get each row's own amount."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.readers.numbers import Values
from rivertemp_pipeline.readers.records import KEYS

SUMMED = ("precipitation_mm", "evaporation_mm")
# A row's own amount falls again after a third of the wet rows or more. A total falls only when it is reset.
_MOST_FALLS, _FEWEST_WET_ROWS = 0.15, 8
_LONGEST_RISING_STORM, _MOST_DAILY_EVAPORATION_MM = 30, 20


def looks_like_a_total(variable: str, values: Values, series: NDArray[np.int32]) -> bool:
    """`values` are in the order of time, and `series` tells their stations apart."""
    same = series[1:] == series[:-1]
    before, values = values[:-1][same], values[1:][same]
    wet, rises, falls = (before > 0).sum(), (values > before).sum(), (values < before).sum()
    # A weighing gauge wavers by a little, up and down.
    wavers = ((values < before) & (values > 0.98 * before)).sum()
    rises, falls = rises - wavers, falls - wavers
    if variable == "precipitation_mm":  # a storm can rise for hours, but only a total stays level after it
        telling = wet > _LONGEST_RISING_STORM or ((values == before) & (before > 0)).sum() + wavers >= wet / 4
    else:  # evaporation rises all morning and all spring, but never far, and it does not start again
        telling = values.max(initial=0) > _MOST_DAILY_EVAPORATION_MM or (values < before / 2).sum() > 1
    return bool(
        telling and wet >= _FEWEST_WET_ROWS and falls < _MOST_FALLS * wet and rises > max(1, 1.25 * falls)
    )


def amounts(rows: pd.DataFrame, variable: str) -> pd.Series:
    """How much the total has grown since the row before. What fell during a gap belongs to no one row."""
    when, *places = (key for key in KEYS if key in rows)
    rows = rows.reset_index(drop=True)
    known = rows.dropna(subset=variable).sort_values(when, kind="stable")
    series = known.groupby(places, dropna=False).ngroup() if places else pd.Series(0, known.index)
    total, step = known[variable], known[when].groupby(series).diff().dt.total_seconds()
    is_reset = total < total.groupby(series).shift() / 2
    # Within a run, a small fall is the gauge's error, and the rise that undoes it is no rain.
    highest = total.groupby([series, is_reset.groupby(series).cumsum()]).cummax()
    grown = highest.groupby(series).diff().mask(is_reset, total).round(10)
    usual = step.where(step > 0).groupby(series).transform("median")
    unknown = ((step > 1.5 * usual) & ((grown > 0) | is_reset)) | ((step == 0) & (grown == 0))
    return grown.mask(unknown).reindex(rows.index, fill_value=np.nan)
