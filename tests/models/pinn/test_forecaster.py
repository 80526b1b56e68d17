import numpy as np
import pandas as pd
import pytest
import torch
from scipy.integrate import solve_ivp

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.pinn import equation, rollout, training
from rivertemp_pipeline.models.pinn.forecaster import PinnLstm
from rivertemp_pipeline.models.pinn.hybrid import DAY_S, INSTANTS
from rivertemp_pipeline.models.pinn.network import Pinn, Times, on_grid
from rivertemp_pipeline.models.pinn.reach_settings import Reach
from rivertemp_pipeline.models.protocol import StationDays
from tests.studies import river

ORIGIN = pd.Timestamp("2020-06-01")
DAYS = windows.calendar_days(river(650), "with_discharge")
ISSUED = DAYS.index[DAYS.index >= ORIGIN][:-7]
QUICK = PinnLstm(pinn_epochs=2, hybrid_epochs=1)


def fitted(model, days=DAYS, **site):
    return model.fit({}, [StationDays("s", windows.before(days, ORIGIN), site)])


def forecast(fit, days=DAYS, issued=ISSUED, outlook=None):
    outlook = windows.observed_outlook(days, issued, 7) if outlook is None else outlook
    rows = QUICK.predict(fit, StationDays("s", days), issued, outlook)
    return rows.set_index(["mode", "issued", "lead"])["predicted_c"]


@pytest.fixture(scope="module")
def fit():
    return stored.from_bytes(stored.to_bytes(fitted(PinnLstm())))


def test_it_beats_persistence_and_gains_from_knowing_the_weather(fit):
    rows, water = forecast(fit).reset_index(), DAYS["water_temp_c"]
    observed = (rows["issued"] + rows["lead"] * windows.DAY).map(water)
    errors = rows.assign(
        model=(rows["predicted_c"] - observed) ** 2, persistence=(rows["issued"].map(water) - observed) ** 2
    )
    mse = errors.groupby(["mode", "lead"])[["model", "persistence"]].mean()
    assert mse.loc[("past", 1), "model"] < 0.9 * mse.loc[("past", 1), "persistence"]
    assert (mse.loc["weather", "model"] < 0.5 * mse.loc["past", "model"]).all()


def test_fed_its_own_forecasts_it_does_not_run_away(shared):
    daily = pd.read_csv(shared / "data/rivers/us9/peachtree.csv", parse_dates=["date"])
    days, origin = windows.calendar_days(daily, "with_discharge")[:"2019-09-30"], pd.Timestamp("2018-10-01")
    fit = PinnLstm().fit({}, [StationDays("s", windows.before(days, origin))])
    water = days.loc[origin:, "water_temp_c"]
    week = forecast(fit, days, water.dropna().index)["past", :, 7]
    assert ((week - water.shift(-7)) ** 2).mean() < ((water - water.shift(-7)) ** 2).mean()


def test_the_layers_are_the_papers(fit):
    shapes = {name: values.shape for name, values in fit.arrays.items()}
    assert [shapes[f"layers.{layer}.weight_hh_l0_reverse"][1] for layer in range(3)] == [64, 64, 32]
    assert [shapes[f"dense.{layer}.weight"][0] for layer in (0, 2, 4)] == [64, 32, 1]


def test_each_loss_term_is_recorded_and_the_pinn_trains_first(fit):
    losses = pd.DataFrame(fit.notes["losses"])
    assert losses["phase"].tolist() == ["pinn"] * 100 + ["hybrid"] * 6
    assert losses["lstm"].notna().tolist() == (losses["phase"] == "hybrid").tolist()
    assert (losses[["pde", "data"]].iloc[-1] < losses[["pde", "data"]].iloc[0]).all()


def test_one_position_learns_heat_exchange_but_not_transport():
    notes = fitted(QUICK, reach=Reach(velocity_ms=0.5), depth_m=2.0).notes
    found = {row["coefficient"]: (row["source"], row["value"]) for row in notes["coefficients"]}
    assert found["velocity_ms"] == ("given", 0.5)
    assert found["depth_m"] == ("given", 2.0)
    assert found["dispersion_m2s"] == ("assumed", 10.0)
    assert found["shade"][0] == "learnt"
    assert found["shade"][1] != pytest.approx(equation.TYPICAL["shade"], abs=0.001)


