"""The figures. They import matplotlib only when they are drawn, since it is slow to load."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import next_day, select
from rivertemp_pipeline.evaluation.ranking import featured
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.stages.declare import figure
from rivertemp_pipeline.stages.predictions import Forecasts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FORECAST_PANELS = 5


def _has_places(study: Study) -> bool:
    return sum(None not in (entry.latitude, entry.longitude) for entry in study.stations) > 1


@figure("map", "The stations that have coordinates.", when=_has_places)
def station_map(site: Mapping[str, Mapping[str, Any]]) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    placed = [
        {"station": s, **own} for s, own in site.items() if None not in (own["latitude"], own["longitude"])
    ]
    return stations.station_map(pd.DataFrame(placed))


@figure("records", "Daily water temperature, after quality control. A gap shows as a break or in grey.")
def records(target_days: Mapping[str, pd.Series], target: str, threshold_c: float) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    return stations.records(target_days, f"{VARIABLES[target].label}, °C", threshold_c)


@figure(
    "lag_correlations",
    "Spearman correlations of water temperature with earlier discharge. The raw values mostly show the "
    "seasonal cycle that the two share; the anomalies have it removed.",
)
def correlations(lag_correlations: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    return stations.lag_correlations(lag_correlations)


@figure(
    "forecasts",
    "Test forecasts of the model that was best on validation, beside what was observed. Of many stations, "
    "those shown span the range from the least error to the greatest.",
)
def forecasts_and_observations(metrics: pd.DataFrame, forecasts: Mapping[str, Forecasts]) -> "Figure":
    from rivertemp_pipeline.publishing.figures.forecasts import against_observations

    tested, best = next_day(metrics, "station"), featured(metrics)
    rows = tested if best is None else select(tested, model=best["model"], scheme=best["scheme"])
    model, scheme = (rows if len(rows) else tested).iloc[0][["model", "scheme"]]
    ranked = select(tested, model=model, scheme=scheme).sort_values("rmse_c", kind="stable")
    shown = ranked.iloc[np.unique(np.linspace(0, len(ranked) - 1, MOST_FORECAST_PANELS).round().astype(int))]
    panels = {}
    for station in shown["station"]:
        rows, start = forecasts[station].of_model(model, scheme), forecasts[station].test_start
        panels[station] = select(rows, origin=start, selected=True, split="test", mode="past", lead=1)
    return against_observations(panels, f"{model} ({scheme.replace('_', ' ')})")


@figure("seasons", "Error on the representative dates, by season and group (Yangtze paper, Figure 4).")
def seasons(groups: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.seasons(groups, _widest_scheme(groups, "stations"))


def _has_leads(study: Study) -> bool:
    return any(model.leads > 1 for name, model in study.models.items() if name != PERSISTENCE)


@figure("skill_by_lead", "Test RMSE by days ahead, as the mean of the stations.", when=_has_leads)
def skill_by_lead(metrics: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures.forecasts import by_lead

    tested = select(metrics[metrics["model"] != PERSISTENCE], split="test")
    return by_lead(metrics, _widest_scheme(tested, "stations"))


@figure(
    "hyperparameter_sensitivity",
    "How far the forecasts move when one hyperparameter varies: the median, the quartiles, and the tenth and "
    "ninetieth percentiles (Yangtze paper, Figure 2).",
)
def spreads(hyperparameter_sensitivity: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.spreads(_study_spreads(hyperparameter_sensitivity))


@figure(
    "hyperparameter_cases",
    "For each hyperparameter, the validation days around its largest effect on a forecast (Yangtze paper, "
    "Figure 3).",
)
def spread_cases(
    hyperparameter_sensitivity: pd.DataFrame, grid_forecasts: Mapping[str, Forecasts]
) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    rows = _study_spreads(hyperparameter_sensitivity).sort_values("max_c", kind="stable")
    largest = rows.groupby("parameter").tail(1).sort_values("parameter")
    cases = [
        (case, grid_forecasts[case["max_station"]].of_model(case["model"], case["scheme"]))
        for _, case in largest.iterrows()
    ]
    return yangtze.spread_cases(cases)


@figure(
    "discharge_effect",
    "What adding discharge does to the error a day ahead. Left of the line, it helps (Yangtze paper, "
    "Figure 5).",
)
def effect_of_discharge(discharge_effect: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.differences(discharge_effect, "With discharge less without")


@figure(
    "networks",
    "The xLSTM's error a day ahead less the LSTM's. Left of the line, the xLSTM is better (Yangtze paper, "
    "Figure 6).",
)
def xlstm_against_lstm(networks: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.differences(networks, "xLSTM less LSTM")


@figure("peaks", "The warmest day of each test month, as observed and as forecast a day ahead.")
def peaks(monthly_peaks: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    return catu.peaks(monthly_peaks)


@figure("attribution", "What each input does for the next-day forecast, as a mean over the stations.")
def attribution(input_sensitivity: pd.DataFrame, input_ablation: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    return catu.attribution(input_sensitivity, input_ablation)


@figure("losses", "The terms of the hybrid's training loss by epoch, as the median over a model's fits.")
def training_losses(losses: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    return catu.losses(losses)


def _study_spreads(sensitivity: pd.DataFrame) -> pd.DataFrame:
    rows = select(sensitivity, level="study")
    return select(rows, scheme=_widest_scheme(rows, "days"))


def _widest_scheme(rows: pd.DataFrame, count: str) -> str:
    """The scheme that covers the most. On a tie it is no_discharge, as in the paper."""
    return str(rows.groupby("scheme")[count].max().idxmax())
