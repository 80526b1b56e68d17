"""The tables that describe the stations' records, and ask nothing of a fitted model."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.evaluation import (
    coverage,
    heat_budget,
    interruptions,
    lags,
    thermal,
    trends,
    whole_years,
)
from rivertemp_pipeline.stages.declare import table


@table(coverage.COVERAGE, each_station=True)
def record_coverage(daily: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    return coverage.coverage(_by_day(daily), readings)


@table(interruptions.INTERRUPTIONS, each_station=True)
def gaps_and_flags(
    daily: pd.DataFrame, readings: pd.DataFrame, flagged_periods: pd.DataFrame
) -> pd.DataFrame:
    return interruptions.interruptions(daily.set_index("date"), readings, flagged_periods)


@table(thermal.THERMAL, each_station=True)
def thermal_years(daily: pd.DataFrame, southern: bool, threshold_c: float) -> pd.DataFrame:
    return thermal.thermal_years(_by_day(daily), southern, threshold_c)


@table(whole_years.WHOLE_YEARS, each_station=True)
def reconstructed_years(
    reconstruction: pd.DataFrame, southern: bool, target: str, threshold_c: float
) -> pd.DataFrame:
    return whole_years.whole_years(reconstruction.set_index("date"), southern, threshold_c).assign(
        target=target
    )


@table(trends.TRENDS, each_station=True)
def long_term_trends(daily: pd.DataFrame, southern: bool) -> pd.DataFrame:
    return trends.trends(_by_day(daily), southern)


@table(lags.LAG_CORRELATIONS, each_station=True)
def lag_correlations(daily: pd.DataFrame, southern: bool, target: str) -> pd.DataFrame:
    return lags.lag_correlations(_by_day(daily), southern, target)


def _has_depths(study: Study) -> bool:
    return any(entry.depth_m or (entry.reach and entry.reach.depth_m) for entry in study.stations)


@table(heat_budget.HEAT_BUDGET, each_station=True, when=_has_depths)
def heat_terms(daily: pd.DataFrame, site: Mapping[str, Any]) -> pd.DataFrame:
    if not site["depth_m"]:
        return pd.DataFrame()
    return heat_budget.heat_budget(_by_day(daily), site["depth_m"], site["latitude"])


def _by_day(daily: pd.DataFrame) -> pd.DataFrame:
    return daily.set_index("date").asfreq("D")
