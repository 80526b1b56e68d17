import pandas as pd
import pytest

from rivertemp_pipeline.publishing.figures.fans import Panel, fans


@pytest.mark.parametrize(("chance", "words"), [(0.0, "under 1 %"), (0.634, "63 %"), (1.0, "over 99 %")])
def test_a_chart_has_readable_names_and_claims_no_certainty(chance, words):
    days = pd.date_range("2020-07-01", periods=4)
    week = pd.DataFrame({"date": days[2:]}).assign(
        **dict.fromkeys(["predicted_c", "q05", "q10", "q90", "q95"], 20.0),
        model="pinn_lstm",
        mode="past",
        status="current",
        target="water_temp_c",
        issued=days[1],
    )
    chances = week[["date"]].assign(standard="s", statistic="daily_mean", limit_c=21, week_probability=chance)
    observed = pd.DataFrame({"water_temp_c": [19.0, 20.0]}, days[:2])
    figure = fans([Panel("Cedar River", week, chances, observed)], "Not shown: 3")
    lines = figure.axes[0].get_title().splitlines()
    assert lines[:2] == ["Cedar River", f"Chance of a day over 21 °C: {words}"]
    assert lines[2].startswith("Hybrid network")
    assert figure.legends[0].get_title().get_text() == "Not shown: 3"
