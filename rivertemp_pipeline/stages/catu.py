"""The Catu paper's tables: input statistics, peaks, later campaigns, attribution, and the PINN's own."""

from collections.abc import Mapping, Sequence

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.evaluation import attribution as inputs
from rivertemp_pipeline.evaluation import campaigns, input_summary, peaks, physics
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.schemas import HYPERPARAMETERS
from rivertemp_pipeline.stages.declare import station_table, table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.predictions import Fitted, Forecasts, for_each_fit


@table(input_summary.INPUT_SUMMARY, each_station=True)
def summary_of_inputs(daily: pd.DataFrame, test_start: pd.Timestamp) -> pd.DataFrame:
    return input_summary.input_summary(daily.set_index("date"), test_start)


@table(peaks.MONTHLY_PEAKS, each_station=True)
def warmest_days(forecasts: Forecasts, threshold_c: float) -> pd.DataFrame:
    return peaks.monthly_peaks(_next_day(forecasts), threshold_c)


@table(peaks.EXTREMES)
def extremes(monthly_peaks: pd.DataFrame) -> pd.DataFrame:
    return peaks.extremes(monthly_peaks)


@table(campaigns.CAMPAIGNS, each_station=True)
def later_campaigns(forecasts: Forecasts, target_days: pd.Series) -> pd.DataFrame:
    spans = campaigns.later_campaigns(target_days, forecasts.test_start)
    return spans if spans.empty else campaigns.campaigns(_next_day(forecasts), spans)


def has_hybrid(study: Study) -> bool:
    return any(model.family == "pinn_lstm" for model in study.models.values())


def _wants_attribution(study: Study) -> bool:
    return has_hybrid(study) if study.attribution is None else study.attribution


@station_table(inputs.ATTRIBUTION, Kind.PREDICTIONS, when=_wants_attribution)
def attribution_of_inputs(fits: Sequence[Fitted], forecasts: Forecasts) -> pd.DataFrame:
    def attribute(fitted: Fitted) -> pd.DataFrame:
        start = forecasts.test_start
        rows = select(forecasts.of_model(fitted.name, fitted.scheme), origin=start, selected=True)
        selected = {name: rows[name].iloc[0] for name in HYPERPARAMETERS if rows[name].notna().any()}
        return inputs.attribution(fitted.model, fitted.fits(start), fitted.days(), start, selected)

    return for_each_fit(fits, attribute)


@table(inputs.INPUT_SENSITIVITY)
def input_sensitivity(attribution: pd.DataFrame) -> pd.DataFrame:
    return attribution[list(inputs.INPUT_SENSITIVITY.columns)]


@table(inputs.INPUT_ABLATION)
def input_ablation(attribution: pd.DataFrame) -> pd.DataFrame:
    return attribution[list(inputs.INPUT_ABLATION.columns)]


@table(physics.LOSSES, each_station=True)
def losses(hybrid_fits: Sequence[Fitted]) -> pd.DataFrame:
    def by_epoch(fitted: Fitted) -> pd.DataFrame:
        rows = pd.DataFrame(fitted.test_fit().notes["losses"])
        return rows.assign(epoch=rows.index + 1)

    return for_each_fit(hybrid_fits, by_epoch)


@table(physics.HEAT_COEFFICIENTS, each_station=True)
def heat_coefficients(hybrid_fits: Sequence[Fitted]) -> pd.DataFrame:
    return for_each_fit(hybrid_fits, lambda fitted: pd.DataFrame(fitted.test_fit().notes["coefficients"]))


@table(physics.PHYSICS, when=has_hybrid)
def gain_from_physics(metrics: pd.DataFrame, physics_twins: Mapping[str, str]) -> pd.DataFrame:
    return physics.physics(metrics, physics_twins)


def _next_day(forecasts: Forecasts) -> pd.DataFrame:
    rows = forecasts.scorable(origin=forecasts.test_start, split="test", mode="past", lead=1)
    return rows[rows["selected"]]
