import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.signal import lfilter

from rivertemp_pipeline import windows
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.schemas import AIR, WATER
from tests.hindcasts import days_of, fitted

CLOUD = "cloud_cover_pct"


def cloudy_river():
    """A simulated river that each cloudy day cools."""
    days = days_of(days=600, seed=1)
    cloud = np.random.default_rng(0).uniform(0, 100, len(days))
    return days.assign(**{CLOUD: cloud, WATER: days[WATER] + 3 - lfilter([0.02], [1, -0.6], cloud - 50)})


DAYS = cloudy_river()
ISSUED = DAYS[450:-7].dropna(subset=WATER).index


def predicted(model, fit, outlook):
    rows = model.predict(fit, StationDays("a", DAYS), ISSUED, outlook)
    return rows.set_index(["mode", "lead", "issued"])["predicted_c"].sort_index()


@pytest.mark.parametrize("kind", [Ridge, Ensemble])
def test_a_named_variable_helps_up_to_its_own_day_and_may_be_missing(kind):
    outlook = windows.observed_outlook(DAYS, ISSUED, 7)
    plain, cloudy = kind(inputs=[]), kind(inputs=CLOUD)
    plain_fit, fit = (fitted(model, DAYS.index[450], a=DAYS) for model in (plain, cloudy))
    whole = predicted(cloudy, fit, outlook)

    def error(forecasts):
        return np.sqrt(((forecasts["weather", 3] - DAYS[WATER].shift(-3)) ** 2).mean())

    without = error(predicted(plain, plain_fit, outlook))
    assert error(whole) < 0.7 * without
    assert error(predicted(cloudy, fit, outlook[[AIR]])) < 1.05 * without
    late = outlook.index.get_level_values("lead") > 3
    overcast = predicted(cloudy, fit, outlook.assign(**{CLOUD: outlook[CLOUD].mask(late, 100)}))
    pd.testing.assert_series_equal(overcast[: ("weather", 3)], whole[: ("weather", 3)])
    assert (overcast["weather", 5] - whole["weather", 5]).mean() < -0.5


def test_only_weather_may_be_named():
    assert Ridge(inputs=[CLOUD, AIR]).weather_inputs == (AIR, CLOUD)
    with pytest.raises(ValidationError, match="did you mean 'cloud_cover_pct'"):
        Ridge(inputs=["cloud_cover"])
