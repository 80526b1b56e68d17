"""The ring in flash: power cuts, the wrap, and chips that are blank, foreign, loose or worn."""

import random
from datetime import timedelta

import pytest

from rivertemp_pipeline.logger.protocol import Lost, Sample
from tests.firmware.rig import LEFT, RIGHT, SMALL_CHIP, START, W25Q32, stored_record


def status(rig):
    with rig.link() as link:
        return link.status()


def cut_power_in_a_write(rig, cut, microseconds, fed):
    """Feeds the next sample new values and cuts the power as it is stored. Returns the records finished."""
    due = START + timedelta(minutes=10) * (len(fed) // 2)
    for probe in (LEFT, RIGHT):
        fed[due, probe] = len(fed) / 16 - 2
        rig.water(probe, fed[due, probe])
    before = rig.order(cut, microseconds)
    rig.run_samples(1)
    after = rig.order("report")
    assert not after["powered"]
    rig.order("power", 1)
    return (after["programs_finished"] - before["programs_finished"]) // 2  # its body, then its commit byte


def assert_nothing_lost_or_invented(rig, fed, finished):
    samples = rig.samples()
    logged = {(sample.time, sample.reading.probe): sample.reading.water_temp_c for sample in samples}
    assert len(logged) == len(samples)
    assert logged.items() <= fed.items()
    for i, count in enumerate(finished):
        due = START + i * timedelta(minutes=10)
        assert count <= sum(time == due for time, _ in logged) <= count + 1  # a commit may be all but done


def test_power_cuts_all_through_a_write_lose_no_finished_record_and_invent_none(rig):
    fed = {}
    finished = [cut_power_in_a_write(rig, "cut-in-program", us, fed) for us in range(0, 6000, 20)]
    assert_nothing_lost_or_invented(rig, fed, finished)
    assert min(finished.count(count) for count in (0, 1, 2)) > 20
    assert sum(isinstance(record, Lost) for record in rig.records()) > 50  # the cuts did tear records


def test_power_cuts_while_a_full_ring_erases_its_oldest_sector(bench):
    bench.insert_chip(holding=range(2048 + 125))
    bench.deploy()
    assert bench.deployed == 2048 + 128  # the next record begins a sector
    fed, finished = {}, []
    while not any(finished):  # the erase begins again until the sector has a record
        finished.append(cut_power_in_a_write(bench, "cut-in-erase", 500 * len(finished), fed))
    assert_nothing_lost_or_invented(bench, fed, finished)
    assert len(finished) > 90
    assert status(bench).kept.start == 256
    assert bench.chip.read_bytes()[256 * 32 :] == b"".join(map(stored_record, range(256, 2048)))


def test_a_power_cut_in_the_settings_leaves_the_old_ones_or_the_new(rig):
    rig.order("plug", 0)
    outcomes = set()
    for byte in range(1, 7):
        rig.order("cut-in-eeprom", byte)
        rig.type_in("INTERVAL 900")
        rig.order("cut-in-eeprom", 0)
        rig.power_cycle()
        rig.order("plug", 1)
        after = status(rig)
        assert (after.clock, after.clock_set) == ("ok", START - timedelta(seconds=300))
        outcomes.add(after.interval_s)
    assert outcomes == {600, 900}


def test_the_ring_wraps_and_says_what_it_has_overwritten(bench):
    bench.insert_chip(holding=range(2040))
    bench.deploy()
    assert status(bench).kept == range(2043)
    bench.run_samples(70)
    bench.power_cycle()
    bench.run_samples(1)
    assert status(bench).kept == range(256, 2043 + 142)
    records = bench.records(first=254)
    assert records[:2] == [Lost(254, "overwritten"), Lost(255, "overwritten")]
    assert [r.reading.water_temp_c for r in records[2:1786]] == [
        (n % 400 - 16) / 16 for n in range(256, 2040)
    ]
    assert [r.reading.water_temp_c for r in records[-142:]] == [4.0625, -0.5] * 71


def test_a_w25q32_keeps_a_year_of_two_probes(bench):
    year = 2 * 366 * 144
    bench.insert_chip(size=W25Q32, holding=range(year))
    bench.deploy()
    bench.run_samples(1)
    assert status(bench).kept == range(year + 5)
    assert [sample.time for sample in bench.samples()] == [START, START]


def test_the_firmware_writes_the_documented_layout(bench):
    bench.insert_chip(holding=range(3))
    bench.order("remove", RIGHT)
    bench.water(LEFT, (5 - 16) / 16)
    bench.deploy(START.fromisoformat("2025-01-01T00:50Z"))
    bench.run_samples(1)
    written, documented = bench.chip.read_bytes()[5 * 32 : 6 * 32], stored_record(5)
    assert written[:28] == documented[:28]
    assert int.from_bytes(written[28:30], "little") == pytest.approx(3300, abs=10)


def test_dumping_changes_nothing(rig):
    rig.run_samples(3)
    before = rig.chip.read_bytes()
    assert rig.records(first=0) == rig.records(first=0)
    assert rig.chip.read_bytes() == before


@pytest.mark.parametrize("rotten", [5, 256, 299])
def test_a_rotten_record_is_reported_and_hides_no_other(bench, rotten):
    bench.insert_chip(holding=range(300))
    bench.overwrite_chip(rotten * 32 + 16, b"\x29")
    bench.deploy()
    records = bench.records(first=0)
    assert [record for record in records if isinstance(record, Lost)] == [Lost(rotten, "damaged")]
    assert len(records) == 303


@pytest.mark.parametrize(
    "content", [bytes(SMALL_CHIP), random.Random(1).randbytes(SMALL_CHIP)], ids=["0", "junk"]
)
def test_a_chip_with_other_data_starts_a_new_log(bench, content):
    bench.overwrite_chip(0, content)
    bench.deploy()
    bench.run_samples(70)
    records = bench.records()
    assert len(records) == 140
    assert all(isinstance(record, Sample) for record in records)


def test_a_chip_from_newer_firmware_is_left_untouched(bench):
    bench.insert_chip(holding=range(200), layout=2)
    before = bench.chip.read_bytes()
    bench.deploy()
    bench.run_samples(2)
    assert status(bench).memory == "newer_format"
    assert bench.chip.read_bytes() == before


def test_logging_resumes_when_a_loose_chip_makes_contact_again(rig):
    rig.run_samples(1)
    rig.order("chip")
    rig.run_samples(1)
    assert status(rig).memory == "missing"
    rig.order("chip", rig.chip, 1)
    rig.run_samples(1)
    assert [sample.time for sample in rig.samples()[::2]] == [START, START + timedelta(minutes=20)]


def test_a_chip_that_takes_no_writes_is_reported_and_uses_up_no_sequence_numbers(rig):
    rig.order("protect", 1)
    rig.run_samples(2)
    rig.order("plug", 0)
    assert rig.type_in("STATUS")[-1].split()[3:6] == ["memory=failing", "first=0", f"next={rig.deployed}"]


def test_an_erased_chip_gets_a_new_log_id_even_under_the_same_unset_clock(bench):
    seen = []
    for _ in range(2):
        bench.insert_chip(unique_id=1)
        bench.order("clock", "lose-power")
        bench.power_cycle()
        bench.run(30)
        seen.append(status(bench))
    assert seen[0].logger == seen[1].logger
    assert seen[0].log != seen[1].log
