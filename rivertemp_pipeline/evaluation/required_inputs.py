"""Whether a forecast had the inputs that define its mode and its scheme.

A model fills in what is missing, so without them it is only a forecast of another mode or scheme.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline import windows
from rivertemp_pipeline.models.seasons import foreseen
from rivertemp_pipeline.schemas import AIR, DISCHARGE


def had_discharge(days: pd.DataFrame, issued: pd.DatetimeIndex) -> NDArray[np.bool_]:
    """Whether each issue day has a discharge, either its own or one carried over a short gap."""
    return windows.fill(days.reindex(columns=[DISCHARGE]))[DISCHARGE].reindex(issued).notna().to_numpy()


def had_weather(outlook: pd.DataFrame, rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether the outlook has the air temperature of every day from each row's `issued` to its `lead`."""
    return _had_every_day(outlook, AIR, rows)


def _had_every_day(outlook: pd.DataFrame, name: str, rows: pd.DataFrame) -> NDArray[np.bool_]:
    day, issued = pd.factorize(rows["issued"])
    lead = rows["lead"].to_numpy(int)
    known = ~np.isnan(foreseen(outlook, pd.DatetimeIndex(issued), lead.max(initial=0), name))
    return np.asarray(np.logical_and.accumulate(known, axis=1)[day, lead - 1])


def with_required_inputs(predictions: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    """The predictions that count towards their mode and scheme, given the station's observed `days`."""
    if predictions.empty:
        return predictions
    issued = pd.DatetimeIndex(predictions["issued"])
    outlook = windows.observed_outlook(days, issued.unique(), int(predictions["lead"].max()), planned=True)
    past, planned = ((predictions["mode"] == mode).to_numpy() for mode in ("past", "planned"))
    in_mode = past | had_weather(outlook, predictions)
    in_mode &= ~planned | _had_every_day(outlook, DISCHARGE, predictions)
    in_scheme = (predictions["scheme"] != "with_discharge").to_numpy() | had_discharge(days, issued)
    return predictions[in_mode & in_scheme]
