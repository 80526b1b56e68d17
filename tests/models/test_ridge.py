import runpy

import numpy as np
import pytest

from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.schemas import AIR, WATER
from tests.hindcasts import days_of, forecasts, rmse


def test_a_linear_river_is_forecast_exactly_at_every_lead_given_the_weather():
    days = days_of(days=600)
    days[WATER] = (3 + 0.8 * days[AIR].clip(lower=0)).ewm(alpha=0.3, adjust=False).mean()
    days[AIR] = days[AIR].clip(lower=0)
    rows = forecasts(Ridge(), days, 450).query("mode == 'weather'")
    assert np.abs(rows["predicted_c"] - rows["observed_c"]).max() < 0.02


def test_it_matches_an_independent_ridge_on_a_real_river(shared):
    peers = runpy.run_path(str(shared / "baselines" / "peers.py"))
    days, start = peers["load"](shared / "data" / "rivers" / "us9")["peachtree"]
    rows = forecasts(Ridge(), days.asfreq("D"), days.index.get_loc(start)).query("split == 'test'")
    rivers = {"peachtree": (days, start)}
    for station, mode, lead, forecast in peers["ridge"](rivers):
        own = rmse(rows[(rows["mode"] == mode) & (rows["lead"] == lead)])
        assert own == pytest.approx(peers["score"](rivers, station, lead, forecast), rel=0.03)
