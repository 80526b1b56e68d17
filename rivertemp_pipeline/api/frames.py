"""Turn a user's data frame into the days that a model takes, or say what is wrong with it."""

import difflib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import DAILY, VARIABLES

DATE_NAMES = ("date", "day", "datetime", "time", "timestamp")
YEAR_FIRST = r"\d{4}([-/]\d\d?[-/]\d\d?|\d{4})([ T].*)?"
OFFSET = r"(?<=:\d\d)(\.\d+)? ?(Z|[+-]\d\d:?\d\d)$"
LONGEST_RECORD_YEARS = 200
SKIP_FRAMES = 5  # a warning points at the user's call


def as_days(given: object, name: str) -> pd.DataFrame:
    """The frame's variables as numbers, indexed by every day from its first to its last.

    `name` is what messages call the frame. No value is changed, filled or flagged.
    """
    days = as_values(given, name)
    dates, values = pd.DatetimeIndex(days.index), days.to_numpy()
    if (np.diff(dates.to_numpy()) == np.timedelta64(1, "D")).all() and not dates.hasnans:
        return days
    if np.isfinite(values[dates.isna()]).any() or dates.isna().all():
        raise RivertempError(f"{name} has a row with no date; give it one, or drop the row")
    days = days[dates.notna()].reset_index().drop_duplicates().set_index("date").sort_index()
    if days.index.has_duplicates:
        raise RivertempError(
            f"{name} has different rows for {days.index[days.index.duplicated()][0]:%Y-%m-%d}. Give one row "
            "a day for one station. `rt.read(file, daily=True)` turns a logger's readings into daily values"
        )
    if days.index[-1].year - days.index[0].year > LONGEST_RECORD_YEARS:
        raise RivertempError(
            f"{name} runs from {days.index[0].date()} to {days.index[-1].date()}; check its dates"
        )
    return days.asfreq("D")


def as_values(given: object, name: str) -> pd.DataFrame:
    """The frame's variables as numbers, row for row, indexed by each row's day."""
    frame = as_frame(given, name)
    dates, variables = dates_of(frame, name), _variables(frame, name)
    values = np.column_stack([_numbers(frame[variable], dates, name) for variable in variables])
    return pd.DataFrame(values, dates, variables)


def as_frame(given: object, name: str) -> pd.DataFrame:
    frame = given.to_frame() if isinstance(given, pd.Series) else given
    if not isinstance(frame, pd.DataFrame):
        remedy = "; read a file with `rt.read(file, daily=True)`" if isinstance(given, str | Path) else ""
        raise RivertempError(f"{name} must be a pandas data frame, not a {type(given).__name__}{remedy}")
    if not len(frame):
        raise RivertempError(f"{name} has no rows")
    if frame.columns.has_duplicates:
        raise RivertempError(f"{name} has the column {frame.columns[frame.columns.duplicated()][0]} twice")
    if "station" in frame and frame["station"].nunique() > 1:
        raise RivertempError(
            f"{name} holds several stations; give one, or for `rt.fit` a dict of them, such as "
            "dict(list(frame.groupby('station')))"
        )
    return frame


def dates_of(frame: pd.DataFrame, name: str) -> pd.DatetimeIndex:
    """Each row's day, as its own clock shows it."""
    stamps = _stamps(frame, name)
    if isinstance(stamps, pd.DatetimeIndex):
        in_utc, clock = str(stamps.tz) == "UTC", stamps.tz_localize(None) if stamps.tz else stamps
    else:
        in_utc, clock = _parsed(stamps, name)
    # Midnight east of Greenwich falls on the day before in UTC.
    if in_utc and (clock.hour > 12).any():
        raise RivertempError(
            f"{name} has times in UTC, such as {clock[clock.hour > 12][0]}, whose local day is unclear; "
            "convert them to the station's time zone, or give plain dates"
        )
    return pd.DatetimeIndex(clock.to_numpy().astype("datetime64[D]").astype("datetime64[us]"), name="date")


