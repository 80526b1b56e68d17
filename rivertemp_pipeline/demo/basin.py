"""A simulated subtropical basin: seeded weather drives a heat budget at each station."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rivertemp_pipeline.models.pinn.reach_settings import HEAT_CAPACITY_J_M3K

LATITUDE, LONGITUDE, TIMEZONE = -27.0, -51.0, "America/Sao_Paulo"


@dataclass(frozen=True)
class Gauge:
    station: str
    name: str
    group: str
    depth_m: float
    mean_discharge_m3s: float
    released: float = 0.0  # the share of the day's water that comes cold from a dam
    disturbance_c: float = 0.0  # the daily scatter that storm drains and outfalls add


GAUGES = (
    Gauge("headwater", "Simulated headwater", "natural", 0.8, 3),
    Gauge("meadow", "Simulated meadow reach", "natural", 1.6, 14),
    Gauge("dam", "Simulated tailwater", "regulated", 2.5, 60, released=0.3),
    Gauge("city", "Simulated city reach", "disturbed", 1.2, 75, disturbance_c=0.45),
    Gauge("new-logger", "Simulated brook with a new logger", "natural", 0.6, 2),
    Gauge("ungauged", "Simulated creek with no water record", "natural", 0.7, 2),
)


def _noise(seed: int, count: int, memory: float) -> np.ndarray:
    """Red noise of unit variance. A longer run starts with the same values, so the record grows by days."""
    white = pd.Series(np.random.default_rng(seed).normal(size=count))
    red = white.ewm(alpha=1 - memory, adjust=False).mean()
    return np.asarray(red * np.sqrt((1 + memory) / (1 - memory)))


def _summer(days: pd.DatetimeIndex, peak: int) -> np.ndarray:
    return np.asarray(np.cos(2 * np.pi * (days.day_of_year.to_numpy() - peak) / 365.25))


def weather(days: pd.DatetimeIndex) -> pd.DataFrame:
    warmth, damp, breeze = (_noise(seed, len(days), memory) for seed, memory in enumerate((0.7, 0.5, 0.4)))
    return pd.DataFrame(
        {
            "air_temp_c": 17 + 5.5 * _summer(days, 20) + 2.6 * warmth,
            "humidity_pct": np.clip(76 + 9 * damp, 30, 100),
            "wind_speed_ms": 2.2 * np.exp(0.35 * breeze),
            "precipitation_mm": 14 * np.maximum(damp - 0.5, 0),
            "shortwave_wm2": (195 + 80 * _summer(days, -10)) * np.clip(1 - 0.22 * damp, 0.25, 1.35),
        },
        index=days.rename("date"),
    )


def river(gauge: Gauge, sky: pd.DataFrame) -> pd.DataFrame:
    """The water relaxes towards the temperature at which its surface heat flux would be zero."""
    days, seed = pd.DatetimeIndex(sky.index), 10 + GAUGES.index(gauge)
    runoff = sky["precipitation_mm"].ewm(halflife=20 if gauge.released else 2, adjust=False).mean()
    flow = (0.55 + 0.16 * runoff.to_numpy()) * np.exp(0.1 * _noise(seed, len(days), 0.9))
    exchange_wm2k = 20 + 5 * sky["wind_speed_ms"]
    equilibrium = (
        sky["air_temp_c"] - (100 - sky["humidity_pct"]) / 9 + 0.55 * sky["shortwave_wm2"] / exchange_wm2k
    )
    storage = HEAT_CAPACITY_J_M3K * gauge.depth_m * flow**0.4
    rate = 1 - np.exp(-86_400 * exchange_wm2k / storage)
    release = 15 + 3 * _summer(days, 70)
    disturbance = gauge.disturbance_c * _noise(seed + 10, len(days), 0.2) * flow

    water = [float(equilibrium.iloc[0])]
    for share, target, cold, extra in zip(rate, equilibrium, release, disturbance, strict=True):
        water.append(water[-1] + share * (target - water[-1]) + extra)
        water[-1] += gauge.released * (cold - water[-1])
    measured = np.array(water[1:]) + 0.05 * _noise(seed + 20, len(days), 0)
    return sky.assign(water_temp_c=measured, discharge_m3s=gauge.mean_discharge_m3s * flow)


def through_the_day(daily: pd.Series, step: str, swing: float) -> pd.Series:
    """Readings in UTC that peak in mid-afternoon, and whose mean over each local day is the daily value."""
    clock = pd.date_range(daily.index[0], daily.index[-1] + pd.Timedelta(days=1), freq=step, inclusive="left")
    level = (
        daily.set_axis(daily.index + pd.Timedelta(hours=12))
        .reindex(clock)
        .interpolate(limit_direction="both")
    )
    level += (daily - level.resample("D").mean()).reindex(clock.normalize()).to_numpy()
    hour = clock.hour.to_numpy() + clock.minute.to_numpy() / 60
    readings = pd.Series(level + swing * np.cos(2 * np.pi * (hour - 15) / 24))
    return readings.tz_localize("Etc/GMT+3").tz_convert("UTC")


def reach(start: pd.Timestamp) -> pd.DataFrame:
    """Four days at six sensors: the closed form for a daily wave that is carried, spread and cooled."""
    velocity_ms, dispersion_m2s, loss_per_s, frequency = 0.1, 50, 2e-5, 2 * np.pi / 86_400
    times = pd.date_range(start, periods=4 * 48, freq="30min", tz=TIMEZONE).tz_convert("UTC").rename("time")
    seconds, metres = 1800 * np.arange(len(times))[:, None], np.arange(0, 6000, 1000)

    def decay(rate: complex) -> np.ndarray:
        root = np.sqrt(velocity_ms**2 + 4 * dispersion_m2s * rate + 0j)
        return np.asarray(np.exp(metres * (velocity_ms - root) / (2 * dispersion_m2s)))

    wave = 1.5 * decay(loss_per_s + 1j * frequency) * np.exp(1j * frequency * (seconds - 54_000))
    field = (19 + 3 * decay(loss_per_s) + wave).real
    return pd.DataFrame(field + np.random.default_rng(30).normal(0, 0.05, field.shape), times, metres)
