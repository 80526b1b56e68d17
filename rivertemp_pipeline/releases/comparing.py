"""How a file of a release differs from the same file made again."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.report_checks import changed_words
from rivertemp_pipeline.releases.verdict import Finding
from rivertemp_pipeline.schemas import Table

ROUNDING = 1e-5  # of a value, or of 1 if that is more; what another processor or library may change
SINGLE_PRECISION = 1e-4  # for values near zero that a network worked out


def difference(
    path: str, table: Table | None, then: bytes, now: bytes, least: float, new_columns: bool
) -> Finding | None:
    """None if they hold the same. Numbers may differ by rounding, which is `least` near zero, or 0 for none.

    With `new_columns`, those that only `now` has are passed over. One that `then` has left empty is not new.
    """
    if then == now:
        return None
    if table and path.endswith(".parquet"):
        old, new = _filled(then), _filled(now)
        known = {*old, *(from_parquet(then) if new_columns else new)}
        return _cells(path, table, old, new[[name for name in new if name in known]], least)
    if path.endswith(".html"):
        return changed_words(then.decode(errors="replace"), now.decode())
    same = False
    if path.endswith(".safetensors"):
        first, second = stored.from_bytes(then), stored.from_bytes(now)
        same = is_close([first.arrays, first.notes], [second.arrays, second.notes])
    if path.endswith(".png"):  # its compression differs from one machine to another
        from matplotlib.image import imread

        same = np.array_equal(imread(io.BytesIO(then)), imread(io.BytesIO(now)))
    return None if same else Finding(f"{path} comes out differently")


def is_close(then: Any, now: Any) -> bool:
    """Whether two nests of mappings, lists and arrays are equal but for rounding."""
    if isinstance(then, Mapping) and isinstance(now, Mapping):
        return then.keys() == now.keys() and all(is_close(then[key], now[key]) for key in then)
    if isinstance(then, list) and isinstance(now, list):
        return len(then) == len(now) and all(map(is_close, then, now))
    if isinstance(then, float | np.ndarray) and isinstance(now, float | np.ndarray):
        return np.shape(then) == np.shape(now) and bool(_near(then, now, ROUNDING).all())
    return type(then) is type(now) and then == now


def _filled(data: bytes) -> pd.DataFrame:
    """The columns that hold a value, as any reader of Parquet sees them. pandas would hide its index."""
    rows: pd.DataFrame = pq.ParquetFile(io.BytesIO(data)).read().to_pandas(ignore_metadata=True)
    return rows.dropna(axis="columns", how="all")


def _near(then: Any, now: Any, least: float) -> Any:
    return np.isclose(then, now, rtol=ROUNDING if least else 0, atol=least, equal_nan=True)


def _cells(path: str, table: Table, then: pd.DataFrame, now: pd.DataFrame, least: float) -> Finding | None:
    keys = [key for key in table.keys if key in then and key in now]
    columns = [name for name in {**then, **now} if name not in keys]
    counts = len(then), len(now)
    then, now = _side_by_side(keys, then, now)
    then, now = (rows.reindex(columns=[*keys, *columns]) for rows in (then, now))
    wrong = pd.DataFrame({name: _unequal(then[name], now[name], least) for name in columns}, then.index)
    if not wrong.to_numpy().any():
        problem = f"{path} has {counts[0]:,} rows, and comes out with {counts[1]:,} rows with other keys"
        return None if counts == (len(then), len(then)) else Finding(problem)
    published = "/tables/" in path
    wrong = wrong[wrong.any(axis="columns")].iloc[: None if published else 1]
    rows = numbers.row_ids(replace(table, keys=tuple(keys)), then.loc[wrong.index])
    cells: list[Any] = [(wrong.index[row], columns[column]) for row, column in np.argwhere(wrong.to_numpy())]
    ids = [f"{rows[row]}/{name}" for row, name in cells]
    was, is_now = ("empty" if pd.isna(cell := side.at[cells[0]]) else str(cell) for side in (then, now))
    problem = f"{path} comes out differently: {ids[0]} was {was} and is now {is_now}"
    return Finding(problem, ids if published else ())


def _side_by_side(keys: list[str], *sides: pd.DataFrame) -> list[pd.DataFrame]:
    """Both tables with the rows of either, matched by their keys and then by their order."""
    named = [
        rows[keys].assign(
            _nth=rows.groupby(keys, dropna=False).cumcount() if keys else rows.index, _row=rows.index
        )
        for rows in sides
    ]
    pairs = named[0].merge(named[1], "outer", [*keys, "_nth"])
    return [
        rows.reindex(pairs[f"_row_{side}"]).reset_index(drop=True).assign(**{key: pairs[key] for key in keys})
        for rows, side in zip(sides, "xy", strict=True)
    ]


def _unequal(then: pd.Series, now: pd.Series, least: float) -> Any:
    if pd.api.types.is_numeric_dtype(then) and pd.api.types.is_numeric_dtype(now):
        return ~_near(then.astype("float64"), now.astype("float64"), least)
    first, second = (side.astype(object).where(side.notna(), None).to_numpy() for side in (then, now))
    return first != second
