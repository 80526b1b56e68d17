"""air2stream's free runs, scored as its authors score them: each period by itself."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.models.air2stream.forecaster import NAMES, fitted_parameters, simulate_period
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.schemas import PREDICTIONS, WATER, Column, Table

PERIODS = ("calibration", "validation")
FIT = {name: PREDICTIONS.columns[name] for name in ("station", "model", "scheme")}

SIMULATIONS = Table(
    "simulations",
    "air2stream's water temperature from air temperature and discharge alone. It is not a forecast.",
    {
        **FIT,
        "period": Column("text", "calibration before test_start, validation from then on"),
        "date": Column("date", "The local day"),
        "simulated_c": Column("number", "The free run, °C; empty in a long gap in air temperature"),
        "observed_c": PREDICTIONS.columns["observed_c"],
    },
    keys=(*FIT, "date"),
)

SIMULATION_RMSE = Table(
    "simulation_rmse",
    "The error of air2stream's free run before test_start (calibration) and from then on (validation), "
    "with its parameters. Each period is run by itself, with its own mean discharge.",
    {
        **FIT,
        "version": Column("integer", "The version of air2stream: its number of parameters"),
        "calibration_rmse_c": Column("number", "sqrt(mean((simulated - observed)²)) before test_start, °C"),
        "calibration_days": Column("integer", "The days scored before test_start"),
        "validation_rmse_c": Column("number", "sqrt(mean((simulated - observed)²)) from test_start on, °C"),
        "validation_days": Column("integer", "The days scored from test_start on"),
        **{name: Column("number", f"The parameter {name}, as given or calibrated") for name in NAMES},
    },
    keys=tuple(FIT),
)


def free_runs(fit: Fit, days: pd.DataFrame, test_start: pd.Timestamp) -> pd.DataFrame:
    """The rows of SIMULATIONS, less the names of the fit."""
    parts = (days[days.index < test_start], days[days.index >= test_start])
    runs = [
        pd.DataFrame({"period": period, "simulated_c": simulate_period(fit, part), "observed_c": part[WATER]})
        for period, part in zip(PERIODS, parts, strict=True)
        if len(part)
    ]
    return pd.concat(runs).rename_axis("date").reset_index()


def summarize(fit: Fit, runs: pd.DataFrame) -> dict[str, float]:
    """One row of SIMULATION_RMSE, less the names of the fit."""
    row = {"version": fit.notes["version"], **dict.fromkeys(NAMES, np.nan), **fitted_parameters(fit)}
    squared = (runs["simulated_c"] - runs["observed_c"]) ** 2
    for period in PERIODS:
        scored = squared[runs["period"] == period]
        row |= {f"{period}_rmse_c": np.sqrt(scored.mean()), f"{period}_days": scored.count()}
    return row
