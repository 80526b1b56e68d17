"""What a technician should know of a logger, and the guard on setting its clock."""

from collections.abc import Sequence

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger.link import ATTEMPTS, Link
from rivertemp_pipeline.logger.protocol import RECORDS_PER_SECTOR, TIME_FORMAT, Reading, Status

LOW_SUPPLY_V = 3.0  # the DS18B20's least
NOTABLE_DRIFT_S = 60
# A DS3231 drifts up to 3.5 parts per million, under two minutes a year.
DRIFT_RATE = 3.5e-6
RECORDS_WORTH_DATING = 144  # fewer were probably taken on the bench

MEMORY_ADVICE = {
    "missing": "the memory chip does not answer, so nothing is being logged; check its wiring",
    "failing": "the memory chip does not keep what is written; pull the log, then replace the chip",
    "newer_format": "newer firmware wrote the memory, so nothing is being logged; flash that firmware",
}
CLOCK_ADVICE = {
    "clock_unset": "the clock is not set, so new readings have no trusted time; run `rivertemp logger "
    "set-clock`, and replace the coin cell if it has been set before",
    "no_clock": "the clock chip does not answer or does not tick, so new readings have no trusted time; "
    "check its wiring, or replace it",
}
PROBE_ADVICE = {
    "no_probe": "check the probe's plug and cable, unless it was removed on purpose",
    "bad_crc": "look for a wet or loose joint, or a cable that is too long",
    "all_zeros": "look for a wet joint or a missing pull-up resistor",
    "power_on": "the probe restarts while it measures, so check its power wire",
    "failed_conversion": "the probe has too little power, so check its power wire and the batteries",
    "bus_shorted": "look for a crushed cable, a flooded probe or a missing pull-up resistor",
}


def problems(status: Status, readings: Sequence[Reading] = ()) -> list[str]:
    """Whatever should be fixed before leaving the site."""
    found = [MEMORY_ADVICE.get(status.memory), CLOCK_ADVICE.get(status.clock)]
    if status.clock == "ok" and abs(status.drift_s) > NOTABLE_DRIFT_S:
        found.append(
            f"the logger's clock is {describe_drift(status)}; if the computer is right, "
            "run `rivertemp logger set-clock`"
        )
    if status.supply_v < LOW_SUPPLY_V:
        found.append(f"the supply is down to {status.supply_v:.2f} V; replace the batteries")
    found += [f"{r.probe or 'the bus'} gives {r.fault}; {PROBE_ADVICE[r.fault]}" for r in readings if r.fault]
    return [problem for problem in found if problem]


def describe_drift(status: Status) -> str:
    return f"{abs(status.drift_s):,} s {'behind' if status.drift_s < 0 else 'ahead of'} the computer's"


def days_of_memory(status: Status, readings: Sequence[Reading]) -> float:
    """How long a record lasts before the ring overwrites it."""
    return max(status.capacity - RECORDS_PER_SECTOR, 0) / len(readings) * status.interval_s / 86_400


def clock_dispute(status: Status) -> str | None:
    """Why either the logger's times or the computer's clock must be wrong."""
    computer = f"this computer says it is {status.asked:{TIME_FORMAT}} (UTC)"
    if status.clock_set:
        age_s = (status.asked - status.clock_set).total_seconds()
        if age_s < -NOTABLE_DRIFT_S:
            return f"{computer}, but the logger's clock was last set at {status.clock_set:{TIME_FORMAT}}"
        if status.clock == "ok" and abs(status.drift_s) > 2 * (NOTABLE_DRIFT_S + DRIFT_RATE * age_s):
            return f"{computer}, but the logger's clock is {describe_drift(status)}, too much for drift"
    if status.clock == "clock_unset" and len(status.steady) >= RECORDS_WORTH_DATING:
        return f"{computer}, and the logger took its last {len(status.steady):,} readings with an unset clock"
    return None


def set_clock(link: Link, *, force: bool = False) -> Status:
    """Sets the logger to the computer's time, unless that looks wrong. Returns the status from before."""
    before = link.status()
    if not force and (dispute := clock_dispute(before)):
        raise RivertempError(
            f"{link.name}: {dispute}. Check the computer's date, time and time zone. If they are right, "
            "first date the readings with `rivertemp logger pull --trust computer`, then add --force here"
        )
    for _ in range(ATTEMPTS):  # a request that meets a sample in progress is obeyed late
        link.set_clock()
        after = link.status()
        if after.clock == "ok" and abs(after.drift_s) <= 1:
            return before
    raise RivertempError(
        f"{link.name}: the clock does not keep the time that it is given; replace its module"
    )
