import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.models.registry import MODELS
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.maps import place


def test_every_built_in_model_has_a_name_and_a_twin_is_said_to_lack_physics():
    assert set(MODELS) == set(names.MODELS)
    assert names.model_name("pinn_lstm_no_physics") == "hybrid network without physics"
    assert names.capital(names.model_name("xlstm")) == "xLSTM"


def test_no_two_stations_share_a_name():
    given = {"a": "Mill", "b": "Mill", "c": None, "d": "Weir\n pool"}
    assert names.station_names(given) == {"a": "Mill (a)", "b": "Mill (b)", "c": "c", "d": "Weir pool"}


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=5))
def test_every_station_lies_on_the_map(places):
    found = place({str(number): at for number, at in enumerate(places)})
    assert len(found.points) == len(places)
    assert all(0 < x < 1 and 0 < y < 1 for x, y in found.points.values())


def test_a_map_is_true_to_scale_across_the_date_line():
    found = place({"west": (59.5, 179.5), "east": (60.5, -179.5), "nowhere": (None, None)})
    (x0, y0), (x1, y1) = found.points.values()
    assert (x1 - x0) / ((y0 - y1) * found.aspect) == pytest.approx(math.cos(math.radians(60)))
    assert place({"nowhere": (None, 3)}) is None
