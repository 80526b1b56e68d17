"""Logs of Arduino sketches, captures of the serial monitor, and HOBO's exports."""

import pytest

from tests.files import read, refusal, stamps

SIXTEENTHS = [12.06, 12.19, 12.31, 12.44]


def log(line, header=""):
    return header + "".join(
        line.format(m=f"{m:02}", t=t, f=t * 1.8 + 32) + "\n" for m, t in enumerate(SIXTEENTHS)
    )


@pytest.mark.parametrize(
    "text",
    [
        log("2024-01-13 09:{m}:00,{t}"),
        log("2024/1/13,9:{m}:0,{t},{f:.2f}", "Initializing SD card...\ncard initialized.\n"),
        log("2024,1,13,9,{m},0,{t}"),
        log("13.01.2024 09:{m}:00 {t}"),
        log("2024-01-13T09:{m}:00Z, 1{m}, 28ff, {t}", "# Date, millis, sensor_id, spot_meas\n"),
        log('1{m},17051364{m},"2024/1/13 9:{m}:0",{t},3.3', "millis,stamp,datetime,temp,vcc\n"),
        log("2024-01-13 09:{m}:00,{t},{f:.3f}", "time,TempC,TempF\n"),
        log("2024-01-13 09:{m}:00,{t}C", "time,temp\n"),
        log("2024-01-13 09:{m}:00 Temperature: {t} °C", "=~=~=~ PuTTY log 2025.05.01 10:00:00 =~=~=~\n"),
        log("Date: 13/01/2024 Time: 09:{m}:00 Temp C: {t} Temp F: {f:.2f}"),
        log("2024/1/13 (Saturday) 9:{m}:00\nRequesting temperatures...DONE\nTemperature is: {t}\n"),
        log("[2024-01-13 09:{m}:00] Sensor 1: {t}*C"),
        log("2024-01-13 09:{m}:00 -> {t}°C | {f:.2f}°F"),
        log("17:45:{m}.123 -> 2024-01-13 09:{m}:00,{t}", "17:44:00.000 -> time,temp\n"),
        log(
            "{m},01/13/24 09:{m}:00 AM,{t},5.1",
            '"Plot Title: 1"\n"#","Date Time, GMT+00:00","Temp, °C","Lux"\n',
        ),
        log(
            "{m},01/13/2024 04:{m}:00,{f:.3f},",
            "#,Date-Time (EST/EDT),Ch: 1 - Temperature   (°F),Host Connect\n",
        ),
        log(
            "01/13/24,06:{m}:00,{t}",
            'Date,"Time, GMT-03:00","Temp, °C (LGR S/N: 1, SEN S/N: 1, LBL: Water)"\n',
        ),
        log("01/13/24 09:{m}:00.0,{f:.2f},{t}", "Date Time,Temperature (*F) c:1,Temperature (*C) c:1\n"),
        log(
            "2024-01-13 04:{m}:00,{t},31.25",
            "Sampling Feature UUID: 1\nMayfly,MaximDS18,MaximDS3231\nMayfly,temperature,temperature\n"
            "Mayfly,degreeCelsius,degreeCelsius\nDate and Time in UTC-5,DS18Temp,BoardTemp\n",
        ),
    ],
)
def test_every_sketch_gives_the_same_readings(text):
    frame = read(text, timezone="UTC")
    assert stamps(frame) == [f"2024-01-13 09:0{minute}" for minute in range(4)]
    assert frame["water_temp_c"].tolist() == pytest.approx(SIXTEENTHS)


@pytest.mark.parametrize("line", ["Temperature: {t} C", "{t}"])
def test_the_serial_monitors_stamps_need_a_first_day_and_pass_midnight(line):
    clocks = ("23:58", "23:59", "00:00", "00:01")
    text = "".join(f"{c}:00.250 -> {line.format(t=t)}\n" for c, t in zip(clocks, SIXTEENTHS, strict=True))
    assert "first_day" in refusal(text)
    frame = read(text, first_day="2024-01-13", timezone="UTC")
    assert stamps(frame)[1:3] == ["2024-01-13 23:59", "2024-01-14 00:00"]


def test_numbers_without_a_heading_or_the_probes_steps_are_not_taken_for_water():
    assert "column 2" in refusal("".join(f"2024-01-13 09:0{m}:00,{m}.17\n" for m in range(9)), timezone="UTC")


def test_the_airs_probe_is_not_taken_for_the_waters():
    frame = read(log("2024-01-13T09:{m}Z,{t},2{t}", "time,probe1,air\n").replace(",21", ",2"))
    assert frame["water_temp_c"].tolist() == SIXTEENTHS


