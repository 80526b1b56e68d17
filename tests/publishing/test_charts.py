import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from rivertemp_pipeline.evaluation.standards import Season, Standard
from rivertemp_pipeline.evaluation.thermal import thermal_years
from rivertemp_pipeline.publishing.figures import overview, style
from rivertemp_pipeline.publishing.report.charts import Records, charts, encoded, thinned
from tests.studies import river

TROUT = Standard("Trout", "weekly_mean", (Season("06-01", "09-30", 13),))
CARP = Standard("Carp", "daily_mean", (Season("01-01", "12-31", 40),))
SPAWNING = Standard("Spawning", "weekly_mean", (Season("11-01", "02-28", 5),))


def decoded(line, step):
    changes = pd.Series([int(text) if text else np.nan for text in line["values"].split(",")])
    return (changes.cumsum() / 100).set_axis(pd.to_datetime(line["start"] + changes.index * step, unit="s"))


def test_a_chart_holds_each_days_value_and_leaves_its_gaps_empty():
    days = river(50, start="1969-12-10").drop(range(10, 13))
    chart = encoded(thinned(charts(Records(days), "water_temp_c"), 10_000)[0])
    expected = days.set_index("date")["water_temp_c"].asfreq("D")
    found = decoded(chart["lines"][0], chart["step"])
    assert list(found.index) == list(expected.index)
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.0051, nan_ok=True)


def test_thinning_keeps_to_its_allowance_says_so_and_keeps_the_warmest_week():
    days = river(1461)
    record, weeks = thinned(charts(Records(days), "water_temp_c"), 600)
    assert "each point is the mean of 5 days" in record.note
    lines = [decoded(encoded(chart)["lines"][0], chart.step_s) for chart in (record, weeks)]
    assert sum(map(len, lines)) <= 600
    assert lines[1].max() == pytest.approx(days["water_temp_c"].rolling(7).mean().max(), abs=0.0051)


@pytest.mark.parametrize(("standards", "drawn"), [([TROUT, CARP], ["Trout"]), ([CARP], ["Carp"]), ([], [])])
def test_the_weeks_are_held_to_the_stations_own_limits_and_no_other(standards, drawn):
    _, weeks = charts(Records(river(400), standards=standards), "water_temp_c")
    assert [line.label for line in weeks.lines if line.kind == "limit"] == drawn
    assert ("for a single day" in weeks.note) == (standards == [CARP])


def test_a_limit_takes_a_few_bytes_however_long_the_record():
    record, _ = charts(Records(river(400), standards=[CARP]), "water_temp_c")
    assert encoded(record)["lines"][1]["values"] == "4000*399"


def test_the_first_figure_draws_each_standard_in_its_season():
    days = river(365).set_index("date")["water_temp_c"]
    (axes,) = overview.of_few({"a": days}, {"a": [TROUT, CARP]}, None).axes
    assert [text.get_text() for text in axes.get_legend().texts] == ["a", "Trout (7 days)", "Carp"]
    limits = [pd.Series(line.get_ydata()).value_counts().to_dict() for line in axes.lines[1:]]
    assert limits == [{13: 122}, {40: 365}]


def test_a_warmest_week_is_red_only_above_a_limit_that_applies_there_and_then():
    standards = {"trout": [TROUT, CARP], "carp": [CARP], "spawning": [SPAWNING], "none": []}
    years = thermal_years(river(365).set_index("date"), False, 0)
    thermal = pd.concat([years.assign(station=name) for name in standards], ignore_index=True)
    points, marks = overview.of_many(thermal, standards, None).axes[0].collections
    assert list(map(to_hex, points.get_facecolors())) == [style.RED, style.BLUE, style.BLUE, style.BLUE]
    assert [mark[0, 0] for mark in marks.get_segments()] == [13, 40]
