"""Pulling into an inbox: every reading once, whatever happens to the cable, the logger or the inbox."""

import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger import health
from rivertemp_pipeline.logger import pull as pulling
from tests.firmware.rig import LEFT, RIGHT, START


@pytest.fixture
def inbox(tmp_path):
    return tmp_path / "inbox" / "upper"


def pull(rig, inbox, now=None, **options):
    """What the pull said."""
    said = []
    with rig.link(now) as link:
        pulling.pull(link, inbox, said.append, **options)
    return "\n".join(said)


def rows(inbox):
    return pd.concat(pd.read_csv(path, comment="#") for path in sorted(inbox.glob("*.csv")))


def notes(inbox):
    return [
        line for path in sorted(inbox.iterdir()) for line in path.read_text().splitlines() if line[0] == "#"
    ]


def test_the_file_has_the_readings_their_faults_and_the_drift(rig, inbox):
    pull(rig, inbox)
    rig.order("remove", RIGHT)
    rig.run_samples(1)
    said = pull(rig, inbox, lambda: rig.clock() - pd.Timedelta(seconds=75))
    first, second = sorted(inbox.iterdir())
    assert first.read_text().splitlines()[-1] == f"2000-01-01T00:00:00Z,{RIGHT},-0.5000,clock_unset,3.30,1"
    assert "# restart: power_lost before 0" in notes(inbox)
    assert second.name.endswith("-0000003-0000004.csv")
    lines = second.read_text().splitlines()
    assert lines[0] == "# rivertemp logger file, format 1"
    assert int(lines[5].removeprefix("# clock_drift_s: ")) == pytest.approx(75, abs=2)
    assert lines[6] == "# next: 5"
    assert lines[-3:] == [
        "time,probe,water_temp_c,fault,supply_v,sequence",
        f"2026-01-10T00:00:00Z,{LEFT},4.0625,,3.30,3",
        f"2026-01-10T00:00:00Z,{RIGHT},,no_probe,3.30,4",
    ]
    assert f"1 of them are marked no_probe from {RIGHT}" in said
    assert "s ahead of the computer's" in said


def test_a_pull_brings_only_what_the_inbox_lacks(rig, inbox):
    for _ in range(3):
        rig.run_samples(2)
        pull(rig, inbox)
    assert pull(rig, inbox) == ""
    everything = rows(inbox)
    assert list(everything.sequence) == [0, 1, *range(3, 15)]
    sorted(inbox.iterdir())[1].unlink()
    assert "wrote 4 readings" in pull(rig, inbox)
    pd.testing.assert_frame_equal(rows(inbox), everything)


def test_files_tidied_into_a_subfolder_still_count(rig, inbox):
    pull(rig, inbox)
    [file] = inbox.iterdir()
    (inbox / "2026").mkdir()
    file.rename(inbox / "2026" / file.name)
    assert pull(rig, inbox) == ""


def test_a_pulled_cable_keeps_what_arrived_and_the_next_pull_resumes(bench, inbox, monkeypatch):
    monkeypatch.setattr(pulling, "RECORDS_PER_FILE", 200)
    bench.insert_chip(holding=range(900))
    bench.deploy()
    held = [0]
    for length in (5_000, 30_000):
        bench.order("pull-cable", length)
        with pytest.raises(RivertempError, match="the connection was lost"):
            pull(bench, inbox)
        held.append(len(rows(inbox)))
        bench.order("plug", 1)
    assert 0 < held[1] < held[2] < 900
    pull(bench, inbox)
    assert list(rows(inbox).sequence) == list(range(902))
    assert list(rows(inbox).water_temp_c[:900]) == [(n % 400 - 16) / 16 for n in range(900)]


def test_records_overwritten_or_damaged_before_a_pull_are_reported_once(bench, inbox):
    bench.insert_chip(holding=range(100))
    bench.deploy()
    pull(bench, inbox)
    bench.order("power", 0)
    bench.insert_chip(holding=range(2200))
    bench.overwrite_chip(1000 * 32 + 24, b"\x01")
    bench.order("power", 1)
    said = pull(bench, inbox)
    assert "records 103 to 255 were overwritten" in said
    assert "records 1000 to 1000 were damaged" in said
    assert {"# overwritten: 103-255", "# damaged: 1000-1000"} <= set(notes(inbox))
    assert pull(bench, inbox) == ""


def trusted_times(inbox):
    found = rows(inbox).query(f"probe == '{LEFT}' and fault.isna()")
    return [(time - START).total_seconds() for time in pd.to_datetime(found.time)]


def test_a_clock_that_is_far_off_stops_the_pull_until_one_side_is_trusted(rig, inbox):
    rig.run_samples(2)
    with rig.link(lambda: START + pd.Timedelta(hours=-3, minutes=14.9999)) as link:
        link.set_clock()  # from a laptop that took its local time for UTC
    rig.run_samples(2)

    def right_time():
        return rig.clock() + pd.Timedelta(hours=3)

    with pytest.raises(RivertempError, match=r"10,80\d s behind .* `--trust computer`"):
        pull(rig, inbox, right_time)
    assert not inbox.exists()
    assert "moved the times of 4 of them" in pull(rig, inbox, right_time, trust="computer")
    assert trusted_times(inbox) == pytest.approx([0, 600, 1200, 1800], abs=2)
    assert any(note.startswith("# redated: 8-11 by 10") for note in notes(inbox))
    as_it_is = inbox.with_name("copy")
    pull(rig, as_it_is, right_time, trust="logger")
    assert trusted_times(as_it_is) == [0, 600, 1200 - 10_800, 1800 - 10_800]


