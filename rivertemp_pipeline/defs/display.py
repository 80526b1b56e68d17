"""What the Dagster UI shows of an asset, and how it words a failure."""

import base64
import io
import json
import logging
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs.keys import UP_TO_DATE, identifier
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import metrics
from rivertemp_pipeline.lake.faults import STORAGE_FAULTS, explain
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import Table

PREVIEW_ROWS, STATION_ROWS, MOST_LISTED, MOST_PLOTS = 10, 5, 50, 4
PLOT_PIXELS = 900
AS_TYPED = "on the command line"  # the metadata that holds a failure's message before `for_ui`


def schema(table: Table) -> dict[str, dg.TableSchema]:
    columns = [dg.TableColumn(name, column.kind, column.meaning) for name, column in table.columns.items()]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def metadata(lake: Lake, table: Table | None, records: Sequence[Record]) -> dict[str, Any]:
    """An asset's files with their hashes, what they were made from, their warnings, and a look at them.

    The run history keeps all this for each station and day, so it is in Dagster's most compact forms.
    """
    shown: dict[str, Any] = {} if len(records) == 1 else {"files": len(records)}
    if not records:
        return shown
    first = records[0]
    shown |= {name: value for name, value in first.facts.items() if name not in ("rows", "columns")}
    shown |= {"path": dg.MetadataValue.path(str(lake.root / first.path)), "sha256": first.sha256}
    hashes = {
        "all files": {record.path: record.sha256 for record in records} if len(records) > 1 else {},
        "made from": {path: digest for record in records for path, digest in record.parents.items()},
    }
    shown |= {name: dict(list(files.items())[:MOST_LISTED]) for name, files in hashes.items() if files}
    if warnings := [check.message for record in records for check in record.checks if not check.passed]:
        shown["warnings"] = "; ".join(dict.fromkeys(warnings))
    if table and (tables := [record for record in records if "rows" in record.facts]):
        shown["dagster/row_count"] = sum(record.facts["rows"] for record in tables)
        if filled := [record for record in tables if record.facts["rows"]]:
            path = filled[-1].path
            shown["preview"] = (
                _station_preview(lake.read(path))
                if first.station
                else _study_preview(table, lake.table(path))
            )
    for record in [record for record in records if record.path.endswith(".png")][:MOST_PLOTS]:
        shown[record.path.rsplit("/", 1)[1]] = plot(lake.read(record.path))
    return shown


def _study_preview(table: Table, rows: pd.DataFrame) -> dg.TableMetadataValue:
    """The headline scores, or else rows from all over the table."""
    if table.columns == metrics.METRICS.columns and len(headline := metrics.headline(rows)):
        return as_table(headline)
    return as_table(rows.iloc[_spread(len(rows), PREVIEW_ROWS)])


def _station_preview(parquet: bytes) -> dg.MarkdownMetadataValue:
    """The newest rows, or else rows from all over. Each station has a dozen of these, and pandas is slow."""
    table = pq.ParquetFile(pa.BufferReader(parquet)).read(use_threads=False)
    places = _spread(len(table), STATION_ROWS)
    if "date" in table.column_names:
        order = [(name, "ascending") for name in ("date", "time") if name in table.column_names]
        places = pc.sort_indices(table, order).to_numpy()[-STATION_ROWS:]
    columns = []
    for name, values in table.take(places).to_pydict().items():
        cells = [_cell(value) for value in values]
        if name != "station" and any(cells):
            width = max(map(len, [name, *cells]))
            columns.append([cell.rjust(width) for cell in [name, *cells]])
    return verbatim("\n".join(" ".join(row).rstrip() for row in zip(*columns, strict=True)))


def _spread(rows: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(0, rows - 1, count).round().astype(int))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.5g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def as_table(rows: pd.DataFrame) -> dg.TableMetadataValue:
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(["datetime", "datetimetz"]), "str"))
    records = json.loads(rows.to_json(orient="records", double_precision=4))
    columns = dg.TableSchema([dg.TableColumn(str(name)) for name in rows])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in records], columns)


def plot(png: bytes) -> dg.MarkdownMetadataValue:
    """A small copy of a picture. The full one is in the lake."""
    from PIL import Image

    image, small = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    image.thumbnail((PLOT_PIXELS, 2 * PLOT_PIXELS))
    image.save(small, "webp", quality=60, method=2)
    return dg.MetadataValue.md(
        f"![plot](data:image/webp;base64,{base64.b64encode(small.getvalue()).decode()})"
    )


def verbatim(text: str) -> dg.MarkdownMetadataValue:
    """As a code block: lines and indents stay, so YAML can be pasted, and a user's text stays text."""
    return dg.MetadataValue.md(textwrap.indent(text, "    ", lambda _: True))


def for_ui(study: Study, message: str) -> str:
    """Name the job or check that does what a message's command does."""
    jobs = {"build": "backfill", "refit": "refit", "audit": "audit", "forecast": "daily_forecast"}
    places = {command: f"the job {identifier(study, job)}" for command, job in jobs.items()}
    places["status"] = f"the check {UP_TO_DATE}"
    return re.sub(r"`rivertemp (\w+)`", lambda found: places.get(found[1], found[0]), message)


@contextmanager
def failing_clearly(study: Study, context: dg.OpExecutionContext | None = None) -> Iterator[None]:
    """Show what a user can mend as a failure with no traceback, and rivertemp's messages in the run's log."""
    log, handler = logging.getLogger("rivertemp"), _ToRun(study, context)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    except (RivertempError, *STORAGE_FAULTS) as error:
        message = for_ui(study, explain(error))
        shown: dict[str, Any] = {"details": verbatim(message), AS_TYPED: explain(error)}
        raise dg.Failure(message, shown, allow_retries=not isinstance(error, RivertempError)) from None
    finally:
        log.removeHandler(handler)


class _ToRun(logging.Handler):
    def __init__(self, study: Study, context: dg.OpExecutionContext | None) -> None:
        super().__init__()
        self.study, self.context = study, context

    def emit(self, record: logging.LogRecord) -> None:
        if self.context:
            self.context.log.log(record.levelno, for_ui(self.study, record.getMessage()))
