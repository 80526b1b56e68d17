import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pinn import reach_readings, reach_record, reconstruction
from rivertemp_pipeline.models.pinn.reach_settings import Reach
from rivertemp_pipeline.models.pinn.reach_solver import banded_sum
from tests.reaches import START, as_rows, closed_form, described, from_level, sensors

LATER = pd.Timestamp("2030-01-01")
DISPERSIVE = {"velocity": 0.1, "dispersion": 50, "loss": 2e-5}
X_M = np.linspace(0, 5000, 6)


def solve(rows, reach, test_start=LATER):
    fit = reconstruction.fit(rows[rows["date"] < test_start], reach)
    field = reconstruction.field(fit, rows, reach, test_start)
    return fit, field.pivot(index="time", columns="position_m", values="water_temp_c")


def rmse(field, river):
    exact = closed_form(field.columns.to_numpy(), (field.index - START).total_seconds(), **river)
    return np.sqrt(np.mean((field.to_numpy() - exact) ** 2))


def coefficients(fit):
    return {row["coefficient"]: row for row in fit.notes["coefficients"] if "position_m" not in row}


@pytest.mark.parametrize(
    "river",
    [
        {"velocity": 0.3, "dispersion": 100, "loss": 2e-5, "length_m": 10_000},
        {"velocity": 0.5, "dispersion": 5, "loss": 1e-5, "length_m": 30_000},
        {"velocity": 0.15, "dispersion": 1, "loss": 1e-4, "length_m": 500},
        {"velocity": 0.05, "dispersion": 80, "loss": 2e-5, "length_m": 2000, "gradient": -0.001},
    ],
)
def test_with_no_interior_data_the_field_is_the_closed_form(river):
    fit, field = solve(as_rows(sensors([0], days=4, **river)), Reach(**described(**river)))
    # Nothing tells it the first profile, so it is scored once that has washed out.
    assert rmse(field[START + pd.Timedelta(days=1) :], river) < 0.002
    assert "learnt" not in {row["source"] for row in fit.notes["coefficients"]}


@pytest.mark.parametrize(
    ("told", "right"),
    [({}, True), ({"velocity": 0.105}, False), ({"dispersion": 60}, False), ({"loss": 2.1e-5}, False)],
)
def test_from_its_initial_condition_on_only_the_right_equation_meets_the_closed_form(told, right):
    reach = Reach(**described(**DISPERSIVE | told, length_m=10_000))
    field = solve(as_rows(sensors([0], days=2, **DISPERSIVE)), reach)[1].loc[:, :5000]
    exact = from_level(field.columns.to_numpy(), (field.index - START).total_seconds(), **DISPERSIVE)
    assert (np.sqrt(np.mean((field.to_numpy() - exact) ** 2)) <= 0.02) == right


def test_a_reach_that_takes_six_days_to_pass_is_resolved():
    river = {"velocity": 0.3, "dispersion": 30, "loss": 2e-6, "length_m": 155_000}
    _, field = solve(as_rows(sensors([0], days=10, step_s=3600, **river)), Reach(**described(**river)))
    assert rmse(field.tail(48), river) < 0.02


def test_sensors_give_the_initial_condition():
    river = {**DISPERSIVE, "length_m": 5000}
    water = sensors(np.linspace(0, 5000, 21), **river)
    water.iloc[12:, 1:] = np.nan
    _, field = solve(as_rows(water), Reach(**described(**river)))
    assert rmse(field, river) < 0.002


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("river", "last_m"), [(DISPERSIVE, 5000), ({"velocity": 0.05, "dispersion": 2, "loss": 2e-5}, 500)]
)
def test_noisy_sensors_teach_velocity_and_dispersion(river, last_m, seed):
    river = {**river, "length_m": last_m}
    water = sensors(np.linspace(0, last_m, 6), noise_c=0.05, seed=seed, **river)
    learnt = coefficients(reconstruction.fit(as_rows(water), Reach(length_m=last_m)))
    assert learnt["velocity_ms"]["value"] == pytest.approx(river["velocity"], rel=0.05)
    assert learnt["dispersion_m2s"]["value"] == pytest.approx(river["dispersion"], rel=0.2)
    assert learnt["velocity_ms"]["source"] == learnt["dispersion_m2s"]["source"] == "learnt"


