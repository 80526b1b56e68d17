"""Whether a difference between two models is more than chance: over stations, and over one station's days."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.evaluation.comparisons import COMPARISON, Rivals, pairs
from rivertemp_pipeline.evaluation.metrics import CASE, NOTE, labelled, select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.schemas import HYPERPARAMETERS, STATION, Column, Table

Array = NDArray[np.float64]

ALPHA = 0.05
FEWEST_DAYS = 30
BETTER, WORSE, UNCLEAR = "better", "worse", "no clear difference"
TOO_FEW_STATIONS, TOO_FEW_DAYS = "too few stations for any result to be significant", "too few days"
NO_VERDICT = "none: the pairs are not independent"

HORIZON = {"mode": CASE["mode"], "lead": CASE["lead"]}
P_HOLM = Column("number", "p_value after Holm's correction among the tests of its question, mode and lead")

WILCOXON = Table(
    "wilcoxon",
    "Two-sided Wilcoxon signed-rank tests. The verdict is based on one pair of test RMSEs per station.",
    {
        "pairing": Column(
            "text", "stations: one pair of test RMSEs each; paper: by station, date and grid point"
        ),
        **COMPARISON,
        **HORIZON,
        "pairs": Column("integer", "The number of pairs"),
        "wins": Column("integer", "The pairs in which the model's error is below the baseline's"),
        "mean_difference_c": Column("number", "mean(model's error - baseline's), °C; negative is better"),
        "median_difference_c": Column("number", "median(model's error - baseline's), °C"),
        "effect_size": Column("number", "Rank-biserial (W+ - W-) / (W+ + W-); -1 if it wins every pair"),
        "p_value": Column("number", "The two-sided Wilcoxon signed-rank p, leaving out equal pairs"),
        "p_holm": P_HOLM,
        "verdict": Column("text", "How the model compares with the baseline, at p_holm below 0.05"),
        "note": NOTE,
    },
    keys=("pairing", *COMPARISON, *HORIZON),
)

DIEBOLD_MARIANO = Table(
    "diebold_mariano",
    "Two-sided Diebold-Mariano tests of each station's squared test errors, allowing for autocorrelation.",
    {
        "station": STATION,
        **COMPARISON,
        **HORIZON,
        "days": Column("integer", "The number of test days"),
        "rmse_c": Column("number", "The RMSE of the model's selected fit, °C"),
        "baseline_rmse_c": Column("number", "The baseline's RMSE on the same days, °C"),
        "statistic": Column(
            "number", "The mean difference in squared error divided by its standard error; negative is better"
        ),
        "p_value": Column("number", "Two-sided, from Student's t, with an equal-weighted cosine variance"),
        "p_holm": P_HOLM,
        "verdict": Column("text", "How the model compares with the baseline, at p_holm below 0.05"),
        "note": NOTE,
    },
    keys=("station", *COMPARISON, *HORIZON),
)


def signed_rank(differences: Array) -> tuple[float, float]:
    """The rank-biserial correlation and the two-sided p."""
    from scipy.stats import rankdata, wilcoxon

    unequal = differences[differences != 0]
    if not len(unequal):
        return 0.0, 1.0
    ranks = rankdata(np.abs(unequal))
    return float((np.sign(unequal) * ranks).sum() / ranks.sum()), float(wilcoxon(unequal).pvalue)


def diebold_mariano(losses: Array, lead: int) -> tuple[float, float]:
    """The statistic and the two-sided p, for a series of differences in loss.

    The long-run variance is the mean square of the series' slowest cosine components (Lazarus, Lewis, Stock
    and Watson 2018). Forecasts of several days overlap, so a longer lead leaves fewer components.
    """
    from scipy.special import stdtr

    count = len(losses)
    if count < FEWEST_DAYS:
        return np.nan, np.nan
    components = max(1, int(min(0.4 * count ** (2 / 3), count / (3 * lead))))
    angles = np.pi * np.outer(np.arange(1, components + 1), np.arange(count) + 0.5) / count
    variance = 2 / count * np.mean((np.cos(angles) @ (losses - losses.mean())) ** 2)
    if variance < 1e-24:
        return np.nan, 1.0
    statistic = losses.mean() / np.sqrt(variance / count)
    return float(statistic), float(2 * stdtr(components, -abs(statistic)))


def holm(p_values: pd.Series, families: pd.Series) -> pd.Series:
    """Holm's step-down correction within each family. A test that was not made does not count."""
    rising = p_values.dropna().sort_values(kind="stable")
    left = rising.groupby(families).cumcount(ascending=False) + 1
    return (rising * left).groupby(families).cummax().clip(upper=1).reindex(p_values.index)


