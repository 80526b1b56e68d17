"""Copying the records that an inbox lacks, once or for as long as a logger stays plugged in."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NoReturn

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger.clock_corrections import ClockCorrections
from rivertemp_pipeline.logger.dump_file import Dump, dumps_in, losses, moves, write_dump
from rivertemp_pipeline.logger.health import MEMORY_ADVICE, clock_dispute, problems
from rivertemp_pipeline.logger.link import Link, LinkError, connect
from rivertemp_pipeline.logger.protocol import Record, Sample, Status

RECORDS_PER_FILE = 8192
RECONNECT_S = 5

Say = Callable[[str], None]
Trust = Literal["logger", "computer"]


def gaps(held: Iterable[range], stop: int) -> Iterator[range]:
    """The runs of sequence numbers below `stop` that are not held."""
    start = 0
    for run in [*sorted(held, key=lambda run: run.start), range(stop, stop)]:
        if gap := range(start, min(run.start, stop)):
            yield gap
        start = max(start, run.stop)


def _same_logger(dump: Dump, status: Status) -> bool:
    """True too of a board with a new memory chip, and of a chip moved to another board."""
    return dump.logger == status.logger or dump.log == status.log


def _refuse_another_logger(status: Status, inbox: Path, here: list[Dump], elsewhere: list[Dump]) -> None:
    """Pulling into the wrong station's inbox would mix two rivers without a trace."""
    dumps = here + elsewhere
    this_log = sorted(
        (dump for dump in dumps if dump.log == status.log), key=lambda dump: dump.sequences.stop
    )
    homes = [dump.inbox for dump in this_log[-1:] or dumps if _same_logger(dump, status)]
    if inbox in homes or not (homes or here):
        return
    if homes:
        found = f"logger {status.logger} was last pulled into {homes[-1]}"
    else:
        others = ", ".join(sorted({dump.logger for dump in here}))
        found = f"its files are from logger {others}, and this is logger {status.logger}"
    raise RivertempError(
        f"{inbox}: {found}. Check the station; if this logger now belongs to it, add --new-logger"
    )


def _save(
    inbox: Path, status: Status, trust: Trust | None, say: Say, overwritten: range, records: list[Record]
) -> int:
    samples = [record for record in records if isinstance(record, Sample)]
    if not samples:
        return 0
    say(f"wrote {len(samples):,} readings to {write_dump(inbox, status, overwritten, records, trust)}")
    for shift_s, moved in moves(records):
        say(f"moved the times of {len(moved):,} of them by {shift_s:,} s, to the computer's clock")
    for cause, lost in losses(overwritten, records):
        say(f"warning: records {lost[0]} to {lost[-1]} were {cause} before they reached this inbox")
    faults = Counter(
        f"{sample.reading.fault} from {sample.reading.probe or 'the bus'}"
        for sample in samples
        if sample.reading.fault
    )
    faults.update(sample.clock_fault for sample in samples if sample.clock_fault)
    for fault, count in faults.items():
        say(f"warning: {count:,} of them are marked {fault}")
    return len(samples)


def _copy(
    link: Link,
    status: Status,
    gap: range,
    redating: ClockCorrections,
    save: Callable[[range, list[Record]], int],
    say: Say,
) -> int:
    wanted = range(max(gap.start, status.kept.start), gap.stop)
    overwritten = range(gap.start, wanted.start)
    if len(wanted) > RECORDS_PER_FILE:
        say(f"pulling {len(wanted):,} records; if it is interrupted, pull again to resume")
    records: list[Record] = []
    saved = 0
    try:
        for record in link.dump(status.log, wanted):
            records.append(redating.applied(record))
            if len(records) >= RECORDS_PER_FILE and isinstance(record, Sample):
                full, records = records, []
                saved += save(overwritten, full)
                overwritten = range(0)
    finally:  # a pulled cable or Ctrl-C keeps what has arrived
        saved += save(overwritten, records)
    return saved


def pull(
    link: Link,
    inbox: Path,
    say: Say,
    *,
    other_inboxes: Sequence[Path] = (),
    new_logger: bool = False,
    trust: Trust | None = None,
) -> int:
    """Copies the records that no inbox has yet, and returns the number of readings among them."""
    status = link.status()
    if status.memory in ("missing", "newer_format"):
        raise RivertempError(f"{link.name}: {MEMORY_ADVICE[status.memory]}")
    here, elsewhere = dumps_in(inbox), [dump for other in other_inboxes for dump in dumps_in(other)]
    if status.kept and not new_logger:
        _refuse_another_logger(status, inbox, here, elsewhere)
    held = [dump.sequences for dump in here + elsewhere if dump.log == status.log]
    if not held and any(dump.logger == status.logger for dump in here):
        say(f"logger {status.logger} has a new or erased memory chip; its log starts again")
    missing = list(gaps(held, status.kept.stop))
    redating, current = ClockCorrections.of(inbox, status.log), missing and missing[-1][-1] in status.steady
    dispute = clock_dispute(status) if current else None
    if dispute and not trust and redating.shift_s(missing[-1][-1]) is None:
        raise RivertempError(
            f"{link.name}: {dispute}. Check the computer's date, time and time zone. If they are right, add "
            "`--trust computer` to date the readings by them; `--trust logger` takes the log as it is"
        )
    for problem in problems(status):
        say(f"warning: {problem}")
    if trust and current:
        redate = trust == "computer" and (dispute is not None or status.clock == "clock_unset")
        redating = redating.decide(status.steady, -status.drift_s if redate else None)
    elif current and status.clock == "ok" and not dispute and (wrong := redating.shift_s(status.steady[0])):
        say(
            f"warning: an earlier pull moved readings by {wrong:,} s, but the two clocks now agree; if its "
            "files are still in the inbox, delete them and pull again"
        )
        redating = redating.decide(status.steady, 0)
    save = partial(_save, inbox, status, trust, say)
    return sum(_copy(link, status, gap, redating, save, say) for gap in missing)


def watch(port: str | None, pull_once: Callable[[Link], object], every_s: float, say: Say) -> NoReturn:
    """Pulls until interrupted. Only a refusal of the first pull ends it: later, nobody may be looking on."""
    complaint, has_pulled = "", False
    while True:
        try:
            with connect(port) as link:  # it stays open, since opening it may reset the board
                while True:
                    pull_once(link)
                    complaint, has_pulled = "", True
                    time.sleep(every_s)
        except RivertempError as error:
            out_of_reach = isinstance(error, LinkError)
            if not (out_of_reach or has_pulled):
                raise
            if str(error) != complaint:
                say(f"{error}; waiting for the logger")
            complaint = str(error)
            time.sleep(min(every_s, RECONNECT_S) if out_of_reach else every_s)
