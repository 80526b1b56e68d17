import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.sources import inbox as module
from rivertemp_pipeline.sources.inbox import whole_lines
from tests.logs import as_csv, log
from tests.studies import build, write_study

ROWS = log()


class Logged:
    """A study of one station with an inbox."""

    def __init__(self, folder):
        self.folder, self.inbox = folder, folder / "inbox"
        self.inbox.mkdir()

    def build(self, corrections=None, **settings):
        source = {"kind": "inbox", "path": "inbox", "settle_s": 0, **settings}
        study = write_study(
            self.folder,
            stations=[{"station": "a", "corrections": corrections}],
            sources=[source],
            timezone="UTC",
            models=[],
        )
        workspace = build(study, self.folder / "lake", "daily")
        self.lake, self.readings = workspace.lake, workspace.lake.table(workspace.path("readings", "a"))
        self.check = self.lake.require(workspace.path("raw/inbox/a/inbox")).checks[0]
        return self.readings.loc[self.readings["flag"] == 1, "value"].tolist()

    def drop(self, name, content):
        (self.inbox / name).write_text(content if isinstance(content, str) else as_csv(content))


@pytest.fixture
def logged(tmp_path):
    return Logged(tmp_path)


def values(rows):
    return rows["water_temp_c"].tolist()


def test_an_empty_inbox_builds(logged):
    assert logged.build() == []


def test_copies_growth_and_overlaps_add_each_reading_once(logged):
    logged.drop("one.csv", ROWS[:100])
    logged.drop("copy of one.csv", ROWS[:100])
    assert logged.build() == values(ROWS[:100])
    logged.drop("one.csv", ROWS[:200])
    logged.drop("two.csv", ROWS[150:])
    assert logged.build() == values(ROWS)
    assert len(logged.readings) == len(ROWS) and logged.check.passed


def test_readings_stay_when_their_file_leaves_or_is_overwritten(logged):
    logged.drop("LOG.CSV", ROWS[:200])
    logged.build()
    logged.drop("LOG.CSV", ROWS[200:])
    assert logged.build() == values(ROWS)
    (logged.inbox / "LOG.CSV").unlink()
    assert logged.build() == values(ROWS)


def test_a_mended_file_comes_before_its_older_self(logged):
    logged.drop("one.csv", ROWS)
    logged.build()
    logged.drop("one.csv", log(mean=15.5))
    assert logged.build() == values(log(mean=15.5))


def test_a_file_taken_by_mistake_can_be_withdrawn(logged):
    logged.drop("other river.csv", log(mean=9))
    logged.drop("ours.csv", ROWS)
    logged.build()
    assert logged.build(ignore=["Other*"]) == values(ROWS)


@pytest.mark.parametrize("junk", ["", "dear diary\n", "time,water_temp_c\n", "PK\x03\x04 cut short"])
def test_a_bad_file_is_set_aside_kept_and_blocks_nothing(logged, junk):
    logged.drop("bad.csv", junk)
    logged.drop("good.csv", ROWS)
    assert logged.build() == values(ROWS)
    assert not logged.check.passed and logged.check.message.startswith("bad.csv is skipped: ")
    assert junk.encode() in map(logged.lake.read, logged.lake.files("_raw"))
    assert (logged.inbox / "bad.csv").read_text() == junk


def test_transfers_under_way_are_not_taken(logged):
    for name in (".one.csv.part", "one.csv.crdownload", "Thumbs.db"):
        logged.drop(name, ROWS)
    assert logged.build() == [] and logged.check.passed


def test_a_growing_file_waits_and_holds_up_no_other(logged, monkeypatch):
    logged.drop("done.csv", ROWS[:100])
    logged.drop("growing.csv", ROWS[100:200])
    monkeypatch.setattr(module.time, "sleep", lambda seconds: logged.drop("growing.csv", ROWS[100:]))
    assert logged.build(settle_s=600) == values(ROWS[:100])
    for file in logged.inbox.iterdir():
        os.utime(file, (0, 0))
    assert logged.build(settle_s=600) == values(ROWS)


