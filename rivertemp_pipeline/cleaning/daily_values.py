"""Quality control of temperatures that come as one value a day. No test sees a later day.

A test that trusted a bad value could go on to reject the good ones after it, so each has a way out.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.cleaning.corrections import EXCLUDED
from rivertemp_pipeline.cleaning.flags import Mask, doubt, passing, reject, rows_by_series, series_numbers
from rivertemp_pipeline.cleaning.settings import Quality
from rivertemp_pipeline.schemas import AIR, WATER, extremes_of

Values = NDArray[np.float64]

FLAT_LINE, OUT_OF_SEASON, JUMP = "flat line", "out of season", "jump"
LEAST_CHANCE = 1e-5  # of a run of equal values
USUAL_STEPS = 8  # a flashy stream may jump by this many of its mean daily changes
DRIFT_C_PER_DAY = 0.5  # how far a river may have moved for each day without a good value
FEWEST_YEARS = 2
YEAR = 365


def flag_daily_water(readings: pd.DataFrame, limits: Quality) -> None:
    """Test each series of daily means, minima or maxima. The readings are sorted by series and time."""
    daily = (readings["variable"].isin([WATER, *extremes_of(WATER)]) & readings["time"].isna()).to_numpy()
    if not daily.any():
        return
    day = readings["date"].to_numpy("datetime64[D]").astype(np.int64)
    value, raw, accepted = (readings[name].to_numpy() for name in ("value", "raw", "accepted"))
    # Excluded values are judged too, or excluding the first weeks of a fault would hide the rest of it.
    valid, reasons = passing(readings), np.full(len(readings), "", object)
    excluded = readings["reason"].str.startswith(f"{EXCLUDED}: ").to_numpy(bool) & ~valid
    for rows in rows_by_series(series_numbers(readings), daily & (valid | excluded) & ~np.isnan(value)):
        rows = rows[valid[rows].argmax() :]
        departure, years = departure_from_season(day[rows], value[rows], valid[rows])
        found = np.select(
            [flat_line(raw[rows], limits.ice_c), (departure > limits.season_c) & (years >= FEWEST_YEARS)],
            [FLAT_LINE, OUT_OF_SEASON],
            "",
        )
        review = np.select([excluded[rows], accepted[rows]], ["exclude", "accept"], "")
        reasons[rows] = _with_jumps(day[rows], value[rows], departure, found, review, limits.jump_c)
    for reason in (FLAT_LINE, OUT_OF_SEASON, JUMP):
        doubt(readings, reasons == reason, reason)


def flat_line(value: Values, ice_c: float) -> Mask:
    """Runs of one value that are too long for chance, given how often the 60 values before them repeated.

    A spring, a dam or a coarse thermometer repeats itself often, and so is allowed longer runs.
    """
    repeats, open_water = pd.Series(value).diff() == 0, value > ice_c
    run = (~repeats).cumsum()
    before = repeats[open_water].rolling(60, min_periods=1)
    chance = ((before.sum() + 1) / (before.count() + 1)).clip(upper=0.99).reindex(repeats.index)
    chance_of_run = chance.groupby(run).transform("first") ** run.groupby(run).cumcount()
    return np.asarray((chance_of_run < LEAST_CHANCE) & open_water)


def departure_from_season(
    day: NDArray[np.int64], value: Values, usable: Mask
) -> tuple[Values, NDArray[np.int64]]:
    """How far each value lies outside the earlier years' medians for its time of year, and their number.

    Flagged values count too, so a river that has really changed is out of season for one year at most.
    """
    place = day - day[0]
    moving = np.full(place[-1] + 1, np.nan)
    moving[place] = np.where(usable & (np.diff(value, prepend=np.nan) != 0), value, np.nan)
    medians = pd.Series(moving).rolling(31, center=True, min_periods=10).median().to_numpy()
    a_year_ago = np.pad(medians, (YEAR, -len(medians) % YEAR), constant_values=np.nan).reshape(-1, YEAR)
    coldest, warmest = (extreme.accumulate(a_year_ago).ravel()[place] for extreme in (np.fmin, np.fmax))
    years = np.cumsum(~np.isnan(a_year_ago), axis=0).ravel()[place]
    return np.maximum(coldest - value, value - warmest).clip(min=0), years


def _with_jumps(
    day: NDArray[np.int64],
    value: Values,
    departure: Values,
    found: NDArray[np.str_],
    review: NDArray[np.str_],
    jump_c: float,
) -> list[str]:
    """The reasons `found`, and JUMP for the values that are too far from the last good one.

    The limit widens with each day since that value, a level rejects no more days than it had lasted itself,
    and a jump back towards the season's normal passes.
    """
    days, values, departures, reasons = day.tolist(), value.tolist(), departure.tolist(), found.tolist()
    good, lasted, rejected, steps, usual_step, held = 0, 1, 0, 1, 1.0, ""
    for row in range(1, len(days)):
        step, unseen = abs(values[row] - values[good]), days[row] - days[good] - 1
        limit = max(jump_c, USUAL_STEPS * usual_step)
        jumps = step > limit + DRIFT_C_PER_DAY * unseen
        returns = departures[row] < departures[good] - 2
        # A probe that has failed to a fixed value, often 0, has not recovered until it moves.
        moved = values[row] != values[row - 1]
        held = "" if moved else held
        reasons[row] = held or reasons[row] or (JUMP if jumps and rejected < lasted and not returns else "")
        if review[row] == "exclude" or (reasons[row] and review[row] != "accept"):
            # After a gap, though, the fixed value may be that of a river that has frozen.
            if reasons[row] != JUMP or (moved and days[row] - days[row - 1] == 1):
                held = reasons[row]
            rejected += 1
            continue
        if not unseen and not jumps:
            steps += 1
            usual_step += (step - usual_step) / min(steps, 30)
        lasted = 1 if jumps or (rejected and step > limit) else lasted + 1
        good, rejected, held = row, 0, ""
    return list(reasons)


def contradictions(days: pd.DataFrame, variable: str) -> dict[str, pd.Series]:
    """For a temperature's minimum and maximum, the days on which it is on the wrong side of the mean.

    On a day without a mean, each is held against the other.
    """
    lowest, highest = extremes_of(variable)
    days = days.reindex(columns=[lowest, variable, highest])
    return {
        lowest: days[lowest] > days[variable].fillna(days[highest]),
        highest: days[highest] < days[variable].fillna(days[lowest]),
    }


def flag_contradictions(readings: pd.DataFrame) -> None:
    """Fail the daily extremes that contradict their own source's mean."""
    for variable in (WATER, AIR):
        names = [variable, *extremes_of(variable)]
        rows = (readings["variable"].isin(names) & readings["time"].isna()).to_numpy() & passing(readings)
        own = readings[rows]
        if own["variable"].nunique() < 2:
            continue
        day = own.groupby(["source", "position_m", "probe", "date"], dropna=False).ngroup()
        days = own.assign(day=day).pivot(index="day", columns="variable", values="value")
        reasons = ("minimum too high", "maximum too low")
        for (name, wrong), reason in zip(contradictions(days, variable).items(), reasons, strict=True):
            failed = rows.copy()
            failed[rows] = (own["variable"] == name) & day.map(wrong)
            reject(readings, failed, reason)
