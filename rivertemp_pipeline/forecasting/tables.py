"""The contracts of the issued forecasts and of their scores."""

from rivertemp_pipeline.evaluation.metrics import MEASURES
from rivertemp_pipeline.evaluation.standards import STANDARDS
from rivertemp_pipeline.schemas import PREDICTIONS, QUANTILES, STATION, Column, Table

CURRENT, WIDENED, OUTDATED, REFUSED = "current", "widened", "outdated", "refused"

ISSUED = Table(
    "issued",
    "A station's forecast as it was issued on one day, or one row with the reason why there was none.",
    {
        "station": STATION,
        **{name: PREDICTIONS.columns[name] for name in ("model", "scheme")},
        "mode": Column(
            "text",
            "weather: made with a weather forecast; planned: with a planned discharge; past: with neither",
        ),
        **{name: PREDICTIONS.columns[name] for name in ("issued", "lead", "date", "predicted_c", *QUANTILES)},
        "threshold_c": Column("number", "The study's threshold, °C"),
        "exceedance_probability": Column("number", "The chance that the day is above threshold_c, 0 to 1"),
        "target": Column("text", "What is forecast: the day's mean or its maximum"),
        "today": Column("date", "The day for which the forecast was issued"),
        "age_days": Column("integer", "today - issued; 1 when yesterday was observed"),
        "status": Column(
            "text",
            "current; widened, for late or missing readings; outdated, for the days after a reading too "
            "old to give a forecast for today; or refused",
        ),
        "replayed": Column("boolean", "It was made on a later day, from the days before today"),
        "edition": Column("integer", "Numbers the different forecasts of one target with the same `today`"),
        "origin": PREDICTIONS.columns["origin"],
        "persistence_c": Column("number", "The observation on the issue day, °C; empty if there was none"),
        "validation_skill_pct": Column("number", "The model's skill_pct on validation, in past mode"),
        "note": Column(
            "text",
            "Which data pretrained used; and why the forecast is in past mode, is not current, or comes "
            "from another model",
        ),
    },
    keys=("station", "today", "target", "edition", "lead"),
)

FORECASTS = Table(
    "forecasts",
    "Every forecast that was issued or refused, beside what has been observed since.",
    {**ISSUED.columns, "observed_c": PREDICTIONS.columns["observed_c"]},
    keys=ISSUED.keys,
)

CHANCES = Table(
    "forecast_standards",
    "The chance of breaking each standard, as it was issued: for each forecast day on which it applies.",
    {
        **{name: ISSUED.columns[name] for name in ("station", "today", "target", "edition", "replayed")},
        **{name: STANDARDS.columns[name] for name in ("standard", "statistic", "date", "limit_c")},
        **{
            name: Column("number", f"The {QUANTILES[name]:.0%} quantile of the statistic on that day, °C")
            for name in ("q05", "q50", "q95")
        },
        "observed_days": Column("integer", "How many of the statistic's days had been observed already"),
        "probability": Column("number", "The chance that the statistic is above limit_c on that day, 0 to 1"),
        "week_probability": Column(
            "number",
            "The chance that it is above limit_c on any day of this forecast; the same in each of its rows",
        ),
        "observed_c": Column("number", "The statistic as it has been observed since, °C", optional=True),
    },
    keys=("station", "today", "edition", "standard", "date"),
)

CASE = ("target", "threshold_c", "model", "mode", "lead")
FORECAST_SCORES = Table(
    "forecast_scores",
    "The scores of the issued forecasts. If a model made several from one issue day, only the first is "
    "scored.",
    {
        "station": STATION,
        **{name: ISSUED.columns[name] for name in CASE},
        "days": Column("integer", "The number of forecasts scored"),
        **{
            name: column for name, column in MEASURES.items() if not name.startswith(("days", "fits", "grid"))
        },
        "days_above": MEASURES["days_above"],
        "note": Column("text", "Marks scores of days that pre-trained weights may have seen", optional=True),
    },
    keys=("station", *CASE),
)
