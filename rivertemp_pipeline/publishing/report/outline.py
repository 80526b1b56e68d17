"""What the report shows, in order. A figure is given by its name, and a table by its views."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.publishing.report.views import View
from rivertemp_pipeline.schemas import VARIABLES, WATER

Items = Sequence[View | str]
Where = Mapping[str, object]

STUDY: Where = {"level": "study"}
NEXT_DAY: Where = {"mode": "past", "lead": 1}
NEXT_DAY_TEST: Where = {**NEXT_DAY, "split": "test", "season": ALL}
TESTS = "model scheme baseline pairs wins mean_difference_c median_difference_c effect_size p_value p_holm"
SIDES = "count mean_error_c baseline_error_c difference_c days test_rmse_c baseline_rmse_c test_difference_c"


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    items: Items


def _by_lead(title: str, columns: str, note: str, seasons: tuple[str, ...] = (ALL,), only: str = "") -> View:
    where = {**STUDY, "split": "test", "season": seasons}
    return View("metrics", title, where, f"mode model scheme stations {columns}", "lead", note, "mode", only)


def _by_year(title: str, columns: str, note: str) -> View:
    note += " A year that lacks part of its summer reads low. South of the equator, a year ends in June."
    return View("thermal", title, columns=f"station {columns}", across="year", note=note, order="year")


def _by_date(word: str, column: str, only: str = "") -> View:
    title = f"Representative dates: the {word} absolute error, °C"
    note = (
        "Over the fits of each model's grid (Yangtze paper, Tables 4 and 5). The paper calls these RMSE, but "
        "each is the error of one forecast. The whole test period's RMSE is in the table by station, above."
    )
    columns = f"station date season {column}"
    return View("representative_dates", title, {}, columns, "model scheme", note, only=only)


def _sides(table: str, title: str, where: Where, columns: str) -> View:
    sides = {
        "discharge_effect": "The baseline is the same model without discharge (Yangtze paper, Table 7).",
        "networks": "The xLSTM against the LSTM (Yangtze paper, Table 8).",
    }
    note = (
        f"{sides[table]} The errors are of the representative dates, and the RMSEs of every test day, all "
        "a day ahead. A negative difference is a gain on the baseline."
    )
    return View(table, title, where, f"{columns} {SIDES}", note=note)


def _by_lag(what: str, column: str) -> View:
    title = f"Spearman's ρ of {what}, by lag in days"
    return View("lag_correlations", title, columns=f"station season {column}", across="lag_days")


HEADLINE = View(
    "metrics",
    "Test scores, a day ahead",
    {**STUDY, **NEXT_DAY_TEST},
    "model scheme stations days rmse_c mae_c r2 bias_c skill_pct persistence_index grid_rmse_c",
    note="Means of the stations' scores, each on the days that all its models forecast. Skill is the cut in "
    "RMSE from persistence. Where a model has a grid, its fit is the best on validation; the grid RMSE is "
    "the mean of all its fits, as in the Yangtze paper. Rows with different stations are not comparable.",
    order="scheme rmse_c",
)

DATA: Items = [
    "map",
    "records",
    View(
        "coverage",
        "Water temperature records",
        {"variable": WATER},
        "station first last days coverage_pct longest_gap_days readings suspect failed",
    ),
    View("coverage", "The other variables", {"variable": tuple(set(VARIABLES) - {WATER})}),
    "flags",
]
THERMAL: Items = [
    _by_year(
        "The highest seven-day mean of daily maxima (7DADM), °C",
        "max_7dadm_c",
        "By year.",
    ),
    _by_year(
        "The highest seven-day mean of daily means (MWAT), °C",
        "max_weekly_mean_c",
        "By year.",
    ),
    _by_year("Days with a maximum above the threshold", "threshold_c days_max_above", "Of those observed."),
    _by_year("Days with a mean above the threshold", "threshold_c days_mean_above", "Of those observed."),
    View("thermal", "Each year's figures and their days"),
    View(
        "thermal_reconstructed",
        "Whole years, with the gaps filled",
        columns="station year filled_days mean_water_c mean_water_q05_c mean_water_q95_c warmest_week_c "
        "warmest_week_q05_c warmest_week_q95_c days_above days_above_q05 days_above_q95",
        note="Estimates, from the reconstruction of the study's target. Low and high bound a 90 % interval. "
        "The tables above are of observed days alone.",
    ),
]
FORECASTS: Items = [
    "forecasts",
    View(
        "metrics",
        "Test RMSE by station and group, °C",
        NEXT_DAY_TEST,
        "scheme place days rmse_c",
        "model",
        "A day ahead.",
        order="scheme",
    ),
    View(
        "metrics",
        "Test RMSE by season, °C",
        {**STUDY, **NEXT_DAY, "split": "test"},
        "scheme season stations days rmse_c",
        "model",
        "A day ahead. Seasons follow each station's hemisphere.",
        order="scheme",
    ),
    "skill_by_lead",
    _by_lead(
        "Test RMSE by days ahead, °C",
        "rmse_c",
        "In past mode nothing after the issue day is known. In weather mode the observed weather stands in "
        "for a forecast of it, so those scores are an upper bound on skill.",
    ),
    _by_lead(
        "Skill by days ahead, %",
        "skill_pct",
        "The cut in RMSE from that of persistence.",
        only="model != 'persistence'",
    ),
    View(
        "metrics",
        "The warmest days and the threshold",
        {**STUDY, **NEXT_DAY_TEST},
        "model scheme warm_days warm_rmse_c warm_bias_c days days_above brier variance_ratio",
        note="A day ahead, on each station's warmest tenth of test days. The Brier score is of exceeding the "
        "threshold, and lower is better. The variance ratio is the Catu paper's R², which noise raises.",
    ),
    View("simulation_rmse", "Free runs of air2stream, which are simulations and not forecasts"),
]
UNCERTAINTY: Items = [
    View(
        "wilcoxon",
        "Wilcoxon tests over the stations",
        {**NEXT_DAY, "pairing": "stations"},
        f"{TESTS} verdict",
        note="One pair of test RMSEs per station, a day ahead. A negative difference favours the model.",
        only="pairs > 1",
    ),
    View(
        "diebold_mariano",
        "Diebold-Mariano tests at each station",
        NEXT_DAY,
        "station model scheme baseline days rmse_c baseline_rmse_c statistic p_holm verdict",
    ),
    *(
        _by_lead(
            f"Observations inside the {width} % interval by days ahead, %",
            f"season coverage_{width}_pct",
            f"A sound interval holds about {width} % of them, in summer too.",
            (ALL, "summer"),
        )
        for width in (80, 90)
    ),
    _by_lead("Pinball loss by days ahead, °C", "pinball_c", "It is least for sharp and true quantiles."),
    View(
        "backtests",
        "Test RMSE by origin, °C",
        {**STUDY, **NEXT_DAY},
        "origin stations days rmse_c",
        "model scheme",
        "A day ahead, from fits that saw only the days before each origin.",
        order="origin",
    ),
]
YANGTZE: Items = [
    View(
        "hyperparameter_sensitivity",
        where=STUDY,
        columns="model scheme parameter days median_c mean_c p90_c max_c low_station high_station",
    ),
    "hyperparameter_sensitivity",
    "hyperparameter_cases",
    _by_date("mean", "mean_error_c"),
    _by_date("greatest", "max_error_c", "count > 1"),
    _by_date("least", "min_error_c", "count > 1"),
    View(
        "groups",
        "Representative dates by group",
        {"season": ALL},
        "place model scheme count mean_error_c sd_error_c min_error_c max_error_c persistence_index "
        "test_rmse_c",
    ),
    "seasons",
    _sides("discharge_effect", "The effect of discharge by station", {"season": ALL}, "place model"),
    _sides("discharge_effect", "The effect of discharge by season", STUDY, "model season"),
    "discharge_effect",
    _sides("networks", "The two networks by station", {"season": ALL}, "place model baseline scheme"),
    "networks",
    View(
        "wilcoxon",
        "Wilcoxon tests in the paper's pairing",
        {"pairing": "paper"},
        TESTS,
        note="A pair per station, representative date and grid point. Many pairs share one observation, so "
        "these p-values overstate the evidence, and no verdict rests on them.",
        only="pairs > 1",
    ),
    View(
        "validation",
        "Validation beside the test",
        note="RMSE, MAE and R² are of the validation days, as means over the stations and the grid (Yangtze "
        "paper, Table 9). The mean error is of the representative dates.",
    ),
    View("heat_budget"),
]
LAGS: Items = [
    "lag_correlations",
    _by_lag("raw values", "spearman"),
    _by_lag("anomalies", "spearman_anomalies"),
]
CATU: Items = [
    View("input_summary"),
    "peaks",
    View(
        "extremes",
        note="How often the forecast monthly peak called an extreme. Persistence repeats each peak a day "
        "late, so it looks near perfect here and gives no warning.",
    ),
    View("monthly_peaks", "Monthly peaks, °C", {}, "station month observed_c predicted_c", "model scheme"),
    View("campaigns"),
    "attribution",
    *map(View, ("input_sensitivity", "input_ablation", "physics", "heat_coefficients")),
    "losses",
]
REACH: Items = ["reach", *map(View, ("reach_scores", "reach_coefficients", "reach_sensors"))]

SECTIONS = (
    Section("data", "Data coverage and quality", DATA),
    Section("thermal", "Thermal regime", THERMAL),
    Section("forecasts", "Forecasts against observations", FORECASTS),
    Section("uncertainty", "How sure the results are", UNCERTAINTY),
    Section("yangtze", "The Yangtze paper's analyses", YANGTZE),
    Section("lags", "Discharge and water temperature", LAGS),
    Section("catu", "The Catu paper's analyses", CATU),
    Section("reach", "The reach", REACH),
)
OF_MODELS = {"forecasts", "skill_by_lead", "seasons", "discharge_effect", "peaks", "attribution"}  # figures
WORKINGS = {"date_errors", "losses"}  # other tables or figures sum these up


def outline(tables: Collection[str], figures: Collection[str]) -> list[Section]:
    """The sections above, then one for any table or figure that they do not place."""
    items = [item for section in SECTIONS for item in section.items]
    placed = WORKINGS | {item.table for item in items if isinstance(item, View)}
    others: list[View | str] = [name for name in figures if name not in items]
    others += [View(name) for name in tables if name not in placed]
    return [*SECTIONS, Section("further", "Further results", others)]
