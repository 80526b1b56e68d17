import shutil
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.lake import store
from rivertemp_pipeline.publishing.spreadsheet import to_csv
from tests.logs import as_csv, log
from tests.studies import build, export, river, write_study

W = "water_temp_c"


def station(folder, sources, until="daily", **keys):
    study = write_study(folder, stations=[{"station": "a", "sources": sources, **keys}], models=[])
    return build(study, folder / "lake", until)


def table(workspace, stage):
    return workspace.lake.table(workspace.path(stage, "a"))


def warnings(workspace):
    records = [workspace.lake.require(workspace.path(stage, "a")) for stage in ("readings", "daily")]
    return {check.name: check.message for record in records for check in record.checks if not check.passed}


def corrected(folder, corrections, rows=None, **keys):
    (folder / "log.csv").write_text(as_csv(log() if rows is None else rows))
    (folder / "mend.csv").write_text(corrections)
    return station(folder, ["log.csv"], corrections="mend.csv", **{"timezone": "UTC", **keys})


@pytest.mark.parametrize("name", ["us9/buford-dam", "swiss3/mentue", "alaska2/chester-creek"])
def test_a_clean_daily_file_comes_through_unchanged(shared, tmp_path, name):
    file = shared / "data/rivers" / f"{name}.csv"
    given = pd.read_csv(file, parse_dates=["date"])
    daily = table(station(tmp_path, [str(file)]), "daily")
    pd.testing.assert_frame_equal(daily[given.columns], given, check_exact=True)


def test_gaps_and_values_out_of_range_are_told(tmp_path):
    days = river(100).drop(index=range(31, 41))
    days.loc[5, W] = 71.5
    days.to_csv(tmp_path / "a.csv", index=False)
    workspace = station(tmp_path, ["a.csv"])
    assert table(workspace, "daily")[W].isna().to_numpy().nonzero()[0].tolist() == [5, *range(31, 41)]
    assert "outside the range -2 to 45 °C (first 71.5 on 2019-01-06)" in warnings(workspace)["ranges"]
    assert (
        "is missing on 11 of 100 days; the longest gap is 10 day(s) from 2019-02-01"
        in warnings(workspace)["gaps"]
    )


def test_a_source_gives_only_the_variables_asked_of_it(tmp_path):
    for seed, name in enumerate("ab"):
        river(30, seed).to_csv(tmp_path / f"{name}.csv", index=False)
    daily = table(
        station(tmp_path, [{"path": "a.csv", "label": "gauge", "variables": [W]}, "b.csv"]), "daily"
    )
    assert daily[W].tolist() == river(30, 0)[W].tolist()
    assert daily["air_temp_c"].tolist() == river(30, 1)["air_temp_c"].tolist()
    assert daily.loc[0, [f"{W}_source", "air_temp_c_source"]].tolist() == ["gauge", "file-2"]


@pytest.mark.parametrize(
    "code", ["A412_MACAJUBA_01-01-2022_A_31-12-2022", "A409_ARACAJU_01-01-2025_A_31-08-2025"]
)
def test_a_source_with_rows_and_no_temperature_says_so(shared, tmp_path, code):
    found = warnings(
        station(tmp_path, [str(shared / f"samples/inmet/*{code}.CSV")], timezone="America/Bahia")
    )
    assert "rows but no values" in found["sources"] and code in found["sources"]
    assert "there is no water temperature" in found["gaps"]


def test_a_station_whose_every_reading_failed_says_so(tmp_path):
    (tmp_path / "a.csv").write_text(as_csv(log().assign(fault="bad_crc")))
    assert "none of the 432 values passed" in warnings(station(tmp_path, ["a.csv"], timezone="UTC"))["gaps"]


def test_a_gauge_with_only_maxima_is_told_how_to_study_them(tmp_path):
    river(30)[["date", W]].rename(columns={W: "water_temp_max_c"}).to_csv(tmp_path / "a.csv", index=False)
    assert "`target: water_temp_max_c`" in warnings(station(tmp_path, ["a.csv"]))["gaps"]


