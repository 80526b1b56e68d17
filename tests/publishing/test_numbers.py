import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.publishing.latex import to_latex
from rivertemp_pipeline.publishing.numbers import agrees, locate, numbers, printed
from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.views import View, lay_out
from rivertemp_pipeline.schemas import Column, Table

KINDS = {"group": "text", "station": "text", "date": "date", "lead": "integer", "days": "integer"}
COLUMNS = {
    name: Column(kind, name) for name, kind in (KINDS | {"bias_c": "number", "p_value": "number"}).items()
}
TABLE = Table("scores_x", "50% of it", COLUMNS, keys=("group", "station", "date", "lead"))


def frame(*rows):
    return TABLE.conform(pd.DataFrame(rows, columns=list(COLUMNS)))


def test_an_id_is_the_table_the_keys_and_the_column():
    rows = frame(("dam", "a", "2020-02-15", 1, 9, 0.5, np.nan), ("below dams", None, None, 7, 3, np.nan, 1))
    assert numbers(TABLE, rows).to_dict() == {
        "scores_x/a/2020-02-15/1/days": 9,
        "scores_x/a/2020-02-15/1/bias_c": 0.5,
        "scores_x/below+dams/7/days": 3,
        "scores_x/below+dams/7/p_value": 1,
    }
    assert numbers(TABLE, TABLE.empty()).empty


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4, unique=True))
def test_any_groups_id_leads_back_to_its_row_and_is_one_word_to_a_shell(groups):
    rows = frame(*((group, None, None, 1, number, None, None) for number, group in enumerate(groups)))
    found = numbers(TABLE, rows)
    assert len(found) == len(groups)
    for number, value in found.items():
        row, column = locate(TABLE, rows, number)
        assert row[column] == value
        assert shlex.quote(number.replace("~", "")) == number.replace("~", "")


@pytest.mark.parametrize("number", ["scores_x/b/1/days", "scores_x/a/1/lead", "scores_x"])
def test_an_unknown_id_is_refused(number):
    with pytest.raises(RivertempError, match="has no number"):
        locate(TABLE, frame((None, "a", None, 1, 9, 0.5, 1)), number)


@given(st.floats(-1e6, 1e6), st.sampled_from(["bias_c", "p_value"]))
def test_a_printed_number_agrees_with_its_value(value, column):
    assert agrees(printed(TABLE, column, value), value)


@pytest.mark.parametrize(
    ("text", "agreed"),
    [("0.749", True), ("0.75", True), ("7.5e-1", True), ("0.748", False), ("0.750", False), ("-0.749", False)]
    + [(text, False) for text in ("", "NaN", "inf", "1e999999", "<b>0.749</b>")],
)
def test_agreement_is_to_the_printed_precision(text, agreed):
    assert agrees(text, 0.7491) is agreed


def test_latex_and_csv_keep_users_text_as_text():
    rows = frame(("=[R&D]_5% \\input{x} $#~^\n\n<", None, None, 1, 9, -0.0314, 2e-5))
    grid = lay_out(View(TABLE.name), Stored(TABLE, rows))
    latex = to_latex(grid, simulated=True)
    assert r"\caption{Simulated data. Scores x. 50\% of it}" in latex
    assert (
        r"={[}R\&D]\_5\% \textbackslash{}input\{x\} \$\#\textasciitilde{}\textasciicircum{}  \textless{} "
        r"& 1 & 9 & $-$0.031 & 2.0e$-$05 \\"
    ) in latex.splitlines()
    assert (
        grid.to_csv().startswith('Group,Days ahead,Days,"Bias, °C",p\n"\'=[R&D]')
        and ",-0.031," in grid.to_csv()
    )
