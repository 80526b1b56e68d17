"""Whether a forecast had the inputs that define its mode and its scheme.

A model fills in what is missing, so without them it is only a forecast of another mode or scheme.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline import windows
from rivertemp_pipeline.schemas import AIR, DISCHARGE


def had_discharge(days: pd.DataFrame, issued: pd.DatetimeIndex) -> NDArray[np.bool_]:
    """Whether each issue day has a discharge, either its own or one carried over a short gap."""
    return windows.fill(days.reindex(columns=[DISCHARGE]))[DISCHARGE].reindex(issued).notna().to_numpy()


def had_weather(outlook: pd.DataFrame, rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether the outlook has the air temperature of every day from each row's `issued` to its `lead`."""
    return _had_every_day(outlook, AIR, rows)


def had_plan(outlook: pd.DataFrame, rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether the outlook has the discharge of every day from each row's `issued` to its `lead`."""
    return _had_every_day(outlook, DISCHARGE, rows)


def _had_every_day(outlook: pd.DataFrame, name: str, rows: pd.DataFrame) -> NDArray[np.bool_]:
    known = outlook.reindex(columns=[name])[name].dropna().sort_index()
    days_known = known.groupby("issued").cumcount() + 1
    wanted = pd.MultiIndex.from_frame(rows[["issued", "lead"]])
    return np.asarray(days_known.reindex(wanted).to_numpy() == rows["lead"].to_numpy(float))


def with_required_inputs(predictions: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    """The predictions that count towards their mode and scheme, given the station's observed `days`."""
    if predictions.empty:
        return predictions
    issued = pd.DatetimeIndex(predictions["issued"])
    outlook = windows.observed_outlook(days, issued.unique(), int(predictions["lead"].max()), planned=True)
    in_mode = (predictions["mode"] == "past") | had_weather(outlook, predictions)
    planned = (predictions["mode"] == "planned").to_numpy()
    in_mode[planned] &= had_plan(outlook, predictions[planned])
    in_scheme = (predictions["scheme"] != "with_discharge") | had_discharge(days, issued)
    return predictions[in_mode & in_scheme]
