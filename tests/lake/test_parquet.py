import io

import pandas as pd
import pyarrow.dataset
import pyarrow.parquet
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.lake.parquet import from_parquet, to_parquet
from rivertemp_pipeline.schemas import DAILY, Column, Table
from tests.studies import build, river, write_study

VALUES = {
    "text": ["a", None],
    "number": [1.5, None],
    "integer": [1, None],
    "boolean": [True, False],
    "date": [pd.Timestamp("2020-01-01"), None],
    "time": [pd.Timestamp("2020-01-01", tz="UTC"), None],
}
EVERY_KIND = Table("all", "", {"id": Column("text", ""), **{k: Column(k, "", optional=True) for k in VALUES}})


def schema(data):
    return pyarrow.parquet.read_schema(io.BytesIO(data)).remove_metadata()


@given(st.sets(st.sampled_from(sorted(VALUES))), st.sampled_from([[], [0], [1], [0, 1]]))
def test_a_frame_comes_back_as_it_was_and_the_schema_never_changes(columns, rows):
    whole = EVERY_KIND.conform(pd.DataFrame({"id": ["x", "y"], **VALUES}))
    frame = EVERY_KIND.conform(whole.loc[rows, ["id", *columns]])
    data, earlier_format = to_parquet(frame, EVERY_KIND), frame.to_parquet(index=False)
    pd.testing.assert_frame_equal(from_parquet(data), frame)
    pd.testing.assert_frame_equal(from_parquet(earlier_format), frame)
    assert schema(data) == schema(whole.to_parquet(index=False))


def test_a_data_set_has_the_columns_that_its_first_station_lacks(tmp_path):
    rivers = {"a": river(30).drop(columns="discharge_m3s"), "b": river(30)}
    workspace = build(write_study(tmp_path, rivers), tmp_path / "lake", "daily")
    days = pyarrow.dataset.dataset(tmp_path / "lake/test/daily").to_table().to_pandas()
    assert list(days) == list(DAILY.columns)
    assert days.groupby("station")["discharge_m3s"].count().to_dict() == {"a": 0, "b": 30}
    assert "discharge_m3s" not in workspace.lake.table("test/daily/a.parquet")
