"""The Yangtze paper's evaluation on a few representative dates: its Tables 4 to 9.

The paper calls each figure an RMSE. It is of one forecast, so it is an absolute error, and each table has
the RMSE of the whole test period beside it.
"""

from collections.abc import Sequence

import pandas as pd

from rivertemp_pipeline.evaluation.comparisons import COMPARISON, Rivals, pairs
from rivertemp_pipeline.evaluation.levels import MODEL, PLACE, STATIONS, Groups, above_stations, grouped
from rivertemp_pipeline.evaluation.metrics import next_day, ratio, select, with_every_model
from rivertemp_pipeline.evaluation.seasons import ALL, SEASON, SEASONS, season_of, with_whole_year
from rivertemp_pipeline.schemas import HYPERPARAMETERS, PREDICTIONS, STATION, Column, Table

PAPER_MONTHS, PAPER_DAY = (2, 5, 8, 11), 15
DATE = Column("date", "The representative date")
SPREAD = {
    "count": Column("integer", "The number of absolute errors: one per station, date and fit of the grid"),
    "mean_error_c": Column("number", "mean(|predicted - observed|), which the paper calls mean RMSE, °C"),
    "sd_error_c": Column("number", "The sample standard deviation of the absolute errors, °C"),
    "min_error_c": Column("number", "min(|predicted - observed|), °C"),
    "max_error_c": Column("number", "max(|predicted - observed|), °C"),
}
TEST_RMSE = Column("number", "The selected fit's RMSE a day ahead over the test period or its season, °C")

DATE_ERRORS = Table(
    "date_errors",
    "The error of each fit on each representative date, forecast a day ahead.",
    {
        "station": STATION,
        "date": DATE,
        **MODEL,
        **{name: PREDICTIONS.columns[name] for name in (*HYPERPARAMETERS, "origin")},
        "season": SEASON,
        "error_c": Column("number", "|predicted - observed|, °C"),
        "persistence_error_c": Column("number", "|the day before - observed|, °C"),
    },
    keys=("station", "date", *MODEL, *HYPERPARAMETERS),
)
REPRESENTATIVE_DATES = Table(
    "representative_dates",
    "Absolute errors on the representative dates, over the grid's fits (Yangtze paper, Tables 4 and 5).",
    {**MODEL, "station": STATION, "date": DATE, "season": SEASON, **SPREAD, "test_rmse_c": TEST_RMSE},
    keys=(*MODEL, "station", "date"),
)
GROUPS = Table(
    "groups",
    "Absolute errors on the representative dates, by group and season (Yangtze paper, Table 6).",
    {
        **PLACE,
        **MODEL,
        "season": SEASON,
        "stations": STATIONS,
        **SPREAD,
        "persistence_index": Column("number", "1 - SSE(model) / SSE(persistence), on these dates"),
        "test_rmse_c": TEST_RMSE,
    },
    keys=(*PLACE, *MODEL, "season"),
)
DIFFERENCE = {
    **PLACE,
    **{name: COMPARISON[name] for name in (*MODEL, "baseline")},
    "season": SEASON,
    "count": Column("integer", "The number of pairs: one per station, date and fit of the grid"),
    "mean_error_c": Column("number", "The model's mean absolute error on the representative dates, °C"),
    "baseline_error_c": Column(
        "number", "The baseline's mean absolute error, on the same dates and grid points, °C"
    ),
    "difference_c": Column("number", "mean_error_c - baseline_error_c, the paper's difference in RMSE, °C"),
    "days": Column("integer", "The number of test days"),
    "test_rmse_c": TEST_RMSE,
    "baseline_rmse_c": Column("number", "The baseline's RMSE on the same days, °C"),
    "test_difference_c": Column("number", "test_rmse_c - baseline_rmse_c, °C; negative is better"),
}
DIFFERENCE_KEYS = (*PLACE, *MODEL, "baseline", "season")
DISCHARGE_EFFECT = Table(
    "discharge_effect",
    "Errors a day ahead with discharge against those without (Yangtze paper, Table 7).",
    DIFFERENCE,
    keys=DIFFERENCE_KEYS,
)
NETWORKS = Table(
    "networks",
    "The xLSTM's errors a day ahead against the LSTM's (Yangtze paper, Table 8).",
    DIFFERENCE,
    keys=DIFFERENCE_KEYS,
)
VALIDATION = Table(
    "validation",
    "Validation scores a day ahead, as means over stations and the grid (Yangtze paper, Table 9).",
    {
        **MODEL,
        "stations": STATIONS,
        "days": Column("integer", "The number of validation days"),
        "rmse_c": Column("number", "The mean validation RMSE of all fits at all stations, °C"),
        "mae_c": Column("number", "The mean validation MAE of all fits at all stations, °C"),
        "r2": Column("number", "The mean validation r2 of all fits at all stations"),
        "mean_error_c": Column("number", "The mean absolute error on the representative dates, °C"),
        "test_rmse_c": TEST_RMSE,
    },
    keys=tuple(MODEL),
)