def test_the_build_says_what_a_reader_assumed(tmp_path):
    (tmp_path / "a.csv").write_text("date,Temp,air_temp_c\n2024-03-01,9.5,3.2\n2024-03-02,9.7,3.1\n")
    workspace = station(tmp_path, ["a.csv"])
    assert "read as the water" in workspace.lake.require(workspace.path("readings", "a")).facts["notice"]


def test_moving_the_study_or_regrouping_leaves_the_days_alone(tmp_path):
    (tmp_path / "here").mkdir()
    river(30).to_csv(tmp_path / "here/a.csv", index=False)
    workspace = station(tmp_path / "here", ["a.csv"], group="natural")
    before = workspace.lake.require(workspace.path("daily", "a"))
    shutil.move(tmp_path / "here", tmp_path / "there")
    workspace = station(tmp_path / "there", ["a.csv"], group="urban")
    assert workspace.lake.require(workspace.path("daily", "a")) == before


def test_corrections_change_the_readings_and_not_the_raw_file(tmp_path):
    workspace = corrected(
        tmp_path,
        "Start;End;Action;Variable;Amount;Reason\n"
        "2024-03-01;2024-03-01;Exclude;;;buried in silt\n"
        "2024-03-03 00:00;;shift;water_temp_c;-0,5;ice bath\n",
    )
    assert table(workspace, "daily")[W].dropna().tolist() == pytest.approx([15, 14.5])
    assert table(workspace, "readings")["reason"].value_counts().to_dict() == {
        "excluded: buried in silt": 144,
        "shifted by -0.5: ice bath": 144,
    }
    assert warnings(workspace) == {}
    kept = {workspace.lake.read(path) for path in workspace.lake.files("_raw")}
    assert kept == {(tmp_path / name).read_bytes() for name in ("log.csv", "mend.csv")}


def test_a_clock_is_shifted_before_days_are_made(tmp_path):
    rows = log().assign(time=lambda rows: rows["time"] + pd.Timedelta(hours=12))
    workspace = corrected(tmp_path, "start,end,action,amount,reason\n,,shift_clock,-12,am for pm\n", rows)
    assert table(workspace, "readings")["time"].tolist() == log()["time"].tolist()
    assert table(workspace, "daily")[W].tolist() == pytest.approx([15] * 3)


def test_shifting_an_unset_clock_brings_its_readings_back(tmp_path):
    rows = log(start="2000-01-01").assign(fault="clock_unset")
    hours = (pd.Timestamp("2024-03-01") - pd.Timestamp("2000-01-01")).days * 24
    workspace = corrected(
        tmp_path, f"start,end,action,amount,reason\n,,shift_clock,{hours},field notes\n", rows
    )
    assert table(workspace, "daily").set_index("date")[W]["2024-03-02"] == pytest.approx(15)


def test_a_correction_that_changes_nothing_is_told(tmp_path):
    workspace = corrected(tmp_path, "start,end,action,reason\n2023-03-01,2023-03-02,exclude,silt\n")
    assert "mend.csv, line 2 corrects no reading" in warnings(workspace)["sources"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",,exlude,,,why", "did you mean 'exclude'"),
        (",,exclude,,,", "give a reason"),
        (",,shift,,1,why", "needs a variable"),
        (",,shift,water_temp,1,why", "did you mean 'water_temp_c'"),
        ("2024-03-01,,drift,water_temp_c,1,why", "a start and a later end"),
        (",,shift_clock,,,why", "needs an amount"),
        ("2024-03-02,2024-03-01,exclude,,,why", "ends before it starts"),
        ("2024-03-01T10:00Z,,exclude,,,why", "station's clock"),
        ("soon,,exclude,,,why", "is not a date"),
    ],
)
def test_a_faulty_correction_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(RivertempError, match=rf"mend\.csv, line 2: .*{message}"):
        corrected(tmp_path, f"start,end,action,variable,amount,reason\n{row}\n")


def test_a_misspelt_column_of_corrections_is_refused_and_the_users_own_are_not(tmp_path):
    assert (
        warnings(corrected(tmp_path, "start,end,action,reason,remarks\n,2024-03-01,exclude,silt,JB\n")) == {}
    )
    with pytest.raises(RivertempError, match="did you mean 'variable'"):
        corrected(tmp_path, "start,end,action,reason,varaible\n,,exclude,silt,air_temp_c\n")


