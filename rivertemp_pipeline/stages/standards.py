"""The stations' records against the study's standards."""

from collections.abc import Sequence

import pandas as pd

from rivertemp_pipeline.evaluation import standards
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.stages.declare import station_table, table
from rivertemp_pipeline.stages.kinds import Kind


@station_table(standards.STANDARDS, Kind.SCORES)
def days_against_limits(daily: pd.DataFrame, station_standards: Sequence[Standard]) -> pd.DataFrame:
    return _joined([standards.against_limit(_water(daily, each), each) for each in station_standards])


@table(standards.EXCEEDANCES, each_station=True)
def exceedances_by_year(
    daily: pd.DataFrame,
    station_standards: Sequence[Standard],
    southern: bool,
    reconstruction: pd.DataFrame | None = None,
    reconstruction_max: pd.DataFrame | None = None,
) -> pd.DataFrame:
    filled = [rows.set_index("date") for rows in (reconstruction, reconstruction_max) if rows is not None]
    years = []
    for each in station_standards:
        own = next((rows for rows in filled if each.variable in rows), None)
        years.append(standards.exceedances(_water(daily, each), each, southern, own))
    return _joined(years)


def _water(daily: pd.DataFrame, standard: Standard) -> pd.Series:
    return daily.set_index("date").reindex(columns=[standard.variable])[standard.variable]


def _joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts) if parts else pd.DataFrame()
