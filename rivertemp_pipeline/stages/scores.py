"""Each station's scores, and the tables that combine them."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from rivertemp_pipeline.engine.stage import Product
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import metrics, significance
from rivertemp_pipeline.evaluation.comparisons import Rivals
from rivertemp_pipeline.evaluation.levels import MODEL, Groups
from rivertemp_pipeline.evaluation.same_days import CONTEST
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.stages.declare import station_table, table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.predictions import Forecasts

LEAST_SHARE = 0.9  # of the days that any model forecast, which all should have


@station_table(metrics.SCORES, Kind.SCORES, checks=["same_days"])
def station_scores(forecasts: Forecasts, threshold_c: float) -> Product:
    rows = forecasts.scorable()
    tested = metrics.select(
        rows[[*CONTEST, *MODEL, "date", "offered"]], origin=forecasts.test_start, split="test"
    )
    scores = metrics.station_scores(rows, forecasts.southern, threshold_c)
    return Product(scores, [_same_days(tested, forecasts.fitted(), set(scores["mode"]))])


@table(metrics.METRICS)
def study_metrics(
    scores: pd.DataFrame, test_starts: Mapping[str, pd.Timestamp], station_groups: Groups
) -> Product:
    if not test_starts:
        return Product(metrics.METRICS.empty(), facts={"test_rows": 0})
    headline = scores[scores["origin"] == pd.to_datetime(scores["station"].map(test_starts))]
    rows = metrics.metrics(headline.reset_index(drop=True), station_groups)
    if rows.empty:
        raise RivertempError(
            "no station takes part in any of the study's schemes, so there is nothing to score; "
            "supply discharge_m3s, or add no_discharge to `schemes`"
        )
    return Product(rows, facts={"test_rows": len(metrics.next_day(rows, "study"))})


@table(metrics.BACKTESTS, when=lambda study: study.backtests or study.refit == "each_date")
def backtests(scores: pd.DataFrame, station_groups: Groups) -> pd.DataFrame:
    return metrics.backtests(scores, station_groups)


@table(significance.DIEBOLD_MARIANO, each_station=True)
def diebold_mariano(forecasts: Forecasts, rivals: Sequence[Rivals]) -> pd.DataFrame:
    return significance.station_tests(forecasts.scorable(origin=forecasts.test_start, split="test"), rivals)


def _same_days(tested: pd.DataFrame, fitted: Sequence[str], modes: Collection[str]) -> Check:
    if not fitted:
        return Check("same_days", False, "the station takes part in no scheme, so it has no scores")
    if tested.empty:
        return Check(
            "same_days", False, "no observed test day was forecast by every model, so none is scored"
        )
    days = tested.groupby(CONTEST).agg(scored=("date", "nunique"), offered=("offered", "max"))
    # The first contest that falls short, or else the first of all: the next day, in past mode.
    scored, offered = days.iloc[int((days["scored"] < LEAST_SHARE * days["offered"]).argmax())]
    message = f"the models are compared on the {scored} of {offered} test days that all of them forecast"
    enough = bool(scored >= LEAST_SHARE * offered)
    message += "" if enough else "; the other days have gaps in an input"
    rivals = {f"{model}/{scheme}" for model, scheme in tested.groupby(["model", "scheme"]).size().index}
    if unscored := [name for name in fitted if name not in rivals]:
        message += (
            f"; {', '.join(unscored)} forecast too few of them to be scored, because an input is missing"
        )
    if weather_lost := "weather" in modes and "weather" not in set(tested["mode"].unique()):
        message += "; weather mode is not scored, since the test days have no air temperature"
    return Check("same_days", enough and not unscored and not weather_lost, message)
