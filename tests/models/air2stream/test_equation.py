import numpy as np
import pytest
from scipy.integrate import solve_ivp

from rivertemp_pipeline.models.air2stream.equation import STARTS, Forcing, calibrate, integrate, simulate

PARAMETERS = np.array([0.4, 0.2, 0.22, 0.3, 0.9, 0.6, 0.03, 0.08])  # a southern river


def air(day):
    return 15 + 6 * np.cos(2 * np.pi * day / 365) + 3 * np.sin(day / 5)


def theta(day):
    return 1 + 0.6 * np.sin(day / 13)


DAYS = np.arange(730.0)
FORCING = Forcing(air(DAYS), theta(DAYS), DAYS / 365)


def test_daily_steps_follow_the_differential_equation():
    a1, a2, a3, a4, a5, a6, a7, a8 = PARAMETERS

    def slope(day, water):
        inflow = theta(day) * (a5 + a6 * np.cos(2 * np.pi * (day / 365 - a7)) - a8 * water)
        return (a1 + a2 * air(day) - a3 * water + inflow) / theta(day) ** a4

    exact = solve_ivp(slope, (0, DAYS[-1]), [18], t_eval=DAYS, rtol=1e-8).y[0]
    assert integrate(PARAMETERS, FORCING, np.array([18.0]))[0] == pytest.approx(exact, abs=0.02)


def test_water_stops_at_freezing_and_stores_no_cold():
    frost_then_thaw = Forcing(np.repeat([-30.0, 10.0], 30), np.ones(60), np.zeros(60))
    water = integrate(np.array([0, 0.2, 0.2, 0, 0, 0, 0, 0]), frost_then_thaw, np.array([5.0]))[0]
    assert (water[5:31] == 0).all()
    assert water[31] == pytest.approx(2 / 1.1)


def test_calibration_finds_the_parameters_that_made_a_record():
    observed = simulate(PARAMETERS, FORCING, np.nan)
    observed[100:160] = np.nan
    assert calibrate(np.ones(8, bool), FORCING, observed, STARTS) == pytest.approx(PARAMETERS, abs=0.002)
