import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter


def _river(length=800, seed=0, swing=10.0, mean=12.0, weather=3.0, shared=0.0):
    """A simulated stream that relaxes toward the air. `shared` is a disturbance that the air lacks."""
    random = np.random.default_rng(seed)
    dates = pd.date_range("2021-01-01", periods=length, name="date")
    air = mean - swing * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 20) / 365.25)
    air += lfilter([0.7 * weather], [1, -0.7], random.normal(size=length))
    balance = 0.25 * mean + 0.75 * air + random.normal(0, 0.1 * weather, length) + shared
    water = np.maximum(balance[0] + lfilter([0.3], [1, -0.7], balance - balance[0]), 0)
    return pd.DataFrame({"water_temp_c": water, "air_temp_c": air}, dates)


@pytest.fixture(scope="session")
def river():
    return _river