def _stamps(frame: pd.DataFrame, name: str) -> pd.Index:
    if "date" not in frame and isinstance(frame.index, pd.DatetimeIndex):
        return frame.index
    for wanted in DATE_NAMES:
        for label in (*frame.columns, *frame.index.names):
            if str(label).strip().lower() == wanted:
                return pd.Index(frame[label]) if label in frame else frame.index.get_level_values(str(label))
    if frame.index.nlevels == 1 and not pd.api.types.is_numeric_dtype(frame.index):
        return frame.index
    if len((timed := frame.select_dtypes(["datetime", "datetimetz"])).columns) == 1:
        return pd.DatetimeIndex(timed.iloc[:, 0])
    raise RivertempError(f"{name} has no dates; give it a column named `date`, or dates as its index")


def _parsed(stamps: pd.Index, name: str) -> tuple[bool, pd.DatetimeIndex]:
    """Whether the stamps are in UTC, and their clock times. Only a date that starts with its year is sure."""
    text = pd.Series(stamps, dtype="str").str.strip().replace("", None)
    local = text.where(text.str.fullmatch(YEAR_FIRST)).str.replace(OFFSET, "", regex=True)
    clock = pd.DatetimeIndex(pd.to_datetime(local, format="ISO8601", errors="coerce"))
    if len(unread := text[text.notna().to_numpy() & np.asarray(clock.isna())]):
        raise RivertempError(
            f"{name}: '{unread.iloc[0]}' is not a date like 2024-01-31; convert the dates with "
            "pandas.to_datetime and their format, or read the file with `rt.read`"
        )
    return bool(text.dropna().str.fullmatch(r".*(Z|\+00:?00)").all()), clock


def _variables(frame: pd.DataFrame, name: str) -> list[str]:
    """The columns to use. A misspelt one is an error, since a model would quietly do without it."""
    unused = []
    for column in (column for column in frame.columns if column not in DAILY.columns):
        text = str(column).strip().lower()
        nearest = difflib.get_close_matches(text, VARIABLES, n=1, cutoff=0.75)
        if nearest and nearest[0] not in frame:
            raise RivertempError(
                f"{name} has the unknown column '{column}'. If it is {nearest[0]}, in "
                f"{VARIABLES[nearest[0]].unit}, give it that name; otherwise drop it"
            )
        if text not in DATE_NAMES and frame[column].dtype.kind in "fiu":
            unused.append(str(column))
    if not (found := [variable for variable in VARIABLES if variable in frame.columns]):
        raise RivertempError(
            f"{name} has no column that rivertemp knows, only {', '.join(map(str, frame.columns))}; "
            "use names such as water_temp_c, air_temp_c and discharge_m3s"
        )
    if unused:
        warnings.warn(
            f"{name}: not used, since no variable has that name: {', '.join(unused)}", stacklevel=SKIP_FRAMES
        )
    return found


def _numbers(column: pd.Series, dates: pd.DatetimeIndex, name: str) -> NDArray[np.float64]:
    def refuse(wrong: Any, problem: str) -> None:
        if wrong.any():
            row = int(np.argmax(wrong))
            day = str(dates[row])[:10]
            raise RivertempError(f"{name}: {column.name} is {column.iloc[row]} on {day}, {problem}")

    numbers = column
    if column.dtype.kind not in "fiu":
        text = column.astype("str").str.strip().replace("", None)
        numbers = pd.to_numeric(text, errors="coerce")
        refuse(text.notna() & numbers.isna(), "which is not a number; write a missing value as NaN")
    values, variable = numbers.to_numpy(np.float64, na_value=np.nan), VARIABLES[str(column.name)]
    refuse(
        (values < variable.low) | (values > variable.high),
        f"outside {variable.low:g} to {variable.high:g} {variable.unit}. Check the unit, and write a missing "
        "value as NaN; `rt.read(file, daily=True)` does both",
    )
    return values


def in_zone_of(given: pd.DataFrame, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Dates in the time zone of the user's own, if those have one, so that the two can be joined."""
    if zone := getattr(_stamps(as_frame(given, "days"), "days"), "tz", None):
        dates = dates.tz_localize(zone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")
    return dates.rename("date")


def require_days_ahead(outlook: pd.DataFrame, end: pd.Timestamp, leads: int) -> None:
    first, last = (end + pd.Timedelta(days=count) for count in (1, leads))
    if np.isnan(outlook.loc[first:last].to_numpy(float)).all():
        raise RivertempError(
            f"outlook has no value from {first:%Y-%m-%d} to {last:%Y-%m-%d}, the days after the last row of "
            "days; end days on the day that the forecast starts from"
        )
