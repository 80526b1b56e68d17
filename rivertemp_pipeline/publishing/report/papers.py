"""The two papers' analyses, each under the question that it asks."""

from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.publishing.report.sections import (
    MEANS,
    NEXT_DAY,
    STUDY,
    TEST,
    Section,
    Where,
    tests,
)
from rivertemp_pipeline.publishing.report.sentences import Tables
from rivertemp_pipeline.publishing.report.views import View

YANGTZE, CATU = "Yangtze", "Catu"
SIDES = "count mean_error_c baseline_error_c difference_c test_rmse_c baseline_rmse_c test_difference_c"


def _by_date(word: str, column: str, only: str = "") -> View:
    title, columns = f"The {word} absolute error on each date, °C", f"station date scheme {column}"
    note = (
        "Over the fits of each model's grid (Tables 4 and 5). The paper calls these RMSE, but each is "
        "the error of one forecast."
    )
    return View("representative_dates", f"{word}-date-errors", title, {}, columns, "model", note, only=only)


def _sides(table: str, name: str, title: str, where: Where, columns: str) -> View:
    baseline = (
        "the same model without discharge (Table 7)" if table == "discharge_effect" else "the LSTM (Table 8)"
    )
    note = (
        f"The baseline is {baseline}. The errors are for the representative dates, and the RMSEs for all "
        "test days, all 1 day ahead. A negative difference is a gain."
    )
    return View(table, name, title, where, f"{columns} {SIDES}", note=note)


def _by_lag(what: str, column: str) -> View:
    title, columns = f"Spearman's ρ of {what}, by lag in days", f"station season {column}"
    return View("lag_correlations", f"lags-of-{what.split()[-1]}", title, {}, columns, "lag_days")


def yangtze(tables: Tables) -> list[Section]:
    by_group = "place model scheme count mean_error_c sd_error_c min_error_c max_error_c test_rmse_c"
    spreads = "model scheme parameter days median_c mean_c p90_c max_c low_station high_station"
    paired = "model scheme baseline pairs wins mean_difference_c effect_size p_holm"
    return [
        Section(
            "networks",
            "Is the xLSTM better than the LSTM?",
            "The two networks differ only in their memory cell, and both forecast the next day.",
            [
                "networks",
                *tests(tables, "networks"),
                _sides(
                    "networks",
                    "networks-by-station",
                    "The two networks by station",
                    {"season": ALL},
                    "place model scheme",
                ),
            ],
            "networks",
            YANGTZE,
        ),
        Section(
            "settings",
            "Do the networks' settings matter?",
            "One setting is varied at a time. The further the forecasts then spread, the more it matters.",
            [
                "hyperparameter_sensitivity",
                "hyperparameter_cases",
                View(
                    "hyperparameter_sensitivity",
                    "setting-spreads",
                    "The spread of the forecasts",
                    STUDY,
                    spreads,
                ),
            ],
            paper=YANGTZE,
        ),
        Section(
            "dates",
            "How large is the error on the representative dates?",
            "The paper scores a few chosen dates. A few days say little, so the test RMSE is shown too.",
            [
                "seasons",
                View(
                    "groups",
                    "dates-by-group",
                    "Errors on the dates, by station and group",
                    {"season": ALL},
                    by_group,
                ),
                _by_date("mean", "mean_error_c"),
                _by_date("greatest", "max_error_c", "count > 1"),
                _by_date("least", "min_error_c", "count > 1"),
                View(
                    "validation",
                    "validation-and-test",
                    "Validation beside the test",
                    note=(
                        "RMSE, MAE and R² are for the validation days, as means over the stations and the "
                        "grid (Table 9). The mean error is for the representative dates."
                    ),
                ),
                View(
                    "wilcoxon",
                    "paper-pairing",
                    "Wilcoxon tests in the paper's pairing",
                    {"pairing": "paper"},
                    paired,
                    note=(
                        "A pair per station, date and grid point. Many pairs share one observation, so "
                        "these p-values overstate the evidence, and no conclusion is based on them."
                    ),
                    only="pairs > 1",
                ),
            ],
            paper=YANGTZE,
        ),
        Section(
            "lags",
            "Where and when does discharge matter?",
            "Discharge may help at some stations or in some seasons only. The correlations show whether the "
            "water's temperature follows the flow of the days before.",
            [
                "discharge_effect",
                _sides(
                    "discharge_effect",
                    "discharge-by-station",
                    "The effect by station",
                    {"season": ALL},
                    "place model",
                ),
                _sides(
                    "discharge_effect", "discharge-by-season", "The effect by season", STUDY, "model season"
                ),
                "lag_correlations",
                _by_lag("raw values", "spearman"),
                _by_lag("anomalies", "spearman_anomalies"),
            ],
            paper=YANGTZE,
        ),
    ]


