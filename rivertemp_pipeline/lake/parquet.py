"""Tables as the lake stores them. All of a table's files have one schema, so they can be queried together."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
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
    repeating = [name for name, column in contract.columns.items() if column.kind != "number"]
    pq.write_table(pa.table(columns, schema=schema), file, compression="zstd", use_dictionary=repeating)
    return bytes(file.getvalue())


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The frame that was written."""
    frame: pd.DataFrame = _read(data, columns).to_pandas(use_threads=False)
    return frame


def matching_rows(files: Iterable[bytes], contract: Table, values: Mapping[str, object]) -> pd.DataFrame:
    """The rows that have these values, from one or more files of a table. Texts come as sorted categories."""
    texts = [name for name, column in contract.columns.items() if column.kind == "text"]
    table = pa.concat_tables(_read(data, categories=texts) for data in files)
    if values:
        table = table.filter(
            reduce(pc.and_, (pc.equal(table[name], value) for name, value in values.items()))
        )
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame.assign(**{n: frame[n].cat.set_categories(sorted(frame[n].cat.categories)) for n in texts})


def _read(data: bytes, columns: Sequence[str] | None = None, categories: Sequence[str] = ()) -> pa.Table:
    """Read without the cost of treating one small file as a data set."""
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=categories)
    absent = json.loads((file.metadata.metadata or {}).get(ABSENT, "[]"))
    table = file.read(
        [name for name in columns or file.schema.names if name not in absent], use_threads=False
    )
    return table.select(columns) if columns else table
