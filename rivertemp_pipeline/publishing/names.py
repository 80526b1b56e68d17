"""The readable names of models, modes, columns and stations, for every page, figure and manuscript."""

from collections import Counter
from collections.abc import Mapping

from rivertemp_pipeline.evaluation.standards import STATISTICS
from rivertemp_pipeline.schemas import VARIABLES

TWIN = "_no_physics"
# As they stand in the middle of a sentence; see `capital`.
MODELS = {
    "persistence": "persistence",
    "lstm": "LSTM",
    "xlstm": "xLSTM",
    "pinn_lstm": "hybrid network",
    "air2stream": "air2stream",
    "ridge": "ridge regression",
    "ensemble": "ensemble",
    "pretrained": "pre-trained model",
}
SCHEMES = {"no_discharge": "without discharge", "with_discharge": "with discharge"}
# Of the test forecasts. The last two know what no real forecast can, so each is an upper bound on skill.
MODES = {
    "past": "without a weather forecast",
    "weather": "with the weather known",
    "planned": "with the weather and discharge known",
}
ISSUED_MODES = {
    "past": MODES["past"],
    "weather": "with a weather forecast",
    "planned": "with the planned discharge",
}
TARGETS = {"water_temp_c": "daily mean", "water_temp_max_c": "daily maximum"}
MEASURED = {name: f"{variable.label}, {variable.unit}" for name, variable in VARIABLES.items()}
# Why a day has no value, or what a quality test saw.
REASONS = {
    "no readings": "the source has no readings",
    "readings left out": "readings were flagged or excluded",
    "too few readings": "too few readings for a daily value",
    "error code": "error code: the sensor's sign of a fault",
    "range": "range: a value that cannot be right",
    "flat line": "flat line: the same value for too long",
    "out of season": "out of season: far from earlier years at that date",
    "jump": "jump: far from the last good value",
    "spike": "spike: far from the readings beside it",
    "rate of change": "rate of change: faster than a river changes",
    "stuck at zero": "stuck at zero: a sudden run of exactly zero",
    "out of the water": "out of the water: the day looks like air or a room",
    "probes disagree": "probes disagree: far from the other probes",
    "isolated date": "isolated date: over a year from every other",
}

VALUES: dict[str, Mapping[str, str]] = {
    "scheme": SCHEMES,
    "mode": MODES,
    "target": TARGETS,
    "season": {"all": "all year"},
    "verdict": {"too few stations for any result to be significant": "too few stations"},
    "predictor": {
        "pinn": "heat equation",
        "pinn_with_offsets": "heat equation, with each sensor's offset",
        "inlet": "copy of the inlet",
    },
    "statistic": {name: statistic.label.lower() for name, statistic in STATISTICS.items()},
    "standard": {"threshold": "the threshold", "threshold_max": "the threshold, for maxima"},
    "reason": REASONS,
    "period": {"history": "before the test"},
    "variable": MEASURED,
    "input": MEASURED,
}
OF_WORDS = ("parameter", "method", "outcome", "term")  # columns whose values are words joined by "_"

UNITS = {"_c": "°C", "_c2": "°C²", "_pct": "%", "_wm2": "W/m²", "_m": "m", "_m2s": "m²/s", "_ms": "m/s"}
WORDS = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "r2": "R²", "sd": "SD", "std": "SD", "brier": "Brier"}
WORDS |= {"7dadm": "7DADM", "mwat": "MWAT", "min": "lowest", "max": "highest"}
WORDS |= {f"p{share}": f"{share}th percentile" for share in (10, 25, 75, 90)}
COLUMNS = {
    **MEASURED,
    "scheme": "Inputs",
    "mode": "Forecast",
    "baseline": "Compared with",
    "lead": "Days ahead",
    "lag_days": "Lag, days",
    "origin": "Fitted up to",
    "first": "First day",
    "last": "Last day",
    "p_value": "p",
    "p_holm": "p (Holm)",
    "wins": "Pairs with lower error",
    "skill_pct": "Gain on persistence, %",
    "brier": "Brier score",
    "grid_rmse_c": "Mean RMSE of all settings, °C",
    "coverage_pct": "Complete, %",
    "longest_gap_days": "Longest gap, days",
    "coverage_80_pct": "In the 80 % interval, %",
    "coverage_90_pct": "In the 90 % interval, %",
    "width_80_c": "Width of the 80 % interval, °C",
    "no_physics_rmse_c": "RMSE without physics, °C",
    "mse_c2": "Squared error, °C²",
    "mse_rise_c2": "Increase in squared error, °C²",
    "low_station": "Least at",
    "high_station": "Greatest at",
    "mean_water_c": "Mean, °C",
    "max_weekly_mean_c": "Warmest 7-day mean, °C",
    "max_7dadm_c": "Warmest 7-day mean of maxima, °C",
    "max_weekly_mean_end": "Week to",
    "max_7dadm_end": "Week to",
    "worst_c": "Worst, °C",
    "worst_date": "On",
    "reconstructed_days_above": "Days above, gaps filled",
    "slope_per_decade_c": "Trend, °C a decade",
    "slope_low_c": "At least",
    "slope_high_c": "At most",
    **{
        f"change_{side}_{unit}": words
        for side, words in (("low", "At least"), ("high", "At most"))
        for unit in ("c", "days")
    },
    "change_days": "Change, days",
    "mean_days": "Days with a mean",
    "max_days": "Days with a maximum",
    "days_mean_above": "Of them, above the threshold",
    "days_max_above": "Of them, above the threshold",
    **{f"{name}_q05{unit}": "At least" for name, unit in (("warmest_week", "_c"), ("days_above", ""))},
    **{f"{name}_q95{unit}": "At most" for name, unit in (("warmest_week", "_c"), ("days_above", ""))},
}


def capital(text: str) -> str:
    """For the start of a sentence or a label. Names such as xLSTM keep their spelling."""
    return text if text.startswith(("xLSTM", "air2stream")) else text[:1].upper() + text[1:]


def model_name(model: str) -> str:
    """A user's own model or variant keeps the name that the study gives it."""
    if model.endswith(TWIN):
        return f"{model_name(model.removesuffix(TWIN))} without physics"
    return MODELS.get(model, model)


def the_model(model: str) -> str:
    """With the article that it takes in a sentence."""
    bare = model.removesuffix(TWIN) not in MODELS or model in ("persistence", "air2stream", "ridge")
    return f"{'' if bare else 'the '}{model_name(model)}"


def column_name(column: str) -> str:
    if column in COLUMNS:
        return COLUMNS[column]
    ending = next((ending for ending in UNITS if column.endswith(ending)), "")
    text = " ".join(WORDS.get(word, word) for word in column.removesuffix(ending).split("_"))
    return capital(text) + (f", {UNITS[ending]}" if ending else "")


def value_name(column: str, value: str) -> str:
    """A text cell, such as a model, scheme, mode or variable, as it stands in a sentence."""
    if column in ("model", "baseline"):
        return SCHEMES.get(value) or model_name(value)
    if column == "coefficient":
        return column_name(value)
    return value.replace("_", " ") if column in OF_WORDS else VALUES.get(column, {}).get(value, value)


def station_names(given: Mapping[str, str | None]) -> dict[str, str]:
    """From each station's `name`, by id. One without a name goes by its id, and namesakes get theirs too."""
    names = {station: " ".join((name or "").split()) or station for station, name in given.items()}
    counts = Counter(names.values())
    return {station: f"{name} ({station})" if counts[name] > 1 else name for station, name in names.items()}
