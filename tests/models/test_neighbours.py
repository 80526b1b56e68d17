import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.models import neighbours
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.schemas import WATER
from tests.hindcasts import days_of, fitted

MODEL = Ensemble(neighbours=1)
# Two simulated rivers, of which the eastern gets the western one's weather a day later.
WEST = days_of(days=400, scheme="no_discharge")
EAST = WEST.shift(1, freq="D")[:-1]
ISSUED = EAST.index[300:390]


@pytest.fixture(scope="module")
def fit():
    return fitted(MODEL, ISSUED[0], east=EAST, west=WEST)


def tomorrow(fit, days):
    rows = MODEL.predict(fit, StationDays("east", days), ISSUED)
    return rows.query("lead == 1").set_index("issued")["predicted_c"]


def test_a_station_upwind_foretells_tomorrow(fit):
    alone, helped = (
        (tomorrow(fit, days) - EAST[WATER].shift(-1)).pow(2).mean() ** 0.5
        for days in (EAST, neighbours.joined(EAST, {"west": WEST}))
    )
    assert helped < 0.7 * alone


def test_a_neighbour_that_has_stopped_changes_nothing(fit):
    stopped = neighbours.joined(EAST, {"west": WEST[:250]})
    pd.testing.assert_series_equal(tomorrow(fit, stopped), tomorrow(fit, EAST))


def test_the_nearest_come_first_across_the_date_line_and_the_unplaced_last():
    places = {"a": (60, 179), "b": (60, 170), "c": (60, -179), "d": (np.nan, None), "twin": (60, 179)}
    sites = {name: {"latitude": north, "longitude": east} for name, (north, east) in places.items()}
    assert neighbours.nearest(sites, 9)["a"] == ["twin", "c", "b", "d"]
    assert neighbours.nearest(sites, 2)["twin"] == ["a", "c"]
    assert neighbours.nearest(sites, 2)["d"] == ["a", "b"]