def catu(tables: Tables) -> list[Section]:
    gains = "model scheme mode lead rmse_c no_physics_rmse_c gain_c"
    return [
        Section(
            "physics",
            "Does the physics help?",
            "The hybrid network learns a heat equation as well as the data. It is compared with the same "
            "network without the equation.",
            [
                View(
                    "physics",
                    "physics-gain",
                    "How much the physics lowers the test RMSE, by days ahead, °C",
                    STUDY,
                    "model scheme mode gain_c",
                    "lead",
                    "Means of the stations' scores. A positive gain favours the physics.",
                    folded=False,
                ),
                View(
                    "physics",
                    "physics-scores",
                    "Test RMSE with and without the physics",
                    STUDY,
                    gains,
                    note=MEANS,
                ),
                *tests(tables, "physics"),
                View(
                    "physics",
                    "physics-by-station",
                    "The gain at each station by days ahead, °C",
                    {"level": "station"},
                    "station model scheme mode gain_c",
                    "lead",
                    "A positive gain favours the physics.",
                ),
                View("heat_coefficients", title="The equation's coefficients"),
                "losses",
            ],
            "physics",
            CATU,
        ),
        Section(
            "peaks",
            "Are the monthly peaks forecast well?",
            "A peak is a month's warmest day. Persistence repeats each peak a day late, so it looks near "
            "perfect here and gives no warning.",
            [
                "peaks",
                View("extremes", title="Months with a peak above the threshold"),
                View(
                    "monthly_peaks",
                    "peaks-by-month",
                    "Monthly peaks, °C",
                    {},
                    "station month scheme observed_c predicted_c",
                    "model",
                ),
                View("campaigns", title="Later field campaigns"),
                View(
                    "metrics",
                    "variance-ratio",
                    "The paper's R², a ratio of variances",
                    {**STUDY, **NEXT_DAY, **TEST},
                    "model scheme r2 variance_ratio",
                    note="Noise raises the ratio, so the usual R² is shown too.",
                ),
                View(
                    "input_summary",
                    title="The inputs, before the test and in it",
                    note="Observed days only (Table 1).",
                ),
            ],
            paper=CATU,
        ),
    ]


# A study has these tables only if it asks for them.
ON_REQUEST = [
    Section(
        "inputs",
        "Which inputs matter?",
        "Each input is shifted, and then held at its mean, to see how far the next day's forecast moves.",
        [
            "attribution",
            View("input_sensitivity", title="Sensitivity"),
            View("input_ablation", title="Ablation"),
        ],
    ),
    Section(
        "heat",
        "What heats and cools the water?",
        "Each term of the heat budget is estimated from the weather and the depth. A positive one warms "
        "the water.",
        [View("heat_budget", title="The terms of the heat budget")],
    ),
    Section(
        "reach",
        "How does the temperature change along the reach?",
        "The heat equation is solved from the inlet and the weather, and checked at the sensors downstream.",
        [
            "reach",
            View("reach_scores", title="Errors at the sensors", folded=False),
            View("reach_coefficients", title="The equation's coefficients"),
            View("reach_sensors", title="Each sensor"),
        ],
    ),
]
