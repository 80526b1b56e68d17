"""What a build tells of a station's records before it trains on them."""

from collections.abc import Sequence

import pandas as pd

from rivertemp_pipeline.cleaning.coverage import COVERAGE, LEAST_COVERAGE
from rivertemp_pipeline.cleaning.dates import WRONG_DATES
from rivertemp_pipeline.cleaning.flags import passing, verdicts
from rivertemp_pipeline.cleaning.periods import flagged_by_tests
from rivertemp_pipeline.cleaning.readings import Feed
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WATER, extremes_of

LONG_GAP_DAYS = 7
MOST_MISSING = 0.1


def _first(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more files" if len(names) > 3 else "")


def empty_sources(feeds: Sequence[Feed], readings: pd.DataFrame) -> list[str]:
    """The sources and files that have rows, but not the values that they are there for."""
    held = readings[readings["value"].notna()].groupby("source")["variable"].unique()
    warnings = []
    for feed in feeds:
        files = [file.name for file in feed.files.each if file.length]
        given = list(held.get(feed.label, []))
        lacking = [name for name in feed.variables or () if name not in given]
        if files and (lacking or not given):
            warnings.append(
                f"the source {feed.label} has {len(feed.files.rows):,} rows but no values"
                f"{' of ' + ', '.join(lacking) if lacking else ''} ({_first(files)}); "
                "choose another station or period, or add a source"
            )
            continue
        for variable in (name for name in (WATER, AIR) if name in (feed.variables or VARIABLES)):
            # A logger's own faults are reported with the flags, and a short file may just be early.
            empty = feed.files.blank(variable)
            if blank := [file.name for file in empty if file.length >= 24 and "fault" not in file.columns]:
                warnings.append(
                    f"the source {feed.label} has rows but no values of {variable} in {_first(blank)}"
                )
    return warnings


def rejections(readings: pd.DataFrame) -> list[str]:
    """What the tests rejected, by variable and reason. What the user excluded is no news."""
    rejected = readings[flagged_by_tests(readings)]
    warnings = []
    for variable, rows in rejected.groupby("variable"):
        found = []
        for test, failed in rows.groupby(verdicts(rows)):
            first, limits = failed.iloc[int(failed["date"].argmin())], VARIABLES[str(variable)]
            label = (
                f"outside the range {limits.low:g} to {limits.high:g} {limits.unit}"
                if test == "range"
                else test
            )
            value = f"{first['value']:g} " if pd.notna(first["value"]) else ""
            found.append(f"{len(failed):,} {label} (first {value}on {first['date']:%Y-%m-%d})")
        total = int((readings["variable"] == variable).sum())
        warnings.append(
            f"{len(rows):,} of {total:,} values of {variable} are flagged and left out: {', '.join(found)}"
        )
    return warnings


def last_day(daily: pd.DataFrame, readings: pd.DataFrame) -> tuple[bool, str]:
    """Whether the newest water temperatures passed. If not, a forecast starts from an earlier day."""
    for variable in (WATER, *extremes_of(WATER)):
        if variable in daily and daily[variable].notna().any():
            last = daily.loc[daily[variable].notna(), "date"].max()
            later = readings[(readings["date"] > last) & (readings["variable"] == variable)]
            later = later[later["value"].notna()]
            flagged = flagged_by_tests(later)
            # A spike in a day that is still being logged costs nothing, and a wrong date is no later day.
            lost = pd.Series(flagged, later.index, bool).groupby(later["date"]).transform("mean")
            later = later[flagged & (lost > 1 - LEAST_COVERAGE)].sort_values("date", kind="stable")
            later = later[~verdicts(later).isin(WRONG_DATES)]
            if len(later):
                return False, (
                    f"{variable} ends on {last:%Y-%m-%d}, because {later['value'].iloc[0]:g} °C on "
                    f"{later['date'].iloc[0]:%Y-%m-%d} is flagged ({verdicts(later).iloc[0]}); "
                    "`rivertemp export STUDY flagged_periods` lists what to review"
                )
    return True, "the newest water temperature passed quality control"


def positions(readings: pd.DataFrame) -> str | None:
    water = readings.loc[(readings["variable"] == WATER) & passing(readings), ["source", "position_m"]]
    for source, rows in water.groupby("source"):
        if (count := (places := rows["position_m"].fillna(0)).nunique()) > 1:
            return (
                f"{source} has probes at {count} positions; the days are those of the most upstream, "
                f"at {places.min():g} m"
            )
    return None


def gaps(daily: pd.DataFrame, readings: pd.DataFrame) -> tuple[bool, str]:
    """Whether the main variables are whole enough to need no word, and what they lack."""
    days = daily.set_index("date")
    if days[WATER].isna().all():
        return False, _no_water(days, readings)
    days = days.loc[days[WATER].first_valid_index() : days[WATER].last_valid_index()]
    fine, found = True, []
    for variable in (name for name in (WATER, AIR, DISCHARGE) if name in days):
        missing = days[variable].isna()
        if missing.any():
            run = (~missing).cumsum()[missing]
            longest = run.index[run == run.value_counts(sort=False).idxmax()]
            fine &= len(longest) <= LONG_GAP_DAYS and missing.mean() <= MOST_MISSING
            found.append(
                f"{variable} is missing on {missing.sum():,} of {len(days):,} days; the longest gap is "
                f"{len(longest)} day(s) from {longest[0]:%Y-%m-%d}"
            )
    span = f"from {days.index[0]:%Y-%m-%d} to {days.index[-1]:%Y-%m-%d}"
    return bool(fine), "; ".join(found) or f"no gaps {span}"


def _no_water(days: pd.DataFrame, readings: pd.DataFrame) -> str:
    if COVERAGE in days and days[COVERAGE].max() > 0:
        return (
            "no day has a mean water temperature: a mean needs valid readings that cover "
            f"{LEAST_COVERAGE:.0%} of the day and reach its end, and the best day has "
            f"{days[COVERAGE].max():.0%}; if each reading stands for its day, give it a date with no time"
        )
    if count := int((readings["variable"] == WATER).sum()):
        return (
            f"there is no water temperature to use: none of the {count:,} values passed quality control; "
            "the table `readings` says why"
        )
    if "water_temp_max_c" in days:
        return "there is no daily mean water temperature; study its maximum with `target: water_temp_max_c`"
    others = ", ".join(name for name in VARIABLES if name != WATER and name in days)
    return (
        f"there is no water temperature ({WATER}) at this station{', only ' + others if others else ''}; "
        f"add a source that has it, or name its column with `columns: {{HEADING: {WATER}}}` on the source"
    )
