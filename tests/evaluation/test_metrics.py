import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

from rivertemp_pipeline.evaluation.metrics import headline, metrics, next_day, select
from rivertemp_pipeline.evaluation.ranking import ranking, recommended
from tests.evaluation.forecasts import forecast, scored, water

NOISE = np.random.default_rng(1).normal(0.2, 0.5, 365)


def whole_year(scores, **where):
    (row,) = select(scores, season="all", **where).to_dict("records")
    return row


def test_scores_agree_with_scikit_learn_and_the_papers_formulas():
    observed = water()
    row = whole_year(scored(observed, forecast(observed, "m", NOISE), threshold_c=18))
    y, yesterday = observed.to_numpy()[1:], observed.to_numpy()[:-1]
    predicted, warm = y + NOISE, y >= np.quantile(y, 0.9)
    expected = {
        "days": 365,
        "rmse_c": sklearn.root_mean_squared_error(y, predicted),
        "mae_c": sklearn.mean_absolute_error(y, predicted),
        "r2": sklearn.r2_score(y, predicted),
        "bias_c": NOISE.mean(),
        "persistence_rmse_c": sklearn.root_mean_squared_error(y, yesterday),
        "persistence_index": 1 - (NOISE**2).sum() / ((y - yesterday) ** 2).sum(),
        "variance_ratio": ((predicted - y.mean()) ** 2).sum() / ((y - y.mean()) ** 2).sum(),
        "warm_days": 37,
        "warm_rmse_c": sklearn.root_mean_squared_error(y[warm], predicted[warm]),
        "warm_bias_c": NOISE[warm].mean(),
        "days_above": (y > 18).sum(),
        "brier": sklearn.brier_score_loss(y > 18, (predicted > 18).astype(float)),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert np.isnan(row["pinball_c"]) and np.isnan(row["coverage_90_pct"])


def test_quantiles_are_scored_by_pinball_loss_and_coverage():
    observed = water()
    rows, offsets = (
        forecast(observed, "m", NOISE),
        {"q05": -0.9, "q10": -0.6, "q50": 0, "q90": 0.6, "q95": 0.9},
    )
    rows = rows.assign(**{name: rows["predicted_c"] + offset for name, offset in offsets.items()})
    row = whole_year(scored(observed, rows))
    losses = [sklearn.mean_pinball_loss(rows["observed_c"], rows[q], alpha=int(q[1:]) / 100) for q in offsets]
    assert row["pinball_c"] == pytest.approx(np.mean(losses))
    assert row["coverage_80_pct"] == pytest.approx(100 * np.mean(abs(NOISE) <= 0.6))
    assert row["coverage_90_pct"] == pytest.approx(100 * np.mean(abs(NOISE) <= 0.9))
    assert row["width_80_c"] == pytest.approx(1.2)


@pytest.mark.parametrize("skipper", [{"model": "fussy"}, {"scheme": "with_discharge"}, {"window": 30}])
def test_rule_4_a_fit_gains_nothing_by_skipping_the_hard_days(skipper):
    observed, errors = water(), np.where(np.arange(365) < 40, 5.0, 0.5)
    steady = forecast(observed, "steady", errors)
    fussy = forecast(
        observed, **{"model": "steady", "selected": "window" not in skipper, **skipper}, error=errors
    )
    scores = select(scored(observed, steady, fussy[40:]), season="all")
    assert set(scores["days"]) == {325}
    assert list(scores[["rmse_c", "grid_rmse_c"]].stack()) == pytest.approx([0.5] * 2 * len(scores))


@pytest.mark.parametrize(
    ("stopped", "days", "expected"),
    [
        ({"model": "m", "scheme": "with_discharge"}, 150, [365]),
        ({"model": "m", "scheme": "with_discharge"}, 200, [200, 200]),
        ({"model": "n"}, 10, [365]),
        ({"model": "n"}, 150, [150, 150]),
    ],
)
def test_a_model_whose_input_stops_early_does_not_shrink_its_rivals_test(stopped, days, expected):
    observed = water()
    scores = scored(observed, forecast(observed, "m", 1.0), forecast(observed, error=2.0, **stopped)[:days])
    assert list(select(scores, season="all")["days"]) == expected


def test_rule_4_days_are_shared_within_a_lead_and_not_across_leads():
    observed = water()
    ahead = forecast(observed, "long", 1.0, lead=2)
    scores = scored(observed, forecast(observed, "short", 0.5)[100:], forecast(observed, "long", 0.5), ahead)
    assert whole_year(scores, model="long", lead=1)["days"] == 265
    assert whole_year(scores, model="long", lead=2)["days"] == 365


def test_rule_4_a_mean_leaves_out_a_station_that_one_model_lacks():
    observed = water()
    both = scored(observed, forecast(observed, "m", 1.0), forecast(observed, "n", 2.0))
    hard = scored(observed, forecast(observed, "m", 9.0), station="b")
    study = next_day(metrics(pd.concat([both, hard], ignore_index=True), {}), "study")
    assert list(study["rmse_c"]) == pytest.approx([1, 2])
    assert list(study["stations"]) == [1, 1]


def test_a_day_without_an_observation_is_not_scored():
    observed = water().mask(lambda values: values.index == "2019-05-01")
    assert whole_year(scored(observed, forecast(observed, "m", 1.0)))["days"] == 363


def test_the_selected_fit_is_the_headline_and_the_grid_mean_stands_beside_it():
    observed = water()
    grid = [forecast(observed, "lstm", error, window=error * 10, selected=error == 2) for error in (1, 2, 6)]
    row = whole_year(scored(observed, *grid))
    assert (row["rmse_c"], row["grid_rmse_c"], row["fits"], row["window"]) == pytest.approx((2, 3, 3, 20))


def test_groups_and_the_study_are_means_of_stations_whatever_their_days():
    observed = water()
    stations = {"a": (1.0, 365), "b": (2.0, 50), "c": (6.0, 100)}
    scores = [
        scored(observed, forecast(observed, "m", e)[:n], station=name) for name, (e, n) in stations.items()
    ]
    table = metrics(pd.concat(scores, ignore_index=True), {"a": "dam", "b": "dam", "c": None})
    study, group = whole_year(table, level="study"), whole_year(table, level="group")
    assert (study["rmse_c"], study["days"], study["stations"]) == pytest.approx((3, 515, 3))
    assert (group["group"], group["rmse_c"], group["days"]) == ("dam", pytest.approx(1.5), 415)
    assert study["skill_pct"] == pytest.approx(100 * (1 - 3 / study["persistence_rmse_c"]))
    seasons = select(table, level="station")
    assert seasons.loc[seasons["season"] != "all", "days"].sum() == 515


@pytest.mark.parametrize(("southern", "season"), [(False, "winter"), (True, "summer")])
def test_seasons_follow_the_hemisphere(southern, season):
    observed = water()
    errors = np.where(observed.index[1:].month.isin([12, 1, 2]), 3.0, 1.0)
    scores = scored(observed, forecast(observed, "m", errors), southern=southern).set_index("season")
    assert scores["rmse_c"][season] == pytest.approx(3)
    assert list(scores["rmse_c"].drop(["all", season])) == pytest.approx([1, 1, 1])


def test_a_frozen_river_has_an_error_but_no_ratios():
    observed = water(60) * 0 + 0.1
    row = whole_year(scored(observed, forecast(observed, "m", 0.2)))
    assert row["rmse_c"] == pytest.approx(0.2)
    assert np.isnan([row[name] for name in ("r2", "persistence_index", "skill_pct", "variance_ratio")]).all()


def test_weather_mode_is_labelled_an_upper_bound_and_stays_out_of_the_headline():
    observed = water()
    scores = scored(observed, forecast(observed, "m", 1.0), forecast(observed, "m", 0.1, mode="weather"))
    table = metrics(scores, {})
    assert list(table["note"].fillna("").str.contains("upper bound")) == list(table["mode"] == "weather")
    assert list(headline(table)["rmse_c"]) == pytest.approx([1])


def test_the_best_model_is_chosen_without_the_test_days():
    observed = water()
    errors = {("m", "validation"): 1, ("m", "test"): 9, ("n", "validation"): 2, ("n", "test"): 0.1}
    forecasts = [forecast(observed, model, error, split=split) for (model, split), error in errors.items()]
    assert recommended(metrics(scored(observed, *forecasts), {}))["model"] == "m"


@pytest.mark.parametrize(
    ("stations", "rmse_c", "first"),
    [
        (1, {"persistence": 1, "ridge": 1.9}, "ridge"),
        (1, {"persistence": 1, "ridge": 2.1}, "persistence"),
        (100, {"persistence": 1, "ridge": 1.2}, "persistence"),
        (1, {"persistence": 0, "ensemble": 0.2}, "ensemble"),  # under ice
        (1, {"ridge": 1, "ensemble": 1.2}, "ensemble"),
        (1, {"ridge": 1, "ensemble": 1.3}, "ridge"),
        (1, {"ridge": 1, "air2stream": 1.01}, "ridge"),
    ],
)
def test_a_baseline_is_chosen_only_if_it_wins_clearly(stations, rmse_c, first):
    case = {"level": "study", "split": "validation", "mode": "past", "season": "all", "lead": 7}
    rows = pd.DataFrame(rmse_c.items(), columns=["model", "rmse_c"])
    assert ranking(rows.assign(scheme="no_discharge", stations=stations, **case))[0][0] == first