def wilcoxon_tests(
    metrics: pd.DataFrame, date_errors: pd.DataFrame, rivals: Sequence[Rivals]
) -> pd.DataFrame:
    stations = select(metrics, level="station", split="test", season=ALL)
    stations = stations.rename(columns={"rmse_c": "error", "persistence_rmse_c": "persistence_error"})
    dates = date_errors.rename(columns={"error_c": "error", "persistence_error_c": "persistence_error"})
    sound = pairs(stations, rivals, ["station", *HORIZON]).assign(pairing="stations")
    papers = pairs(dates, rivals, ["station", "date", *HYPERPARAMETERS])
    paired = pd.concat([sound, papers.assign(pairing="paper", mode="past", lead=1)], ignore_index=True)
    if paired.empty:
        return WILCOXON.empty()

    # Rounding keeps the last bit of a sum from telling two equal errors apart.
    paired["difference"] = (paired["error"] - paired["baseline_error"]).round(12)
    by_test = paired.groupby(list(WILCOXON.keys), sort=False)["difference"]
    rows = [(*key, *_describe(differences.to_numpy(float))) for key, differences in by_test]
    tests = pd.DataFrame(rows, columns=list(WILCOXON.columns)[: len(rows[0])])
    families = tests.groupby(["pairing", "question", *HORIZON]).ngroup()
    tests["p_holm"] = holm(tests["p_value"], families)
    least_possible = holm(2 * 0.5 ** tests["pairs"], families)
    verdicts = _verdicts(tests["p_holm"], tests["effect_size"]).mask(
        least_possible >= ALPHA, TOO_FEW_STATIONS
    )
    return labelled(tests.assign(verdict=verdicts.mask(tests["pairing"] == "paper", NO_VERDICT)))


def _describe(differences: Array) -> tuple[float, ...]:
    wins = int((differences < 0).sum())
    return len(differences), wins, differences.mean(), np.median(differences), *signed_rank(differences)


def station_tests(rows: pd.DataFrame, rivals: Sequence[Rivals]) -> pd.DataFrame:
    """Diebold-Mariano tests, from one station's `same_days` at its test_start."""
    rows = select(rows, split="test", selected=True)
    losses = rows.assign(
        error=(rows["predicted_c"] - rows["observed_c"]) ** 2,
        persistence_error=(rows["persistence_c"] - rows["observed_c"]) ** 2,
    )
    paired = pairs(losses, rivals, [*HORIZON, "date"])
    if paired.empty:
        return DIEBOLD_MARIANO.empty()
    model, baseline, dates = (paired[name].to_numpy() for name in ("error", "baseline_error", "date"))
    found = []
    for key, members in paired.groupby([*COMPARISON, *HORIZON], sort=False).indices.items():
        assert isinstance(key, tuple)
        days = np.asarray(members)[np.argsort(dates[members])]
        rmse = np.sqrt(model[days].mean()), np.sqrt(baseline[days].mean())
        found.append((*key, len(days), *rmse, *diebold_mariano(model[days] - baseline[days], key[-1])))
    tests = pd.DataFrame(found, columns=list(DIEBOLD_MARIANO.columns)[1 : 1 + len(found[0])])
    tests["p_holm"] = holm(tests["p_value"], tests.groupby(["question", *HORIZON]).ngroup())
    verdicts = _verdicts(tests["p_holm"], tests["statistic"]).mask(tests["p_value"].isna(), TOO_FEW_DAYS)
    return labelled(tests.assign(station=rows["station"].iloc[0], verdict=verdicts))


def _verdicts(p_holm: pd.Series, direction: pd.Series) -> pd.Series:
    return pd.Series(np.where(p_holm < ALPHA, np.where(direction < 0, BETTER, WORSE), UNCLEAR), p_holm.index)
