"""How much of a forecast came from the last reading, the weather and the flow."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rivertemp_pipeline.forecasting.basis import Basis
from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.schemas import DISCHARGE, VARIABLES, WATER, WEATHER
from rivertemp_pipeline.windows import DAY

RECENT = 14 * DAY  # earlier weather and flow are in the water already
SHARES = ["last_reading_c", "season_c", "weather_c", "flow_c"]


def shares(basis: Basis) -> pd.DataFrame:
    """By lead, four parts that add up to the forecast.

    The weather's is what changes when the last two weeks and the outlook are made usual for the season, and
    likewise the flow's. What the two do only together is split evenly. `season_c` is the change from the
    last reading that usual weather and flow would bring.
    """
    real, no_weather, no_flow, neither = (
        _with_usual(basis, names) for names in ((), WEATHER, (DISCHARGE,), (*WEATHER, DISCHARGE))
    )
    last = basis.observed[WATER].get(basis.issued, np.nan)
    parts = (
        last,
        neither - np.nan_to_num(last),
        (real - no_weather + no_flow - neither) / 2,
        (real - no_flow + no_weather - neither) / 2,
    )
    return pd.DataFrame(dict(zip(SHARES, parts, strict=True)))


def _with_usual(basis: Basis, names: Collection[str]) -> pd.Series:
    """The forecast with these variables usual. A gap stays a gap, so that the mode stays the same."""
    observed = basis.observed.copy()
    coming = basis.ahead.days.copy() if basis.ahead else observed.iloc[:0, :0]
    calendar = pd.date_range(observed.index[0], max([observed.index[-1], *coming.index[-1:]]))
    for name in (name for name in names if name in observed and observed[name].count()):
        usual = _usual(observed[name].reindex(calendar))
        for days in (days for days in (observed, coming) if name in days):
            recent = days[name].notna() & (days.index > basis.issued - RECENT)
            days[name] = days[name].mask(recent, usual.reindex(days.index))
    return basis.runner.values(observed, basis.issued, coming)


def _usual(values: pd.Series) -> pd.Series:
    """The record's seasonal normal. That of discharge is of its logarithm, which floods do not sway."""
    name = str(values.name)
    trickle = 0.02 * values.abs().mean() or 1.0
    scaled = pd.Series(np.arcsinh(values / trickle)) if name == DISCHARGE else values
    usual = seasons.SeasonalNormal.of(scaled.to_frame(name), name, seasons.fit_normal(scaled)).today
    usual = np.sinh(usual) * trickle if name == DISCHARGE else usual
    return pd.Series(usual, values.index).clip(VARIABLES[name].low, VARIABLES[name].high)
