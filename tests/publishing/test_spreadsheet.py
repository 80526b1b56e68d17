import pandas as pd
import pytest

from rivertemp_pipeline.publishing.spreadsheet import to_csv


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_stays_text_however_its_column_is_stored(dtype):
    table = pd.DataFrame({"name": pd.Series(["=1+1", None], dtype=dtype), "bias_c": [-1, 2], "note": None})
    assert to_csv(table) == "name,bias_c,note\n'=1+1,-1,\n,2,\n"


def test_every_kind_of_column_is_spelt_as_pandas_spells_it():
    table = pd.DataFrame(
        {
            "text": ['a "b", c', None, "two\nlines"],
            "double": [0.1 + 0.2, None, -1e-7],
            "single": pd.Series([0.1, 21, None], dtype="float32"),
            "count": pd.Series([1, None, -3], dtype="Int64"),
            "truth": pd.Series([True, None, False], dtype="boolean"),
            "date": pd.to_datetime(["2020-01-01", None, "2020-02-29"]),
        }
    )
    for rows in (table, table.head(0)):
        assert to_csv(rows) == rows.to_csv(index=False, lineterminator="\n")


def test_zero_has_no_sign():
    assert to_csv(pd.DataFrame({"water_temp_c": [-0.0, 0.0]})) == "water_temp_c\n0.0\n0.0\n"
