"""The last step for every format: rows in order, each reading once, columns in the order of the contract."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.grids import plain
from rivertemp_pipeline.schemas import VARIABLES, WATER

KEYS = ("time", "date", "station", "probe", "position_m")
Rank = NDArray[np.integer]
Place = Callable[[int, int], str]
REPEATED = "repeated_stamp"


@dataclass
class Record:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    timezone: str | None = None  # the local zone, where the file states it
    stations: list[str] = field(default_factory=list)  # all that it names, read or not


def station_key(name: str) -> str:
    """A spreadsheet drops the zeros of USGS-01408000, and people drop the prefix."""
    return plain(name).casefold().removeprefix("usgs-").lstrip("0")


def settle(frame: pd.DataFrame, place: Place, remedy: str = "") -> pd.DataFrame:
    """Sorts by station and time. Rows of one stamp merge where they agree.

    Where they do not, a log has its later readings marked as faults, and any other table is refused;
    `place` says where two rows, given by their position in `frame`, came from.
    """
    frame = frame.reset_index(drop=True)
    if not _ascending(ranks := _ranks(frame)).all():
        frame = _in_order(frame, ranks, place, remedy)
    frame = frame[[name for name in (*KEYS, "fault", *VARIABLES) if name in frame]]
    labels = {x: pa.array(frame[x]).cast("large_string") for x in ("station", "probe", "fault") if x in frame}
    return frame.assign(**{x: pd.Series(texts, dtype="str") for x, texts in labels.items()})  # astype is slow


def _in_order(frame: pd.DataFrame, ranks: list[Rank], place: Place, remedy: str) -> pd.DataFrame:
    order = np.lexsort(ranks[::-1])
    again = np.append(False, ~_ascending([rank[order] for rank in ranks]))
    frame = frame.take(order)
    if not again.any():
        return frame.reset_index(drop=True)
    repeated, stamp = again | np.append(again[1:], False), np.cumsum(~again)
    merged = _merge(frame[repeated].assign(stamp=stamp[repeated]), place, remedy)
    frame = pd.concat([frame[~repeated].assign(stamp=stamp[~repeated]), merged])
    return frame.sort_values("stamp", kind="stable", ignore_index=True)


def _ranks(frame: pd.DataFrame) -> list[Rank]:
    """Integers that sort the rows. A day's own values follow the readings of its first instant."""
    when = [frame[key].array.view("int64") for key in ("time", "date") if key in frame]
    when = [np.maximum(*when), when[1]] if len(when) == 2 else when
    ranks = {key: frame[key].astype("category").cat.codes.to_numpy() for key in KEYS[2:] if key in frame}
    station = [ranks["station"]] if "station" in ranks else []
    return [*station, *when, *(ranks[key] for key in ("position_m", "probe") if key in ranks)]


def _ascending(ranks: list[Rank]) -> NDArray[np.bool_]:
    later = ranks[-1][1:] > ranks[-1][:-1]
    for rank in ranks[-2::-1]:
        later = (rank[1:] > rank[:-1]) | ((rank[1:] == rank[:-1]) & later)
    return later


def _merge(rows: pd.DataFrame, place: Place, remedy: str) -> pd.DataFrame:
    rows = rows.drop_duplicates()
    variables = [name for name in VARIABLES if name in rows]
    faulty = rows["fault"].notna() if "fault" in rows else pd.Series(False, rows.index)
    valid = rows[~faulty]
    earliest = valid.groupby("stamp")[variables].transform("first")
    differs = valid[variables].notna() & (valid[variables] != earliest)
    clash = differs.any(axis=1)
    # Only a logger's stamps may repeat: its clock gets set back, and one bad hour must not cost a year.
    logged = valid["time"].notna() if "time" in valid and WATER in valid else False
    if (refused := clash & ~pd.Series(logged, valid.index)).any():
        row = int(refused.index[refused][0])
        variable = str(differs.loc[row].idxmax())
        rivals = valid.loc[valid["stamp"] == valid["stamp"][row], variable].dropna()
        when = next(valid[key][row] for key in ("time", "date") if key in valid and pd.notna(valid[key][row]))
        values = f"{str(when).removesuffix(' 00:00:00')}, {rivals.iloc[0]:g} and {rivals[row]:g}"
        where = place(int(rivals.index[0]), row)
        raise RivertempError(
            f"{where}: two values of {variable} for {values}; correct these duplicates{remedy}"
        )
    merged = valid[~clash].groupby("stamp", as_index=False).first()
    return pd.concat([merged, *([valid[clash].assign(fault=REPEATED)] if clash.any() else []), rows[faulty]])
