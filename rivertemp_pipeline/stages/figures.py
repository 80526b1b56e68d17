"""The figures. They import matplotlib only when they are drawn, since it is slow to load."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import next_day, select
from rivertemp_pipeline.evaluation.ranking import featured
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.publishing import maps, names
from rivertemp_pipeline.schemas import VARIABLES
from rivertemp_pipeline.stages.catu import has_hybrid
from rivertemp_pipeline.stages.declare import figure
from rivertemp_pipeline.stages.inputs import NETWORKS
from rivertemp_pipeline.stages.predictions import Forecasts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FORECAST_PANELS = 3

Names = Mapping[str, str]  # of the stations, by id
Standards = Mapping[str, Sequence[Standard]]


def _readable(rows: pd.DataFrame, station_names: Names) -> pd.DataFrame:
    """With the names of the stations and models in place of their ids."""
    models = {
        c: rows[c].map(lambda m: names.capital(names.value_name("model", m)))
        for c in ("model", "baseline")
        if c in rows
    }
    stations = {
        c: rows[c].map(lambda s: station_names.get(s, s)) for c in ("station", "max_station") if c in rows
    }
    return rows.assign(**models, **stations)


def _by_name(values: Mapping[str, Any], station_names: Names) -> dict[str, Any]:
    return {station_names[station]: own for station, own in values.items()}


def _has_networks(study: Study) -> bool:
    return any(model.family in NETWORKS for model in study.models.values())


def _has_places(study: Study) -> bool:
    return sum(None not in (entry.latitude, entry.longitude) for entry in study.stations) > 1


@figure("overview", "How warm the water is and, where models were tested, how far their forecasts miss.")
def overview(
    thermal: pd.DataFrame,
    few_records: Mapping[str, pd.Series | None],
    station_standards: Standards,
    station_names: Names,
    metrics: pd.DataFrame | None = None,
) -> "Figure":
    from rivertemp_pipeline.publishing.figures import overview

    standards = _by_name(station_standards, station_names)
    if all(days is not None for days in few_records.values()):
        return overview.of_few(_by_name(few_records, station_names), standards, metrics)
    return overview.of_many(_readable(thermal, station_names), standards, metrics)


@figure("map", "The stations that have coordinates.", when=_has_places)
def station_map(site: Mapping[str, Mapping[str, Any]], station_names: Names) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    sites = _by_name(site, station_names)
    placed = maps.place({name: (own["latitude"], own["longitude"]) for name, own in sites.items()})
    assert placed is not None
    return stations.station_map(placed, {name: own["group"] for name, own in sites.items()})


@figure("records", "Daily water temperature, after quality control. A gap shows as a break or in grey.")
def records(
    target_days: Mapping[str, pd.Series], target: str, station_standards: Standards, station_names: Names
) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    days, standards = _by_name(target_days, station_names), _by_name(station_standards, station_names)
    return stations.records(days, f"{VARIABLES[target].label}, °C", standards)


@figure(
    "lag_correlations",
    "Spearman correlations of water temperature with earlier discharge. The raw values mostly show the "
    "seasonal cycle that the two share; the anomalies have it removed.",
    when=_has_networks,
)
def correlations(lag_correlations: pd.DataFrame, station_names: Names) -> "Figure":
    from rivertemp_pipeline.publishing.figures import stations

    return stations.lag_correlations(_readable(lag_correlations, station_names))


@figure(
    "forecasts",
    "Test forecasts of the model that was best on validation, beside what was observed. If there are many "
    "stations, a sample from the lowest error to the highest is shown.",
    when=lambda study: _has_networks(study) or has_hybrid(study),  # each station's view has its own
)
def forecasts_and_observations(
    metrics: pd.DataFrame, forecasts: Mapping[str, Forecasts], station_names: Names
) -> "Figure":
    from rivertemp_pipeline.publishing.figures.forecasts import against_observations

    tested, best = next_day(metrics, "station"), featured(metrics)
    rows = tested if best is None else select(tested, model=best["model"], scheme=best["scheme"])
    model, scheme = (rows if len(rows) else tested).iloc[0][["model", "scheme"]]
    ranked = select(tested, model=model, scheme=scheme).sort_values("rmse_c", kind="stable")
    shown = ranked.iloc[np.unique(np.linspace(0, len(ranked) - 1, MOST_FORECAST_PANELS).round().astype(int))]
    panels = {}
    for station in shown["station"]:
        rows, start = forecasts[station].of_model(model, scheme), forecasts[station].test_start
        panels[station_names[station]] = select(
            rows, origin=start, selected=True, split="test", mode="past", lead=1
        )
    return against_observations(panels, names.capital(names.model_name(model)))


@figure(
    "seasons",
    "Error on the representative dates, by season and group (Yangtze paper, Figure 4).",
    when=_has_networks,
)
def seasons(groups: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.seasons(_readable(groups, {}), _widest_scheme(groups, "stations"))


def _has_leads(study: Study) -> bool:
    return any(model.leads > 1 for name, model in study.models.items() if name != PERSISTENCE)


@figure(
    "skill_by_lead",
    "Test RMSE by days ahead, as the mean of the stations, with the recommended model's inputs. Where the "
    "weather or discharge is known, the observed values are used in place of a forecast, so real forecasts "
    "will do worse.",
    when=_has_leads,
)
def skill_by_lead(metrics: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures.forecasts import by_lead

    tested, best = select(metrics[metrics["model"] != PERSISTENCE], split="test"), featured(metrics)
    is_tested = best is not None and best["scheme"] in set(tested["scheme"])
    return by_lead(metrics, best["scheme"] if is_tested else _widest_scheme(tested, "stations"))  # type: ignore[index]


@figure(
    "hyperparameter_sensitivity",
    "How far the forecasts move when one hyperparameter varies: the median, the quartiles, and the tenth and "
    "ninetieth percentiles (Yangtze paper, Figure 2).",
)
def spreads(hyperparameter_sensitivity: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.spreads(_readable(_study_spreads(hyperparameter_sensitivity), {}))


@figure(
    "hyperparameter_cases",
    "For each hyperparameter, the validation days around its largest effect on a forecast (Yangtze paper, "
    "Figure 3).",
)
def spread_cases(
    hyperparameter_sensitivity: pd.DataFrame, grid_forecasts: Mapping[str, Forecasts], station_names: Names
) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    rows = _study_spreads(hyperparameter_sensitivity).sort_values("max_c", kind="stable")
    largest = rows.groupby("parameter").tail(1).sort_values("parameter")
    cases = [
        (shown, grid_forecasts[case["max_station"]].of_model(case["model"], case["scheme"]))
        for (_, case), (_, shown) in zip(
            largest.iterrows(), _readable(largest, station_names).iterrows(), strict=True
        )
    ]
    return yangtze.spread_cases(cases)


@figure(
    "discharge_effect",
    "What adding discharge does to the error a day ahead. Left of the line, it helps (Yangtze paper, "
    "Figure 5).",
    when=_has_networks,
)
def effect_of_discharge(discharge_effect: pd.DataFrame, station_names: Names) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.differences(_readable(discharge_effect, station_names), "With discharge minus without")


@figure(
    "networks",
    "The xLSTM's error a day ahead minus the LSTM's. Left of the line, the xLSTM is better (Yangtze paper, "
    "Figure 6).",
)
def xlstm_against_lstm(networks: pd.DataFrame, station_names: Names) -> "Figure":
    from rivertemp_pipeline.publishing.figures import yangtze

    return yangtze.differences(_readable(networks, station_names), "xLSTM less LSTM")


@figure(
    "peaks", "The warmest day of each test month, as observed and as forecast a day ahead.", when=has_hybrid
)
def peaks(monthly_peaks: pd.DataFrame, station_names: Names) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    return catu.peaks(_readable(monthly_peaks, station_names))


@figure("attribution", "How much each input affects the next-day forecast, as a mean over the stations.")
def attribution(input_sensitivity: pd.DataFrame, input_ablation: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    return catu.attribution(_readable(input_sensitivity, {}), _readable(input_ablation, {}))


@figure("losses", "The terms of the hybrid's training loss by epoch, as the median over a model's fits.")
def training_losses(losses: pd.DataFrame) -> "Figure":
    from rivertemp_pipeline.publishing.figures import catu

    return catu.losses(_readable(losses, {}))


def _study_spreads(sensitivity: pd.DataFrame) -> pd.DataFrame:
    rows = select(sensitivity, level="study")
    return select(rows, scheme=_widest_scheme(rows, "days"))


def _widest_scheme(rows: pd.DataFrame, count: str) -> str:
    """The scheme that covers the most. On a tie it is no_discharge, as in the paper."""
    return str(rows.groupby("scheme")[count].max().idxmax())
