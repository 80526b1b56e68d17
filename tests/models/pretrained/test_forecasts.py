import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rivertemp_pipeline import forecast, windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pretrained import weights
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.schemas import AIR, DISCHARGE, QUANTILES, WATER

SUMMER = 560


def predict(days, issued, outlook=True, **site):
    model, station = Pretrained(), StationDays("upper", days, site)
    ahead = windows.observed_outlook(days, issued, 7) if outlook else None
    return model.predict(model.fit({}, [station]), station, issued, ahead)


def error_over_persistence(days, mode, **site):
    rows = predict(days, days.index[400:-7:3], **site).query("mode == @mode")
    observed = days[WATER][rows["issued"] + pd.to_timedelta(rows["lead"], unit="D")].to_numpy()
    own, persistence = rows["predicted_c"] - observed, days[WATER][rows["issued"]].to_numpy() - observed
    return np.linalg.norm(own) / np.linalg.norm(persistence)


def width(week):
    return (week["q95"] - week["q05"]).to_numpy()


@pytest.mark.parametrize(
    ("climate", "latitude"),
    [({}, 44), ({}, None), ({"swing": -6, "mean": 17}, -32), ({"swing": -1, "mean": 26, "weather": 1}, -12)],
)
def test_it_beats_persistence_in_the_north_the_south_and_the_tropics(river, climate, latitude):
    days = river(**climate)
    assert error_over_persistence(days, "past", latitude=latitude) < 0.97
    assert error_over_persistence(days, "weather", latitude=latitude) < 0.45


def test_the_interval_narrows_with_a_record_and_with_each_day_of_outlook(river):
    days = river()
    past, week = days[:SUMMER], days[SUMMER : SUMMER + 7][[AIR]]
    whole, half, none = (width(forecast(past, ahead, error_c=0)) for ahead in (week, week[:3], None))
    assert (whole < none).all() and (none < width(forecast(past[[AIR]]))).all()
    assert half[:3] == pytest.approx(whole[:3])
    assert (half[3:] > whole[3:]).all() and (half[3:] <= none[3:]).all()


def test_warmer_air_warms_the_water(river):
    days = river()
    past, week = days[:SUMMER], days[SUMMER : SUMMER + 7][[AIR]]
    assert (forecast(past, week + 4)["predicted_c"] > forecast(past, week)["predicted_c"] + 0.4).all()


@pytest.mark.filterwarnings("ignore:the plan's")
def test_a_planned_release_acts_as_the_sites_own_releases_have(river):
    flow = np.random.default_rng(3).normal(0, 0.15, 800).cumsum()
    days = river(mean=16).assign(**{DISCHARGE: 5 * np.exp(flow)})
    week = days[SUMMER : SUMMER + 7][[AIR]]
    release = week.assign(**{DISCHARGE: 3 * days[DISCHARGE].iloc[SUMMER - 1]})
    effects = []
    for sign in (-1, 1):
        past = days.assign(**{WATER: days[WATER] + sign * (flow - flow[SUMMER])})[:SUMMER]
        effects.append((forecast(past, release) - forecast(past, week))["predicted_c"].mean())
    assert effects[0] < 0 < effects[1]


def test_last_summers_record_tells_a_cold_stream_from_a_warm_one(river):
    days = river()[:SUMMER]
    last_summer = days[WATER].where(days.index.to_series().between("2021-05-15", "2021-09-30"))
    cold, warm = (forecast(days.assign(**{WATER: last_summer + by})) for by in (-5, 3))
    assert (warm["predicted_c"] - cold["predicted_c"]).min() > 4


@pytest.mark.parametrize("target", [WATER, "water_temp_max_c"])
@pytest.mark.parametrize("days_out", [20, 100, 330])
def test_a_spring_stays_cold_while_its_logger_is_out(river, days_out, target):
    days = river(930, mean=14)[[AIR]]
    week = forecast(days.assign(**{target: pd.Series(9.0, days.index[:-days_out])}), target=target)
    assert (week["q05"] < 9).all() and week["predicted_c"].between(7, 12).all()


def test_a_warm_summer_record_does_not_rule_out_ice_in_winter(river):
    days = river(760, mean=-2, swing=16)
    summers = days.assign(**{WATER: (days[WATER] + 3).where(days.index.month.isin([6, 7, 8]))})
    assert (forecast(summers, latitude=64)["q05"] == 0).all()


def test_a_record_that_resumes_later_changes_no_forecast_from_inside_its_gap(river):
    days = river(600)
    days.loc[days.index[[*range(200, 300), *range(400, 560)]], WATER] = np.nan
    issued = days.index[[100, 250, 500]]
    for day, rows in predict(days, issued, latitude=44.0).query("mode == 'weather'").groupby("issued"):
        week = forecast(days[:day], days[day:][1:8], latitude=44.0, error_c=0)
        assert rows[list(week)].to_numpy() == pytest.approx(week.to_numpy(), abs=1e-4)


def test_an_outlook_may_give_the_lowest_and_highest_air_for_the_mean(river):
    days = river()
    past, air = days[:SUMMER], days[AIR][SUMMER : SUMMER + 7]
    extremes = pd.DataFrame({"air_temp_min_c": air - 4, "air_temp_max_c": air + 4})
    pd.testing.assert_frame_equal(forecast(past, extremes), forecast(past, air))


