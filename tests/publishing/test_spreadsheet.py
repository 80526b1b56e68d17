import pandas as pd
import pytest

from rivertemp_pipeline.publishing.spreadsheet import to_csv


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_stays_text_however_its_column_is_stored(dtype):
    table = pd.DataFrame({"name": pd.Series(["=1+1", None], dtype=dtype), "bias_c": [-1, 2], "note": None})
    assert to_csv(table) == "name,bias_c,note\n'=1+1,-1,\n,2,\n"
