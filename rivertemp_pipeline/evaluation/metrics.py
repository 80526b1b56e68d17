"""The scores of forecasts: by station, and as means over a group's or the study's stations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rivertemp_pipeline.evaluation import intervals
from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.levels import MODEL, PLACE, STATIONS, Groups, above_stations, grouped
from rivertemp_pipeline.evaluation.same_days import CONTEST
from rivertemp_pipeline.evaluation.seasons import ALL, SEASON, season_of, with_whole_year
from rivertemp_pipeline.schemas import HYPERPARAMETERS, PREDICTIONS, QUANTILES, STATION, Column, Table

UPPER_BOUND = "upper bound on skill: the observed weather stands in for a weather forecast"
UPPER_BOUNDS = {  # the note on each mode that knows the future
    "weather": UPPER_BOUND,
    "planned": "upper bound on skill: the observed weather and discharge stand in for a forecast and a plan",
}
NOTE = Column(
    "text",
    "Marks the modes weather and planned as upper bounds on skill, and days that pre-trained weights may "
    "have seen",
)

CASE = {name: PREDICTIONS.columns[name] for name in ("split", "mode", "lead")}
MEASURES = {
    "days": Column("integer", "The number of days scored, the same for every model at a station"),
    "rmse_c": Column("number", "sqrt(mean((predicted - observed)²)) of the selected fit, °C"),
    "mae_c": Column("number", "mean(|predicted - observed|), °C"),
    "r2": Column("number", "1 - sum((predicted - observed)²) / sum((observed - mean observed)²), or NSE"),
    "bias_c": Column("number", "mean(predicted - observed), °C"),
    "persistence_rmse_c": Column(
        "number", "The RMSE of persistence, which repeats the issue day's temperature, °C"
    ),
    "skill_pct": Column("number", "100 (1 - rmse_c / persistence_rmse_c), from this row's two figures"),
    "persistence_index": Column("number", "1 - SSE(model) / SSE(persistence), on the same days"),
    "variance_ratio": Column(
        "number", "sum((predicted - mean observed)²) / sum((observed - mean observed)²): the Catu paper's R²"
    ),
    "warm_days": Column(
        "integer", "The number of scored days whose observation is at or above the 90th percentile"
    ),
    "warm_rmse_c": Column("number", "The RMSE on the warmest tenth of the days, °C"),
    "warm_bias_c": Column("number", "mean(predicted - observed) on the warmest tenth of the days, °C"),
    "pinball_c": Column("number", "The mean pinball loss of the 5, 10, 50, 90 and 95 % quantiles, °C"),
    "coverage_80_pct": Column("number", "The share of observations from q10 to q90, %"),
    "coverage_90_pct": Column("number", "The share of observations from q05 to q95, %"),
    "width_80_c": Column("number", "mean(q90 - q10), °C"),
    "days_above": Column("integer", "The number of scored days that were above threshold_c"),
    "brier": Column(
        "number", "mean((chance of exceeding threshold_c - outcome)²); without quantiles the chance is 0 or 1"
    ),
    "fits": Column("integer", "The number of fits in the model's grid"),
    "grid_rmse_c": Column("number", "The mean RMSE of all the grid's fits, as in the Yangtze paper, °C"),
    "grid_mae_c": Column("number", "The mean MAE of all the grid's fits, °C"),
    "grid_r2": Column("number", "The mean r2 of all the grid's fits"),
}
COUNTS = ["days", "warm_days", "days_above"]  # these add up over stations
SELECTED = {
    name: Column(
        PREDICTIONS.columns[name].kind, f"The {name} of the station's fit that was best on validation"
    )
    for name in HYPERPARAMETERS
}
FIGURES = {**MEASURES, **SELECTED, "note": NOTE}
ORIGIN = PREDICTIONS.columns["origin"]

SCORES = Table(
    "scores",
    "One station's scores at each origin, on the days that all its models forecast.",
    {"station": STATION, "origin": ORIGIN, **MODEL, **CASE, "season": SEASON, **FIGURES},
    keys=("station", "origin", *MODEL, *CASE, "season"),
)
METRICS = Table(
    "metrics",
    "Scores of the fits made before test_start. The score of a group or of the study is the mean of its "
    "stations' scores.",
    {**PLACE, **MODEL, **CASE, "season": SEASON, "stations": STATIONS, **FIGURES},
    keys=(*PLACE, *MODEL, *CASE, "season"),
)
BACKTESTS = Table(
    "backtests",
    "Test scores of the fits made at each origin. The score of a group or of the study is the mean of its "
    "stations' scores.",
    {
        **PLACE,
        "origin": ORIGIN,
        **MODEL,
        "mode": CASE["mode"],
        "lead": CASE["lead"],
        "stations": STATIONS,
        **FIGURES,
    },
    keys=(*PLACE, "origin", *MODEL, "mode", "lead"),
)


def score(rows: pd.DataFrame, by: Sequence[str], threshold_c: float) -> pd.DataFrame:
    """The scores of each combination of `by`, which become the index.

    `rows` have `predicted_c`, `observed_c`, `persistence_c` and the quantiles, which may be empty.
    """
    grouping = rows.groupby(list(by), dropna=False)
    case = grouping.ngroup().to_numpy()
    predicted, observed = (rows[name].to_numpy(float) for name in ("predicted_c", "observed_c"))

    def mean_of(values: ArrayLike) -> NDArray[np.float64]:
        """By case, leaving out what is empty."""
        values = np.asarray(values, float)
        given = ~np.isnan(values)
        counts = np.bincount(case, given)
        return np.bincount(case, np.where(given, values, 0)) / np.where(counts, counts, np.nan)

    error, centre = predicted - observed, mean_of(observed)[case]
    warm = observed >= pd.Series(observed).groupby(case).quantile(0.9).to_numpy()[case]
    above, warm_error = observed > threshold_c, np.where(warm, error, np.nan)
    terms = {
        "squared": error**2,
        "mae_c": np.abs(error),
        "bias_c": error,
        "variance": (observed - centre) ** 2,
        "spread": (predicted - centre) ** 2,
        "change": (rows["persistence_c"] - observed) ** 2,
        "warm_squared": warm_error**2,
        "warm_bias_c": warm_error,
        "pinball_c": intervals.pinball_loss(rows),
        "coverage_80_pct": 100 * intervals.covered(rows, "q10", "q90"),
        "coverage_90_pct": 100 * intervals.covered(rows, "q05", "q95"),
        "width_80_c": rows["q90"] - rows["q10"],
        "brier": (intervals.exceedance_probability(rows, threshold_c) - above) ** 2,
    }
    counts = {"days": np.bincount(case), "warm_days": np.bincount(case, warm).astype(int)}
    counts["days_above"] = np.bincount(case, above).astype(int)
    mean = pd.DataFrame({name: mean_of(values) for name, values in terms.items()} | counts)
    scores = mean.assign(
        rmse_c=np.sqrt(mean["squared"]),
        r2=1 - ratio(mean["squared"], mean["variance"]),
        persistence_rmse_c=np.sqrt(mean["change"]),
        persistence_index=1 - ratio(mean["squared"], mean["change"]),
        variance_ratio=ratio(mean["spread"], mean["variance"]),
        warm_rmse_c=np.sqrt(mean["warm_squared"]),
    )
    return _with_skill(scores).filter(list(MEASURES)).set_axis(grouping.size().index)


def ratio(numerator: pd.Series, denominator: pd.Series) -> pd.Series:
    """Empty where the denominator is zero but for rounding, as on a river that stays frozen."""
    return numerator / denominator.where(denominator > 1e-12)


def station_scores(rows: pd.DataFrame, southern: bool, threshold_c: float) -> pd.DataFrame:
    """From one station's `same_days`: its selected fits' scores, with the grid's mean beside them."""
    by = ["origin", *MODEL, *CASE, "season"]
    cases = rows.groupby([*by[:-1], *HYPERPARAMETERS, "selected"], dropna=False)
    days = rows[["predicted_c", "observed_c", "persistence_c", *QUANTILES]]
    days = with_whole_year(days.assign(case=cases.ngroup(), season=season_of(rows["date"], southern)))
    fits = score(days, ["case", "season"], threshold_c).reset_index()
    fits = fits.join(cases.size().index.to_frame(index=False), on="case").drop(columns="case")
    grid = fits.groupby(by).agg(
        fits=("days", "size"),
        grid_rmse_c=("rmse_c", "mean"),
        grid_mae_c=("mae_c", "mean"),
        grid_r2=("r2", "mean"),
    )
    selected = fits[fits["selected"]].drop(columns="selected").sort_values(by, kind="stable")
    return labelled(selected.join(grid, on=by))


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """With the `note` that its mode calls for."""
    return table.assign(note=table["mode"].astype("str").map(UPPER_BOUNDS).astype("str"))