@pytest.mark.parametrize("step_s", [3600, 86_400])
def test_what_the_sensors_cannot_show_is_not_called_learnt(step_s):
    # The water passes in ten minutes, between two readings.
    quick = {"velocity": 0.5, "dispersion": 1, "loss": 2e-5}
    water = sensors([0, 300], days=step_s / 1200, step_s=step_s, noise_c=0.05, **quick)
    found = coefficients(reconstruction.fit(as_rows(water), Reach()))
    assert found["velocity_ms"]["source"] == found["dispersion_m2s"]["source"] == "undetermined"


def test_sensors_with_clocks_and_gaps_of_their_own_on_an_endless_river():
    water = sensors(X_M, step_s=300, noise_c=0.02, **DISPERSIVE)
    for place in range(6):
        water.iloc[np.arange(len(water)) % 3 != place % 3, place] = np.nan
    water.iloc[200:400, 3] = np.nan
    fit, field = solve(as_rows(water.rename(columns=lambda x: x + 700)), Reach(velocity_ms=0.1))
    assert coefficients(fit)["velocity_ms"] == {"coefficient": "velocity_ms", "value": 0.1, "source": "given"}
    assert coefficients(fit)["dispersion_m2s"]["value"] == pytest.approx(50, rel=0.2)
    assert rmse(field.rename(columns=lambda x: x - 700), DISPERSIVE) < 0.03


def test_the_sensors_downstream_are_not_read_on_test_days():
    water, test_start = sensors(X_M, step_s=1800, noise_c=0.05, **DISPERSIVE), pd.Timestamp("2024-06-03")
    water = water.drop(water["2024-06-03 02:00":"2024-06-03 09:00"].index)
    changed = water.copy()
    changed.loc["2024-06-03":, 1000:] += 5
    fields = [solve(as_rows(values), Reach(velocity_ms=0.1), test_start)[1] for values in (water, changed)]
    pd.testing.assert_frame_equal(*fields, check_exact=True)
    assert fields[0]["2024-06-03 02:00":"2024-06-03 09:00"].empty


def test_a_long_record_is_solved_in_spans_without_a_seam(monkeypatch):
    monkeypatch.setattr(reach_record, "LONGEST_SPAN", 40)
    river = {**DISPERSIVE, "length_m": 5000}
    water = sensors([0], days=4, **river)
    _, field = solve(as_rows(water), Reach(**described(**river)))
    assert list(field.index) == list(water.index)
    assert rmse(field[START + pd.Timedelta(days=2) :], river) < 0.002


def test_sunshine_warms_a_parcel_by_its_dose():
    times = pd.date_range(START, periods=100, freq="10min")
    water = pd.DataFrame({0.0: 15.0}, times)
    reach = Reach(length_m=100, velocity_ms=0.2, dispersion_m2s=0, depth_m=0.5, shade=0)
    outlets = [
        solve(as_rows(water, pd.DataFrame({"air_temp_c": 15, "net_solar_wm2": sun}, times)), reach)[1].iloc[
            -1, -1
        ]
        for sun in (100, 600)
    ]
    assert outlets[1] - outlets[0] == pytest.approx(500 * (100 / 0.2) / (4.186e6 * 0.5), rel=0.01)


def forcing(name, water_times, weather, place=(None, None)):
    (span,) = reach_record.spans(pd.DataFrame({0.0: 15.0}, water_times), pd.DataFrame(weather), place)
    return pd.Series(span.forcing[name][::2, 0].numpy(), span.times)


HOURS = pd.date_range("2024-01-01", "2024-12-31", freq="h", tz="UTC")
JULY = pd.date_range("2024-07-10", "2024-07-14", freq="h", tz="UTC")
SUNLIGHT = pd.Series(np.maximum(-800 * np.cos(np.pi * HOURS.hour / 12), 0).round(6), HOURS)


def test_a_gap_in_the_weather_is_filled_from_its_own_season():
    air = pd.Series(10 - 15 * np.cos(HOURS.day_of_year / 58.1) - 4 * np.cos(np.pi * HOURS.hour / 12), HOURS)
    filled = forcing("air_c", JULY, {"air_temp_c": air.drop(JULY[30:70])})
    np.testing.assert_allclose(filled, air[JULY], atol=0.01)


def test_nights_with_no_reading_of_sunlight_are_dark():
    weather = {"air_temp_c": 0 * SUNLIGHT, "net_solar_wm2": SUNLIGHT[SUNLIGHT > 0]}
    np.testing.assert_allclose(forcing("solar_wm2", JULY, weather), SUNLIGHT[JULY])


def test_daily_water_takes_the_days_mean_of_hourly_weather():
    noons = pd.date_range("2024-07-10 12:00", periods=9, tz="UTC")
    weather = {"air_temp_c": 0 * SUNLIGHT, "net_solar_wm2": SUNLIGHT}
    np.testing.assert_allclose(forcing("solar_wm2", noons, weather), 800 / np.pi, rtol=0.01)


