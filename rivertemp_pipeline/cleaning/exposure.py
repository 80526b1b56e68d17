"""The days on which a probe was not in the river: in the open air, or in a room."""

from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from rivertemp_pipeline.cleaning.calendar import HOUR_S
from rivertemp_pipeline.cleaning.flags import Mask, Trace
from rivertemp_pipeline.cleaning.settings import Quality

ROOM_C = (16, 28)
OFFICE_C = (18, 25)  # narrower, for a log that begins there, with no move to show it
HANDLING_C = 3  # within an hour
FEWEST_DAYS = 3  # in water, to know what is usual there
LONGEST_PAUSE = np.timedelta64(14, "D")  # after it, the days before say nothing of the river


class Shape(NamedTuple):
    """How a probe's temperature went over a day, in °C."""

    swing: float
    high: float
    mean: float
    bends: float  # the changes in its hourly slope, added up: half the swing on a smooth day
    jitter: float  # their median, which one surge or release does not raise
    shift: float  # its greatest fall in three hours, or its change over the day

    @classmethod
    def of(cls, day: Trace) -> "Shape":
        hourly = np.interp(np.arange(day.second[0], day.second[-1] + 1, HOUR_S), day.second, day.value)
        bends = np.abs(np.diff(hourly, 2)).tolist()
        shift = (hourly[:-3] - hourly[3:]).max(initial=abs(hourly[-1] - hourly[0]))
        return cls(
            np.ptp(day.value), day.value.max(), day.value.mean(), sum(bends), median(bends or [0]), shift
        )


def out_of_water(trace: Trace, limits: Quality) -> Mask:
    """The days on which a probe behaves as air does, judged against its own days in water."""
    recent: deque[Shape] = deque(maxlen=14)
    exposed, widest, in_doubt = np.zeros(len(trace.day), bool), 0.0, 0
    moved, days_in_water, days_indoors = False, 0, 0
    jolts = _jolts(trace)
    for rows in np.split(np.arange(len(trace.day)), np.flatnonzero(trace.day[1:] != trace.day[:-1]) + 1):
        day = trace[rows]
        if day.day[0] - trace.day[max(rows[0] - 1, 0)] > LONGEST_PAUSE:
            moved, days_in_water = False, 0
        shape, usual = Shape.of(day), median([each.swing for each in recent] or [0])
        if recent:
            unusual = shape.swing > 1.5 * usual
        else:  # just deployed, so judge by what is rare in any river
            rough = shape.bends > 0.75 * shape.swing or jolts[rows].any()
            unusual = shape.swing > limits.daily_range_c * (1 / 3 if rough else 2 / 3)
        whole, waiting = np.ptp(day.second) >= 18 * HOUR_S, False
        if day.accepted.all():
            out, in_doubt = False, 0
        elif (
            (moved or jolts[rows[0]])
            # A warm, steady river can look the same, so the doubt must end.
            and days_indoors < max(7, days_in_water)
            and _roomlike(shape, recent if days_in_water >= FEWEST_DAYS else (), days_indoors > 0)
        ):
            out, in_doubt, days_indoors = True, 1, days_indoors + 1
        elif whole and not (recent or days_in_water) and days_indoors < 7 and _waits_indoors(shape):
            out, in_doubt, days_indoors, waiting = True, 1, days_indoors + 1, True
        elif (
            _follows_the_air(day)
            or shape.swing > 2 * limits.daily_range_c
            or (unusual and _airlike(shape, recent, usual, widest, limits.daily_range_c))
        ):
            out, in_doubt = True, 2
        elif unusual and in_doubt:  # mild days in the air follow wild ones
            out, in_doubt = True, in_doubt - 1
        else:
            out, in_doubt = False, 0
        exposed[rows], moved = out, (out and not waiting) or bool(jolts[rows].any())
        if not out:
            days_indoors = 0
            if whole:
                days_in_water += 1
                if shape.high > limits.ice_c:
                    recent.append(shape)
                    widest = max(widest, shape.swing)
    return exposed


def _jolts(trace: Trace) -> Mask:
    """The readings that differ from that of an hour before as they do when a probe is moved."""
    before = (np.searchsorted(trace.second, trace.second - HOUR_S, side="right") - 1).clip(min=0)
    hours = np.maximum((trace.second - trace.second[before]) / HOUR_S, 1)
    return np.asarray(np.abs(trace.value - trace.value[before]) > HANDLING_C * hours)


def _roomlike(day: Shape, in_water: Sequence[Shape], was_indoors: bool) -> bool:
    """Steady, at room temperature, and not at the river's. Once in a room, a little more swing is allowed."""
    steady = day.swing < (2 if was_indoors else 1)
    unlike_the_river = not in_water or abs(day.mean - median(each.mean for each in in_water)) > 4
    return steady and ROOM_C[0] < day.mean < ROOM_C[1] and unlike_the_river


def _waits_indoors(day: Shape) -> bool:
    """A logger is often started days before it goes into the river. Only a warm spring is as still."""
    return day.swing < 0.3 and OFFICE_C[0] < day.mean < OFFICE_C[1]


def _airlike(day: Shape, recent: Sequence[Shape], usual: float, widest: float, wide_c: float) -> bool:
    """A wide swing is not enough, since shallow streams have one. Air is also unsteady, or comes suddenly."""
    if recent and day.shift > day.swing * 2 / 3 and day.high <= max(each.high for each in recent) + 2:
        return False  # a step with no new warmth: a dam's release, a flood or a cold front
    ragged = day.bends > day.swing
    if ragged and day.swing > wide_c:
        return True
    if len(recent) < FEWEST_DAYS:
        return False
    restless = day.jitter > max(0.25, day.swing / 25, 3 * median(each.jitter for each in recent))
    sudden = day.swing > 3 * usual and (ragged or day.swing > 2 * widest)
    return (restless and day.swing > wide_c / 3) or (sudden and day.swing > wide_c * 7 / 12)


def _follows_the_air(day: Trace) -> bool:
    known = ~np.isnan(day.air)
    if not known.any() or (air_swing := np.ptp(day.air[known])) < 5:
        return False
    return bool(np.ptp(day.value) >= 0.8 * air_swing and np.abs(day.value - day.air)[known].mean() < 1)