def test_with_no_data_term_the_pinn_solves_the_heat_budget():
    given = {"depth_m": 2, "shade": 0.2, "bed_exchange_wm2k": 5, "wind_function_factor": 1}
    site = {"reach": Reach(inflow_per_km=0.002, inflow_temp_c=8, **given), "latitude": 45}
    model = PinnLstm(pinn_epochs=80, hybrid_epochs=1, data_weight=0, lstm_weight=1e-9, pde_weight=1)
    station = StationDays("s", DAYS, site)
    hybrid = rollout.restore(fitted(model, **site), station)
    seen = training.TrainingSet(DAYS[ORIGIN:], hybrid.climate.inputs, 45, 1).examples(hybrid).windows
    start = seen.water_c[:, -1].numpy()

    def rate(day, water_c):
        share = (day - INSTANTS[0]) / (INSTANTS[-1] - INSTANTS[0])
        forcing = {name: values[:, 0].lerp(values[:, -1], share) for name, values in seen.forcing.items()}
        return DAY_S * equation.heating(torch.tensor(water_c), forcing, hybrid.coefficients()).numpy()

    exact = solve_ivp(rate, (0, 1), start.astype(float), rtol=1e-6).y[:, -1] - start
    change = (hybrid.step_c * hybrid.estimate(hybrid.pinn.weights(seen.conditions))[:, -1]).numpy()
    assert np.sqrt(np.mean((change - exact) ** 2)) < 0.1 * exact.std()


def test_the_grids_derivatives_are_the_fields():
    pinn, weights = Pinn(300.0, 8).double(), torch.rand(6, 8, generator=torch.Generator()).double()
    x_m, steps = torch.tensor([5.0, 120.0, 280.0]).double(), torch.tensor([0.3, 1.0, 2.9]).double()

    def field(dx=0.0, seconds=0.0):
        return on_grid(weights, Times.at(steps + seconds / 60, 3, 60.0), pinn.positions(x_m + dx))

    here, h = field(), 1e-3
    torch.testing.assert_close(here.d_t, (field(0, h).temp - field(0, -h).temp) / (2 * h))
    torch.testing.assert_close(here.d_x, (field(h).temp - field(-h).temp) / (2 * h))
    torch.testing.assert_close(here.d_xx, (field(h).d_x - field(-h).d_x) / (2 * h))


def test_without_physics_it_is_the_same_network_with_no_equation():
    plain, physical = fitted(QUICK.model_copy(update={"physics": False})), fitted(QUICK)
    assert {k: v.shape for k, v in plain.arrays.items()} == {k: v.shape for k, v in physical.arrays.items()}
    assert not any("pde" in epoch for epoch in plain.notes["losses"])
    assert not forecast(plain).equals(forecast(physical))


def test_a_fit_depends_on_its_seed_and_training_days_alone():
    first = stored.to_bytes(fitted(QUICK))
    torch.manual_seed(7)
    state = torch.get_rng_state()
    changed = DAYS.copy()
    changed.loc[windows.validation_start(windows.before(DAYS, ORIGIN)) :] += 1
    assert stored.to_bytes(fitted(QUICK, changed)) == first
    assert torch.equal(torch.get_rng_state(), state)
    assert stored.to_bytes(fitted(QUICK.model_copy(update={"seed": 1}))) != first


def test_a_forecast_reads_no_later_day_and_no_later_lead(fit):
    issued = ISSUED[:1]
    outlook = windows.observed_outlook(DAYS, issued, 7)
    usual = forecast(fit, DAYS, issued, outlook)
    changed, later = DAYS.copy(), outlook.assign(discharge_m3s=1e4, water_temp_c=30.0)
    changed.loc[issued[0] + windows.DAY :] += 9
    later.iloc[3:] += 9
    moved = forecast(fit, changed, issued, later) != usual
    assert moved.tolist() == [False] * 10 + [True] * 4


def test_it_forecasts_from_the_first_day_after_a_gap_but_not_without_air(fit):
    days = DAYS.copy()
    days.loc["2020-06-01":"2020-07-31"] = np.nan
    days.loc["2020-08-01":, "discharge_m3s"] = np.nan
    days.loc["2020-09-01":, "air_temp_c"] = np.nan
    predicted = forecast(fit, days, pd.DatetimeIndex(["2020-08-01", "2020-09-20"]))
    assert predicted.index.unique("issued").tolist() == [pd.Timestamp("2020-08-01")]
    assert predicted["past"].iloc[0] == pytest.approx(DAYS.loc["2020-08-02", "water_temp_c"], abs=1.5)
    assert forecast(fit, days, ISSUED[:0]).empty


def test_a_river_is_not_forecast_to_fall_below_freezing(fit):
    assert forecast(fit, DAYS.assign(water_temp_c=0.1, air_temp_c=-30.0)).min() >= 0


@pytest.mark.parametrize(
    "days",
    [DAYS.drop(columns="air_temp_c"), DAYS.assign(water_temp_c=DAYS["water_temp_c"].iloc[::2])],
    ids=["no air", "every other day"],
)
def test_a_record_that_cannot_train_it_is_refused(days):
    with pytest.raises(RivertempError, match=r"needs 30 training days with air_temp_c.*there are 0"):
        QUICK.check(StationDays("s", days))
