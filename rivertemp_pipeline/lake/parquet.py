"""Tables as the lake stores them."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def to_parquet(frame: pd.DataFrame) -> bytes:
    return frame.to_parquet(index=False, compression="zstd")


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """As pandas reads it, without the cost of treating one small file as a data set."""
    table = pq.ParquetFile(pa.BufferReader(data)).read(columns or None, use_threads=False)
    frame: pd.DataFrame = (table.select(columns) if columns else table).to_pandas(use_threads=False)
    return frame
