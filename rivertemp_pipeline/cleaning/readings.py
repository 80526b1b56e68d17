"""From the files of a station's sources to its readings: long, each once, corrected and flagged."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning import qartod
from rivertemp_pipeline.cleaning.calendar import local_clock
from rivertemp_pipeline.cleaning.corrections import Correction, apply_corrections, apply_deployments
from rivertemp_pipeline.cleaning.flags import reject
from rivertemp_pipeline.cleaning.overlaps import no_readings, once_each, stack
from rivertemp_pipeline.cleaning.settings import Deployment, Quality
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import VARIABLES, WATER

# A cleared clock starts in 1970; a mistaken epoch adds 30 years, and a dead bus reads 2165. The bounds are
# fixed so that no flag depends on the day of the build.
EARLIEST_LOG, LATEST_DAY = pd.Timestamp("1971-01-01"), pd.Timestamp("2050-01-01")


@dataclass(frozen=True)
class Feed:
    """What one source holds: each file's name, and its rows in the form of `read_file`."""

    label: str
    files: Sequence[tuple[str, pd.DataFrame]]
    variables: Collection[str] | None = None
    overlap: str = "refuse"  # see Source.overlap
    received: Mapping[str, str] = field(default_factory=dict)  # when each file was given, by name; ISO 8601


def stated_zone(feeds: Sequence[Feed]) -> str | None:
    """The first time zone that a file states."""
    return next(filter(None, (rows.attrs.get("timezone") for feed in feeds for _, rows in feed.files)), None)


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
    readings["raw"] = readings["value"]
    reject(readings, qartod.error_codes(readings), "error code")
    idle = apply_corrections(readings, corrections, zone) if corrections else []
    idle += apply_deployments(readings, probes, zone) if probes else []
    readings["date"] = local_clock(readings, zone).dt.normalize()
    readings = once_each(readings, [feed.label for feed in feeds if feed.overlap == "refuse"])

    timed, dates = readings["time"].notna(), readings["date"]
    cleared = (dates < EARLIEST_LOG) & (readings["variable"] == WATER)
    reject(readings, (timed & (cleared | (dates >= LATEST_DAY))).to_numpy(), "impossible clock")
    codes, names = pd.factorize(readings["variable"])
    low, high = np.array([(VARIABLES[name].low, VARIABLES[name].high) for name in names]).reshape(-1, 2).T
    reject(readings, ~readings["value"].between(low[codes], high[codes]).to_numpy(), "range")
    qartod.flag_water(readings, limits or Quality())
    return readings.drop(columns=["raw", "file"]), idle


def _long(feed: Feed, zone: str | None) -> list[pd.DataFrame]:
    if not feed.files:
        return []
    names, frames = zip(*feed.files, strict=True)
    files = pd.array(names, dtype="str")
    parts = stack(
        frames,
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
    return [part.assign(source=feed.label, file=files.take(part["file"].to_numpy())) for part in parts]