@pytest.mark.parametrize("break_in_power", [True, False])
def test_readings_under_an_unset_clock_are_dated_back_to_its_last_stop(rig, inbox, break_in_power):
    rig.order("clock", "lose-power")
    rig.run_samples(3)
    rig.order("clock", "lose-power")
    rig.power_cycle() if break_in_power else rig.order("reset")  # a brief dip leaves the board's RAM intact
    offset = START - rig.clock()
    rig.run_samples(80)

    def right_time():
        return rig.clock() + offset

    with rig.link(right_time) as link, pytest.raises(RivertempError, match="first date the readings"):
        health.set_clock(link)
    with pytest.raises(RivertempError, match="last 162 readings with an unset clock"):
        pull(rig, inbox, right_time)
    pull(rig, inbox, right_time, trust="computer")
    assert trusted_times(inbox) == pytest.approx([600 * i for i in range(81)], abs=2)
    assert (rows(inbox).fault == "clock_unset").sum() == 2 + 6


def test_a_redated_file_that_was_removed_comes_back_redated_until_the_logger_is_trusted(rig, inbox):
    rig.run_samples(2)

    def pulled_again(now, **options):
        for file in inbox.glob("*.csv"):
            file.unlink()
        pull(rig, inbox, now, **options)
        return trusted_times(inbox)

    def right_time():
        return rig.clock() + pd.Timedelta(hours=3)

    redated = pulled_again(right_time, trust="computer")
    assert redated == pytest.approx([10_800, 11_400], abs=2) and pulled_again(right_time) == redated
    assert pulled_again(right_time, trust="logger") == pulled_again(None) == [0, 600]

    redated = pulled_again(right_time, trust="computer")
    with rig.link(lambda: START + pd.Timedelta(hours=3, minutes=14.9999)) as link:
        link.set_clock()
    rig.run_samples(1)
    assert pulled_again(None) == [*redated, 12_000]


def test_a_redating_by_a_wrong_computer_is_undone_once_the_clocks_agree(rig, inbox):
    rig.run_samples(2)
    pull(rig, inbox, lambda: rig.clock() + pd.Timedelta(hours=3), trust="computer")
    for file in inbox.glob("*.csv"):
        file.unlink()
    pull(rig, inbox)
    assert trusted_times(inbox) == [0, 600]
    assert "# redated: " in next(inbox.glob("*.csv")).read_text()  # so it outranks the lake's wrong copy


def test_a_second_logger_is_refused_until_it_is_confirmed(rig, new_rig, inbox):
    pull(rig, inbox)
    other = new_rig()
    other.deploy()
    with pytest.raises(RivertempError, match=r"its files are from logger .* add --new-logger"):
        pull(other, inbox)
    assert len(rows(inbox)) == 2
    pull(other, inbox, new_logger=True)
    other.run_samples(1)
    pull(other, inbox)
    assert len(rows(inbox)) == 6


def test_a_logger_moved_to_another_station_leaves_the_first_river_behind(rig, inbox):
    lower = inbox.with_name("lower")
    rig.run_samples(1)
    pull(rig, inbox, other_inboxes=[lower])
    rig.run_samples(1)
    with pytest.raises(RivertempError, match=r"was last pulled into .*upper"):
        pull(rig, lower, other_inboxes=[inbox])
    pull(rig, lower, other_inboxes=[inbox], new_logger=True)
    assert list(rows(lower).sequence) == [5, 6]
    with pytest.raises(RivertempError, match=r"was last pulled into .*lower"):
        pull(rig, inbox, other_inboxes=[lower])


def test_a_replaced_memory_chip_is_pulled_from_its_start(rig, inbox):
    rig.run_samples(3)
    pull(rig, inbox)
    rig.insert_chip(unique_id=9)
    rig.run_samples(1)
    assert "new or erased memory chip" in pull(rig, inbox)
    assert sorted(rows(inbox).sequence) == [0, 0, 1, 1, *range(3, 9)]


def test_the_chip_of_a_drowned_logger_can_be_read_in_another_board(rig, new_rig, inbox):
    pull(rig, inbox)
    rig.run_samples(2)
    rig.order("power", 0)
    rescuer = new_rig()
    rescuer.deploy()
    rescuer.order("chip", rig.chip, 1)
    pull(rescuer, inbox)
    assert sorted(rows(inbox).sequence) == [0, 1, 3, 4, 5, 6]


def test_a_logger_without_memory_or_an_inbox_that_cannot_be_written_is_an_error(rig, inbox):
    inbox.parent.touch()
    with pytest.raises(RivertempError, match="the logger still has every record"):
        pull(rig, inbox)
    rig.order("chip")
    with pytest.raises(RivertempError, match="the memory chip does not answer"):
        pull(rig, inbox)


def test_watch_outlasts_a_pulled_cable(rig, inbox):
    said, visits = [], iter(range(3))

    def pull_once(link):
        pulling.pull(link, inbox, lambda _: None, trust="logger")
        visit = next(visits)
        if visit == 2:
            raise KeyboardInterrupt
        rig.run_samples(1)
        if visit == 0:
            rig.order("plug", 1)  # out, and in again

    with pytest.raises(KeyboardInterrupt):
        pulling.watch(rig.port, pull_once, 0.01, said.append)
    assert list(rows(inbox).sequence) == [0, 1, 3, 4, 5, 6]
    assert len(said) == 1
    assert "waiting for the logger" in said[0]
