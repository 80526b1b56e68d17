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
from rivertemp_pipeline.schemas import VARIABLES, WATER, Flag, extremes_of
from rivertemp_pipeline.settings import unknown

ACTIONS = ("exclude", "accept", "shift", "drift", "shift_clock")
FILTERS = ("variable", "source", "probe", "file")
HEADINGS = ("start", "end", "action", "amount", "start_amount", "reason", "by", "station", *FILTERS)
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
    start_amount: float  # where a drift begins
    reason: str
    by: str  # who signed it
    other_station: str  # empty unless the row is about another station
    filters: dict[str, str]

    @property
    def signed_reason(self) -> str:
        return f"{self.reason} (by {self.by})" if self.by else self.reason


def parse_corrections(cells: pd.DataFrame, name: str) -> list[Correction]:
    """The rows of a corrections file, from `CorrectionsSource.read`."""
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
    amounts, start_amounts = (as_numbers(cells[heading], name) for heading in ("amount", "start_amount"))
    corrections = []
    for index, row in enumerate(cells.to_dict("records")):
        action = row["action"].lower().replace(" ", "_")
        filters = {key: row[key].lower() if key == "variable" else row[key] for key in FILTERS if row[key]}
        correction = Correction(
            place=f"{name}, line {cells.index[index]}",
            start=moments[index],
            end=moments[len(cells) + index],
            whole_day=":" not in row["end"],
            action=action,
            amount=amounts.iloc[index],
            start_amount=start_amounts.iloc[index],
            reason=row["reason"],
            by=row["by"],
            other_station=row["station"],
            filters=filters,
        )
        if problem := _problem(correction):
            raise RivertempError(f"{correction.place}: {problem}")
        corrections.append(correction)
    return corrections


def _problem(given: Correction) -> str | None:
    variable = given.filters.get("variable")
    if given.action not in ACTIONS:
        return unknown("action", given.action, ACTIONS)
    if variable is not None and variable not in VARIABLES:
        return unknown("variable", variable, VARIABLES)
    if not given.reason:
        return "give a reason, so that the correction can be reviewed later"
    if (
        given.start
        and given.end
        and (given.start.normalize() if given.whole_day else given.start) > given.end
    ):
        return "the period ends before it starts"
    if given.action in ("shift", "drift") and (variable is None or not np.isfinite(given.amount)):
        return f"a {given.action} needs a variable, and the amount to add to it"
    if given.action == "drift" and not (given.start and given.end and given.start < given.end):
        return "a drift needs a start and a later end: the times of the two calibrations"
    if not np.isnan(given.start_amount) and (given.action != "drift" or np.isinf(given.start_amount)):
        return "start_amount must be a number, and is only for the action drift"
    if given.action == "shift_clock" and not abs(given.amount) <= LONGEST_SHIFT_H:
        return "shift_clock needs an amount: the hours to add to the clock, up to 200 years' worth"
    return None


def apply_corrections(
    readings: pd.DataFrame, corrections: Sequence[Correction], zone: str | None
) -> list[str]:
    """Apply each in turn, and return a warning for any that changes nothing."""
    idle, matching = [], dict[str, Mask]()
    own = [each for each in corrections if not each.other_station]
    if corrections and not own:
        idle.append(
            f"no correction is for this station: {corrections[0].place} is for {corrections[0].other_station}"
        )
    clock, daily = local_clock(readings, zone), readings["time"].isna().to_numpy()
    for each in own:
        if (names := str(each.filters)) not in matching:  # a review has many rows, and few sets of names
            matching[names] = _matching(readings, each.filters)
        # A daily value belongs to a period that touches any part of its day.
        touched = within(clock, each.start and each.start.normalize(), each.end, each.whole_day)
        rows = matching[names] & np.where(daily, touched, within(clock, each.start, each.end, each.whole_day))
        if each.action == "exclude":
            reject(readings, rows, f"{EXCLUDED}: {each.signed_reason}")
        elif each.action == "accept":
            readings["accepted"] |= rows
            annotate(readings, rows, f"accepted: {each.signed_reason}")
        elif each.action == "drift":
            _correct_drift(readings, rows, clock, each)
        elif each.action == "shift":
            readings.loc[rows, "value"] += each.amount
            annotate(readings, rows, f"shifted by {each.amount:+g}: {each.signed_reason}")
        else:
            rows &= ~daily | (each.amount % 24 == 0)
            _shift_clock(readings, rows, each)
            clock = local_clock(readings, zone)
        if not rows.any():
            idle.append(f"{each.place} corrects no reading; check its period and names")
    return idle


def _correct_drift(readings: pd.DataFrame, rows: Mask, clock: pd.Series, drift: Correction) -> None:
    """Add an amount that changes in a straight line from the period's start to its end."""
    assert drift.start and drift.end
    first, last = drift.start.normalize(), drift.end.normalize()
    of_days = (clock[rows] - first) / max(last - first, DAY)
    of_time = (clock[rows] - drift.start) / (drift.end + DAY * int(drift.whole_day) - drift.start)
    share = of_time.where(readings["time"][rows].notna(), of_days)
    at_start = np.nan_to_num(drift.start_amount)
    readings.loc[rows, "value"] += at_start + share * (drift.amount - at_start)
    annotate(readings, rows, f"drift corrected by {at_start:+g} to {drift.amount:+g}: {drift.signed_reason}")


def _shift_clock(readings: pd.DataFrame, rows: Mask, correction: Correction) -> None:
    shift = pd.Timedelta(seconds=round(correction.amount * 3600))
    readings.loc[rows, "time"] += shift
    readings.loc[rows, "date"] += shift.floor(DAY)
    mended = rows & (readings["reason"] == "clock_unset").to_numpy() & readings["value"].notna().to_numpy()
    readings.loc[mended, ["flag", "reason"]] = [Flag.PASS.value, None]
    annotate(readings, rows, f"clock shifted by {correction.amount:+g} h: {correction.signed_reason}")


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
        names = [name, *extremes_of(name)]
        rows &= readings[column].str.lower().isin([each.lower() for each in names]).to_numpy()
    return rows
