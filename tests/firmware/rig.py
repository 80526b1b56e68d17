"""Drives firmware/rig: the real sketch in simavr, with emulated probes, clock, flash and cable."""

import binascii
import json
import re
import struct
import subprocess
from datetime import UTC, datetime, timedelta

from rivertemp_pipeline.logger.link import connect
from rivertemp_pipeline.logger.protocol import Sample, unframe

HERTZ = {"pro-mini": 8_000_000, "nano": 16_000_000, "uno": 16_000_000}
START = datetime(2026, 1, 10, tzinfo=UTC)
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
SMALL_CHIP = 2**16  # 2,048 records
W25Q32 = 2**22
LAST_LINE = re.compile(rb"^(ID|STATUS|OK|ERROR|AGAIN) .*\n", re.MULTILINE)


def with_crc8(text):
    """Hex bytes with Maxim's CRC appended, by long division by x^8 + x^5 + x^4 + 1."""
    data = bytes.fromhex(text)
    remainder = int("".join(f"{byte:08b}"[::-1] for byte in data), 2) << 8
    while remainder >> 8:
        remainder ^= 0x131 << (remainder.bit_length() - 9)
    return (data + bytes([int(f"{remainder:08b}"[::-1], 2)])).hex("-").upper()


def rom(number):
    return with_crc8("28" + number.to_bytes(6, "little").hex())


LEFT, RIGHT, SPARE = rom(0x0B5C07A0), rom(0x0C44913B), rom(0x0A1122F7)


def stored_record(sequence, *, log=0xABCD0123, layout=1):
    """A reading as docs/logger.md lays it out: LEFT, every ten minutes of 2025, counting up in sixteenths."""
    seconds = int((datetime(2025, 1, 1, tzinfo=UTC) - EPOCH).total_seconds()) + 600 * (sequence % 50_000)
    probe = bytes.fromhex(LEFT.replace("-", ""))
    body = struct.pack(
        "<BBBBIII8siH", layout, 0, 0, 0, sequence, log, seconds, probe, sequence % 400 - 16, 3300
    )
    return body + struct.pack("<H", binascii.crc_hqx(body, 0xFFFF))


class Rig:
    def __init__(self, computer, build, folder, board="pro-mini", hertz=None):
        self.computer, self.folder, self.port = computer, folder, str(folder / "port")
        computer.rigs[self.port] = self
        elf = build / board / "logger.ino.elf"
        self.process = subprocess.Popen(
            [build / "rig", elf, str(hertz or HERTZ[board]), self.port],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.order("plug", 1)

    def order(self, *words):
        """Returns the rig's report, which includes the first breach of a datasheet."""
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        while not (line := self.process.stdout.readline()).startswith("{"):  # simavr prints too
            assert line, "the rig has stopped"
        return json.loads(line)

    def close(self):
        self.process.kill()
        self.process.communicate()

    def insert_chip(self, unique_id=1, size=SMALL_CHIP, holding=(), **record):
        """A blank chip, or one that was left holding these sequence numbers."""
        image = bytearray(b"\xff" * size)
        for sequence in holding:
            at = sequence * 32 % size
            if at % 4096 == 0:
                image[at : at + 4096] = b"\xff" * 4096
            image[at : at + 32] = stored_record(sequence, **record)
        self.order("chip")
        self.chip = self.folder / f"chip-{unique_id}.bin"
        self.chip.write_bytes(image)
        self.order("chip", self.chip, unique_id)

    def overwrite_chip(self, at, data):
        with self.chip.open("r+b") as chip:
            chip.seek(at)
            chip.write(data)

    def water(self, probe, celsius):
        self.order("probe", probe, round(celsius * 16))

    def scratchpad(self, probe, nine_bytes):
        self.order("probe", probe, 0, nine_bytes)

    def clock(self):
        return datetime.fromtimestamp(self.order("report")["clock"], UTC)

    def run(self, seconds):
        return self.order("run", seconds)

    def run_samples(self, count, interval_s=600):
        """Runs to half a minute after the sample that is `count` on, and returns that sample's time."""
        now = self.order("report")["clock"]
        due = (now // interval_s + count) * interval_s
        self.run(due + 30 - now)
        return datetime.fromtimestamp(due, UTC)

    def power_cycle(self):
        self.order("power", 0)
        self.order("power", 1)

    def link(self, now=None):
        """The host's link, on a computer that agrees with the logger's clock unless told otherwise."""
        return connect(self.port, now or self.clock)

    def type_in(self, request):
        """What a serial monitor shows after Enter, to wake the board, and then this line."""
        with self.computer.open_port(self.port, timeout=0.05) as monitor:
            monitor.write(b"\r\n")
            self.computer.sleep(0.3)
            monitor.read(2**16)
            monitor.write(f"{request}\r\n".encode())
            shown, overdue = b"", self.computer.monotonic() + 60
            while not LAST_LINE.search(shown) and self.order("report")["powered"]:
                assert self.computer.monotonic() < overdue, f"no whole reply to {request}"
                shown += monitor.read(2**16)
        return [" ".join(unframe(line)) for line in shown.splitlines()]

    def deploy(self, start=START):
        """Powers up and sets the clock, so that the next sample falls on `start`."""
        self.order("power", 1)
        self.run(30)
        with self.link(lambda: start - timedelta(seconds=300.001)) as link:
            link.set_clock()
            self.deployed = link.status().kept.stop

    def records(self, first=None):
        """What the firmware dumps, by default of the records since `deploy`."""
        with self.link() as link:
            status = link.status()
            return list(
                link.dump(status.log, range(self.deployed if first is None else first, status.kept.stop))
            )

    def samples(self, first=None):
        return [record for record in self.records(first) if isinstance(record, Sample)]
