"""What each input does for a model's next-day forecast: sensitivity and ablation (Catu, Figures 8 and 9)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.evaluation.required_inputs import had_discharge
from rivertemp_pipeline.models.pinn.record import SKEWED
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays
from rivertemp_pipeline.schemas import DISCHARGE, STATION, WATER, Column, Table

# Of an input's deviation. It has to be large enough to cross the splits of a tree.
NUDGE = 0.05

CASE = {
    "station": STATION,
    **MODEL,
    "input": Column("text", "The variable, ending in its unit"),
    "days": Column("integer", "The number of test days forecast"),
}
SENSITIVITY_COLUMNS = {
    "method": Column("text", "automatic_differentiation, or central_difference for a model that has none"),
    "slope": Column("number", "mean(forecast's change) / mean(input's shift on all days), °C per its unit"),
    "sensitivity_c": Column(
        "number",
        "mean(|d forecast / d shift|), for a shift that averages one training standard deviation, °C",
    ),
    "sensitivity_rank": Column("integer", "1 for the largest sensitivity; ties get the same, lower rank"),
}
ABLATION_COLUMNS = {
    "mse_c2": Column("number", "mean((predicted - observed)²) with every input, °C²"),
    "mse_rise_c2": Column("number", "The increase in that error with this input at its training mean, °C²"),
    "ablation_rank": Column("integer", "1 for the largest increase; ties get the same, lower rank"),
}
KEYS = ("station", *MODEL, "input")

ATTRIBUTION = Table(
    "attribution",
    "One station's sensitivity and ablation, for each model's selected fit.",
    CASE | SENSITIVITY_COLUMNS | ABLATION_COLUMNS,
    KEYS,
)
INPUT_SENSITIVITY = Table(
    "input_sensitivity",
    "How far the next-day forecast moves with each input, over the test days (Catu paper, Figure 8).",
    CASE | SENSITIVITY_COLUMNS,
    KEYS,
)
INPUT_ABLATION = Table(
    "input_ablation",
    "How much the next-day test error rises with an input held at its mean (Catu paper, Figure 9).",
    CASE | ABLATION_COLUMNS,
    KEYS,
)


@runtime_checkable
class Differentiable(Protocol):
    def gradients(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, shifts: pd.DataFrame
    ) -> pd.DataFrame:
        """By issue day and input: the derivative of the `past` forecast at lead 1 along its daily shifts."""


def attribution(
    model: Forecaster,
    fits: Sequence[Fit],
    station: StationDays,
    origin: pd.Timestamp,
    selected: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """`selected` names the hyperparameters of the fit to study, where the model has a grid."""
    days, water = station.days, station.days[WATER]
    observed = water.shift(-1)[water.notna() & (days.index >= origin - windows.DAY)].dropna()
    if DISCHARGE in days:  # as only in the scheme with_discharge
        observed = observed[had_discharge(days, pd.DatetimeIndex(observed.index))]
    issued = pd.DatetimeIndex(observed.index)

    def forecast(fit: Fit, **changed: pd.Series) -> pd.Series:
        rows = model.predict(fit, replace(station, days=days.assign(**changed)), issued)
        for column, value in {"mode": "past", "lead": 1, **(selected or {})}.items():
            rows = rows[rows[column] == value]
        return rows.set_index("issued")["predicted_c"]

    tried = ((fit, forecast(fit)) for fit in (fits if len(issued) else ()))
    found = next(((fit, rows) for fit, rows in tried if len(rows)), None)
    if found is None:
        return ATTRIBUTION.empty()
    fit, usual = found

    def error(predicted: pd.Series) -> float:
        return float(((predicted - observed) ** 2).mean())

    history = windows.before(days, origin)
    scaler = windows.Scaler.of_training_days(history, list(history.columns))
    means, deviations = scaler.mean.dropna(), scaler.std
    inputs = [str(name) for name in means.index]
    shifts = days[inputs] * 0 + deviations[inputs]
    # On a log-like scale, a whole deviation of rain added to a dry day would outweigh every other input.
    for name in means[means > 0].index.intersection([*SKEWED]):
        shifts[name] *= days[name].abs() / means[name]
    if isinstance(model, Differentiable):
        method = "automatic_differentiation"
        changes = model.gradients(fit, station, issued, shifts).reindex(columns=inputs, fill_value=0.0)
    else:
        method, changes = "central_difference", pd.DataFrame(index=usual.index)
        for name in inputs:
            above, below = (forecast(fit, **{name: days[name] + by * shifts[name]}) for by in (NUDGE, -NUDGE))
            changes[name] = (above - below) / (2 * NUDGE)
    ablated = {name: forecast(fit, **{name: days[name] * 0 + means[name]}) for name in inputs}
    sensitivity = changes.abs().mean()
    rise = pd.Series({name: error(predicted) - error(usual) for name, predicted in ablated.items()})
    columns = {
        "days": len(usual),
        "method": method,
        "slope": changes.mean() / shifts.loc[usual.index].mean().where(lambda s: s > 0, deviations[inputs]),
        "sensitivity_c": sensitivity,
        "sensitivity_rank": _rank(sensitivity),
        "mse_c2": error(usual),
        "mse_rise_c2": rise,
        "ablation_rank": _rank(rise),
    }
    return pd.DataFrame(columns).rename_axis("input").reset_index()


def _rank(values: pd.Series) -> pd.Series:
    return pd.Series(np.round(values, 12)).rank(ascending=False, method="max")
