"""The sketch's probes, clock, sleep and watchdog, seen through its own dump."""

from datetime import timedelta

import pytest

from rivertemp_pipeline.logger.protocol import ClockSet
from tests.firmware.rig import LEFT, RIGHT, SPARE, START, rom, with_crc8

TEN_MINUTES = timedelta(minutes=10)
# Two scratchpads of real probes, from github.com/kizniche/Mycodo/issues/404.
REAL_SCRATCHPADS = ["E1-00-4B-46-7F-FF-0C-10-F8", "EE-00-4B-46-7F-FF-02-10-DE"]


def seen(rig, probe=LEFT):
    return [s.reading.fault or s.reading.water_temp_c for s in rig.samples() if s.reading.probe == probe]


def times(rig):
    return [sample.time for sample in rig.samples() if sample.reading.probe == LEFT]


@pytest.mark.parametrize("board", ["pro-mini", "nano", "uno"])
def test_each_board_logs_what_the_probes_feel_on_the_dot(new_rig, board):
    rig = new_rig(board)
    rig.deploy()
    fed = [-55, -10.125, -1, -0.9375, -0.0625, 0, 0.0625, 25, 84.9375, 125]
    for celsius in fed:
        rig.water(LEFT, celsius)
        rig.run_samples(1)
    assert seen(rig) == fed
    assert seen(rig, RIGHT) == [-0.5] * len(fed)
    assert times(rig) == [START + i * TEN_MINUTES for i in range(len(fed))]
    assert rig.order("report")["violation"] == ""


@pytest.mark.parametrize(
    ("hertz", "breach"),
    [(16_000_000, "low pulse"), (8_400_000, "low pulse"), (7_100_000, "presence"), (4_000_000, "low pulse")],
)
def test_the_rig_notices_bus_timing_outside_the_datasheet(new_rig, hertz, breach):
    rig = new_rig(hertz=hertz)
    rig.order("power", 1)
    assert rig.run(5)["violation"].startswith(breach)


def test_the_tests_crc_agrees_with_real_probes():
    assert [with_crc8(pad[:-3].replace("-", "")) for pad in REAL_SCRATCHPADS] == REAL_SCRATCHPADS


@pytest.mark.parametrize(
    ("scratchpad", "fault"),
    [
        ("E0" + with_crc8("e1007ac57fff0f10")[2:], "bad_crc"),
        ("-".join(["00"] * 9), "all_zeros"),
        ("-".join(["FF"] * 9), "no_probe"),
        (with_crc8("50054b467fff0c10"), "power_on"),
        (with_crc8("50057ac57fff1010"), "power_on"),  # a river is never at 85 degrees
        (with_crc8("90014b467fff1010"), "power_on"),  # the clone that powers up at 25 degrees
        (with_crc8("ff077ac57fff0110"), "failed_conversion"),
        *((pad, "power_on") for pad in REAL_SCRATCHPADS),  # the CRC passes, but the logger's mark is gone
    ],
)
def test_a_failed_reading_is_logged_as_its_cause_and_spares_the_other_probe(rig, scratchpad, fault):
    rig.scratchpad(LEFT, scratchpad)
    rig.run_samples(1)
    rig.water(LEFT, 3)
    rig.run_samples(1)
    assert seen(rig) == [fault, 3]
    assert seen(rig, RIGHT) == [-0.5, -0.5]


def test_a_shorted_bus_is_not_read_as_zero_degrees(rig):
    rig.order("short", 1)
    rig.run_samples(1)
    assert seen(rig) == seen(rig, RIGHT) == ["bus_shorted"]


def test_a_bus_that_never_had_a_probe_logs_that(bench):
    bench.order("remove", LEFT)
    bench.order("remove", RIGHT)
    bench.deploy()
    bench.run_samples(2)
    assert seen(bench, "") == ["no_probe", "no_probe"]


def test_a_swapped_probe_has_its_own_code_and_the_old_one_is_missed_for_a_day(rig):
    rig.run_samples(1)
    rig.order("remove", LEFT)
    rig.water(SPARE, 7.5)
    rig.power_cycle()
    rig.run_samples(150)
    assert seen(rig) == [4.0625] + ["no_probe"] * 144
    assert seen(rig, SPARE) == [7.5] * 150
    assert seen(rig, RIGHT) == [-0.5] * 151


def test_eight_probes_are_told_apart_and_other_devices_ignored(bench):
    bench.order("remove", LEFT)
    bench.order("remove", RIGHT)
    fed = {rom(serial): i - 3.0 for i, serial in enumerate([0, 1, 2, 3, 2**47, 2**47 + 1, 2**48 - 1, 0xA5A5])}
    for probe, celsius in {**fed, with_crc8("10aabbccdd0000"): 99}.items():
        bench.water(probe, celsius)
    bench.deploy()
    bench.run_samples(1)
    assert {sample.reading.probe: sample.reading.water_temp_c for sample in bench.samples()} == fed


