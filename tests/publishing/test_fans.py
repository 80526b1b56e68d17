import pandas as pd
import pytest

from rivertemp_pipeline.publishing.figures.fans import fans


@pytest.mark.parametrize(("chance", "words"), [(0.0, "under 1 %"), (0.634, "up to 63 %"), (1.0, "over 99 %")])
def test_a_chart_claims_no_certainty(chance, words):
    days = pd.date_range("2020-07-01", periods=4)
    week = pd.DataFrame({"date": days[2:], "exceedance_probability": [0, chance]}).assign(
        **dict.fromkeys(["predicted_c", "q05", "q10", "q90", "q95", "threshold_c"], 20.0),
        station="a",
        model="ridge",
        mode="past",
        status="current",
        target="water_temp_c",
        issued=days[1],
    )
    (axes,) = fans([(week, pd.Series([19.0, 20.0], days[:2]))]).axes
    assert axes.get_title().endswith(words)
