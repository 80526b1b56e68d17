"""A published number is a cell of a stored table. Here are its id, its printed form and the way back.

An id is the table's name, the row's key values and the column, as in
`metrics/station/hiwassee/lstm/with_discharge/test/past/1/all/rmse_c`. Empty keys are left out, and so is the
group of a station, which may change. Keys are quoted as in a URL, so an id is safe to paste into a shell.
"""

import html
import re
from decimal import Decimal, InvalidOperation
from typing import Any
from urllib.parse import quote_plus

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import Table

PRINTED_NUMBER = re.compile(r'<a [^>]*?data-number="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
# By the ending of a column's name; any other number has three decimals.
DECIMALS = {"_pct": 1, "_wm2": 1, "_m": 1, "mean_water_c": 1, "weekly_mean_c": 1, "7dadm_c": 1}
DECIMALS |= {
    "warmest_week_c": 1,
    "warmest_day_c": 1,
    "worst_c": 1,
    "lowest": 2,
    "highest": 2,
    "_q05_c": 1,
    "_q95_c": 1,
}
SETTINGS = ("learning_rate", "threshold_c", "depth_m", "limit_c")  # printed as the study gives them


def number_columns(table: Table, frame: pd.DataFrame) -> list[str]:
    numeric = (name for name, column in table.columns.items() if column.kind in ("number", "integer"))
    return [name for name in numeric if name in frame and name not in table.keys]


def row_ids(table: Table, frame: pd.DataFrame) -> pd.Series:
    """Each row's id, to which a cell's adds "/column". A table without keys numbers its rows from 1."""
    keys = frame[list(table.keys)] if table.keys else pd.DataFrame({"row": frame.index + 1}, frame.index)
    if {"group", "station"} <= set(keys):
        keys = keys.assign(group=keys["group"].where(keys["station"].isna()))
    parts = [[table.name] * len(frame)]
    for _, column in keys.items():
        codes, values = column.factorize()
        texts = [*(f"/{quote_plus(key_text(value), safe=':')}" for value in values), ""]  # -1 is an empty key
        parts.append([texts[code] for code in codes.tolist()])
    return pd.Series(list(map("".join, zip(*parts, strict=True))), frame.index, dtype="str")


def numbers(table: Table, frame: pd.DataFrame) -> pd.Series:
    """Every number of a table, by its id, row by row. An empty cell is not a number."""
    cells = frame[number_columns(table, frame)].astype("float64").set_axis(row_ids(table, frame))
    values = pd.Series(cells.stack()).dropna()
    return values.set_axis([f"{row}/{column}" for row, column in values.index]).astype("float64")


def table_of(number: str) -> str:
    return number.partition("/")[0]


def locate(table: Table, frame: pd.DataFrame, number: str) -> tuple[pd.Series, str]:
    """The row and the column that an id names."""
    row, _, column = number.rpartition("/")
    found = frame[row_ids(table, frame) == row]
    if found.empty or column not in number_columns(table, frame):
        raise RivertempError(f"the table {table.name} has no number {number}; copy its id from the report")
    return found.iloc[0], column


def key_text(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}" if value.tzinfo else f"{value:%Y-%m-%d}"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def printed(table: Table, column: str, value: Any) -> str:
    """A cell as the report and LaTeX print it."""
    kind = table.columns[column].kind
    if pd.isna(value):
        return ""
    if kind == "boolean":
        return "yes" if value else "no"
    if kind == "integer":
        return str(int(value))
    if kind != "number" or column in (*table.keys, *SETTINGS):
        return key_text(value)
    if column.startswith("p_") and 0 < value < 0.001:
        return f"{value:.1e}"
    decimals = next((count for ending, count in DECIMALS.items() if column.endswith(ending)), 3)
    return f"{value:z.{decimals}f}"


def agrees(text: str, value: float) -> bool:
    """Whether `text` is `value` to the precision that it is printed at. A tie may round either way."""
    try:
        shown = Decimal(text.strip().replace("−", "-"))
    except InvalidOperation:
        return False
    exponent = shown.as_tuple().exponent
    if not isinstance(exponent, int) or abs(exponent) > 400 or pd.isna(value):
        return False
    return abs(shown - Decimal(float(value))) <= Decimal("0.500000001").scaleb(exponent)


def report_numbers(page: str) -> list[tuple[str, str]]:
    """The id and the text of each number in a report, in order. One may appear several times."""
    return [(html.unescape(number), html.unescape(text)) for number, text in PRINTED_NUMBER.findall(page)]
