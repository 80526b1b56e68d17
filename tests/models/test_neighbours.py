import numpy as np
import pandas as pd
import pytest

import rivertemp_pipeline as rt
from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.models import neighbours
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.schemas import WATER
from tests.hindcasts import days_of, fitted
from tests.studies import build, write_study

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


def test_the_daily_forecast_reads_a_neighbour_as_python_does_and_can_be_reproduced(tmp_path, monkeypatch):
    rivers, origin = {"east": EAST[:169], "west": WEST[:170]}, WEST.index[160]
    settings = {"schemes": ["no_discharge"], "test_start": origin.date(), "quality": {"daily_tests": False}}
    files = {name: days.reset_index() for name, days in rivers.items()}
    study = write_study(tmp_path, files, models=[{"model": "ensemble", "neighbours": 1}], **settings)
    workspace = build(study, tmp_path / "lake", "scores")
    monkeypatch.setattr(issuing, "local_today", lambda *_: WEST.index[170].date())
    issued = issuing.run_round(workspace)[0].rows["predicted_c"]

    model = rt.fit({name: days[days.index < origin] for name, days in rivers.items()}, MODEL)
    helped = model.forecast(rivers["east"], station="east", neighbours=rivers)["predicted_c"]
    with pytest.warns(UserWarning, match="reads west too"):
        alone = model.forecast(rivers["east"], station="east")["predicted_c"]
    np.testing.assert_allclose(issued, helped, atol=0.001)
    assert not np.allclose(helped, alone, atol=0.02) and rt.explain(workspace, "east").reproduced


def test_the_nearest_come_first_across_the_date_line_and_the_unplaced_last():
    places = {"a": (60, 179), "b": (60, 170), "c": (60, -179), "d": (np.nan, None), "twin": (60, 179)}
    sites = {name: {"latitude": north, "longitude": east} for name, (north, east) in places.items()}
    assert neighbours.nearest(sites, 9)["a"] == ["twin", "c", "b", "d"]
    assert neighbours.nearest(sites, 2)["twin"] == ["a", "c"]
    assert neighbours.nearest(sites, 2)["d"] == ["a", "b"]
