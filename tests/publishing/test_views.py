import pandas as pd

from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.outline import outline
from rivertemp_pipeline.publishing.report.views import View, lay_out
from rivertemp_pipeline.schemas import Column, Table


def test_a_users_table_is_shown_whole_whatever_it_and_its_columns_are_called():
    kinds = {"model": "text", "scheme": "text", 'odd"_c': "number"}
    table = Table(
        "peaks", "As a figure is called.", {name: Column(kind, name) for name, kind in kinds.items()}
    )
    rows = pd.DataFrame(
        [("persistence", "no_discharge", 1.0), ("persistence", "no_discharge", 2.0)], columns=list(kinds)
    )
    stored = Stored(table, rows)
    (view,) = outline({"peaks": stored}, ["overview"], [])[-1].items
    grid = lay_out(view, stored)
    assert [row[-1].text for row in grid.rows] == ["1.000", "2.000"]
    assert 'data-number="peaks/1/odd&#34;_c"' in grid.rows[0][-1].markup


def test_a_table_too_wide_for_the_page_goes_on_in_parts_that_repeat_its_labels():
    kinds = {"station": "text", "year": "integer", "warmth_c": "number"}
    table = Table(
        "years", "", {name: Column(kind, name) for name, kind in kinds.items()}, ("station", "year")
    )
    rows = table.conform(pd.DataFrame({"station": "a", "year": range(1984, 2014), "warmth_c": 9.5}))
    parts = lay_out(View("years", columns="station warmth_c", across="year"), Stored(table, rows)).parts(60)
    assert len(parts) > 1 and all(sum(part.least_widths) <= 60 for part in parts)
    assert {part.headings[0].text for part in parts} == {"Station"}
    assert [int(top.text) for part in parts for top in part.headings[1:]] == list(range(1984, 2014))
