"""Reaching a logger: resets, sleep, noise, the wrong port, and setting its clock."""

import array
import fcntl
import os
import termios
from datetime import timedelta
from types import SimpleNamespace

import pytest
import serial
from serial import serialposix

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger import health
from rivertemp_pipeline.logger import link as linking
from rivertemp_pipeline.logger.link import connect, find_port
from rivertemp_pipeline.logger.protocol import BAUD, frame
from tests.firmware.rig import LEFT, RIGHT, START


def test_a_board_without_auto_reset_is_woken_and_woken_again(rig):
    rig.order("plug", 0)
    rig.run(60)
    with rig.link() as link:
        assert link.status().clock == "ok"
        rig.run_samples(1)  # it is powered down again, while the host thinks it awake
        assert link.status().kept.stop == rig.deployed + 2


def test_line_noise_in_both_directions_changes_no_record(bench):
    bench.insert_chip(holding=range(400))
    bench.deploy()
    clean = bench.records(first=0)
    bench.order("noise", 1 / 1000)  # one line in fourteen
    assert bench.records(first=0) == clean
    with bench.link() as link:
        link.set_interval(300)
        assert {r.probe: r.water_temp_c for r in link.read_probes()} == {LEFT: 4.0625, RIGHT: -0.5}
        assert link.status().interval_s == 300


def test_a_reset_in_mid_dump_loses_nothing(bench):
    bench.insert_chip(holding=range(600))
    bench.deploy()
    sequences = []
    with bench.link() as link:
        for record in link.dump(link.status().log, range(600)):
            sequences.append(record.sequence)
            if record.sequence == 100:
                bench.order("reset")
    assert sequences == list(range(600))


@pytest.mark.parametrize("replacement", [False, True])
def test_a_chip_that_goes_in_mid_dump_is_not_taken_for_damaged_records(bench, replacement):
    bench.insert_chip(holding=range(300))
    bench.deploy()
    with bench.link() as link:
        log = link.status().log
        bench.order("chip")
        if replacement:
            bench.insert_chip(unique_id=2, holding=range(300), log=7)
        with pytest.raises(RivertempError, match="memory changed or came loose"):
            next(link.dump(log, range(300)))


@pytest.fixture
def other_device(monkeypatch):
    """A port with no logger on it; writing to the descriptor speaks as the device."""
    monkeypatch.setattr(linking, "REPLY_S", 0.05)
    device, port = os.openpty()
    yield device, os.ttyname(port)
    os.close(device)
    os.close(port)


@pytest.mark.parametrize(
    ("says", "message"),
    [
        (b"", "no clear answer from a rivertemp logger"),
        (b"Temp: 21.5 C\r\n\xff\xfe", "no clear answer from a rivertemp logger"),
        (frame("ID rivertemp protocol=2 firmware=9.0.0"), "uses protocol 2"),
    ],
)
def test_another_device_is_refused_by_name(other_device, monkeypatch, says, message):
    device, port = other_device
    monkeypatch.setattr(linking.serial.Serial, "write", lambda *_: os.write(device, says))
    with pytest.raises(RivertempError, match=f"{port}: .*{message}"), connect(port):
        pass


def test_a_missing_or_busy_port_gets_a_remedy(rig, tmp_path):
    with pytest.raises(RivertempError, match="cannot open the port"), connect(str(tmp_path / "ttyUSB9")):
        pass
    with rig.link(), pytest.raises(RivertempError, match="close any serial monitor"), connect(rig.port):
        pass


def test_the_port_is_guessed_only_when_there_is_one_usb_port(monkeypatch):
    ports = [SimpleNamespace(device="COM1", vid=None)]
    monkeypatch.setattr(linking.list_ports, "comports", lambda: ports)
    with pytest.raises(RivertempError, match="no USB serial port"):
        find_port()
    ports.append(SimpleNamespace(device="COM3", vid=0x0403))
    assert find_port() == "COM3"
    ports.append(SimpleNamespace(device="COM4", vid=0x1A86))
    with pytest.raises(RivertempError, match="COM3, COM4"):
        find_port()


def computer_ahead(rig, seconds):
    """A computer's clock that keeps the emulator's pace, unmoved by what the logger's is set to."""
    began = rig.order("report")
    offset = began["clock"] - began["seconds"] + seconds
    return lambda: START.fromtimestamp(rig.order("report")["seconds"] + offset, START.tzinfo)


def test_ordinary_drift_is_measured_and_corrected(rig):
    rig.run_samples(1)
    with rig.link(computer_ahead(rig, -40)) as link:
        assert health.set_clock(link).drift_s == pytest.approx(40, abs=2)
        assert abs(link.status().drift_s) <= 2
    step = rig.records()[-1]
    assert (step.time_before - step.time).total_seconds() == pytest.approx(40, abs=3)


@pytest.mark.parametrize("error", [timedelta(hours=3), timedelta(hours=-1), timedelta(days=365)])
def test_a_laptop_with_the_wrong_clock_needs_force(rig, error):
    with rig.link(computer_ahead(rig, error.total_seconds())) as link:
        with pytest.raises(RivertempError, match=r"Check the computer's date.*--force"):
            health.set_clock(link)
        assert abs(rig.clock() - START) < timedelta(minutes=6)
        health.set_clock(link, force=True)
    assert abs(rig.clock() - START - error) < timedelta(minutes=6)


def test_a_laptop_in_the_past_is_doubted_even_by_a_logger_that_lost_the_time(rig):
    computer = computer_ahead(rig, -400 * 86_400)
    rig.order("clock", "lose-power")
    with (
        rig.link(computer) as link,
        pytest.raises(RivertempError, match="the logger's clock was last set at"),
    ):
        health.set_clock(link)


def test_setting_a_clock_that_is_not_there_says_so(rig):
    rig.order("clock", "absent", 1)
    with rig.link() as link, pytest.raises(RivertempError, match="the clock chip does not answer"):
        health.set_clock(link)


@pytest.fixture
def terminal():
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


@pytest.fixture
def new_glibc(monkeypatch):
    """As glibc 2.42 does, refuse the placeholder by which pyserial 3.5 announces a speed of its own."""
    set_attributes = termios.tcsetattr

    def strict(port, when, attributes):
        if serialposix.BOTHER in attributes[4:6]:
            raise termios.error(22, "Invalid argument")
        set_attributes(port, when, attributes)

    monkeypatch.setattr(termios, "tcsetattr", strict)


def test_the_port_opens_at_the_loggers_speed_under_a_new_glibc(terminal, new_glibc, monkeypatch):
    monkeypatch.setattr(linking, "serial", serial)
    monkeypatch.setattr(linking.Link, "greet", lambda _: None)
    for _ in range(2):  # the second time, the port still has that speed
        with connect(terminal) as link:
            settings = array.array("i", [0] * 64)
            fcntl.ioctl(link._port.fd, serialposix.TCGETS2, settings)
            assert list(settings[9:11]) == [BAUD, BAUD]


def test_a_logger_is_read_under_a_new_glibc(rig, new_glibc):
    with rig.link() as link:
        assert link.status().clock == "ok"


def test_a_terminal_that_refuses_its_settings_gives_a_clear_error(terminal, monkeypatch):
    def refuse(*_):
        raise termios.error(5, "Input/output error")

    monkeypatch.setattr(linking, "serial", serial)
    monkeypatch.setattr(termios, "tcsetattr", refuse)
    with pytest.raises(linking.LinkError, match="cannot open the port"), connect(terminal):
        pass
