"""What the Dagster UI shows of an asset: its schema, checks, facts, a preview and its plots."""

import base64
import io
import json
from collections.abc import Sequence
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow.parquet

from rivertemp_pipeline.engine.materialize import Outcome
from rivertemp_pipeline.lake.record import Record, sha256
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table

PREVIEW_ROWS = 10
MOST_PLOTS = 4


def schema(table: Table) -> dict[str, dg.TableSchema]:
    columns = [dg.TableColumn(name, column.kind, column.meaning) for name, column in table.columns.items()]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def result(
    lake: Lake, key: dg.AssetKey, outcome: Outcome, checks: Sequence[str]
) -> dg.MaterializeResult[None]:
    records = outcome.records
    metadata: dict[str, Any] = {"files": len(records), "remade": len(outcome.made)}
    if records:
        first = records[0]
        metadata |= {name: value for name, value in first.facts.items() if name not in ("rows", "columns")}
        metadata |= {"path": dg.MetadataValue.path(str(lake.root / first.path)), "sha256": first.sha256}
    if tables := [record for record in records if "rows" in record.facts]:
        metadata["dagster/row_count"] = sum(record.facts["rows"] for record in tables)
        if tables[0].facts["rows"]:
            metadata["preview"] = _first_rows(lake, tables[0])
    for record in [record for record in records if record.path.endswith(".png")][:MOST_PLOTS]:
        metadata[record.path.rsplit("/", 1)[1]] = plot(lake.read(record.path))
    return dg.MaterializeResult(
        asset_key=key,
        metadata=metadata,
        check_results=[_check(name, records) for name in checks],
        data_version=dg.DataVersion(sha256("".join(record.sha256 for record in records).encode())),
    )


def _first_rows(lake: Lake, record: Record) -> dg.TableMetadataValue:
    file = pyarrow.parquet.ParquetFile(io.BytesIO(lake.read(record.path)))
    return preview(next(file.iter_batches(PREVIEW_ROWS)).to_pandas())


def plot(png: bytes) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(f"![plot](data:image/png;base64,{base64.b64encode(png).decode()})")


def preview(head: pd.DataFrame) -> dg.TableMetadataValue:
    head = head.astype(dict.fromkeys(head.select_dtypes(["datetime", "datetimetz"]), "str"))
    rows = json.loads(head.to_json(orient="records", double_precision=4))
    columns = dg.TableSchema([dg.TableColumn(str(name)) for name in head])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], columns)


def _check(name: str, records: Sequence[Record]) -> dg.AssetCheckResult:
    found = [check for record in records for check in record.checks if check.name == name]
    failed = [check for check in found if not check.passed]
    # The schema is checked before a table is written, so one that is on record has passed.
    otherwise = "the table fits its contract" if name == "schema" else "nothing to check"
    return dg.AssetCheckResult(
        check_name=name,
        passed=not failed,
        severity=dg.AssetCheckSeverity.WARN,
        description="; ".join(dict.fromkeys(check.message for check in failed or found)) or otherwise,
    )
