import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from tests.studies import build, export, made, river, write_study

GOOD = river()
QUICK = {"grid": {"window": 3, "learning_rate": 0.001, "batch_size": 64}, "epochs": 1}


def only_on(days, variable, rows):
    return days.assign(**{variable: days[variable][rows]})


def warnings_of(workspace, stage):
    records = [record for record in made(workspace).values() if record.stage == stage]
    return " ".join(check.message for record in records for check in record.checks if not check.passed)


@pytest.mark.parametrize(
    ("days", "settings", "message"),
    [
        (GOOD[["date", "discharge_m3s"]], {}, "water_temp_c has no values.*rivertemp read"),
        (GOOD, {"target": "water_temp_max_c"}, "water_temp_max_c has no values, though water_temp_c has"),
        (pd.concat([GOOD, GOOD[9:10].assign(water_temp_c=1.0)]), {}, "2019-01-10"),
        (GOOD, {"test_start": "2019-02-01"}, "too few days.*later test_start"),
        (
            GOOD.assign(water_temp_c=12.0),
            {"quality": {"daily_tests": False}},
            "water_temp_c is constant at 12",
        ),
        (GOOD.assign(air_temp_c=9.0), {"models": ["ridge"]}, "air_temp_c, which is constant"),
        (GOOD, {"stations": ["other"]}, r"other\.csv is missing.*water_temp_c"),
        (GOOD.drop(columns="discharge_m3s"), {"schemes": "with_discharge"}, "add no_discharge"),
    ],
)
def test_the_message_names_the_cause(tmp_path, days, settings, message):
    with pytest.raises(RivertempError, match=message):
        build(write_study(tmp_path, {"a": days}, **settings), tmp_path / "lake", "tables/metrics")


def test_a_station_without_discharge_drops_out_of_that_scheme_with_the_reason(tmp_path):
    rivers = {"dry": GOOD.drop(columns="discharge_m3s"), "wet": GOOD}
    workspace = build(write_study(tmp_path, rivers), tmp_path / "lake", "predictions")
    pairs = set(export(workspace, "predictions").groupby(["station", "scheme"]).groups)
    assert pairs == {("dry", "no_discharge"), ("wet", "no_discharge"), ("wet", "with_discharge")}
    (reason,) = export(workspace, "readiness")["reason"].dropna()
    assert "discharge_m3s has no values" in reason


@pytest.mark.parametrize(
    ("measured", "reason"),
    [(slice(0, 300), "too few validation days (0,"), (slice(330, 500), "too few training days (57,")],
)
def test_discharge_that_misses_a_split_costs_only_that_scheme(tmp_path, measured, reason):
    rivers = {"a": only_on(GOOD, "discharge_m3s", measured)}
    study = write_study(tmp_path, rivers, models=["lstm"], test_start="2020-03-06", **QUICK)
    workspace = build(study, tmp_path / "lake", "predictions")
    assert set(export(workspace, "predictions")["scheme"]) == {"no_discharge"}
    assert reason in export(workspace, "readiness")["reason"].dropna().item()


def test_discharge_that_stops_in_the_test_leaves_the_other_scheme_its_days(tmp_path):
    rivers = {"a": only_on(GOOD, "discharge_m3s", slice(0, 380))}
    workspace = build(write_study(tmp_path, rivers, models=["lstm"], **QUICK), tmp_path / "lake", "scores")
    tested = export(workspace, "scores").query("split == 'test' and season == 'all'")
    assert tested[["scheme", "days"]].to_numpy().tolist() == [["no_discharge", 125]]
    assert "lstm/with_discharge forecast too few" in warnings_of(workspace, "scores")


def test_the_reason_for_leaving_a_station_out_follows_its_record(tmp_path):
    for count in (20, 40):
        study = write_study(tmp_path, {"a": only_on(GOOD, "discharge_m3s", slice(0, count))})
        workspace = build(study, tmp_path / "lake", "readiness")
        assert f"too few days ({count}," in export(workspace, "readiness")["reason"].dropna().item()


def test_a_pin_that_the_record_has_outgrown_is_named_and_can_be_deleted(tmp_path):
    def origins_of(days):
        return build(write_study(tmp_path, {"a": days}), tmp_path / "lake", "origins")

    origins_of(GOOD[:200])
    with pytest.raises(RivertempError, match=r"delete the lake's test/pins/a\.json"):
        origins_of(GOOD[300:])
    (tmp_path / "lake/test/pins/a.json").write_text('"2019-05-31"')  # for good, as the first release did
    assert "delete the lake's test/pins/a.json" in warnings_of(origins_of(GOOD), "origins")
    (tmp_path / "lake/test/pins/a.json").unlink()
    assert export(origins_of(GOOD), "origins")["origin"].item() == GOOD["date"][375]


def test_a_wildcard_passes_over_the_lock_file_of_an_open_workbook(tmp_path):
    study = write_study(tmp_path, {"a": GOOD}, sources=["*.csv"])
    (tmp_path / "~$a.csv").write_bytes(b"\x05Owner\x00")
    assert len(export(build(study, tmp_path / "lake", "daily"), "daily")) == len(GOOD)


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
