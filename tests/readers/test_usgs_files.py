import json

import pytest

from tests.files import read, refusal, stamps

CFS = 0.028316846592


def rdb(headings, *rows):
    lines = ["# USGS", f"agency_cd site_no datetime {headings}", "5s 15s 20d 14n 10s", *rows]
    return "".join(line.replace(" ", "\t").replace("@", " ") + "\n" for line in lines)


def test_ice_is_a_missing_value(shared):
    frame = read((shared / "samples/usgs/dv_06214500_2026-01-10_2026-01-25.rdb").read_bytes())
    assert frame["discharge_m3s"][0] == pytest.approx(2660 * CFS)
    assert frame["discharge_m3s"].isna().tolist() == [False] * 8 + [True] * 8


def test_statistics_are_told_apart_and_an_estimated_temperature_is_no_observation():
    text = rdb(
        "00010_00010_00001 2_00010_00002 3_00010_00003 3_00010_00003_cd 4_00060_00003 4_00060_00003_cd",
        "USGS 01 2024-01-13 9 5 7 A 100 A:e",
        "USGS 01 2024-01-14 Eqp *** 6 A:e Ssn P",
    )
    frame = read(text).drop(columns=["date", "station"])
    assert frame.iloc[0].to_dict() == pytest.approx(
        {"water_temp_max_c": 9, "water_temp_min_c": 5, "water_temp_c": 7, "discharge_m3s": 100 * CFS}
    )
    assert frame.iloc[1].isna().all()


def test_each_site_has_its_own_columns():
    text = rdb("1_00060_00003", "USGS 01 2024-01-13 100") + rdb("2_00010_00003", "USGS 02 2024-01-13 7")
    assert read(text)[["water_temp_c", "discharge_m3s"]].notna().to_numpy().tolist() == [[0, 1], [1, 0]]
    assert read(text, station="USGS-02")["water_temp_c"].tolist() == [7]
    assert "line 9" in refusal(text + "USGS\t02\t2024-01-14\twarm\n")


def test_two_daily_sensors_are_asked_about():
    text = rdb("81559_00010_00003 81560_00010_00003", "USGS 01 2024-01-13 7 8")
    assert "'81559_00010_00003', '81560_00010_00003'" in refusal(text)
    assert read(text, columns={"81560_00010_00003": "water_temp_c"})["water_temp_c"].tolist() == [8]


def test_a_chosen_series_keeps_its_unit():
    text = rdb("1_00060_00003 2_00060_00003", "USGS 01 2024-01-13 7 100")
    assert read(text, columns={"2_00060_00003": "discharge_m3s"})["discharge_m3s"][0] == pytest.approx(
        100 * CFS
    )


def test_instantaneous_values_follow_their_zone_column():
    text = rdb("tz_cd 81559_00010", "USGS 01 2023-11-05@01:30 CDT 7", "USGS 01 2023-11-05@01:30 CST 8")
    assert stamps(read(text)) == ["2023-11-05 06:30", "2023-11-05 07:30"]


def test_legacy_json_gives_each_sites_discharge_and_no_sentinel(shared):
    reply = json.loads((shared / "samples/usgs/waterservices_dv.txt").read_bytes())
    series = next(
        each for each in reply["value"]["timeSeries"] if each["name"] == "USGS:01491000:00060:00003"
    )
    first, second = series["values"][0]["value"]
    second["value"] = "-999999"
    frame = read(json.dumps(reply), station="01491000")
    assert stamps(frame) == ["2020-02-14 00:00", "2020-02-15 00:00"]
    assert frame["discharge_m3s"].dropna().tolist() == [pytest.approx(float(first["value"]) * CFS)]


def test_saved_replies_of_todays_services_are_recognised(shared):
    assert len(read((shared / "samples/usgs/daily_03606500_00060_page1.json").read_bytes())) == 5
    assert "air_temp_c" in read((shared / "samples/open_meteo/open_meteo_archive.json").read_bytes())
