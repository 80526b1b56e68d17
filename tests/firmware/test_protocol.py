"""The protocol as a person meets it in a serial monitor."""

import pytest

from rivertemp_pipeline.logger.protocol import frame
from tests.firmware.rig import LEFT, RIGHT


def test_a_person_can_type_requests_and_read_the_replies(rig):
    rig.order("plug", 0)
    rig.run_samples(1)
    assert rig.type_in("id")[-1] == "ID rivertemp protocol=1 firmware=1.0.0"
    assert rig.type_in("DUMP 3 1000")[1:] == [
        f"R 3 2026-01-10T00:00:00Z {LEFT} 4.0625 3303 ok -",
        f"R 4 2026-01-10T00:00:00Z {RIGHT} -0.5000 3303 ok -",
        "OK DUMP",
    ]


@pytest.mark.parametrize(
    ("refusal", "requests"),
    [
        ("ERROR give UTC", ["CLOCK", "CLOCK 2026-02-29T00:00:00Z", "CLOCK 2026-01-10T24:00:00Z"]),
        (
            "ERROR give UTC",
            ["CLOCK 2026-01-10T12:00:00", "CLOCK 1970-01-01T00:00:00Z", "CLOCK 2026-0-1T0:0:0Z"],
        ),
        ("ERROR the interval", ["INTERVAL 0", "INTERVAL 700", "INTERVAL -600", "INTERVAL 4294967896"]),
        ("ERROR give the first", ["DUMP", "DUMP 1", "DUMP a b"]),
        ("AGAIN", ["ERASE", frame("INTERVAL 900").decode().replace("900", "300", 1), "INTERVAL 900*", "é"]),
        ("AGAIN", ["INTERVAL " + "0" * 60 + "900"]),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(rig, refusal, requests):
    for request in requests:
        [reply] = rig.type_in(request)
        assert reply.startswith(refusal)
    with rig.link() as link:
        status = link.status()
    assert (status.interval_s, status.time.hour, status.kept.stop) == (600, 23, rig.deployed)


def test_a_sample_that_falls_due_during_a_dump_is_taken_on_time(bench):
    bench.insert_chip(holding=range(1500))
    bench.deploy()
    bench.run(297)
    assert bench.type_in("DUMP 0 1500")[-1] == "OK DUMP"
    assert [f"{sample.time:%T}" for sample in bench.samples()] == ["00:00:00"] * 2


def test_one_enter_wakes_a_board_that_is_powered_down(rig):
    rig.order("plug", 0)
    rig.run(60)
    assert rig.type_in("ID")[-1].startswith("ID rivertemp")
