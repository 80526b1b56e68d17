"""The Yangtze paper's tables."""

from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product
from rivertemp_pipeline.evaluation import representative_dates as paper
from rivertemp_pipeline.evaluation import sensitivity, significance
from rivertemp_pipeline.evaluation.comparisons import Rivals
from rivertemp_pipeline.evaluation.levels import Groups
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.stages import inputs
from rivertemp_pipeline.stages.declare import table
from rivertemp_pipeline.stages.predictions import Forecasts


@table(paper.DATE_ERRORS, checks=["dates_forecast"])
def errors_on_dates(forecasts: Mapping[str, Forecasts], dates: Sequence[date]) -> Product:
    parts, missed = [], []
    for station, own in forecasts.items():
        days = [pd.Timestamp(day) for day in dates] or paper.default_dates(own.test_start)
        parts.append(paper.date_errors(own.scorable(split="test", mode="past", lead=1), days, own.southern))
        missed += [f"{station} {day}" for day in dates if day not in set(parts[-1]["date"].dt.date)]
    message = (
        f"{len(missed)} representative date(s) left out, the first {missed[0]}: a date must be observed, and "
        "forecast by every model from a fit that has not seen it; move it into the test period"
        if missed
        else "no date that the study lists is left out"
    )
    return Product(
        pd.concat(parts) if parts else pd.DataFrame(), [Check("dates_forecast", not missed, message)]
    )


@table(sensitivity.SENSITIVITY)
def grid_sensitivity(grid_forecasts: Mapping[str, Forecasts]) -> pd.DataFrame:
    spreads = []
    for own in grid_forecasts.values():
        for rows in map(own.lake.table, own.paths.values()):
            spreads += sensitivity.spreads(rows[rows["origin"] >= own.test_start])
    return sensitivity.sensitivity(pd.concat(spreads, ignore_index=True)) if spreads else pd.DataFrame()


@table(significance.WILCOXON)
def wilcoxon(metrics: pd.DataFrame, date_errors: pd.DataFrame, rivals: Sequence[Rivals]) -> pd.DataFrame:
    return significance.wilcoxon_tests(metrics, date_errors, rivals)


@table(paper.REPRESENTATIVE_DATES)
def by_date(date_errors: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    return paper.by_date(date_errors, metrics)


@table(paper.GROUPS)
def by_group(date_errors: pd.DataFrame, metrics: pd.DataFrame, station_groups: Groups) -> pd.DataFrame:
    return paper.by_group(date_errors, metrics, station_groups)


@table(paper.VALIDATION)
def validation(metrics: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    return paper.validation(metrics, groups)


def _compares_schemes(study: Study) -> bool:
    return len(study.schemes) > 1 and set(study.models) != {"persistence"}


@table(paper.DISCHARGE_EFFECT, when=_compares_schemes)
def effect_of_discharge(
    date_errors: pd.DataFrame, metrics: pd.DataFrame, station_groups: Groups, rivals: Sequence[Rivals]
) -> pd.DataFrame:
    return paper.differences(date_errors, metrics, station_groups, "discharge", rivals)


@table(paper.NETWORKS, when=lambda study: any(pair.question == "networks" for pair in inputs.rivals(study)))
def xlstm_against_lstm(
    date_errors: pd.DataFrame, metrics: pd.DataFrame, station_groups: Groups, rivals: Sequence[Rivals]
) -> pd.DataFrame:
    return paper.differences(date_errors, metrics, station_groups, "networks", rivals)