def test_probes_are_calibrated_and_count_only_while_deployed(tmp_path):
    zone = "America/Bahia"
    rows = pd.concat([log(zone=zone).assign(probe="good"), log(mean=12, zone=zone).assign(probe="clone")])
    (tmp_path / "log.csv").write_text(as_csv(rows))
    probes = [
        {"start": "2024-03-01 14:00", "end": "2024-03-02"},
        {"probe": "clone", "offset_c": 3},
        {"probe": "typo"},
    ]
    workspace = station(tmp_path, ["log.csv"], timezone=zone, probes=probes)
    assert table(workspace, "daily")[W].tolist() == pytest.approx([np.nan, 15], nan_ok=True)
    assert (table(workspace, "readings")["flag"] == 1).sum() == 2 * (60 + 144)
    assert (
        "`probes` lists typo, which has no readings; there are clone, good" in warnings(workspace)["sources"]
    )


def test_only_a_logged_station_gets_a_plot(tmp_path):
    rows = log()
    rows.loc[100, W] = -127
    (tmp_path / "a.csv").write_text(as_csv(rows))
    study = write_study(tmp_path, {"b": river(30)}, stations=["a", "b"], models=[], timezone="UTC")
    lake = build(study, tmp_path / "lake", "figures/flags").lake
    assert list(lake.files("test/figures/flags")) == ["test/figures/flags/a.png", "test/figures/flags/a.svg"]
    assert b"error code (1)" in lake.read("test/figures/flags/a.svg")


def test_a_mistyped_year_is_left_out_and_does_not_move_the_test_period(tmp_path):
    def tested_from(folder, days):
        workspace = build(write_study(folder, {"a": days}), folder / "lake", "predictions")
        return workspace, export(workspace, "predictions")["origin"].min()

    days = river(800, start="2022-06-01")
    typed = days.assign(date=days["date"].replace(pd.Timestamp("2024-03-01"), pd.Timestamp("2042-03-01")))
    workspace, origin = tested_from(tmp_path / "typed", typed)
    assert origin == tested_from(tmp_path / "without", days[days["date"] != "2024-03-01"])[1]
    assert table(workspace, "daily")["date"].tolist() == days["date"].tolist()
    assert "1 dated in the future" in warnings(workspace)["ranges"]


def test_a_row_dated_tomorrow_comes_in_with_a_later_file_and_not_with_a_later_build(tmp_path, monkeypatch):
    def last_day(now):
        clock = type("Clock", (datetime,), {"now": lambda zone: datetime.fromisoformat(now)})
        monkeypatch.setattr(store, "datetime", clock)
        workspace = station(tmp_path, ["a.csv"], timezone="UTC")
        return workspace, f"{table(workspace, 'daily')['date'].max():%m-%d}"

    river(10, start="2024-03-01").to_csv(tmp_path / "a.csv", index=False)
    workspace, day = last_day("2024-03-09T18:00:00+00:00")
    assert day == "03-09"
    first = workspace.lake.require(path := workspace.path("readings", "a"))
    (workspace.lake.root / path).unlink()
    assert last_day("2024-03-20T18:00:00+00:00")[0].lake.require(path).sha256 == first.sha256
    river(11, start="2024-03-01").to_csv(tmp_path / "a.csv", index=False)
    assert last_day("2024-03-20T18:00:00+00:00")[1] == "03-11"


def test_a_drift_is_corrected_in_a_straight_line_and_signed(tmp_path):
    workspace = corrected(
        tmp_path,
        "start,end,action,variable,amount,start_amount,reason,by\n"
        "2024-03-01 12:00,2024-03-03 12:00,drift,water_temp_c,-0.5,0.1,ice baths,AB\n",
    )
    readings = table(workspace, "readings")
    added = np.concatenate([np.zeros(72), np.linspace(0.1, -0.5, 289), np.zeros(71)])
    assert (readings["value"] - log()[W]).tolist() == pytest.approx(added)
    assert set(readings["reason"].dropna()) == {"drift corrected by +0.1 to -0.5: ice baths (by AB)"}


