import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from rivertemp_pipeline.evaluation import significance
from rivertemp_pipeline.evaluation.comparisons import Rivals
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.representative_dates import DATE_ERRORS
from rivertemp_pipeline.evaluation.same_days import same_days
from tests.evaluation.forecasts import forecast, water

NETWORKS = [Rivals("networks", "xlstm", "lstm")]


def wilcoxon_of(rmse, persistence=1.0):
    """`rmse` holds each station's, by (model, scheme)."""
    rows = [
        {"model": model, "scheme": scheme, "station": f"s{number}", "rmse_c": value}
        for (model, scheme), values in rmse.items()
        for number, value in enumerate(values)
    ]
    metrics = pd.DataFrame(rows).assign(level="station", split="test", season="all", mode="past", lead=1)
    metrics["persistence_rmse_c"] = persistence
    return significance.wilcoxon_tests(metrics, DATE_ERRORS.empty(), NETWORKS)


def test_the_signed_rank_p_is_the_share_of_sign_patterns_as_extreme():
    differences = np.array([-0.7, -0.6, -0.5, 0.4, -0.3, -0.2, 0.1, 0])
    sums = [np.dot(signs, np.arange(1, 8)) for signs in itertools.product((-1, 1), repeat=7)]
    assert significance.signed_rank(differences) == pytest.approx((-18 / 28, np.mean(np.abs(sums) >= 18)))


def test_holm_steps_down_within_each_family():
    p_values = pd.Series([0.01, 0.04, 0.03, 0.005, np.nan, 0.6, 0.7, 0.02])
    adjusted = significance.holm(p_values, pd.Series([0, 0, 0, 0, 0, 1, 1, 2]))
    assert list(adjusted) == pytest.approx([0.03, 0.06, 0.06, 0.02, np.nan, 1, 1, 0.02], nan_ok=True)


def test_each_question_pairs_the_stations_that_have_both_sides():
    steps = np.arange(9) / 100
    tests = wilcoxon_of(
        {
            ("lstm", "no_discharge"): 0.5 + steps,
            ("xlstm", "no_discharge"): 0.6 + 2 * steps,
            ("lstm", "with_discharge"): 0.4 + 0.5 * steps[:7],
            ("persistence", "no_discharge"): np.ones(9),
        }
    )
    found = tests[["question", "model", "baseline", "pairs", "wins", "verdict"]].to_numpy().tolist()
    assert found == [
        ["persistence", "lstm", "persistence", 9, 9, "better"],
        ["persistence", "xlstm", "persistence", 9, 9, "better"],
        ["persistence", "lstm", "persistence", 7, 7, "better"],
        ["discharge", "lstm", "no_discharge", 7, 7, "better"],
        ["networks", "xlstm", "lstm", 9, 0, "worse"],
    ]
    assert list(tests["p_holm"]) == pytest.approx([3 / 256, 3 / 256, 1 / 64, 1 / 64, 1 / 256])
    assert list(tests["effect_size"]) == [-1, -1, -1, -1, 1]


@pytest.mark.parametrize(
    ("stations", "models", "too_few"),
    [(1, 1, True), (5, 1, True), (6, 1, False), (6, 2, True), (7, 2, False)],
)
def test_too_few_stations_is_said_when_no_result_could_be_significant(stations, models, too_few):
    tests = wilcoxon_of({(f"m{n}", "no_discharge"): np.linspace(0.1, 0.5, stations) for n in range(models)})
    assert set(tests["verdict"]) == {significance.TOO_FEW_STATIONS if too_few else "better"}


@pytest.mark.parametrize(
    ("lead", "memory"),
    [(1, ([1], [1])), (1, ([1], [1, -0.7])), (7, ([1] * 7, [1]))],
    ids=["none", "AR", "overlap"],
)
def test_diebold_mariano_keeps_its_level_under_autocorrelation(lead, memory):
    series = lfilter(*memory, np.random.default_rng(0).normal(size=(1000, 400)))[:, 35:]
    rejected = np.mean([significance.diebold_mariano(losses, lead)[1] < 0.05 for losses in series])
    assert 0.03 < rejected < 0.08


def test_one_station_is_judged_by_its_days():
    observed, noise = water(), np.random.default_rng(2).normal(size=(2, 365))
    forecasts = [forecast(observed, "lstm", 0.1 * noise[0]), forecast(observed, "xlstm", 3 * noise[1])]
    rows = same_days(pd.concat(forecasts, ignore_index=True), observed)
    tests = significance.station_tests(rows, NETWORKS)
    assert list(tests["verdict"]) == ["better", "worse", "worse"]
    assert select(tests, question="networks")["baseline_rmse_c"].item() == pytest.approx(0.1, abs=0.01)
    few = significance.station_tests(rows[rows["date"] < "2019-01-20"], NETWORKS)
    assert set(few["verdict"]) == {"too few days"}
