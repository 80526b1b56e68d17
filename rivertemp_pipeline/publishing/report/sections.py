"""The sections of every study's report, each under the question that it answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.publishing.names import MODES
from rivertemp_pipeline.publishing.report.sentences import Tables, model_with_inputs
from rivertemp_pipeline.publishing.report.verdicts import examined
from rivertemp_pipeline.publishing.report.views import View
from rivertemp_pipeline.schemas import VARIABLES, WATER

Items = Sequence[View | str]  # a figure is given by its name
Where = Mapping[str, object]

STUDY: Where = {"level": "study"}
NEXT_DAY: Where = {"mode": "past", "lead": 1}
TEST: Where = {"split": "test", "season": ALL}
MEANS = "Means of the stations' scores."
UPPER_BOUND = " The observed values are used in place of a forecast, so real forecasts will do worse."
YEARS = (
    "If part of a summer is missing, that year's value may be too low. South of the equator, a year ends "
    "in June."
)
TREND = "first last slope_per_decade_c slope_low_c slope_high_c p_value verdict"
COVERAGE = "station variable first last days coverage_pct longest_gap_days suspect failed"
HOLM = (
    "A negative difference is a gain. p has Holm's correction, and a difference is significant if p is "
    "below 5 %."
)


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    opening: str
    items: Items = ()
    question: str = ""  # of the significance tests, whose answers it starts with
    paper: str = ""  # the one that it follows


def _by_year(name: str, title: str, column: str) -> View:
    return View("thermal", name, title, {}, f"station {column}", "year", YEARS, folded=False)


def _by_lead(name: str, title: str, column: str, note: str, table: str = "metrics") -> Iterator[View]:
    for mode, words in MODES.items():
        where, about = {**STUDY, **TEST, "mode": mode}, f"{note} {MEANS}{UPPER_BOUND * (mode != 'past')}"
        only = "" if column == "rmse_c" and mode == "past" else f"model != '{PERSISTENCE}'"
        columns = f"model scheme stations {column}"
        yield View(
            table, f"{name}-{mode}", f"{title}, {words}", where, columns, "lead", about, "scheme", only
        )


def tests(tables: Tables, question: str) -> list[View]:
    """Of the comparison that the section's findings are about, and then of every model."""
    if "wilcoxon" not in tables or (one := examined(tables, question)) is None:
        return []
    name, figures = (
        model_with_inputs(one["model"], one["scheme"]),
        "pairs wins mean_difference_c p_holm verdict",
    )
    across = View("wilcoxon", note=f"Wilcoxon tests, with one pair of test RMSEs from each station. {HOLM}")
    across = replace(across, only="pairs > 1 and pairing == 'stations'", order="mode lead")
    return [
        replace(
            across,
            name=f"{question}-tests",
            title=f"Tests across the stations: {name}",
            where=one,
            columns=f"mode lead {figures}",
        ),
        View(
            "diebold_mariano",
            f"{question}-tests-by-station",
            f"Tests at each station, p by days ahead: {name}",
            one,
            "station mode p_holm",
            "lead",
            "Diebold-Mariano tests of the daily squared errors, with Holm's correction. A p below 5 % "
            "shows a difference, in either direction.",
        ),
        replace(
            across,
            name=f"{question}-tests-of-all",
            title="Tests across the stations: every model, 1 day ahead",
            where={"question": question, **NEXT_DAY},
            columns=f"model scheme {figures}",
        ),
    ]


