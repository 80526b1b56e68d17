"""From a station's readings to one row for each local day. Nothing is filled, and no day sees a later one."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning import findings, humidity
from rivertemp_pipeline.cleaning.coverage import COVERAGE, summarise
from rivertemp_pipeline.cleaning.daily_values import contradictions
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.flags import passing
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings
from rivertemp_pipeline.schemas import AIR, DAILY, VARIABLES, WATER, extremes_of

MIDPOINT = f"derived from {' and '.join(extremes_of(AIR))}"
DERIVED = {
    "dew_point_c": (humidity.dew_point_c, "humidity_pct"),
    "humidity_pct": (humidity.humidity_pct, "dew_point_c"),
}
STRAY = pd.Timedelta(days=31)
SHORT_GAP_DAYS = 31
NO_DAYS = pd.DatetimeIndex([], dtype="datetime64[us]", name="date")

LONGEST_OUTLOOK = pd.Timedelta(days=366)
Columns = dict[str, pd.Series]  # by name, each indexed by the days that have a value


def local_days(rows: pd.DataFrame, timezone: str | None) -> pd.DataFrame:
    """The rows of `read_file` as days, station by station, by the same flags and rules as in a study.

    A file without water temperature may be an outlook, so it keeps its coming days. `attrs["notes"]` says
    what was left out or derived.
    """
    zone, notes = timezone or rows.attrs.get("timezone"), list[str]()
    may_be_outlook = rows.filter(like="water_temp").isna().all(axis=None)
    now = {"the file": (pd.Timestamp.now("UTC") + LONGEST_OUTLOOK * int(may_be_outlook)).isoformat()}

    def days_of(own: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
        readings, _ = flagged_readings([Feed("file", Files.of([("the file", own)]), None, "flag", now)], zone)
        days = daily_table(readings, zone, ["file"])
        notes.extend(prefix + warning for warning in findings.rejections(readings))
        if f"{AIR}_source" in days and (count := (days[f"{AIR}_source"] == MIDPOINT).sum()):
            notes.append(f"{prefix}on {count:,} days, {AIR} is the mean of the day's minimum and maximum")
        return days

    if "station" in rows:
        stations = rows.groupby("station", dropna=False)
        each = [days_of(own, f"{name}: ").assign(station=name) for name, own in stations]
        days = pd.concat(each, ignore_index=True)
    else:
        days = days_of(rows)
    filled = [name for name in (*VARIABLES, COVERAGE) if name in days and days[name].notna().any()]
    wanted = {"date", *filled, *rows}
    days = days.reindex(
        columns=[name for name in ("date", "station", *VARIABLES, COVERAGE) if name in wanted]
    )
    days.attrs = {"notes": notes}
    return days


def daily_table(readings: pd.DataFrame, zone: str | None, precedence: Sequence[str]) -> pd.DataFrame:
    """The table `daily` without its station. Each value is that of the first source that has one."""
    valid = readings.assign(value=readings["value"].where(passing(readings)))
    offers = {label: _of_source(rows, zone) for label, rows in valid.groupby("source")}
    dates = _calendar(offers.values())
    table: Columns = {WATER: pd.Series(np.nan, dates), f"{WATER}_source": pd.Series(None, dates, "str")}

    def take(variable: str, values: pd.Series, source: str) -> pd.Series:
        held = table.get(variable, pd.Series(np.nan, dates))
        taken = held.isna() & values.notna()
        if taken.any():
            sources = table.get(f"{variable}_source", pd.Series(None, dates, "str"))
            table.update(
                {variable: held.mask(taken, values), f"{variable}_source": sources.mask(taken, source)}
            )
        return taken

    coverages = {}
    for label in precedence:
        for name, values in offers.get(label, {}).items():
            if name == COVERAGE:
                coverages[label] = values.reindex(dates)
            else:
                take(name, values.reindex(dates), label)
    if coverages:
        # That of the source that gave the day's mean or, where none did, the best there was.
        table[COVERAGE] = pd.DataFrame(coverages).max(axis="columns").fillna(0).where(table[WATER].isna())
        for label, coverage in coverages.items():
            table[COVERAGE] = table[COVERAGE].mask(table[f"{WATER}_source"] == label, coverage)
    # A source's own contradictions are flagged already. These are between sources, or with a log's mean.
    for variable in (WATER, AIR):
        for name, wrong in contradictions(pd.DataFrame(table), variable).items():
            if wrong.any():
                table.update({column: table[column].mask(wrong) for column in (name, f"{name}_source")})
    lowest, highest = extremes_of(AIR)
    if lowest in table and highest in table:
        # It differs from a true mean, so it fills no short gap in a record of those.
        measured = table.get(AIR, pd.Series(np.nan, dates)).ffill(limit=SHORT_GAP_DAYS).notna()
        take(AIR, ((table[lowest] + table[highest]) / 2).round(9).mask(measured), MIDPOINT)
    for variable, (derive, given) in DERIVED.items():
        if AIR in table and given in table:
            take(variable, derive(table[AIR], table[given]).round(3), f"derived from {given}")
    return pd.DataFrame({name: table[name] for name in DAILY.columns if name in table}, dates).reset_index()


def _calendar(offers: Iterable[Columns]) -> pd.DatetimeIndex:
    """Every day from the first to the last. A few readings far from all others are a clock's slip."""
    columns = [(name, values.index) for offer in offers for name, values in offer.items()]
    every = NO_DAYS.append([index for _, index in columns])
    whole = NO_DAYS.append([index for name, index in columns if name != COVERAGE])
    if len(whole):
        every = every[(every >= whole.min() - STRAY) & (every <= whole.max() + STRAY)]
    return pd.date_range(every.min(), every.max(), unit="us", name="date") if len(every) else NO_DAYS