def test_daily_radiation_follows_the_sun_over_hourly_water():
    weather = pd.DataFrame({"air_temp_c": 20.0, "net_solar_wm2": 250.0}, HOURS[12::24])
    solar = forcing("solar_wm2", JULY, weather, (43.0, -75.0))["2024-07-11"]
    assert solar.mean() == pytest.approx(250, rel=0.01)
    assert (solar.idxmax().hour, solar.iloc[5]) == (17, 0)


@pytest.mark.parametrize(("daily_m", "kept_m"), [([900], [0, 400]), ([0, 400, 900], [0, 400, 900])])
def test_daily_means_are_not_mixed_with_readings_through_the_day(daily_m, kept_m):
    timed = as_rows(sensors([0, 400], **DISPERSIVE))
    daily = as_rows(sensors(daily_m, days=20, step_s=86_400, **DISPERSIVE))
    readings = pd.concat(
        [timed, daily.assign(time=daily["time"].where([False] * len(daily)))], ignore_index=True
    )
    rows = reach_readings.usable(readings.assign(station="s", flag=1, source="a"), ["a"], "UTC")
    assert reach_readings.positions(rows) == kept_m
    assert rows["position_m"].value_counts().nunique() == 1


def test_an_inlet_that_never_reads_with_the_others_is_refused():
    water = sensors(X_M, **DISPERSIVE)
    water.iloc[100:, 0], water.iloc[:120, 1:] = np.nan, np.nan
    with pytest.raises(RivertempError, match="inlet, the sensor at 0 m"):
        reconstruction.fit(as_rows(water), Reach())


@pytest.mark.parametrize(
    ("x_m", "reach", "message"),
    [
        ([0], Reach(length_m=10), "give velocity_ms, dispersion_m2s under `reach`"),
        ([0, 900], Reach(length_m=500), "length_m is 500, but its sensors run from 0 to 900 m"),
        ([], Reach(), "no sensor has 12 or more readings"),
    ],
)
def test_a_reach_that_cannot_be_solved_says_why(x_m, reach, message):
    rows = as_rows(sensors([0, 900], **DISPERSIVE))
    with pytest.raises(RivertempError, match=message):
        reach_readings.check(rows[rows["position_m"].isin(x_m)], reach, LATER)


@pytest.mark.parametrize(
    "given", [{"depth_m": 0}, {"velocity_ms": -1}, {"length_m": 0}, {"shade": 25}, {"dispersion_m2s": np.nan}]
)
def test_impossible_values_are_refused_by_name(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        Reach(**given)


def test_only_good_readings_of_the_first_timed_source_are_used():
    noon = START + pd.Timedelta(hours=12)
    readings = pd.DataFrame(
        [
            (noon, "water_temp_c", 10.0, 1, "a", 0.0),
            (noon, "water_temp_c", 12.0, 1, "a", 0.0),
            (noon, "water_temp_c", 40.0, 4, "a", 0.0),
            (noon, "water_temp_c", 30.0, 1, "b", 0.0),
            (noon, "water_temp_c", 30.0, 1, "a", None),
            (None, "air_temp_c", 30.0, 1, "a", None),
            (noon, "air_temp_c", 20.0, 1, "b", None),
            (None, "humidity_pct", 50.0, 1, "a", None),
        ],
        columns=["time", "variable", "value", "flag", "source", "position_m"],
    ).assign(station="s", date=pd.Timestamp("2024-06-01"))
    rows = reach_readings.usable(readings, ["a", "b"], "America/Bahia").set_index("variable")
    assert rows["value"].to_dict() == {"water_temp_c": 11, "air_temp_c": 20, "humidity_pct": 50}
    assert rows.loc["humidity_pct", "time"] == noon + pd.Timedelta(hours=3)


@given(st.integers(4, 9), st.integers(1, 4), st.integers(0, 99))
def test_the_band_holds_the_sum_of_kronecker_products(times, size, seed):
    random = np.random.default_rng(seed)
    terms = [
        (np.triu(np.tril(random.random((times, times)), 3), -3), random.random((size, size))) for _ in "ab"
    ]
    dense = sum(np.kron(*term) for term in terms)
    band = banded_sum([(sparse.csr_array(time), space) for time, space in terms])
    for below, diagonal in enumerate(band):
        np.testing.assert_allclose(diagonal[: len(dense) - below], dense.diagonal(-below))