HEADLINE = View(
    "metrics",
    "test-scores",
    "Test scores, 1 day ahead",
    {**STUDY, **NEXT_DAY, **TEST},
    "model scheme stations days rmse_c mae_c r2 bias_c skill_pct grid_rmse_c",
    note=f"{MEANS} The days are those of all stations together. Rows with different stations are not "
    "comparable.",
    order="scheme rmse_c",
    folded=False,
)
RMSE_BY_LEAD = ("Test RMSE by days ahead, °C", "rmse_c", "Compare only rows with the same stations.")
WHOLE_YEARS = View(
    "thermal_reconstructed",
    "whole-years",
    "Whole years, with the gaps filled",
    columns="station year filled_days mean_water_c warmest_week_c warmest_week_q05_c warmest_week_q95_c "
    "threshold_c days_above days_above_q05 days_above_q95",
    note="Estimates. 'At least' and 'at most' bound the 90 % interval of the figure before them. Days above "
    "are those above the threshold, whatever the station's standards.",
)
LIMITS = View(
    "exceedances",
    "days-above-limits",
    "Days above each limit",
    columns="station standard year statistic limit_c days days_above worst_c worst_date "
    "reconstructed_days_above",
    note=(
        "Only observed days on which the standard applies are counted. A count with the gaps filled is an "
        "estimate for the whole season."
    ),
    order="station standard year",
)
BACKTESTS = View(
    "backtests",
    "rmse-by-origin",
    "Test RMSE in other years, °C",
    {**STUDY, **NEXT_DAY},
    "model scheme rmse_c",
    "origin",
    f"1 day ahead, from fits that saw only the days before each date. {MEANS}",
    order="origin",
)
WARMTH: Items = [
    "records",
    _by_year("warmest-weeks", "The warmest 7-day mean of daily means (MWAT), °C", "max_weekly_mean_c"),
    _by_year("warmest-maxima", "The warmest 7-day mean of daily maxima (7DADM), °C", "max_7dadm_c"),
    View(
        "thermal",
        "days-above-threshold",
        "Days above the threshold, in the years that have maxima",
        columns="station year threshold_c mean_days days_mean_above max_days days_max_above",
        note=(
            "Each count above the threshold is out of the days in the column before it. A maximum needs "
            "readings through the day, so the two counts can be compared only where both have the same "
            "days."
        ),
        only="max_days > 0",
    ),
    LIMITS,
    WHOLE_YEARS,
    replace(
        WHOLE_YEARS,
        table="thermal_reconstructed_max",
        name="whole-years-max",
        title="Whole years of the daily maximum, with the gaps filled",
    ),
]
RECORDS: Items = [
    View(
        "coverage",
        "water-records",
        "Water temperature records",
        {"variable": (WATER, MAXIMUM)},
        COVERAGE,
        note="Suspect and failed readings are left out of every figure.",
        folded=False,
    ),
    View(
        "coverage",
        "other-records",
        "The other variables",
        {"variable": tuple(sorted(set(VARIABLES) - {WATER, MAXIMUM}))},
        COVERAGE,
    ),
]


def _forecasts() -> Items:
    past, *others = _by_lead("rmse-by-lead", *RMSE_BY_LEAD)
    return [
        "skill_by_lead",
        HEADLINE,
        replace(past, folded=False),
        *others,
        *_by_lead(
            "gain-by-lead", "Gain on persistence by days ahead, %", "skill_pct", "The reduction in RMSE."
        ),
        "forecasts",
        View(
            "metrics",
            "rmse-by-station",
            "Test RMSE by station and group, °C",
            {**NEXT_DAY, **TEST},
            "place scheme days rmse_c",
            "model",
            "1 day ahead.",
        ),
        View(
            "metrics",
            "rmse-by-season",
            "Test RMSE by season, °C",
            {**STUDY, **NEXT_DAY, "split": "test"},
            "season scheme stations days rmse_c",
            "model",
            f"1 day ahead. Seasons follow each station's hemisphere. {MEANS}",
            order="scheme",
        ),
        replace(
            HEADLINE,
            name="warm-days",
            title="Test scores on the warmest days",
            columns="model scheme warm_days warm_rmse_c warm_bias_c days days_above brier",
            note=(
                "1 day ahead, on each station's warmest tenth of test days. Even a good forecast is too "
                "cold on those. The Brier score is for the chance of exceeding the threshold, on all days, "
                "and lower is better."
            ),
            folded=True,
        ),
        BACKTESTS,
        View(
            "simulation_rmse",
            "free-runs",
            "Free runs of air2stream, which are simulations and not forecasts",
            columns="station model scheme version calibration_days calibration_rmse_c validation_days "
            "validation_rmse_c",
            note="From air temperature and discharge alone. Calibration is before the test period, "
            "validation in it.",
        ),
    ]


