"""What the report shows, in order. A figure is given by its name, and a table by its views."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.publishing.report.views import View

TEST = {"split": "test", "season": ALL}
NEXT_DAY = {"mode": "past", "lead": 1}
STUDY = {"level": "study"}
SCORES = "rmse_c mae_c r2 bias_c skill_pct persistence_index"
TESTS = "pairs wins mean_difference_c median_difference_c effect_size p_value p_holm"
DIFFERENCES = (
    "count mean_error_c baseline_error_c difference_c days test_rmse_c baseline_rmse_c test_difference_c"
)


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    items: Sequence[View | str]


HEADLINE = View(
    "metrics",
    "Test scores, a day ahead",
    STUDY | TEST | NEXT_DAY,
    f"model scheme stations days {SCORES} grid_rmse_c",
    note="Means of the stations' scores, each on the days that all its models forecast. Skill is the cut in "
    "RMSE from persistence. Where a model has a grid, its fit is the best on validation; the grid RMSE is "
    "the mean of all its fits, as in the Yangtze paper.",
    order="scheme rmse_c",
)

DATA = Section("data", "Data coverage and quality", ["map", "records", View("coverage"), "flags"])
THERMAL = Section(
    "thermal",
    "Thermal regime",
    [View("thermal", "Warmest weeks and days above the threshold"), View("heat_budget")],
)

FORECASTS = Section(
    "forecasts",
    "Forecasts against observations",
    [
        "forecasts",
        View(
            "metrics",
            "Test RMSE by station and group, °C",
            TEST | NEXT_DAY,
            "place days rmse_c",
            "model scheme",
            "A day ahead. Means over different stations stand on lines of their own.",
        ),
        View(
            "metrics",
            "Test RMSE by season, °C",
            STUDY | NEXT_DAY | {"split": "test"},
            "model scheme rmse_c",
            "season",
            "A day ahead. Seasons follow each station's hemisphere.",
        ),
        "skill_by_lead",
        View(
            "metrics",
            "Test RMSE by days ahead, °C",
            STUDY | TEST,
            "mode model scheme rmse_c",
            "lead",
            "In past mode nothing after the issue day is known. In weather mode the observed weather stands in "
            "for a forecast of it, so those scores are an upper bound on skill.",
            "mode",
        ),
        View(
            "metrics",
            "Skill over persistence by days ahead, %",
            STUDY | TEST,
            "mode model scheme skill_pct",
            "lead",
            "The cut in RMSE from carrying the last observation forward.",
            "mode",
        ),
        View(
            "metrics",
            "The warmest days and the threshold",
            STUDY | TEST | NEXT_DAY,
            "model scheme warm_days warm_rmse_c warm_bias_c days days_above brier variance_ratio",
            note="A day ahead, on each station's warmest tenth of test days. The Brier score is of exceeding "
            "the threshold, and lower is better. The variance ratio is the Catu paper's R², which noise raises.",
        ),
    ],
)
INTERVALS = [
    View(
        "metrics",
        f"Observations inside the {width} % interval by days ahead, %",
        STUDY | {"split": "test", "season": (ALL, "summer")},
        f"mode model scheme season coverage_{width}_pct",
        "lead",
        f"A sound interval holds about {width} % of them, in summer too.",
        "mode",
    )
    for width in (80, 90)
]
UNCERTAINTY = Section(
    "uncertainty",
    "How sure the results are",
    [
        View(
            "wilcoxon",
            "Wilcoxon tests over the stations",
            NEXT_DAY | {"pairing": "stations"},
            f"model scheme baseline {TESTS} verdict",
            note="One pair of test RMSEs per station, a day ahead. A negative difference favours the model.",
        ),
        View(
            "wilcoxon",
            "Wilcoxon tests in the Yangtze paper's pairing",
            {"pairing": "paper"},
            f"model scheme baseline {TESTS}",
            note="A pair per station, representative date and grid point. Many pairs share one observation, so "
            "these p-values overstate the evidence, and no verdict rests on them.",
        ),
        View(
            "diebold_mariano",
            "Diebold-Mariano tests at each station: p (Holm)",
            NEXT_DAY,
            "station days p_holm",
            "model scheme baseline",
            "A day ahead; each heading ends with the baseline. A small p says that the two differ, and the table "
            "of RMSE by station says which is better.",
        ),
        *INTERVALS,
        View(
            "metrics",
            "Pinball loss by days ahead, °C",
            STUDY | TEST,
            "mode model scheme pinball_c",
            "lead",
            "It rewards quantiles that are both sharp and true. Lower is better.",
            "mode",
        ),
        View(
            "backtests",
            "Test RMSE by origin, °C",
            STUDY | NEXT_DAY,
            "origin stations days rmse_c",
            "model scheme",
            "A day ahead, from fits that saw only the days before each origin.",
            "origin",
        ),
    ],
)
YANGTZE = Section(
    "yangtze",
    "The Yangtze study's analyses",
    [
        View(
            "hyperparameter_sensitivity",
            "Hyperparameter sensitivity",
            STUDY,
            "model scheme parameter days median_c mean_c p90_c max_c low_station high_station",
        ),
        "hyperparameter_sensitivity",
        "hyperparameter_cases",
        *(
            View(
                "representative_dates",
                f"Representative dates: the {word} absolute error, °C",
                columns=f"station date season {column}",
                across="model scheme",
                note="Over the fits of each model's grid (Yangtze paper, Tables 4 and 5). The paper calls these "
                "RMSE, but each is the error of one forecast; the RMSE of the test period is in the table by station.",
            )
            for word, column in (
                ("mean", "mean_error_c"),
                ("greatest", "max_error_c"),
                ("least", "min_error_c"),
            )
        ),
        View(
            "groups",
            "Representative dates by group",
            {"season": ALL},
            "place model scheme count mean_error_c sd_error_c min_error_c max_error_c persistence_index test_rmse_c",
        ),
        "seasons",
        View(
            "discharge_effect",
            "The effect of discharge by station",
            {"season": ALL},
            f"place model {DIFFERENCES}",
        ),
        View("discharge_effect", "The effect of discharge by season", STUDY, f"model season {DIFFERENCES}"),
        "discharge_effect",
        View(
            "networks",
            "The two networks by station",
            {"season": ALL},
            f"place model baseline scheme {DIFFERENCES}",
        ),
        "networks",
        View("validation", "Validation beside the test"),
    ],
)
LAGS = Section(
    "lags",
    "Discharge and water temperature",
    [
        "lag_correlations",
        *(
            View(
                "lag_correlations",
                f"Spearman's ρ of {what}, by lag in days",
                columns=f"station season {column}",
                across="lag_days",
            )
            for what, column in (("raw values", "spearman"), ("anomalies", "spearman_anomalies"))
        ),
    ],
)
CATU = Section(
    "catu",
    "The Catu study's analyses",
    [
        View("input_summary"),
        "peaks",
        *map(View, ("extremes", "monthly_peaks", "campaigns")),
        "attribution",
        *map(View, ("input_sensitivity", "ablation", "physics", "heat_coefficients")),
        "losses",
    ],
)
REACH = Section(
    "reach", "The reach", ["reach", *map(View, ("reach_scores", "reach_coefficients", "reach_sensors"))]
)

SECTIONS = (DATA, THERMAL, FORECASTS, UNCERTAINTY, YANGTZE, LAGS, CATU, REACH)
WORKINGS = {"date_errors"}  # other tables sum these up


def outline(tables: Collection[str], figures: Collection[str]) -> list[Section]:
    """The sections above, then one for any table or figure that they do not place."""
    items = [item for section in SECTIONS for item in section.items]
    placed = WORKINGS | {item.table for item in items if isinstance(item, View)}
    others: list[View | str] = [name for name in figures if name not in items]
    others += [View(name) for name in tables if name not in placed]
    return [*SECTIONS, Section("further", "Further results", others)]
