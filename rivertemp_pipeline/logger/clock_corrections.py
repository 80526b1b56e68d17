"""The corrections of a logger's clock that pulls have made, kept so that a later pull makes them again."""

import json
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger.dump_file import write_into
from rivertemp_pipeline.logger.protocol import Record, Sample


@dataclass(frozen=True)
class ClockCorrections:
    """One log's, in a hidden file of its inbox: once the clock is set, the logger cannot tell them."""

    file: Path
    shifts_s: dict[range, int]  # by the records that each applies to

    @classmethod
    def of(cls, inbox: Path, log: str) -> "ClockCorrections":
        file = inbox / f".redated-{log}.json"
        try:
            rows = json.loads(file.read_bytes()) if file.exists() else []
            return cls(file, {range(row["first"], row["last"] + 1): int(row["by_s"]) for row in rows})
        except (ValueError, TypeError, KeyError):
            raise RivertempError(
                f"{file} is damaged; restore it, or delete it if no redated file has left the inbox"
            ) from None

    def decide(self, records: range, shift_s: int | None) -> "ClockCorrections":
        """Replace what was decided of these records. None leaves them the logger's times."""
        shifts = {
            r: s for r, s in self.shifts_s.items() if r.stop <= records.start or records.stop <= r.start
        }
        shifts |= {} if shift_s is None else {records: shift_s}
        if shifts != self.shifts_s:
            rows = [{"first": run[0], "last": run[-1], "by_s": by_s} for run, by_s in shifts.items()]
            write_into(self.file, json.dumps(rows).encode())
        return replace(self, shifts_s=shifts)

    def shift_s(self, sequence: int) -> int | None:
        return next((shift for run, shift in self.shifts_s.items() if sequence in run), None)

    def applied(self, record: Record) -> Record:
        """The record with the time that the computer's clock would have given it, where that is known."""
        shift_s = self.shift_s(record.sequence)
        if shift_s is None or not isinstance(record, Sample) or record.clock_fault == "no_clock":
            return record
        return replace(record, time=record.time + timedelta(seconds=shift_s), clock_fault="", moved_s=shift_s)