def test_a_plan_with_no_recent_discharge_to_start_from_is_said_to_be_unused(river):
    days = river()
    past = days[:SUMMER].assign(**{DISCHARGE: pd.Series(3.0, days.index[: SUMMER - 8])})
    with pytest.warns(UserWarning, match="planned discharge_m3s is not used"):
        week = forecast(past, pd.DataFrame({DISCHARGE: 30.0}, days.index[SUMMER : SUMMER + 7]))
    pd.testing.assert_frame_equal(week, forecast(past))


@pytest.mark.parametrize("columns", [[AIR], [AIR, WATER]])
def test_the_maximum_lies_above_the_mean_even_with_no_record_of_it(river, columns):
    days = river()[:SUMMER][columns]
    above = forecast(days, target="water_temp_max_c")["predicted_c"] - forecast(days)["predicted_c"]
    assert above.between(0.2, 3.5).all()


@given(length=st.integers(1, 500), lost=st.floats(0, 1), mean=st.floats(-15, 30), seed=st.integers(0, 99))
def test_any_record_gives_a_week_of_ordered_quantiles_above_freezing(river, length, lost, mean, seed):
    days = river(length, seed, mean=mean).assign(**{DISCHARGE: seed % 3 - 1.0, "precipitation_mm": 0.0})
    gappy = days.mask(np.random.default_rng(seed).random(days.shape) < lost)
    gappy.loc[days.index[-1], AIR] = days[AIR].iloc[-1]
    week = forecast(gappy, latitude=1.8 * seed - 90)
    assert list(week.index) == list(pd.date_range(days.index[-1], periods=8)[1:])
    assert list(week) == ["lead", "predicted_c", *QUANTILES]
    assert (week[list(QUANTILES)].diff(axis="columns").iloc[:, 1:] >= 0).all(axis=None)
    assert week["q05"].min() >= 0 and week["predicted_c"].max() < 45


@settings(max_examples=10)
@given(day=st.integers(0, 450), lead=st.integers(1, 7), seed=st.integers(0, 99))
def test_a_forecast_reads_no_later_day_than_its_mode_allows(river, day, lead, seed):
    days = river(460).assign(**{DISCHARGE: 3.0, "wind_speed_ms": 2.0})
    spoilt, noise = days.copy(), np.random.default_rng(seed).uniform(1, 30, days.shape)
    spoilt.iloc[day + 1 + lead :] = noise[day + 1 + lead :]
    spoilt.loc[days.index[day + 1] :, [WATER, DISCHARGE]] = noise[day + 1 :, :2]
    allowed = f"issued == '{days.index[day]}' and (mode == 'past' or lead <= {lead})"
    honest, other = (predict(frame, days.index[day::5]).query(allowed) for frame in (days, spoilt))
    pd.testing.assert_frame_equal(honest, other, atol=1e-5, rtol=0)


@pytest.mark.parametrize("observed_days", [0, 20, 2200])
def test_the_forecaster_agrees_with_the_function(river, observed_days):
    days = river(2207)
    days.loc[days.index[: 2200 - observed_days], WATER] = np.nan
    rows = predict(days, days.index[[5, 2199]], latitude=44.0, below_dam=True)
    for mode, outlook in (("past", None), ("weather", days[2200:])):
        week = forecast(days[:2200], outlook, latitude=44.0, below_dam=True, error_c=0)
        assert rows[rows["mode"] == mode][list(week)][7:].to_numpy() == pytest.approx(
            week.to_numpy(), abs=1e-4
        )


def test_order_missing_rows_time_zone_and_nullable_columns_change_nothing(river):
    days = river(200)
    days.iloc[190:193] = np.nan
    untidy = days.dropna().convert_dtypes()[::-1].tz_localize("Asia/Tokyo")
    pd.testing.assert_frame_equal(forecast(untidy, latitude=np.nan).tz_localize(None), forecast(days))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda days: forecast(days[[WATER]]), "no air_temp_c"),
        (lambda days: forecast(days, days), "outlook has no value from 2021-01-31"),
        (lambda days: forecast(days, latitude=144), "latitude is 144"),
        (lambda days: forecast(days, target="water_temp_min_c"), "not water_temp_min_c"),
    ],
)
def test_bad_input_is_named(river, call, message):
    with pytest.raises(RivertempError, match=message):
        call(river(30))


def test_a_forecast_loads_no_heavy_library():
    program = """
import sys, pandas as pd
from rivertemp_pipeline import forecast
forecast(pd.DataFrame({"air_temp_c": [9.0]}, pd.to_datetime(["2024-05-01"])))
assert not {"torch", "scipy", "sklearn", "numba", "dagster"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_only_training_days_near_a_training_station_may_have_been_seen():
    dates = pd.to_datetime(["2010-06-01", "2018-06-01", "2019-10-01"])
    assert list(weights.may_have_seen(dates, 42.4, -71.2)) == [False, True, False]  # beside usgs-01104475
    assert list(weights.may_have_seen(dates, -12.5, -39.0)) == [False, False, False]
    assert list(weights.may_have_seen(dates)) == [True, True, False]
