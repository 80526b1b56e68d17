"""Small tables that are not time series, such as the station table, as text cells under their headings."""

import io

import pandas as pd


def read_cells(data: bytes, name: str) -> pd.DataFrame:
    """Stripped text, "" where empty. The index is each row's line in the file."""
    table = pd.read_csv(io.BytesIO(data), dtype=str, keep_default_na=False)
    return table.set_axis(table.index + 2)


def as_numbers(column: pd.Series, name: str) -> pd.Series:
    return pd.to_numeric(column.replace("", None)).astype(float)


def as_dates(column: pd.Series, name: str) -> pd.Series:
    return pd.to_datetime(column.replace("", None)).dt.as_unit("us")
