"""What the user knows and the records do not: a corrections file, and the probes' deployments."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.calendar import DAY, local_clock, within
from rivertemp_pipeline.cleaning.flags import Mask, annotate, reject
from rivertemp_pipeline.cleaning.settings import Deployment
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import VARIABLES, WATER, Flag
from rivertemp_pipeline.settings import unknown

ACTIONS = ("exclude", "shift", "shift_clock")
FILTERS = ("variable", "source", "probe", "file")
HEADINGS = ("start", "end", "action", "amount", "reason", *FILTERS)
EXCLUDED, NOT_DEPLOYED = "excluded", "not deployed"
LONGEST_SHIFT_H = 200 * 366 * 24


@dataclass(frozen=True)
class Correction:
    place: str  # its file and line
    start: pd.Timestamp | None
    end: pd.Timestamp | None
    whole_day: bool  # `end` has no clock time
    action: str
    amount: float  # in the variable's unit, or in hours
    reason: str
    filters: dict[str, str]


def parse_corrections(cells: pd.DataFrame, name: str) -> list[Correction]:
    """The rows of a corrections file, from `read_cells`."""
    from rivertemp_pipeline.readers.cells import as_dates, as_numbers

    for heading in cells:
        # Other columns are the user's own, but a misspelt filter would widen its correction.
        if heading not in HEADINGS and get_close_matches(str(heading), HEADINGS, cutoff=0.75):
            raise RivertempError(f"{name}: {unknown('column', str(heading), HEADINGS)}")
    if lacking := [heading for heading in ("start", "end", "action", "reason") if heading not in cells]:
        raise RivertempError(f"{name} has no column {lacking[0]}; it needs start, end, action and reason")
    if cells.empty:
        return []
    cells = cells.reindex(columns=HEADINGS, fill_value="")
    zoned = (cells["start"] + "|" + cells["end"]).str.contains(r"(?i):\d\d\s*(?:Z|UTC|GMT|[-+]\d)")
    if zoned.any():
        raise RivertempError(
            f"{name}, line {zoned.idxmax()}: give times on the station's clock, with no zone"
        )
    # Read together, one column can settle whether the other's day or month comes first.
    moments = as_dates(pd.concat([cells["start"], cells["end"]]).rename("start or end"), name).tolist()
    moments = [None if pd.isna(moment) else moment for moment in moments]
    amounts = as_numbers(cells["amount"], name)
    corrections = []
    for (line, row), start, end, amount in zip(cells.iterrows(), moments, moments[len(cells) :], amounts):  # noqa: B905
        action = row["action"].lower().replace(" ", "_")
        filters = {key: row[key].lower() if key == "variable" else row[key] for key in FILTERS if row[key]}
        place, whole_day = f"{name}, line {line}", ":" not in row["end"]
        correction = Correction(place, start, end, whole_day, action, amount, row["reason"], filters)
        if problem := _problem(correction):
            raise RivertempError(f"{place}: {problem}")
        corrections.append(correction)
    return corrections


def _problem(given: Correction) -> str | None:
    variable = given.filters.get("variable")
    if given.action not in ACTIONS:
        return unknown("action", given.action, ACTIONS)
    if variable is not None and variable not in VARIABLES:
        return unknown("variable", variable, VARIABLES)
    if not given.reason:
        return "give a reason, so that the correction can be judged later"
    if (
        given.start
        and given.end
        and (given.start.normalize() if given.whole_day else given.start) > given.end
    ):
        return "the period ends before it starts"
    if given.action == "shift" and (variable is None or not np.isfinite(given.amount)):
        return "a shift needs a variable, and the amount to add to it"
    if given.action == "shift_clock" and not abs(given.amount) <= LONGEST_SHIFT_H:
        return "shift_clock needs an amount: the hours to add to the clock, up to 200 years' worth"
    return None


def apply_corrections(
    readings: pd.DataFrame, corrections: Sequence[Correction], zone: str | None
) -> list[str]:
    """Apply each in turn, and return a warning for any that changes nothing."""
    idle = []
    clock, daily = local_clock(readings, zone), readings["time"].isna().to_numpy()
    for each in corrections:
        rows = _matching(readings, each.filters)
        # A daily value belongs to a period that touches any part of its day.
        touched = within(clock, each.start and each.start.normalize(), each.end, each.whole_day)
        rows &= np.where(daily, touched, within(clock, each.start, each.end, each.whole_day))
        if each.action == "exclude":
            reject(readings, rows, f"{EXCLUDED}: {each.reason}")
        elif each.action == "shift":
            readings.loc[rows, "value"] += each.amount
            annotate(readings, rows, f"shifted by {each.amount:+g}: {each.reason}")
        else:
            rows &= ~daily | (each.amount % 24 == 0)
            _shift_clock(readings, rows, each)
            clock = local_clock(readings, zone)
        if not rows.any():
            idle.append(f"{each.place} corrects no reading; check its period and names")
    return idle


def _shift_clock(readings: pd.DataFrame, rows: Mask, correction: Correction) -> None:
    shift = pd.Timedelta(seconds=round(correction.amount * 3600))
    readings.loc[rows, "time"] += shift
    readings.loc[rows, "date"] += shift.floor(DAY)
    mended = rows & (readings["reason"] == "clock_unset").to_numpy() & readings["value"].notna().to_numpy()
    readings.loc[mended, ["flag", "reason"]] = [Flag.PASS.value, None]
    annotate(readings, rows, f"clock shifted by {correction.amount:+g} h: {correction.reason}")


def apply_deployments(readings: pd.DataFrame, probes: Sequence[Deployment], zone: str | None) -> list[str]:
    """Calibrate and place the probes, and fail what they read outside their periods in the river."""
    idle = []
    logged = (readings["variable"] == WATER).to_numpy() & readings["time"].notna().to_numpy()
    clock, offsets = local_clock(readings, zone), np.zeros(len(readings))
    scheduled, deployed = np.zeros(len(readings), bool), np.zeros(len(readings), bool)
    for entry in probes:
        names = entry.model_dump(include={"probe", "source"}, exclude_none=True)
        own = logged & _matching(readings, names)
        if names and logged.any() and not own.any():
            known = readings.loc[logged, list(names)].drop_duplicates().fillna("unnamed").head(10)
            idle.append(
                f"`probes` lists {' of '.join(names.values())}, which has no readings; there are "
                + ", ".join(" of ".join(row) for row in known.to_numpy())
            )
        start, end = (pd.Timestamp(moment) if moment else None for moment in (entry.start, entry.end))
        start, end = (m.tz_convert(zone).tz_localize(None) if m and m.tz else m for m in (start, end))
        rows = own & within(clock, start, end, "T" not in str(entry.end))
        if start or end:
            scheduled |= own
            deployed |= rows
        if entry.offset_c is not None:
            offsets[rows] = entry.offset_c
        if entry.position_m is not None:
            readings.loc[rows, "position_m"] = entry.position_m
    reject(readings, scheduled & ~deployed, NOT_DEPLOYED)
    readings["value"] += offsets
    for offset in np.unique(offsets[offsets != 0]):
        annotate(readings, offsets == offset, f"calibrated by {offset:+g}")
    return idle


def _matching(readings: pd.DataFrame, filters: dict[str, str]) -> Mask:
    rows = np.ones(len(readings), bool)
    for column, name in filters.items():
        # A temperature's correction is also that of its daily extremes.
        names = [name, *(name.replace("_temp_", f"_temp_{end}_") for end in ("min", "max"))]
        rows &= readings[column].str.lower().isin([each.lower() for each in names]).to_numpy()
    return rows