def test_a_temperature_logged_beside_the_weather_is_asked_about():
    assert "of the air or of the water" in refusal("time,temp,humidity\n2024-01-13T09:00Z,25,80\n")


@pytest.mark.parametrize("header", ["time,probe,water_temp_c\n", ""])
@pytest.mark.parametrize("rom", ["28-51-4D-55-4C-00-00-01", "28 51 4C 00 1F", "28:51:4C:1F"])
def test_a_probes_code_is_never_read_as_a_temperature(header, rom):
    assert read(log(f"2024-01-13T09:{{m}}:00Z,{rom},{{t}}", header))["water_temp_c"].tolist() == SIXTEENTHS


def test_several_probes_give_a_row_each():
    frame = read("time,T1,T2,Air temp\n2024-01-13T09:00Z,5,6,1\n")
    assert frame[["probe", "water_temp_c"]].to_numpy().tolist() == [["1", 5], ["2", 6]]
    assert frame["air_temp_c"].count() == 1


def test_error_codes_stay_for_quality_control_in_either_unit():
    assert read("time,temp_f\n2024-01-13T09:00Z,-196.6\n2024-01-13T09:10Z,185\n")[
        "water_temp_c"
    ].tolist() == [-127, 85]
    assert read("time,temp\n2024-01-13T09:00Z,85\n")["water_temp_c"].tolist() == [85]


def test_a_repeated_stamp_is_marked_and_costs_no_other_reading():
    frame = read(
        "time,temp\n2024-01-13T09:00Z,5\n2024-01-13T09:10Z,6\n2024-01-13T09:00Z,7\n2024-01-13T09:10Z,6\n"
    )
    assert frame["water_temp_c"].tolist() == [5, 7, 6]
    assert frame["fault"].fillna("").tolist() == ["", "repeated_stamp", ""]


def test_line_noise_and_restarts_cost_only_their_own_lines():
    lines = [f"2024-01-13 09:{minute:02}:00,5.5".encode() for minute in range(50)]
    lines[10:10] = [b"Logger starting", b"time,temp", b"2165/165/165 165:165:85,5.5", b"\xff\xfe\0"]
    frame = read(
        b"\n".join([b"time,temp", *lines, b"2024-01-13 09:50:00,5.\xff", b"2024-01-"]), timezone="UTC"
    )
    assert frame["water_temp_c"].count() == 50 and frame["fault"].dropna().tolist() == ["unreadable"]
    assert "skipped, as the time cannot be read: line 14" in frame.attrs["notes"]
    assert "skipped, as remarks, totals or headings: lines 12-13, 15, 57" in frame.attrs["notes"]


def test_a_clock_that_starts_from_2000_marks_its_rows_or_is_refused():
    unset = log("2000-01-01 00:{m}:07,{t}", "time,temp\n")
    assert "never set" in refusal(unset)
    frame = read(unset + log("2024-01-13 09:{m}:00,{t}"), timezone="UTC")
    assert frame["fault"].fillna("").tolist() == ["clock_unset"] * 4 + [""] * 4


def test_a_real_record_may_pass_through_2000():
    assert "fault" not in read("time,temp\n2000-01-01T00:00Z,5.1\n2000-01-01T01:00Z,5.2\n")


def test_our_own_loggers_faults_are_kept_and_displace_nothing():
    frame = read("""
        # rivertemp logger file, format 1
        # clock_set: 2026-01-01T00:00:00Z, by 3 s
        time,probe,water_temp_c,fault,supply_v,sequence
        2026-01-01T00:00:00Z,28-A1,4.1250,clock_unset,3.29,127
        2026-01-01T00:00:00Z,28-A1,-0.0625,,3.29,128
        2026-01-01T00:00:00Z,28-3B,,bad_crc,3.29,129
        2026-01-01T00:00:00Z,,,no_probe,3.29,130
    """)
    assert frame[frame["fault"].isna()][["probe", "water_temp_c"]].to_numpy().tolist() == [["28-A1", -0.0625]]
    assert sorted(frame["fault"].dropna()) == ["bad_crc", "clock_unset", "no_probe"]
    assert set(stamps(frame)) == {"2026-01-01 00:00"} and "time" in frame


@pytest.mark.parametrize(
    ("name", "first"),
    [("hobo_r4streams_degF", "2016-10-09 05:00"), ("hobo_charlies_creek", "2017-07-26 21:00")],
)
def test_a_hobo_files_own_offset_outranks_the_stations_zone(shared, name, first):
    frame = read((shared / f"samples/loggers/{name}.csv").read_bytes(), timezone="Asia/Tokyo")
    assert stamps(frame)[0] == first
