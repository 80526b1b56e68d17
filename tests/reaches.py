"""Simulated reaches whose temperature is known in closed form."""

import numpy as np
import pandas as pd
from scipy.special import erfc

START = pd.Timestamp("2024-06-01", tz="UTC")
EQUILIBRIUM_C = 12.0


def closed_form(x_m, seconds, velocity, dispersion, loss, length_m=None, gradient=0.0):
    """dT/dt = -U dT/dx + D d²T/dx² - k (T - 12), with T = 18 + 3 cos(2 pi t / day) at the inlet.

    With a length, dT/dx is `gradient` there; without, the river is endless.
    """

    def mode(rate, inlet, slope):
        root = np.sqrt(velocity**2 + 4 * dispersion * rate + 0j)
        down, up = (velocity - root) / (2 * dispersion), (velocity + root) / (2 * dispersion)
        if length_m is None:
            return inlet * np.exp(down * x_m)
        ends = [[1, np.exp(-up * length_m)], [down * np.exp(down * length_m), up]]
        a, b = np.linalg.solve(ends, [inlet, slope])
        return a * np.exp(down * x_m) + b * np.exp(up * (x_m - length_m))

    turn = 2j * np.pi / 86_400
    daily = mode(loss + turn, 3, 0) * np.exp(turn * np.asarray(seconds)[:, None])
    return EQUILIBRIUM_C + (mode(loss, 6, gradient) + daily).real


def from_level(x_m, seconds, velocity, dispersion, loss):
    """The endless river of `closed_form`, but at the inlet's 21 °C all along when t = 0.

    It is Ogata and Banks's solution with a loss, for an inlet that goes as exp(rate t).
    """
    t = np.maximum(np.asarray(seconds, float), 1e-6)[:, None]

    def response(rate):
        speed = np.sqrt(velocity**2 + 4 * dispersion * (loss + rate) + 0j)
        fronts = (
            np.exp((velocity + w) * x_m / (2 * dispersion))
            * erfc((x_m + w * t) / np.sqrt(4 * dispersion * t))
            for w in (-speed, speed)
        )
        return np.exp(rate * t) * sum(fronts) / 2

    first = 9 * (np.exp(-loss * t) - response(-loss))
    return EQUILIBRIUM_C + (first + 6 * response(0) + 3 * response(2j * np.pi / 86_400)).real


def sensors(x_m, days=3, step_s=900, noise_c=0.0, seed=0, **river):
    """A column for each position, by UTC time."""
    seconds, x_m = np.arange(0, days * 86_400, step_s), np.asarray(x_m, float)
    noise = np.random.default_rng(seed).normal(0, noise_c, (len(seconds), len(x_m)))
    times = pd.Index(START + pd.to_timedelta(seconds, unit="s"), name="time")
    return pd.DataFrame(closed_form(x_m, seconds, **river) + noise, times, x_m)


def as_rows(water, weather=None):
    """In the form of `reach_readings.usable`."""
    parts = [water.melt(var_name="position_m", ignore_index=False).assign(variable="water_temp_c")]
    parts += [] if weather is None else [weather.melt(ignore_index=False)]
    rows = pd.concat(parts).dropna(subset="value").rename_axis("time").reset_index()
    return rows.assign(date=rows["time"].dt.tz_localize(None).dt.normalize()).astype({"position_m": float})


def described(velocity, dispersion, loss, length_m, gradient=0.0):
    """The keys of `reach` for `closed_form`. Inflow at the equilibrium temperature is its linear loss."""
    return {
        "length_m": length_m,
        "velocity_ms": velocity,
        "dispersion_m2s": dispersion,
        "inflow_per_km": 1000 * loss / velocity,
        "inflow_temp_c": EQUILIBRIUM_C,
        "outlet_gradient_c_per_km": 1000 * gradient,
    }
