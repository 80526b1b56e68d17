import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.publishing.report.charts import Records, charts, encoded, thinned
from tests.studies import river


def decoded(line, step):
    changes = pd.Series([int(text) if text else np.nan for text in line["values"].split(",")])
    return (changes.cumsum() / 100).set_axis(pd.to_datetime(line["start"] + changes.index * step, unit="s"))


def test_a_chart_holds_each_days_value_and_leaves_its_gaps_empty():
    days = river(50, start="1969-12-10").drop(range(10, 13))
    chart = encoded(thinned(charts(Records(days), "water_temp_c", 21), 10_000)[0])
    expected = days.set_index("date")["water_temp_c"].asfreq("D")
    found = decoded(chart["lines"][0], chart["step"])
    assert list(found.index) == list(expected.index)
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.0051, nan_ok=True)


def test_thinning_keeps_to_its_allowance_says_so_and_keeps_the_warmest_week():
    days = river(1461)
    record, weeks = thinned(charts(Records(days), "water_temp_c", 21), 600)
    assert "each point is the mean of 5 days" in record.note
    lines = [decoded(encoded(chart)["lines"][0], chart.step_s) for chart in (record, weeks)]
    assert sum(map(len, lines)) <= 600
    assert lines[1].max() == pytest.approx(days["water_temp_c"].rolling(7).mean().max(), abs=0.0051)
