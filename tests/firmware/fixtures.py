"""The emulator's fixtures. The sketch and the rig are built once, into a temporary folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.firmware.computer import Computer
from tests.firmware.rig import LEFT, RIGHT, Rig

FIRMWARE = Path(__file__).resolve().parents[2] / "firmware"


def make(*arguments):
    return subprocess.run(["make", "-s", "-C", FIRMWARE, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="session")
def compile_for(tmp_path_factory):
    missing = make("toolchain").stdout.strip() if shutil.which("make") else "make is not installed"
    if missing:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{missing}; the emulator needs the Debian packages in firmware/apt-packages.txt")
    build = tmp_path_factory.getbasetemp() / "firmware"

    def compile_for(board):
        built = make(f"BUILD={build}", f"BOARD={board}", "sketch", "rig")
        assert built.returncode == 0, built.stdout + built.stderr
        return build

    return compile_for


@pytest.fixture
def new_rig(compile_for, tmp_path_factory, monkeypatch):
    """Makes loggers fresh from the bench: two probes, a blank chip, an unset clock, and no power yet."""
    computer = Computer(monkeypatch)

    def new_rig(board="pro-mini", hertz=None):
        rig = Rig(computer, compile_for(board), tmp_path_factory.mktemp("rig"), board, hertz)
        rig.insert_chip(unique_id=len(computer.rigs))
        rig.water(LEFT, 4.0625)
        rig.water(RIGHT, -0.5)
        return rig

    yield new_rig
    for rig in computer.rigs.values():
        rig.close()


@pytest.fixture
def bench(new_rig):
    """A logger that must keep to every datasheet throughout the test."""
    rig = new_rig()
    yield rig
    assert rig.order("report")["violation"] == ""


@pytest.fixture
def rig(bench):
    """The same, deployed: its next sample falls on START."""
    bench.deploy()
    return bench