def _maxima() -> Items:
    return [
        replace(HEADLINE, table="metrics_max", name="test-scores-max"),
        *_by_lead("max-rmse-by-lead", *RMSE_BY_LEAD, "metrics_max"),
        replace(BACKTESTS, table="backtests_max", name="rmse-by-origin-max"),
    ]


def _intervals() -> Items:
    views = [
        replace(
            view,
            where={**view.where, "season": (ALL, "summer")},
            columns=f"model scheme season coverage_{width}_pct",
        )
        for width in (90, 80)
        for view in _by_lead(
            f"inside-{width}",
            f"Share inside the {width} % interval by days ahead, %",
            "",
            f"About {width} is right.",
        )
    ]
    pinball = _by_lead(
        "pinball",
        "Pinball loss by days ahead, °C",
        "pinball_c",
        "Lower is better: it rewards intervals that are narrow and hold the observations.",
    )
    return [replace(views[0], folded=False), *views[1:], *pinball]


def of_every_study(tables: Tables) -> list[Section]:
    """A section that gets no item is left out later."""
    return [
        Section(
            "warmth",
            "How warm are the rivers?",
            "Fish feel a week of warm water more than one hot day, so agencies judge a river by its "
            "warmest week.",
            WARMTH,
        ),
        Section(
            "trends",
            "Are they warming?",
            "A trend is given for each record of ten years or more. It is clear only if its interval "
            "leaves out zero.",
            [
                View(
                    "trends",
                    "yearly-trends",
                    "Trends over the whole year",
                    {"season": ALL},
                    "station variable " + TREND,
                    folded=False,
                ),
                View(
                    "trends",
                    "seasonal-trends",
                    "Trends by season",
                    {},
                    "station variable season " + TREND,
                    only=f"season != '{ALL}'",
                ),
            ],
        ),
        Section(
            "scenarios",
            "What if the air or the flow changed?",
            "A heat budget, fitted to each record, is run again with the changed air or flow. That is an "
            "extrapolation, not a forecast. 'At least' and 'at most' bound the change in nine of ten "
            "variants of the budget.",
            [
                View("scenarios", title="Change in temperature", folded=False),
                View(
                    "scenario_exceedances",
                    title="Change in the days above each limit",
                    columns="station scenario target standard days days_above change_days change_low_days "
                    "change_high_days note",
                ),
            ],
        ),
        Section(
            "records",
            "How complete are the records?",
            "Each figure in this report uses observed days only, unless it is called an estimate.",
            RECORDS,
        ),
        Section(
            "forecasts",
            "Which model forecasts best?",
            "Each model forecast a test period that it had not seen. The RMSE is its typical error. The "
            "baseline is persistence, which assumes that the water stays as it is today.",
            [*_forecasts(), *tests(tables, PERSISTENCE)],
            PERSISTENCE,
        ),
        Section(
            "maxima",
            "How well is the daily maximum forecast?",
            "The same models, fitted to each day's maximum.",
            _maxima(),
        ),
        Section(
            "discharge",
            "Does discharge help?",
            "A model is fitted with and without discharge, and both fits are scored on the same days.",
            tests(tables, "discharge"),
            "discharge",
        ),
        Section(
            "intervals",
            "Can the intervals be trusted?",
            "A reliable 90 % interval holds about nine in ten observations, in summer too.",
            _intervals(),
        ),
    ]
