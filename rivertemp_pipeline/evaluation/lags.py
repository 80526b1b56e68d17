"""How water temperature goes with the discharge of earlier days (Yangtze paper, section 3.3)."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.evaluation.seasons import ALL, SEASON, SEASONS, season_of
from rivertemp_pipeline.models.seasons import FEWEST_MONTHS, waves, year_fraction
from rivertemp_pipeline.schemas import DISCHARGE, STATION, WATER, Column, Table

LAGS_DAYS = (0, 1, 3, 7)
FEWEST_DAYS = 20

LAG_CORRELATIONS = Table(
    "lag_correlations",
    "Spearman correlations of water temperature with earlier discharge, over the whole year and by season.",
    {
        "station": STATION,
        "season": SEASON,
        "lag_days": Column("integer", "How many days the discharge precedes the water temperature"),
        "days": Column("integer", "The number of days on which both were observed"),
        "spearman": Column(
            "number", "Spearman's rho of Tw(t) and Q(t - lag), as in the paper: mostly their seasonal cycle"
        ),
        "spearman_anomalies": Column(
            "number", "Spearman's rho of Tw and log Q, each minus its seasonal normal (two harmonics)"
        ),
    },
    keys=("station", "season", "lag_days"),
)


def lag_correlations(days: pd.DataFrame, southern: bool, target: str = WATER) -> pd.DataFrame:
    """`days` has a row for every day of the calendar. A station without discharge gets no rows."""
    water, flow = (values for _, values in days.reindex(columns=[target, DISCHARGE]).items())
    if min(water.count(), flow.count()) < FEWEST_DAYS:
        return LAG_CORRELATIONS.empty().drop(columns="station")
    # The logarithm, but for a shift, and linear where a river runs dry or backwards.
    log_flow = pd.Series(np.arcsinh(flow / (0.01 * flow.abs().mean() or 1.0)))
    waters, flows = np.column_stack([water, _anomaly(water)]), pd.concat([flow, _anomaly(log_flow)], axis=1)
    lagged = {lag: flows.shift(lag).to_numpy() for lag in LAGS_DAYS}
    seasons, rows = season_of(pd.DatetimeIndex(days.index), southern), []
    for season in (ALL, *SEASONS):
        for lag, earlier in lagged.items():
            both = ((seasons == season) | (season == ALL)) & ~np.isnan(waters[:, 0] + earlier[:, 0])
            if both.sum() >= FEWEST_DAYS:
                rows.append((season, lag, both.sum(), *_spearman(waters[both], earlier[both])))
    return pd.DataFrame(rows, columns=list(LAG_CORRELATIONS.columns)[1:])


def _anomaly(values: pd.Series) -> pd.Series:
    """Less the least-squares mean and harmonics. A record that misses whole seasons has no normal."""
    dates, seen = pd.DatetimeIndex(values.index), values.notna().to_numpy()
    if dates[seen].month.nunique() < FEWEST_MONTHS:
        return values * np.nan
    terms = np.column_stack([np.ones(len(dates)), waves(year_fraction(dates), harmonics=2)])
    return pd.Series(values - terms @ np.linalg.lstsq(terms[seen], values[seen])[0])


def _spearman(first: NDArray[np.float64], second: NDArray[np.float64]) -> tuple[float, float]:
    """Of the raw values and of the anomalies. A constant series has neither."""
    if min(np.ptp(first[:, 0]), np.ptp(second[:, 0])) == 0:
        return np.nan, np.nan
    rho = np.corrcoef(pd.DataFrame(np.hstack([first, second])).rank().to_numpy(), rowvar=False)
    return rho[0, 2], rho[1, 3]
