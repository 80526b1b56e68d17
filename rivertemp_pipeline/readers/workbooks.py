"""Files with typed cells, workbooks and Parquet, as grids, so that one set of rules reads all tables."""

import datetime as dt
import io
import re

import pandas as pd
import pyarrow as pa

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import archives, limits
from rivertemp_pipeline.readers.errors import listed
from rivertemp_pipeline.readers.grids import Expected, Grid, Table, grid_of_rows

PARQUET, OLD_EXCEL = b"PAR1", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def is_workbook(data: bytes, name: str) -> bool:
    """Excel and OpenDocument workbooks are ZIP files too."""
    members = archives.names(data, name) if data.startswith(archives.ZIP) else ()
    return data.startswith(OLD_EXCEL) or not _WORKBOOK_PARTS.isdisjoint(members)


def grids_of_workbook(data: bytes, name: str, sheet: str | None = None) -> dict[str, Grid]:
    """The sheet named, or else every visible sheet that holds anything."""
    import python_calamine

    if data.startswith(archives.ZIP):
        _check_extent(data, name)
    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = python_calamine.SheetVisibleEnum.Visible
        named = [title for title in workbook.sheet_names if title.casefold() == str(sheet).casefold()]
        titles = named if sheet else [each.name for each in workbook.sheets_metadata if each.visible == shown]
        if not titles:
            raise RivertempError(f"{name} has no sheet '{sheet}'; choose from {listed(workbook.sheet_names)}")
        found = (workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        sheets = {each.name: each.to_python(skip_empty_area=False) for each in found}
    except python_calamine.CalamineError as error:
        raise RivertempError(f"{name} cannot be opened as a workbook ({error}); save it again") from None
    texts = {title: [list(map(_spelt, row)) for row in rows] for title, rows in sheets.items() if rows}
    return {title: grid_of_rows(f"{name}, sheet '{title}'", rows) for title, rows in texts.items()}


def _check_extent(data: bytes, name: str) -> None:
    """Calamine allocates the whole rectangle that a sheet's filled cells span, so measure it first."""
    for path, content in archives.members(data, name):
        if "worksheets/" in path:
            rows, letters = 0, set()
            for cell in re.finditer(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]{0,200}>', content):
                rows = max(rows, int(cell[2]))
                letters.add(cell[1])
            columns = [sum((c - 64) * 26**i for i, c in enumerate(reversed(word))) for word in letters]
            limits.check_shape(name, rows, max(columns, default=0), limits.MAX_WORKBOOK_CELLS)


def _spelt(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 is not a thousand
    if isinstance(cell, dt.datetime):  # a day's fraction is stored in binary, so 10:00 may be 09:59:59.999
        return str((cell + dt.timedelta(milliseconds=500)).replace(microsecond=0))
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).strip()


def grid_of_parquet(data: bytes, name: str) -> Grid:
    import pyarrow.parquet  # slow to load, and most files are text

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        limits.check_shape(name, (meta := file.metadata).num_rows, meta.num_columns)
        groups = (meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
        limits.check_size(name, sum(groups), "unpacks to")
        headings = [f.name for f in file.schema_arrow if not pa.types.is_nested(f.type)]
        batches, size = [], 0
        for batch in file.iter_batches(2**14, columns=headings):
            batches.append(batch)
            size += batch.nbytes  # dictionary pages hide the real size from the footer
            limits.check_size(name, size, "unpacks to")
        columns = pa.Table.from_batches(batches).columns if batches else []
    except (pa.ArrowException, OSError) as error:
        raise RivertempError(f"{name} cannot be opened as Parquet ({error}); write it again") from None

    def body(_: int, expected: Expected) -> Table:
        typed = {("number", pa.float64()), *(("stamp", pa.timestamp("us", zone)) for zone in (None, "UTC"))}
        kept = [x if (expected.get(i), x.type) in typed else x.cast("string") for i, x in enumerate(columns)]
        return Table(name, [], kept, pd.RangeIndex(1, meta.num_rows + 1))

    return Grid(name, [headings], [0], body, header=0)