def test_a_clock_that_lost_power_marks_its_records_until_it_is_set(rig):
    rig.run_samples(1)
    rig.order("clock", "lose-power")
    rig.power_cycle()
    rig.run_samples(1)
    rig.power_cycle()
    rig.run_samples(1)
    with rig.link(lambda: START + timedelta(days=1, seconds=-100.001)) as link:
        link.set_clock()
    rig.run_samples(1)
    marks = [(s.time.year, s.clock_fault) for s in rig.samples() if s.reading.probe == LEFT]
    assert marks == [(2026, "")] + [(2000, "clock_unset")] * 3 + [(2026, "")]
    [step] = [record for record in rig.records() if isinstance(record, ClockSet)]
    assert (step.time_before.year, step.clock_fault) == (2000, "clock_unset")


def test_a_clock_that_paused_is_not_trusted_though_its_time_looks_right(rig):
    rig.order("clock", "freeze", 1)
    rig.run(100)
    rig.order("clock", "freeze", 0)
    rig.run_samples(1)
    assert [(s.time, s.clock_fault) for s in rig.samples()] == [(START, "clock_unset")] * 2


def test_a_clock_set_by_another_sketch_is_not_trusted(bench):
    bench.order("clock", "set-elsewhere", START.timestamp() - 100)
    bench.order("power", 1)
    bench.run_samples(1)
    assert [(s.time, s.clock_fault) for s in bench.samples(first=0)] == [(START, "clock_unset")] * 2


@pytest.mark.parametrize("trouble", ["freeze", "absent", "open-bus"])
def test_without_a_working_clock_sampling_goes_on_and_is_marked(rig, trouble):
    rig.run_samples(1)
    rig.order("clock", trouble, 1)
    rig.run(4 * 600)
    samples = [sample for sample in rig.samples() if sample.reading.probe == LEFT][:4]
    assert [sample.clock_fault for sample in samples] == ["", "no_clock", "no_clock", "no_clock"]
    assert [sample.time for sample in samples] == [START + i * TEN_MINUTES for i in range(4)]


@pytest.mark.parametrize("midnight", ["2027-01-01", "2028-02-29", "2028-03-01", "2038-01-20", "2099-12-31"])
def test_the_calendar_rolls_over(bench, midnight):
    midnight = START.fromisoformat(f"{midnight}T00:00Z")
    bench.deploy(midnight - TEN_MINUTES)
    bench.run_samples(2)
    assert times(bench) == [midnight - TEN_MINUTES, midnight]


def test_the_interval_outlasts_a_power_cut_and_the_wrap_of_millis(rig):
    with rig.link() as link:
        link.set_interval(86_400)
    rig.power_cycle()
    rig.run_samples(52, 86_400)
    assert [(s.time, s.clock_fault) for s in rig.samples()[::2]] == [
        (START + timedelta(i), "") for i in range(52)
    ]


def test_a_reset_around_a_sample_neither_repeats_nor_loses_it(rig):
    for delay in (-0.2, 0.5, 3):
        now = rig.order("report")["clock"]
        rig.run(600 - now % 600 + delay)
        rig.order("reset")
        rig.run(30)
    lateness = [(time - START - i * TEN_MINUTES).total_seconds() for i, time in enumerate(times(rig))]
    assert lateness == [0, 0, 0]
    assert not any(sample.restart for sample in rig.samples())


@pytest.mark.parametrize("interrupts", [1, 0])
def test_the_watchdog_recovers_a_hang_and_the_log_says_so(rig, interrupts):
    rig.order("hang", interrupts)  # in the middle of the first sample
    rig.run(30)
    rig.run_samples(1)
    assert seen(rig) == [4.0625] * 2
    assert [sample.restart for sample in rig.samples()] == ["watchdog", "", "", ""]


def test_a_failing_supply_is_logged_and_a_flat_one_writes_nothing(rig):
    for millivolts in (3300, 2900, 2500, 2500):
        rig.order("supply", millivolts)
        rig.run_samples(1)
    rig.order("supply", 3250)
    rig.power_cycle()
    rig.run_samples(1)
    samples = rig.samples()[::2]
    assert [sample.supply_v for sample in samples] == pytest.approx([3.3, 2.9, 3.25], abs=0.02)
    assert [sample.restart for sample in samples] == ["", "", "power_lost"]


def test_everything_sleeps_between_samples(rig):
    before = rig.run(60)
    after = rig.run(6 * 600)
    spent = {key: after[key] - before[key] for key in ("seconds", "powered_down_s", "parts_awake_s")}
    assert spent["powered_down_s"] > 0.999 * spent["seconds"]
    assert spent["parts_awake_s"] < 6 * 1.1  # the conversions
