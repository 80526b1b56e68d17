"""From the files of a station's sources to its readings: long, each once, corrected and flagged."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning import daily_values, dates, qartod
from rivertemp_pipeline.cleaning.calendar import local_clock
from rivertemp_pipeline.cleaning.corrections import Correction, apply_corrections, apply_deployments
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.flags import reject
from rivertemp_pipeline.cleaning.overlaps import no_readings, once_each, stack
from rivertemp_pipeline.cleaning.settings import Deployment, Quality
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import DTYPES, VARIABLES


@dataclass(frozen=True)
class Feed:
    """What one source holds."""

    label: str
    files: Files
    variables: Collection[str] | None = None
    overlap: str = "refuse"  # see Source.overlap
    received: Mapping[str, str] = field(default_factory=dict)  # when each file was given, by name; ISO 8601


def stated_zone(feeds: Sequence[Feed]) -> str | None:
    """The first time zone that a file states."""
    return next(filter(None, (file.timezone for feed in feeds for file in feed.files.each)), None)


def flagged_readings(
    feeds: Sequence[Feed],
    zone: str | None,
    corrections: Sequence[Correction] = (),
    probes: Sequence[Deployment] = (),
    limits: Quality | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The table `readings` without its station, and a warning for each correction that changed nothing."""
    parts = [part for feed in feeds for part in _long(feed, zone)]
    readings = pd.concat(parts, ignore_index=True) if parts else no_readings()
    limits = limits or Quality()
    readings = readings.assign(raw=readings["value"], accepted=False)
    reject(readings, qartod.error_codes(readings), "error code")
    idle = apply_corrections(readings, corrections, zone) if corrections else []
    idle += apply_deployments(readings, probes, zone) if probes else []
    readings["date"] = local_clock(readings, zone).dt.normalize()
    dates.flag_impossible_dates(readings, zone)
    strict = [feed.label for feed in feeds if feed.overlap == "refuse"]
    readings = once_each(readings.drop(columns="received"), strict)
    dates.flag_isolated_dates(readings)

    codes, names = pd.factorize(readings["variable"])
    low, high = np.array([(VARIABLES[name].low, VARIABLES[name].high) for name in names]).reshape(-1, 2).T
    reject(readings, ~readings["value"].between(low[codes], high[codes]).to_numpy(), "range")
    qartod.flag_water(readings, limits)
    if limits.daily_tests:
        daily_values.flag_daily_water(readings, limits)
    daily_values.flag_contradictions(readings)
    return readings.drop(columns=["raw", "file", "accepted"]), idle


def _long(feed: Feed, zone: str | None) -> list[pd.DataFrame]:
    if not (names := [file.name for file in feed.files.each]):
        return []
    # Files that were joined under a new name count from the latest of them all.
    latest = max(feed.received.values(), default=None)
    files = pd.DataFrame({"file": names, "received": [feed.received.get(name, latest) for name in names]})
    files = files.astype({"file": "str", "received": DTYPES["time"]})
    parts = stack(
        feed.files,
        [name for name in VARIABLES if name in (feed.variables or VARIABLES)],
        feed.overlap == "revise",
    )
    for part in parts if zone is None else ():
        if part["time"].notna().any():
            raise RivertempError(
                f"{names[part['file'][part['time'].notna()].iloc[0]]} has clock times, and the zone of "
                "the station's days is not known; give the station a `timezone` such as America/Bahia "
                "(rivertemp read --timezone America/Bahia)"
            )
    if not parts:
        return []
    rows = pd.concat(parts, ignore_index=True)
    return [rows.assign(source=feed.label, **{str(n): files[n].array.take(rows["file"]) for n in files})]