def test_a_half_written_line_waits_for_its_end(logged):
    logged.drop("one.csv", as_csv(ROWS)[:-4])
    assert logged.build() == values(ROWS[:-1])
    assert "may be half written" in logged.check.message
    logged.drop("one.csv", as_csv(ROWS)[:-1])
    assert logged.build() == values(ROWS) and logged.check.passed


@given(st.lists(st.integers(-32, 500), min_size=4, max_size=20), st.sampled_from(["utf-8", "utf-16"]))
def test_no_cut_of_the_last_line_gets_through(sixteenths, encoding):
    lines = [f"2024-03-01 00:{minute:02},{raw / 16:.2f}" for minute, raw in enumerate(sixteenths)]
    above, whole = ("\r\n".join(lines[:-1]) + "\r\n").encode(encoding), "\r\n".join(lines).encode(encoding)
    for cut in range(len(above), len(whole) - (encoding == "utf-16")):
        assert whole_lines(whole[:cut]) == above


def test_a_clock_that_restarted_in_2000_adds_no_days(logged):
    logged.drop("one.csv", ROWS)
    logged.drop("two.csv", log(start="2000-01-05"))
    assert logged.build() == values(ROWS)


def test_an_old_record_keeps_its_year_2000(logged):
    rows = log(days=40, start="1999-12-10", step="3h")
    logged.drop("one.csv", rows)
    assert logged.build() == values(rows)


def test_a_renamed_file_counts_once(logged):
    logged.drop("one.csv", ROWS[:200])
    logged.build()
    (logged.inbox / "one.csv").unlink()
    logged.drop("march.csv", ROWS)
    assert logged.build() == values(ROWS) and len(logged.readings) == len(ROWS)


def test_many_small_pulls_read_as_their_rows_do(logged):
    for start in range(0, len(ROWS), 40):
        rows = ROWS[start : start + 50].assign(probe="28-A1", fault="")
        logged.drop(f"{start:04}.csv", f"# rivertemp logger file, format 1\n# pulled: 1\n{as_csv(rows)}")
    assert logged.build() == values(ROWS) and len(logged.readings) == len(ROWS)
    (logged.folder / "mend.csv").write_text("start,end,action,file,reason\n,,exclude,0080.csv,on the bench\n")
    assert logged.build("mend.csv") == values(ROWS.drop(index=range(90, 120)))


def test_real_logs_go_the_same_way(logged, shared):
    for name in ("hobo_charlies_creek.csv", "ds18b20_rtc_unset.log", "ds18b20_millis_resets.csv"):
        (logged.inbox / name).write_bytes((shared / "samples/loggers" / name).read_bytes())
    logged.build()
    water = logged.readings.loc[logged.readings["variable"] == "water_temp_c", "value"]
    assert (len(water), water.mean()) == pytest.approx((2976, 16.1416), abs=1e-4)
    assert logged.check.message.count("is skipped") == 2 and "never set" in logged.check.message


def pulled(count, hour, sequences, note="", log="0000000B"):
    head = f"# rivertemp logger file, format 1\n# log: {log}\n# next: {count}\n{note}"
    rows = (f"2024-06-01T{hour:02}:{number}0:00Z,28A,12.{number},,3.30,{number}\n" for number in sequences)
    return head + "time,probe,water_temp_c,fault,supply_v,sequence\n" + "".join(rows)


def test_a_record_that_was_pulled_twice_counts_once_at_the_time_that_was_chosen(logged):
    def hours(name, content):
        logged.drop(name, content)
        logged.build()
        return logged.readings.query("variable == 'water_temp_c'")["time"].dt.hour.tolist()

    assert hours("a.csv", pulled(1, 5, [1, 2])) == [5, 5]
    assert hours("a.csv", pulled(2, 8, [1, 2], "# redated: 1-2 by 10800 s\n")) == [8, 8]
    assert hours("b.csv", pulled(3, 5, [1, 2, 3])) == [5, 8, 8]
    assert hours("c.csv", pulled(10, 6, [1, 2], "# trusted: computer\n")) == [5, 6, 6]
    assert hours("c.csv", pulled(10, 5, [1, 2], "# trusted: logger\n")) == [5, 5, 5]
    assert hours("d.csv", pulled(5, 9, [1], log="0000000C")) == [5, 5, 5, 9]
