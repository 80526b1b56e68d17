"""The CSV files that a pull leaves in an inbox. Their names say which records the inbox already has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.disk import write_whole
from rivertemp_pipeline.logger.protocol import TIME_FORMAT, ClockSet, Lost, Record, Sample, Status

NAME = re.compile(r"logger-([0-9A-F]{8})-([0-9A-F]{8})-(\d+)-(\d+)\.csv")


@dataclass(frozen=True)
class Dump:
    inbox: Path
    logger: str
    log: str
    sequences: range


def dumps_in(inbox: Path) -> list[Dump]:
    names = (NAME.fullmatch(path.name) for path in sorted(inbox.rglob("logger-*.csv")))
    return [Dump(inbox, name[1], name[2], range(int(name[3]), int(name[4]) + 1)) for name in names if name]


def losses(overwritten: range, records: Sequence[Record]) -> Iterator[tuple[str, range]]:
    """Each run of records that cannot be read, with its cause."""
    if overwritten:
        yield "overwritten", overwritten
    for cause, run in groupby(records, lambda record: record.cause if isinstance(record, Lost) else ""):
        if cause:
            sequences = [record.sequence for record in run]
            yield cause, range(sequences[0], sequences[-1] + 1)


def moves(records: Sequence[Record]) -> Iterator[tuple[int, list[int]]]:
    """Each shift in seconds that readings were redated by, with their sequence numbers."""
    samples = (record for record in records if isinstance(record, Sample))
    for shift_s, run in groupby(samples, lambda sample: sample.moved_s):
        if shift_s is not None:
            yield shift_s, [sample.sequence for sample in run]


def _notes(status: Status, overwritten: range, records: Sequence[Record], trust: str | None) -> Iterator[str]:
    yield "rivertemp logger file, format 1"
    yield f"logger: {status.logger}"
    yield f"log: {status.log}"
    yield f"pulled: {status.asked:{TIME_FORMAT}}"
    yield f"clock: {status.clock}"
    yield f"clock_drift_s: {status.drift_s}"
    yield f"next: {status.kept.stop}"
    if trust:
        yield f"trusted: {trust}"
    for shift_s, moved in moves(records):
        yield f"redated: {moved[0]}-{moved[-1]} by {shift_s} s to the computer's clock"
    for cause, lost in losses(overwritten, records):
        yield f"{cause}: {lost[0]}-{lost[-1]}"
    for record in records:
        if not isinstance(record, Lost) and record.restart:
            yield f"restart: {record.restart} before {record.sequence}"
        if isinstance(record, ClockSet):
            was = f"{record.time_before:{TIME_FORMAT}} {record.clock_fault or 'ok'}"
            yield f"clock_set: {record.time:{TIME_FORMAT}} at {record.sequence} from {was}"


def _row(sample: Sample) -> str:
    reading = sample.reading
    value = "" if reading.water_temp_c is None else f"{reading.water_temp_c:.4f}"
    fault = "+".join(filter(None, [reading.fault, sample.clock_fault]))
    return (
        f"{sample.time:{TIME_FORMAT}},{reading.probe},{value},{fault},{sample.supply_v:.2f},{sample.sequence}"
    )


def write_dump(
    inbox: Path, status: Status, overwritten: range, records: Sequence[Record], trust: str | None
) -> Path:
    """Writes consecutive records, which follow the `overwritten` ones, as a file that appears whole."""
    first = overwritten[0] if overwritten else records[0].sequence
    path = inbox / f"logger-{status.logger}-{status.log}-{first:07}-{records[-1].sequence:07}.csv"
    lines = [f"# {note}" for note in _notes(status, overwritten, records, trust)]
    lines.append("time,probe,water_temp_c,fault,supply_v,sequence")
    lines += [_row(record) for record in records if isinstance(record, Sample)]
    write_into(path, "\n".join([*lines, ""]).encode())
    return path


def write_into(path: Path, data: bytes) -> None:
    try:
        write_whole(path, data, sync=True)  # the name promises the content, even if the laptop dies now
    except OSError as error:
        raise RivertempError(
            f"{path.parent}: cannot write there ({error.strerror}); the logger still has every record, so "
            "fix that and pull again"
        ) from error
