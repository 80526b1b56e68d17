"""The networks as a study uses them, on a simulated river and a real one."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.models.recurrent.forecaster import Grid, Lstm, Xlstm
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

POINT = {"window": 5, "learning_rate": 0.001, "batch_size": 16}
both_networks = pytest.mark.parametrize("network", [Lstm, Xlstm])


def river(length=200):
    """The water moves halfway to the day before's air temperature."""
    random = np.random.default_rng(0)
    air = pd.Series(15 + 4 * random.standard_normal(length), pd.date_range("2020-01-01", periods=length))
    water = air.shift(fill_value=15).ewm(alpha=0.5, adjust=False).mean()
    return pd.DataFrame({WATER: water, AIR: air, DISCHARGE: random.gamma(4, 10, length)})


def fitted(model, days, point=POINT):
    return model.fit(point, [StationDays("mill-creek", days)])


def forecasts(model, fit, days, issued=None):
    issued = days.index[days[WATER].notna()] if issued is None else issued
    return model.predict(fit, StationDays("mill-creek", days), issued).set_index("issued")


def test_the_default_grid_is_the_papers_27_points_longest_first():
    tasks = Lstm().tasks()
    assert len(tasks) == 27
    assert {tuple(task.values()) for task in tasks} == {
        (window, rate, batch)
        for window in (10, 20, 30)
        for rate in (1e-4, 5e-4, 1e-3)
        for batch in (16, 32, 64)
    }
    assert [task["window"] for task in tasks] == [30] * 9 + [20] * 9 + [10] * 9


def test_a_grid_takes_scalars_repeats_and_yamls_exponents():
    typed = Grid(window=20, learning_rate=["5e-4", 0.0005, "1e-4"], batch_size=[32, 16, 32])
    assert typed == Grid(window=[20], learning_rate=[0.0001, 0.0005], batch_size=[16, 32])


@pytest.mark.parametrize("key", ["window", "learning_rate", "batch_size"])
@pytest.mark.parametrize("value", [0, [-1], [], None, True, "many", float("nan"), 10**9, [1] * 21])
def test_a_grid_refuses_what_cannot_be_trained(key, value):
    with pytest.raises(ValidationError, match=key):
        Grid(**{key: value})


