"""Tables as the lake stores them. All of a table's files have one schema, so they can be queried together."""

import json
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rivertemp_pipeline.schemas import Table

ARROW_TYPES = {
    "text": pa.large_string(),
    "number": pa.float64(),
    "integer": pa.int64(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("us"),
    "time": pa.timestamp("us", "UTC"),
}
ABSENT = b"rivertemp.absent"  # in a file's metadata: the optional columns that are there only for the schema


def to_parquet(frame: pd.DataFrame, contract: Table) -> bytes:
    """A file with every column of the contract. Those that the frame lacks are empty."""
    schema = pa.schema({name: ARROW_TYPES[column.kind] for name, column in contract.columns.items()})
    given = pa.Table.from_pandas(frame, pa.schema(map(schema.field, frame)), preserve_index=False, nthreads=1)
    absent = [name for name in schema.names if name not in frame]
    columns = [pa.nulls(len(frame), f.type) if f.name in absent else given[f.name] for f in schema]
    schema = schema.with_metadata({**given.schema.metadata, ABSENT: json.dumps(absent)})
    file = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, schema=schema), file, compression="zstd")
    return bytes(file.getvalue())


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The frame that was written, read without the cost of treating one small file as a data set."""
    file = pq.ParquetFile(pa.BufferReader(data))
    absent = json.loads((file.metadata.metadata or {}).get(ABSENT, "[]"))
    table = file.read(
        [name for name in columns or file.schema.names if name not in absent], use_threads=False
    )
    frame: pd.DataFrame = (table.select(columns) if columns else table).to_pandas(use_threads=False)
    return frame
