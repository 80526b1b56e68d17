"""From an outlook's rows to its days: hours become local days, and members become a mean and a spread."""

import pandas as pd

from rivertemp_pipeline.cleaning.coverage import LEAST_COVERAGE, LONGEST_STEP_S, WHOLE
from rivertemp_pipeline.cleaning.days import DERIVED
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WEATHER, extremes_of
from rivertemp_pipeline.windows import DAY

FORECAST = (*WEATHER, DISCHARGE)
SPREADS = {AIR: "air_temp_spread_c", DISCHARGE: "discharge_spread_m3s"}  # the members' standard deviation
FLOW = [DISCHARGE, SPREADS[DISCHARGE]]
SERIES = ["issued", "member"]
WEEK = 7 * DAY


def impossible(rows: pd.DataFrame) -> pd.DataFrame:
    """By variable, the values outside its range, such as a code for a missing value."""
    limits = {name: VARIABLES[name] for name in FORECAST if name in rows}
    return pd.DataFrame({name: (rows[name] < v.low) | (rows[name] > v.high) for name, v in limits.items()})


def outlook_days(rows: pd.DataFrame, zone: str) -> pd.DataFrame:
    """One station's rows of `read_outlook`, as a row for each `issued` and `date` that has a value."""
    wrong = impossible(rows)
    rows = rows.assign(**{str(name): rows[name].mask(wrong[name]) for name in wrong})
    timed = rows["time"].notna() if "time" in rows else pd.Series(False, rows.index)
    parts = [rows[~timed].set_index([*SERIES, "date"]).filter(FORECAST)] if not timed.all() else []
    days = pd.concat([*parts, *([_of_hours(rows[timed], zone)] if timed.any() else [])])
    days = with_mean_air(days)
    for name, (derive, given) in DERIVED.items():
        if AIR in days and given in days and name not in days:
            days[name] = derive(days[AIR], days[given])
    return of_members(days)


def with_mean_air(days: pd.DataFrame) -> pd.DataFrame:
    """Many weather forecasts give only the day's lowest and highest air temperature."""
    lowest, highest = extremes_of(AIR)
    if lowest not in days or highest not in days:
        return days
    return days.assign(**{AIR: days.reindex(columns=[AIR])[AIR].fillna((days[lowest] + days[highest]) / 2)})


def of_members(days: pd.DataFrame) -> pd.DataFrame:
    """From values by (issued, member, date), each `issued` and `date` with their mean and spread."""
    members = days.groupby(["issued", "date"], dropna=False)
    spreads = members[[name for name in SPREADS if name in days]].std().rename(columns=SPREADS)
    days = pd.concat([members.mean(), spreads], axis="columns").dropna(how="all")
    return days.dropna(how="all", axis="columns").reset_index()


def with_eves(days: pd.DataFrame) -> pd.DataFrame:
    """With `issued`, the day on which a run was made, turned into the day before its first day ahead.

    A run that does not say when it was made may begin with past days, so at most its last week lies ahead.
    """
    made = days["issued"]
    if made.notna().any():
        return days.assign(
            issued=made.where(days.groupby("issued")["date"].transform("min") > made, made - DAY)
        )
    has_weather = days.filter(WEATHER).notna().any(axis="columns")
    dates = days["date"][has_weather] if has_weather.any() else days["date"].head(1)
    return days.assign(issued=max(dates.min() - DAY, dates.max() - WEEK))


def _of_hours(rows: pd.DataFrame, zone: str) -> pd.DataFrame:
    """All series at once, since an archive of ensembles has thousands. The step may grow with the lead."""
    rows = rows.sort_values([*SERIES, "time"])
    clock = rows["time"].dt.tz_convert(zone).dt.tz_localize(None)
    rows = rows.assign(date=clock.dt.floor("D").dt.as_unit("us"))
    days = {}
    for name in (name for name in FORECAST if name in rows):
        own = rows.dropna(subset=name)
        times = own.groupby(SERIES, dropna=False)["time"]
        step = (-times.diff(-1)).fillna(times.diff()).dt.total_seconds()
        share = step.clip(upper=LONGEST_STEP_S) / DAY.total_seconds()
        by_day = own.assign(share=share, weighted=share * own[name]).groupby([*SERIES, "date"], dropna=False)
        sums, how = by_day[["share", "weighted"]].sum(), VARIABLES[name].daily
        # The day on which the clocks go forward has 23 hours.
        enough = sums["share"] >= (WHOLE * 23 / 24 if how == "sum" else LEAST_COVERAGE)
        values = sums["weighted"] / sums["share"] if how == "mean" else by_day[name].agg(how)
        days[name] = values.where(enough)
        if name == AIR:
            extremes = by_day[AIR].min().where(enough), by_day[AIR].max().where(enough)
            days |= dict(zip(extremes_of(AIR), extremes, strict=True))
    return pd.concat(days, axis="columns")
