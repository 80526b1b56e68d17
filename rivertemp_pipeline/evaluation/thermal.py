"""The yearly thermal figures that agencies report, from observed days alone."""

import pandas as pd

from rivertemp_pipeline.evaluation.seasons import season_of
from rivertemp_pipeline.schemas import STATION, WATER, Column, Table

MAXIMUM = "water_temp_max_c"

THERMAL = Table(
    "thermal",
    "Each year's warmest week and its days above the threshold. Gaps in summer can hide both.",
    {
        "station": STATION,
        "year": Column(
            "integer",
            "The calendar year; south of the equator, the twelve months that end in June of that year",
        ),
        "days": Column("integer", "The number of days with a mean or a maximum water temperature"),
        "summer_days": Column("integer", "The number of those days in summer, which has 90 to 92 days"),
        "mean_water_c": Column("number", "The mean of the observed daily means, °C"),
        "max_weekly_mean_c": Column("number", "The highest mean of seven consecutive daily means (MWAT), °C"),
        "max_weekly_mean_end": Column("date", "The last of those seven days"),
        "max_7dadm_c": Column("number", "The highest mean of seven consecutive daily maxima (7DADM), °C"),
        "max_7dadm_end": Column("date", "The last of those seven days"),
        "warmest_day_c": Column(
            "number", "The highest daily mean or, in a year with no means, the highest daily maximum, °C"
        ),
        "warmest_day": Column("date", "That day"),
        "threshold_c": Column("number", "The study's threshold, °C"),
        "mean_days": Column("integer", "The number of days with a mean"),
        "days_mean_above": Column("integer", "The number of days whose mean was above the threshold"),
        "max_days": Column("integer", "The number of days with a maximum"),
        "days_max_above": Column("integer", "The number of days whose maximum was above the threshold"),
    },
    keys=("station", "year"),
)


def year_of(dates: pd.DatetimeIndex, southern: bool) -> pd.Series:
    """South of the equator a year ends in June, so that it holds one whole summer."""
    return pd.Series(dates.year + (southern & (dates.month > 6)), dates, name="year")


def warmest_column(thermal: pd.DataFrame) -> str:
    """The figure that most years have: a week of means, a week of maxima, or failing both a day."""
    weeks = thermal[["max_weekly_mean_c", "max_7dadm_c"]].count()
    return str(weeks.idxmax()) if weeks.any() else "warmest_day_c"


def thermal_years(days: pd.DataFrame, southern: bool, threshold_c: float) -> pd.DataFrame:
    """`days` has a row for every day of the calendar. A week counts in the year of its last day."""
    water, dates = days.reindex(columns=[WATER, MAXIMUM]), pd.DatetimeIndex(days.index)
    year = year_of(dates, southern)
    observed = water.notna().any(axis="columns")
    mean_weeks, maximum_weeks = (water[name].rolling(7).mean().dropna().groupby(year) for name in water)
    above = (water > threshold_c).astype(float).where(water.notna()).groupby(year).sum(min_count=1)
    counts = water.groupby(year).count()
    daily = water[WATER].where(year.map(counts[WATER]) > 0, water[MAXIMUM]).dropna().groupby(year)
    years = pd.DataFrame(
        {
            "days": observed.groupby(year).sum(),
            "summer_days": (observed & (season_of(dates, southern) == "summer")).groupby(year).sum(),
            "mean_water_c": water[WATER].groupby(year).mean(),
            "max_weekly_mean_c": mean_weeks.max(),
            "max_weekly_mean_end": mean_weeks.idxmax(),
            "max_7dadm_c": maximum_weeks.max(),
            "max_7dadm_end": maximum_weeks.idxmax(),
            "warmest_day_c": daily.max(),
            "warmest_day": daily.idxmax(),
            "threshold_c": threshold_c,
            "mean_days": counts[WATER].where(counts[WATER] > 0),
            "max_days": counts[MAXIMUM].where(counts[MAXIMUM] > 0),
            "days_mean_above": above[WATER],
            "days_max_above": above[MAXIMUM],
        }
    )
    return years[years["days"] > 0].rename_axis("year").reset_index()