def test_a_drift_of_daily_values_is_whole_on_its_last_day(tmp_path):
    days = river(7, start="2024-03-01")[["date", W]]
    mend = "start,end,action,variable,amount,reason\n2024-03-02,2024-03-06,drift,water_temp_c,1,bath\n"
    daily = table(corrected(tmp_path, mend, days), "daily")
    assert (daily[W] - days[W]).tolist() == pytest.approx([0, 0, 0.25, 0.5, 0.75, 1, 0])


def test_accepting_the_first_day_of_a_step_lets_the_rest_follow_but_not_the_impossible(tmp_path):
    days = river(230)
    days.loc[200:, W] -= 9
    days.loc[220, W] = 85
    mend = "start,end,action,reason\n2019-07-20,2019-07-20,accept,new intake\n2019-08-09,,accept,fine\n"
    daily = table(corrected(tmp_path, mend, days), "daily")
    assert np.flatnonzero(daily[W].isna()).tolist() == [220]


def test_flagged_periods_can_be_pasted_back_as_they_are_or_accepted(tmp_path):
    zone = "America/New_York"
    rows = log(days=6, start="2024-03-08", zone=zone)
    rows.loc[[100, 101, 500], W] += 5
    days = river(150)
    days.loc[130:132, W] = 0.0
    days.loc[20, "date"] = pd.Timestamp("2091-01-21")
    (tmp_path / "a.csv").write_text(as_csv(rows))
    days.to_csv(tmp_path / "b.csv", index=False)

    def reviewed(text):
        (tmp_path / "review.csv").write_text(text)
        stations = [{"station": name, "corrections": "review.csv"} for name in "ab"]
        study = write_study(tmp_path, stations=stations, models=[], timezone=zone)
        workspace = build(study, tmp_path / "lake", "flagged_periods")
        return export(workspace, "flagged_periods"), export(workspace, "readings")

    periods, before = reviewed("start,end,action,reason\n")
    assert periods.query("variable == @W")[["station", "start", "end", "reason"]].to_numpy().tolist() == [
        ["a", "2024-03-08 16:40:00", "2024-03-08 16:50:00", "spike"],
        ["a", "2024-03-11 12:20:00", "2024-03-11 12:20:00", "spike"],
        ["b", "2019-05-11", "2019-05-13", "jump"],
        ["b", "2091-01-21", "2091-01-21", "dated in the future"],
    ]
    left, after = reviewed(to_csv(periods))
    assert left.empty
    assert (after["flag"] == 1).tolist() == (before["flag"] == 1).tolist()
    _, after = reviewed(to_csv(periods.assign(action="accept")))
    assert (after.loc[before["flag"] != 1, "flag"] == 1).all()


def test_excluding_the_first_weeks_of_a_fault_does_not_hide_the_rest(tmp_path):
    days = river(260)
    days.loc[200:, W] = 0.0
    workspace = corrected(tmp_path, "start,end,action,reason\n2019-07-20,2019-09-05,exclude,jump\n", days)
    assert table(workspace, "daily")[W].count() == 200


def test_corrections_for_other_stations_alone_are_told(tmp_path):
    workspace = corrected(tmp_path, "station,start,end,action,reason\nUpper A,,,exclude,silt\n")
    assert table(workspace, "daily")[W].count() == 3
    assert "mend.csv, line 2 is for Upper A" in warnings(workspace)["sources"]


@pytest.mark.parametrize("value", [0.0, 41.5])
def test_a_doubtful_last_value_starts_no_forecast(tmp_path, value):
    days = river(500)
    days.loc[499, W] = value
    workspace = build(write_study(tmp_path, {"a": days}, timezone="UTC"), tmp_path / "lake", "scores")
    [issue] = issue_forecasts(workspace, today=(days["date"][499] + pd.Timedelta(days=1)).date())
    assert set(issue.rows["predicted_c"]) == {days[W][498]}
    assert f"{value:g} °C on 2020-05-14 is flagged (jump)" in warnings(workspace)["last_day"]
