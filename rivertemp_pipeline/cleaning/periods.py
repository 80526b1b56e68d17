"""What quality control left out, as periods that a reviewer can paste into a corrections file."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.calendar import local_clock
from rivertemp_pipeline.cleaning.corrections import EXCLUDED, NOT_DEPLOYED
from rivertemp_pipeline.cleaning.flags import SERIES, Mask, passing, series_numbers, verdicts
from rivertemp_pipeline.schemas import FLAGGED_PERIODS


def flagged_by_tests(readings: pd.DataFrame) -> Mask:
    """The rejected readings, but for those that the user left out."""
    flagged = ~passing(readings)
    rejected = readings[flagged]
    tested = ~rejected["reason"].str.contains(f"{EXCLUDED}: |{NOT_DEPLOYED}")
    # A logger's fault marks its whole row, and is told once.
    flagged[flagged] = tested & ((rejected["variable"] != "supply_v") | (rejected["reason"] == "range"))
    return flagged


def flagged_periods(readings: pd.DataFrame, zone: str | None) -> pd.DataFrame:
    """The table `flagged_periods` without its station. The readings are sorted by series and time."""
    readings = readings[readings["value"].notna()]
    # A duplicate shares its time with the reading that stands, which a correction would also exclude.
    readings = readings[~readings.duplicated([*SERIES, "time", "date"])]
    flagged = flagged_by_tests(readings)
    if not flagged.any():
        return FLAGGED_PERIODS.empty().drop(columns="station")
    rows = readings[flagged]
    rows = rows.assign(clock=local_clock(rows, zone), reason=verdicts(rows), daily=rows["time"].isna())
    # Along a run of flagged readings, the count of the other readings before them stays the same.
    keys = [series_numbers(rows), rows["daily"], rows["reason"], np.cumsum(~flagged)[flagged]]
    period = rows.groupby(keys).ngroup()
    periods = rows.groupby(period.diff().ne(0).cumsum()).agg(
        **{name: (name, "first") for name in ("variable", "source", "probe", "reason", "daily")},
        start=("clock", "min"),
        end=("clock", "max"),
        readings=("value", "size"),
        lowest=("value", "min"),
        highest=("value", "max"),
    )
    periods = periods.sort_values("start", kind="stable")
    for name, clock in (("start", periods["start"].dt.floor("s")), ("end", periods["end"].dt.ceil("s"))):
        text = pd.Series(np.datetime_as_string(clock.to_numpy(), "s"), clock.index).str.replace("T", " ")
        periods[name] = text.mask(periods["daily"], text.str[:10])
    return periods.assign(action="exclude", amount=np.nan, by=None).drop(columns="daily")
