"""Keep each day's version of a growing table, at the cost of its new rows alone.

Rows are cut into blocks at fixed places, and a block is stored once, under its hash. A revised row makes
one new block. No version depends on another, so a damaged block harms only the versions that hold it.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import Provenance
from rivertemp_pipeline.lake.store import Lake, short_hash

SIZES = (4096, 512, 32)  # old rows lie in long blocks, so that a long record needs few files
STAGE = "used"


def put_once(lake: Lake, path: str, data: bytes, station: str | None = None) -> str:
    """Write a file whose path holds its hash, unless the lake has it."""
    if lake.lost([path]):
        lake.write(path, data, Provenance(STAGE, station))
    return path


def store(lake: Lake, folder: str, rows: pd.DataFrame) -> dict[str, Any]:
    """JSON for `load`: the whole blocks' paths, and the rows after them. The index is of rising integers."""
    places, paths, start = rows.index.to_numpy(np.int64), [], 0
    table = pa.table({"place": places, **dict(rows.items())})
    while start < len(rows):
        ends = ((places[start] // size + 1) * size for size in SIZES)
        if (end := next((end for end in ends if end <= places[-1]), None)) is None:
            break
        stop = int(np.searchsorted(places, end))
        data = _as_parquet(table[start:stop])
        paths.append(put_once(lake, f"{folder}/{short_hash(data)}.parquet", data))
        start = stop
    return {"blocks": paths, "rest": as_json(rows.iloc[start:])}


def load(lake: Lake, stored: dict[str, Any]) -> pd.DataFrame:
    rest = from_json(stored["rest"])
    blocks = [from_parquet(lake.read(path)).set_index("place") for path in stored["blocks"]]
    return pd.concat([*blocks, rest]).reindex(columns=rest.columns).rename_axis(None)


def as_json(rows: pd.DataFrame) -> dict[str, Any]:
    """Python writes a number with as many digits as it takes to read it back exactly."""
    return {"places": rows.index.tolist(), "columns": [[name, rows[name].tolist()] for name in rows.columns]}


def from_json(stored: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(dict(stored["columns"]), np.array(stored["places"], np.int64))


def _as_parquet(block: pa.Table) -> bytes:
    """Without its empty columns, so that a variable that starts later leaves the old blocks as they are."""
    block = block.select([name for name in block.column_names if block[name].null_count < len(block)])
    file = pa.BufferOutputStream()
    pq.write_table(block, file, compression="zstd", store_schema=False, write_statistics=False)
    return bytes(file.getvalue())
