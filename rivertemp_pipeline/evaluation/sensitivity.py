"""How far the forecasts move when one hyperparameter varies (Yangtze paper, section 3.1)."""

import pandas as pd

from rivertemp_pipeline.evaluation.levels import MODEL, PLACE
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.schemas import HYPERPARAMETERS, Column, Table

BASE_SETTING = {"window": 20, "learning_rate": 5e-4, "batch_size": 32}
PERCENTILES = {"p10_c": 0.1, "p25_c": 0.25, "median_c": 0.5, "p75_c": 0.75, "p90_c": 0.9}

SENSITIVITY = Table(
    "hyperparameter_sensitivity",
    "The spread of a validation day's forecasts as one hyperparameter varies (Yangtze paper, Table 3).",
    {
        "level": PLACE["level"],
        "station": PLACE["station"],
        **MODEL,
        "parameter": Column("text", "The hyperparameter that varies, with the others at the base setting"),
        "days": Column("integer", "The number of validation days, counted once for each origin"),
        "mean_c": Column("number", "The mean of the days' spreads, max(predicted) - min(predicted), °C"),
        **{
            name: Column("number", f"The {q:.0%} quantile of the spreads, °C")
            for name, q in PERCENTILES.items()
        },
        "max_c": Column("number", "The largest spread, °C"),
        "low_station": Column("text", "The station with the least mean spread"),
        "high_station": Column("text", "The station with the greatest mean spread"),
        "max_station": Column("text", "The station of the largest spread"),
        "max_origin": Column("date", "The origin of the fits with the largest spread"),
        "max_date": Column("date", "The day of the largest spread"),
    },
    keys=("level", "station", *MODEL, "parameter"),
)


def one_at_a_time(predictions: pd.DataFrame, parameter: str) -> pd.DataFrame:
    """Of one model's rows, the validation forecasts in which only `parameter` leaves the base setting.

    Where the grid lacks the paper's base value, its middle one serves.
    """
    base = {}
    for name in HYPERPARAMETERS:
        levels = sorted(predictions[name].unique())
        base[name] = BASE_SETTING[name] if BASE_SETTING[name] in levels else levels[len(levels) // 2]
    del base[parameter]
    return select(predictions, split="validation", **base)


def spreads(predictions: pd.DataFrame) -> list[pd.DataFrame]:
    """From one model's predictions at one station: the daily spreads under each parameter that varies."""
    found = []
    for parameter in HYPERPARAMETERS:
        if (levels := predictions[parameter].nunique()) > 1:
            days = one_at_a_time(predictions, parameter).groupby(["origin", "date"])["predicted_c"]
            spread = (days.max() - days.min())[days.size() == levels].reset_index(name="spread")
            found.append(spread.assign(parameter=parameter, **predictions.iloc[0][["station", *MODEL]]))
    return found


def sensitivity(days: pd.DataFrame) -> pd.DataFrame:
    """`days` are the `spreads` of every station, model and scheme."""
    case = [*MODEL, "parameter"]
    stations = _summarize(days, ["station", *case]).assign(level="station")
    ranked = stations.sort_values("mean_c", kind="stable").groupby(case)["station"]
    study = _summarize(days, case).join(ranked.agg(low_station="first", high_station="last"), on=case)
    return pd.concat([study.assign(level="study"), stations], ignore_index=True)


def _summarize(days: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    cases = days.groupby(by)["spread"]
    largest = days.loc[cases.idxmax(), ["station", "origin", "date"]].add_prefix("max_")
    summary = pd.DataFrame({"days": cases.size(), "mean_c": cases.mean(), "max_c": cases.max()})
    summary = summary.assign(**{name: cases.quantile(q) for name, q in PERCENTILES.items()})
    return summary.join(largest.set_axis(summary.index)).reset_index()
