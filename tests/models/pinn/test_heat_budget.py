import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.models.pinn.equation import Coefficients, heating
from rivertemp_pipeline.models.pinn.heat_budget import saturation_hpa, surface_fluxes, surface_forcing
from rivertemp_pipeline.models.pinn.reach_settings import LIMITS, Reach
from rivertemp_pipeline.models.pinn.sun import sunlight

SUMMER = {
    "air_temp_c": 25,
    "humidity_pct": 50,
    "wind_speed_ms": 3,
    "shortwave_wm2": 300,
    "cloud_cover_pct": 0,
}


def number(value):
    return torch.tensor(float(value), dtype=torch.float64)


def forcing(**weather):
    weather = {"top_of_atmosphere_wm2": 400, "daylight_h": 12, **weather}
    return surface_forcing({name: number(value) for name, value in weather.items()})


def fluxes(water_c, shade=0.0, **weather):
    return {k: v.item() for k, v in surface_fluxes(number(water_c), forcing(**weather), shade).items()}


@pytest.mark.parametrize(("temp_c", "tabled_hpa"), [(0, 6.11), (10, 12.28), (20, 23.39), (30, 42.46)])
def test_vapour_pressure_agrees_with_the_steam_tables(temp_c, tabled_hpa):
    assert saturation_hpa(number(temp_c)).item() == pytest.approx(tabled_hpa, rel=0.002)


def test_each_flux_has_its_worked_value():
    # Vapour: 15.84 hPa in the air, 23.38 at the water. Wind function: 13.34 per mmHg, or 10.006 per hPa.
    # Sky: emissivity 1.24 (15.84 / 298.15)^(1/7) = 0.8153 of 448.08 W/m². Water: 418.77 W/m².
    worked = {"shortwave": 282.0, "longwave": -51.8, "latent": -75.5, "sensible": 30.5}
    assert fluxes(20, **SUMMER) == pytest.approx(worked, abs=0.1)


def test_full_shade_hides_the_sun_and_radiates_like_foliage():
    shaded = fluxes(20, shade=1.0, **SUMMER)
    assert shaded["shortwave"] == 0
    assert shaded["longwave"] == pytest.approx(0.97 * (0.97 * 448.08 - 418.77), abs=0.1)


def test_missing_weather_takes_the_documented_values():
    assumed = {"humidity_pct": 70, "wind_speed_ms": 2, "cloud_cover_pct": 50, "pressure_hpa": 1013.25}
    assert fluxes(20, air_temp_c=25) == pytest.approx(fluxes(20, air_temp_c=25, shortwave_wm2=200, **assumed))


def test_measurements_replace_estimates():
    assert fluxes(20, air_temp_c=25, net_solar_wm2=123, shortwave_wm2=500)["shortwave"] == 123
    assert fluxes(20, air_temp_c=25, sunshine_h=12)["shortwave"] == pytest.approx(0.94 * 0.75 * 400)
    assert fluxes(20, air_temp_c=25, dew_point_c=20, humidity_pct=10, evaporation_mm=5)["latent"] == 0
    assert fluxes(20, air_temp_c=25, evaporation_mm=1)["latent"] == pytest.approx(-28.36, abs=0.01)


@given(st.floats(0, 40), st.floats(-50, 50), st.floats(0, 105), st.floats(0, 30))
def test_warmer_water_always_gains_less(water_c, air_c, humidity, wind):
    weather = {"air_temp_c": air_c, "humidity_pct": humidity, "wind_speed_ms": wind}
    assert sum(fluxes(water_c + 0.5, **weather).values()) < sum(fluxes(water_c, **weather).values())


def test_heating_is_the_flux_over_the_heat_capacity_plus_the_inflow():
    reach = Reach(
        depth_m=0.5, shade=0, bed_exchange_wm2k=10, velocity_ms=0.2, inflow_per_km=0.1, inflow_temp_c=10
    )
    rate = heating(number(20), forcing(**SUMMER) | {"bed_c": number(18)}, Coefficients(reach, {})())
    assert rate.item() == pytest.approx((185.2 - 20) / (4.186e6 * 0.5) + 2e-5 * -10, abs=1e-7)


def test_water_at_freezing_is_not_cooled_further():
    values = Coefficients(Reach(inflow_per_km=0), {})()
    winter = forcing(air_temp_c=-20, shortwave_wm2=0) | {"bed_c": number(0)}
    assert heating(number(0), winter, values) == 0
    assert heating(number(2), winter, values) < 0


@given(st.floats(-100, 100))
def test_a_learnt_coefficient_stays_possible_and_a_given_one_stays_put(move):
    coefficients = Coefficients(Reach(depth_m=0.4), {})
    coefficients.moved.data += move
    values = coefficients()
    assert values["depth_m"] == 0.4
    assert all(low <= values[name] <= high for name, (low, high) in LIMITS.items())


def test_sunlight_matches_the_worked_examples_of_fao_56():
    # 20 °S on 3 September: 32.2 MJ/m² and 11.7 hours.
    sun = sunlight(pd.DatetimeIndex(["2023-09-03"]), -20)
    assert sun["top_of_atmosphere_wm2"][0] * 0.0864 == pytest.approx(32.2, abs=0.05)
    assert sun["daylight_h"][0] == pytest.approx(11.7, abs=0.05)


@pytest.mark.parametrize("latitude", [-90, -20, 0, 61, 90])
def test_sunlight_through_the_day_averages_to_the_daily_mean(latitude):
    minutes = pd.date_range("2023-06-03", periods=1440, freq="min", tz="UTC")
    through, daily = (sunlight(minutes, latitude, east)["top_of_atmosphere_wm2"] for east in (-45, None))
    assert through.mean() == pytest.approx(daily[0], abs=0.01)
    assert abs(latitude) == 90 or np.argmax(through) == 15 * 60