def _of_source(readings: pd.DataFrame, zone: str | None) -> Columns:
    """A day's own value comes before one made from readings, and a logged extreme before a reading's."""
    stated: Columns = {}
    made: Columns = {}
    extremes: Columns = {}
    for variable, rows in readings.groupby("variable"):
        name, rows = str(variable), _most_upstream(rows)
        timed = rows["time"].notna()
        if not timed.all():
            stated[name] = rows[~timed].groupby("date")["value"].median()
        if timed.any():
            assert zone is not None
            days = _of_probes(rows[timed], zone)
            made[name] = days[VARIABLES[name].daily]
            if name in (WATER, AIR):
                extremes |= dict(zip(extremes_of(name), (days["min"], days["max"]), strict=True))
            if name == WATER:
                made[COVERAGE] = days["coverage"].where(days["coverage"] > 0)
    columns: Columns = {}
    for name, values in (*stated.items(), *made.items(), *extremes.items()):
        columns[name] = (columns[name].combine_first(values) if name in columns else values).dropna()
    return columns


def _most_upstream(readings: pd.DataFrame) -> pd.DataFrame:
    """The readings at the most upstream place used so far: a probe added later changes no earlier day."""
    if readings["position_m"].isna().all():
        return readings
    position = readings["position_m"].fillna(0)
    so_far = position.where(readings["value"].notna(), np.inf).groupby(readings["date"]).min().cummin()
    return readings[position == readings["date"].map(so_far)]


def _of_probes(readings: pd.DataFrame, zone: str) -> pd.DataFrame:
    """The median over the probes that cover a day. If none does alone, as after a swap, they are pooled."""
    each = [summarise(_by_time(rows), zone) for _, rows in readings.groupby("probe", dropna=False)]
    if len(each) == 1:
        return each[0]
    probes = pd.concat(each).groupby("date")
    days = probes.median().assign(coverage=probes["coverage"].max())
    short = days.index[days["mean"].isna()]
    if short.empty:
        return days
    pooled = summarise(_by_time(readings[readings["date"].isin(short)]), zone)
    return pd.concat([days.drop(short), pooled]).sort_index()


def _by_time(readings: pd.DataFrame) -> pd.DataFrame:
    times = readings["time"]
    if times.is_monotonic_increasing and (times.diff() != pd.Timedelta(0)).all():
        return readings
    return readings.groupby("time", as_index=False).agg({"date": "first", "value": "median"})
