import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rivertemp_pipeline.api.frames import as_days
from rivertemp_pipeline.errors import RivertempError
from tests.studies import river

ROWS = river(40, start="2021-03-10")  # the clocks change in these weeks
CLEAN = ROWS.set_index("date").asfreq("D")


def dated(dates):
    return lambda rows: rows.assign(date=dates(rows["date"].dt))


def through_csv(rows):
    return pd.read_csv(io.StringIO(rows.to_csv(index=False)))


FORMS = {
    "a date column": lambda rows: rows,
    "an index": lambda rows: rows.set_index("date"),
    "an index with no name": lambda rows: rows.set_index("date").rename_axis(None),
    "periods": lambda rows: rows.set_index("date").to_period("D"),
    "two levels": lambda rows: rows.assign(station="a").set_index(["station", "date"]),
    "another heading": lambda rows: rows.rename(columns={"date": "Date"}),
    "another language": lambda rows: rows.rename(columns={"date": "Datum"}),
    "date objects": dated(lambda dt: dt.date),
    "text": dated(lambda dt: dt.strftime("%Y/%m/%d")),
    "integers": dated(lambda dt: dt.strftime("%Y%m%d").astype(int)),
    "nanoseconds": dated(lambda dt: dt.as_unit("ns")),
    "noon": dated(lambda dt: dt.normalize() + pd.Timedelta(hours=12)),
    "east": dated(lambda dt: dt.tz_localize("Pacific/Auckland")),
    "west": dated(lambda dt: dt.tz_localize("America/Los_Angeles")),
    "two offsets in text": lambda rows: through_csv(dated(lambda dt: dt.tz_localize("Europe/London"))(rows)),
    "numbers as text": lambda rows: rows.astype("str"),
    "nullable": lambda rows: rows.convert_dtypes(),
    "arrow": lambda rows: rows.convert_dtypes(dtype_backend="pyarrow"),
    "repeated rows": lambda rows: pd.concat([rows, rows]),
    "a blank row": lambda rows: rows.reindex([*rows.index, 999]),
    "remarks": lambda rows: rows.assign(remark="ice", water_temp_c_source="file"),
}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=5)
@given(order=st.permutations(range(len(ROWS))), kept=st.integers(2, len(ROWS)))
def test_every_form_of_a_frame_gives_the_same_days(form, order, kept):
    rows = ROWS.iloc[order[:kept]]
    expected = rows.set_index("date").sort_index().asfreq("D")
    pd.testing.assert_frame_equal(as_days(FORMS[form](rows), "days"), expected, check_freq=False)


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ("upper.csv", "must be a pandas data frame, not a str; read a file with"),
        (ROWS[:0], "has no rows"),
        (ROWS.drop(columns="date"), "has no dates"),
        (dated(lambda dt: dt.strftime("%d/%m/%Y"))(ROWS), "'10/03/2021' is not a date like"),
        (
            dated(lambda dt: dt.tz_localize("Europe/Zurich").dt.tz_convert("UTC"))(ROWS),
            "local day is unclear",
        ),
        (ROWS.assign(date=ROWS["date"].where(ROWS.index != 3)), "a row with no date"),
        (
            ROWS.assign(date=pd.date_range("2021-01-01", periods=40, freq="h")),
            "different rows for 2021-01-01",
        ),
        (ROWS.assign(station=["a", "b"] * 20), "several stations"),
        (ROWS.rename(columns={"discharge_m3s": "discharge_cfs"}), "If it is discharge_m3s, in m³/s"),
        (ROWS.rename(columns={"air_temp_c": "Air_Temp"}), "If it is air_temp_c"),
        (
            ROWS.set_axis(["date", "x", "y", "z"], axis=1),
            "no column that rivertemp knows, only date, x, y, z",
        ),
        (ROWS.assign(water_temp_c=[4, -9999] * 20), "water_temp_c is -9999 on 2021-03-11, outside -2 to 45"),
        (ROWS.assign(air_temp_c=np.inf), "air_temp_c is inf"),
        (ROWS.assign(water_temp_c="4,5"), "is 4,5 on 2021-03-10, which is not a number"),
        (pd.concat([CLEAN, CLEAN], axis=1), "the column water_temp_c twice"),
    ],
)
def test_a_frame_that_could_be_misread_is_refused_with_the_cause(days, message):
    with pytest.raises(RivertempError, match=message):
        as_days(days, "days")


def test_a_column_of_numbers_that_is_not_used_draws_a_warning():
    with pytest.warns(UserWarning, match="not used.*: flow"):
        as_days(ROWS.rename(columns={"discharge_m3s": "flow"}), "days")