def test_loading_the_settings_imports_no_numba_and_training_no_torch():
    script = (
        "import sys, rivertemp_pipeline.models.recurrent.forecaster as f; f.Xlstm().tasks();"
        "assert 'numba' not in sys.modules;"
        "import rivertemp_pipeline.models.recurrent.training; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@both_networks
def test_a_network_learns_tomorrow_from_today(network):
    days, model = river(400), network(epochs=15)
    table = forecasts(model, fitted(model, days[:300]), days, days.index[300:])
    truth = (days[WATER] + days[AIR])[300:] / 2
    assert (table["predicted_c"] - truth).std() < 0.15 * truth.std()
    assert abs((table["predicted_c"] - truth).mean()) < 0.2
    assert table.drop(columns="predicted_c").drop_duplicates().to_dict("records") == [
        {"mode": "past", "lead": 1, **POINT}
    ]


@both_networks
def test_a_fit_depends_on_its_seed_and_not_on_the_rest_of_the_grid(network):
    days = river()
    alone = fitted(network(grid=POINT, epochs=2), days)
    model = network(epochs=2)
    fitted(model, days, {**POINT, "batch_size": 32})
    among = fitted(model, days)
    np.testing.assert_equal(among.arrays, alone.arrays)
    assert among.notes == alone.notes != fitted(network(epochs=2, seed=1), days).notes


def test_the_stored_fit_reproduces_its_best_validation_loss():
    days, model = river(), Xlstm(epochs=4)
    fit = fitted(model, days)
    notes = json.loads(json.dumps(fit.notes, sort_keys=True))
    table = forecasts(model, Fit(fit.arrays, notes), days, days.index[179:199])

    errors = (table["predicted_c"].to_numpy() - days[WATER][180:]) / days[WATER][:180].std(ddof=0)
    curve = notes["loss_curve"]["validation"]
    assert len(curve) == 4
    assert notes["validation_loss"] == curve[notes["best_epoch"] - 1] == min(curve)
    assert notes["validation_loss"] == pytest.approx((errors**2).mean(), rel=1e-4)


def test_validation_days_reach_neither_the_scaler_nor_the_weights():
    days, changed = river(), river()
    changed[180:] += 3
    one, other = (fitted(Lstm(epochs=1), history) for history in (days, changed))
    np.testing.assert_equal(one.arrays, other.arrays)
    assert one.notes["scaler"] == other.notes["scaler"]
    assert one.notes["validation_loss"] != other.notes["validation_loss"]


@pytest.mark.parametrize(("gap", "lost"), [(3, 3), (7, 7), (8, 8 + 5)])
def test_a_filled_day_is_an_input_but_no_target_and_a_long_gap_breaks_the_windows(gap, lost):
    days = river()
    days.iloc[50 : 50 + gap, 0] = np.nan
    notes = fitted(Lstm(epochs=1), days).notes
    assert notes["training_windows"] + notes["validation_windows"] == 200 - 5 - lost


@both_networks
@pytest.mark.parametrize("later", [np.nan, 1e30, -50.0])
def test_a_forecast_ignores_later_days_and_the_other_days_forecast(network, later):
    days, model = river(), network(epochs=1)
    fit, day = fitted(model, days[:120]), days.index[150]
    days.loc[day, AIR] = np.nan  # a gap at the window's end must not be filled from the next day
    changed = days.copy()
    changed[151:] = later
    expected = forecasts(model, fit, days).loc[day, "predicted_c"]
    assert forecasts(model, fit, changed).loc[day, "predicted_c"] == expected
    assert list(forecasts(model, fit, days[:151], days.index[150:151])["predicted_c"]) == [expected]


def test_days_without_a_whole_window_get_no_forecast():
    days, model = river(), Lstm(epochs=1)
    fit = fitted(model, days)
    assert forecasts(model, fit, days).index[0] == days.index[4]
    assert forecasts(model, fit, days[:3]).empty
    assert forecasts(model, fit, days.drop(columns=DISCHARGE)).empty


def test_a_constant_input_is_harmless():
    assert fitted(Xlstm(epochs=2), river().assign(**{DISCHARGE: 12.0})).notes["validation_loss"] < 0.5


@pytest.mark.parametrize(
    ("days", "message"),
    [
        (river(60), "window of 30 days leaves 24 training windows"),
        (river().assign(**{AIR: river()[AIR][:170]}), "leaves 0 validation windows.*air_temp_c on 0"),
        (river().assign(**{DISCHARGE: river()[DISCHARGE][185:]}), "0 training windows.*discharge_m3s on 0"),
        (river()[:0], "no water_temp_c"),
    ],
)
def test_too_few_windows_are_refused_before_training_with_the_cause(days, message):
    with pytest.raises(RivertempError, match=f"mill-creek: .*{message}"):
        Lstm().check(StationDays("mill-creek", days))


@both_networks
def test_a_fit_that_blows_up_is_refused(network):
    with pytest.raises(RivertempError, match=r"mill-creek: .*diverged.*learning_rate 1 "):
        fitted(network(epochs=2), river(), {**POINT, "learning_rate": 1.0})


def test_a_loss_that_is_not_finite_is_refused():
    days = river()
    days.iloc[190, 0] = 1e30
    with pytest.raises(RivertempError, match=r"diverged.*outliers"):
        fitted(Lstm(epochs=2), days)


def test_the_lstm_beats_persistence_on_a_real_rivers_test_year(shared):
    daily = pd.read_csv(shared / "data/rivers/us9/red-river.csv", parse_dates=["date"])
    days, origin = windows.calendar_days(daily, "with_discharge"), pd.Timestamp("2019-10-01")
    model, tomorrow = Lstm(epochs=30), days[WATER].shift(-1)
    fit = fitted(model, windows.before(days, origin), {**POINT, "window": 10})
    predicted = forecasts(model, fit, days)["predicted_c"][origin:]
    errors = pd.DataFrame({"network": predicted - tomorrow, "persistence": days[WATER] - tomorrow}).dropna()
    assert len(errors) > 300
    assert (errors["network"] ** 2).mean() < (errors["persistence"] ** 2).mean()
