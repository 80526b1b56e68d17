import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from rivertemp_pipeline import windows
from rivertemp_pipeline.schemas import WATER
from tests.studies import river


@given(st.sets(st.integers(0, 60), min_size=1), st.integers(1, 10))
def test_a_window_is_a_run_of_consecutive_calendar_days(present, length):
    dates = pd.Timestamp("2020-02-01") + pd.to_timedelta(sorted(present), unit="D")
    days = windows.calendar_days(pd.DataFrame({"date": dates, WATER: sorted(present)})[::-1], "no_discharge")
    ends, values = windows.sliding(days, length)
    expected = [
        list(range(end - length + 1, end + 1))
        for end in sorted(present)
        if present >= set(range(end - length + 1, end + 1))
    ]
    assert values[:, :, 0].tolist() == expected
    assert [(end - pd.Timestamp("2020-02-01")).days for end in ends] == [run[-1] for run in expected]


def test_the_scaler_sees_only_the_first_nine_tenths():
    days = windows.calendar_days(river(200), "with_discharge")
    z = windows.Scaler.of_training_days(days, list(days)).standardize(days)
    np.testing.assert_allclose(z, StandardScaler().fit(days[:180]).transform(days))


def test_the_default_test_is_the_last_year_or_the_last_quarter_of_a_short_record():
    assert windows.default_test_start(pd.date_range("2016-10-01", "2020-09-30")) == pd.Timestamp("2019-10-01")
    assert windows.default_test_start(pd.date_range("2020-01-01", periods=400)) == pd.Timestamp("2020-10-27")