def default_dates(test_start: pd.Timestamp) -> list[pd.Timestamp]:
    """The paper's four days of the year, in the first year of the test period."""
    days = (pd.Timestamp(test_start.year, month, PAPER_DAY) for month in PAPER_MONTHS)
    return sorted(day if day >= test_start else day.replace(year=day.year + 1) for day in days)


def date_errors(rows: pd.DataFrame, dates: Sequence[pd.Timestamp], southern: bool) -> pd.DataFrame:
    """From one station's `same_days`. Each date is forecast by the latest fits that have not seen it."""
    rows = select(rows[rows["date"].isin(dates)], split="test", mode="past", lead=1)
    rows = rows[rows["origin"] == rows.groupby("date")["origin"].transform("max")]
    errors = rows.assign(
        season=season_of(rows["date"], southern),
        error_c=(rows["predicted_c"] - rows["observed_c"]).abs(),
        persistence_error_c=(rows["persistence_c"] - rows["observed_c"]).abs(),
    )
    return DATE_ERRORS.conform(errors[list(DATE_ERRORS.columns)].sort_values("date", kind="stable"))


def by_date(errors: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    cells = _spread(errors, [*MODEL, "station", "date", "season"])
    tested = next_day(metrics, "station")[[*MODEL, "station", "rmse_c"]]
    return cells.merge(tested.rename(columns={"rmse_c": "test_rmse_c"}), how="left")


def by_group(errors: pd.DataFrame, metrics: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    def summarize(rows: pd.DataFrame, place: list[str]) -> pd.DataFrame:
        by = [*place, *MODEL, "season"]
        squares = (rows[["error_c", "persistence_error_c"]] ** 2).groupby([rows[name] for name in by]).sum()
        return _spread(rows, by).assign(
            stations=rows.groupby(by)["station"].nunique().to_numpy(),
            persistence_index=1 - ratio(squares["error_c"], squares["persistence_error_c"]).to_numpy(),
        )

    rows = with_whole_year(grouped(with_every_model(errors, ["date"]), groups))
    found = above_stations(rows, summarize).astype(dict.fromkeys(GROUPS.keys, "str"))
    tested = _next_day_tests(metrics)[[*GROUPS.keys, "rmse_c"]].rename(columns={"rmse_c": "test_rmse_c"})
    return found.merge(tested, how="left")


def differences(
    errors: pd.DataFrame, metrics: pd.DataFrame, groups: Groups, question: str, rivals: Sequence[Rivals]
) -> pd.DataFrame:
    """One question's two sides at every level, on the representative dates and over the test period."""

    def sides(rows: pd.DataFrame, on: list[str], count: str, names: tuple[str, str, str]) -> pd.DataFrame:
        def summarize(paired: pd.DataFrame, place: list[str]) -> pd.DataFrame:
            cases = paired.groupby([*place, *MODEL, "baseline", "season"], dropna=False)
            means = cases[["error", "baseline_error"]].mean().set_axis(list(names[:2]), axis="columns")
            totals = {count: cases[count].sum(), names[2]: means[names[0]] - means[names[1]]}
            return means.assign(**totals).reset_index()

        paired = pairs(rows.assign(persistence_error=0.0), rivals, ["station", "season", count, *on])
        paired = grouped(select(paired, question=question), groups)
        stations = summarize(paired, ["group", "station"]).assign(level="station")
        return pd.concat([above_stations(paired, summarize), stations]).astype(
            dict.fromkeys(DIFFERENCE_KEYS, "str")
        )

    dated = with_whole_year(errors).rename(columns={"error_c": "error"}).assign(count=1)
    tested = select(_next_day_tests(metrics), level="station").rename(columns={"rmse_c": "error"})
    on_dates = sides(
        dated, ["date", *HYPERPARAMETERS], "count", ("mean_error_c", "baseline_error_c", "difference_c")
    )
    on_test = sides(tested, [], "days", ("test_rmse_c", "baseline_rmse_c", "test_difference_c"))
    found = on_dates.merge(on_test, how="outer")
    found["season"] = pd.Categorical(found["season"], (ALL, *SEASONS))
    found["level"] = pd.Categorical(found["level"], ("study", "group", "station"))
    return found.sort_values(list(DIFFERENCE_KEYS))


def validation(metrics: pd.DataFrame, group_table: pd.DataFrame) -> pd.DataFrame:
    scores = {"grid_rmse_c": "rmse_c", "grid_mae_c": "mae_c", "grid_r2": "r2"}
    rows = next_day(metrics, "study", "validation")[[*MODEL, "stations", "days", *scores]]
    dated = select(group_table, level="study", season=ALL)[[*MODEL, "mean_error_c"]]
    tested = next_day(metrics, "study")[[*MODEL, "rmse_c"]].rename(columns={"rmse_c": "test_rmse_c"})
    return rows.rename(columns=scores).merge(dated, how="left").merge(tested, how="left")


def _next_day_tests(metrics: pd.DataFrame) -> pd.DataFrame:
    return select(metrics, split="test", mode="past", lead=1)


def _spread(errors: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    spread = errors.groupby(by)["error_c"].agg(["size", "mean", "std", "min", "max"])
    return spread.set_axis(list(SPREAD), axis="columns").reset_index()
