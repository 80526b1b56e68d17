import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.peaks import extremes, monthly_peaks


def test_each_month_is_a_hit_a_miss_a_false_alarm_or_quiet():
    dates = pd.date_range("2023-01-01", "2023-06-05")
    rows = pd.DataFrame({"model": "m", "scheme": "s", "observed_c": 15.0, "predicted_c": 15.0}, dates)
    for month, (observed, predicted) in enumerate(
        [(23, 22), (22, 21), (21, 22), (18, 19), (25, 23), (30, 30)], 1
    ):
        rows.loc[f"2023-{month}-02", "observed_c"] = observed
        rows.loc[f"2023-{month}-04", "predicted_c"] = predicted
    peaks = monthly_peaks(rows.rename_axis("date").reset_index(), 21.0)
    assert peaks["outcome"].tolist() == ["hit", "miss", "false_alarm", "quiet", "hit"]  # June is too short
    assert peaks["days"].tolist() == [31, 28, 31, 30, 31]
    summary = extremes(peaks.assign(station="a")).iloc[0]
    assert summary["months":].tolist() == pytest.approx([5, 2, 1, 1, 1, -0.4, 1.2])
