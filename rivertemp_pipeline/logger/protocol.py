"""The logger's serial protocol: checksummed lines, and what each reply means. See docs/logger.md."""

import binascii
from dataclasses import dataclass
from datetime import datetime

VERSION = 1
BAUD = 250_000
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
NO_ROM = "-".join(["00"] * 8)
RECORDS_PER_SECTOR = 128  # the ring gives up one sector ahead of its newest record


def _checksum(body: bytes) -> bytes:
    return b"%04X" % binascii.crc_hqx(body, 0xFFFF)


def frame(text: str) -> bytes:
    body = text.encode("ascii")
    return body + b"*" + _checksum(body) + b"\n"


def unframe(line: bytes) -> list[str]:
    """The words of an intact line, or none."""
    body, _, checksum = line.strip().rpartition(b"*")
    return body.decode().split() if body.isascii() and checksum == _checksum(body) else []


def fields(words: list[str]) -> dict[str, str]:
    return {key: value for key, _, value in (word.partition("=") for word in words)}


@dataclass(frozen=True)
class Status:
    logger: str
    log: str  # changes when the memory chip is replaced or erased
    memory: str
    kept: range  # the sequence numbers that are not yet overwritten
    capacity: int
    interval_s: int
    supply_v: float
    clock: str
    time: datetime
    clock_set: datetime | None
    steady: range  # the records whose times are off by just as much as the clock is now
    asked: datetime  # by the computer's clock

    @classmethod
    def parse(cls, words: list[str], asked: datetime) -> "Status":
        given = fields(words)
        clock_set = datetime.fromisoformat(given["set"])
        return cls(
            logger=given["logger"],
            log=given["log"],
            memory=given["memory"],
            kept=range(int(given["first"]), int(given["next"])),
            capacity=int(given["capacity"]),
            interval_s=int(given["interval_s"]),
            supply_v=int(given["supply_mv"]) / 1000,
            clock=given["clock"],
            time=datetime.fromisoformat(given["time"]),
            clock_set=clock_set if clock_set.year > 2000 else None,
            steady=range(int(given["steady"]), int(given["next"])),
            asked=asked,
        )

    @property
    def drift_s(self) -> int:
        """How far the logger is ahead of the computer, to a second or so: it reports whole seconds."""
        return round((self.time - self.asked).total_seconds() + 0.5)


@dataclass(frozen=True)
class Reading:
    probe: str  # the ROM code; empty when the bus has no probe
    water_temp_c: float | None
    fault: str

    @classmethod
    def parse(cls, rom: str, value: str) -> "Reading":
        probe = "" if rom == NO_ROM else rom
        return cls(probe, None, value) if value[0].isalpha() else cls(probe, float(value), "")


@dataclass(frozen=True)
class Sample:
    sequence: int
    time: datetime
    reading: Reading
    supply_v: float
    clock_fault: str
    restart: str  # why the board restarted just before it, if it did
    moved_s: int | None = None  # how far its time has been corrected, by the computer's clock


@dataclass(frozen=True)
class ClockSet:
    sequence: int
    time: datetime
    time_before: datetime
    clock_fault: str  # of the clock before it was set
    restart: str


@dataclass(frozen=True)
class Lost:
    sequence: int
    cause: str  # damaged or overwritten


Record = Sample | ClockSet | Lost


def parse_record(words: list[str]) -> Record | None:
    """The record that a line of a dump holds, if it holds one."""
    moment, clock_fault, restart = datetime.fromisoformat, "", ""
    if len(words) > 3:
        clock_fault, restart = words[-2].removeprefix("ok"), words[-1].removeprefix("-")
    match words:
        case ["R", sequence, time, rom, value, supply_mv, _, _]:
            reading = Reading.parse(rom, value)
            return Sample(int(sequence), moment(time), reading, int(supply_mv) / 1000, clock_fault, restart)
        case ["C", sequence, time, before, _, _, _]:
            return ClockSet(int(sequence), moment(time), moment(before), clock_fault, restart)
        case ["X", sequence, cause]:
            return Lost(int(sequence), cause)
    return None
