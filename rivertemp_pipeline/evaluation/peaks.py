"""Observed against predicted monthly peaks, and how well they call the extremes (Catu paper, Figure 7)."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.schemas import STATION, Column, Table

FEWEST_DAYS = 10  # that give a month a peak
OUTCOMES = {
    "hit": ("hits", "above threshold_c as observed and as predicted"),
    "miss": ("misses", "above threshold_c as observed only"),
    "false_alarm": ("false_alarms", "above threshold_c as predicted only"),
    "quiet": ("quiet_months", "above threshold_c in neither"),
}
THRESHOLD = Column("number", "The study's threshold for an extreme, °C")

MONTHLY_PEAKS = Table(
    "monthly_peaks",
    "The warmest day of each test month, as observed and as forecast one day ahead.",
    {
        "station": STATION,
        **MODEL,
        "month": Column("date", "The first day of the month"),
        "days": Column("integer", "The observed days of the month that every model forecast"),
        "observed_c": Column("number", "max(observed) over those days, °C"),
        "predicted_c": Column("number", "max(predicted) over those days, °C"),
        "threshold_c": THRESHOLD,
        "outcome": Column("text", "; ".join(f"{name}: {text}" for name, (_, text) in OUTCOMES.items())),
    },
    keys=("station", *MODEL, "month"),
)
EXTREMES = Table(
    "extremes",
    "How well the forecasts detect months with a peak above the threshold: hits, misses and false alarms.",
    {
        "station": STATION,
        **MODEL,
        "threshold_c": THRESHOLD,
        "months": Column("integer", "The number of test months with a peak"),
        **{name: Column("integer", f"The months whose peak was {text}") for name, text in OUTCOMES.values()},
        "peak_bias_c": Column("number", "mean(predicted peak - observed peak), °C"),
        "peak_mae_c": Column("number", "mean(|predicted peak - observed peak|), °C"),
    },
    keys=("station", *MODEL),
)


def monthly_peaks(rows: pd.DataFrame, threshold_c: float) -> pd.DataFrame:
    """`rows` hold one forecast per model, scheme and `date`, each with its observation."""
    months = rows.assign(month=rows["date"].dt.to_period("M").dt.to_timestamp()).groupby([*MODEL, "month"])
    peaks = months[["observed_c", "predicted_c"]].max().assign(days=months.size()).reset_index()
    peaks = peaks[peaks["days"] >= FEWEST_DAYS]
    seen, called = peaks["observed_c"] > threshold_c, peaks["predicted_c"] > threshold_c
    outcome = np.select([seen & called, seen, called], ["hit", "miss", "false_alarm"], "quiet")
    return peaks.assign(threshold_c=threshold_c, outcome=outcome)


def extremes(peaks: pd.DataFrame) -> pd.DataFrame:
    error = peaks["predicted_c"] - peaks["observed_c"]
    counts = {name: peaks["outcome"] == outcome for outcome, (name, _) in OUTCOMES.items()}
    cases = peaks.assign(months=1, peak_bias_c=error, peak_mae_c=error.abs(), **counts).groupby(
        ["station", *MODEL, "threshold_c"]
    )
    return cases[["months", *counts]].sum().join(cases[["peak_bias_c", "peak_mae_c"]].mean()).reset_index()