def metrics(scores: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """`scores` are each station's at its test_start."""
    return _at_every_level(scores.drop(columns="origin"), groups, [*CASE, "season"])


def backtests(scores: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    tested = scores[(scores["split"] == "test") & (scores["season"] == ALL)]
    case = [name for name in CONTEST if name != "split"]
    return _at_every_level(tested.drop(columns=["split", "season"]), groups, case)


def _at_every_level(scores: pd.DataFrame, groups: Groups, case: list[str]) -> pd.DataFrame:
    def mean_of_stations(rows: pd.DataFrame, place: list[str]) -> pd.DataFrame:
        cases = rows.groupby([*place, *MODEL, *case], sort=False)
        means = cases[list(MEASURES)].mean().assign(stations=cases.size(), fits=cases["fits"].max())
        means[COUNTS] = cases[COUNTS].sum()
        return _with_skill(means).reset_index()

    scores = grouped(scores, groups)
    means = above_stations(with_every_model(scores, case), mean_of_stations)
    return labelled(pd.concat([means, scores.assign(level="station", stations=1)], ignore_index=True))


def with_every_model(rows: pd.DataFrame, case: Sequence[str]) -> pd.DataFrame:
    """Leaves out a station at which one of a scheme's models has no score, so that means stay comparable."""
    here = rows.groupby(["station", "scheme", *case])["model"].transform("nunique")
    return rows[here == rows.groupby(["scheme", *case])["model"].transform("nunique")]


def _with_skill(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(skill_pct=100 * (1 - ratio(scores["rmse_c"], scores["persistence_rmse_c"])))


def select(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values: `select(metrics, level="study", lead=1)`."""
    wanted = np.ones(len(table), dtype=bool)
    for column, value in values.items():
        wanted &= (table[column] == value).to_numpy(bool, na_value=False)
    return table[wanted]


def next_day(table: pd.DataFrame, level: str, split: str = "test") -> pd.DataFrame:
    """The rows of `metrics` for the papers' task: one day ahead, knowing nothing of that day, all year."""
    return select(table, level=level, split=split, mode="past", lead=1, season=ALL)


def persistence_once(rows: pd.DataFrame) -> pd.DataFrame:
    """Persistence ignores the scheme, so its second row is left out unless it covers other stations."""
    return rows[~((rows["model"] == PERSISTENCE) & rows.drop(columns="scheme").duplicated())]


def headline(table: pd.DataFrame) -> pd.DataFrame:
    """The few figures of `metrics` that a build ends with. It is empty where no station has test days."""
    rows = persistence_once(next_day(table, "study")).sort_values(["scheme", "rmse_c"], kind="stable")
    grid = ["grid_rmse_c"] if (rows["fits"] > 1).any() else []
    return rows[[*MODEL, "stations", "days", "rmse_c", *grid, "mae_c", "r2", "skill_pct"]]
