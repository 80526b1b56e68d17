"""Talking to a logger over a serial port, through resets, sleep and noise."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import serial
from serial.tools import list_ports

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger import protocol
from rivertemp_pipeline.logger.protocol import Reading, Record, Status

if sys.platform == "win32":
    TerminalError = OSError
else:
    from termios import error as TerminalError  # pyserial lets it through, and it is no OSError

STANDARD_BAUD = 38_400
ATTEMPTS = 8
REPLY_S = 2.5  # covers a bootloader's pause, and a sample in progress
DROWSY_S = 2  # the board powers down five seconds after the last byte
WAKE_S = 0.05
LONGEST_LINE = 1024
BATCH = 256


class LinkError(RivertempError):
    """The logger is out of reach for now: trying again may help."""


def computer_time() -> datetime:
    return datetime.now(UTC)


def find_port() -> str:
    """The computer's only USB serial port."""
    found = sorted(port.device for port in list_ports.comports() if port.vid is not None)
    if not found:
        raise LinkError("no USB serial port was found; plug the logger in, or name its port with --port")
    if len(found) > 1:
        raise RivertempError(f"there are several serial ports ({', '.join(found)}); choose one with --port")
    return found[0]


class Link:
    """An open port with a logger on it. Every request is safe to repeat, so a lost one is sent again."""

    def __init__(self, port: serial.Serial, now: Callable[[], datetime]) -> None:
        self.now = now
        self.name = port.port
        self._port = port
        self._unread = b""
        self._heard_at = float("-inf")

    @contextmanager
    def _cable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, TerminalError) as error:
            raise LinkError(f"{self.name}: the connection was lost ({error}); check the cable") from error

    def _send(self, request: Callable[[], str]) -> None:
        with self._cable():
            if time.monotonic() - self._heard_at > DROWSY_S:
                self._port.write(b"\n")  # wakes the board, which loses it
                time.sleep(WAKE_S)
            self._port.read(self._port.in_waiting)
            self._unread = b""
            self._port.write(b"\n" + protocol.frame(request()))

    def _replies(self) -> Iterator[list[str]]:
        """The words of each line, none for a damaged one, until the reply is overdue."""
        deadline = time.monotonic() + REPLY_S
        while time.monotonic() < deadline:
            with self._cable():
                self._unread += self._port.read(self._port.in_waiting or 1)
            *lines, rest = self._unread.split(b"\n")
            self._unread = rest[-LONGEST_LINE:]
            for line in filter(bytes.strip, lines):
                words = protocol.unframe(line)
                if words:
                    self._heard_at = time.monotonic()
                if words[:1] == ["ERROR"]:
                    raise RivertempError(f"{self.name}: the logger says: {' '.join(words[1:])}")
                yield words
                if words[:1] in (["R"], ["C"], ["X"]):
                    deadline = time.monotonic() + REPLY_S

    def _ask(self, request: Callable[[], str], *answer: str) -> list[list[str]]:
        """The intact lines up to the one that begins with `answer`."""
        for _ in range(ATTEMPTS):
            self._send(request)
            lines = []
            for words in self._replies():
                if not words or words[0] == "AGAIN":
                    time.sleep(WAKE_S)
                    break
                lines.append(words)
                if tuple(words[: len(answer)]) == answer:
                    return lines
        raise self._no_answer()

    def _no_answer(self) -> LinkError:
        return LinkError(
            f"{self.name}: no clear answer from a rivertemp logger; check the port, the cable and the "
            "batteries, and that the board runs the rivertemp sketch"
        )

    def greet(self) -> None:
        """Waits out the reset that opening the port may cause: bytes sent now would go to the bootloader."""
        banner = next((words for words in self._replies() if words[:2] == ["ID", "rivertemp"]), None)
        version = protocol.fields(banner or self._ask(lambda: "ID", "ID", "rivertemp")[-1]).get("protocol")
        if version != str(protocol.VERSION):
            raise RivertempError(
                f"{self.name}: the logger uses protocol {version} and this rivertemp uses "
                f"{protocol.VERSION}; upgrade rivertemp"
            )

    def status(self) -> Status:
        return Status.parse(self._ask(lambda: "STATUS", "STATUS")[-1], self.now())

    def read_probes(self) -> list[Reading]:
        """Measures now, and logs nothing."""
        for _ in range(ATTEMPTS):
            *lines, last = self._ask(lambda: "PROBES", "OK", "PROBES")
            readings = [Reading.parse(*words[1:]) for words in lines if words[0] == "PROBE"]
            if len(readings) == int(last[2]):
                return readings
        raise self._no_answer()

    def set_interval(self, seconds: int) -> None:
        self._ask(lambda: f"INTERVAL {seconds}", "OK", "INTERVAL")

    def set_clock(self) -> None:
        def on_the_second() -> str:
            now = self.now().timestamp()
            time.sleep(1 - now % 1)
            return f"CLOCK {datetime.fromtimestamp(now // 1 + 1, UTC):{protocol.TIME_FORMAT}}"

        self._ask(on_the_second, "OK", "CLOCK")

    def _dump_once(self, log: str, wanted: range) -> Iterator[Record]:
        self._send(lambda: f"DUMP {wanted.start} {len(wanted)}")
        begun = False
        for words in self._replies():
            if words[:1] == ["LOG"]:
                if words[1] != log:
                    raise LinkError(f"{self.name}: the logger's memory changed or came loose; pull again")
                begun = True
            elif words[:1] in (["AGAIN"], ["ID"]):
                time.sleep(WAKE_S)  # lets a reply that is on its way begin, so as not to take it for the next
                return
            elif begun and words[:1] == ["OK"]:
                return  # an OK before LOG ends an earlier dump, which this request has cut short
            elif begun and (record := protocol.parse_record(words)) and record.sequence in wanted:
                yield record

    def dump(self, log: str, wanted: range) -> Iterator[Record]:
        """Every wanted record, once and in order. Only lines that arrive damaged are asked for again."""
        received: dict[int, Record] = {}
        sequence, failures = wanted.start, 0
        while sequence < wanted.stop:
            if failures == ATTEMPTS:
                raise self._no_answer()
            failures += 1
            for record in self._dump_once(
                log, range(sequence, min(sequence + BATCH, wanted.stop, *received))
            ):
                received[record.sequence] = record
                while sequence in received:
                    yield received.pop(sequence)
                    sequence, failures = sequence + 1, 0


def _open(name: str) -> serial.Serial:
    """Open the port at the logger's speed, which is not a standard one.

    pyserial 3.5 sets such a speed in two steps, and glibc 2.42 refuses the first, which only sets a
    placeholder (pyserial/pyserial, 805). So on Linux a standard speed stands in for that step.
    """
    speed = STANDARD_BAUD if sys.platform == "linux" else protocol.BAUD
    port = serial.Serial(name, speed, timeout=0.1, write_timeout=REPLY_S, exclusive=True)
    if speed != protocol.BAUD:
        try:
            port._set_special_baudrate(protocol.BAUD)  # type: ignore[attr-defined]
        except ValueError:
            port.close()
            raise
    return port


@contextmanager
def connect(port: str | None, now: Callable[[], datetime] = computer_time) -> Iterator[Link]:
    name = port or find_port()
    try:
        opened = _open(name)
    except (OSError, ValueError, TerminalError) as error:
        raise LinkError(
            f"{name}: cannot open the port ({error}); check the cable, close any serial monitor or "
            "`rivertemp logger watch`, and on Linux join the group dialout"
        ) from error
    with opened:
        link = Link(opened, now)
        link.greet()
        yield link
