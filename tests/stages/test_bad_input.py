import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from tests.studies import build, export, river, write_study

GOOD = river()


@pytest.mark.parametrize(
    ("days", "settings", "message"),
    [
        (GOOD.drop(columns="water_temp_c"), {}, "water"),
        (
            GOOD.drop(columns="air_temp_c"),
            {"models": ["ridge"]},
            "ridge needs air_temp_c, which has no values",
        ),
        (pd.concat([GOOD, GOOD[9:10].assign(water_temp_c=1.0)]), {}, "2019-01-10"),
        (GOOD[:40], {}, r"too few days \(40"),
        (GOOD, {"test_start": "2019-02-01"}, "too few days.*later test_start"),
        (GOOD.assign(water_temp_c=12.0), {}, "water_temp_c is constant at 12"),
        (GOOD.assign(air_temp_c=9.0), {"models": ["ridge"]}, "air_temp_c, which is constant"),
        (GOOD, {"stations": ["other"]}, r"other\.csv is missing.*water_temp_c"),
    ],
)
def test_the_message_names_the_cause(tmp_path, days, settings, message):
    with pytest.raises(RivertempError, match=message):
        build(write_study(tmp_path, {"a": days}, **settings), tmp_path / "lake", "predictions")


def test_a_station_without_discharge_drops_out_of_that_scheme_with_the_reason(tmp_path):
    rivers = {"dry": GOOD.drop(columns="discharge_m3s"), "wet": GOOD}
    workspace = build(write_study(tmp_path, rivers), tmp_path / "lake", "predictions")
    pairs = set(export(workspace, "predictions").groupby(["station", "scheme"]).groups)
    assert pairs == {("dry", "no_discharge"), ("wet", "no_discharge"), ("wet", "with_discharge")}
    (reason,) = export(workspace, "readiness")["reason"].dropna()
    assert "discharge_m3s has no values" in reason


def test_the_default_test_start_does_not_slide_as_days_arrive(tmp_path):
    starts = [
        export(build(write_study(tmp_path, {"a": days}), tmp_path / "lake", "origins"), "origins")[
            "origin"
        ].item()
        for days in (GOOD[:400], GOOD)
    ]
    assert starts == [pd.Timestamp("2019-10-28")] * 2


def test_a_damaged_file_is_made_again(tmp_path):
    study = write_study(tmp_path, {"a": GOOD})
    build(study, tmp_path / "lake", "daily")
    daily = tmp_path / "lake/test/daily/a.parquet"
    whole = daily.read_bytes()
    daily.write_bytes(whole[:-1] + b"?")
    build(study, tmp_path / "lake", "daily")
    assert daily.read_bytes() == whole
